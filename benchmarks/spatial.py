"""HPM against OpenCV's RANSAC for a similarity, on the same correspondences of the reference PHOTOS' pairs."""

import functools
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import common
import reference
from viewfold.features.sift import root_sift
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.hpm import hough_pyramid_matching


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("photos", type=Path)
    photos = parser.parse_args().photos
    features = functools.cache(lambda name: root_sift(np.asarray(Image.open(photos / name).convert("L")), 2000))
    listed = reference.truth(photos)["pairs"]
    sets = {
        "same scene": [(pair["a"], pair["b"]) for pair in listed],
        "unrelated": [(pair["a"], other["b"]) for pair, other in zip(listed, listed[5:] + listed[:5], strict=True)],
    }
    rows = []
    for name, pairs in sets.items():
        for ratio in (0.8, 0.9, 1.0):
            totals = np.zeros(4)
            for first, second in pairs:
                found = by_distinctive(features(first), features(second), ratio=ratio)
                points = [np.ascontiguousarray(frames[:, :, 2]) for frames in (found.a, found.b)]
                works = (
                    functools.partial(hough_pyramid_matching, found, max(features(second).size)),
                    functools.partial(fast_spatial_matching, found, 3.0),
                    functools.partial(cv2.estimateAffinePartial2D, *points, method=cv2.RANSAC),
                )
                totals += [len(found), *(1000 * common.seconds(work, 7) for work in works)]
            count, hpm, fsm, ransac = (totals / len(pairs)).tolist()
            rows.append([name, ratio, round(count), hpm, fsm, ransac, ransac / hpm])
    common.table(["Pairs", "Ratio test", "Correspondences", "HPM ms", "FSM ms", "RANSAC ms", "RANSAC / HPM"], *rows)


if __name__ == "__main__":
    main()
