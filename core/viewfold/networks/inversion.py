"""Recovering a picture from its HOG by gradient descent (Mahendran and Vedaldi 2015)."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def soft_hog(grey: Tensor, cell: int, bins: int) -> Tensor:
    """`features.dense.hog` with each gradient shared smoothly between angles, so that it can be differentiated."""
    padded = functional.pad(grey[None], (1, 1, 1, 1), mode="replicate")[0]
    down, across = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    angles = (torch.arange(bins, device=grey.device)[:, None, None] + 0.5) * math.pi / bins
    squares = down**2 + across**2 + 1e-8
    shares = (40 * (across * angles.cos() + down * angles.sin()) ** 2 / squares).softmax(0)
    blocks = functional.avg_pool2d(shares * squares.sqrt(), cell).unfold(1, 2, 1).unfold(2, 2, 1).permute(1, 2, 3, 4, 0)
    return blocks / (blocks.square().sum((2, 3, 4), keepdim=True) + 1e-8).sqrt()


def invert_hog(blocks: Tensor, cell: int, steps: int = 120) -> Tensor:
    """In [0, 1]. HOG keeps neither brightness nor the sign of an edge, so those come out as they may."""
    shape, random = [(side + 1) * cell for side in blocks.shape[:2]], torch.Generator().manual_seed(0)
    levels = [
        (0.01 * torch.randn(1, 1, *(max(side >> n, 1) for side in shape), generator=random))
        .to(blocks.device)
        .requires_grad_()
        for n in range(4)
    ]
    optimiser = torch.optim.Adam([{"params": level, "lr": 0.003 * 2**n} for n, level in enumerate(levels)])
    for _ in range(steps):
        grey = torch.stack([functional.interpolate(level, shape, mode="bicubic") for level in levels]).sum(0)[0, 0]
        roughness = grey.diff(dim=0).abs().mean() + grey.diff(dim=1).abs().mean()
        optimiser.zero_grad()
        ((soft_hog(grey, cell, blocks.shape[-1]) - blocks).square().sum((2, 3, 4)).mean() + roughness).backward()
        optimiser.step()
    return (0.5 + (grey - grey.mean()) / (5 * grey.std() + 1e-9)).detach().clamp(0, 1)
