"""Finding trips from the times and positions of photos."""

import math

import numpy as np

from viewfold.arrays import Array, Bool, Int64
from viewfold.discovery.geography import EARTH, geo_clusters, to_space

_HOUR, _DAY, _MONTH = 3600, 86_400, 2_629_800
_HOME_RADIUS = 40_000
_MONTHS_AT_HOME = 5  # with a photo, of the thirteen around
_PAUSE_AWAY, _PAUSE_AT_HOME = 3 * _DAY, 3 * _HOUR
_FASTEST = 300  # metres a second
_CLOCKS_DIFFER = 2 * _HOUR
_FEWEST_PHOTOS, _FEWEST_ON_A_WALK, _SHORTEST_WALK = 3, 5, 500


def find_trips(seconds: Array, positions: Array) -> list[Int64]:
    """The photos of each trip in order, the earliest trip first, from their times (n,) and `positions` (n, 2).

    A trip is a run of photos away from home, or a walk at home that gets somewhere. Two cameras
    that are too far apart to be travelling together make two trips.
    """
    home, points = _at_home(seconds, positions).tolist(), to_space(positions)
    times, places = seconds.tolist(), points.tolist()
    runs: list[list[int]] = []
    going: list[list[int]] = []
    for photo in np.argsort(seconds, kind="stable").tolist():
        going = [r for r in going if times[photo] - times[r[-1]] <= (_PAUSE_AT_HOME if home[r[-1]] else _PAUSE_AWAY)]
        gaps = [(math.dist(places[photo], places[run[-1]]), number) for number, run in enumerate(going)]
        reachable = [
            (gap, number)
            for gap, number in gaps
            if gap <= _FASTEST * (times[photo] - times[going[number][-1]] + _CLOCKS_DIFFER)
        ]
        run = going.pop(min(reachable)[1]) if reachable else []
        if not run or home[run[-1]] != home[photo]:
            runs.append(run := [])
        run.append(photo)
        going.append(run)
    return [
        np.array(run)
        for run in runs
        if len(run) >= (_FEWEST_ON_A_WALK if home[run[0]] else _FEWEST_PHOTOS)
        and (not home[run[0]] or np.linalg.norm(np.ptp(points[run], axis=0)) >= _SHORTEST_WALK)
    ]


def _at_home(seconds: Array, positions: Array) -> Bool:
    """Home is wherever photos are taken month after month, so it may move over the years."""
    months = (seconds // _MONTH).astype(np.int64)
    keys = geo_clusters(positions, _HOME_RADIUS).owners * 1_000_000 + months
    seen = np.unique(keys)
    return np.searchsorted(seen, keys + 6, "right") - np.searchsorted(seen, keys - 6) >= _MONTHS_AT_HOME


def route_length(positions: Array, jitter: float = 30) -> float:
    """Metres along the route, not counting wanderings of the fix within `jitter`."""
    corners = to_space(positions[:1]).tolist()
    for point in to_space(positions).tolist():
        if math.dist(point, corners[-1]) > jitter:
            corners.append(point)
    chords = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    return float(2 * EARTH * np.arcsin(np.minimum(chords / (2 * EARTH), 1)).sum())
