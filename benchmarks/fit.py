"""Fit every constant of `viewfold/fitted.py` on the labelled PHOTOS and EVERYDAY sets, and rewrite that file.

Each part also reports its figures with the task that is being judged left out of the fit. WORK keeps the libraries,
and in `measured/` what the current constants shortlisted; delete that folder after changing a signal.
"""

import importlib
import pprint
from pathlib import Path

import common
from fitting.sets import Sets
from viewfold import fitted

PARTS = ("links", "objects", "ranking", "sure", "words", "tags", "pairs")
HEADING = (
    '"""Written by `benchmarks/fit.py`; change that instead. A pair of weights is for a thing, and for a place."""'
)


def main() -> None:
    parser = common.parser(__doc__)
    for name in ("photos", "everyday", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--no-validation", action="store_true")
    options = parser.parse_args()
    sets = Sets(options.photos, options.everyday, options.work)
    for part in options.only:
        vars(fitted).update(importlib.import_module(f"fitting.{part}").run(sets, validate=not options.no_validation))
        constants = [_written(name, value) for name, value in vars(fitted).items() if name.isupper()]
        Path(fitted.__file__).write_text(
            "\n".join([HEADING, "", "from typing import Any", "", "# fmt: off", *constants, ""])
        )


def _written(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{name} = {value}"
    return f"{name}: Any = (\n{pprint.pformat(value, width=120, compact=True, sort_dicts=False)}\n)"


if __name__ == "__main__":
    main()
