"""The one way in which the window gets work done: off the interface thread, with stale answers dropped."""

import functools
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from viewfold import CancelledError, Job, Progress, ViewfoldError

T = TypeVar("T")


class Jobs(QObject):
    """Callbacks run on the interface thread. A failure with no handler of its own is announced by `failed`."""

    failed = Signal(str)
    any_failed = Signal(str)  # whether it has a handler or not
    crashed = Signal(str)  # an unexpected error, as a log
    progressed = Signal(object)
    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._running: dict[object, Job] = {}
        self._edits = ThreadPoolExecutor(1)
        self._closed, self._lanes = False, set[str]()
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        key: object,
        work: Callable[[Job], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Start `work`, cancelling any job with the same `key`; that one's answer will never be delivered."""
        threading.Thread(target=self._task(key, work, done, failed), daemon=True).start()

    def watching(self, job: Job, show: Callable[[Any], object]) -> Job:
        """`job`, with each preview in its progress handed to `show` on the interface thread."""

        def report(progress: Progress) -> None:
            job.report(progress)
            if progress.preview is not None:
                self.post(lambda: job.cancelled.is_set() or show(progress.preview))

        return Job(report, job.cancelled)

    def edit(self, work: Callable[[Job], T], done: Callable[[T], object] | None = None) -> None:
        """Edits are never dropped, run in the order given, and are finished before the window closes."""
        self._edits.submit(self._task(object(), work, done, None, droppable=False))

    def cancel(self, key: object) -> None:
        if job := self._running.pop(key, None):
            job.cancelled.set()

    def is_running(self, key: object) -> bool:
        return key in self._running

    def keys(self) -> set[object]:
        return set(self._running)

    def post(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the interface thread. Any thread may call this."""
        if not self._closed:
            self._posted.emit(callback)

    def close(self) -> None:
        self._closed = True
        for lane in self._lanes:
            self.progressed.emit(Progress("", lane=lane))
        for key in list(self._running):
            self.cancel(key)
        self._edits.shutdown()

    def _deliver(self, callback: Callable[[], object]) -> None:
        if not self._closed:
            callback()

    def _task(
        self,
        key: object,
        work: Callable[[Job], T],
        done: Callable[[T], object] | None,
        failed: Callable[[str], object] | None,
        *,
        droppable: bool = True,
    ) -> Callable[[], None]:
        lanes: set[str] = set()

        def show(progress: Progress) -> None:
            if not job.cancelled.is_set():
                lanes.add(progress.lane)
                self._lanes.add(progress.lane)
                self.progressed.emit(progress)

        def finish(callback: Callable[[Any], object] | None, value: object) -> None:
            for lane in lanes:
                self.progressed.emit(Progress("", lane=lane))
            if not job.cancelled.is_set():
                self._running.pop(key, None)
                if callback is not done and callback:
                    self.any_failed.emit(value)
                if callback:
                    callback(value)

        def task() -> None:
            outcome: tuple[Callable[[Any], object] | None, object]
            try:
                outcome = done, work(job)
            except CancelledError:
                outcome = None, None
            except (ViewfoldError, OSError) as error:
                outcome = failed or self.failed.emit, str(error)
            except Exception as error:
                self.post(functools.partial(self.crashed.emit, traceback.format_exc()))
                outcome = failed or self.failed.emit, f"Unexpected error: {error}"
            self.post(lambda: finish(*outcome))

        job = Job(lambda progress: self.post(lambda: show(progress)))
        self.cancel(key)
        if droppable:
            self._running[key] = job
        return task
