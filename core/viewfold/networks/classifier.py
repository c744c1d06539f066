"""A Hugging Face classifier or backbone on pixels in [0, 1], loaded from safetensors with no code of its own."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from viewfold.arrays import UInt8
from viewfold.errors import ModelError
from viewfold.networks.inputs import IMAGENET


class Classifier(nn.Module):
    """(n, 3, height, width) to logits. `side` is the size that it was trained at."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: Any, preprocessing: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.labels = model, [str(model.config.id2label[n]) for n in range(model.config.num_labels)]
        size = (
            getattr(model.config, "image_size", None)
            or preprocessing.get("crop_size")
            or preprocessing.get("size", 224)
        )
        self.side = int(min(size.values()) if isinstance(size, dict) else size[0] if isinstance(size, list) else size)
        for name, key, usual in zip(("mean", "deviation"), ("image_mean", "image_std"), IMAGENET, strict=True):
            values = preprocessing.get(key, usual) if preprocessing.get("do_normalize", True) else float(name != "mean")
            self.register_buffer(name, torch.tensor(values).reshape(-1, 1, 1))
        self.eval().requires_grad_(False)

    def tensor(self, pixels: UInt8) -> Tensor:
        """From bytes (n, height, width, 3), onto the network's device."""
        return torch.tensor(pixels, device=self.mean.device).permute(0, 3, 1, 2).contiguous() / 255

    def scaled(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.model(self.scaled(pixels)).logits
        return logits


def to_pixels(images: Tensor) -> UInt8:
    return (255 * images.detach()).round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()


class Backbone(Classifier):
    """Gives the model's pooled output in place of logits, or else the mean over its positions."""

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.model(pixel_values=self.scaled(pixels))
        pooled: Tensor | None = getattr(output, "pooler_output", None)
        states: Tensor = output.last_hidden_state
        return pooled.flatten(1) if pooled is not None else states.mean((2, 3) if states.ndim == 4 else 1)


class Foreign(Classifier):
    """A copy of any module that takes pixels in [0, 1] to logits, or to something with `logits`."""

    def __init__(self, name: str, module: Any, labels: Sequence[str] | None, side: int) -> None:
        if not isinstance(module, nn.Module):
            raise ModelError(f"{name} must be a torch.nn.Module, not a {type(module).__name__}")
        nn.Module.__init__(self)
        with torch.inference_mode(False):
            self.model, self.side = copy.deepcopy(module).float().eval().requires_grad_(False), side
        self.register_buffer("mean", next(self.model.parameters(), torch.zeros(())).new_zeros(()))
        for each in self.model.modules():
            if getattr(each, "inplace", False):  # The backward rules of saliency cannot follow those.
                each.inplace = False
        try:
            shape = tuple(self(self.mean.new_zeros(2, 3, side, side)).shape)
        except (RuntimeError, TypeError, ValueError, AttributeError) as error:
            raise ModelError(f"{name} fails on pixels (n, 3, {side}, {side}): {str(error).splitlines()[0]}") from None
        if len(shape) != 2 or shape[0] != 2 or shape[1] < 2 or (labels is not None and len(labels) != shape[1]):
            raise ModelError(
                f"{name} must give (2, {len(labels) if labels else 'classes'}) logits for two pictures, not {shape}"
            )
        self.labels = list(map(str, labels or range(shape[1])))

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = getattr(output := self.model(pixels), "logits", output)
        return logits


def load_classifier(folder: Path) -> Classifier:
    return Classifier(*_load(folder, "AutoModelForImageClassification", "image classifier"))


def load_backbone(folder: Path) -> Backbone:
    return Backbone(*_load(folder, "AutoModel", "vision model"))


def _load(folder: Path, kind: str, what: str) -> tuple[Any, dict[str, Any]]:
    import transformers

    transformers.utils.logging.disable_progress_bar()
    try:
        model, report = getattr(transformers, kind).from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
            dtype=torch.float32,
        )
        preprocessing = json.loads((folder / "preprocessor_config.json").read_bytes())
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise ModelError(f"{folder} holds no {what}: {str(error).strip().splitlines()[0]}") from None
    model, missing = getattr(model, "vision_model", model) if kind == "AutoModel" else model, report["missing_keys"]
    if any(key.startswith("pooler") for key in missing):  # A classifier's checkpoint has none, and it would be random.
        model.pooler, missing = None, [key for key in missing if not key.startswith("pooler")]
    if missing or model.main_input_name != "pixel_values":
        raise ModelError(f"{folder} holds no {what}{f': it has no weights for {min(missing)}' if missing else ''}")
    _fold_norms(model.eval())
    return model.to(memory_format=torch.channels_last), preprocessing


def _fold_norms(model: nn.Module) -> None:
    """transformers' convolutional blocks name these two alike. Folding them spares a pass each way."""
    for block in list(model.modules()):
        convolution, norm = getattr(block, "convolution", None), getattr(block, "normalization", None)
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            block.convolution, block.normalization = nn.utils.fuse_conv_bn_eval(convolution, norm), nn.Identity()
