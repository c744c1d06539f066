"""Telling a copy of a picture from another shot of the same scene, by laying one over the other."""

import contextlib
from collections.abc import Iterator

import cv2
import numpy as np

from viewfold.arrays import Array, Float32, UInt8, normalize
from viewfold.features.frames import project

SIGNATURE, ALIKE = 145, 0.93  # its length, and the cosine of two that may be copies
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
_LEAST_SHARE = 0.55  # of the picture that a light crop keeps
_MOST_OUTSIDE, _MOST_STRETCH = 0.008, 0.015
_MOST_DIFFERENCE, _MOST_TINT = 1.15, 16
_SIDE, _BLOCK = 200, 10  # pixels of the comparison, and of one block of it


def signature(image: UInt8) -> Float32:
    """A unit vector (SIGNATURE,) that no quarter turn or mirror changes, and a light crop little.

    The networks' vectors can put a turned copy far away. This has the colours, and the sizes of the
    coarsest waves without their signs or their axes.
    """
    small = cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA)
    colours = np.sqrt(np.bincount(((small // 52) @ np.array([25, 5, 1])).ravel(), minlength=125))
    waves = np.abs(cv2.dct(_grey(small.astype(np.float32)))[:6, :6])
    return normalize(np.append(normalize(colours), normalize(np.sqrt(waves + waves.T)[np.triu_indices(6)][1:])))


def same_picture(a: UInt8, b: UInt8, homography: Array | None) -> bool:
    """Whether one small colour picture is the other resized, re-encoded, turned, mirrored or lightly cropped.

    `homography` takes `b` to `a` in fractions of their sizes, if features have found one.
    """
    return difference(a, b, homography) <= _MOST_DIFFERENCE


def difference(a: UInt8, b: UInt8, homography: Array | None) -> float:
    """The worst block's difference once aligned, over what re-encoding would explain. Infinite for another framing."""
    best = np.inf
    for guess, leniency in _guesses(a, b, homography):
        area = abs(np.linalg.det(guess[:2, :2]))
        whole, part, guess = (a, b, guess) if area <= 1 else (b, a, np.linalg.inv(guess))
        if (
            _is_crop(guess, whole, part, leniency)
            and (best := min(best, _compare(whole, part, guess))) <= _MOST_DIFFERENCE
        ):
            break
    return best


def _guesses(a: UInt8, b: UInt8, homography: Array | None) -> Iterator[tuple[Array, float]]:
    """Affinities from `b` to `a`, with how rough each is: the features' own, then the best turn or mirror."""
    if homography is not None:
        yield _affinity(project(homography, _CORNERS)), 4
    first, second = (cv2.resize(each, (8, 8), interpolation=cv2.INTER_AREA).astype(np.float32) for each in (a, b))
    ways = []
    for mirrored in (False, True):
        for turns in range(4):
            corners = np.roll(_CORNERS, turns, 0)
            laid = np.rot90(second, turns)
            if mirrored:
                corners, laid = corners * (-1, 1) + (1, 0), laid[:, ::-1]
            ways.append((float(np.abs(first - laid).mean()), _affinity(corners)))
    if (nearest := min(ways, key=lambda way: way[0]))[0] < 20:
        yield nearest[1], 12


def _affinity(corners: Array) -> Array:
    return np.vstack([np.linalg.lstsq(np.column_stack([_CORNERS, np.ones(4)]), corners)[0].T, [0, 0, 1]])


def _is_crop(affinity: Array, whole: UInt8, part: UInt8, leniency: float) -> bool:
    """A second shot is framed differently: some of it lies outside the first, or it is skewed."""
    slopes = affinity[:2, :2] * np.array(whole.shape[1::-1])[:, None] / part.shape[1::-1]
    larger, smaller = np.linalg.svd(slopes, compute_uv=False)
    return bool(
        np.abs(project(affinity, _CORNERS) - 0.5).max() <= 0.5 + leniency * _MOST_OUTSIDE
        and larger <= smaller * (1 + leniency * _MOST_STRETCH)
        and abs(np.linalg.det(affinity[:2, :2])) >= _LEAST_SHARE
    )


def _compare(whole: UInt8, part: UInt8, affinity: Array) -> float:
    side = min(_SIDE, max(whole.shape[:2]), max(part.shape[:2]))
    first, from_first = _prepared(whole, side / np.sqrt(abs(np.linalg.det(affinity[:2, :2]))))
    second, from_second = _prepared(part, side)
    matrix, grey = (np.linalg.inv(from_first) @ affinity @ from_second)[:2].astype(np.float32), _grey(second)
    with contextlib.suppress(cv2.error):  # A picture without detail cannot be aligned any better.
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 2e-5
        if grey.std() > 1:
            matrix = cv2.findTransformECC(grey, _grey(first), matrix.copy(), cv2.MOTION_AFFINE, stop, None, 1)[1]  # type: ignore[call-overload]
    if not _is_crop(from_first @ np.vstack([matrix, [0, 0, 1]]) @ np.linalg.inv(from_second), whole, part, 1):
        return np.inf
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    apart = cv2.warpAffine(first, matrix, grey.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE) - second
    if np.abs(cv2.resize(apart, (6, 6), interpolation=cv2.INTER_AREA)).max() > _MOST_TINT:
        return np.inf
    errors, inner = _grey(apart), (slice(3, -3),) * 2 if min(grey.shape) > 12 else ...
    errors = (errors - np.clip(errors.mean(), -4, 4))[inner]
    edges = (np.abs(cv2.Laplacian(grey, cv2.CV_32F)) + np.hypot(*np.gradient(grey)))[inner]
    error, edge = (np.sqrt(np.abs(cv2.blur(values**2, (_BLOCK, _BLOCK)))) for values in (errors, edges))
    return float((error / (np.clip(grey.std() / 4, 1.5, 3.5) + 0.2 * edge)).max())


def _prepared(image: UInt8, side: float) -> tuple[Array, Array]:
    """Smooth and about `side` long, with the map from its pixel centres to fractions of it."""
    width, height = (max(2, round(side * each / max(image.shape[:2]))) for each in image.shape[1::-1])
    small = cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 1.2), np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]) / [
        [width],
        [height],
        [1],
    ]


def _grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def sharpness(image: UInt8) -> float:
    """Comparable only between shots of one scene."""
    return float(cv2.Laplacian(_grey(image), cv2.CV_32F).std())
