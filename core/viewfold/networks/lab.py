"""The lab worker: whatever needs gradients. Pixels come and go as bytes (height, width, 3)."""

import functools
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import torch
from PIL import Image

from viewfold.arrays import Array, UInt8
from viewfold.errors import ModelError
from viewfold.logs import passing_over
from viewfold.networks import attacking, attribution, building, inputs, insight, inversion, misleading, models, training
from viewfold.networks.aims import Aim
from viewfold.networks.classifier import Classifier, Foreign, load_backbone, load_classifier, to_pixels
from viewfold.networks.devices import naming_memory_errors, to_device
from viewfold.networks.torch_service import TorchService
from viewfold.progress import Job, Progress
from viewfold.settings import Settings

_PEAK_PIXELS = 37_000
F = TypeVar("F", bound=Callable[..., Any])


def _backing_off(method: F) -> F:
    """When the GPU has no room, the processor takes over until this worker next idles out."""

    @functools.wraps(method)
    def run(lab: "Lab", *arguments: Any, **keywords: Any) -> Any:
        with passing_over("Using the GPU", MemoryError), naming_memory_errors():
            return method(lab, *arguments, **keywords)
        lab.move_to("cpu")
        return method(lab, *arguments, **keywords)

    return cast(F, run)


class Lab:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        found = None if settings.device == "cpu" else TorchService().accelerator()
        if settings.device not in ("auto", "cpu", found):
            raise ModelError(f"The device {settings.device} was asked for, but torch cannot use one here")
        self.move_to(found or "cpu")
        torch.set_num_threads(settings.cores)
        torch.backends.cudnn.allow_tf32 = False  # A verdict on the GPU must hold anywhere.

    def move_to(self, device: str) -> None:
        self.device, self._loaded, self._heads = device, dict[str, Classifier](), dict[object, Any]()
        self._backbone: tuple[str, object] = "", None
        self._searching: dict[models.Network, torch.nn.Module] = {}

    @_backing_off
    def labels(self, name: str, *, job: Job) -> list[str]:
        return self.classifier(name, job).labels

    @_backing_off
    def class_saliency(
        self, name: str, pixels: UInt8, label: int | None, method: str, *, job: Job
    ) -> tuple[Array, int, Array]:
        """The map, its class, and every class's probability. Only the default classifier sees a photo's own shape."""
        network, picture = self.classifier(name, job), Image.fromarray(pixels)
        image = network.tensor(pixels[None]) if name == models.CLASSIFIER else attacking.squeezed(network, [picture])
        probabilities = network(image)[0].softmax(0)
        label = int(probabilities.argmax()) if label is None else label
        return (
            attribution.class_saliency(network, image, label, method, job).cpu().numpy(),
            label,
            probabilities.cpu().numpy(),
        )

    @_backing_off
    def activations(self, pixels: UInt8, layer: int, *, job: Job) -> Array:
        """(channels, rows, columns)."""
        network = self.classifier(models.CLASSIFIER, job)
        found = insight.activations(network, network.tensor(pixels[None]), layer + 1)
        return found[-1][0].half().cpu().numpy()

    @_backing_off
    def peaks(self, thumbnails: list[bytes], *, job: Job) -> list[bytes]:
        """For each, every channel's maximum in float16, and then its x and y in 256ths."""
        network, records = self.classifier(models.CLASSIFIER, job), []
        for thumbnail in thumbnails:
            pixels = inputs.for_cnn(Image.open(io.BytesIO(thumbnail)).convert("RGB"), _PEAK_PIXELS)
            values, places = [], []
            for layer in insight.activations(network, network.tensor(pixels[None])):
                (best, cell), (rows, columns) = layer[0].flatten(1).max(1), layer.shape[2:]
                values.append(best)
                places.append(torch.stack([(cell % columns + 0.5) / columns, (cell // columns + 0.5) / rows], 1))
            records.append(
                torch.cat(values).half().cpu().numpy().tobytes()
                + (256 * torch.cat(places)).byte().cpu().numpy().tobytes()
            )
        return records

    @_backing_off
    def maximise(self, layer: int | None, unit: int, steps: int, *, job: Job) -> UInt8:
        for step, image in enumerate(insight.maximise(self.classifier(models.CLASSIFIER, job), layer, unit, steps), 1):
            job.check()
            job.report(Progress("Drawing", step, steps, lane="lab", preview=(pixels := to_pixels(image[None])[0])))
        return pixels  # type: ignore[no-any-return]

    @_backing_off
    def head(self, key: tuple[Any, ...], features: Array, labels: Array, asked: Array, *, job: Job) -> Array:
        """Run `asked` through the head that `key` names, whose first part is its method, training it if it is new."""
        if key not in self._heads:
            self._heads = dict(list(self._heads.items())[-20:])
            self._heads[key] = training.fit_head(self.device, key[0], features, labels, job)
        return training.apply_head(self.device, self._heads[key], asked)

    @_backing_off
    def metric(self, method: str, parts: list[tuple[float, Array]], examples: Any, *, job: Job) -> list[Array]:
        return training.fit_metric(self.device, method, parts, examples, job)

    def batch_size(self, *, job: Job) -> int:
        return 4 if self.device == "cpu" else 32

    @_backing_off
    def attack(
        self, name: str, pictures: list[tuple[bytes, int, int]], options: Any, *, job: Job
    ) -> list[dict[str, Any]]:
        images = [Image.frombytes("RGB", (width, height), rgb) for rgb, width, height in pictures]
        try:
            with naming_memory_errors():
                network = self.classifier(name, job)
                return attacking.attack(network, images, *options, cores=self._settings.cores, job=job)  # type: ignore[misc]
        except MemoryError:
            if len(pictures) == 1:
                raise
        halves = pictures[: len(pictures) // 2], pictures[len(pictures) // 2 :]
        return [outcome for half in halves for outcome in self.attack(name, half, options, job=job)]

    @_backing_off
    def mislead(
        self,
        aims: list[Aim],
        picture: tuple[bytes, int, int],
        start: Array | None,
        epsilon: int | None,
        steps: int,
        *,
        job: Job,
    ) -> tuple[tuple[bytes, bytes], float, int, Array]:
        for network in {aim.network for aim in aims} - self._searching.keys():
            weights = models.obtain(network, models.WEIGHTS, self._settings, job)
            self._searching[network] = building.load(network.name, weights).to(self.device)
        pixels = np.frombuffer(picture[0], np.uint8).reshape(picture[2], picture[1], 3)
        networks = [self._searching[aim.network] for aim in aims]
        return misleading.mislead(networks, aims, pixels, start, epsilon, steps, self.device, job)

    @_backing_off
    def verdicts(self, name: str, files: list[bytes], changed: bool, *, job: Job) -> dict[str, list[str]]:
        return attacking.verdicts(self.classifier(name, job), files, changed=changed)

    @_backing_off
    def attention(self, name: str, files: list[bytes], *, job: Job) -> list[Array]:
        return attacking.attention(self.classifier(name, job), files)

    @_backing_off
    def invert_hog(self, blocks: Array, cell: int, *, job: Job) -> UInt8:
        return to_pixels(inversion.invert_hog(to_device(blocks, self.device), cell)[None, None])[0, :, :, 0]

    @_backing_off
    def backbone(self, name: str, thumbnails: list[bytes], *, job: Job) -> Array:
        if self._backbone[0] != name:
            self._backbone = name, load_backbone(models.obtain_classifier(name, self._settings, job)).to(self.device)
        network: Any = self._backbone[1]
        images = [Image.open(io.BytesIO(each)).convert("RGB").resize((network.side,) * 2) for each in thumbnails]
        return np.asarray(network(network.tensor(np.array(images))).cpu())

    def classifier(self, name: str, job: Job) -> Classifier:
        if name not in self._loaded:
            folder: Path = models.obtain_classifier(name, self._settings, job)
            self._loaded[name] = load_classifier(folder).to(self.device)
        return self._loaded[name]


class OwnLab(Lab):
    """For a module of the caller's, in the caller's process. It works on a copy, and leaves torch's settings alone."""

    def __init__(self, settings: Settings, name: str, module: Any, labels: Sequence[str] | None, side: int) -> None:
        self._settings, self._own = settings, Foreign(name, module, labels, side)
        super().move_to(self._own.mean.device.type)

    def move_to(self, device: str) -> None:
        super().move_to(device)
        self._own.to(device)

    def classifier(self, name: str, job: Job) -> Classifier:
        return self._own

    def call(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        with torch.inference_mode(False), torch.enable_grad():
            return function(self, *arguments, **keywords)
