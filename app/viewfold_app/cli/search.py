"""The search command."""

from pathlib import Path
from typing import Annotated

import typer

from viewfold import Example, Library, Query
from viewfold.library.queries import METHODS, read_queries
from viewfold_app.cli import common
from viewfold_app.cli.common import Json, LibraryOption, emit, reporting, say


def search(
    images: Annotated[list[Path] | None, typer.Argument(metavar="[IMAGE]...", show_default=False)] = None,
    box: Annotated[str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Search for this part of the image.")] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Search by words.")] = None,
    queries: Annotated[Path | None, typer.Option(metavar="FILE", help="A JSON Lines file of queries.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 20,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "auto",
    folder: common.Folders = None,
    since: common.Since = None,
    until: common.Before = None,
    album: common.Album = None,
    tag: common.Tag = None,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Find photos like an image, a box on it, several images together, or words."""
    if bool(images) + (text is not None) + (queries is not None) != 1:
        raise typer.BadParameter("give an IMAGE, --text or --queries, and only one of them")
    if box is not None and len(images or ()) != 1:
        raise typer.BadParameter("--box goes with exactly one IMAGE")
    if method not in METHODS:
        raise typer.BadParameter(f"--method is one of {', '.join(METHODS)}")
    corners = None if box is None else _corners(box)
    asked = read_queries(queries) if queries else [Query(tuple(Example(i, corners) for i in images or ()), text)]
    scope, said = common.scope(folder, since, until, album, tag), set[str]()
    with Library(library) as opened:
        for query in asked:
            with reporting() as job:
                results = opened.search(query, top=top, scope=scope, method=method, job=job)
            for note in results.notes:
                if note not in said:
                    said.add(note)
                    say(note)
            heading = [query.text or ", ".join(str(example.image) for example in query.examples)] if queries else []
            lines = [f"{hit.score:8.3f}  {'verified' if hit.verified else '':8}  {hit.photo.path}" for hit in results]
            record = {"query": query.to_json(), "results": [hit.to_json() for hit in results]}
            emit(as_json, record, *heading, *(lines or ["No photo passes the filters"]))


def _corners(box: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, box.strip("[]() ").split(","))
    except ValueError:
        raise typer.BadParameter("--box is four numbers: x1,y1,x2,y2") from None
    return [x1, y1, x2, y2]
