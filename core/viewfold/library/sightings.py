"""What is seen in photos: objects, and saliency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from viewfold.boxes import Box
from viewfold.store.browse import Photo

if TYPE_CHECKING:
    from viewfold.arrays import Array

SaliencyKind = Literal["feature", "object", "class"]
CLASS_METHODS = {
    "guided": "Guided back-propagation: the gradient, through only the units that are active and help the class.",
    "gradient": "Gradient saliency: how much the class’s score changes with each pixel.",
    "deconvnet": "The deconvnet: the network transposed, keeping what is positive on the way back.",
    "cam": "Class activation map: the last stage’s channels, weighted as the classifier weighs them.",
}
LAYERS = {"stem": 64, "stage1": 256, "stage2": 512, "stage3": 1024, "stage4": 2048}  # ResNet-50's, with their channels


def in_pixels(fractions: Sequence[float], width: float, height: float) -> Box:
    x1, y1, x2, y2 = (round(float(value) * size, 1) for value, size in zip(fractions, (width, height) * 2, strict=True))
    return x1, y1, x2, y2


@dataclass(frozen=True)
class Sighting:
    """A part of a photo. `crop` is in fractions of its size, and `box` in pixels."""

    photo: Photo
    crop: Box
    score: float | None = None

    @property
    def box(self) -> Box:
        return in_pixels(self.crop, self.photo.width or 1, self.photo.height or 1)


@dataclass(frozen=True)
class Thing:
    """An object that recurs in the library. The best of its `sightings` comes first."""

    sightings: tuple[Sighting, ...]
    name: str | None
    dismissed: bool

    @property
    def photos(self) -> list[Photo]:
        return [sighting.photo for sighting in self.sightings]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "sightings": [{"path": s.photo.location, "box": s.box} for s in self.sightings]}


@dataclass(frozen=True, eq=False)
class Saliency:
    """A non-negative `map` (rows, columns) over the whole upright photo, with the boxes after each of EGM's `steps`.

    For a class, `label` is its name, and `classes` are the likeliest five with their probabilities.
    """

    map: "Array"
    steps: Sequence[Sequence[Box]]
    label: str | None = None
    classes: Sequence[tuple[str, float]] = ()

    @property
    def boxes(self) -> Sequence[Box]:
        return self.steps[-1]
