"""Checking the arrays that a caller gives, in memory or in a file. No file can run code: nothing is unpickled."""

import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewfold.arrays import Array
from viewfold.errors import ViewfoldError
from viewfold.library.decoding.decoders import naming
from viewfold.library.paths import absolute
from viewfold.photos import names

Size = tuple[int, int]
MOST_BYTES, MOST_MATCHES, MOST_DESCRIBED, MOST_MAP_VALUES = 2 << 30, 200_000, 30_000, 50_000_000
_MOST_TEXT_BYTES = 32 << 20


def arrays_of(source: Any, alone: str) -> Mapping[str, Any]:
    """From a mapping or an .npz file. One array, as such or in an .npy or text file, is called `alone`."""
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Mapping) else {alone: source}
    with naming(path := absolute(source)):
        try:
            return _load(path, alone)
        except (ValueError, EOFError, MemoryError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            cause = "it holds Python objects, which could run code" if "pickle" in str(error) else error
            raise ViewfoldError(
                f"Cannot read {names.display(path)} as arrays: {' '.join(str(cause).split())}"
            ) from None


def _load(path: Path, alone: str) -> dict[str, Array]:
    size, text = path.stat().st_size, path.suffix.lower() not in (".npy", ".npz")
    if not text and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > (most := _MOST_TEXT_BYTES if text else MOST_BYTES):
        raise ValueError(f"it is over the limit of {most >> 20:,} MB")
    if text:
        return {alone: np.loadtxt(path.read_text("utf-8-sig").replace(",", " ").splitlines() or ["nan"], ndmin=2)}
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return {alone: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def numbers(value: Any, what: str, *shapes: Sequence[int | None]) -> Array:
    """A finite array of one of `shapes`, in which None is any length. A batch of one is unwrapped."""
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (ValueError, TypeError):
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise ViewfoldError(f"{what} must be an array of numbers")
    given = array.shape
    while not any(_fits(array.shape, shape) for shape in shapes):
        if array.shape[:1] != (1,):
            wanted = " or ".join(f"({', '.join('n' if n is None else str(n) for n in shape)})" for shape in shapes)
            raise ViewfoldError(f"{what} must have the shape {wanted}, not {given}")
        array = array[0]
    if not (np.abs(array.astype(np.float64) if array.dtype == np.float16 else array) < 1e30).all():
        raise ViewfoldError(f"{what} must be finite, with no NaN")
    return array


def _fits(shape: tuple[int, ...], wanted: Sequence[int | None]) -> bool:
    return len(shape) == len(wanted) and all(n in (None, length) for length, n in zip(shape, wanted, strict=True))


def _one(source: Any, key: str) -> Any:
    if key not in (arrays := arrays_of(source, key)) and len(arrays) != 1:
        raise ViewfoldError(f"Expected one array, or one called {key}, not {', '.join(map(str, arrays)) or 'none'}")
    return arrays[key] if key in arrays else next(iter(arrays.values()))


def is_homography(source: Any) -> bool:
    return [np.shape(each) for each in arrays_of(source, "").values()] == [(3, 3)]


def homography(source: Any) -> Array:
    matrix = numbers(_one(source, "homography"), "A homography", (3, 3)).astype(np.float64)
    if np.linalg.matrix_rank(matrix) < 3:
        raise ViewfoldError("The homography is singular")
    return matrix


def saliency_map(source: Any) -> Array:
    """(rows, columns). Signed values count by their size."""
    values = numbers(_one(source, "map"), "A saliency map", (None, None))
    if not 0 < values.size <= MOST_MAP_VALUES:
        raise ViewfoldError(f"A saliency map has 1 to {MOST_MAP_VALUES:,} values, not {values.size:,}")
    return np.abs(values.astype(np.float32))


def vectors(source: Any) -> tuple[list[Path], Array]:
    """The `paths` and their `vectors`. Paths in a file are taken from its folder."""
    if not {"paths", "vectors"} <= (arrays := arrays_of(source, "vectors")).keys():
        raise ViewfoldError("Vectors come as two arrays: paths (n,) and vectors (n, d)")
    paths, folder = arrays["paths"], absolute(source).parent if isinstance(source, str | os.PathLike) else Path()
    if (
        isinstance(paths, str | os.PathLike)
        or not np.iterable(paths)
        or not all(isinstance(path, str | bytes | os.PathLike) for path in paths)
    ):
        raise ViewfoldError("The paths must be a list of file names")
    found = numbers(arrays["vectors"], "The vectors", (len(list(paths)), None))
    if not found.size:
        raise ViewfoldError("There are no vectors")
    return [absolute(folder / os.path.expanduser(os.fsdecode(path))) for path in paths], found


def correspondences(source: Any, sizes: tuple[Size, Size]) -> dict[str, Array]:
    """For photos of `sizes`: keypoints0 and keypoints1, with either matches and scores or descriptors0 and 1."""
    arrays = dict(arrays_of(source, "matches"))
    if "matches" in arrays and not arrays.keys() & {"keypoints0", "keypoints1"}:
        lines = numbers(arrays.pop("matches"), "Matches without keypoints", (None, 4), (None, 5))
        arrays |= {"keypoints0": lines[:, :2], "keypoints1": lines[:, 2:4]} | (
            {"scores": lines[:, 4]} if lines[:, 4:].size else {}
        )
    if not {"keypoints0", "keypoints1"} <= arrays.keys():
        raise ViewfoldError(
            f"Expected matches, or keypoints0 and keypoints1, not {', '.join(map(str, arrays)) or 'nothing'}"
        )
    found = {f"keypoints{n}": _keypoints(arrays[f"keypoints{n}"], f"keypoints{n}", sizes[n]) for n in (0, 1)}
    counts = [len(each) for each in found.values()]
    if arrays.keys() & {"matches", "matches0"} or not arrays.keys() & {"descriptors0", "descriptors1"}:
        return found | _matches(arrays, counts)
    if max(counts) > MOST_DESCRIBED:
        raise ViewfoldError(f"At most {MOST_DESCRIBED:,} descriptors a photo are matched, not {max(counts):,}")
    first, second = (numbers(arrays.get(f"descriptors{n}"), f"descriptors{n}", (counts[n], None)) for n in (0, 1))
    if first.shape[1] != second.shape[1] or not 0 < first.shape[1] <= 4096:
        raise ViewfoldError(f"Descriptors have one length, up to 4096, not {first.shape[1]} and {second.shape[1]}")
    if first.dtype == second.dtype == np.uint8 and first.shape[1] != 128:  # Of 128 bytes, they are SIFT's.
        first, second = (np.unpackbits(each, axis=1) > 0 for each in (first, second))
    return found | {"descriptors0": first, "descriptors1": second}


def _keypoints(value: Any, what: str, size: Size) -> Array:
    if isinstance(value, Sequence) and all(hasattr(each, "pt") for each in value):  # OpenCV's count pixel centres.
        value = np.reshape([(each.pt[0] + 0.5, each.pt[1] + 0.5, each.size, each.angle) for each in value], (-1, 4))
    keypoints = numbers(value, what, (None, 2), (None, 4), (None, 2, 3)).astype(np.float32)
    if len(keypoints) > MOST_MATCHES:
        raise ViewfoldError(f"At most {MOST_MATCHES:,} keypoints a photo are taken, not {len(keypoints):,}")
    points = keypoints[:, :, 2] if keypoints.ndim == 3 else keypoints[:, :2]
    for x, y in points[((points < -1) | (points > np.add(size, 1))).any(1)][:1]:
        raise ViewfoldError(f"The point {x:g},{y:g} of {what} lies outside the {size[0]} by {size[1]} photo")
    if not ((np.linalg.det(keypoints[:, :, :2]) if keypoints.ndim == 3 else keypoints[:, 2:3]) > 1e-6).all():
        raise ViewfoldError(f"Each of {what} must have a size above zero, and not be mirrored")
    return keypoints


def _matches(arrays: Mapping[str, Any], counts: list[int]) -> dict[str, Array]:
    matches, scores = arrays.get("matches"), arrays.get("scores")
    if isinstance(matches, Sequence) and all(hasattr(each, "trainIdx") for each in matches):
        scores = [1 / (1 + each.distance) for each in matches]
        matches = np.reshape([(each.queryIdx, each.trainIdx) for each in matches], (-1, 2))
    elif matches is None and "matches0" in arrays:  # As hloc and SuperGlue have them, with -1 for none.
        others = numbers(arrays["matches0"], "matches0", (counts[0],))
        matches, scores = np.column_stack([np.arange(len(others)), others])[others >= 0], arrays.get("matching_scores0")
        scores = None if scores is None else numbers(scores, "matching_scores0", (counts[0],))[others >= 0]
    elif matches is None:
        if counts[0] != counts[1]:
            raise ViewfoldError(f"{counts[0]} and {counts[1]} keypoints need matches, or descriptors0 and descriptors1")
        matches = np.tile(np.arange(counts[0])[:, None], 2)
    matches = numbers(matches, "matches", (None, 2))
    if len(matches) > MOST_MATCHES:
        raise ViewfoldError(f"At most {MOST_MATCHES:,} matches are taken, not {len(matches):,}")
    if ((matches < 0) | (matches >= counts) | (matches % 1 != 0)).any():
        raise ViewfoldError(f"matches must be rows of the keypoints, of which there are {counts[0]} and {counts[1]}")
    scores = np.ones(len(matches)) if scores is None else numbers(scores, "scores", (len(matches),))
    return {"matches": matches.astype(np.int64), "scores": scores.astype(np.float32)}
