"""Turning single calls from many threads into batches."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from viewfold.arrays import Array


class Batcher:
    """Whichever caller gets the device runs every waiting input of its own shape, so nobody idles to fill a batch.

    `run` maps (n, ...) to (n, ...). When it raises MemoryError the batch size is halved for good.
    """

    def __init__(self, run: Callable[[Array], Array], most: int = 64) -> None:
        self._run, self._most = run, most
        self._waiting: dict[Future[Array], Array] = {}
        self._running = threading.Lock()

    def __call__(self, sample: Array) -> Array:
        mine = Future[Array]()
        self._waiting[mine] = sample
        while not mine.done():
            if self._running.acquire(timeout=0.002):
                try:
                    if not mine.done():
                        self._run_batch(sample.shape)
                finally:
                    self._running.release()
        return mine.result()

    def _run_batch(self, shape: tuple[int, ...]) -> None:
        batch = [future for future, sample in list(self._waiting.items()) if sample.shape == shape][: self._most]
        try:
            outputs = self._run(np.stack([self._waiting[future] for future in batch]))
            for future, output in zip(batch, outputs, strict=True):
                future.set_result(output)
        except Exception as error:
            if isinstance(error, MemoryError) and len(batch) > 1:
                self._most = len(batch) // 2
                return
            for future in batch:
                future.set_exception(error)
        for future in batch:
            del self._waiting[future]
