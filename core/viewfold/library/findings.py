"""What is found in a library as a whole: scenes, duplicates, places and trips."""

import calendar
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from viewfold.store.browse import Photo

if TYPE_CHECKING:
    from viewfold.arrays import Array

DuplicateKind = Literal["file", "picture", "burst"]
DUPLICATE_KINDS: dict[DuplicateKind, str] = {"file": "Same file", "picture": "Same picture", "burst": "Burst"}


def town(place: str) -> str:
    return place.rpartition(", ")[0] or place


def period(photos: Sequence[Photo]) -> str:
    """Such as "3 – 5 May 2019", or "" when none has a date."""
    if not (days := sorted(photo.taken[:10] for photo in photos if photo.taken)):
        return ""
    first, last = ([day[8:].lstrip("0"), calendar.month_abbr[int(day[5:7])], day[:4]] for day in (days[0], days[-1]))
    if first[2] != last[2]:
        return f"{' '.join(first[1:])} – {' '.join(last[1:])}"
    start = [] if first == last else first[: 1 + (first[1] != last[1])]
    return " – ".join(" ".join(words) for words in (start, last) if words)


@dataclass(frozen=True)
class Scene:
    """Views of one place or thing, the reference first. A photo may be in several scenes."""

    photos: tuple[Photo, ...]
    name: str | None

    @property
    def reference(self) -> Photo:
        return self.photos[0]

    @property
    def place(self) -> str | None:
        return next((photo.place for photo in self.photos if photo.place), None)

    @property
    def title(self) -> str:
        return self.name or town(self.place or "") or period(self.photos) or "Unnamed scene"

    def to_json(self) -> dict[str, Any]:
        paths = [photo.location for photo in self.photos]
        return {"reference": paths[0], "photos": paths, "name": self.name, "place": self.place}


@dataclass(frozen=True, eq=False)
class Mosaic:
    """A scene in its reference's frame. Coordinates are fractions of a photo's width and height.

    `homographies` take each of `photos` there; those with 0 `inliers` are aligned only roughly, by
    patches. `features` (n, 2) are all their RootSIFT features, and `owners` the one each was merged into.
    """

    photos: tuple[Photo, ...]
    homographies: Sequence["Array"]
    inliers: Sequence[int]
    features: "Array"
    owners: "Array"


@dataclass(frozen=True)
class Duplicates:
    """The first of `photos` is the one to keep, for `reason`."""

    kind: DuplicateKind
    photos: tuple[Photo, ...]
    reason: str

    def to_json(self) -> dict[str, Any]:
        paths = [photo.location for photo in self.photos]
        return {"kind": self.kind, "best": paths[0], "photos": paths, "reason": self.reason}


@dataclass(frozen=True)
class Estimate:
    """Where `image` was probably taken. `evidence` are the matching photos with GPS, best first."""

    image: Path
    lat: float
    lon: float
    radius_m: float
    place: str | None
    evidence: tuple[Photo, ...]

    @property
    def tags(self) -> tuple[str, ...]:
        """Those of the evidence, the commonest first."""
        return tuple(tag for tag, _ in Counter(tag for photo in self.evidence for tag in photo.tags).most_common(10))

    @property
    def wikipedia(self) -> str | None:
        return self.place and f"https://en.wikipedia.org/w/index.php?search={quote(self.place, safe='')}"

    def to_json(self) -> dict[str, Any]:
        extras = {
            "evidence": [photo.location for photo in self.evidence],
            "tags": self.tags,
            "wikipedia": self.wikipedia,
        }
        return vars(self) | {"image": str(self.image)} | extras


@dataclass(frozen=True)
class Trip:
    """`photos` are in order of time."""

    photos: tuple[Photo, ...]
    metres: float

    @property
    def name(self) -> str:
        places = Counter(photo.place for photo in self.photos if photo.place)
        countries = Counter(place.rpartition(", ")[2] for place in places.elements())
        main = [name for name, _ in (places if len(places) <= 3 else countries).most_common(3)]
        return " · ".join(filter(None, [", ".join(map(town, main)), period(self.photos)]))

    def to_json(self) -> dict[str, Any]:
        times = {"start": self.photos[0].taken, "end": self.photos[-1].taken}
        return {"name": self.name, **times, "metres": round(self.metres), "photos": [p.location for p in self.photos]}


@dataclass(frozen=True)
class Marker:
    """`count` photos near one point of the map, shown by `photo`. `key` names them for `Library.photos_at`."""

    key: str
    lat: float
    lon: float
    count: int
    estimate: bool
    selected: bool
    photo: Photo


@dataclass(frozen=True)
class MapPart:
    """What lies in one view of the map. `towns` are name, latitude and longitude, the largest first."""

    markers: Sequence[Marker]
    towns: Sequence[tuple[str, float, float]]


@dataclass(frozen=True)
class Extent:
    """`bounds` are south, west, north and east, where the east may exceed 180, or None for an empty map."""

    bounds: tuple[float, float, float, float] | None
    placed: int
    estimated: int
