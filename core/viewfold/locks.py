"""Taking turns between processes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from viewfold.progress import Job, Progress


@contextlib.contextmanager
def hold(path: Path, job: Job, waiting: Progress) -> Iterator[None]:
    """Hold the system's lock on `path`, which it drops when the holder dies. Waiting can be cancelled."""
    lock, patience = filelock.FileLock(path, mode=0o600), 0.0
    while not lock.is_locked:
        job.check()
        try:
            lock.acquire(patience)
        except filelock.Timeout:
            if not patience:
                job.report(waiting)
            patience = 0.2
    try:
        if patience:
            job.report(Progress("", lane=waiting.lane))
        yield
    finally:
        lock.release()
