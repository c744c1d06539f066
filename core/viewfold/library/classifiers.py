"""The lab's classifiers, whose classes saliency and attacks both ask for by name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast

from viewfold.errors import ViewfoldError
from viewfold.library.brought import OWN
from viewfold.library.context import Context
from viewfold.photos import facts
from viewfold.progress import Job
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.networks.lab import Lab as Lab
else:
    Lab = Remote("viewfold.networks.lab:Lab")

P = ParamSpec("P")
R = TypeVar("R")


def ask(
    context: Context, classifier: str, function: Callable[Concatenate["Lab", P], R], *a: P.args, **k: P.kwargs
) -> R:
    """Run `function` in the lab that has `classifier`: the worker, or for one of the caller's own this process."""
    if classifier in context.classifiers:
        return cast(R, context.classifiers[classifier]().call(function, *a, **k))
    if classifier.startswith(OWN):
        raise ViewfoldError(f"{classifier} is a module, which only the program that gave it to add_classifier can run")
    return context.in_lab(function, *a, **k)


def class_names(context: Context, classifier: str, job: Job | None) -> list[str]:
    return ask(context, classifier, Lab.labels, classifier, job=job or Job())


def class_number(context: Context, label: str | int, classifier: str, job: Job | None) -> int:
    """From a class's number, any one of its names, or a part that only one class's name has."""
    names, wanted = class_names(context, classifier, job), facts.folded(str(label))
    if str(label).isdecimal() and int(label) < len(names):
        return int(label)
    exact = [n for n, name in enumerate(names) if wanted in map(facts.folded, (name, *name.split(",")))]
    found = exact[:1] or [n for n, name in enumerate(names) if wanted and wanted in facts.folded(name)]
    if len(found) != 1:
        choices = "; ".join(names[number] for number in found[:5])
        raise ViewfoldError(
            f"{label!r} could be {choices}" if found else f"The classifier has no class called {label!r}"
        )
    return found[0]
