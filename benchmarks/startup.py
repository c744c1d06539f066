"""From launching the window on an indexed LIBRARY to a screen painted full of thumbnails, against `import torch`."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import common

# The real command, with one hook that speaks after the first complete paint.
WINDOW = """
import os, sys
from viewfold_app.cli.main import main
from viewfold_app.widgets.grid import PhotoGrid
paint = PhotoGrid.paintEvent
def painted(grid, event):
    ready = grid.in_view() and all(map(grid._thumbnails.get, grid.in_view()))
    paint(grid, event)
    if ready:
        print(flush=True)
        os._exit(0)
PhotoGrid.paintEvent = painted
main()
"""


def until_it_speaks(*arguments: object) -> float:
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        if not process.stdout or not process.stdout.readline():
            sys.exit("The process failed")
        return time.perf_counter() - started


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("library", type=Path)
    library = parser.parse_args().library
    runs = [
        (until_it_speaks(WINDOW, "--library", library), until_it_speaks("import torch; print(flush=True)"))
        for _ in range(7)
    ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    common.table(["Thumbnails on screen (s)", "`import torch` (s)", "Ratio"], [ours, theirs, ours / theirs])


if __name__ == "__main__":
    main()
