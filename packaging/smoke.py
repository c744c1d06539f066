"""Try an installed Viewfold from outside the checkout: index, search, and draw the map.

Run as a script, it builds the wheel, or installs what its argument names, such as a git URL, and tries that.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from environment import CHECKOUT


def try_out(program: list[str], environment: Mapping[str, str] = {}, *, fresh_cache: bool = False) -> None:
    """With `fresh_cache` it compiles the networks too."""
    with tempfile.TemporaryDirectory() as scratch:
        variables = os.environ | dict(environment) | ({"VIEWFOLD_CACHE": f"{scratch}/cache"} if fresh_cache else {})

        def run(*words: str) -> list[Any]:
            command = [*program, *words, "--library", "demo", "--json"]
            return list(map(json.loads, subprocess.check_output(command, cwd=scratch, env=variables).splitlines()))

        photos = Path(run("demo", "--no-window")[0]["photos"])
        results = run("search", str(photos / "astronaut-1.jpg"), "--box", "60,30,400,400")[0]["results"]
        if {Path(hit["path"]).stem for hit in results if hit["verified"]} != {f"astronaut-{n}" for n in range(1, 7)}:
            sys.exit(f"The search did not verify the astronaut's six views: {results}")
        number = [slide["view"] for slide in run("tour", "list")[0]["slides"]].index("Map") + 1
        with Image.open(run("tour", "export", "Demo", "--slide", str(number), "--out", ".")[0]["path"]) as drawn:
            if len(drawn.getcolors(1 << 24) or ()) < 2000:
                sys.exit("The map has no photos on it")
    print("It indexes, searches and draws the map")


def main() -> None:
    """Its dependencies are those of the environment that runs this. It is left in dist/installed."""
    pip, source, target = [sys.executable, "-m", "pip", "--quiet"], sys.argv[1:2], CHECKOUT / "dist" / "installed"
    for stale in (target, CHECKOUT / "build" / "lib"):
        shutil.rmtree(stale, ignore_errors=True)
    if not source:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", target.parent, CHECKOUT], check=True)
        source = [str(max(target.parent.glob("viewfold-*.whl"), key=os.path.getmtime))]
    subprocess.run([*pip, "install", "--no-deps", "--target", target, *source], check=True)
    variables = {"PYTHONPATH": str(target)}
    for package in ("viewfold", "viewfold_app", "viewfold_resources"):
        ask = [sys.executable, "-c", f"import {package}; print({package}.__file__)"]
        if not Path(subprocess.check_output(ask, env=os.environ | variables, text=True).strip()).is_relative_to(target):
            sys.exit(f"{package} came from the checkout, and not from the installation")
    try_out([str(target / "bin" / "viewfold")], variables)


if __name__ == "__main__":
    main()
