"""Every encoding behind one interface, in the search worker: a matrix for the library, and a way to encode more."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Float32, normalize
from viewfold.encoding.kernel_maps import explicit_map
from viewfold.encoding.shallow import Shallow, learn_shallow
from viewfold.errors import ViewfoldError
from viewfold.library import records, spaces, stages
from viewfold.library.encoding_names import DEEP, HISTOGRAMS, SHALLOW
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.describer import Describer
from viewfold.library.search.request import Ranking, Request
from viewfold.progress import Job, Meter, Progress
from viewfold.store import snapshots

_MODEL, _PICTURES = "dense-1", 150
_MOST_BYTES = 2 << 30
RECIPES = {r.name: r for r in (spaces.DINOV2, spaces.SIGLIP, spaces.MAC, spaces.GEM, spaces.RMAC)}


@dataclass(frozen=True)
class Encoded:
    """`vectors` are of unit length, or zero where not `known`, in the order of the universe.

    `embed` does the same to records of `kind`.
    """

    vectors: Float32
    known: Array
    kind: str
    embed: Callable[[list[bytes]], Float32]
    stored_bytes: int


def encoded(corpus: Corpus, describer: Describer, name: str, job: Job) -> Encoded:
    """Whatever is missing is computed from thumbnails, and stored. Only small matrices stay in memory together."""
    if name in DEEP:
        space = corpus.space(RECIPES[name])
        rows = corpus.universe.rows(name, space.contents)
        if not len(space.contents):
            raise ViewfoldError(f"No photo has been indexed for {name} yet")
        vectors = space.vectors(rows.clip(0)) * (rows >= 0)[:, None]
        return Encoded(vectors, rows >= 0, space.recipe.kind, space.embed, vectors.shape[1])
    slot = f"encoding {name}" if len(corpus.universe.contents) < 3000 else "encoding"
    stamp = corpus.storage.encoding_shelf(name).latest() if name.startswith("own:") else 0
    return corpus.kept(slot, (name, stamp), lambda: _build(corpus, describer, name, job))


def shallow_model(corpus: Corpus, job: Job) -> Shallow:
    """Learned from a sample, and again while the library is small and has doubled, which voids what was encoded."""
    storage = corpus.storage
    sample = storage.shelves[stages.THUMBNAIL].sample(_PICTURES)
    arrays = snapshots.load(snapshots.newest(storage.derived, _MODEL))
    if arrays and 2 * arrays.pop("pictures")[0] > len(sample):
        return Shallow(**arrays)
    if not sample:
        raise ViewfoldError("The library is empty: index a folder of photos first")
    job.report(Progress("Learning dense visual words", lane="search"))
    model = learn_shallow(list(map(records.unpack_thumbnail, sample)), np.random.default_rng(0))
    for name in SHALLOW:
        if (shelf := storage.encoding_shelf(name)).exists():
            shelf.keep_only([])
    with contextlib.suppress(OSError):
        snapshots.save(storage.derived, _MODEL, vars(model) | {"pictures": np.array([len(sample)])})
    return model


def raw_encoder(corpus: Corpus, describer: Describer, name: str, job: Job) -> Callable[[Sequence[bytes]], Float32]:
    """From thumbnails to vectors as they are stored."""
    if name.startswith("hf:"):
        return lambda thumbnails: describer.lab.call("backbone", name[3:], list(thumbnails), job=job)
    model = corpus.kept("dense model", (), lambda: shallow_model(corpus, job))
    return lambda thumbnails: np.array(
        list(describer.pool.map(lambda t: model.encode(name, records.unpack_thumbnail(t)), thumbnails))
    )


def _build(corpus: Corpus, describer: Describer, name: str, job: Job) -> Encoded:
    base, _, kernel = (name, "", "") if ":" in name else name.partition("+")
    encode = None if name.startswith("own:") else raw_encoder(corpus, describer, base, job)
    shelf, contents = corpus.storage.encoding_shelf(base), corpus.universe.contents.tolist()
    if encode and (missing := sorted(set(contents).difference(shelf.contents()))):
        meter = Meter(job, f"Encoding with {base}", len(missing), lane="search")
        for start in range(0, len(missing), 16):
            if thumbnails := corpus.storage.shelves[stages.THUMBNAIL].get(missing[start : start + 16]):
                made = list(map(records.pack_vector, encode(list(thumbnails.values()))))
                if len(made[0]) * len(contents) * (10 if kernel in ("chi2", "intersection") else 2) > _MOST_BYTES:
                    raise ViewfoldError(f"{name} would need more than {_MOST_BYTES >> 30} GB for this many photos")
                shelf.put(dict(zip(thumbnails, made, strict=True)))
            meter.advance(len(missing[start : start + 16]))
    if not (stored := shelf.get(contents)):
        raise ViewfoldError(f"No photo has been encoded with {name}")
    known = np.array([content in stored for content in contents])
    raw = records.unpack_vectors([stored[content] for content in contents if content in stored])
    mapped = explicit_map(kernel or "hellinger", histograms(raw[:2000])) if base in HISTOGRAMS else None

    def finish(vectors: Float32) -> Float32:
        return normalize(mapped(histograms(vectors)) if mapped else vectors)

    def embed(given: list[bytes]) -> Float32:
        return finish(encode(given) if encode else records.unpack_vectors(given))

    vectors = np.zeros((len(contents), (finished := finish(raw)).shape[1]), np.float32)
    vectors[known] = finished
    return Encoded(vectors, known, stages.THUMBNAIL, embed, 2 * raw.shape[1])


def histograms(vectors: Float32) -> Float32:
    return np.asarray(vectors / np.maximum(vectors.sum(1, keepdims=True), 1e-12), np.float32)


def rank(request: Request) -> Ranking:
    found = encoded(request.corpus, request.describer, request.options.method, request.job)
    query = found.embed(list(request.options.encoded) or request.records(found.kind))
    return Ranking(np.where(found.known, found.vectors @ normalize(query.sum(0)), np.nan).astype(np.float32))
