"""What the commands share: options, progress on standard error, and output."""

import contextlib
import dataclasses
import functools
import inspect
import itertools
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from viewfold import Job, Library, Progress, Scope
from viewfold.photos import names
from viewfold_app.preferences import open_library

LibraryOption = Annotated[
    Path | None, typer.Option("--library", metavar="DIR", help="The library's folder. [default: your data folder]")
]
Json = Annotated[bool, typer.Option("--json", help="Write JSON Lines.")]
Photos = Annotated[list[Path], typer.Argument(metavar="PHOTO...", show_default=False)]
Folders = Annotated[list[Path] | None, typer.Option("--folder", metavar="DIR", help="Only photos below this folder.")]
Since = Annotated[
    date | None, typer.Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help="Only photos from this day on.")
]
Before = Annotated[
    date | None, typer.Option("--until", parser=date.fromisoformat, metavar="YYYY-MM-DD", help="And up to this day.")
]
Album = Annotated[str | None, typer.Option(metavar="NAME", help="Only photos in this album.")]
Tag = Annotated[str | None, typer.Option(metavar="NAME", help="Only photos with this tag.")]
Place = Annotated[str | None, typer.Option(metavar="NAME", help="Only photos from this town or country.")]

_SECONDS_BETWEEN_LINES = 10


class Call:
    """One run of a command. Its library is opened no sooner than it is needed, so wrong usage creates none."""

    def __init__(self, folder: Path | None, as_json: bool, stack: contextlib.ExitStack) -> None:
        self._folder, self.as_json, self._stack = folder, as_json, stack
        self._bars = stack.enter_context(contextlib.ExitStack())

    def open(self, otherwise: Path | None = None, /, **settings: Any) -> Library:
        self.library = self._stack.enter_context(open_library(self._folder or otherwise, **settings))
        return self.library

    @functools.cached_property
    def library(self) -> Library:
        return self.open()

    @functools.cached_property
    def job(self) -> Job:
        return self._bars.enter_context(_reporting())

    def emit(self, record: Any, *lines: str) -> None:
        """Write `record` as one line of JSON, or else `lines` for a person. Any progress bars go first."""
        self._bars.close()
        vars(self).pop("job", None)
        for line in [json.dumps(record, default=_plain)] if self.as_json else map(printable, lines):
            print(line)

    def emit_counts(self, counts: dict[str, int]) -> None:
        for name, photos in counts.items():
            self.emit({"name": name, "photos": photos}, f"{photos:7,}  {name}")

    def hint_if_empty(self) -> None:
        if not self.library.roots():
            say("The library is empty: add photos with 'viewfold index FOLDER'")


class Commands(typer.Typer):
    """A command's `call` becomes the options --library and --json, and its `scope` those that make one."""

    def __init__(self, description: str) -> None:
        plain: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
        super().__init__(help=description, no_args_is_help=True, **plain)

    def add(self, name: str | None = None) -> Callable[[Callable[..., None]], object]:
        return lambda command: self.command(name)(_with_options(command))


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    own = dict(inspect.signature(command).parameters)
    filters = {"folder": Folders, "since": Since, "until": Before, "album": Album, "tag": Tag, "place": Place}
    filters, kind = filters if own.pop("scope", None) else {}, own.pop("call").kind

    @functools.wraps(command)
    def run(*, library: Path | None, as_json: bool, **options: Any) -> None:
        if given := {name: options.pop(name) for name in filters}:
            options["scope"] = Scope(tuple(given.pop("folder") or ()), **given)
        with contextlib.ExitStack() as stack:
            command(Call(library, as_json, stack), **options)

    for name, annotation in {"library": LibraryOption, "as_json": Json, **filters}.items():
        own[name] = inspect.Parameter(name, kind, default=False if name == "as_json" else None, annotation=annotation)
    run.__signature__ = inspect.Signature(list(own.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in own.items()}
    return run


def printable(text: object) -> str:
    """Names may hold bytes that are not text, and characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", names.display(str(text)))


def say(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _plain(value: Any) -> object:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(type(value)) else str(value)


@contextlib.contextmanager
def _reporting() -> Iterator[Job]:
    """A job whose progress shows as bars on a terminal, and as occasional lines in a log."""
    if not sys.stderr.isatty():
        said: dict[str, tuple[str, float]] = {}

        def log(progress: Progress) -> None:
            activity, when = said.get(progress.lane, ("", 0))
            due = progress.activity != activity or time.monotonic() - when > _SECONDS_BETWEEN_LINES
            if due and (progress.total or progress.urgent):
                said[progress.lane] = progress.activity, time.monotonic()
                say(progress)

        yield Job(log)
        return
    from rich import console, progress

    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    bars = progress.Progress(*columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False)
    lanes: dict[str, progress.TaskID] = {}

    def draw(state: Progress) -> None:
        bars.start()
        if state.lane in lanes:
            bars.remove_task(lanes.pop(state.lane))
        if state.activity:
            lanes[state.lane] = bars.add_task(printable(state), total=state.total, completed=state.done)

    try:
        yield Job(draw)
    finally:
        bars.stop()


def output_names(images: list[Path], folder: Path) -> list[Path]:
    """A stem in `folder` for each image, numbered where two would be the same. The folder is made."""
    folder.mkdir(parents=True, exist_ok=True)
    taken: dict[str, Path] = {}
    for image in images:
        stems = (image.stem if number == 1 else f"{image.stem}-{number}" for number in itertools.count(1))
        stem = next(stem for stem in stems if stem.casefold() not in taken)
        taken[stem.casefold()] = folder.absolute() / stem
    return list(taken.values())


def corners_of(box: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, box.strip("[]() ").split(","))
    except ValueError:
        raise typer.BadParameter("--box is four numbers: x1,y1,x2,y2") from None
    return [x1, y1, x2, y2]
