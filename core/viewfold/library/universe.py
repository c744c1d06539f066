"""The library's photos, numbered, so that every signal can give its scores in the same order."""

import numpy as np

from viewfold.arrays import Array, Bool, Float32, Int64
from viewfold.store import browse
from viewfold.store.browse import EVERYTHING, Scope
from viewfold.store.database import Database


class Universe:
    """The distinct contents in the catalogue at one moment, in increasing order."""

    def __init__(self, catalogue: Database) -> None:
        self._catalogue = catalogue
        self.version = catalogue.version()
        listed = browse.contents(catalogue, EVERYTHING)
        self.contents = np.unique(_known(listed))
        self.unhashed = listed.count(None)
        self._scope, self._allowed = EVERYTHING, np.ones(len(self.contents), bool)
        self._placed: dict[str, tuple[Int64, Int64]] = {}

    def allowed(self, scope: Scope) -> Bool:
        if scope != self._scope:
            self._scope = scope
            self._allowed = np.isin(self.contents, _known(browse.contents(self._catalogue, scope)))
        return self._allowed

    def rows(self, name: str, contents: Int64) -> Int64:
        """For each photo, its row among one signal's `contents`, or -1. Remembered while that array is the same."""
        if name not in self._placed or self._placed[name][0] is not contents:
            self._placed[name] = contents, rows_among(contents, self.contents)
        return self._placed[name][1]

    def arrange(self, name: str, contents: Int64, scores: Array) -> Float32:
        """`scores` for a signal's `contents`, in the order of the universe, with NaN where it has none."""
        return on_photos(scores, self.rows(name, contents))


def rows_among(contents: Int64, wanted: Int64) -> Int64:
    """The last row of `contents` that holds each of `wanted`, or -1."""
    order = np.argsort(contents, kind="stable")
    rows = np.append(order, -1)[np.searchsorted(contents[order], wanted, "right") - 1]
    return np.where((rows >= 0) & (np.append(contents, 0)[rows] == wanted), rows, -1)


def on_photos(values: Array, rows: Int64, otherwise: float = np.nan) -> Float32:
    """From a signal's own order to the universe's, given each photo's row or -1."""
    return np.append(values.astype(np.float32, copy=False), np.float32(otherwise))[rows]


def on_rows(scores: Array, rows: Int64, size: int, otherwise: float) -> Float32:
    """The way back."""
    values = np.full(size + 1, otherwise, np.float32)
    values[rows] = scores
    return values[:-1]


def _known(contents: list[int | None]) -> Int64:
    return np.array([content for content in contents if content is not None], np.int64)
