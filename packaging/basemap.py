#!/usr/bin/env python3
"""Make the offline base map from Natural Earth's countries, as the npm package world-atlas has them.

python3 packaging/basemap.py countries-50m.json

The result is a list of rings. Each is longitude and latitude in 1/200 of a degree, and then the
steps from there. A ring that crosses the date line carries on past 180 degrees.
"""

import itertools
import json
import sys
from pathlib import Path

TARGET = Path(__file__).parents[1] / "resources/viewfold_resources/basemap.json"
UNIT = 200


def main() -> None:
    topology = json.loads(Path(sys.argv[1]).read_bytes())
    (scale_x, scale_y), (left, bottom) = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [
        [
            (round(UNIT * (left + scale_x * x)), round(UNIT * (bottom + scale_y * y)))
            for x, y in zip(*map(itertools.accumulate, zip(*arc, strict=True)), strict=True)
        ]
        for arc in topology["arcs"]
    ]
    rings, turn = [], 360 * UNIT
    for country in topology["objects"]["countries"]["geometries"]:
        for polygon in [country["arcs"]] if country["type"] == "Polygon" else country["arcs"]:
            for ring in polygon:
                points = [point for number in ring for point in (arcs[number] if number >= 0 else arcs[~number][::-1])]
                steps = [
                    ((x2 - x1 + turn // 2) % turn - turn // 2, y2 - y1)
                    for (x1, y1), (x2, y2) in itertools.pairwise(points)
                    if (x1, y1) != (x2, y2)
                ]
                if around := sum(x for x, _ in steps):  # Antarctica is closed through the pole.
                    steps += [(0, -90 * UNIT - points[0][1]), (-around, 0)]
                rings.append([number for pair in (points[0], *steps) for number in pair])
    TARGET.write_text(json.dumps(rings, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
