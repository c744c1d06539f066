"""Tours: the states of views, in order, for a talk. Each is one JSON document in the catalogue."""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from viewfold.errors import ViewfoldError
from viewfold.photos import names
from viewfold.store import browse, marks, user_data
from viewfold.store.browse import ON_SHOW, Scope
from viewfold.store.database import Database
from viewfold.store.marks import LIBRARY, Mark

MOST_SLIDES, LONGEST_CAPTION = 500, 500
_SHOWN_WHATEVER_THE_SCOPE = ("photos", "query", "locate", "anchor", "chosen", "retrieve")


@dataclass(frozen=True)
class Slide:
    """`state` is what the view called `view` gave, in plain JSON values."""

    view: str
    caption: str = ""
    state: Mapping[str, Any] = field(default_factory=dict)
    scope: Scope = ON_SHOW

    @property
    def photos(self) -> list[Path]:
        """Those that it names itself, as a query or a subject."""
        return list(map(Path, _photos_in([self.state.get(key) for key in _SHOWN_WHATEVER_THE_SCOPE])))


@dataclass(frozen=True)
class Tour:
    """With `folders`, presenting it shows no photo from anywhere else."""

    name: str
    slides: tuple[Slide, ...] = ()
    folders: tuple[Path, ...] = ()

    def to_json(self) -> dict[str, Any]:
        slides = [vars(slide) | {"scope": slide.scope.to_json()} for slide in self.slides]
        return {"name": self.name, "folders": list(map(str, self.folders)), "slides": slides}

    @classmethod
    def from_json(cls, document: Any) -> "Tour":
        try:
            slides = [
                Slide(str(each["view"]), str(each["caption"]), dict(each["state"]), Scope.from_json(each["scope"]))
                for each in document["slides"]
            ]
            folders = tuple(map(Path, document["folders"]))
        except (LookupError, TypeError, ValueError) as error:
            raise ViewfoldError(f"a tour is malformed ({type(error).__name__}: {error})") from None
        if len(slides) > MOST_SLIDES or any(len(slide.caption) > LONGEST_CAPTION for slide in slides):
            raise ViewfoldError(f"A tour has at most {MOST_SLIDES} slides, and a caption {LONGEST_CAPTION} characters")
        return cls(user_data.clean_name(document.get("name"), "A tour"), tuple(slides), folders)


def inside(path: str | os.PathLike[str], folders: Sequence[Path]) -> bool:
    return any(map(Path(os.path.normpath(path)).is_relative_to, folders))


def documents(catalogue: Database) -> list[dict[str, Any]]:
    sql = "SELECT value FROM marks WHERE field = 'tour' AND value IS NOT NULL ORDER BY key COLLATE NOCASE"
    return list(map(json.loads, catalogue.column(sql)))


def every(catalogue: Database) -> list[Tour]:
    return [_followed(catalogue, document) for document in documents(catalogue)]


def save(catalogue: Database, document: Any) -> None:
    marks.put(catalogue, [as_mark(catalogue, document)])


def as_mark(catalogue: Database, document: Any) -> Mark:
    """With the content of each photo that it names, by which that is found again after a move."""
    tour, known = Tour.from_json(document), document.get("contents")
    contents = {path: key for path, key in known.items() if isinstance(key, str)} if isinstance(known, dict) else {}
    for path in _photos_in([slide.state for slide in tour.slides]):
        if (file := browse.file_at(catalogue, Path(path))) and file.content_hash is not None:
            contents[path] = str(file.content_hash)
    text = json.dumps(tour.to_json() | {"contents": contents}, default=os.fspath)
    return Mark(LIBRARY, "tour", tour.name, text)


def free_name(catalogue: Database, document: Any) -> str:
    """Its own name, or with a number if a different tour has that."""
    tour, known = Tour.from_json(document), {each["name"]: Tour.from_json(each) for each in documents(catalogue)}
    names = itertools.chain([tour.name], (f"{tour.name[:190]} {number}" for number in itertools.count(2)))
    return next(name for name in names if name not in known or known[name] == replace(tour, name=name))


def delete(catalogue: Database, name: str) -> None:
    if not (found := marks.named(catalogue, "tour", user_data.clean_name(name, "A tour"))):
        raise ViewfoldError(f"There is no tour called {name}")
    marks.put(catalogue, [Mark(*found[0][:3], None)])


def relocate(catalogue: Database, old: Path, new: Path) -> None:
    def moved(path: str) -> str:
        return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path

    for tour in every(catalogue):
        save(catalogue, _with_paths(tour.to_json(), moved))


def _followed(catalogue: Database, document: dict[str, Any]) -> Tour:
    folders = list(map(Path, document["folders"]))

    def now(path: str) -> str:
        key = document["contents"].get(path, "")
        if not key.removeprefix("-").isdecimal() or browse.file_at(catalogue, Path(path)):
            return path
        found = [photo.location for photo in browse.photos(catalogue, {}, contents=[int(key)])]
        return max(found, key=lambda location: inside(location, folders), default=path)

    return Tour.from_json(_with_paths(document, now))


def _with_paths(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_paths(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_paths(each, change) for each in value]
    return change(value) if isinstance(value, str) and os.path.isabs(value) else value


def _photos_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _photos_in(each)
    elif isinstance(value, str | os.PathLike) and os.path.isabs(path := os.fspath(value)):
        yield from [path] * (names.extension(path) in names.PHOTO)
