"""The real window on LIBRARY: the longest wait of a 1 ms timer while it is used, and its memory with its workers'.

With MORE, that folder is being indexed meanwhile, and is removed afterwards. scale.py runs this.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer

import common
from viewfold import Example, Library, Query
from viewfold_app import start

VIEWS = ("Scenes", "Objects", "Tags", "Duplicates", "Match", "Ranking", "Saliency", "Encodings", "Attacks", "Map")


def longest_wait(act: Callable[[], object], done: Callable[[], object]) -> float:
    """In milliseconds, from `act` until `done`."""
    loop, ticks = QEventLoop(), [time.perf_counter()]

    def tick() -> None:
        ticks.append(time.perf_counter())
        if len(ticks) > 100 and done():
            loop.quit()

    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, act)
    loop.exec()
    timer.stop()
    return 1000 * max(map(float.__sub__, ticks[1:], ticks))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("more", type=Path, nargs="?")
    options, figures, _ = parser.parse_args(), {}, start.application()
    window, started = start.open_window(library := Library(options.library)), time.perf_counter()
    start.attend(window)
    jobs, grid = window.session.jobs, window.show_view("Photos").gallery.grid
    count, bar = sum(root.photos for root in library.roots()), grid.verticalScrollBar()
    figures["Window: longest wait while opening, ms"] = longest_wait(int, lambda: len(grid.wall) == count)
    figures["Window: every photo in the grid, s"] = time.perf_counter() - started

    def search(number: int) -> float:
        state = {"query": Query((Example(grid.wall.photos[7 * number]),)).to_json()}
        return longest_wait(lambda: window.show_view("Search", state), lambda: not jobs.is_running(window.view))

    def scroll() -> bool:
        bar.setValue(bar.value() + 25)
        return bar.value() >= min(bar.maximum(), 15_000)

    def switch(name: str) -> float:
        return longest_wait(lambda: window.show_view(name), lambda: not jobs.is_running(window.view))

    longest_wait(int, lambda: time.perf_counter() > started + 3 and not window.session.busy)
    for number in range(20):
        search(number)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sizes = [each.memory_full_info() for each in processes]  # Where it can, this counts a shared page once.
    figures["Window and workers after 20 searches, GB"] = sum(getattr(each, "pss", each.rss) for each in sizes) / 1e9
    if options.more:
        window.session.indexing.add([options.more])
    switch("Photos")
    figures["Window: longest wait while scrolling, ms"] = longest_wait(int, scroll)
    figures["Window: longest wait while searching, ms"] = max(map(search, range(20, 30)))
    if options.more:
        first = {name: switch(name) for name in VIEWS}
        figures["Window: longest wait on first opening the map, ms"] = first.pop("Map")
        figures["… on first opening any other view, ms"] = max(first.values())
        figures["… on switching views after that, ms"] = max(map(switch, (*VIEWS, "Photos", "Search")))
    window.close()
    (library.folder / "window.ini").unlink()
    if options.more:
        with Library(options.library) as library:
            library.remove_root(options.more)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
