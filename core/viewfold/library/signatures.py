"""Each photo's signature, which brings up copies that the networks' vectors miss."""

import contextlib

import numpy as np

from viewfold.arrays import Int64
from viewfold.discovery.copies import ALIKE, SIGNATURE, signature
from viewfold.encoding.neighbours import nearest
from viewfold.library import records, stages
from viewfold.library.storage import Storage
from viewfold.library.universe import rows_among
from viewfold.progress import Job
from viewfold.store import snapshots

_NAME = "signatures-1"
_NEAREST = 4


class Signatures:
    """For the sorted `contents`. A photo is fresh until `save`, which says that its pairs have been measured."""

    def __init__(self, storage: Storage, contents: Int64, job: Job) -> None:
        self._folder, self._contents = storage.derived, contents
        self._vectors = np.zeros((len(contents), SIGNATURE), np.float32)
        old = snapshots.load(snapshots.newest(self._folder, _NAME)) or {
            "contents": contents[:0],
            "vectors": self._vectors,
        }
        rows = rows_among(old["contents"], contents)
        self._vectors[rows >= 0] = old["vectors"][rows[rows >= 0]]
        self._fresh, self._changed = np.flatnonzero(rows < 0), not np.array_equal(old["contents"], contents)
        for block in np.array_split(self._fresh, 1 + len(self._fresh) // 256):
            job.check()
            for content, record in storage.shelves[stages.THUMBNAIL].get(contents[block].tolist()).items():
                self._vectors[np.searchsorted(contents, content)] = signature(records.unpack_thumbnail(record))

    def fresh_pairs(self) -> Int64:
        found, distances = nearest(self._vectors[self._fresh], self._vectors, 1 + _NEAREST)
        photos, ranks = np.nonzero((found >= 0) & (1 - distances / 2 >= ALIKE))
        return np.column_stack([self._contents[self._fresh[photos]], self._contents[found[photos, ranks]]])

    def alike(self, *pair: int) -> bool:
        return bool(np.dot(*self._vectors[np.searchsorted(self._contents, pair)]) >= ALIKE)

    def save(self) -> None:
        if self._changed:
            with contextlib.suppress(OSError):
                snapshots.save(
                    self._folder, _NAME, {"contents": self._contents, "vectors": self._vectors.astype(np.float16)}
                )
