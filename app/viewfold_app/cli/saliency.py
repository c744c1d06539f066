"""Commands about what is seen in photos: objects and saliency."""

import io
from pathlib import Path
from typing import Annotated, Literal

import typer

from viewfold import Scope, ViewfoldError
from viewfold.library.brought import OWN
from viewfold.library.saliency.results import CLASS_METHODS, SaliencyKind
from viewfold.networks.models import CLASSIFIER
from viewfold_app.cli import common
from viewfold_app.cli.common import Call, say
from viewfold_app.words import count


def objects(
    call: Call,
    scope: Scope,
    numbers: Annotated[list[int] | None, typer.Argument(min=1, metavar="[NUMBER]...", help="Only these.")] = None,
    name: Annotated[str | None, typer.Option(help="Name them, which tags their photos.")] = None,
    action: Annotated[Literal["merge", "dismiss", "reset"] | None, typer.Option("--do", help="Change them.")] = None,
    dismissed: Annotated[bool, typer.Option("--dismissed", help="Take the dismissed ones instead.")] = False,
    called: Annotated[str, typer.Option(metavar="WORDS", help="Only those with these in their name or label.")] = "",
    split: Annotated[list[Path] | None, typer.Option(metavar="PHOTO", help="Make these another object.")] = None,
    without: Annotated[list[Path] | None, typer.Option("--not", metavar="PHOTO", help="Leave these out.")] = None,
) -> None:
    """Show the things that recur in the library, the most notable first."""
    if (action or name is not None) and not numbers:
        raise typer.BadParameter("--name and --do need the NUMBER of an object")
    if (split or without) and (len(numbers or ()) != 1 or action or name is not None or (split and without)):
        raise typer.BadParameter("--split and --not each go with the NUMBER of one object, and nothing else")
    call.hint_if_empty()
    found = dict(enumerate(call.library.objects(scope, dismissed=dismissed, called=called, job=call.job), 1))
    if unknown := set(numbers or ()) - found.keys():
        raise ViewfoldError(f"There is no object {min(unknown)}: the library has {count(len(found), 'object')}")
    found = {number: found[number] for number in numbers or found}
    if parted := split or without:
        (call.library.split_object if split else call.library.leave_out_of_object)(next(iter(found.values())), parted)
        return
    if action:
        getattr(call.library, f"{action}_objects")(found.values())
    for thing in found.values() if name is not None else ():
        call.library.name_object(thing, name or "")
    for number, thing in found.items() if not action and name is None else ():
        lines = [f"  {s.photo.location}  {','.join(f'{n:.0f}' for n in s.box)}" for s in thing.sightings]
        heading = f"{number}. {thing.title}: {count(len(lines), 'sighting')}"
        call.emit({"number": number, **thing.to_json()}, heading, *lines)
    if not found:
        say(
            f"No object is called {called}"
            if called
            else "No objects: each needs three sightings, indexed to the full stage"
        )


def saliency(
    call: Call,
    scope: Scope,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the maps go.")],
    kind: SaliencyKind = "object",
    network: Annotated[Literal["dinov2", "resnet50"], typer.Option(help="For feature and object.")] = "dinov2",
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="[default: the likeliest]")] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"For class: {', '.join(CLASS_METHODS)}. Or own:NAME.")
    ] = "guided",
    classifier: Annotated[str, typer.Option(metavar="NAME", help="On Hugging Face, or a folder.")] = CLASSIFIER,
    beside: Annotated[Path | None, typer.Option(metavar="FILE", help="A map of your own to correlate with.")] = None,
    cut_out: Annotated[bool, typer.Option("--cut-out", help="Also write a transparent PNG.")] = False,
) -> None:
    """Map what stands out in photos, what recurs in the library, or what makes a class."""
    import numpy as np

    if method not in CLASS_METHODS and not method.startswith(OWN):
        raise typer.BadParameter(f"--method is one of {', '.join(CLASS_METHODS)}, or own:NAME")
    if beside and len(images) != 1:
        raise typer.BadParameter("--beside goes with exactly one IMAGE")
    other = beside and call.library.as_saliency(images[0], beside, job=call.job)
    for image, stem in zip(images, common.output_names(images, out), strict=True):
        found = call.library.saliency(
            image, kind, network=network, label=label, method=method, classifier=classifier, scope=scope, job=call.job
        )
        record = {"image": image.absolute(), "map": f"{stem}-{kind}.npy", "boxes": found.boxes, "class": found.label}
        np.save(file := io.BytesIO(), found.map, allow_pickle=False)
        call.library.save_file(f"{stem}-{kind}.npy", file.getvalue())
        if cut_out:
            record["cut_out"] = f"{stem}-cut-out.png"
            call.library.save_file(f"{stem}-cut-out.png", call.library.cut_out(image, found, call.job))
        details = ", ".join(filter(None, [found.label, count(len(found.boxes), "region")]))
        if other:
            record["correlation"] = round(found.correlation(other), 4)
            details += f", correlation {record['correlation']:.2f}"
        call.emit(record, f"{record['map']}: {details}")
