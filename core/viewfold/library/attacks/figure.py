"""An attack as three pictures."""

from pathlib import Path

import numpy as np
from PIL import Image

from viewfold.library import display


def sheet(title: str, original: Path, adversarial: Path, before: str, after: str) -> str:
    first, second = map(display.image_of, display.pictures([original, adversarial]))
    gain = 127 / max(float(np.abs(change := np.asarray(second, np.float32) - np.asarray(first)).max()), 1)
    noise = Image.fromarray((128 + gain * change).astype(np.uint8))
    figures = (first, before), (noise, f"The change, times {gain:.0f}"), (second, after)
    return display.sheet(title, [(display.encoded(image, "JPEG"), caption) for image, caption in figures], 240)
