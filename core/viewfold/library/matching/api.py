"""Matching two photos, as the caller sees it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.brought import OWN, Kind, own_name
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming
from viewfold.library.extractors import roles
from viewfold.library.matching.results import FILTERS, MATCH_METHODS, Match
from viewfold.library.paths import ImageLike, located
from viewfold.library.search.queries import Example
from viewfold.progress import Job
from viewfold.tuning import MatchTuning
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library import given
    from viewfold.library.matching import worker
else:
    given, worker = Remote("viewfold.library.given"), Remote("viewfold.library.matching.worker")

_FIGURE_PIXELS, _TRUTH = 1_000_000, "truth"


class Matches(Group):
    def match(
        self,
        a: "ImageLike | Example",
        b: "ImageLike | Example",
        *,
        method: str = "auto",
        tuning: MatchTuning = MatchTuning(),
        matches: Any = None,
        truth: Any = None,
        job: Job | None = None,
    ) -> Match:
        """Match any two photos, or boxes on them. The verdict is the same whichever comes first.

        With `matches` of the caller's own, as `add_matches` takes them, the `method` is hpm, fsm, or auto to keep them
        all. With `truth`, a homography from `a` to `b` or the one that was added for them, each is right or wrong.
        """
        first, second = (each if isinstance(each, Example) else Example(each) for each in (a, b))
        photos, (name, _, sieve) = (first.image, second.image), method.partition("+")
        truth = self._truth(photos) if truth is None else given.homography(truth)
        if matches is not None:
            if method not in ("auto", *FILTERS):
                raise ViewfoldError(f"Matches of your own go with the method {' or '.join(FILTERS)}, not {method!r}")
            name, sieve = "own", method if method in FILTERS else ""
            arrays = given.correspondences(matches, self._sizes(photos))
        elif name.startswith(OWN) and sieve in ("", *FILTERS):
            arrays = self._own_matches(name, photos)
        elif method in MATCH_METHODS:
            return self._context.explore(job, worker.match, first, second, method, tuning).judged_by(truth)
        else:
            raise ViewfoldError(f"The method must be one of {', '.join(MATCH_METHODS)} or own:NAME, not {method!r}")
        return self._context.explore(job, worker.match_given, photos, arrays, name, sieve, tuning).judged_by(truth)

    def add_matches(self, name: str, a: ImageLike, b: ImageLike, matches: Any) -> str:
        """Keep another matcher's answer for two photos, and return the method's name. Add +hpm or +fsm to filter it.

        `matches` are rows of xa, ya, xb, yb and perhaps a score; or a mapping or .npz file of `keypoints0` and
        `keypoints1`, with `descriptors0` and `descriptors1` or else `matches`. OpenCV's own lists will do.
        """
        photos, name = (located(a), located(b)), own_name(name)
        saving.bring(self._context, "matches", name, photos, given.correspondences(matches, self._sizes(photos)))
        self._forget("matches", name, photos[::-1])
        return name

    def add_homography(self, a: ImageLike, b: ImageLike, homography: Any) -> None:
        """Keep the true homography from `a` to `b`, by which every match of the two is then judged."""
        photos = located(a), located(b)
        saving.bring(self._context, "homography", _TRUTH, photos, {"homography": given.homography(homography)})
        self._forget("homography", _TRUTH, photos[::-1])

    def match_methods(self, a: ImageLike, b: ImageLike) -> dict[str, str]:
        """Each method for these two photos, with what it does."""
        about = self._contents((located(a), located(b)))
        items = [item for order in {about, about[::-1]} if order for item in self._context.brought.items(order)]
        endings = {"": "Your own matches, all kept."} | {f"+{name}": MATCH_METHODS[name] for name in FILTERS}
        own = sorted(item.name for item in items if item.kind == "matches")
        return MATCH_METHODS | {name + ending: text for name in own for ending, text in endings.items()}

    def match_figure(self, a: ImageLike, b: ImageLike, match: Match) -> bytes:
        """A PNG of `match` on its two photos."""
        from viewfold.library import display
        from viewfold.library.matching.figure import draw

        pictures = (self._context.decoders.picture(located(photo), _FIGURE_PIXELS) for photo in (a, b))
        return display.encoded(draw(match, list(map(display.image_of, pictures))))

    def activation(
        self, photo: "ImageLike | Example", channel: int, *, method: str = "dsm", job: Job | None = None
    ) -> "Array":
        """One channel's map (rows, columns) over the photo or its box, in the network that `method` matches on."""
        if method not in roles.CHANNELS:
            raise ViewfoldError(f"Channels are those of {' or '.join(roles.CHANNELS)}, not {method!r}")
        example = photo if isinstance(photo, Example) else Example(photo)
        return self._context.explore(job, worker.activation, example, method, channel)

    def _sizes(self, photos: tuple[Path, Path]) -> tuple[tuple[int, int], tuple[int, int]]:
        def size(photo: Path) -> tuple[int, int]:
            with naming(photo):
                return self._context.decoders.size(photo)

        return size(photos[0]), size(photos[1])

    def _contents(self, photos: tuple[Path, Path]) -> tuple[int, ...]:
        """Nothing is read for a library to which nothing was brought."""
        return tuple(map(self._context.content_hash, photos)) if self._context.brought.stamp() else ()

    def _own_matches(self, name: str, photos: tuple[Path, Path]) -> dict[str, "Array"]:
        """As for these photos in this order, whichever they were added in."""
        brought, about = self._context.brought, self._contents(photos)
        if about and (found := brought.get("matches", name, about)):
            return found
        if about and (found := brought.get("matches", name, about[::-1])):
            mirror = str.maketrans("01", "10")
            return {key.translate(mirror): each[:, ::-1] if key == "matches" else each for key, each in found.items()}
        raise ViewfoldError(f"No matches called {name} have been added for these two photos")

    def _truth(self, photos: tuple[Path, Path]) -> "Array | None":
        brought, about = self._context.brought, self._contents(photos)
        if about and (found := brought.get("homography", _TRUTH, about)):
            return found["homography"]
        if about and (found := brought.get("homography", _TRUTH, about[::-1])):
            import numpy as np

            return np.linalg.inv(found["homography"])
        return None

    def _forget(self, kind: Kind, name: str, photos: tuple[Path, ...]) -> None:
        if len(set(about := tuple(map(self._context.content_hash, photos)))) > 1:
            self._context.brought.file(kind, name, about).unlink(missing_ok=True)
