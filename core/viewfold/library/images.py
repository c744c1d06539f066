"""Pictures that a caller holds in memory. Each becomes a private file, so that all else treats it as any photo."""

import functools
import io
import os
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes

if TYPE_CHECKING:
    from PIL import Image

_MOST_BYTES = 2 << 30  # Past this, the least recently given are deleted.
_FEWEST_KEPT = 500
_sizes: dict[Path, int] = {}
_lock = threading.Lock()


def is_picture(value: Any) -> bool:
    """Whether it is one PIL image or one array of pixels, and not a path or several pictures."""
    pixels = hasattr(value, "__array__") and getattr(value, "ndim", 0) in (2, 3)
    return pixels or hasattr(value, "getbands")


def is_temporary(path: Path) -> bool:
    return path in _sizes


def as_file(picture: Any) -> Path:
    """It lasts until the program ends. The same pixels give the same file."""
    image = picture if hasattr(picture, "getbands") else _from_array(picture)
    kept = {"icc_profile": image.info.get("icc_profile"), "tiffinfo": {274: image.getexif().get(274, 1)}}
    try:
        plain = image.convert("RGBA") if image.has_transparency_data else image.copy()
        plain.save(file := io.BytesIO(), "TIFF", compression="raw", **kept)
    except (OSError, ValueError, SystemError) as error:
        raise ViewfoldError(f"Cannot use the picture: {error}") from None
    path = Path(_folder().name, f"picture-{abs(hash_bytes(file.getbuffer())):x}.tif")
    with _lock:
        if not (_sizes.pop(path, 0) and path.exists()):
            path.write_bytes(file.getbuffer())
        _sizes[path] = len(file.getbuffer())
        while len(_sizes) > _FEWEST_KEPT and sum(_sizes.values()) > _MOST_BYTES:
            del _sizes[oldest := next(iter(_sizes))]
            os.unlink(oldest)
    return path


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="viewfold-", ignore_cleanup_errors=True)


def _from_array(value: Any) -> "Image.Image":
    import numpy as np
    from PIL import Image

    pixels = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size or pixels.dtype.kind not in "biuf":
        wanted = "numbers in the shape (height, width) or (height, width, 3)"
        raise ViewfoldError(f"A picture is {wanted}, not {pixels.dtype} in {pixels.shape}")
    white = 65535 if pixels.dtype == np.uint16 else 1 if pixels.dtype.kind in "bf" else 255
    if pixels.dtype != np.uint8:
        if not (-1e-3 <= pixels.min() <= pixels.max() <= white + 1e-3):
            found = "NaN" if np.isnan(pixels.min()) else f"{pixels.min():g} to {pixels.max():g}"
            raise ViewfoldError(f"A picture of {pixels.dtype} runs from 0 to {white}, not {found}")
        pixels = np.round(pixels * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
