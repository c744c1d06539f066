"""Networks getting ready in the background while indexing does what it can without them."""

import threading
from collections.abc import Sequence

from viewfold.errors import ModelError, ViewfoldError
from viewfold.networks import models, provider
from viewfold.networks.provider import Runner
from viewfold.progress import Job, Progress
from viewfold.settings import Settings


class Readiness:
    """`runners` fills as networks become ready, and `errors` as they turn out not to be had."""

    def __init__(self, names: Sequence[str], settings: Settings, job: Job) -> None:
        self.runners: dict[str, Runner] = {}
        self.errors: list[Exception] = []
        self.device = "cpu"
        self._names, self._settings, self._job = names, settings, job
        self._worker = provider.torch_worker(threads=4 * settings.cores)
        self._slow = self._finished = False
        self._changed = threading.Condition()
        threading.Thread(target=self._load_all, daemon=True).start()

    def wait_if_brief(self) -> None:
        """Wait for networks that only need loading, so that one decode can feed them all."""
        with self._changed:
            while not (self._slow or self._finished):
                self._job.check()
                self._changed.wait(0.1)

    def wait_for_more(self, known: int) -> bool:
        """False when no more than `known` networks will ever be ready."""
        with self._changed:
            while len(self.runners) == known and not self._finished:
                self._job.check()
                self._changed.wait(0.1)
            return len(self.runners) > known

    def close(self) -> None:
        self._worker.close()

    def _load_all(self) -> None:
        try:
            if self._names:
                self.device = provider.choose_device(self._settings, self._worker)
            if self.device == "cpu":
                self._worker.close()
            for name in self._names:
                try:
                    runner = self._load(models.NETWORKS[name])
                except (ModelError, OSError) as error:
                    self.errors.append(error if isinstance(error, ViewfoldError) else ModelError(str(error)))
                    self._report(Progress(str(error), lane="models"))
                    continue
                with self._changed:
                    self.runners = self.runners | {name: runner}
                    self._changed.notify_all()
            if self._slow and not self.errors:
                self._job.report(Progress("", lane="models"))
        except Exception as error:
            self.errors.append(error)
        finally:
            with self._changed:
                self._finished = True
                self._changed.notify_all()

    def _load(self, network: models.Network) -> Runner:
        job = Job(self._report, self._job.cancelled)
        if self.device != "cpu":
            try:
                return provider.on_gpu(network, self._settings, job, self._worker, self.device)
            except MemoryError:
                if self._settings.device != "auto":
                    raise ModelError(f"{network.title} does not fit in the GPU's free memory") from None
        return provider.on_cpu(network, self._settings, job, threads=1)

    def _report(self, progress: Progress) -> None:
        """Only downloading and compiling report, and both are too slow to wait for."""
        self._slow = True
        self._job.report(progress)
