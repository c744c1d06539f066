"""Commands that show why, and how well."""

import io
import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from viewfold import Example, Scope, ViewfoldError
from viewfold.library.brought import OWN
from viewfold.library.evaluation.results import DEPTHS, plot_curves
from viewfold.library.matching.results import MATCH_METHODS
from viewfold.library.search.methods import METHODS, is_method
from viewfold.tuning import MatchTuning
from viewfold_app.cli.common import Call, corners_of


def match(
    call: Call,
    a: Path,
    b: Path,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{', '.join(MATCH_METHODS)}, or own:NAME.")] = "auto",
    box: Annotated[str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Match only this part of A.")] = None,
    matches: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own matches or keypoints.")] = None,
    truth: Annotated[Path | None, typer.Option(metavar="FILE", help="The true homography from A to B.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FIGURE.png", help="Draw the matches.")] = None,
    ratio: Annotated[float, typer.Option(help="The ratio test's threshold.")] = MatchTuning.ratio,
    levels: Annotated[int, typer.Option(help="Levels of HPM's pyramid.")] = MatchTuning.levels,
    decay: Annotated[float, typer.Option(help="HPM's lambda.")] = MatchTuning.decay,
    tolerance: Annotated[float, typer.Option(help="FSM's tolerance in pixels.")] = MatchTuning.tolerance,
) -> None:
    """Match any two photos, and give the homography from A to B."""
    if out and out.suffix.lower() != ".png":
        raise typer.BadParameter("--out is a .png file")
    if out and out.exists() and any(photo.exists() and out.samefile(photo) for photo in (a, b)):
        raise ViewfoldError(f"{out} is one of the two photos; choose another name")
    if method not in MATCH_METHODS and not method.startswith(OWN):
        raise typer.BadParameter(f"--method is one of {', '.join(MATCH_METHODS)}, or own:NAME")
    first, tuning = Example(a, None if box is None else corners_of(box)), MatchTuning(ratio, levels, decay, tolerance)
    found = call.library.match(first, b, method=method, tuning=tuning, matches=matches, truth=truth, job=call.job)
    if out:
        call.library.save_file(out, call.library.match_figure(a, b, found))
    verdict = (
        f"{found.verdict} of {len(found.kept):,} tentative" if found.matched else f"No match: {found.rejection_reason}"
    )
    matrix = found.fundamental if found.homography is None else found.homography
    rows = () if matrix is None else (" ".join(f"{value:12.6g}" for value in row) for row in matrix)
    call.emit(found.to_json(), f"{'; '.join([verdict, *found.notes])} ({found.method})", *rows)


def evaluate(
    call: Call,
    folder: Path,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it, or use commas. [default: auto]")
    ] = None,
    layout: Annotated[
        Literal["folders", "holidays", "ukbench", "oxford", "revisited"] | None,
        typer.Option(help="[default: by the file names]"),
    ] = None,
    depth: Annotated[
        list[int] | None, typer.Option(min=1, metavar="K", help="For mP@K. [default: 1, 5 and 10]")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Precision-recall curves: .png, .svg or .pdf.")
    ] = None,
    queries: Annotated[
        int, typer.Option(min=0, metavar="N", help="Also list the N queries on which the methods differ most.")
    ] = 0,
) -> None:
    """Measure search methods on a benchmark, by its own protocol."""
    methods = [name.strip() for names in method or ["auto"] for name in names.split(",")]
    if not all(map(is_method, methods)):
        raise typer.BadParameter(f"--method is one of {', '.join(METHODS)}")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter("--plot is a .png, .svg or .pdf file")
    depths = depth or DEPTHS
    evaluations = call.library.evaluate(folder, methods, layout=layout, depths=depths, job=call.job)
    first = evaluations[0]
    headings = ["queries", "mAP", *(f"mP@{k}" for k in depths), *["top 4"] * (first.layout == "ukbench"), "ms"]
    if not call.as_json:
        print(f"{first.layout:26}" + "".join(f"{heading:>9}" for heading in headings))
    for each in evaluations:
        cells = [f"{each.queries}", *(f"{v:.1f}" for v in (each.mean_average_precision, *each.precision_at.values()))]
        cells += [f"{each.in_top_four:.2f}"] * (each.layout == "ukbench") + [
            f"{math.ceil(1000 * each.seconds_a_query)}"
        ]
        call.emit(each, f"{each.method + ' ' + each.setup:26}" + "".join(f"{cell:>9}" for cell in cells))
    for query in call.library.judged_queries(folder, methods)[:queries] if queries else ():
        precisions = "  ".join(f"{name} {value:5.1f}" for name, value in query.average_precisions.items())
        call.emit(query.to_json(), f"{precisions}  {query.example.image}")
    if plot:
        call.library.save_file(plot, plot_curves(evaluations, plot.suffix[1:].lower()))


def encode(
    call: Call,
    scope: Scope,
    encoding: str,
    out: Annotated[Path | None, typer.Option(metavar="FILE.npy", help="Write the vectors, a row a line.")] = None,
) -> None:
    """Encode the library's photos, as with fisher, dense-bow+chi2, dinov2 or hf:OWNER/MODEL."""
    import numpy as np

    photos, vectors = call.library.vectors(encoding, scope, call.job)
    if out:
        np.save(file := io.BytesIO(), vectors, allow_pickle=False)
        call.library.save_file(out, file.getvalue())
    for row, photo in enumerate(photos):
        call.emit({"row": row, "path": photo.location}, photo.location)
