"""The lab's part in attacks: pictures in, PNG files and what the classifier makes of them out."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from viewfold.attacks import methods
from viewfold.attacks.smoothing import Smoother
from viewfold.networks import attribution
from viewfold.networks.classifier import Classifier, to_pixels
from viewfold.progress import Job, Progress

STEPS = {"cw": 30, "scw": 40, "bp": 40}
_SPARE = 4  # times the usual steps, for C&W on a photo that holds out
_CHANGES = ("JPEG 95", "JPEG 75", "enlarged and back", "halved and back")


def _read(network: Classifier, files: Sequence[bytes]) -> Tensor:
    return squeezed(network, [Image.open(io.BytesIO(file)) for file in files])


def squeezed(network: Classifier, images: Sequence[Image.Image]) -> Tensor:
    size = network.side, network.side
    return network.tensor(np.array([image.convert("RGB").resize(size, Image.Resampling.BICUBIC) for image in images]))


def _saved(image: Image.Image, kind: str = "PNG", **options: int) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def _ranked(network: Classifier, logits: Tensor) -> list[tuple[str, float]]:
    odds, numbers = logits.detach().softmax(0).topk(min(5, len(logits)))
    return [(network.labels[number], value) for number, value in zip(numbers.tolist(), odds.tolist(), strict=True)]


def steps_of(
    contest: methods.Contest, method: str, epsilon: int | None, steps: int, cores: int, spare: int = 0
) -> Iterator[None]:
    epsilons = (epsilon,) if epsilon else methods.EPSILONS
    if method == "fgsm":
        yield from methods.fgsm(contest, epsilons)
    elif method == "ifgsm":
        yield from methods.iterative_fgsm(contest, epsilons, steps)
    elif method == "bp":
        yield from methods.boundary_projection(contest, steps)
    else:
        with ThreadPoolExecutor(cores) as pool:
            smoother = Smoother(contest.originals, spread=pool.map) if method == "scw" else None
            yield from methods.carlini_wagner(contest, steps, smoother, spare)


def attack(
    network: Classifier,
    pictures: Sequence[Image.Image],
    method: str,
    target: int | None,
    truth: int | None,
    epsilon: int | None,
    steps: int | None,
    margin: float,
    cores: int,
    job: Job,
) -> list[dict[str, Any]]:
    """A photo that needs no attack, and one whose attack fails, come back as they stand."""
    originals = squeezed(network, pictures)
    before = network(originals)
    guesses, results = before.argmax(1), originals.clone()
    needless = guesses == target if target is not None else guesses != (guesses if truth is None else truth)
    if len(todo := (~needless).nonzero()[:, 0]):
        labels = guesses[todo] if target is None else torch.full_like(todo, target)
        contest = methods.Contest(network, originals[todo], labels, targeted=target is not None, margin=margin)
        total, first = (
            steps or STEPS.get(method, 10) * (1 if target is None else 2),
            to_pixels(contest.originals[:1])[0],
        )
        for step, _ in enumerate(steps_of(contest, method, epsilon, total, cores, 0 if steps else _SPARE * total), 1):
            job.check()
            size = methods.lengths(contest.latest - contest.originals)[0].item()
            glimpse = method, first, to_pixels(contest.latest[:1])[0], _ranked(network, contest.logits[0]), size
            job.report(
                Progress(
                    "Attacking", step, total if method in STEPS and step <= total else None, lane="lab", preview=glimpse
                )
            )
        results[todo] = torch.where(contest.distortions.isfinite(), contest.best, contest.latest)
    files = [[_saved(Image.fromarray(pixels)) for pixels in to_pixels(images)] for images in (originals, results)]
    change, after = _read(network, files[1]) - _read(network, files[0]), network(_read(network, files[1]))
    fooled = after.argmax(1) == target if target is not None else needless | (after.argmax(1) != guesses)
    return [
        {
            "files": (files[0][n], files[1][n]),
            "before": _ranked(network, before[n]),
            "after": _ranked(network, after[n]),
            "l2": change[n].norm().item(),
            "linf": round(255 * change[n].abs().max().item()),
            "fooled": bool(fooled[n]),
        }
        for n in range(len(pictures))
    ]


def _changed(image: Image.Image, change: str) -> Image.Image:
    if change.startswith("JPEG"):
        return Image.open(io.BytesIO(_saved(image, "JPEG", quality=int(change[5:]))))
    return image.resize([round(side * (1.5 if change.startswith("enlarged") else 0.5)) for side in image.size])


def verdicts(network: Classifier, files: Sequence[bytes], *, changed: bool) -> dict[str, list[str]]:
    """The class of each of `files`, as it is or after each everyday change."""
    images = [Image.open(io.BytesIO(file)) for file in files]
    versions = (
        {change: [_changed(image, change) for image in images] for change in _CHANGES}
        if changed
        else {"": list(images)}
    )
    return {
        name: [network.labels[n] for n in network(squeezed(network, each)).argmax(1).tolist()]
        for name, each in versions.items()
    }


def attention(network: Classifier, files: Sequence[bytes]) -> list[Any]:
    """For each file, the map of its own likeliest class by Grad-CAM."""
    return [
        attribution.class_saliency(network, image, int(network(image).argmax()), "grad-cam", Job()).cpu().numpy()
        for image in _read(network, files)[:, None]
    ]
