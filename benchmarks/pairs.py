"""`match` against OpenCV's SIFT and its AffineFeature (ASIFT), on the reference PHOTOS and EVERYDAY sets.

Each side reads the two files and may use every core. Neither's start-up is counted.
"""

import itertools
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import common
import reference
from viewfold import Library
from viewfold.features.frames import project


def opencv(detector: cv2.Feature2D, a: Path, b: Path) -> np.ndarray | None:
    """As in OpenCV's own asift.py sample: FLANN and a ratio of 0.75. MAGSAC then does better than its RANSAC."""
    (here, first), (there, second) = (
        detector.detectAndCompute(cv2.imread(p, cv2.IMREAD_GRAYSCALE), None) for p in (a, b)
    )
    nearest = cv2.FlannBasedMatcher({"algorithm": 1, "trees": 5}, {}).knnMatch(first, second, 2)
    lines = np.array([here[m.queryIdx].pt + there[m.trainIdx].pt for m, n in nearest if m.distance < 0.75 * n.distance])
    return cv2.findHomography(lines[:, :2], lines[:, 2:], cv2.USAC_MAGSAC, 5.0)[0] if len(lines) > 4 else None


def aligned(
    estimate: Callable[[Path, Path], np.ndarray | None], cases: list[tuple], within: float
) -> tuple[str, float]:
    started, errors = time.perf_counter(), []
    for a, b, points in cases:
        if (found := estimate(a, b)) is not None:
            errors.append(np.median(np.linalg.norm(project(found, points[:, :2]) - points[:, 2:], axis=1)))
    return f"{sum(error < within for error in errors)} of {len(cases)}", time.perf_counter() - started


def on_grid(home: Path, pair: dict) -> tuple:
    grid = np.array(list(itertools.product(np.linspace(0.1, 0.9, 5), repeat=2))) * Image.open(home / pair["a"]).size
    return home / pair["a"], home / pair["b"], np.hstack([grid, project(np.array(pair["homography"]), grid)])


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("everyday", type=Path)
    parser.add_argument("--unrelated", type=int, default=200, help="how many pairs of each kind")
    options = parser.parse_args()
    photos, everyday, truth = options.photos, options.everyday, reference.truth(options.photos)
    extreme = [
        (everyday / p["a"], everyday / p["b"], np.array(p["points"])) for p in reference.truth(everyday)["pairs"]
    ]
    planar = [on_grid(photos, pair) for pair in truth["pairs"]]
    with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
        library.match(extreme[0][0], planar[0][0]), library.match(extreme[1][0], planar[5][0], method="dsm")
        rows = []
        for name, cases, within, detector in (
            ("extreme, ASIFT", extreme, 10, cv2.AffineFeature.create(cv2.SIFT.create())),
            ("planar, SIFT", planar, 5, cv2.SIFT.create()),
        ):
            ours = aligned(lambda a, b: library.match(a, b).homography, cases, within)
            theirs = aligned(lambda a, b, detector=detector: opencv(detector, a, b), cases, within)
            rows.append([name, *ours, *theirs, theirs[1] / ours[1]])
        common.table(["Pairs, peer", "Aligned", "Seconds", "Peer aligned", "Peer seconds", "Peer / ours"], *rows)
        for method in ("dsm", "dsm-vgg", "patches"):
            print(method, *aligned(lambda a, b, m=method: library.match(a, b, method=m).homography, planar, 5))

        chance, groups, nights = random.Random(1), truth["groups"], truth["search"]["night"]
        labelled = [name for name, group in groups.items() if group]
        drawn = (chance.sample(labelled, 2) for _ in itertools.count())
        sets = {
            "night and its day frame": [(q["image"], q["positive"][len(q["positive"]) // 2]) for q in nights],
            "unrelated": itertools.islice(
                ((a, b) for a, b in drawn if groups[a].split("/")[0] != groups[b].split("/")[0]), options.unrelated
            ),
            "of one kind": itertools.islice(
                (
                    (a, b)
                    for a, b in drawn
                    if groups[a] != groups[b] and groups[a].split("/")[0] == groups[b].split("/")[0] != "night"
                ),
                options.unrelated,
            ),
        }
        for name, pairs in sets.items():
            found = [library.match(photos / a, photos / b) for a, b in pairs]
            matched = [match for match in found if match.matched]
            by_patches = sum(match.method == "patches" for match in matched)
            print(f"{name}: {len(matched)} of {len(found)} match, {by_patches} by patches")
            print(*(f"  {m.photos[0].name} {m.photos[1].name} {m!r}" for m in matched if name[0] != "n"), sep="\n")


if __name__ == "__main__":
    main()
