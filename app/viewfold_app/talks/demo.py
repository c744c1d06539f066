"""Photos for a demonstration, made from scikit-image's samples that are CC0 or in the public domain. No Qt.

The views, dates and positions are all made up.
"""

import shutil
from pathlib import Path

import numpy as np
import skimage.data
from PIL import ExifTags, Image, ImageEnhance

_PLACES = {  # with the day, and the number of views
    "astronaut": (29.55, -95.09, "2023:03:11", 5),
    "rocket": (28.56, -80.58, "2023:03:14", 4),
    "coffee": (41.90, 12.48, "2024:05:03", 4),
    "chelsea": (43.77, 11.25, "2024:05:05", 4),
    "camera": (45.44, 12.33, "2024:05:07", 3),
}
_CUT_OUTS = {"chelsea": (110, 40, 380, 290), "coffee": (130, 10, 450, 330)}
_GROUNDS = ("brick", "grass", "gravel", "hubble_deep_field")


def make_photos(folder: Path) -> None:
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, (lat, lon, day, views) in _PLACES.items():
        for number in range(views):
            position = (lat + number / 5000, lon) if number != 2 else None  # The map estimates the third.
            _save(_view(_sample(name), random), folder / f"{name}-{number + 1}.jpg", f"{day} 1{number}:00:00", position)
    for month, (name, box) in enumerate(_CUT_OUTS.items(), 7):
        for number, ground in enumerate(_GROUNDS, 1):
            photo, side = _sample(ground).rotate(90 * month).resize((640, 480)), int(random.integers(210, 270))
            thing = _sample(name).crop(box).resize((side, side)).convert("RGBA").rotate(random.uniform(-12, 12))
            photo.paste(thing, tuple(random.integers(10, (630 - side, 470 - side))), thing)
            _save(photo, folder / f"{name}-on-{ground}.jpg", f"2024:0{month}:0{number} 12:00:00", None)
    if not (small := folder / "rocket-small.jpg").exists():
        Image.open(folder / "rocket-1.jpg").reduce(2).save(small, quality=70)
        shutil.copyfile(folder / "camera-1.jpg", folder / "camera-1 copy.jpg")


def _sample(name: str) -> Image.Image:
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def _view(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """Part of it, from another angle and in another light."""
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    quad = (0.78 * corners + random.uniform(0, 0.14, 2) + random.uniform(0, 0.08, (4, 2))) * photo.size
    turned = photo.transform(photo.size, Image.Transform.QUAD, quad.ravel().tolist(), Image.Resampling.BICUBIC)
    return ImageEnhance.Brightness(turned).enhance(random.uniform(0.8, 1.15))


def _save(photo: Image.Image, path: Path, taken: str, position: tuple[float, float] | None) -> None:
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if position:
        lat, lon = position
        parts = "NS"[lat < 0], (abs(lat), 0.0, 0.0), "EW"[lon < 0], (abs(lon), 0.0, 0.0)
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(dict(enumerate(parts, 1)))
    if not path.exists():
        photo.save(path, exif=exif, quality=92)
