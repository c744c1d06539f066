"""The attacks, on batches (n, 3, height, width) in [0, 1].

Every image that the classifier sees is a whole number of 8-bit levels, so what succeeds here
succeeds when it is saved. Each attack yields after each of its passes through the network.
"""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from viewfold.attacks.smoothing import Smoother

LEVEL = 1 / 255
EPSILONS = (1, 2, 4, 8, 16)  # levels
_RATE, _HEAVIEST = 0.004, 1e12
_SAFE = 2e-3  # The margin by which to win, so that another machine's arithmetic agrees.


def rounded(images: Tensor) -> Tensor:
    return (images.clamp(0, 1) * 255).round() / 255


def lengths(changes: Tensor) -> Tensor:
    """(n, 1, 1, 1)."""
    return torch.linalg.vector_norm(changes, dim=(1, 2, 3), keepdim=True)  # type: ignore[no-any-return]


class Contest:
    """Moves `originals` away from their `labels`, or if `targeted` to them, and keeps the least distorted success.

    Success is winning by `margin` in the logits, which is C&W's κ.
    """

    def __init__(
        self,
        network: Callable[[Tensor], Tensor],
        originals: Tensor,
        labels: Tensor,
        *,
        targeted: bool,
        margin: float = 0,
    ) -> None:
        self._network, self.originals, self.labels, self.targeted = network, originals, labels, targeted
        self._margin = margin + _SAFE
        self.best, self.latest = originals.clone(), originals
        self.distortions = originals.new_full((len(originals), 1, 1, 1), math.inf)
        self.logits = originals.new_zeros(0)

    def judge(self, images: Tensor) -> Tensor:
        """The margin (17.9), (n, 1, 1, 1), which is negative where the attack succeeds."""
        self.logits = self._network(images)
        own = self.logits.gather(1, self.labels[:, None])
        rival = self.logits.scatter(1, self.labels[:, None], -math.inf).amax(1, keepdim=True)
        margins, self.latest = (
            (rival - own if self.targeted else own - rival)[..., None, None] + self._margin,
            images.detach(),
        )
        sizes = lengths(self.latest - self.originals)
        better = (margins < 0) & (sizes < self.distortions)
        self.best, self.distortions = (
            torch.where(better, self.latest, self.best),
            torch.where(better, sizes, self.distortions),
        )
        return margins

    def gradient(self, images: Tensor, *, cross_entropy: bool = False) -> tuple[Tensor, Tensor]:
        """The margins, and the gradient of a loss that falls as the attack succeeds.

        For the `cross_entropy`, it is that of the log odds, which has the same direction and, unlike it,
        survives single precision when the classifier is sure.
        """
        margins = loss = self.judge(images := images.detach().requires_grad_())
        if cross_entropy:
            others = self.logits.scatter(1, self.labels[:, None], -math.inf).logsumexp(1, keepdim=True)
            loss = (others - self.logits.gather(1, self.labels[:, None])) * (1 if self.targeted else -1)
        return margins.detach(), torch.autograd.grad(loss.sum(), images)[0]

    @property
    def won(self) -> bool:
        return bool(self.distortions.isfinite().all())


def fgsm(contest: Contest, epsilons: tuple[int, ...] = EPSILONS) -> Iterator[None]:
    """One step along the gradient's sign, with each ε in turn until every image has succeeded (17.6)."""
    signs = contest.gradient(contest.originals, cross_entropy=True)[1].sign()
    for epsilon in epsilons:
        contest.judge(rounded(contest.originals - epsilon * LEVEL * signs))
        yield
        if contest.won:
            return


def iterative_fgsm(contest: Contest, epsilons: tuple[int, ...] = EPSILONS, steps: int = 10) -> Iterator[None]:
    """Signed steps of one level, carrying on in a wider ball until every image has succeeded (17.7)."""
    images = originals = contest.originals
    for epsilon in epsilons:
        for _ in range(steps + epsilon):
            signs = contest.gradient(images, cross_entropy=True)[1].sign()
            yield
            if contest.won:
                return
            images = rounded(originals + (images - LEVEL * signs - originals).clamp(-epsilon * LEVEL, epsilon * LEVEL))


def carlini_wagner(contest: Contest, steps: int, smoother: Smoother | None = None, spare: int = 0) -> Iterator[None]:
    """The least distortion by Adam (17.10), or with a `smoother` (17.15). The gradient passes through the rounding.

    The weight c of the margin is searched for while the image is optimised, rather than by starting
    afresh for each value: it rises until the attack succeeds, and falls while it does. While any image still holds
    out, up to `spare` more steps are taken, ever longer ones.
    """
    originals = contest.originals
    start = torch.logit(originals.clamp(LEVEL / 4, 1 - LEVEL / 4))
    free = torch.zeros_like(originals, requires_grad=True)
    optimiser, weights = torch.optim.Adam([free], betas=(0.6, 0.95)), None
    for step in range(steps + spare):
        if step >= steps and contest.won:
            return
        exact = (originals + smoother(free)).clamp(0, 1) if smoother else torch.sigmoid(start + free)
        margins, gradient = contest.gradient(rounded(exact))
        yield
        cooling = 0.5 + 0.5 * math.cos(math.pi * step / steps) if step < steps else 2 * step / steps - 1
        if weights is None:  # At this weight, a linear classifier would be on its boundary at the optimum.
            weights = (6 if smoother else 2) * margins.clamp(min=0.1) / lengths(gradient).square().clamp(min=1e-12)
        weights = weights * torch.where(margins < 0, 1 / (1.05 + 0.2 * cooling), 1.05 + 0.25 * min(cooling, 1))
        weights = weights.clamp(max=_HEAVIEST)
        optimiser.zero_grad()
        exact.backward(2 * (exact.detach() - originals) + weights * gradient)
        optimiser.param_groups[0]["lr"] = _RATE * (0.1 + 0.9 * cooling)
        optimiser.step()


def boundary_projection(contest: Contest, steps: int, rate: float = 1.0, least: float = 0.7) -> Iterator[None]:
    """Zhang et al. 2020 (thesis 18.2): reach the boundary, then slide along it towards the original."""
    images = contest.originals
    for step in range(steps):
        margins, gradient = contest.gradient(images)
        yield
        unit, gamma = gradient / lengths(gradient).clamp(min=1e-20), least + (1 - least) * step / (steps + 1)
        searching = rounded(images - rate * gamma * unit)
        inwards, back = _slide(images, contest.originals, unit, gamma)
        images = torch.where(margins < 0, inwards, torch.where(contest.distortions.isfinite(), back, searching))


def _slide(images: Tensor, originals: Tensor, unit: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """The next image from the adversarial side, and from the other. Each move does, once rounded, what it meant to."""

    def along(changes: Tensor) -> Tensor:
        return (changes * unit).sum((1, 2, 3), keepdim=True)

    height, size = along(images - originals), lengths(images - originals)
    foot = originals + height * unit
    aside = (images - foot) / lengths(images - foot).clamp(min=1e-20)
    goal = foot + ((gamma * size) ** 2 - height**2).clamp(min=0).sqrt() * aside
    intended, depth = lengths(goal - originals), height + ((size / gamma) ** 2 - size**2 + height**2).sqrt()
    return (
        _least_move(images, goal - images, lambda moved: lengths(moved - originals) <= intended),
        _least_move(images, -unit, lambda moved: along(images - moved) >= depth),
    )


def _least_move(images: Tensor, direction: Tensor, enough: Callable[[Tensor], Tensor]) -> Tensor:
    """By bisection on the logarithm of the step, whose largest change starts between half a level and eight."""
    direction = direction / direction.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-20) * LEVEL
    low = torch.full_like(lengths(images), 0.5)
    high = 16 * low
    for _ in range(10):
        middle = (low * high).sqrt()
        reached = enough(rounded(images + middle * direction))
        low, high = torch.where(reached, low, middle), torch.where(reached, middle, high)
    return rounded(images + high * direction)
