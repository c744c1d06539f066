"""A workshop on other machines, reached through the standard executor interface."""

import functools
import os
import platform
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, cast

from viewfold.errors import ViewfoldError
from viewfold.library.decoders import Decoders
from viewfold.library.workshop import Workshop
from viewfold.photos import names
from viewfold.progress import Job, Progress
from viewfold.settings import Settings
from viewfold.store.files import File

_SECONDS_TO_CONNECT = 10
_FEWEST_LANES = 16  # Workers may join later.
_STARTING = threading.Lock()


class RemoteWorkshop:
    """As `Workshop`, with each call made on the one that lives in whichever process `executor` picks."""

    device = "cluster"

    def __init__(self, kinds: Sequence[str], executor: Executor, lanes: int, close: Callable[[], object]) -> None:
        self.possible, self.lanes, self.close, self._executor = list(kinds), lanes, close, executor
        self.errors: list[Exception] = []

    def content(self, file: File) -> int:
        return cast(int, self._call("content", file))

    def extract(self, file: File, kinds: Sequence[str]) -> dict[str, bytes]:
        return cast(dict[str, bytes], self._call("extract", file, kinds))

    def wait_if_brief(self) -> None:
        """Each worker waits for its own networks."""

    def wait_for_more(self, known: int) -> bool:
        return False

    def _call(self, *request: Any) -> Any:
        """The cluster's own failures include OSError, which must not be taken for the photo's."""
        try:
            answer = self._executor.submit(_serve, tuple(self.possible), *request).result()
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise ViewfoldError(f"The cluster failed, and what it had finished is kept: {cause}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def on_dask(address: str, kinds: Sequence[str], job: Job) -> RemoteWorkshop:
    try:
        import distributed
    except ImportError:
        raise ViewfoldError("Indexing on a cluster needs Dask: install Viewfold with its cluster extra") from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ViewfoldError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        job.report(Progress("Waiting for the cluster's first worker", lane="cluster"))
        while not client.nthreads() and not job.cancelled.wait(0.5):
            pass
        job.report(Progress("", lane="cluster"))
    lanes = max(3 * sum(client.nthreads().values()), _FEWEST_LANES)
    return RemoteWorkshop(kinds, client.get_executor(pure=False), lanes, client.close)


def _serve(kinds: tuple[str, ...], method: str, file: File, *arguments: object) -> object:
    try:
        if not _sees(file):
            raise ViewfoldError(
                f"The worker on {platform.node()} does not see {names.display(file.path)}: "
                "every worker needs the photos at the same paths"
            )
        with _STARTING:
            workshop = _resident(kinds)
        return getattr(workshop, method)(file, *arguments)
    except (ViewfoldError, OSError) as error:
        return error


@functools.cache
def _resident(kinds: tuple[str, ...]) -> Workshop:
    """Its device, models and cache are those of the worker's own environment."""
    settings = Settings()
    workshop = Workshop(kinds, settings, Decoders(settings.cores, settings), Job())
    while workshop.wait_for_more(len(workshop.possible)):
        pass
    if workshop.errors:
        raise workshop.errors[0]
    return workshop


def _sees(file: File) -> bool:
    """Mounts round times differently, by up to two seconds."""
    try:
        status = os.stat(file.path)
    except OSError:
        return False
    return status.st_size == file.size and abs(status.st_mtime_ns - file.modified) <= 2e9
