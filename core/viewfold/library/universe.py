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
            rows = np.full(len(self.contents), -1)
            present = np.flatnonzero(np.isin(contents, self.contents))
            rows[np.searchsorted(self.contents, contents[present])] = present
            self._placed[name] = contents, rows
        return self._placed[name][1]

    def arrange(self, name: str, contents: Int64, scores: Array) -> Float32:
        """`scores` for a signal's `contents`, in the order of the universe, with NaN where it has none."""
        return np.append(scores.astype(np.float32, copy=False), np.float32(np.nan))[self.rows(name, contents)]


def _known(contents: list[int | None]) -> Int64:
    return np.array([content for content in contents if content is not None], np.int64)
