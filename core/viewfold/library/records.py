"""From a network's output to stored records and back. Indexing and queries share this path."""

from collections.abc import Iterable, Mapping

import numpy as np

from viewfold.arrays import Array, Float32, normalize
from viewfold.library import stages
from viewfold.library.decoders import Prepared
from viewfold.networks.provider import Runner


def finish(prepared: Prepared, runners: Mapping[str, Runner]) -> dict[str, bytes]:
    """Run the networks that `prepared` has inputs for, and return every record by kind."""
    records = dict(prepared.records)
    for kind, network in stages.NETWORK_OF.items():
        if network in prepared.inputs:
            records[kind] = pack_vector(runners[network](prepared.inputs[network])[0])
    return records


def pack_vector(vector: Array) -> bytes:
    return normalize(vector).astype("<f2").tobytes()


def unpack_vectors(records: Iterable[bytes]) -> Float32:
    """(n, d) from one or more records."""
    records = list(records)
    return np.frombuffer(b"".join(records), "<f2").reshape(len(records), -1).astype(np.float32)
