"""What an attack is asked, and what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.library.search.queries import Results
from viewfold.networks.models import CLASSIFIER
from viewfold.store.browse import Photo

if TYPE_CHECKING:
    from viewfold.arrays import Array

ATTACKS = {
    "fgsm": "FGSM: one step along the sign of the gradient",
    "ifgsm": "I-FGSM: small signed steps within a box",
    "cw": "C&W: least distortion, by optimisation",
    "scw": "Smooth C&W: noise that is smooth where the photo is",
    "bp": "Boundary Projection: sliding along the boundary",
}
SECOND_CLASSIFIER = "microsoft/resnet-18"
MOST_STEPS, TOP = 5000, 10
Ranked = Sequence[tuple[str, float]]  # classes with their probabilities, the likeliest first


@dataclass(frozen=True)
class Attack:
    """`target` is the class to reach, and `truth` the right one if it is known; both go by name or number.

    `epsilon` fixes FGSM's and I-FGSM's size in levels of 255; without it, 1, 2, 4, 8 and 16 are tried in turn.
    `margin` is how far, in logits, the wrong class must win. More of it takes more noise.
    """

    method: str = "bp"
    target: str | None = None
    truth: str | None = None
    classifier: str = CLASSIFIER
    epsilon: int | None = None
    steps: int | None = None
    margin: float = 0.0

    def __post_init__(self) -> None:
        if self.method not in ATTACKS:
            raise ViewfoldError(f"The attack must be one of {', '.join(ATTACKS)}, not {self.method!r}")
        if not 0 <= self.margin <= 100:
            raise ViewfoldError("The margin is 0 to 100")
        object.__setattr__(self, "margin", float(self.margin))  # Runs are kept by its text.
        check_limits(self.epsilon, self.steps)


def check_limits(epsilon: int | None, steps: int | None) -> None:
    if not (epsilon is None or 1 <= epsilon <= 255) or not (steps is None or 1 <= steps <= MOST_STEPS):
        raise ViewfoldError(f"ε is 1 to 255 levels, and an attack takes 1 to {MOST_STEPS} steps")


@dataclass(frozen=True, eq=False)
class Glimpse:
    """The first photo of a batch, in the middle of its attack."""

    method: str
    original: "Array"
    current: "Array"
    classes: Ranked
    l2: float


@dataclass(frozen=True, repr=False)
class Run:
    """All is measured on the two PNG files, read back. `l2` is of values in [0, 1], and `linf` in levels."""

    image: Path
    attack: Attack
    original: Path
    adversarial: Path
    before: Ranked
    after: Ranked
    l2: float
    linf: int
    fooled: bool
    note: str | None = None

    def to_json(self) -> dict[str, Any]:
        paths = {name: str(getattr(self, name)) for name in ("image", "original", "adversarial")}
        classes = {
            "before": self.before[0][0],
            "after": self.after[0][0],
            "top_before": self.before,
            "top_after": self.after,
        }
        return vars(self) | paths | classes | {"attack": vars(self.attack)}

    @property
    def story(self) -> str:
        return self.note or f"{self.before[0][0]} became {self.after[0][0]}, at L2 {self.l2:.2f}"

    def __repr__(self) -> str:
        return f"<Run of {self.attack.method} on {self.image.name}: {self.story}>"

    def _repr_html_(self) -> str:
        from viewfold.library.attacks.figure import sheet

        captions = (f"{name}: {odds:.0%}" for name, odds in (self.before[0], self.after[0]))
        return sheet(f"{self.attack.method}: {self.story}", self.original, self.adversarial, *captions)


class Runs(list[Run]):
    def _repr_html_(self) -> str:
        return "".join(run._repr_html_() for run in self[:TOP])


@dataclass(frozen=True, repr=False)
class SearchRun:
    """The results for `image` `before`, and for the saved `adversarial` file `after`.

    The attack was to lose the `subject`, or to find the `target` if there is one. `psnr` is in dB, `linf` in levels.
    """

    image: Path
    original: Path
    adversarial: Path
    subject: Photo
    target: Photo | None
    before: Results
    after: Results
    psnr: float
    linf: int
    steps: int

    @property
    def ranks(self) -> tuple[int | None, int | None]:
        """Of the target or else the subject, before and after. None is beyond the results."""
        photo = self.target or self.subject
        return self.before.rank_of(photo), self.after.rank_of(photo)

    @property
    def succeeded(self) -> bool:
        return self.ranks[1] == 1 if self.target else (self.ranks[1] or TOP + 1) > TOP

    @property
    def story(self) -> str:
        before, after = (f"#{rank:,}" if rank else f"beyond #{len(self.after):,}" for rank in self.ranks)
        failure = "" if self.succeeded else "The attack failed: "
        return f"{failure}{(self.target or self.subject).name} went from {before} to {after}, at {self.psnr:.1f} dB"

    def to_json(self) -> dict[str, Any]:
        found = {name: str(getattr(self, name)) for name in ("image", "original", "adversarial")}
        named = {"subject": self.subject.location, "target": self.target and self.target.location}
        lists = {name: [hit.to_json() for hit in getattr(self, name)[:TOP]] for name in ("before", "after")}
        ranks = dict(zip(("rank_before", "rank_after"), self.ranks, strict=True))
        return vars(self) | found | named | lists | ranks | {"succeeded": self.succeeded}

    def __repr__(self) -> str:
        return f"<SearchRun: {self.story}>"

    def _repr_html_(self) -> str:
        from viewfold.library.attacks.figure import sheet

        pictures = sheet(self.story, self.original, self.adversarial, "Original", "Adversarial")
        return pictures + self.before.html("Before", TOP) + self.after.html("After", TOP)


def operating_characteristic(runs: Sequence[Run]) -> list[tuple[float, float]]:
    """The corners of (17.16): the share fooled within each distortion, of the photos that were right to start with."""
    counted = [run for run in runs if run.l2 or not run.fooled]
    sizes = sorted(run.l2 for run in counted if run.fooled)
    return [(size, number / len(counted)) for number, size in enumerate(sizes, 1)]
