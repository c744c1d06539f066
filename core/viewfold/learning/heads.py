"""Classifiers trained on cached features from a few labels (thesis chapters 15 and 16).

Features are (n, positions, d). Each trainer yields its loss and its model after every epoch.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from viewfold.graph.knn import Search, find_neighbours, symmetric_graph
from viewfold.learning.propagation import propagate

SCALE = 10.0  # τ
_NEIGHBOURS = 10


def prototypes(features: Tensor, labels: Tensor) -> Tensor:
    """Each class's mean of the average-pooled features, (c, d) (16.1)."""
    members = functional.one_hot(labels).to(features.dtype)
    return members.T @ features.mean(1) / members.sum(0)[:, None].clamp(min=1)


def cosines(features: Tensor, weights: Tensor) -> Tensor:
    return functional.normalize(features, dim=-1) @ functional.normalize(weights, dim=-1).T


class CosineClassifier(nn.Module):
    """Scaled cosines on pooled features (16.4) or, if `dense`, at every position (16.6), starting from prototypes."""

    def __init__(self, features: Tensor, labels: Tensor, *, dense: bool) -> None:
        super().__init__()
        self.dense, self.weights = dense, nn.Parameter(functional.normalize(prototypes(features, labels)))
        self.scale = nn.Parameter(features.new_tensor(SCALE))
        self.change = nn.Parameter(features.new_zeros(features.shape[-1], features.shape[-1]))

    def embed(self, features: Tensor) -> Tensor:
        kept = features if self.dense else features.mean(1, keepdim=True)
        return functional.normalize(kept + kept @ self.change, dim=-1)

    def forward(self, features: Tensor) -> Tensor:
        """Logits (n, positions, c)."""
        return self.scale * cosines(self.embed(features), self.weights)

    def loss(self, features: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        logits = self(features)
        each = functional.cross_entropy(
            logits.transpose(1, 2), labels[:, None].expand(-1, logits.shape[1]), reduction="none"
        )
        return (each.mean(1) * weights).sum() / weights.sum()

    def optimiser(self) -> torch.optim.Optimizer:
        rates = [{"params": [self.weights, self.scale], "lr": 1e-3}, {"params": [self.change], "lr": 2e-5}]
        return torch.optim.AdamW(rates)


def _balance(labels: Tensor) -> Tensor:
    return 1 / torch.bincount(labels)[labels]


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def train_cosine(
    features: Tensor, labels: Tensor, *, dense: bool, epochs: int = 30
) -> Iterator[tuple[float, CosineClassifier]]:
    model = CosineClassifier(features, labels, dense=dense)
    optimiser = model.optimiser()
    for _ in range(epochs):
        yield _step(optimiser, model.loss(features, labels, _balance(labels))), model


def deep_label_propagation(
    features: Tensor, labels: Tensor, search: Search, rounds: int = 3
) -> Iterator[tuple[float, CosineClassifier]]:
    """`labels` are -1 where unknown. After training on the known, each round propagates on the graph of the
    current embedding and trains on all by (15.8)."""
    known = labels >= 0
    for loss, model in train_cosine(features[known], labels[known], dense=False, epochs=10):
        yield loss, model
    optimiser = model.optimiser()
    for _ in range(rounds):
        vectors = model.embed(features)[:, 0].detach().cpu().numpy()
        graph = symmetric_graph(find_neighbours(vectors, _NEIGHBOURS, search), _NEIGHBOURS)
        found = propagate(graph, labels.cpu().numpy(), len(model.weights))
        guessed, weights = (
            torch.as_tensor(np.asarray(each), device=features.device) for each in (found.labels, found.weights)
        )
        for _ in range(8):
            unlabelled = model.loss(features, guessed, weights)
            yield (
                _step(optimiser, unlabelled + model.loss(features[known], labels[known], _balance(labels[known]))),
                model,
            )


class Implanted(nn.Module):
    """New channels beside the frozen ones, from two convolutions on a square grid of positions (Figure 16.4)."""

    centres: Tensor

    def __init__(self, width: int, channels: int = 16) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(width, channels, 3, padding=1), nn.Conv2d(width + channels, channels, 1)

    def embed(self, features: Tensor) -> Tensor:
        side = round(features.shape[1] ** 0.5)
        frozen = features.transpose(1, 2).unflatten(2, (side, side))
        new = self.second(torch.cat([frozen, self.first(frozen).relu()], 1))
        return torch.cat([features, 0.3 * new.flatten(2).transpose(1, 2)], 2)

    def forward(self, features: Tensor) -> Tensor:
        """Logits (n, positions, c), whose softmax averages to (16.9)."""
        return SCALE * cosines(self.embed(features), self.centres)


def leave_one_out_loss(pooled: Tensor, labels: Tensor) -> Tensor:
    """The loss with each example as the query against prototypes of the rest (16.8), unless alone in its class."""
    members = functional.one_hot(labels).to(pooled.dtype)
    sums = (members.T @ pooled)[None] - members[:, :, None] * pooled[:, None]
    logits = SCALE * functional.cosine_similarity(pooled[:, None], sums, dim=2)
    weights = _balance(labels) * (torch.bincount(labels)[labels] > 1)
    return (functional.cross_entropy(logits, labels, reduction="none") * weights).sum() / weights.sum().clamp(min=1e-9)


def train_implants(features: Tensor, labels: Tensor, epochs: int = 50) -> Iterator[tuple[float, Implanted]]:
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = Implanted(features.shape[-1]).to(features.device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(epochs):
        loss = _step(optimiser, leave_one_out_loss(model.embed(features).mean(1), labels))
        model.centres = prototypes(model.embed(features), labels).detach()
        yield loss, model
