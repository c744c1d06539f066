"""Suggestions and the map on a library generated from the real, fully indexed LIBRARY.

Suggestions are timed against scikit-learn's LinearSVC refitted on every photo's SigLIP vector, whitened to 256 numbers.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

import common
import generated
from viewfold import Library
from viewfold.library import spaces
from viewfold.library.storage import Storage


def suggestions(library: Library) -> None:
    photos = library.photos(limit=1)
    library.add_tag("tag", photos)
    library.suggest("tag")
    times = []
    for _ in range(7):
        question = library.suggest("tag").questions[0].photo
        photos.append(question)
        times.append(common.seconds(lambda: (library.add_tag("tag", photos[-1]), library.suggest("tag", top=300))))
    storage = Storage(library.folder, durable=False)
    space = spaces.Space(spaces.SIGLIP, storage.shelves[spaces.SIGLIP.kind], storage.derived)
    space.refresh()
    vectors, labels = (
        space.vectors(np.arange(len(space.contents))),
        np.isin(space.contents, [p.content for p in photos]),
    )
    peer = common.seconds(lambda: LinearSVC(class_weight="balanced").fit(vectors, labels).decision_function(vectors), 3)
    ours = statistics.median(times)
    common.table(["Answer and refresh, ms", "LinearSVC, ms", "Ratio"], [1000 * ours, round(1000 * peer), peer / ours])


def markers(library: Library) -> None:
    rows, photo = [], library.photos(limit=1)[0]
    print(f"Opening the map: {common.seconds(library.map_extent):.2f} s; trips: {common.seconds(library.trips):.2f} s")
    for zoom in (2, 6, 10, 14, 18):
        half = 360 * 1280 / 256 / 2**zoom / 2
        views = [
            (photo.lat - half / 2, lon - half, photo.lat + half / 2, lon + half)
            for lon in photo.lon + half * np.arange(6) / 9
        ]
        times = [1000 * common.seconds(lambda view=view, zoom=zoom: library.map_part(view, zoom)) for view in views]
        rows.append([zoom, len(library.map_part(views[0], zoom).markers), times[0], statistics.median(times[1:])])
    common.table(["Zoom", "Markers sent", "First view, ms", "Panning, ms"], *rows)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="generate it here, unless it is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder := options.keep or Path(scratch, "library")).exists():
            generated.generate(options.library, folder, options.count)
        with Library(folder) as library:
            suggestions(library)
            markers(library)


if __name__ == "__main__":
    main()
