"""Listing photos and getting their pixels."""

import itertools
import shutil
from pathlib import Path

from viewfold.library.context import Group
from viewfold.library.decoding.decoders import Picture, naming
from viewfold.library.paths import ImageLike, PathLike, Photos, absolute, each, located, real_scope
from viewfold.progress import Job, Meter
from viewfold.store import browse
from viewfold.store.browse import EVERYTHING, Order, Photo, Scope
from viewfold.store.waiting import Waiting


class PhotoLists(Group):
    def photos(self, scope: Scope = EVERYTHING, *, order: Order = "folder", limit: int | None = None) -> list[Photo]:
        """One entry a path: by default hidden, failed and offline ones too. By date, the newest come first."""
        return browse.photos(self._catalogue, self._lookup.absent(), real_scope(scope), order=order, limit=limit)

    def photo(self, path: PathLike) -> Photo:
        return self._lookup.photo(path)

    def copies(self, photo: Photo, scope: Scope = EVERYTHING) -> list[Photo]:
        """Every path of `photo`: identical files, and the RAW file beside a JPEG."""
        return browse.photos(self._catalogue, self._lookup.absent(), real_scope(scope), ids=[photo.id])

    def revision(self) -> object:
        """A value that differs once anything listed may have changed, whichever process changed it."""
        return self._catalogue.version(), self._lookup.absent(), self._context.brought.stamp()

    def stored_thumbnail(self, photo: Photo | Waiting) -> bytes | None:
        """A small JPEG, without touching the original, or None if it is not made yet."""
        return self._context.stored_thumbnail(photo.content_hash)

    def thumbnail(self, photo: ImageLike) -> bytes:
        """A small JPEG of any photo, made now unless it is stored."""
        return self._context.thumbnail(photo if isinstance(photo, Photo) else located(photo))

    def picture(self, photo: ImageLike, pixels: int = 2_000_000, job: Job | None = None) -> Picture:
        """Any photo, upright and in sRGB, with between `pixels` and twice as many if it has them."""
        return self._context.decoders.picture(located(photo), pixels, job)

    def copy_to(self, photos: Photos, folder: PathLike, job: Job | None = None) -> list[Path]:
        """Copy the original files into `folder`. Nothing is overwritten: a taken name gets a number."""
        sources, target = each(photos), absolute(folder)
        meter, copies = Meter(job or Job(), "Copying", len(sources), lane="copying"), []
        with naming(target, "create"):
            target.mkdir(parents=True, exist_ok=True)
        for source in sources:
            with naming(source, "copy"):
                copies.append(_copy(source, target))
            meter.advance()
        return copies


def _copy(source: Path, folder: Path) -> Path:
    for number in itertools.count(1):
        target = folder / (source.name if number == 1 else f"{source.stem} ({number}){source.suffix}")
        try:
            target.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
    try:
        shutil.copy2(source, target)
    except BaseException:
        target.unlink()
        raise
    return target
