"""The reference photo sets: `truth.json` gives seven search tasks on `library/`, and the homographies of `pairs/`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from viewfold.ranking import metrics


def truth(photos: Path) -> dict[str, Any]:
    return json.loads((photos / "truth.json").read_text())


def average_precision(ranking: list[str], query: dict[str, Any]) -> float:
    """In percent, to depth 100. Names are relative to the sets' folder."""
    ranks = metrics.ranks_of(np.array(ranking[:100]), np.array(query["positive"]), np.array(query["ignore"], str))
    return 100 * metrics.average_precision(ranks, len(query["positive"]))
