"""The library's nearest-neighbour lists, on the two networks' vectors together."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from viewfold.arrays import Float32, Int64, normalize
from viewfold.encoding.neighbours import nearest
from viewfold.graph.knn import Neighbours, Search, find_neighbours, update_neighbours
from viewfold.library.spaces import Space
from viewfold.library.universe import Universe, rows_among
from viewfold.store import snapshots
from viewfold.tuning import MOST_NEIGHBOURS

WEIGHTS = {"siglip": 1.0, "dinov2": 0.7}
_NAME = "neighbours-1"


class Neighbourhoods:
    """`lists` has a row for each of `contents`. They are found afresh only when a whitening has changed."""

    def __init__(self, spaces: Mapping[str, Space], folder: Path) -> None:
        self._all, self._folder = spaces, folder
        self._file: Path | None = None
        self._tokens: list[int] = []
        self.contents: Int64 = np.zeros(0, np.int64)
        self.lists = Neighbours(np.zeros((0, MOST_NEIGHBOURS), np.int32), np.zeros((0, MOST_NEIGHBOURS), np.float32))

    @property
    def version(self) -> object:
        return self._file, len(self.contents), *self._tokens

    @property
    def spaces(self) -> list[Space]:
        return [self._all[name] for name in WEIGHTS if len(self._all[name].contents)]

    def joined(self, parts: list[Float32]) -> Float32:
        """One unit vector from a vector in each of `spaces`."""
        return normalize(
            np.hstack([WEIGHTS[space.recipe.name] * part for space, part in zip(self.spaces, parts, strict=True)])
        )

    def vectors(self, contents: Int64) -> Float32:
        return self.joined([space.vectors(rows_among(space.contents, contents)) for space in self.spaces])

    def refresh(self) -> None:
        if (newest := snapshots.newest(self._folder, _NAME)) != self._file:
            self._file = newest
            if arrays := snapshots.load(newest):
                self._tokens, self.contents = arrays["tokens"].tolist(), arrays["contents"]
                self.lists = Neighbours(arrays["others"].copy(), arrays["cosines"].copy())

    def rebuild(self, universe: Universe, search: Search = nearest) -> None:
        self.refresh()
        spaces, tokens = self.spaces, [space.token for space in self.spaces]
        known = [universe.rows(space.recipe.name, space.contents) >= 0 for space in spaces]
        contents = universe.contents[np.all(known, axis=0)] if spaces else universe.contents[:0]
        if tokens == self._tokens and np.array_equal(contents, self.contents):
            return
        if not len(contents):
            self.lists = Neighbours(self.lists.others[:0], self.lists.cosines[:0])
        elif tokens == self._tokens:
            self.lists = update_neighbours(
                self.lists, rows_among(self.contents, contents), self.vectors(contents), search
            )
        else:
            self.lists = find_neighbours(self.vectors(contents), MOST_NEIGHBOURS, search)
        self._tokens, self.contents = tokens, contents
        with contextlib.suppress(OSError):
            arrays = {"tokens": np.array(tokens, np.int64), "contents": contents, **vars(self.lists)}
            self._file = snapshots.save(self._folder, _NAME, arrays)
