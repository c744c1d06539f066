"""Maps over any photo, in the search worker: saliency, cut-outs and magnification."""

import io

import numpy as np
from PIL import Image

from viewfold.arrays import Array, Float32, normalize, top
from viewfold.attacks.magnification import magnify, suspicion
from viewfold.discovery import saliency
from viewfold.discovery.cutout import cut_out
from viewfold.discovery.salient_regions import cell_weights, region_steps
from viewfold.errors import ViewfoldError
from viewfold.library import records, region_graph, stages
from viewfold.library.decoders import Picture, naming
from viewfold.library.region_graph import GRID, WIDTH, tokens_in
from viewfold.library.search.request import Request

_PHOTOS = 20
_PATCH_REACH = 1.5  # cells each way from a matching token
Mapped = tuple[Float32, list[Array]]  # and the boxes at each iteration


def of_features(request: Request, network: str) -> Mapped:
    heat = saliency.crow_saliency(_activations(request)) if network == "resnet50" else _token_map(request)
    return heat, [step.boxes for step in region_steps(heat - heat.min())]


def class_regions(_: object, heat: Float32) -> list[Array]:
    """A map of pixels is first pooled into cells."""
    cells = np.asarray(Image.fromarray(heat).reduce(16)) if min(heat.shape) >= 128 else heat
    return [step.boxes for step in region_steps(cells)]


def of_objects(request: Request, network: str) -> Mapped:
    if network == "resnet50":
        graph, activations = request.corpus.regions(region_graph.CNN, request.job), _activations(request)
        rows = _others(request, graph)
        patches = graph.embed([saliency.patch_maxima(activations).reshape(-1, activations.shape[-1])])
        merits = graph.facts[rows, 5] ** 3 * graph.centrality[rows]
        heat = saliency.object_saliency(saliency.crow_saliency(activations), patches @ graph.vectors(rows).T, merits)
    else:
        _, others, weights, support = _neighbours(request)
        cosines = saliency.recurrence(_tokens(request), others)[0]
        heat = saliency.token_object_saliency(_token_map(request), cosines, weights, support)
    return heat, [step.boxes for step in region_steps(heat, threshold=0.35, power=1)]


def witnesses(request: Request, x: float, y: float) -> list[tuple[int, list[float], float]]:
    """For a point in fractions, the content, box and cosine of its match in each photo that votes, the best first."""
    contents, others, weights, _ = _neighbours(request)
    tokens, found = _tokens(request), []
    row, column = (min(int(place * size), size - 1) for place, size in zip((y, x), tokens.shape, strict=False))
    cosines, cells = (each.ravel() for each in saliency.recurrence(tokens[row : row + 1, column : column + 1], others))
    for number in top(cosines * weights, len(others)).tolist():
        shape = others[number].shape[:2]
        centre = np.array(np.unravel_index(cells[number], shape))[::-1] + 0.5
        box = (np.append(centre - _PATCH_REACH, centre + _PATCH_REACH) / np.tile(shape[::-1], 2)).clip(0, 1)
        found.append((contents[number], box.tolist(), float(cosines[number])))
    return found


def likeness(request: Request) -> list[Float32]:
    """For each of two photos, how well each token matches in the other, counting for more where it stands out."""
    a, b = (_tokens(request, number) for number in range(2))
    return [
        saliency.recurrence(one, [other])[0][0].clip(0) ** 3 * (0.1 + saliency.token_saliency(one))
        for one, other in ((a, b), (b, a))
    ]


def cutout(_: object, picture: Picture, heat: Array) -> bytes:
    image = Image.frombytes("RGB", (picture.width, picture.height), picture.rgb)
    image.putalpha(Image.fromarray(cut_out(np.asarray(image), heat)))
    image = Image.composite(
        image, Image.new("RGBA", image.size), image.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
    )
    image.crop(image.getbbox()).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def magnified(_: object, pictures: list[Picture], gain: float, plain: bool) -> list[Array]:
    given = [np.frombuffer(p.rgb, np.uint8).reshape(p.height, p.width, 3) / np.float32(255) for p in pictures]
    images = list(map(magnify, given))
    reach = max((float(np.quantile(np.abs(image), 0.99)) for image in images), default=0) + 1e-3
    if not plain:
        images = [image * suspicion(photo)[..., None] for image, photo in zip(images, given, strict=True)]
    return [(128 + 127 * gain * image / reach).clip(0, 255).astype(np.uint8) for image in images]


def _record(request: Request, kind: str, number: int = 0) -> bytes:
    """Unlike a search, this needs nothing of the library."""
    return request.describer.required(request.query.examples[number], kind, request.job)


def _tokens(request: Request, number: int = 0) -> Float32:
    return tokens_in({stages.PATCHES: _record(request, stages.PATCHES, number)})


def _token_map(request: Request) -> Float32:
    return saliency.token_saliency(_tokens(request))


def _activations(request: Request) -> Array:
    describer, image = request.describer, request.query.examples[0].image
    with naming(image):
        pixels = describer.decoders.prepare(str(image), [stages.SALIENT]).inputs["resnet50"][0]
    return describer.runner("resnet50", request.job)(pixels)


def _others(request: Request, graph: region_graph.RegionGraph) -> Array:
    """The regions in scope, less the photo's own."""
    allowed = request.allowed.copy()
    allowed[request.places(request.describe(()))] = False
    if not len(rows := np.flatnonzero(np.isin(graph.owners, request.corpus.universe.contents[allowed]))):
        raise ViewfoldError("Object saliency needs other photos to compare with, indexed to the full stage")
    return rows


def _neighbours(request: Request) -> tuple[list[int], list[Float32], Array, Array]:
    """The photos whose regions are nearest to any part of this one, their tokens and weights, and SigLIP's own map."""
    graph = request.corpus.regions(region_graph.TOKENS)
    rows, own = _others(request, graph), records.unpack_regions([_record(request, stages.SIGLIP)])[0]
    regions = request.corpus.kept("region vectors", graph.version, lambda: normalize(graph.vectors()[:, :WIDTH]))
    cosines = (graph.whitenings[0](own) @ regions.T)[:, rows]
    nearest = top(cosines.max(0), 3 * _PHOTOS)
    nearest = nearest[np.sort(np.unique(graph.owners[rows[nearest]], return_index=True)[1])[:_PHOTOS]]
    stored = request.corpus.storage.shelves[stages.PATCHES].get(graph.owners[rows[nearest]].tolist())
    nearest = nearest[np.isin(graph.owners[rows[nearest]], list(stored))]
    contents = graph.owners[rows[nearest]].tolist()
    weights = cosines.max(0)[nearest].clip(1e-3) ** 2 * (0.5 + graph.centrality[rows[nearest]])
    small = cell_weights(GRID[5:], _tokens(request).shape[:2])
    support = np.tensordot(cosines[5:, nearest] @ weights, small, 1) / small.sum(0)
    return contents, [tokens_in({stages.PATCHES: stored[content]}) for content in contents], weights, support
