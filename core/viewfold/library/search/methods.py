"""Every ranking method, registered once: its name, what it does, its function, and what must be made for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from viewfold.errors import ViewfoldError
from viewfold.library.extractors import roles
from viewfold.library.search.encoding_names import SHALLOW, is_encoding
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.objects import worker as objects
    from viewfold.library.scenes import worker as scenes
    from viewfold.library.search import default, encodings, rankings
    from viewfold.library.search.request import Ranking, Request
else:
    objects, scenes = (Remote(f"viewfold.library.{name}.worker") for name in ("objects", "scenes"))
    default, encodings, rankings = (
        Remote(f"viewfold.library.search.{n}") for n in ("default", "encodings", "rankings")
    )

DEFAULT = "auto"


@dataclass(frozen=True)
class Method:
    """It `needs` a kind of record that no stage of indexing makes."""

    description: str
    rank: Callable[["Request"], "Ranking"]
    needs: str | None = None


_REGISTERED = {
    DEFAULT: Method("Every signal, weighed for the query, then verified and diffused", default.rank),
    "dinov2": Method("DINOv2-S's class token", rankings.by_vectors),
    "dinov2-base": Method("DINOv2-B's class token", rankings.by_vectors),
    "siglip": Method("SigLIP-B's vector", rankings.by_vectors),
    "both": Method("SigLIP's and DINOv2's vectors, joined", rankings.by_both),
    "mac": Method("ResNet-50, max pooling", rankings.by_vectors, roles.POOLED),
    "gem": Method("ResNet-50, generalised-mean pooling", rankings.by_vectors, roles.POOLED),
    "rmac": Method("ResNet-50, regional max pooling", rankings.by_vectors, roles.POOLED),
    "bow": Method("Bag of RootSIFT words with tf-idf", rankings.by_words),
    "he": Method("Hamming embedding", rankings.by_words),
    "asmk": Method("ASMK* on RootSIFT", rankings.by_words),
    "asmk-float": Method("ASMK on RootSIFT, not binarised", rankings.by_words),
    "asmk-across": Method("ASMK* aggregated across images", rankings.by_words),
    "asmk-patches": Method("ASMK* on DINOv2's patch tokens", rankings.by_words),
    "hpm": Method("ASMK*, re-ranked by Hough pyramid matching", partial(rankings.by_geometry, pyramid=True)),
    "fsm": Method("ASMK*, re-ranked by fast spatial matching", rankings.by_geometry),
    "dsm": Method("Both vectors, verified by deep spatial matching on ResNet-50, then diffused", rankings.by_channels),
    "dsm-vgg": Method("Both vectors, verified by deep spatial matching on VGG16, then diffused", rankings.by_channels),
    "scenes": Method("Scene maps, by ASMK* and fast spatial matching; a scene's photos rank together", scenes.rank),
    "objects": Method("Both networks, pooled over discovered regions", objects.rank),
    "objects-cnn": Method(
        "ResNet-50, max-pooled over discovered regions", partial(objects.rank, cnn=True), roles.SALIENT
    ),
    "binary": Method("Both vectors as 1,024 bits, by Hamming distance", rankings.by_bits),
    "aqe": Method("Both vectors, with average query expansion", rankings.by_expansion),
    "diffusion": Method("Global diffusion, by conjugate gradient", partial(rankings.by_filter, "diffusion")),
    "fsr": Method("Fast spectral ranking", partial(rankings.by_filter, "fsr")),
    "hybrid": Method("Hybrid diffusion", partial(rankings.by_filter, "hybrid")),
    "regional": Method("Regional matching", partial(rankings.by_regions, "matching")),
    "regional-diffusion": Method(
        "Regional diffusion with generalized max pooling", partial(rankings.by_regions, "diffusion")
    ),
    "truncated": Method("Regional diffusion on a shortlist", partial(rankings.by_regions, "truncated")),
}
METHODS = {name: method.description for name, method in _REGISTERED.items()} | SHALLOW


def added(name: str) -> str:
    return "A model from Hugging Face or a folder" if name.startswith("hf:") else "Your own vectors"


def is_method(name: str) -> bool:
    return name in _REGISTERED or is_encoding(name)


def called(name: str) -> Method:
    if not is_method(name):
        raise ViewfoldError(f"The method must be one of {', '.join(METHODS)}, not {name!r}")
    return _REGISTERED.get(name) or Method(name, encodings.rank)
