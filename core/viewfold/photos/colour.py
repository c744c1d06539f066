"""Bringing any pixel format and colour space to 8-bit sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms, ImageFilter

from viewfold.arrays import Array

# Linear light to linear sRGB, by ITU-T H.273 code: BT.2020 and Display P3.
_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
_PQ, _HLG = 16, 18


def eight_bit(image: Image.Image) -> Image.Image:
    """`image` as L, RGB or CMYK, over white where it is transparent."""
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.nan_to_num(np.asarray(image))
        peak = values.max()
        white = max(peak, 1) if image.mode == "F" else max(peak, 65535) if image.mode != "I" or peak > 255 else 255
        return Image.fromarray((values.clip(0) * np.float32(255 / white) + 0.5).astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
        flat = Image.new(layer.mode[:-1], layer.size, "white")
        flat.paste(layer, mask=layer)
        return flat
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None, codes: tuple[int, int] | None = None) -> Image.Image:
    """Convert through an ICC `profile`, or else through H.273 `codes` (primaries, transfer)."""
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    image = image if image.mode == "RGB" else image.convert("RGB")
    if codes and not profile and (codes[0] in _PRIMARIES or codes[1] in (_PQ, _HLG)):
        return image.filter(_table(*codes))
    return image


@functools.lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or meant for other channels: the pixels are then taken as sRGB."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, TypeError, ImageCms.PyCMSError):
        return None


@functools.lru_cache(4)
def _table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT:
    steps = np.linspace(0, 1, 33)
    blue, green, red = np.meshgrid(steps, steps, steps, indexing="ij")
    light = _linear(np.stack([red, green, blue], -1), transfer) @ np.transpose(_PRIMARIES.get(primaries, np.eye(3)))
    if transfer in (_PQ, _HLG):  # Roll the highlights off instead of clipping them.
        light = np.where(light < 0.5, light, 1 - 0.5 * np.exp(1 - 2 * light.clip(0.5)))
    light = light.clip(0, 1)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(len(steps), encoded.astype(np.float32))


def _linear(signal: Array, transfer: int) -> Array:
    """Light, with diffuse white at 1 (203 cd/m² for PQ and a signal of 0.75 for HLG, as in BT.2408)."""
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        return np.asarray(((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610) * 1e4 / 203)
    if transfer == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return np.asarray((scene / 0.26496) ** 1.2)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
