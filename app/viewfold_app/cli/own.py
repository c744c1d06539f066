"""Commands that bring the results of a user's own methods."""

from pathlib import Path
from typing import Annotated

import typer

from viewfold_app.cli.common import Call, Commands, say

own = Commands("Bring your own matches, vectors and maps, to set beside Viewfold's in every command and view.")
File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


@own.add()
def matches(call: Call, name: str, a: Path, b: Path, file: File) -> None:
    """Add matches between A and B: rows of xa, ya, xb, yb, or an .npz of keypoints with matches or descriptors."""
    _added(call, call.library.add_matches(name, a, b, file), "match")


@own.add()
def homography(call: Call, a: Path, b: Path, file: File) -> None:
    """Add the true homography from A to B, by which their matches are then right or wrong."""
    call.library.add_homography(a, b, file)


@own.add()
def vectors(call: Call, name: str, file: File) -> None:
    """Add an .npz of paths (n,) and vectors (n, d)."""
    _added(call, call.library.add_vectors(name, file, call.job), "search")


@own.add()
def saliency(call: Call, name: str, image: Path, file: File) -> None:
    """Add a map (rows, columns) over the whole of IMAGE."""
    _added(call, call.library.add_saliency(name, image, file), "saliency")


@own.add("list")
def list_own(call: Call) -> None:
    """Show all that was added."""
    items = call.library.own()
    for kind, name, photos, _ in items:
        call.emit({"kind": kind, "name": name, "photos": photos}, f"{kind:11} {name:20} {'  '.join(photos)}".rstrip())
    if not items:
        say("Nothing has been added")


@own.add()
def remove(call: Call, name: str) -> None:
    """Remove everything of this NAME. True homographies are called truth."""
    call.library.remove_own(name)


def _added(call: Call, method: str, command: str) -> None:
    call.emit({"method": method}, f"Use it with: viewfold {command} --method {method}")
