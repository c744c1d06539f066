"""What a method needs that the workers do not have: records made on demand, and the caller's own encoders."""

from collections.abc import Iterable

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.brought import OWN
from viewfold.library.context import Context
from viewfold.library.extractors import registry, roles
from viewfold.library.indexing.runs import run_indexer
from viewfold.library.search import methods
from viewfold.library.search.queries import Example
from viewfold.photos import names
from viewfold.progress import Job, Meter
from viewfold.store import roots


def supply(context: Context, method: str, job: Job | None, examples: Iterable[Example] = ()) -> tuple[bytes, ...]:
    """Make what the library lacks for `method`. Returns the `examples` encoded, if it is an encoder of the caller's."""
    storage, job = context.storage, job or Job()
    if kind := methods.called(method).needs:
        completed, epoch = roots.completed(context.catalogue), storage.records(kind).epoch()
        if behind := [r for r in completed.keys() - context.lookup.absent().keys() if completed[r].get(kind) != epoch]:
            run_indexer(context, behind, registry.EXTRACTOR_OF[kind].kinds, job)
    if not method.startswith(OWN):
        return ()
    thumbnails, encoded = storage.records(roles.THUMBNAIL), storage.encoded(method)
    missing = sorted(set(thumbnails.contents()).difference(encoded.contents() if encoded.exists() else ()))
    if method not in context.encoders:
        if brought := _brought(context, method, missing):
            encoded.put(brought)
        if not (encoded.exists() and encoded.latest()):
            raise ViewfoldError(
                f"No photo here has vectors called {method}: add them, or give add_encoder the function"
            )
    elif missing:
        meter = Meter(job, f"Encoding with {method}", len(missing), lane="search")
        for start in range(0, len(missing), 32):
            stored = thumbnails.get(missing[start : start + 32])
            encoded.put(dict(zip(stored, _encode(context, method, stored.values()), strict=True)))
            meter.advance(len(missing[start : start + 32]))
    list_encoding(context, method)
    return own_records(context, method, examples)


def list_encoding(context: Context, name: str) -> None:
    """So that it shows in the menus, of other processes too."""
    if not context.brought.file("encoding", name).exists():
        saving.bring(context, "encoding", name)


def own_records(context: Context, method: str, examples: Iterable[Example]) -> tuple[bytes, ...]:
    """Without the encoder's function, only whole photos whose vectors are stored can be examples."""
    if not method.startswith(OWN):
        return ()
    if method in context.encoders:
        return tuple(_encode(context, method, (context.decoders.thumbnail(e.image, e.box) for e in examples)))
    found, store = [], context.storage.encoded(method)
    for example in examples:
        content = context.content_hash(example.image)
        known = (store.get([content]) if store.exists() else {}) or _brought(context, method, [content])
        if example.box or not known:
            what = "a box" if example.box else names.display(example.image.name)
            raise ViewfoldError(f"{method} has no stored vector for {what}, and only its own program can make one")
        found.append(known[content])
    return tuple(found)


def _brought(context: Context, name: str, contents: list[int]) -> dict[int, bytes]:
    import numpy as np

    if not contents or not (listed := context.brought.get("vectors", name, (), "contents")):
        return {}
    if not len(rows := np.flatnonzero(np.isin(listed["contents"], contents))):
        return {}
    vectors = (context.brought.get("vectors", name, (), "vectors") or {})["vectors"]
    return {int(listed["contents"][row]): vectors[row].tobytes() for row in rows}


def _encode(context: Context, name: str, thumbnails: Iterable[bytes]) -> list[bytes]:
    import numpy as np

    from viewfold.library.extractors import records

    made = (context.encoders[name](records.unpack_thumbnail(each)) for each in thumbnails)
    vectors = [np.ravel(each.detach().cpu() if hasattr(each, "detach") else each) for each in made]
    lengths = {*map(len, vectors), *(len(each) // 2 for each in context.storage.encoded(name).sample(1))}
    if len(lengths) > 1 or 0 in lengths or not all(np.isfinite(vector).all() for vector in vectors):
        raise ViewfoldError(f"The encoder {name} must give the same number of finite values for every photo")
    return list(map(records.pack_vector, vectors))
