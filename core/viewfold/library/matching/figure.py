"""A match as one picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from viewfold.library.matching.results import Match

_TALLEST, _GAP, _MOST_LINES = 900, 12, 400


def draw(match: Match, images: Sequence[Image.Image]) -> Image.Image:
    """The two photos side by side, with a line for each match. Against a truth, a refused match has its lines too."""
    height = min(_TALLEST, max(image.height for image in images))
    images = [ImageOps.contain(image, (2 * height, height)) for image in images]
    lefts = [0, images[0].width + _GAP]
    sheet, ends = Image.new("RGB", (lefts[1] + images[1].width, height), "white"), []
    for image, left, frames, size in zip(images, lefts, match.frames, match.sizes, strict=True):
        sheet.paste(image, (left, 0))
        ends.append(frames[:, :, 2] * np.divide(image.size, size) + (left, 0))
    lines, pen, colours = np.hstack(ends), ImageDraw.Draw(sheet, "RGBA"), match.colours()
    drawn = np.flatnonzero(match.kept & (match.matched or match.truth is not None))
    for number in drawn[:: 1 + len(drawn) // _MOST_LINES]:
        pen.line(lines[number].tolist(), (*colours[number].tolist(), 200))
    return sheet
