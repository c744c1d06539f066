"""Locally optimized product quantization (Kalantidis and Avrithis 2014; thesis chapter 6)."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from viewfold.arrays import Array, Float32, Int64, UInt8
from viewfold.compiled import summing_kernel
from viewfold.encoding.neighbours import grouped, kmeans, nearest

_POINTS_A_CENTROID = 4  # A cell with fewer borrows residuals from the others.


def allocate_eigenvalues(variances: Array, subspaces: int) -> Int64:
    """An order of the axes that balances the subspaces: each in turn, from the largest, joins the one with the
    smallest product that is not full."""
    logs, room = np.log(np.maximum(variances, 1e-9 * variances.max() + 1e-30)), len(variances) // subspaces
    members, totals = [list[int]() for _ in range(subspaces)], np.zeros(subspaces)
    for axis in np.argsort(-variances, kind="stable").tolist():
        members[chosen := int(totals.argmin())].append(axis)
        totals[chosen] += logs[axis] - logs.min() if len(members[chosen]) < room else np.inf
    return np.concatenate(members)


@dataclass(frozen=True)
class Quantizer:
    """For each of p parts of a vector (1, or 2 for a multi-index) and each of its K cells: `centroids` (p, K, d),
    `rotations` (p, K, d, d) with an axis a row, and `books` (p, K, d, k), where subspace j has rows j d/m onwards."""

    centroids: Float32
    rotations: Float32
    books: Float32
    subspaces: Array  # (1,): m, for each part

    def encode(self, vectors: Array) -> tuple[Int64, UInt8]:
        """Each vector's cell, and its code (n, p m)."""
        cells, codes = np.zeros(len(vectors), np.int64), []
        for part, piece in enumerate(np.hsplit(vectors, len(self.centroids))):
            owners, code = (
                nearest(piece, self.centroids[part], 1)[0][:, 0],
                np.empty((len(piece), self.subspaces[0]), np.uint8),
            )
            for cell, rows in grouped(owners):
                rotated = (piece[rows] - self.centroids[part, cell]) @ self.rotations[part, cell].T
                pairs = zip(
                    np.hsplit(rotated, code.shape[1]), np.vsplit(self.books[part, cell], code.shape[1]), strict=True
                )
                code[rows] = np.hstack([nearest(sub, book.T, 1)[0] for sub, book in pairs])
            cells = cells * self.centroids.shape[1] + owners
            codes.append(code)
        return cells, np.hstack(codes)

    def decode(self, cells: Int64, codes: UInt8) -> Float32:
        parts, count, width = self.centroids.shape
        pieces = []
        for part, (owners, code) in enumerate(
            zip(np.unravel_index(cells, (count,) * parts), np.hsplit(codes, parts), strict=True)
        ):
            rotated = self.books[part, owners[:, None], np.arange(width), np.repeat(code, width // code.shape[1], 1)]
            pieces.append(self.centroids[part, owners] + np.einsum("ni,nij->nj", rotated, self.rotations[part, owners]))
        return np.hstack(pieces)


def train_quantizer(
    vectors: Array, cells: int, subspaces: int, *, multi: bool = False, centroids: int = 256, rotate: bool = True
) -> Quantizer:
    """A code has `subspaces` bytes. One cell gives OPQ, and without `rotate` PQ."""
    parts = 2 if multi else 1
    if vectors.shape[1] % subspaces or subspaces % parts or not len(vectors):
        raise ValueError(f"{len(vectors)} vectors of {vectors.shape[1]} numbers cannot make codes of {subspaces} bytes")
    width, subspaces, random = vectors.shape[1] // parts, subspaces // parts, np.random.default_rng(0)
    shapes = (width,), (width, width), (width, centroids)
    found = Quantizer(*(np.zeros((parts, cells, *shape), np.float32) for shape in shapes), np.array([subspaces]))  # type: ignore[call-arg]
    for part, piece in enumerate(np.hsplit(vectors, parts)):
        found.centroids[part] = kmeans(piece, cells)
        owners = nearest(piece, found.centroids[part], 1)[0][:, 0]
        members = dict(grouped(owners))
        for cell in range(cells):
            rows = members.get(cell, owners[:0])
            rows = np.append(rows, random.integers(0, len(piece), max(_POINTS_A_CENTROID * centroids - len(rows), 0)))
            residuals = piece[rows] - found.centroids[part, owners[rows]]
            variances, axes = np.linalg.eigh(residuals.T @ residuals)
            rotation = found.rotations[part, cell] = (
                axes.T[allocate_eigenvalues(variances, subspaces)] if rotate else np.eye(width)
            )
            found.books[part, cell] = np.vstack(
                [kmeans(sub, centroids, 6).T for sub in np.hsplit(residuals @ rotation.T, subspaces)]
            )
    return found


class LopqIndex:
    """Codes sorted by cell, each with the id that it was added under."""

    def __init__(self, quantizer: Quantizer) -> None:
        self.quantizer, (parts, cells, _) = quantizer, quantizer.centroids.shape
        self._ids, self._codes = np.zeros(0, np.int64), np.zeros((0, parts * quantizer.subspaces[0]), np.uint8)
        self._starts = np.zeros(cells**parts + 1, np.int64)

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, ids: Array, vectors: Array) -> None:
        cells, codes = self.quantizer.encode(vectors)
        order = np.argsort(cells, kind="stable")
        places = self._starts[cells[order] + 1]
        self._ids, self._codes = (
            np.insert(self._ids, places, ids[order]),
            np.insert(self._codes, places, codes[order], 0),
        )
        self._starts = self._starts + np.append(0, np.bincount(cells, minlength=len(self._starts) - 1).cumsum())

    def remove(self, ids: Array) -> None:
        kept = ~np.isin(self._ids, ids)
        self._ids, self._codes, self._starts = (
            self._ids[kept],
            self._codes[kept],
            np.append(0, kept.cumsum())[self._starts],
        )

    def search(self, queries: Array, count: int, probes: int) -> tuple[Int64, Float32]:
        """The ids and estimated squared distances (n, count) from the `probes` nearest cells. -1 pads a short list."""
        q = self.quantizer
        found, distances = _search(
            np.ascontiguousarray(queries, np.float32),
            q.centroids,
            q.rotations,
            q.books,
            self._starts,
            self._codes,
            count,
            probes,
        )
        return np.append(self._ids, -1)[found], distances

    def to_arrays(self) -> dict[str, Array]:
        return vars(self.quantizer) | {"ids": self._ids, "codes": self._codes, "starts": self._starts}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "LopqIndex":
        index = cls(Quantizer(*(arrays[field.name] for field in fields(Quantizer))))
        index._ids, index._codes, index._starts = arrays["ids"], arrays["codes"], arrays["starts"]
        return index


@summing_kernel
def _search(
    queries: Float32,
    centroids: Float32,
    rotations: Float32,
    books: Float32,
    starts: Int64,
    codes: UInt8,
    count: int,
    probes: int,
) -> tuple[Int64, Float32]:
    parts, cells, width = centroids.shape
    each = codes.shape[1] // parts
    found, best = np.full((len(queries), count), -1), np.full((len(queries), count), np.inf, np.float32)
    tables, made = np.empty((parts, cells, each, books.shape[3]), np.float32), np.full((parts, cells), -1)
    coarse = np.zeros((2, cells), np.float32)
    for number, query in enumerate(queries):
        for part in range(parts):
            piece = query[part * width :]
            for cell in range(cells):
                square = np.float32(0)
                for axis in range(width):
                    square += (piece[axis] - centroids[part, cell, axis]) ** 2
                coarse[part, cell] = square
        for first, second in _multi_sequence(coarse[0], coarse[1, : cells ** (parts - 1)], probes):
            cell = first * cells ** (parts - 1) + second
            if starts[cell] == starts[cell + 1]:
                continue
            for part in range(parts):  # Lazily: a rotation serves every cell of its row or column.
                own = second if part else first
                if made[part, own] != number:
                    residual = query[part * width : (part + 1) * width] - centroids[part, own]
                    _fill_table(residual, rotations[part, own], books[part, own], tables[part, own])
                    made[part, own] = number
            _scan(
                codes, starts[cell], starts[cell + 1], tables[0, first], tables[-1, second], found[number], best[number]
            )
    return found, best


@summing_kernel
def _multi_sequence(rows: Float32, columns: Float32, count: int) -> list[tuple[int, int]]:
    """The `count` pairs with the smallest sums, in order (Babenko and Lempitsky 2012)."""
    down, across = np.argsort(rows), np.argsort(columns)
    heap, pairs = [(rows[down[0]] + columns[across[0]], 0, 0)], [(0, 0)][:0]
    while heap and len(pairs) < count:
        _, i, j = heapq.heappop(heap)
        pairs.append((down[i], across[j]))
        if j == 0 and i + 1 < len(down):
            heapq.heappush(heap, (rows[down[i + 1]] + columns[across[0]], i + 1, 0))
        if j + 1 < len(across):
            heapq.heappush(heap, (rows[down[i]] + columns[across[j + 1]], i, j + 1))
    return pairs


@summing_kernel
def _fill_table(residual: Float32, rotation: Float32, book: Float32, table: Float32) -> None:
    table[:] = 0
    for axis in range(len(residual)):
        rotated, row, values = np.float32(0), table[axis * len(table) // len(residual)], book[axis]
        for other in range(len(residual)):
            rotated += rotation[axis, other] * residual[other]
        for centroid in range(len(row)):
            row[centroid] += (values[centroid] - rotated) ** 2


@summing_kernel
def _scan(codes: UInt8, start: int, stop: int, first: Float32, second: Float32, found: Int64, best: Float32) -> None:
    each, worst = len(first), best[-1]
    for row in range(start, stop):
        code, distance, subspace = codes[row], np.float32(0), 0
        while subspace + 4 <= each and distance < worst:  # Most codes are out of the running by half way.
            distance += (first[subspace, code[subspace]] + first[subspace + 1, code[subspace + 1]]) + (
                first[subspace + 2, code[subspace + 2]] + first[subspace + 3, code[subspace + 3]]
            )
            subspace += 4
        while subspace < len(code) and distance < worst:
            distance += first[subspace, code[subspace]] if subspace < each else second[subspace - each, code[subspace]]
            subspace += 1
        if distance < worst:
            place = len(best) - 1
            while place and best[place - 1] > distance:
                best[place], found[place] = best[place - 1], found[place - 1]
                place -= 1
            best[place], found[place] = distance, row
            worst = best[-1]
