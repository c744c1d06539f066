"""DSM's features on demand: the blobs in each channel of a convolutional network, at three scales."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from viewfold.library.extractors.base import Extractor, Records
from viewfold.networks import models

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.features.frames import Features
    from viewfold.photos.decode import Decoded

_PIXELS = 200_000
KINDS = {"dsm": "resnet50-regions-2", "dsm-vgg": "vgg16-regions-2"}  # by method
_MOST = dict(zip(KINDS.values(), (2048, 512), strict=True))


def features(tensors: Sequence["Array"], kind: str, *, query: bool) -> list["Features"]:
    from viewfold.features.mser import channel_features

    return channel_features(tensors, query=query, most=_MOST[kind])


def _prepare(photo: "Decoded", _: bool) -> list["Array"]:
    from viewfold.networks.inputs import for_cnn

    return [for_cnn(photo.image, _PIXELS / share) for share in (1, 2, 4)]


def _extractor(kind: str, network: models.Network) -> Extractor:
    def finish(outputs: list["Array"], _: object, query: bool) -> Records:
        from viewfold.library.extractors.records import pack_deep

        return {kind: pack_deep(features(outputs, kind, query=query))}

    return Extractor((kind,), None, _prepare, network, finish, _PIXELS)


EXTRACTORS = list(map(_extractor, KINDS.values(), (models.RESNET_MIDDLE, models.VGG)))
