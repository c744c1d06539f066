"""LOPQ against faiss's OPQ with IVF-PQ, on RootSIFT descriptors of the photos in FOLDER.

Both learn from the database, have the same number of cells, and search on one thread.
The queries come from photos that are not in the database.
"""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
from matplotlib.figure import Figure

import common
from viewfold.encoding.lopq import LopqIndex, train_quantizer
from viewfold.encoding.neighbours import nearest
from viewfold.features.sift import root_sift
from viewfold.photos import decode

CELLS, QUERIES, PROBES = 256, 4000, (1, 2, 4, 8, 16, 32)


def descriptors(folder: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    def describe(path: Path) -> np.ndarray:
        grey = decode.resize(decode.decode(path, 300_000).image.convert("L"), 300_000)
        return root_sift(np.asarray(grey), 2000).descriptors

    random, parts = np.random.default_rng(0), []
    paths = iter(random.permutation(common.photos_in(folder)))
    with ThreadPoolExecutor(2) as pool:
        queries = random.permutation(np.vstack(list(pool.map(describe, itertools.islice(paths, 100)))))[:QUERIES]
        while sum(map(len, parts)) < count and (batch := list(itertools.islice(paths, 50))):
            parts += pool.map(describe, batch)
    return queries, np.vstack(parts)[:count]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--plot", type=Path)
    options, threads, rows = parser.parse_args(), faiss.omp_get_max_threads(), []
    queries, base = descriptors(options.folder, options.count)
    truth = np.concatenate([nearest(block, base, 1, exact_below=len(base) + 1)[0] for block in np.split(queries, 20)])
    axes = (figure := Figure((6.5, 4), layout="constrained")).subplots()
    for size, dashes in ((8, "-"), (16, "--")):
        faiss.omp_set_num_threads(threads)
        peer = faiss.index_factory(base.shape[1], f"OPQ{size},IVF{CELLS},PQ{size}np")
        peer.train(base)
        peer.add(base)
        (ours := LopqIndex(train_quantizer(base, CELLS, size))).add(np.arange(len(base)), base)
        books = ours.quantizer.rotations.nbytes + ours.quantizer.books.nbytes
        print(f"{len(base):,} codes take {len(base) * size / 1e6:.0f} MB, and LOPQ's codebooks {books / 1e6:.0f} MB")
        faiss.omp_set_num_threads(1)
        for probes in PROBES:
            faiss.extract_index_ivf(peer).nprobe = probes
            searches = functools.partial(ours.search, queries, 1, probes), functools.partial(peer.search, queries, 1)
            recalls = [100 * float(np.mean(search()[ids] == truth)) for ids, search in enumerate(searches)]
            times = [1000 * common.seconds(search, 3) / len(queries) for search in searches]
            rows.append([8 * size, probes, *recalls, *times, times[0] / times[1]])
        for column, (name, colour) in enumerate((("LOPQ", "#2f6fe0"), ("OPQ, IVF-PQ", "#d9822b"))):
            x, y = np.array(rows[-len(PROBES) :]).T[[4 + column, 2 + column]]
            axes.semilogx(x, y, dashes, marker="o", color=colour, label=f"{name}, {8 * size} bits")
    common.table(["Bits", "Cells visited", "LOPQ recall@1", "faiss recall@1", "LOPQ ms", "faiss ms", "Ratio"], *rows)
    axes.set(xlabel="Milliseconds a query", ylabel="Recall@1 (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    if options.plot:
        figure.savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
