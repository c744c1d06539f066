"""What differs between CUDA and Metal."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from viewfold.arrays import Array

# Only CUDA's own allocator raises OutOfMemoryError. Metal's says the second of a buffer larger than it can make.
_NO_ROOM = ("out of memory", "Invalid buffer size", "CUBLAS_STATUS_ALLOC_FAILED")


@contextlib.contextmanager
def naming_memory_errors() -> Iterator[None]:
    """Raise MemoryError however the device says that it is full."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _NO_ROOM):
            raise MemoryError("The GPU is out of memory") from None
        raise


def halved(device: str) -> contextlib.AbstractContextManager[object]:
    """Products in bfloat16, on hardware that has them. Anywhere else they would be far slower."""
    if device == "cpu":
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    else:
        native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device, torch.bfloat16) if native else contextlib.nullcontext()


def to_device(array: Array, device: str) -> Tensor:
    """In single precision at most, since Metal has no float64."""
    return torch.tensor(array.astype(np.float32) if array.dtype == np.float64 else array, device=device)
