"""The `viewfold` command."""

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import viewfold
from viewfold import ViewfoldError
from viewfold_app.cli import (
    attacks,
    folders,
    groups,
    history,
    inspect,
    own,
    photos,
    places,
    saliency,
    search,
    tags,
    talks,
    wildcards,
)
from viewfold_app.cli.common import Commands, Json, LibraryOption, say

app = Commands("Find where else you have seen something in your photos. 'viewfold [FOLDER]' opens the window.")


@app.command("open")
def open_window(
    folder: Annotated[Path | None, typer.Argument(show_default=False)] = None,
    view: Annotated[str | None, typer.Option(metavar="NAME", help="The view to show, such as Match.")] = None,
    state: Annotated[str | None, typer.Option(metavar="JSON", help="What that view shows, as a slide has it.")] = None,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Open the window, adding FOLDER to the library. This is the default command."""
    from viewfold_app import start

    try:
        shown = None if state is None else dict(json.loads(state))
    except (ValueError, TypeError):
        raise typer.BadParameter("--state is a JSON object") from None
    if shown is not None and not view:
        raise typer.BadParameter("--state goes with --view")
    announce = (lambda: print(json.dumps({"view": view}), flush=True)) if as_json and view else lambda: None
    raise typer.Exit(start.run(folder, library, view, shown, announce))


app.add()(folders.index)
app.add("list")(photos.list_photos)
for command in (
    *(search.search, inspect.match, inspect.evaluate, inspect.encode, groups.scenes, groups.duplicates),
    *(saliency.objects, saliency.saliency, attacks.attack, attacks.mislead, attacks.magnify),
    *(places.locate, places.trips, tags.adapt),
    *(talks.demo, photos.rate, photos.copy, photos.hide, photos.unhide, history.undo, history.redo, history.history),
    *(folders.check, folders.purge),
):
    app.add()(command)
app.add_typer(places.places, name="places")
app.add_typer(tags.tags, name="tag")
app.add_typer(own.own, name="own")
app.add_typer(talks.tours, name="tour")
app.add_typer(photos.albums, name="album")
app.add_typer(history.waiting, name="waiting")
app.add_typer(folders.roots, name="roots")
app.add_typer(photos.data, name="data")


def _set_up_streams() -> None:
    """Pipes and files carry UTF-8, which on Windows they otherwise would not. A terminal keeps its own encoding."""
    for name, encoding in (("stdin", "utf-8-sig"), ("stdout", "utf-8"), ("stderr", "utf-8")):
        if (stream := getattr(sys, name)) is None:  # under pythonw.exe
            setattr(sys, name, open(os.devnull, "r+", encoding=encoding, errors="replace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else encoding, errors="replace", line_buffering=True)


def main() -> None:
    _set_up_streams()
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"viewfold {viewfold.__version__}")
        return
    if sys.platform == "win32":
        wildcards.expand_in(app)
    command = typer.main.get_group(app)
    if not arguments or arguments[0] not in (*command.commands, "--help"):
        arguments.insert(0, "open")
    try:
        command.main(arguments, "viewfold")
    except (ViewfoldError, OSError) as error:
        if os.environ.get("VIEWFOLD_DEBUG"):
            raise
        say(error)
        sys.exit(1)
