"""Copies of a photo as programs and people make them."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

KINDS = ("resized", "re-encoded", "turned", "straightened", "cropped", "several")


def save_copy(source: Path, target: Path, kind: str, random: np.random.Generator) -> None:
    """Always a JPEG without metadata."""
    image, quality = ImageOps.exif_transpose(Image.open(source)).convert("RGB"), int(random.integers(70, 95))
    if kind == "straightened":
        angle = random.uniform(-7, 7) * min(image.size) / max(image.size)
        kept = 1 / (
            math.cos(math.radians(angle)) + max(image.size) / min(image.size) * abs(math.sin(math.radians(angle)))
        )
        image = _crop(image.rotate(angle, Image.Resampling.BICUBIC), np.full(4, (1 - kept) / 2))
    if kind in ("cropped", "several"):
        image = _crop(image, random.uniform(0, 0.08, 4))
    if kind in ("turned", "several"):
        image = image.rotate(90 * int(random.integers(kind == "turned", 4)), expand=True)
    if kind in ("resized", "several"):
        scale = max(random.uniform(0.35, 0.8), min(160 / max(image.size), 0.9))
        image = image.resize((round(image.width * scale), round(image.height * scale)))
    image.save(target, quality=int(random.integers(25, 60)) if kind == "re-encoded" else quality)


def _crop(image: Image.Image, margins: np.ndarray) -> Image.Image:
    left, top, right, bottom = np.round(margins * [*image.size, *image.size]).astype(int).tolist()
    return image.crop((left, top, image.width - right, image.height - bottom))
