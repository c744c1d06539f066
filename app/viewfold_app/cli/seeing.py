"""Commands about what is seen in photos: objects and saliency."""

import io
from pathlib import Path
from typing import Annotated, Literal

import typer

from viewfold import Library, Scope, ViewfoldError
from viewfold.library.sightings import SaliencyKind
from viewfold_app.cli import common
from viewfold_app.cli.common import Json, LibraryOption, emit, reporting, say
from viewfold_app.words import count


@common.scoped
def objects(
    scope: Scope,
    numbers: Annotated[list[int] | None, typer.Argument(min=1, metavar="[NUMBER]...", help="Only these.")] = None,
    name: Annotated[str | None, typer.Option(help="Name them, which tags their photos.")] = None,
    action: Annotated[Literal["merge", "dismiss", "reset"] | None, typer.Option("--do", help="Change them.")] = None,
    dismissed: Annotated[bool, typer.Option("--dismissed", help="Take the dismissed ones instead.")] = False,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Show the things that recur in the library, the most notable first."""
    if (action or name is not None) and not numbers:
        raise typer.BadParameter("--name and --do need the NUMBER of an object")
    with common.indexed(library) as opened:
        with reporting() as job:
            found = dict(enumerate(opened.objects(scope, dismissed=dismissed, job=job), 1))
        if unknown := set(numbers or ()) - found.keys():
            raise ViewfoldError(f"There is no object {min(unknown)}: the library has {count(len(found), 'object')}")
        found = {number: found[number] for number in numbers or found}
        if action:
            getattr(opened, f"{action}_objects")(found.values())
        for thing in found.values() if name is not None else ():
            opened.name_object(thing, name or "")
    for number, thing in found.items() if not action and name is None else ():
        lines = [f"  {s.photo.location}  {','.join(f'{n:.0f}' for n in s.box)}" for s in thing.sightings]
        heading = f"{number}. {thing.name or 'Unnamed'}: {count(len(lines), 'sighting')}"
        emit(as_json, {"number": number, **thing.to_json()}, heading, *lines)
    if not found:
        say("No objects: each needs three sightings, indexed to the full stage")


@common.scoped
def saliency(
    scope: Scope,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the maps go.")],
    kind: SaliencyKind = "object",
    network: Annotated[Literal["dinov2", "resnet50"], typer.Option(help="For feature and object.")] = "dinov2",
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="[default: the likeliest]")] = None,
    method: Annotated[Literal["guided", "gradient", "deconvnet", "cam"], typer.Option(help="For class.")] = "guided",
    cut_out: Annotated[bool, typer.Option("--cut-out", help="Also write a transparent PNG.")] = False,
    library: LibraryOption = None,
    as_json: Json = False,
) -> None:
    """Map what stands out in photos, what recurs in the library, or what makes a class."""
    import numpy as np

    with Library(library) as opened:
        for image, stem in zip(images, common.output_names(images, out), strict=True):
            with reporting() as job:
                found = opened.saliency(image, kind, network=network, label=label, method=method, scope=scope, job=job)
                record = {
                    "image": image.absolute(),
                    "map": f"{stem}-{kind}.npy",
                    "boxes": found.boxes,
                    "class": found.label,
                }
                np.save(file := io.BytesIO(), found.map, allow_pickle=False)
                opened.save_file(f"{stem}-{kind}.npy", file.getvalue())
                if cut_out:
                    record["cut_out"] = f"{stem}-cut-out.png"
                    opened.save_file(f"{stem}-cut-out.png", opened.cut_out(image, found, job))
            details = ", ".join(filter(None, [found.label, count(len(found.boxes), "region")]))
            emit(as_json, record, f"{record['map']}: {details}")
