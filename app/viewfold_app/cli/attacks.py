"""Commands that fool a classifier or the search, and show the noise."""

import io
from pathlib import Path
from typing import Annotated, Literal

import typer

from viewfold import Attack, Scope
from viewfold.library.attacks.results import MOST_STEPS, TOP
from viewfold_app.cli.common import Call, output_names

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", show_default=False)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the PNG files go.")]


def attack(
    call: Call,
    images: Images,
    out: Out,
    method: Literal["fgsm", "ifgsm", "cw", "scw", "bp"] = "bp",
    target: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to reach. [default: any other]")
    ] = None,
    truth: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The right class. [default: the classifier's]")
    ] = None,
    classifier: Annotated[str, typer.Option(metavar="NAME", help="On Hugging Face, or a folder.")] = Attack.classifier,
    epsilon: Annotated[int | None, typer.Option(min=1, max=255, help="For fgsm and ifgsm, in levels of 255.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, max=MOST_STEPS, help="Passes through the network.")] = None,
    margin: Annotated[float, typer.Option(min=0, max=100, help="How far the wrong class must win, in logits.")] = 0,
    survival: Annotated[bool, typer.Option("--survival", help="Also try JPEG and resizing.")] = False,
    second: Annotated[str | None, typer.Option(metavar="NAME", help="Also ask this classifier.")] = None,
) -> None:
    """Change photos a little, so that a classifier gets them wrong."""
    stems = output_names(images, out)
    runs = call.library.attack(images, Attack(method, target, truth, classifier, epsilon, steps, margin), call.job)
    for run, stem in zip(runs, stems, strict=True):
        files = {"original": f"{stem}-original.png", "adversarial": f"{stem}-{method}.png"}
        for name, file in files.items():
            call.library.save_file(file, getattr(run, name).read_bytes())
        extras = {"survives": call.library.survival(run, call.job)} if survival else {}
        asked = {"second": call.library.transfer(run, second, call.job)} if second else {}
        more = [f"  {name}: {value}" for name, value in (extras | asked).items()]
        call.emit(run.to_json() | files | extras | asked, f"{files['adversarial']}: {run.story}", *more)


def mislead(
    call: Call,
    scope: Scope,
    images: Images,
    out: Out,
    target: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="The library photo to come first. [default: any others]")
    ] = None,
    epsilon: Annotated[
        int | None, typer.Option(min=1, max=255, help="The most levels a value may change. [default: keep 40 dB]")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=MOST_STEPS, help="[default: until it works, up to 160]")
    ] = None,
) -> None:
    """Change photos a little, so that a search by them no longer finds them, or finds another."""
    for image, stem in zip(images, output_names(images, out), strict=True):
        run = call.library.attack_search(image, target, epsilon=epsilon, steps=steps, scope=scope, job=call.job)
        files = {"original": f"{stem}-original.png", "adversarial": f"{stem}-search.png"}
        for name, file in files.items():
            call.library.save_file(file, getattr(run, name).read_bytes())
        pairs = enumerate(zip(run.before[:TOP], run.after, strict=False), 1)
        lines = (f"{rank:4}  {before.photo.name:36} {after.photo.name}" for rank, (before, after) in pairs)
        call.emit(run.to_json() | files, f"{files['adversarial']}: {run.story}", f"{'':6}{'Before':36} After", *lines)


def magnify(
    call: Call,
    images: Images,
    out: Out,
    gain: Annotated[float, typer.Option(help="More contrast.")] = 1,
    plain: Annotated[bool, typer.Option("--plain", help="Do not dim the photo's own texture.")] = False,
) -> None:
    """Raise photos' faintest detail until any noise shows, all on one scale."""
    from PIL import Image

    magnified = call.library.magnify(images, gain, call.job, plain=plain)
    for image, stem, pixels in zip(images, output_names(images, out), magnified, strict=True):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        call.library.save_file(path := f"{stem}-magnified.png", file.getvalue())
        call.emit({"image": image.absolute(), "magnified": path}, path)
