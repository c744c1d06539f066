"""A shelf of vectors as a matrix to search, whitened on the library itself."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.encoding.scalar import Packed, Sketch, pack, sketch
from viewfold.encoding.whitening import Whitening, learn_whitening
from viewfold.hashing import hash_bytes
from viewfold.library import adaptation, records, stages
from viewfold.store import snapshots
from viewfold.store.shelf import Shelf

_MOST_TO_LEARN_FROM, _ENOUGH_TO_LEARN_FROM = 20_000, 2000
_ALWAYS_RELEARN_BELOW = 500
_MOST_UNSAVED = 200  # photos that every search worker whitens for itself


@dataclass(frozen=True)
class Recipe:
    """`read` turns records of `kind` into (n, parts, d). With `separate` the parts stay apart, and are else summed."""

    name: str
    kind: str
    read: Callable[[Iterable[bytes]], Float32]
    dimensions: int = 256
    power: float = 0.25
    separate: bool = False


def _pooled(part: slice) -> Callable[[Iterable[bytes]], Float32]:
    return lambda data: (flat := records.unpack_vectors(data)).reshape(len(flat), -1, records.POOLED_WIDTH)[:, part]


DINOV2 = Recipe("dinov2", stages.DINOV2, lambda data: records.unpack_vectors(data)[:, None])
SIGLIP = Recipe("siglip", stages.SIGLIP, lambda data: records.unpack_vectors(data, records.SIGLIP_WIDTH)[:, None])
REGIONS = Recipe("regions", stages.SIGLIP, records.unpack_regions, 128, 0.3, separate=True)
MAC = Recipe("mac", stages.POOLED, _pooled(slice(0, 1)), 512, 0.4)
GEM = Recipe("gem", stages.POOLED, _pooled(slice(1, 2)), 512, 0.4)
RMAC = Recipe("rmac", stages.POOLED, _pooled(slice(2, None)), 512, 0.4)
DEFAULT = (DINOV2, SIGLIP, REGIONS)


def learn(recipe: Recipe, shelf: Shelf) -> Whitening:
    """From a shelf that is not empty."""
    vectors = recipe.read(shelf.sample(_MOST_TO_LEARN_FROM // (20 if recipe.separate else 1)))
    return learn_whitening(vectors.reshape(-1, vectors.shape[-1]), dimensions=recipe.dimensions, power=recipe.power)


class _Rows(NamedTuple):
    """`lengths` are those of the whole photos' vectors before they were made unit."""

    contents: Int64
    lengths: Float32
    levels: Array
    scales: Float32
    signs: Array

    @property
    def packed(self) -> Packed:
        return Packed(self.levels, self.scales, self.signs)


class Space:
    """A snapshot of the whitened vectors, a second of those stored since, and the latest, whitened as they come.

    The whitening is learned again once a tenth of the library has changed, so all the
    relearning together costs a constant for each photo.
    """

    def __init__(self, recipe: Recipe, shelf: Shelf, folder: Path) -> None:
        self.recipe, self.shelf, self._folder = recipe, shelf, folder
        self._name = f"{shelf.kind}-{recipe.name}"
        self._file: Path | None = None
        self._adopt(None)

    def refresh(self, *, exact: bool = False, lazily: Callable[[], bool] = bool) -> None:
        """Catch up with the shelf. `exact` also looks for removals, which takes a pass over its keys.

        While `lazily()`, a large library keeps a whitening that it has outgrown.
        """
        if (newest := snapshots.newest(self._folder, self._name)) != self._file:
            self._file = newest
            self._adopt(snapshots.load(newest))
        epoch, latest = self.shelf.state()
        epoch ^= adaptation.stamp(self._folder.parent)
        learned = self._parts[0].contents if self._parts else self.contents
        changes = (
            len(np.setxor1d(learned, np.array(self.shelf.contents(), np.int64), assume_unique=True))
            if exact
            else max(latest - self._learned_at, 0)
        )
        outgrown = changes and (len(learned) < _ALWAYS_RELEARN_BELOW or changes > len(learned) / 10)
        if epoch != self._epoch or (outgrown and not (len(learned) >= _ENOUGH_TO_LEARN_FROM and lazily())):
            self._learn(epoch)
        elif latest > self._seen:
            self._extend(saving=exact and latest - self._seen > _MOST_UNSAVED)

    def embed(self, data: Iterable[bytes]) -> Float32:
        """Records as unit vectors of this space: (n, k), or (n, parts, k)."""
        whitened = self.whitening(self.recipe.read(data))
        return whitened if self.recipe.separate else normalize(whitened.sum(1))

    def vectors(self, rows: Int64) -> Float32:
        found = self._gather(rows, self._parts[0].levels.shape[1:], Packed.vectors)
        return found if self.recipe.separate else found[:, 0]

    def similarities(self, vector: Float32, rows: Int64 | None = None) -> Float32:
        """The inner product of a whitened `vector` with every row or with `rows`, or with the best part of each."""
        if rows is None:
            return np.concatenate([part.packed.products(vector) for part in self._parts])
        return self._gather(rows, (), lambda packed, some: packed.products(vector, some))

    def sketch(self, vector: Float32) -> Sketch:
        return sketch(vector * self._magnitudes)

    def estimates(self, query: Sketch, out: Float32, rows: slice) -> None:
        """Fill those `rows` of `out` with what `similarities` are expected to be, given the signs."""
        start = 0
        for part in self._parts:
            own = slice(max(rows.start - start, 0), max(min(rows.stop - start, len(part.contents)), 0))
            out[start:][own] = part.packed.estimates(query, own)
            start += len(part.contents)

    def raw_estimates(self, direction: Float32) -> Float32:
        """Nearly each unwhitened vector's inner product with `direction`, up to a constant."""
        weights = self.whitening.dual(direction)
        return np.concatenate([part.packed.products(weights) * part.lengths for part in self._parts])

    def _gather(self, rows: Int64, shape: tuple[int, ...], read: Callable[[Packed, Int64], Float32]) -> Float32:
        base, found = len(self._parts[0].contents), np.empty((len(rows), *shape), np.float32)
        for part, chosen, offset in zip(self._parts, (rows < base, rows >= base), (0, base), strict=False):
            found[chosen] = read(part.packed, rows[chosen] - offset)
        return found

    def _adopt(self, arrays: dict[str, Array] | None) -> None:
        self._parts: list[_Rows] = []
        self._epoch, self._learned_at = map(int, arrays["state"]) if arrays else (0, 0)
        self._seen, self.token = self._learned_at, 0  # The token changes when the whitening does.
        if arrays and len(arrays) > 1:
            self.whitening = Whitening(arrays["mean"], arrays["projection"])
            self.token = hash_bytes(self.whitening.mean.tobytes() + self.whitening.projection[0].tobytes())
            self._parts = [_Rows(*(arrays[name] for name in _Rows._fields))]
            self._magnitudes = np.abs(self._parts[0].packed.vectors(slice(300))).mean((0, 1))
            tail = snapshots.load(snapshots.newest(self._folder, f"{self._name}-tail"))
            if tail and tail["state"][:3].tolist() == [self._epoch, self._learned_at, self.token]:
                self._parts.append(_Rows(*(tail[name] for name in _Rows._fields)))
                self._seen = int(tail["state"][3])
        self._index()

    def _index(self) -> None:
        self.contents: Int64 = np.concatenate([part.contents for part in self._parts] or [np.zeros(0, np.int64)])

    def _extend(self, *, saving: bool) -> None:
        if tail := [*self._parts[1:], *self._whiten_since(self._seen)]:
            self._parts[1:] = [_join(tail)]
            self._index()
            if saving:
                state = np.array([self._epoch, self._learned_at, self.token, self._seen])
                with contextlib.suppress(OSError):
                    snapshots.save(self._folder, f"{self._name}-tail", self._parts[1]._asdict() | {"state": state})

    def _learn(self, epoch: int) -> None:
        recipe, arrays, self._seen = self.recipe, dict[str, Array](), 0
        if self.shelf.sample(1):
            self.whitening = adaptation.load(self._folder.parent, recipe.name) or learn(recipe, self.shelf)
            if parts := self._whiten_since(0):
                arrays = {**_join(parts)._asdict(), **vars(self.whitening)}
        arrays["state"] = np.array([epoch, self._seen])
        with contextlib.suppress(OSError):  # A full disk must not stop a search.
            self._file = snapshots.save(self._folder, self._name, arrays)
            arrays = snapshots.load(self._file) or arrays  # Mapped, it takes no memory until it is read.
            for outdated in self._folder.glob(f"{self._name}-tail.*"):
                outdated.unlink()
        self._adopt(arrays)

    def _whiten_since(self, number: int) -> list[_Rows]:
        parts = []
        for batch in self.shelf.since(number, 256):
            numbers, contents, data = zip(*batch, strict=True)
            rows = normalize(projected := self.whitening.project(self.recipe.read(data)))
            packed = pack(rows if self.recipe.separate else rows.sum(1, keepdims=True))
            parts.append(_Rows(np.array(contents), np.linalg.norm(projected[:, 0], axis=1), *packed))
            self._seen = numbers[-1]
        return parts


def _join(parts: list[_Rows]) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))
