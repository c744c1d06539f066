"""Writing what the user has confirmed to XMP sidecars, on request."""

import os
import stat
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from viewfold.errors import ViewfoldError
from viewfold.library.annotating import Annotating
from viewfold.library.browsing import real_scope
from viewfold.library.decoders import naming
from viewfold.photos import names, xmp_writer
from viewfold.progress import Job, Meter
from viewfold.store import browse, user_data
from viewfold.store.browse import EVERYTHING, Photo, Scope

_LARGEST = 16 << 20


@dataclass
class Written:
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Sidecars(Annotating):
    def write_sidecars(self, scope: Scope = EVERYTHING, job: Job | None = None) -> Written:
        """Merge tags, ratings and accepted places into a sidecar beside each photo that has any.

        A sidecar that cannot be read is left as it is, and named among the problems.
        """
        catalogue, done, listings = self._catalogue, Written(), dict[Path, dict[str, list[str]]]()
        ids = catalogue.column(f"SELECT id FROM photos WHERE {user_data.HAS_ANY}")
        photos = browse.photos(catalogue, self._absent(), real_scope(scope), only=("photo", ids))
        meter = Meter(job or Job(), "Writing sidecars", len(photos), lane="sidecars")
        for photo in photos:
            marks = dict(catalogue.rows("SELECT name, present FROM tags WHERE photo = ?", (photo.id,)))
            rating = catalogue.value("SELECT rating FROM photos WHERE id = ?", (photo.id,))
            place = (photo.lat or 0, photo.lon or 0) if photo.estimated else None
            refused, worth = (
                [name for name in marks if not marks[name]],
                any(marks.values()) or rating is not None or place,
            )
            try:
                with naming(photo.path.parent):
                    if photo.path.parent not in listings:
                        listings = {photo.path.parent: _by_stem(photo.path.parent)}
                for path in _targets(photo, listings[photo.path.parent]):
                    if worth or path.exists():
                        done.files += self._merge(path, photo, refused, rating, place)
            except ViewfoldError as error:
                done.problems.append(str(error))
            meter.advance()
        done.problems = list(dict.fromkeys(done.problems))
        return done

    def _merge(
        self, path: Path, photo: Photo, refused: list[str], rating: int | None, place: tuple[float, float] | None
    ) -> list[Path]:
        with naming(path):
            status = path.stat() if path.exists() else None
            if status and (status.st_size > _LARGEST or not stat.S_ISREG(status.st_mode)):
                raise ViewfoldError(f"{names.display(path)} was left alone: it is not a sidecar")
            old = path.read_bytes() if status else b""
        try:
            packet = xmp_writer.merged(old, photo.tags, refused, rating, place)
        except ViewfoldError as error:
            raise ViewfoldError(f"{names.display(path)} was left alone: {error}") from None
        if packet:
            self.save_file(path, packet)
        return [path] if packet else []


def _by_stem(folder: Path) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in os.listdir(folder):
        found[names.stem(name).lower()].append(name)
    return found


def _targets(photo: Photo, by_stem: dict[str, list[str]]) -> list[Path]:
    """digiKam and darktable read a.jpg.xmp, and Lightroom reads a.xmp beside a RAW file.

    A short name that another kind of picture would share is left alone.
    """
    name, stem = photo.path.name, names.stem(photo.path.name)
    long, short = ([n for n in by_stem.get(key.lower(), ()) if names.extension(n) == "xmp"][:1] for key in (name, stem))
    kinds = [names.extension(other) for other in by_stem.get(stem.lower(), ()) if names.extension(other) in names.PHOTO]
    if names.extension(name) in names.RAW:
        short = short or [f"{photo.path.stem}.xmp"]
    elif len(kinds) > 1:
        short = []
    return [photo.path.with_name(each) for each in (*(long or [f"{name}.xmp"]), *short)]
