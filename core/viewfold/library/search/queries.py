"""What can be asked, and what comes back."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, overload

from viewfold.boxes import Box, parse_box
from viewfold.errors import ViewfoldError
from viewfold.library.decoding.decoders import naming
from viewfold.library.paths import ImageLike, PathLike, Photos, absolute, each, located
from viewfold.photos import facts, names
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.tuning import GraphTuning

MOST_EXAMPLES, _MOST_DISPLAYED = 100, 24


@dataclass(frozen=True, init=False)
class Example:
    """A photo, in the library or not, or the part of it inside `box`."""

    image: Path
    box: Box | None

    def __init__(self, image: ImageLike, box: Sequence[float] | None = None) -> None:
        object.__setattr__(self, "image", located(image))
        object.__setattr__(self, "box", None if box is None else parse_box(box))


@dataclass(frozen=True)
class Query:
    """Either `examples`, to find what they have in common, or `text`. Results may be marked `right` or `wrong`."""

    examples: tuple[Example, ...] = ()
    text: str | None = None
    right: tuple[Path, ...] = ()
    wrong: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.examples) == (self.text is not None):
            raise ViewfoldError("Search by photos or by words: give one of the two")
        if max(map(len, (self.examples, self.right, self.wrong))) > MOST_EXAMPLES:
            raise ViewfoldError(f"A search takes at most {MOST_EXAMPLES} photos together")
        if self.text is not None and not facts.text(self.text):
            raise ViewfoldError("There are no words to search for")

    def marked(self, *, right: Iterable[PathLike] = (), wrong: Iterable[PathLike] = ()) -> "Query":
        """With more results judged. A photo's latest mark is the one that counts."""
        good, bad = list(map(absolute, right)), list(map(absolute, wrong))
        return replace(
            self,
            right=tuple(dict.fromkeys(path for path in (*self.right, *good) if path not in bad)),
            wrong=tuple(dict.fromkeys(path for path in (*self.wrong, *bad) if path in bad or path not in good)),
        )

    def to_json(self) -> dict[str, Any]:
        marks = {name: list(map(str, paths)) for name, paths in (("right", self.right), ("wrong", self.wrong)) if paths}
        if self.text is not None:
            return {"text": self.text} | marks
        parts = [{"image": str(e.image)} | ({"box": list(e.box)} if e.box else {}) for e in self.examples]
        return {**(parts[0] if len(parts) == 1 else {"examples": parts}), **marks}

    @classmethod
    def from_json(cls, record: object, folder: Path = Path()) -> "Query":
        """Relative paths are taken from `folder`."""
        if not isinstance(record, dict) or not record.keys() & {"image", "examples", "text"}:
            raise ViewfoldError('expected {"image": ..., "box": ...} or {"text": ...}')
        parts = record.get("examples") or ([record] if record.get("image") is not None else [])
        if not isinstance(parts, list) or not all(
            isinstance(p, dict) and isinstance(p.get("image"), str) for p in parts
        ):
            raise ViewfoldError('"image" must be a path in quotes')
        examples = (Example(folder / os.path.expanduser(part["image"]), part.get("box")) for part in parts)
        marks = {name: record.get(name) or [] for name in ("right", "wrong")}
        if not all(isinstance(paths, list) and all(isinstance(p, str) for p in paths) for paths in marks.values()):
            raise ViewfoldError('"right" and "wrong" must be lists of paths')
        return cls(tuple(examples), record.get("text")).marked(
            **{n: [folder / p for p in paths] for n, paths in marks.items()}
        )


Asked: TypeAlias = "Query | Example | Photos"


def as_query(asked: "Asked | None", box: Sequence[float] | None = None, text: str | None = None) -> Query:
    if isinstance(asked, Query | Example):
        if box is not None or text is not None:
            raise ViewfoldError("A Query or an Example holds its own box and text")
        return asked if isinstance(asked, Query) else Query((asked,))
    images = [] if asked is None else each(asked)
    if box is not None and len(images) != 1:
        raise ViewfoldError("A box belongs to exactly one photo")
    return Query(tuple(Example(path, box) for path in images), text)


@dataclass(frozen=True)
class Options:
    """How to answer a query."""

    method: str = "auto"
    scope: Scope = ON_SHOW
    tuning: GraphTuning = GraphTuning()
    refine: bool = True
    repair: bool = False
    encoded: tuple[bytes, ...] = ()  # the examples, by an encoder of the caller's own


class RankedPhoto(NamedTuple):
    """A hit as a worker gives it, with its outline in fractions."""

    content_hash: int
    score: float
    outline: list[list[float]]
    verified: bool
    sure: bool
    certainty: float | None


@dataclass(frozen=True)
class Ranked:
    """A worker's answer, best first."""

    hits: list[RankedPhoto]
    notes: tuple[str, ...]


def read_queries(file: PathLike) -> list[Query]:
    """A JSON Lines file, checked whole before anything is searched."""
    path = absolute(file)
    with naming(path):
        try:
            lines = path.read_text("utf-8-sig").split("\n")
        except UnicodeError:
            raise ViewfoldError(f"{names.display(path)} is not UTF-8 text; save it as UTF-8") from None
    queries = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                queries.append(Query.from_json(json.loads(line), path.parent))
        except (ValueError, RecursionError, ViewfoldError) as error:
            cause = f"not valid JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise ViewfoldError(f"{names.display(path)}, line {number}: {cause}") from None
    if not queries:
        raise ViewfoldError(f"{names.display(path)} holds no queries")
    return queries


@dataclass(frozen=True, repr=False)
class Hit:
    """One photo, by its first path that is online. `copies` are its other paths.

    A hit is `verified` when geometry has found the query in it, at the four corners of `outline`. It is `sure` when
    it shows what was asked for and is not merely the nearest; without geometry, `outline` is then its best region.
    `certainty` is the probability of that, where one was worked out.
    """

    photo: Photo
    copies: tuple[Path, ...]
    score: float
    outline: tuple[tuple[float, float], ...] = ()
    verified: bool = False
    sure: bool = False
    certainty: float | None = None

    @property
    def verdict(self) -> str:
        return "verified" if self.verified else "sure" if self.sure else ""

    def to_json(self) -> dict[str, Any]:
        found = {"path": self.photo.location, "score": round(self.score, 5), "verified": self.verified}
        found |= {"sure": self.sure, "certainty": self.certainty and round(self.certainty, 3)}
        extras = {"outline": self.outline, "copies": list(map(str, self.copies))}
        return found | {name: value for name, value in extras.items() if value}

    def __repr__(self) -> str:
        return f"<Hit {self.photo.name} {self.score:.3g}{self.verdict and ' '}{self.verdict}>"


@dataclass(frozen=True, repr=False)
class Results(Sequence[Hit]):
    """Hits, best first. `notes` say why the answer may be incomplete. `library` is the folder with their thumbnails."""

    hits: tuple[Hit, ...]
    notes: tuple[str, ...] = ()
    library: Path | None = field(default=None, compare=False)

    def rank_of(self, photo: Photo) -> int | None:
        return next((n for n, hit in enumerate(self.hits, 1) if hit.photo.content_hash == photo.content_hash), None)

    def html(self, title: str, most: int) -> str:
        from viewfold.library import display

        contents = [hit.photo.content_hash or 0 for hit in self.hits[:most]]
        stored = display.thumbnails(self.library, contents) if self.library else {}
        figures = (
            (stored.get(content, b""), f"{n}. {hit.photo.name} {hit.score:.3g} {hit.verdict}")
            for n, (content, hit) in enumerate(zip(contents, self.hits, strict=False), 1)
        )
        return display.sheet(title, figures, 120)

    def _repr_html_(self) -> str:
        return self.html(". ".join([self._count(), *self.notes]), _MOST_DISPLAYED)

    def __repr__(self) -> str:
        return f"<Results: {self._count()}{f', first {self[0].photo.name}' if self else ''}>"

    def _count(self) -> str:
        sure = sum(hit.sure for hit in self)
        return f"{len(self):,} {'hit' if len(self) == 1 else 'hits'}{f', {sure:,} sure' * bool(sure)}"

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: int | slice) -> "Hit | Results":
        return replace(self, hits=self.hits[index]) if isinstance(index, slice) else self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)
