"""Scenes and duplicates, as the caller sees them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from viewfold.errors import ViewfoldError
from viewfold.library.annotating import Annotating
from viewfold.library.browsing import real_scope
from viewfold.library.findings import DUPLICATE_KINDS, DuplicateKind, Duplicates, Mosaic, Scene
from viewfold.library.searching import Searching
from viewfold.progress import Job
from viewfold.store import browse, user_data
from viewfold.store.browse import ON_SHOW, Photo, Scope


class Grouping(Searching, Annotating):
    def scenes(self, scope: Scope = ON_SHOW, job: Job | None = None) -> list[Scene]:
        """The scenes of two photos or more in `scope`, the largest first. They need the full stage."""
        found = self._explore("scenes.scenes", scope := real_scope(scope), job=job)
        groups = self._photos_of((contents for contents, _ in found), scope)
        scenes = [Scene(photos, name) for photos, (_, name) in zip(groups, found, strict=True) if len(photos) > 1]
        return sorted(scenes, key=lambda scene: -len(scene.photos))

    def rename_scene(self, scene: Scene, name: str | None) -> None:
        """None takes its name away."""
        with self._editing(scene.photos) as ids:
            user_data.name_scene(self._catalogue, ids, scene.name, name)

    def mosaic(self, scene: Scene, job: Job | None = None) -> Mosaic:
        return Mosaic(scene.photos, *self._explore("scenes.mosaic", [photo.content for photo in scene.photos], job=job))

    def duplicates(
        self, scope: Scope = ON_SHOW, *, kinds: Collection[DuplicateKind] = DUPLICATE_KINDS, job: Job | None = None
    ) -> list[Duplicates]:
        """Groups of identical files, then of copies of one picture, then of bursts. Nothing is ever deleted."""
        if unknown := set(kinds).difference(DUPLICATE_KINDS):
            raise ViewfoldError(f"The kinds of duplicate are {', '.join(DUPLICATE_KINDS)}, not {unknown.pop()!r}")
        scope, paths = real_scope(scope), defaultdict(list)
        twins = self._explore("duplicates.files", scope, job=job)
        for photo in browse.photos(self._catalogue, self._absent(), scope, only=("files.content", twins)):
            paths[photo.content].append(photo)
        found = [_same_file(photos) for photos in paths.values()]
        copies = self._photos_of(self._explore("duplicates.pictures", scope, job=job), scope)
        found += (pictures := [_same_picture(photos) for photos in copies if photos])
        if "burst" in kinds:
            lesser = {photo.content for group in pictures for photo in group.photos[1:]}
            runs = self._photos_of(self._explore("duplicates.bursts", scope, lesser, job=job), scope)
            found += [_burst(photos) for photos in runs if photos]
        return [group for group in found if group.kind in kinds and len(group.photos) > 1]

    def hide_others(self, groups: Iterable[Duplicates], keep: Photo | None = None) -> None:
        """Hide all but the best of each group, or all but `keep`."""
        others = [(group.kind, p) for group in groups for p in group.photos if p != (keep or group.photos[0])]
        with self._editing([photo for kind, photo in others if kind != "file"]) as ids:
            user_data.hide(self._catalogue, ids)
            user_data.hide_twins(self._catalogue, [self._file(photo)[0] for kind, photo in others if kind == "file"])


def _same_file(photos: list[Photo]) -> Duplicates:
    ordered = sorted(photos, key=lambda photo: (photo.state != "ok", len(photo.name), len(photo.location)))
    return Duplicates("file", tuple(ordered), "the plainest name")


def _same_picture(photos: tuple[Photo, ...]) -> Duplicates:
    """An enlarged copy has more pixels than the camera's file, so the camera's data come first among near equals."""

    def pixels(photo: Photo) -> int:
        return (photo.width or 0) * (photo.height or 0)

    most = max(map(pixels, photos))
    merits: dict[str, Callable[[Photo], int]] = {
        "it has the camera’s data": lambda photo: bool(photo.camera) and pixels(photo) >= most / 2,
        "the most pixels": pixels,
        "the least compressed": lambda photo: photo.size,
    }
    best, *others = sorted(photos, key=lambda photo: [merit(photo) for merit in merits.values()], reverse=True)
    reasons = (why for why, merit in merits.items() if all(merit(best) > merit(other) for other in others[:1]))
    return Duplicates("picture", (best, *others), next(reasons, "as good as any"))


def _burst(photos: tuple[Photo, ...]) -> Duplicates:
    best = max(photos, key=lambda photo: photo.rating or 0)
    others = sorted((photo for photo in photos if photo is not best), key=lambda photo: (photo.taken, photo.name))
    return Duplicates("burst", (best, *others), "the sharpest" if best is photos[0] else "the most stars")
