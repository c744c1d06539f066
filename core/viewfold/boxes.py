"""Rectangles in pixels of the upright, full-size photo."""

import math
from collections.abc import Sequence

from viewfold.errors import ViewfoldError

Box = tuple[float, float, float, float]


def parse_box(numbers: object) -> Box:
    """Check that `numbers` is x1, y1, x2, y2 and encloses something."""
    if isinstance(numbers := _plain(numbers), list | tuple):
        numbers = list(map(_plain, numbers))
    if not (
        isinstance(numbers, Sequence)
        and len(numbers) == 4
        and all(isinstance(n, int | float) and not isinstance(n, bool) and abs(n) < math.inf for n in numbers)
    ):
        raise ViewfoldError(f"A box is four numbers x1,y1,x2,y2, not {numbers!r}")
    x1, y1, x2, y2 = numbers
    if x2 <= x1 or y2 <= y1:
        raise ViewfoldError(f"The box {x1:g},{y1:g},{x2:g},{y2:g} is empty: x2 and y2 must exceed x1 and y1")
    return x1, y1, x2, y2


def _plain(value: object) -> object:
    """Python's own numbers for NumPy's or torch's."""
    return value.tolist() if hasattr(value, "tolist") else value


def clip_box(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies on the photo."""
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    if x2 <= x1 or y2 <= y1:
        raise ViewfoldError(f"The box {','.join(f'{n:g}' for n in box)} lies outside the {width} by {height} photo")
    return x1, y1, x2, y2
