"""The search command."""

from pathlib import Path
from typing import Annotated

import typer

from viewfold import Example, GraphTuning, Query, Scope
from viewfold.library.explanations.results import Why
from viewfold.library.search.methods import METHODS, is_method
from viewfold.library.search.queries import read_queries
from viewfold_app.cli.common import Call, corners_of, say


def search(
    call: Call,
    scope: Scope,
    images: Annotated[list[Path] | None, typer.Argument(metavar="[IMAGE]...", show_default=False)] = None,
    box: Annotated[str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Search for this part of the image.")] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Search by words.")] = None,
    queries: Annotated[Path | None, typer.Option(metavar="FILE", help="A JSON Lines file of queries.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 20,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}, hf:MODEL or own:NAME.")] = "auto",
    right: Annotated[list[Path] | None, typer.Option(metavar="PHOTO", help="A result that was right.")] = None,
    wrong: Annotated[list[Path] | None, typer.Option(metavar="PHOTO", help="A result that was wrong.")] = None,
    why: Annotated[Path | None, typer.Option(metavar="PHOTO", help="Explain this photo's rank instead.")] = None,
    alpha: Annotated[float, typer.Option(help="How far diffusion spreads.")] = GraphTuning.alpha,
    neighbours: Annotated[int, typer.Option(help="k of the graph.")] = GraphTuning.neighbours,
    rank: Annotated[int, typer.Option(help="Eigenvectors, for fsr and hybrid.")] = GraphTuning.rank,
) -> None:
    """Find photos like an image, a box on it, several images together, or words."""
    if bool(images) + (text is not None) + (queries is not None) != 1:
        raise typer.BadParameter("give an IMAGE, --text or --queries, and only one of them")
    if box is not None and len(images or ()) != 1:
        raise typer.BadParameter("--box goes with exactly one IMAGE")
    if not is_method(method):
        raise typer.BadParameter(f"--method is one of {', '.join(METHODS)}")
    corners = None if box is None else corners_of(box)
    asked = read_queries(queries) if queries else [Query(tuple(Example(i, corners) for i in images or ()), text)]
    said = set[str]()
    tuning = GraphTuning(alpha, neighbours, rank)
    for query in (query.marked(right=right or (), wrong=wrong or ()) for query in asked):
        if why:
            _explain(call, call.library.why(query, why, method=method, scope=scope, tuning=tuning, job=call.job))
            continue
        results = call.library.search(query, top=top, scope=scope, method=method, tuning=tuning, job=call.job)
        for note in results.notes:
            if note not in said:
                said.add(note)
                say(note)
        heading = [query.text or ", ".join(str(example.image) for example in query.examples)] if queries else []
        lines = [f"{hit.score:8.3f}  {hit.verdict:8}  {hit.photo.path}" for hit in results]
        record = {"query": query.to_json(), "results": [hit.to_json() for hit in results]}
        call.emit(record, *heading, *(lines or ["No photo passes the filters"]))


def _explain(call: Call, why: Why) -> None:
    chain = [photo.location for photo in why.chain]
    lines = [f"{s.name:14} rank {s.rank or '-':>6}  value {s.value:8.3f}  added {s.added:7.3f}" for s in why.signals]
    call.emit(
        vars(why) | {"chain": chain},
        f"Rank {why.rank or '-'}. {why.verdict}",
        *lines,
        *(f"via {path}" for path in chain[:-1]),
    )
