"""The bytes of each kind of record. The formats are listed in docs/library.md."""

import functools
from collections.abc import Iterable

import numpy as np

from viewfold.arrays import Array, Float32, UInt8, normalize, pack_bits, unpack_bits
from viewfold.features.frames import Features, similarity_frames

PATCH_BITS, _SALIENT_WIDTH = 256, 2048
# Two bits a RootSIFT component, set one after the other, so that Hamming distance is distance in levels.
_SIFT_THRESHOLDS, _SIFT_LEVELS = (0.045, 0.1), np.array([0.02, 0.07, 0.155], np.float32)
_SIFT = np.dtype([("x", "<u2"), ("y", "<u2"), ("radius", "u1"), ("angle", "u1"), ("code", "<u8", 4)])
_DEEP = np.dtype([("frame", "<f2", (2, 3)), ("channel", "<u2")])


def pack_vector(vectors: Array) -> bytes:
    return normalize(vectors).astype("<f2").tobytes()


def unpack_vectors(records: Iterable[bytes], width: int | None = None) -> Float32:
    """(n, d), or with `width` the first so many numbers of each record."""
    parts = [record[: width and 2 * width] for record in records]
    return np.frombuffer(b"".join(parts), "<f2").reshape(len(parts), -1).astype(np.float32)


def pack_regions(vectors: Array) -> bytes:
    """The whole picture's vector, then each region's difference from it in two bits a number."""
    unit = normalize(vectors)
    differences = _spread(unit[1:] - unit[0])
    deviations = differences.std(1, keepdims=True) + 1e-7
    levels = (np.floor(differences / deviations).clip(-2, 1) + 2).astype(np.uint8).reshape(len(differences), -1, 4)
    packed = np.zeros(len(levels), _region(unit.shape[1]))
    packed["deviation"], packed["levels"] = deviations[:, 0], levels @ np.array([1, 4, 16, 64], np.uint8)
    return pack_vector(unit[0]) + packed.tobytes()


def unpack_regions(records: Iterable[bytes], width: int) -> Float32:
    """(n, regions, d), the whole picture first."""
    records = list(records)
    whole = unpack_vectors(records, width)[:, None]
    packed = np.frombuffer(b"".join(record[2 * width :] for record in records), _region(width))
    values = ((np.arange(256)[:, None] >> [0, 2, 4, 6] & 3) - 1.5).astype(np.float32)
    differences = _spread(values[packed["levels"]].reshape(len(packed), -1)) * packed["deviation"][:, None]
    return np.concatenate([whole, whole + differences.reshape(len(records), -1, width)], 1)


def _region(width: int) -> np.dtype[np.void]:
    return np.dtype([("deviation", "<f2"), ("levels", "u1", width // 4)])


def _spread(vectors: Float32) -> Float32:
    """The orthogonal DCT-IV, its own inverse, which shares the few very large components out among all."""
    from scipy.fft import dct

    return np.asarray(dct(vectors, 4, norm="ortho"), np.float32)


def pack_patches(tokens: Array, rows: int, columns: int, bits: int = PATCH_BITS) -> bytes:
    return _size(columns, rows) + pack_bits(tokens[:, :bits] > 0).tobytes()


def unpack_patches(record: bytes) -> Features:
    """In units of one patch."""
    size, codes = _split(record, np.dtype("<u8"))
    return Features(_grid(*size), codes.reshape(size[0] * size[1], -1).copy(), size)


@functools.lru_cache(64)
def _grid(columns: int, rows: int) -> Float32:
    y, x = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
    return similarity_frames(x, y, np.full(len(x), 0.5), np.zeros(len(x)))


def patch_descriptors(record: bytes) -> Float32:
    return unpack_bits(unpack_patches(record).descriptors).astype(np.float32)


def pack_sift(features: Features) -> bytes:
    packed, (cosine, sine) = np.zeros(len(features), _SIFT), features.frames[:, :, 0].T
    packed["x"], packed["y"] = np.round((features.points / features.size).clip(0, 1) * 65535).T
    packed["radius"] = np.round(24 * np.log2(np.hypot(cosine, sine)) + 24).clip(0, 255)
    packed["angle"] = np.round(np.arctan2(sine, cosine) * 128 / np.pi) % 256
    found = features.descriptors
    packed["code"] = found if found.dtype == np.uint64 else pack_bits(np.hstack([found > t for t in _SIFT_THRESHOLDS]))
    return _size(*features.size) + packed.tobytes()


def unpack_sift(record: bytes) -> Features:
    (width, height), packed = _split(record, _SIFT)
    x, y, radius, angle = (packed[name].astype(np.float32) for name in ("x", "y", "radius", "angle"))
    frames = similarity_frames(
        x * (width / 65535), y * (height / 65535), np.exp2(radius / 24 - 1), angle * (np.pi / 128)
    )
    return Features(frames, packed["code"].copy(), (width, height))


def sift_descriptors(record: bytes) -> Float32:
    """RootSIFT again, roughly, which is enough to learn a vocabulary without the originals."""
    bits = unpack_bits(_split(record, _SIFT)[1]["code"])
    return normalize(_SIFT_LEVELS[bits[:, :128] + bits[:, 128:]])


def pack_deep(scales: Iterable[Features]) -> bytes:
    parts = []
    for features in scales:
        packed = np.zeros(len(features), _DEEP)
        packed["frame"], packed["channel"] = features.frames, features.descriptors
        parts.append(len(features).to_bytes(4, "little") + _size(*features.size) + packed.tobytes())
    return b"".join(parts)


def unpack_deep(record: bytes) -> list[Features]:
    scales = []
    while record:
        end = 12 + _DEEP.itemsize * int.from_bytes(record[:4], "little")
        (size, packed), record = _split(record[4:end], _DEEP), record[end:]
        scales.append(Features(packed["frame"].astype(np.float32), packed["channel"].copy(), size))
    return scales


def pack_salient(regions: Array, vectors: list[Array]) -> bytes:
    return np.hstack([regions, normalize(np.reshape(vectors, (-1, _SALIENT_WIDTH)))]).astype("<f2").tobytes()


def unpack_salient(record: bytes) -> tuple[Float32, Float32]:
    rows = np.frombuffer(record, "<f2").reshape(-1, 6 + _SALIENT_WIDTH).astype(np.float32)
    return rows[:, :6], rows[:, 6:]


def unpack_peak(record: bytes, unit: int) -> tuple[float, float, float]:
    """One channel's maximum, and its x and y in fractions."""
    x, y = record[len(record) // 2 + 2 * unit :][:2]
    return float(np.frombuffer(record, "<f2", 1, 2 * unit)[0]), (x + 0.5) / 256, (y + 0.5) / 256


def look_different(*thumbnails: bytes) -> bool:
    """Whether two thumbnails of one file differ by more than decoding it at another size would explain."""
    import cv2

    first, second = (cv2.resize(unpack_thumbnail(each), (16, 16), interpolation=cv2.INTER_AREA) for each in thumbnails)
    return bool(cv2.absdiff(first, second).mean() > 2)


def unpack_thumbnail(record: bytes) -> UInt8:
    """(height, width, 3) in RGB."""
    import cv2

    return np.asarray(cv2.imdecode(np.frombuffer(record, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)


def _size(width: float, height: float) -> bytes:
    return np.array([width, height], "<u4").tobytes()


def _split(record: bytes, entry: np.dtype[np.generic]) -> tuple[tuple[int, int], Array]:
    width, height = np.frombuffer(record, "<u4", 2).tolist()
    return (width, height), np.frombuffer(record, entry, offset=8)
