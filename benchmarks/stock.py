"""The peer: a folder embedded as the model cards show, with Pillow's full decode and float32 transformers.

python benchmarks/stock.py dinov2|siglip FOLDER [DEVICE]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from PIL import Image

from common import photos_in
from viewfold.networks.models import NETWORKS

BATCH = 16


def load(name: str, device: str = "cpu") -> tuple[Callable[..., torch.Tensor], Callable[[torch.Tensor], torch.Tensor]]:
    """The preprocessing, and the forward pass."""
    model = NETWORKS[name].model
    processor = transformers.BitImageProcessorPil if name == "dinov2" else transformers.SiglipImageProcessorPil
    kind = transformers.Dinov2Model if name == "dinov2" else transformers.SiglipVisionModel
    prepare = processor.from_pretrained(model.repository, revision=model.revision)
    network = kind.from_pretrained(model.repository, revision=model.revision).eval().to(device)
    return (
        lambda *paths: prepare([Image.open(path).convert("RGB") for path in paths], return_tensors="pt").pixel_values,
        torch.inference_mode()(lambda pixels: network(pixels.to(device)).pooler_output.cpu()),
    )


if __name__ == "__main__":
    prepare, forward = load(sys.argv[1], *sys.argv[3:])
    paths = photos_in(Path(sys.argv[2]))
    print(torch.cat([forward(prepare(*paths[at : at + BATCH])) for at in range(0, len(paths), BATCH)]).shape)
