"""Class saliency: which pixels make any classifier give a class."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from viewfold.errors import ModelError
from viewfold.networks import insight
from viewfold.networks.classifier import Classifier
from viewfold.progress import Job, Meter

PATH_STEPS, _AT_ONCE = 24, 4


def class_saliency(network: Classifier, pixels: Tensor, label: int, method: str, job: Job) -> Tensor:
    """A map for `pixels` (1, 3, height, width): their size, or for the two CAMs a layer's."""
    if method == "cam":
        if not hasattr(network.model, "resnet") or not hasattr(network, "deviation"):
            raise ModelError("CAM is for Hugging Face's ResNets; Grad-CAM is its form for any classifier")
        weights = network.model.classifier[-1].weight[label]
        return torch.einsum("c,chw->hw", weights, insight.activations(network, pixels)[-1][0]).clamp(min=0)
    if method == "grad-cam":
        return grad_cam(network, pixels, label)
    if method == "integrated":
        return integrated_gradients(network, pixels, label, job)[0].sum(0).abs()
    if method != "gradient" and not any(isinstance(module, nn.ReLU) for module in network.modules()):
        raise ModelError(f"The method {method} changes how ReLU modules pass gradients, and this classifier has none")
    with _backward_rule(network, method):
        return _gradient(network, pixels, label)[0].abs().amax(0)


def _gradient(network: Classifier, pixels: Tensor, label: int) -> Tensor:
    pixels = pixels.detach().requires_grad_()
    return torch.autograd.grad(network(pixels)[:, label].sum(), pixels)[0]


def integrated_gradients(network: Classifier, pixels: Tensor, label: int, job: Job) -> Tensor:
    """Each value's share of the logit's rise from a black picture (Sundararajan et al. 2017), by Gauss-Legendre."""
    nodes, weights = (
        pixels.new_tensor(each.tolist()).reshape(-1, 1, 1, 1) for each in np.polynomial.legendre.leggauss(PATH_STEPS)
    )
    total, meter = torch.zeros_like(pixels), Meter(job, "Integrating gradients", PATH_STEPS, lane="lab")
    for some, shares in zip(nodes.split(_AT_ONCE), weights.split(_AT_ONCE), strict=True):
        total += (_gradient(network, (some + 1) / 2 * pixels, label) * shares / 2).sum(0)
        meter.advance(len(some))
    return total * pixels


def grad_cam(network: Classifier, pixels: Tensor, label: int) -> Tensor:
    """Selvaraju et al. 2017, on the last layer whose positions bear on the class.

    That is a convolutional network's last map. A transformer's patch tokens last count where they enter attention.
    """
    outputs: list[Tensor] = []

    def note(module: nn.Module, _: Any, output: Any) -> None:
        if (
            isinstance(output, Tensor)
            and output.requires_grad
            and output.ndim == (3 if type(module) is nn.LayerNorm else 4)
        ):
            outputs.append(output)

    with contextlib.ExitStack() as hooks:
        for module in network.model.modules():
            hooks.enter_context(module.register_forward_hook(note))
        score = network(pixels.detach().requires_grad_())[0, label]
    for output in reversed(outputs):
        if _as_maps(output)[0].numel() > 1:
            (gradient,) = torch.autograd.grad(score, output, retain_graph=True, materialize_grads=True)
            if _as_maps(gradient).any():
                return torch.einsum("c,chw->hw", _as_maps(gradient).mean((1, 2)), _as_maps(output.detach())).clamp(
                    min=0
                )
    raise ModelError("Grad-CAM needs a layer with a map or with tokens, and this classifier has none")


def _as_maps(output: Tensor) -> Tensor:
    """(channels, rows, columns). Tokens are those of a square picture, after any class token and registers."""
    if output.ndim == 4:
        return output[0]
    side = math.isqrt(output.shape[1])
    return output[0, -side * side :].T.reshape(-1, side, side)


@contextlib.contextmanager
def _backward_rule(network: nn.Module, method: str) -> Iterator[None]:
    """A ReLU's gradient passes where its input was positive. The deconvnet passes what is itself positive instead
    (Zeiler and Fergus 2014), and guided back-propagation asks for both (Springenberg et al. 2015)."""

    def rule(_: nn.Module, usual: Any, arriving: Any) -> tuple[Tensor]:
        return ((usual if method == "guided" else arriving)[0].clamp(min=0),)

    with contextlib.ExitStack() as hooks:
        for module in network.modules() if method != "gradient" else ():
            if isinstance(module, nn.ReLU):
                hooks.enter_context(module.register_full_backward_hook(rule))
        yield
