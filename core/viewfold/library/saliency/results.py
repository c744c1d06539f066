"""A saliency map, and the ways to ask for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from viewfold.boxes import Box

if TYPE_CHECKING:
    from viewfold.arrays import Array

SaliencyKind = Literal["feature", "object", "class"]
CLASS_METHODS = {
    "guided": "Guided back-propagation: the gradient, through only the units that are active and help the class.",
    "gradient": "Gradient saliency: how much the class’s score changes with each pixel.",
    "deconvnet": "The deconvnet: the network transposed, keeping what is positive on the way back.",
    "cam": "Class activation map: the last stage’s channels, weighted as the classifier weighs them.",
    "grad-cam": "Grad-CAM: the last layer with positions, its channels weighted by their gradients.",
    "integrated": "Integrated gradients: each pixel’s share of the score, summed along the way from a black picture.",
}
LAYERS = {"stem": 64, "stage1": 256, "stage2": 512, "stage3": 1024, "stage4": 2048}  # ResNet-50's, with their channels


@dataclass(frozen=True, eq=False, repr=False)
class Saliency:
    """A non-negative `map` (rows, columns) over the whole upright photo, with the boxes after each of EGM's `steps`.

    For a class, `label` is its name, and `classes` are the likeliest five with their probabilities.
    """

    map: "Array"
    steps: Sequence[Sequence[Box]]
    image: Path
    method: str
    label: str | None = None
    classes: Sequence[tuple[str, float]] = ()

    @property
    def boxes(self) -> Sequence[Box]:
        return self.steps[-1]

    def correlation(self, other: "Saliency") -> float:
        """Pearson's, over 14 by 14 cells, so that fine and coarse maps compare. It is 0 if one is flat."""
        from viewfold.arrays import normalize
        from viewfold.library.saliency.figure import cells

        first, second = (
            normalize((values := cells(each.map, (14, 14)).ravel()) - values.mean()) for each in (self, other)
        )
        return float(first @ second)

    def __repr__(self) -> str:
        return f"<Saliency by {self._title()}: {self.map.shape[0]} by {self.map.shape[1]}, boxes: {len(self.boxes)}>"

    def _repr_html_(self) -> str:
        from viewfold.library.saliency.figure import sheet

        return sheet(self._title(), self.image, self.map, self.boxes)

    def _title(self) -> str:
        return f"{self.method} for {self.label}" if self.label else self.method
