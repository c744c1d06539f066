"""Attacking a search: a faint change that moves a query's vectors towards some photos and away from others."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

_MOMENTUM, _FIRST_STEP, _LAST_STEP = 0.85, 0.6, 0.08  # Steps are shares of the bound.
_TEMPER = 0.4  # A transformer's gradient is spiky, and this power of it spreads the change over more pixels.
_SHARPNESS = 15


def whitened(vectors: Tensor, mean: Tensor, projection: Tensor) -> Tensor:
    return functional.normalize((functional.normalize(vectors, dim=-1) - mean) @ projection, dim=-1)


def lead(unwanted: Tensor, wanted: Tensor) -> Tensor:
    """A smooth form of how far the highest of some cosines is above the lowest of the others."""
    return ((_SHARPNESS * unwanted).logsumexp(0) + (-_SHARPNESS * wanted).logsumexp(0)) / _SHARPNESS


def coverage(tokens: Tensor, signs: Tensor) -> Tensor:
    """A smooth form of how well the signs of `tokens` (t, d) are matched among another photo's `signs` (u, bits)."""
    soft = torch.tanh(2 * tokens[:, : signs.shape[1]] / tokens.detach().std())
    return (soft @ signs.T).amax(1).mean() / signs.shape[1]


def descend(
    loss: Callable[[Tensor], Tensor], picture: Tensor, change: Tensor, steps: int, *, bound: float, each: bool
) -> Iterator[Tensor]:
    """The `change` to a `picture` in levels, after each step of projected descent with momentum.

    Its root mean square stays within `bound`, or with `each` every value does.
    """
    velocity = torch.zeros_like(change)
    for step in range(steps):
        change = change.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(picture + change), change)
        gradient = gradient.sign() * gradient.abs() ** _TEMPER
        velocity = _MOMENTUM * velocity + gradient / _size(gradient)
        rate = _LAST_STEP + (_FIRST_STEP - _LAST_STEP) * (1 + math.cos(math.pi * step / steps)) / 2
        change = change.detach() - rate * bound * (velocity.sign() if each else velocity / _size(velocity))
        change = change.clamp(-bound, bound) if each else change * (bound / _size(change)).clamp(max=1)
        change = (picture + change).clamp(0, 255) - picture
        yield change


def applied(picture: Tensor, change: Tensor, *, bound: float, each: bool) -> Tensor:
    """`picture` (3, height, width) with a `change` of any size, in whole levels and still within the `bound`."""
    change = functional.interpolate(change[None], picture.shape[1:], mode="bicubic")[0]
    if each:
        return (picture + change.clamp(-bound, bound)).round().clamp(0, 255)
    while _size((result := (picture + change).round().clamp(0, 255)) - picture) > bound:
        change *= 0.995 * bound / _size(result - picture)
    return result


def _size(values: Tensor) -> Tensor:
    return values.square().mean().sqrt().clamp(min=1e-20)
