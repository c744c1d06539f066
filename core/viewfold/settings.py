"""Choices that belong to the machine rather than to a library."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from viewfold.errors import ViewfoldError

INDEXES = ("auto", "exact", "ivf", "ivfpq", "hnsw", "lopq")
DEVICES = ("auto", "cpu", "cuda", "mps")


def default_library() -> Path:
    """The one that VIEWFOLD_LIBRARY names, or else the one chosen in the preferences, or else the usual one."""
    chosen = Path(os.fsdecode(_choice().read_bytes().strip())) if _choice().is_file() else None
    return _folder("VIEWFOLD_LIBRARY") or chosen or platformdirs.user_data_path("viewfold", appauthor=False) / "library"


def set_default_library(folder: Path) -> None:
    _choice().parent.mkdir(parents=True, exist_ok=True)
    _choice().write_bytes(os.fsencode(folder))


def _choice() -> Path:
    return platformdirs.user_config_path("viewfold", appauthor=False) / "default-library"


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def _cache() -> Path:
    return _folder("VIEWFOLD_CACHE") or platformdirs.user_cache_path("viewfold", appauthor=False)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    """`device`, `models`, `cache` and `index` default to VIEWFOLD_DEVICE and so on."""

    device: str = field(default_factory=lambda: os.environ.get("VIEWFOLD_DEVICE") or "auto")
    models: Path | None = field(default_factory=lambda: _folder("VIEWFOLD_MODELS"))
    cache: Path = field(default_factory=_cache)
    cores: int = field(default_factory=_cores)
    index: str = field(default_factory=lambda: os.environ.get("VIEWFOLD_INDEX") or "auto")
    scheduler: str | None = None  # a Dask cluster to index on
    seconds_a_photo: float = 60

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise ViewfoldError(f"The device must be one of {', '.join(DEVICES)}, not {self.device!r}")
        if self.index not in INDEXES:
            raise ViewfoldError(f"The vector index must be one of {', '.join(INDEXES)}, not {self.index!r}")
        if self.cores < 1:
            raise ViewfoldError("At least one core is needed")
