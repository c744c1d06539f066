"""Cutting out what a saliency map points at, as in Simonyan et al. 2014."""

import cv2
import numpy as np

from viewfold.arrays import Array, UInt8

_WORKING_PIXELS = 150_000


def cut_out(picture: UInt8, saliency: Array) -> UInt8:
    """The opacity of each pixel of `picture` (height, width, 3), by GrabCut.

    The most salient twentieth is surely the object, and the least salient 30% surely is not.
    """
    scale = min(1.0, (3 * _WORKING_PIXELS / picture.size) ** 0.5)
    size = [max(8, round(side * scale)) for side in picture.shape[1::-1]]
    small, heat = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (picture, saliency.astype(np.float32))
    )
    heat = cv2.GaussianBlur(heat, (0, 0), max(size) / 50)
    ranks = heat.argsort(None, kind="stable").argsort().reshape(heat.shape) / heat.size
    states = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
    mask = states[np.digitize(ranks, (0.3, 0.75, 0.95))]
    cv2.setRNGSeed(0)
    cv2.grabCut(small, mask, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK)
    parts = cv2.connectedComponents(mask & 1)[1]
    kept = (parts == np.bincount(parts[parts > 0], heat[parts > 0] + 1e-9).argmax()).astype(np.float32)
    smooth = cv2.resize(cv2.GaussianBlur(kept, (0, 0), 1), picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(255 * (3 * smooth - 1).clip(0, 1), np.uint8)
