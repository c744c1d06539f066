"""Commands for talks."""

import os
import signal
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import platformdirs
import typer

from viewfold import Library, Scope, Tour, ViewfoldError
from viewfold_app import tables
from viewfold_app.cli import common
from viewfold_app.cli.common import Json, LibraryOption, emit, group, reporting
from viewfold_app.talks.around import NAME, tour_around
from viewfold_app.words import count

if TYPE_CHECKING:
    from viewfold_app.talks.rehearsal import Rehearsal

tours = group("Build, prepare, present and export tours.")


def demo(
    window: Annotated[bool, typer.Option(help="Open the window afterwards.")] = True,
    library: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: one of its own]")] = None,
    as_json: Json = False,
) -> None:
    """Try Viewfold on free sample photos, with a tour of every view."""
    from viewfold_app import start
    from viewfold_app.talks.demo import make_photos

    with Library(library or platformdirs.user_data_path("viewfold", appauthor=False) / "demo") as opened:
        make_photos(photos := opened.folder.with_name(f"{opened.folder.name}-photos"))
        with reporting() as job:
            opened.index(photos, job=job)
            if "Demo" not in [tour.name for tour in opened.tours()]:
                opened.add_tag("cat", photos.glob("chelsea-[12].jpg"))
                opened.save_tour(tour_around(opened, Scope(folders=(photos,)), job, "Demo"))
    emit(as_json, {"library": opened.folder, "photos": photos}, f"The demonstration's library is {opened.folder}")
    if window:
        raise typer.Exit(start.run(None, opened.folder, "Talks"))


@tours.command("list")
def list_tours(library: LibraryOption = None, as_json: Json = False) -> None:
    """Show each tour and its slides."""
    with Library(library) as opened:
        for tour in opened.tours():
            lines = [f"  {number}. {slide.view}: {slide.caption}" for number, slide in enumerate(tour.slides, 1)]
            emit(as_json, tour.to_json(), ", only ".join([tour.name, *map(str, tour.folders)]), *lines)


@tours.command()
@common.scoped
def around(
    scope: Scope,
    name: Annotated[str, typer.Argument()] = NAME,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Build a tour of every view from your own photos. --folder also confines it."""
    with Library(library) as opened, reporting() as job:
        if name in [tour.name for tour in opened.tours()]:
            raise ViewfoldError(f"There is a tour called {name} already: delete it, or give another name")
        opened.save_tour(tour_around(opened, scope, job, name))
        emit(as_json, (tour := opened.tour(name)).to_json(), f"{tour.name}: {count(len(tour.slides), 'slide')}")


@tours.command()
def confine(
    name: str,
    folders: Annotated[list[Path] | None, typer.Argument(metavar="[FOLDER]...", show_default=False)] = None,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Let a tour show only photos from these folders, or with none, from anywhere."""
    with Library(library) as opened:
        opened.save_tour(replace(opened.tour(name), folders=tuple(folders or ())))


@tours.command()
def delete(name: str, library: LibraryOption = None, as_json: Json = False) -> None:
    """Delete a tour."""
    with Library(library) as opened:
        opened.delete_tour(name)


@tours.command()
def present(
    name: str,
    slide: Annotated[int, typer.Option(min=1, help="The one to start at.")] = 1,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Present a tour on the whole screen."""
    from viewfold_app import system

    with Library(library) as opened:
        if slide > len((tour := opened.tour(name)).slides):
            raise ViewfoldError(f"{tour.name} has {count(len(tour.slides), 'slide')}")
        system.check_qt()
        from viewfold_app.talks import presenting

        raise typer.Exit(presenting.present(opened, tour, slide - 1))


@tours.command()
def prepare(name: str, library: LibraryOption = None, as_json: Json = False) -> None:
    """Fetch and compute all that a tour needs, and confirm that it works without a network."""
    with Library(library) as opened:
        _rehearse(opened, opened.tour(name), as_json, lambda *_: {})


@tours.command()
def export(
    name: str,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")],
    kind: Annotated[Literal["png", "svg", "pdf", "csv", "npz"], typer.Option("--format")] = "png",
    width: Annotated[int, typer.Option(min=100, max=10_000, help="Of a picture, in pixels.")] = 1920,
    slide: Annotated[list[int] | None, typer.Option(min=1, help="Only this one.")] = None,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Write each slide as a picture, or its numbers as a table."""

    def write(rehearsal: "Rehearsal", number: int) -> dict[str, Path]:
        from viewfold_app import exporting

        if rehearsal.stage.fault:
            return {}
        view = rehearsal.stage.view
        path = out.absolute() / f"{number:02}-{view.name.lower()}.{kind}"
        writer = tables.WRITERS.get(kind)
        opened.save_file(path, writer(view.table()) if writer else exporting.picture(view.figure(), kind, width))
        return {"path": path}

    with Library(library) as opened:
        tour = opened.tour(name)
        out.mkdir(parents=True, exist_ok=True)
        _rehearse(opened, tour, as_json, write, slide)


def _rehearse(
    library: Library,
    tour: Tour,
    as_json: bool,
    visit: Callable[["Rehearsal", int], dict[str, Path]],
    chosen: list[int] | None = None,
) -> None:
    from viewfold_app import start

    if max(numbers := chosen or range(1, len(tour.slides) + 1), default=1) > len(tour.slides):
        raise ViewfoldError(f"{tour.name} has {count(len(tour.slides), 'slide')}")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app, errors = start.application(), list[Exception]()
    from viewfold_app.talks.rehearsal import Rehearsal

    def shown(index: int) -> None:
        view, faults = tour.slides[index].view, rehearsal.faults[index]
        try:
            made = visit(rehearsal, numbers[index])
        except Exception as error:  # Qt would only print it.
            errors.append(error)
            return
        line = f"{numbers[index]}. {view}: {'; '.join(faults) or made.get('path', 'ready')}"
        emit(as_json, {"slide": numbers[index], "view": view, "faults": faults, **made}, line)

    tour = replace(tour, slides=tuple(tour.slides[number - 1] for number in numbers))
    rehearsal = Rehearsal(library, start.preferences_of(library), tour)
    rehearsal.shown.connect(shown)
    rehearsal.finished.connect(app.quit)
    with reporting() as job:
        rehearsal.stage.session.jobs.progressed.connect(job.report)
        signal.signal(signal.SIGINT, lambda *_: app.exit(130))
        rehearsal.start()
        if status := app.exec():
            rehearsal.stop()
            raise typer.Exit(status)
    if errors:
        raise errors[0]
    if troubled := sum(map(bool, rehearsal.faults)):
        raise ViewfoldError(f"{count(troubled, 'slide')} not ready")
