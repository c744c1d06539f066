"""Maps over any photo, in a worker: saliency and cut-outs."""

import io
import math

import numpy as np
from PIL import Image
from scipy import ndimage

from viewfold.arrays import Array, Float32, normalize, top
from viewfold.discovery import saliency
from viewfold.discovery.cutout import cut_out
from viewfold.discovery.salient_regions import cell_weights, region_steps
from viewfold.errors import ViewfoldError
from viewfold.library.decoding.decoders import Picture
from viewfold.library.extractors import registry, roles
from viewfold.library.indexes.regions import GRID, WIDTH, RegionGraph, tokens_in
from viewfold.library.indexes.registry import REGIONS
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example
from viewfold.library.sightings import Spot, in_pixels
from viewfold.logs import passing_over
from viewfold.store.browse import Scope

_PHOTOS, _BLOBS, _MOST_CELLS = 20, 4, 500
_LEAST_ODDS = -1.5  # A small crop is blurred, and its odds are low.
_PATCH_REACH = 1.5  # cells each way from a matching token
Mapped = tuple[Float32, list[Array]]  # and the boxes at each iteration


def of_features(corpus: Corpus, example: Example, *, cnn: bool) -> Mapped:
    heat = saliency.crow_saliency(_activations(corpus, example)) if cnn else _token_map(corpus, example)
    return heat, [step.boxes for step in region_steps(heat - heat.min())]


def class_regions(_: object, heat: Float32) -> list[Array]:
    """A map of pixels is first pooled into cells."""
    factor = max(16 * (min(heat.shape) >= 128), math.isqrt(heat.size // _MOST_CELLS), 1)
    cells = np.asarray(Image.fromarray(heat).reduce(factor))
    return [step.boxes for step in region_steps(cells)]


def of_objects(corpus: Corpus, example: Example, scope: Scope, *, cnn: bool) -> Mapped:
    corpus.report("Comparing with the library")
    if cnn:
        graph, activations = corpus.regions(cnn=True), _activations(corpus, example)
        rows = _others(corpus, example, scope, graph)
        patches = graph.embed([saliency.patch_maxima(activations).reshape(-1, activations.shape[-1])])
        merits = graph.regions.saliency[rows] ** 3 * graph.centrality[rows]
        heat = saliency.object_saliency(saliency.crow_saliency(activations), patches @ graph.vectors(rows).T, merits)
    else:
        _, others, weights, support = _neighbours(corpus, example, scope)
        cosines = saliency.recurrence(_tokens(corpus, example), others)[0]
        heat = saliency.token_object_saliency(_token_map(corpus, example), cosines, weights, support)
        heat = _with_small_objects(corpus, example, scope, heat)
    return heat, [step.boxes for step in region_steps(heat, threshold=0.35, power=1)]


def _with_small_objects(corpus: Corpus, example: Example, scope: Scope, heat: Float32) -> Float32:
    """In the whole photo a small thing is a few tokens, and its surroundings outvote it.

    So the small blobs that stand out are cut from the original, and one that is a discovered object becomes the peak.
    """
    graph, lit = corpus.index(REGIONS), heat.copy()
    inputs = graph.version, corpus.photos.selection(scope)
    means, kinds = corpus.memoized("object means", inputs, lambda: graph.object_means(corpus.photos.within(scope)))
    with passing_over(f"Looking closer at {example.image}", ViewfoldError, OSError):  # It may be offline.
        size = corpus.describer.decoders.size(example.image) if len(means) and not example.box else None
        for cells, box in saliency.small_blobs(_token_map(corpus, example), _BLOBS) if size else ():
            part = Example(example.image, in_pixels(box.tolist(), *size or (0, 0)))
            seen = corpus.describer.example(part, graph.kinds, corpus.job, []).records
            if len(seen) >= len(graph.kinds) and (odds := graph.odds_of(seen, means, kinds).max()) > _LEAST_ODDS:
                glow = ndimage.gaussian_filter(cells.astype(np.float32), 0.6)
                lit = np.maximum(lit, glow / glow.max() * heat.max() * min(1 + (odds - _LEAST_ODDS) / 4, 2))
    return lit


def witnesses(corpus: Corpus, example: Example, scope: Scope, x: float, y: float) -> list[Spot]:
    """For a point in fractions, its match and their cosine in each photo that votes, the best first."""
    contents, others, weights, _ = _neighbours(corpus, example, scope)
    tokens, found = _tokens(corpus, example), []
    row, column = (min(int(place * size), size - 1) for place, size in zip((y, x), tokens.shape, strict=False))
    cosines, cells = (each.ravel() for each in saliency.recurrence(tokens[row : row + 1, column : column + 1], others))
    for number in top(cosines * weights, len(others)).tolist():
        shape = others[number].shape[:2]
        centre = np.array(np.unravel_index(cells[number], shape))[::-1] + 0.5
        box = (np.append(centre - _PATCH_REACH, centre + _PATCH_REACH) / np.tile(shape[::-1], 2)).clip(0, 1)
        found.append(Spot(contents[number], box.tolist(), float(cosines[number])))
    return found


def likeness(corpus: Corpus, *examples: Example) -> list[Float32]:
    """For each of two photos, how well each token matches in the other, counting for more where it stands out."""
    a, b = (_tokens(corpus, example) for example in examples)
    return [
        saliency.recurrence(one, [other])[0][0].clip(0) ** 3 * (0.1 + saliency.token_saliency(one))
        for one, other in ((a, b), (b, a))
    ]


def cutout(corpus: Corpus, picture: Picture, heat: Array) -> bytes:
    corpus.report("Cutting out")
    image = Image.frombytes("RGB", (picture.width, picture.height), picture.rgb)
    image.putalpha(Image.fromarray(cut_out(np.asarray(image), heat)))
    image = Image.composite(
        image, Image.new("RGBA", image.size), image.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
    )
    image.crop(image.getbbox()).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def _tokens(corpus: Corpus, example: Example) -> Float32:
    """Unlike a search, this needs nothing of the library."""
    return tokens_in(corpus.describer.required(example, roles.PATCHES, corpus.job))


def _token_map(corpus: Corpus, example: Example) -> Float32:
    return saliency.token_saliency(_tokens(corpus, example))


def _activations(corpus: Corpus, example: Example) -> Array:
    pixels = corpus.describer.decoders.network_inputs(example.image, roles.SALIENT)[0]
    return corpus.describer.runner(registry.networks_of([roles.SALIENT])[0], corpus.job)(pixels)


def _others(corpus: Corpus, example: Example, scope: Scope, graph: RegionGraph) -> Array:
    """The regions in scope, less the photo's own."""
    own = corpus.describer.example(example, (), corpus.job, []).content_hash
    if not len(rows := np.flatnonzero(np.isin(graph.owners, corpus.photos.within(scope)) & (graph.owners != own))):
        raise ViewfoldError("Object saliency needs other photos to compare with, indexed to the full stage")
    return rows


def _neighbours(corpus: Corpus, example: Example, scope: Scope) -> tuple[list[int], list[Float32], Array, Array]:
    """The photos with the regions nearest to any part of this one, their tokens and weights, and a map of those."""
    graph = corpus.regions()
    rows = _others(corpus, example, scope, graph)
    own = roles.REGIONS.read([corpus.describer.required(example, roles.REGIONS.kind, corpus.job)])[0]
    regions = corpus.memoized("region vectors", graph.version, lambda: normalize(graph.vectors()[:, :WIDTH]))
    cosines = (graph.whitenings[0](own) @ regions.T)[:, rows]
    nearest = top(cosines.max(0), 3 * _PHOTOS)
    nearest = nearest[np.sort(np.unique(graph.owners[rows[nearest]], return_index=True)[1])[:_PHOTOS]]
    stored = corpus.storage.records(roles.PATCHES).get(graph.owners[rows[nearest]].tolist())
    nearest = nearest[np.isin(graph.owners[rows[nearest]], list(stored))]
    contents = graph.owners[rows[nearest]].tolist()
    weights = cosines.max(0)[nearest].clip(1e-3) ** 2 * (0.5 + graph.centrality[rows[nearest]])
    small = cell_weights(GRID[5:], _tokens(corpus, example).shape[:2])
    support = np.tensordot(cosines[5:, nearest] @ weights, small, 1) / small.sum(0)
    return contents, [tokens_in(stored[content]) for content in contents], weights, support
