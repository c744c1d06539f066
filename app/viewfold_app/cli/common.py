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


def group(description: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def scoped(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes a `scope` the options that make one."""
    filters = {"folder": Folders, "since": Since, "until": Before, "album": Album, "tag": Tag, "place": Place}

    @functools.wraps(command)
    def run(*, folder: list[Path] | None, **options: Any) -> None:
        given = {name: options.pop(name) for name in filters if name != "folder"}
        command(scope=Scope(tuple(folder or ()), **given), **options)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "scope"]
    added = [inspect.Parameter(name, own[-1].kind, default=None, annotation=kind) for name, kind in filters.items()]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return run


def printable(text: object) -> str:
    """Names may hold bytes that are not text, and characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", names.display(str(text)))


def say(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def emit(as_json: bool, record: Any, *lines: str) -> None:
    """Write `record` as one line of JSON, or else `lines` for a person."""
    if as_json:
        print(json.dumps(record, default=_plain))
    else:
        for line in lines:
            print(printable(line))


def _plain(value: Any) -> object:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(type(value)) else str(value)


@contextlib.contextmanager
def reporting() -> Iterator[Job]:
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


def indexed(folder: Path | None) -> Library:
    """The library, with a hint on standard error if nothing was ever added to it."""
    library = Library(folder)
    if not library.roots():
        say("The library is empty: add photos with 'viewfold index FOLDER'")
    return library
