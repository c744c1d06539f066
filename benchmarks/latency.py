"""Warm searches of an indexed LIBRARY through `Library.search`, against one stock float32 forward pass."""

import functools
import statistics
from pathlib import Path

import common
import stock
from viewfold import Library


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("outside", type=Path, help="a folder of at least 80 photos that are not in the library")
    options = parser.parse_args()
    outside, passes = common.photos_in(options.outside), {}
    with Library(options.library) as library:
        library.prepare_search()
        inside = library.photos()[:: len(library.photos()) // 80]
        cases = {  # No photo is asked twice, since a repeated query is remembered.
            "Library photo, first results": (inside[0:80:2], False, "dinov2"),
            "Library photo, full answer": (inside[1:80:2], True, "dinov2"),
            "Outside photo, first results": (outside[0:80:2], False, "siglip"),
            "Outside photo, full answer": (outside[1:80:2], True, "siglip"),
        }
        times = {
            name: statistics.median(common.seconds(functools.partial(library.search, p, refine=refine)) for p in photos)
            for name, (photos, refine, _) in cases.items()
        }
        words = common.seconds(lambda: library.search(text="a dog on a beach"), 15)
    for name in ("dinov2", "siglip"):
        prepare, forward = stock.load(name)
        passes[name] = common.seconds(functools.partial(forward, prepare(outside[0])), 15)
    rows = [
        [name, 1000 * times[name], peer, 1000 * passes[peer], times[name] / passes[peer]]
        for name, (*_, peer) in cases.items()
    ]
    common.table(["Search", "ms", "Stock pass", "Its ms", "Ratio"], *rows, ["Words", 1000 * words, "", "", ""])


if __name__ == "__main__":
    main()
