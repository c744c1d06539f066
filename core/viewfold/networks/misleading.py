"""The lab's part in an attack on search: the search's own networks, with gradients."""

import io
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from viewfold.arrays import Array, UInt8
from viewfold.attacks import retrieval
from viewfold.networks import inputs, models
from viewfold.networks.aims import Aim
from viewfold.networks.devices import halved, to_device
from viewfold.progress import Job, Meter

_PIXELS = 200_000  # A finer change would be lost when the search shrinks the picture.
_PSNR = 40.05
_FOR_A_LOGIT, _LOGITS_AHEAD, _UNLIKE = 0.05, 4, 0.3


def mislead(
    networks: Sequence[nn.Module],
    aims: Sequence[Aim],
    pixels: UInt8,
    start: Array | None,
    epsilon: int | None,
    steps: int,
    device: str,
    job: Job,
) -> tuple[tuple[bytes, bytes], float, int, Array]:
    """The original and the example as PNG files, their PSNR and largest difference, and the change to go on from.

    Without `epsilon`, the most levels by which a value may change, the change is held to 40 dB.
    """
    (height, width, _), whole = pixels.shape, torch.tensor(pixels).permute(2, 0, 1).float()
    scale, bound = min(math.sqrt(_PIXELS / (height * width)), 1), epsilon or 255 / 10 ** (_PSNR / 20)
    picture = _resized(whole, (max(1, round(height * scale)), max(1, round(width * scale)))).to(device)
    grid = [inputs.PATCH * cells for cells in inputs.patch_grid(width, height)]
    sizes = [grid if aim.network in models.ANY_GRID else [inputs.SIGLIP_SIDE] * 2 for aim in aims]
    judges = [_loss(aim, device) for aim in aims]

    def loss(image: Tensor) -> Tensor:
        fed = [_resized(image, size).permute(1, 2, 0)[None] for size in sizes]
        with halved(device):
            outputs = [network(each)[0].float() for network, each in zip(networks, fed, strict=True)]
        return torch.stack([judge(output) for judge, output in zip(judges, outputs, strict=True)]).sum()

    change, meter = (
        torch.zeros_like(picture) if start is None else to_device(start, device),
        Meter(job, "Attacking the search", steps, lane="lab"),
    )
    for latest in retrieval.descend(loss, picture, change, steps, bound=bound, each=bool(epsilon)):
        change = latest
        meter.advance()
    result = retrieval.applied(whole, change.cpu(), bound=bound, each=bool(epsilon))
    error = max((result - whole).square().mean().item(), 1e-10)
    files = _png(pixels), _png(result.byte().permute(1, 2, 0).contiguous().numpy())
    return files, 10 * math.log10(255**2 / error), round((result - whole).abs().max().item()), change.cpu().numpy()


def _loss(aim: Aim, device: str) -> Callable[[Tensor], Tensor]:
    centring = (aim.whitening.mean, aim.whitening.projection) if aim.whitening else ()
    whitening, photos, words, patches = (
        [to_device(array, device) for array in arrays]
        for arrays in (centring, aim.photos or (), aim.words or (), () if aim.patches is None else [aim.patches])
    )

    def loss(output: Tensor) -> Tensor:
        total = output.new_zeros(())
        if photos:
            vector = retrieval.whitened(output[0], *whitening)
            total = total + retrieval.lead(photos[1] @ vector, photos[0] @ vector)
        if words:
            wanted, unwanted = ((each @ functional.normalize(output[0], dim=0)).logsumexp(0) for each in words)
            total = total + _FOR_A_LOGIT * functional.softplus(unwanted - wanted + _LOGITS_AHEAD)
        if patches and (excess := retrieval.coverage(output[1:], patches[0]) - _UNLIKE) > 0:  # Else no pass is spent.
            total = total + excess
        return total

    return loss


def _resized(image: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(image[None], tuple(size), mode="bicubic", antialias=True)[0].clamp(0, 255)


def _png(pixels: UInt8) -> bytes:
    Image.fromarray(np.asarray(pixels)).save(file := io.BytesIO(), "PNG", compress_level=2)
    return file.getvalue()
