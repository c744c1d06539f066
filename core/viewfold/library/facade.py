"""`Library`: everything that Viewfold can do."""

import weakref
from typing import Self

from viewfold.library.attacks.api import Attacks
from viewfold.library.attacks.searches import SearchAttacks
from viewfold.library.context import Context
from viewfold.library.duplicates.api import DuplicateGroups
from viewfold.library.encodings.api import Encodings
from viewfold.library.evaluation.api import Evaluations
from viewfold.library.explanations.api import Explanations
from viewfold.library.indexing.api import Folders
from viewfold.library.indexing.checking import Checks
from viewfold.library.matching.api import Matches
from viewfold.library.objects.api import Objects
from viewfold.library.own.api import OwnThings
from viewfold.library.paths import PathLike, real
from viewfold.library.photos.api import PhotoLists
from viewfold.library.places.api import Places
from viewfold.library.saliency.api import SaliencyMaps
from viewfold.library.scenes.api import Scenes
from viewfold.library.search.api import Search
from viewfold.library.sidecars.api import Sidecars
from viewfold.library.tags.api import Tags
from viewfold.library.tours.api import Tours
from viewfold.library.user_data.api import UserData
from viewfold.settings import Settings, default_library


class Library(
    Folders, Checks, PhotoLists, UserData, Search, Tags, Sidecars, Scenes, DuplicateGroups, Places, Objects,
    Matches, Explanations, SaliencyMaps, Encodings, Attacks, SearchAttacks, Evaluations, OwnThings, Tours,
):  # fmt: skip
    """A library of photos, kept in `folder` (by default the user's data folder) and created if need be.

    Any thread may call it, and other processes may use the same library at once. Heavy work runs
    in worker processes, which `close`, or the end of a `with` block, stops. Long calls take a
    `Job`, through which they report progress and are cancelled. `log` is the file that failures are written to.
    """

    def __init__(self, folder: PathLike | None = None, settings: Settings | None = None) -> None:
        self.folder = real(default_library() if folder is None else folder)
        super().__init__(context := Context(self.folder, settings or Settings()))
        self.log, self._close = context.log.path, weakref.finalize(self, context.close)

    @property
    def settings(self) -> Settings:
        return self._context.settings

    def configure(self, settings: Settings) -> None:
        """Use other `settings` from now on. A search in progress is interrupted."""
        self._context.configure(settings)

    def close(self) -> None:
        """Stop every worker. Work in progress is interrupted, and loses nothing that it had finished."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
