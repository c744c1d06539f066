"""A saliency map as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from viewfold.arrays import Array
from viewfold.boxes import Box
from viewfold.library import display


def cells(values: Array, size: tuple[int, int]) -> Array:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))


def sheet(title: str, image: Path, values: Array, boxes: Sequence[Box]) -> str:
    from matplotlib import colormaps

    photo = display.image_of(picture := display.pictures([image])[0])
    shares = cells(values, photo.size) / max(float(np.quantile(values, 0.997)), 1e-30)
    heat = Image.fromarray(colormaps["inferno"](shares.clip(0, 1), bytes=True)[..., :3])
    pen = ImageDraw.Draw(covered := Image.blend(photo, heat, 0.65))
    for box in boxes:
        pen.rectangle([edge * photo.width / picture.full_width for edge in box], outline="white", width=2)
    figures = (photo, image.name), (covered, "Brighter is more salient")
    return display.sheet(title, [(display.encoded(each, "JPEG"), caption) for each, caption in figures], 300)
