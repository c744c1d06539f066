"""The records of a query: the stored ones when the photo is in the library, or else made on the spot."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Collection

from viewfold.arrays import Float32, normalize
from viewfold.errors import ModelError
from viewfold.library import records, stages
from viewfold.library.decoders import Decoders, naming
from viewfold.library.queries import Example
from viewfold.library.storage import Storage
from viewfold.networks import models, provider
from viewfold.networks.inputs import Tokenizer
from viewfold.photos import facts
from viewfold.progress import Job
from viewfold.settings import Settings
from viewfold.store import browse


class Describer:
    def __init__(self, storage: Storage, settings: Settings) -> None:
        self._storage, self._settings = storage, settings
        self.decoders = Decoders(1, settings)
        self._runners: dict[str, provider.Runner] = {}
        self._loading: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._tokenizer: Tokenizer | None = None

    def runner(self, name: str, job: Job) -> provider.Runner:
        with self._loading[name]:
            if name not in self._runners:
                network = models.NETWORKS[name]
                self._runners[name] = provider.on_cpu(network, self._settings, job, threads=self._settings.cores)
            return self._runners[name]

    def example(self, example: Example, kinds: Collection[str], job: Job, notes: list[str]) -> dict[str, bytes]:
        """Kinds whose network cannot be had are left out, with a note."""
        with naming(example.image):
            found = {} if example.box else self._stored(example, kinds)
            missing = [kind for kind in kinds if kind not in found]
            for name in {stages.NETWORK_OF[kind] for kind in missing if kind in stages.NETWORK_OF}:
                try:
                    self.runner(name, job)
                except ModelError as error:
                    notes.append(str(error))
                    missing = [kind for kind in missing if stages.NETWORK_OF.get(kind) != name]
            if missing and (not found or example.image.exists()):
                found |= records.finish(self.decoders.prepare(str(example.image), missing, example.box), self._runners)
            return found

    def words(self, text: str, job: Job) -> Float32:
        runner = self.runner(models.SIGLIP_TEXT.name, job)
        if self._tokenizer is None:
            # Kept beside the compiled network, so that neither needs the download afterwards.
            file = models.SIGLIP_TEXT.compiled(self._settings).with_suffix(".json")
            if not file.exists():
                source = models.obtain(models.SIGLIP_TEXT, models.TOKENIZER, self._settings, job)
                shutil.copyfile(source, file.with_suffix(".copy")).replace(file)
            self._tokenizer = Tokenizer(file)
        return normalize(runner(self._tokenizer(facts.text(text) or ""))[0])

    def _stored(self, example: Example, kinds: Collection[str]) -> dict[str, bytes]:
        _, size, modified, content = browse.file_at(self._storage.catalogue, example.image) or (0, 0, 0, None)
        try:
            status = example.image.stat()
            if content is None or (status.st_size, status.st_mtime_ns) != (size, modified):
                content = self.decoders.content(str(example.image))
        except OSError:
            if content is None:  # An offline photo can still be searched by.
                raise
        return {kind: data for kind in kinds for data in self._storage.shelves[kind].get([content]).values()}
