"""What an attack on search is to do to a network's output. It passes between processes, so it needs no torch."""

from typing import NamedTuple

from viewfold.arrays import Float32
from viewfold.encoding.whitening import Whitening
from viewfold.networks.models import Network


class Pull(NamedTuple):
    """`towards` some things and `away` from others, a row each."""

    towards: Float32
    away: Float32


class Aim(NamedTuple):
    """`photos` pull on the whole photo's vector, after their `whitening`.

    `words` are embedded labels in logits, of which one of the first is to fit it best. Its patch tokens are to be
    unlike `patches`, the signs (t, bits) of a photo's.
    """

    network: Network
    whitening: Whitening | None = None
    photos: Pull | None = None
    words: Pull | None = None
    patches: Float32 | None = None
