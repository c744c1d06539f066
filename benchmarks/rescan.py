"""Rescanning unchanged files against a bare `os.scandir` walk with `stat`."""

import inspect
import os
import sys
import tempfile
from pathlib import Path

from PIL import Image

import common
from viewfold import Library


def walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            walk(entry.path) if entry.is_dir() else entry.stat()


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "library")) as library:
        root, model = Path(scratch, "photos"), Path(scratch, "model.jpg")
        Image.new("RGB", (16, 12)).save(model)
        for number in range(options.count):
            folder = root / str(number // options.per_folder // 50) / str(number // options.per_folder)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"IMG_{number:06}.jpg").write_bytes(model.read_bytes() + str(number).encode())
        library.index(root, until="browse")
        script = f"import os\n{inspect.getsource(walk)}\nwalk({str(root)!r})"
        pairs = {
            "`Library.index`": (lambda: library.index(until="browse"), lambda: walk(str(root))),
            "`viewfold index`, both as whole processes": (
                lambda: common.run(*common.VIEWFOLD, "index", "--until", "browse", "--library", library.folder),
                lambda: common.run(sys.executable, "-c", script),
            ),
        }
        times = {name: [common.seconds(work, 9) for work in pair] for name, pair in pairs.items()}
    common.table(["Rescan", "Seconds", "Bare walk", "Ratio"], *([n, a, b, a / b] for n, (a, b) in times.items()))


if __name__ == "__main__":
    main()
