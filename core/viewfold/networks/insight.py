"""Looking inside ResNet-50: its activations, and the image that a channel or class likes best."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from viewfold.networks.classifier import Classifier


def activations(network: Classifier, pixels: Tensor, depth: int = 5) -> list[Tensor]:
    """The outputs of the first `depth` layers: the stem, and then each stage."""
    body, outputs = network.model.resnet, [network.scaled(pixels)]
    for layer in [body.embedder, *body.encoder.stages][:depth]:
        outputs.append(layer(outputs[-1]))
    return outputs[1:]


def maximise(network: Classifier, layer: int | None, unit: int, steps: int, seed: int = 0) -> Iterator[Tensor]:
    """The image (3, side, side) after each step of ascent on a channel of `layer`, or with None on a class.

    It is held as a pyramid, so that coarse shapes come as easily as fine ones, and is jittered at
    each step, so that only what survives a shift is rewarded.
    """
    side, device, random = (
        160 if layer is None or layer > 1 else 96,
        network.mean.device,
        torch.Generator().manual_seed(seed),
    )
    levels = [
        (0.02 * torch.randn(1, 3, side >> n, side >> n, generator=random)).to(device).requires_grad_() for n in range(5)
    ]
    optimiser = torch.optim.Adam([{"params": level, "lr": 0.03 if n else 0.012} for n, level in enumerate(levels)])
    for _ in range(steps):
        mixed = torch.stack([functional.interpolate(level, side, mode="bilinear") for level in levels]).sum(0)
        image = torch.sigmoid(0.6 * mixed + 1.2 * mixed.mean(1, keepdim=True))  # Colours go together in photos.
        moved = image.roll(torch.randint(-8, 9, (2,), generator=random).tolist(), (2, 3))
        moved = functional.interpolate(
            moved, int(side * (0.9 + 0.4 * torch.rand(1, generator=random))), mode="bilinear"
        )
        with _leaking(network, layer):
            score = (
                network(moved)[0, unit] if layer is None else activations(network, moved, layer + 1)[-1][0, unit].mean()
            )
        optimiser.zero_grad()
        (-score).backward()
        optimiser.step()
        yield image[0].detach()


@contextlib.contextmanager
def _leaking(network: Classifier, layer: int | None) -> Iterator[None]:
    """The layer's last ReLU leaks, or a channel that is silent on noise would give no gradient."""
    body = network.model.resnet
    block = None if layer is None else body.encoder.stages[layer - 1].layers[-1] if layer else body.embedder.embedder
    with contextlib.ExitStack() as hooks:
        if block:
            hooks.enter_context(
                block.activation.register_forward_hook(lambda _, given, __: functional.leaky_relu(given[0], 0.2))
            )
        yield
