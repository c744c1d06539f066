"""Saliency, and looking inside a network, as the caller sees them."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.brought import OWN, own_name
from viewfold.library.classifiers import Lab, ask, class_names, class_number
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming
from viewfold.library.extractors import roles
from viewfold.library.paths import ImageLike, located, real_scope
from viewfold.library.saliency.results import CLASS_METHODS, LAYERS, Saliency, SaliencyKind
from viewfold.library.search.queries import Example
from viewfold.library.search.supplies import supply
from viewfold.library.sightings import Sighting, Spot, in_pixels, sightings
from viewfold.networks.models import CLASSIFIER
from viewfold.progress import Job, Meter
from viewfold.store import columns
from viewfold.store.browse import ON_SHOW, Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library import given
    from viewfold.library.saliency import worker
else:
    given, worker = Remote("viewfold.library.given"), Remote("viewfold.library.saliency.worker")

MOST_TO_BROWSE = 3000  # photos searched for a channel's best patches
_CNN = "resnet50"
_CUTOUT_PIXELS = 4_000_000
_PATCH_SIDES = (0.06, 0.1, 0.18, 0.32, 0.5)  # by layer, of a photo's mean side: about what a unit looks at


def _one_of(what: str, value: object, options: Any) -> None:
    if value not in options:
        raise ViewfoldError(f"The {what} must be one of {', '.join(options)}, not {value!r}")


class SaliencyMaps(Group):
    def saliency(
        self,
        image: ImageLike,
        kind: SaliencyKind = "object",
        *,
        network: str = roles.APPEARANCE.name,
        label: str | int | None = None,
        method: str = "guided",
        classifier: str = CLASSIFIER,
        scope: Scope = ON_SHOW,
        job: Job | None = None,
    ) -> Saliency:
        """What stands out in any photo, what in it recurs in `scope`, or what makes it a class (its likeliest).

        On the `network` "resnet50" the thesis's formulas apply as written; object saliency then reads every original.
        The `classifier` is a name on Hugging Face, a folder, or what `add_classifier` returned.
        """
        _one_of("kind", kind, ("feature", "object", "class"))
        _one_of("network", network, (roles.APPEARANCE.name, _CNN))
        image, job, extras = located(image), job or Job(), dict[str, Any](method=f"{kind} saliency")
        size = self._size(image)
        if method.startswith(OWN):
            if not (own := self._context.brought.get("saliency", method, (self._context.content_hash(image),))):
                raise ViewfoldError(f"No map called {method} has been added for this photo")
            return self.as_saliency(image, own["map"], method, job)
        _one_of("method", method, CLASS_METHODS)
        if kind == "class":
            number = None if label is None else self.class_number(label, classifier, job)
            heat, number, odds = ask(
                self._context,
                classifier,
                Lab.class_saliency,
                classifier,
                self._cnn_input(image),
                number,
                method,
                job=job,
            )
            names = self.classes(classifier, job)
            extras = {"label": names[number], "classes": [(names[n], float(odds[n])) for n in odds.argsort()[:-6:-1]]}
            steps, extras["method"] = self._context.explore(job, worker.class_regions, heat), method
        elif kind == "feature":
            heat, steps = self._context.explore(job, worker.of_features, Example(image), cnn=network == _CNN)
        else:
            if network == _CNN:
                supply(self._context, "objects-cnn", job)
            heat, steps = self._context.explore(
                job, worker.of_objects, Example(image), real_scope(scope), cnn=network == _CNN
            )
        return Saliency(heat, [[in_pixels(box, *size) for box in boxes] for boxes in steps], image=image, **extras)

    def as_saliency(self, image: ImageLike, values: Any, name: str = "own", job: Job | None = None) -> Saliency:
        """Any map (rows, columns) over the whole photo, in an array or a file, with the boxes that EGM finds in it."""
        heat, size = given.saliency_map(values), self._size(image := located(image))
        steps = self._context.explore(job, worker.class_regions, heat)
        return Saliency(heat, [[in_pixels(box, *size) for box in boxes] for boxes in steps], image=image, method=name)

    def add_saliency(self, name: str, image: ImageLike, values: Any) -> str:
        """Keep such a map, or a `Saliency`, and return the name of the `method` that gives it back."""
        heat = given.saliency_map(values.map if isinstance(values, Saliency) else values)
        saving.bring(self._context, "saliency", name := own_name(name), (located(image),), {"map": heat})
        return name

    def own_maps(self, image: ImageLike) -> list[str]:
        """The names of the maps that were added for a photo."""
        if not self._context.brought.stamp():
            return []
        return [item.name for item in self._context.brought.items((self._context.content_hash(located(image)),))]

    def witnesses(
        self, image: ImageLike, x: float, y: float, scope: Scope = ON_SHOW, job: Job | None = None
    ) -> list[Sighting]:
        """The parts of other photos that make the point at `x`, `y` salient, the strongest first."""
        width, height = self._size(image)
        if not (0 <= x <= width and 0 <= y <= height):
            raise ViewfoldError(f"The point {x:g},{y:g} lies outside the {width} by {height} photo")
        found = self._context.explore(job, worker.witnesses, Example(image), real_scope(scope), x / width, y / height)
        return sightings(self._lookup, found, scope)

    def likeness(self, a: ImageLike, b: ImageLike, job: Job | None = None) -> list["Array"]:
        """A map for each of two photos, of the parts that make it like the other."""
        return self._context.explore(job, worker.likeness, Example(a), Example(b))

    def cut_out(self, image: ImageLike, saliency: Saliency, job: Job | None = None) -> bytes:
        """A transparent PNG of what GrabCut grows from the map."""
        picture = self._context.decoders.picture(located(image), _CUTOUT_PIXELS, job)
        return self._context.explore(job, worker.cutout, picture, saliency.map)

    def prepare_lab(self) -> None:
        """Start the worker that takes gradients, which takes some seconds, without fetching any model."""
        self._context.in_lab(Lab.batch_size, job=Job())

    def classes(self, classifier: str = CLASSIFIER, job: Job | None = None) -> list[str]:
        return class_names(self._context, classifier, job)

    def class_number(self, label: str | int, classifier: str = CLASSIFIER, job: Job | None = None) -> int:
        """From a class's number, any one of its names, or a part that only one class's name has."""
        return class_number(self._context, label, classifier, job)

    def activations(self, image: ImageLike, layer: str, job: Job | None = None) -> "Array":
        """ResNet-50's maps (channels, rows, columns) at one of `LAYERS`."""
        return self._context.in_lab(Lab.activations, self._cnn_input(image), _layer(layer, 0), job=job or Job())

    def top_patches(
        self, layer: str, channel: int, scope: Scope = ON_SHOW, count: int = 9, job: Job | None = None
    ) -> list[Sighting]:
        """The patches of the library that excite a channel most. While photos are still being run through the
        network, which happens once, the best so far come as the `preview` of the job's progress."""
        from viewfold.library.extractors import records

        depth, job, peaks = _layer(layer, channel), job or Job(), self._storage.records(roles.PEAKS)
        unit, best = sum(list(LAYERS.values())[:depth]) + channel, list[Spot]()
        contents = sorted(set(columns.contents(self._catalogue, real_scope(scope))))[:MOST_TO_BROWSE]

        def consider(stored: dict[int, bytes]) -> None:
            for content, record in stored.items():
                value, x, y = records.unpack_peak(record, unit)
                best.append(Spot(content, [x, y], value))
            best[:] = sorted(best, key=lambda found: -found.score)[:count]

        def patches() -> list[Sighting]:
            return [_around(each, _PATCH_SIDES[depth]) for each in sightings(self._lookup, best, scope)]

        consider(known := peaks.get(contents))
        missing = [content for content in contents if content not in known]
        showing = Job(lambda state: job.report(replace(state, preview=patches())), job.cancelled)
        meter = Meter(showing, "Running the library through ResNet-50", len(missing), lane="lab") if missing else None
        for start in range(0, len(missing), 8):
            thumbnails = self._storage.records(roles.THUMBNAIL).get(missing[start : start + 8])
            found = self._context.in_lab(Lab.peaks, list(thumbnails.values()), job=job)
            made = dict(zip(thumbnails, found, strict=True))
            peaks.put(made, keep_latest=2 * MOST_TO_BROWSE)
            consider(made)
            if meter:
                meter.advance(len(missing[start : start + 8]))
        return patches()

    def dream(self, unit: int | str, layer: str | None = None, *, steps: int = 120, job: Job | None = None) -> "Array":
        """The image (side, side, 3) that maximises a channel of `layer`, or without one a class.

        Each step's image comes as the `preview` of the job's progress.
        """
        number, depth = (int(unit), _layer(layer, int(unit))) if layer else (self.class_number(unit, job=job), None)
        return self._context.in_lab(Lab.maximise, depth, number, max(steps, 1), job=job or Job())

    def _size(self, image: ImageLike) -> tuple[int, int]:
        with naming(image := located(image)):
            if not image.exists() and self._lookup.held(image):  # Offline, but its tokens are stored.
                return (photo := self._lookup.photo(image)).width or 1, photo.height or 1
            return self._context.decoders.size(image)

    def _cnn_input(self, image: ImageLike) -> "Array":
        return self._context.decoders.network_inputs(located(image), roles.POOLED)[0]


def _layer(name: str, channel: int) -> int:
    _one_of("layer", name, LAYERS)
    if not 0 <= channel < LAYERS[name]:
        raise ViewfoldError(f"The layer {name} has channels 0 to {LAYERS[name] - 1}")
    return list(LAYERS).index(name)


def _around(point: Sighting, side: float) -> Sighting:
    shape = math.sqrt((point.photo.width or 1) / (point.photo.height or 1))
    width, height = min(side / shape, 1), min(side * shape, 1)
    left, top = (min(max(at - size / 2, 0), 1 - size) for at, size in zip(point.crop, (width, height), strict=False))
    return Sighting(point.photo, (left, top, left + width, top + height), point.score)
