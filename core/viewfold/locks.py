"""Taking turns between processes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from viewfold.progress import Job, Progress


@contextlib.contextmanager
def hold(path: Path, job: Job, waiting: Progress) -> Iterator[None]:
    """Hold the system's lock on `path`, which it drops when the holder dies. Waiting can be cancelled."""
    lock, waited = filelock.FileLock(path, mode=0o600), False
    while not lock.is_locked:
        job.check()
        try:
            lock.acquire(0.2)
        except filelock.Timeout:
            if not waited:
                job.report(waiting)
            waited = True
    try:
        if waited:
            job.report(Progress("", lane=waiting.lane))
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    try:
        with filelock.FileLock(path, 0, mode=0o600):
            return False
    except filelock.Timeout:
        return True
