"""Dense SIFT and HOG."""

import cv2
import numpy as np

from viewfold.arrays import Array, Float32, UInt8, normalize

HOG_BINS = 9
_FLAT = 0.004  # A descriptor with less contrast is only noise, and is made zero.


def dense_sift(grey: UInt8, bin_side: int, step: int) -> tuple[Float32, Float32]:
    """RootSIFT (rows, columns, 128) with a flat window on a grid, and its centres (rows, columns, 2) in fractions.

    Gradients are shared between the two nearest of 8 angles, and bilinearly between 4 by 4 bins of `bin_side` pixels.
    """
    side = 3 * bin_side + 1
    padded = np.pad(grey, [(0, max(side - size, 0)) for size in grey.shape], "edge") / np.float32(255)
    down, across = np.gradient(cv2.GaussianBlur(padded, (0, 0), bin_side / 6))
    angles = np.arctan2(down, across)[..., None] * np.float32(4 / np.pi) - np.arange(8, dtype=np.float32)
    planes = np.hypot(down, across)[..., None] * (1 - np.abs(angles - 8 * np.round(angles / 8))).clip(0)
    tent = (1 - np.abs(np.arange(1 - bin_side, bin_side, dtype=np.float32)) / bin_side) / bin_side
    pooled = np.asarray(cv2.sepFilter2D(planes, -1, tent, tent, borderType=cv2.BORDER_CONSTANT), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(pooled, (side, side), (0, 1))[
        ::step, ::step, :, ::bin_side, ::bin_side
    ]
    raw = windows.transpose(0, 1, 3, 4, 2).reshape(*windows.shape[:2], 128)
    clipped = normalize(raw).clip(max=0.2) * (raw.sum(2, keepdims=True) > 16 * _FLAT)
    centres = (np.dstack(np.meshgrid(range(raw.shape[1]), range(len(raw)))) * step + side / 2) / padded.shape[::-1]
    return normalize(np.sqrt(clipped)), centres.astype(np.float32)


def hog(grey: Array, cell: int) -> Float32:
    """Blocks (rows, columns, 2, 2, 9) of Dalal and Triggs's histograms, each of unit length."""
    from skimage.feature import hog as describe

    return np.asarray(describe(grey, HOG_BINS, (cell, cell), (2, 2), "L2", feature_vector=False), np.float32)


def hog_glyphs(blocks: Float32, side: int = 16) -> UInt8:
    """A star for each cell, whose strokes lie along its edges."""
    strokes = np.zeros((HOG_BINS, side, side), np.float32)
    for number, stroke in enumerate(strokes):
        angle = np.pi * (number + 0.5) / HOG_BINS
        ends = [
            np.round((side - 1) / 2 * (1 + sign * np.array([-np.sin(angle), np.cos(angle)]))).astype(int)
            for sign in (-1, 1)
        ]
        stroke[:] = cv2.line(np.zeros((side, side), np.uint8), *map(tuple, ends), 255, 1, cv2.LINE_AA)  # type: ignore[call-overload]
    stars = np.einsum("rcb,byx->rycx", blocks[:, :, 0, 0] ** 2, strokes).reshape(len(blocks) * side, -1)
    return np.asarray(255 * np.sqrt((stars / 100).clip(0, 1)), np.uint8)
