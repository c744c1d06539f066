"""A shelf of vectors as a matrix to search, whitened on the library itself."""

import contextlib
from pathlib import Path

import numpy as np

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.encoding.whitening import Whitening, learn_whitening
from viewfold.library.records import unpack_vectors
from viewfold.store import snapshots
from viewfold.store.shelf import Shelf

DIMENSIONS = 256
_MOST_TO_LEARN_FROM = 20_000
_ALWAYS_RELEARN_BELOW = 500


class Space:
    """A snapshot of the whitened vectors, plus those stored since, which are whitened as they come.

    The whitening is learned again once a tenth of the library has changed, so all the
    relearning together costs a constant for each photo.
    """

    def __init__(self, shelf: Shelf, folder: Path) -> None:
        self.shelf, self._folder = shelf, folder
        self._file: Path | None = None
        self._adopt(None)

    def refresh(self, *, exact: bool = False) -> None:
        """Catch up with the shelf. `exact` also looks for removals, which takes a pass over its keys."""
        if (newest := snapshots.newest(self._folder, self.shelf.kind)) != self._file:
            self._file = newest
            self._adopt(snapshots.load(newest))
        epoch, latest = self.shelf.epoch(), self.shelf.latest()
        changes = max(latest - self._learned_at, 0)
        if exact:
            changes = len(np.setxor1d(self._parts[0][0] if self._parts else [], self.shelf.contents()))
        learned = len(self._parts[0][0]) if self._parts else 0
        if epoch != self._epoch or (changes and (learned < _ALWAYS_RELEARN_BELOW or changes > learned / 10)):
            self._learn(epoch)
        elif latest > self._seen:
            tail = [*self._parts[1:], *self._whiten_since(self._seen)]
            self._parts[1:] = [_join(tail)] if tail else []
            self._index()

    def similarities(self, vector: Float32) -> Float32:
        """The inner product of each row with a whitened `vector`."""
        return np.concatenate([rows @ vector for _, rows, _ in self._parts])

    def raw_estimates(self, direction: Float32) -> Float32:
        """Nearly each unwhitened vector's inner product with `direction`, up to a constant."""
        weights = self.whitening.dual(direction)
        return np.concatenate([rows @ weights * lengths for _, rows, lengths in self._parts])

    def _adopt(self, arrays: dict[str, Array] | None) -> None:
        self._parts: list[tuple[Int64, Float32, Float32]] = []
        self._epoch, self._learned_at = map(int, arrays["state"]) if arrays else (0, 0)
        self._seen = self._learned_at
        if arrays and len(arrays) > 1:
            self.whitening = Whitening(arrays["mean"], arrays["projection"])
            self._parts = [(arrays["contents"], arrays["rows"], arrays["lengths"])]
        self._index()

    def _index(self) -> None:
        self.contents: Int64 = np.concatenate([part[0] for part in self._parts] or [np.zeros(0, np.int64)])

    def _learn(self, epoch: int) -> None:
        # Contents are hashes, so the smallest are a random sample that does not depend on the order of indexing.
        sample = self.shelf.get(sorted(self.shelf.contents())[:_MOST_TO_LEARN_FROM])
        arrays: dict[str, Array] = {}
        self._seen = 0
        if sample:
            self.whitening = learn_whitening(unpack_vectors(sample.values()), dimensions=DIMENSIONS)
            if parts := self._whiten_since(0):
                contents, rows, lengths = _join(parts)
                arrays = {"contents": contents, "rows": rows, "lengths": lengths, **vars(self.whitening)}
        arrays["state"] = np.array([epoch, self._seen])
        with contextlib.suppress(OSError):  # A full disk must not stop a search.
            self._file = snapshots.save(self._folder, self.shelf.kind, arrays)
        self._adopt(arrays)

    def _whiten_since(self, number: int) -> list[tuple[Int64, Float32, Float32]]:
        parts = []
        for batch in self.shelf.since(number):
            numbers, contents, records = zip(*batch, strict=True)
            projected = self.whitening.project(unpack_vectors(records))
            parts.append((np.array(contents), normalize(projected), np.linalg.norm(projected, axis=1)))
            self._seen = numbers[-1]
        return parts


def _join(parts: list[tuple[Int64, Float32, Float32]]) -> tuple[Int64, Float32, Float32]:
    contents, rows, lengths = map(np.concatenate, zip(*parts, strict=True))
    return contents, rows, lengths
