"""Opening the window from a notebook or a script."""

import json
import os
import subprocess
import sys
import tempfile
from typing import Any

from viewfold import Library, ViewfoldError
from viewfold.library.paths import each
from viewfold.library.search.queries import as_query

PROGRAM = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "viewfold_app"]


def show(library: Library, view: str, **state: Any) -> subprocess.Popen[bytes]:
    """Open `view` in a process of its own, and return that once the window is up.

    `state` is what a slide of that view holds. Its `photos` and `query` are as `Library`'s methods take them.
    """
    state |= {"photos": each(state["photos"])} if "photos" in state else {}
    state |= {"query": as_query(state["query"]).to_json()} if "query" in state else {}
    options = ["--library", str(library.folder), "--view", view, "--state", json.dumps(state, default=os.fspath)]
    with tempfile.TemporaryFile() as errors:
        window = subprocess.Popen([*PROGRAM, "open", "--json", *options], stdout=subprocess.PIPE, stderr=errors)
        assert window.stdout
        with window.stdout:
            if window.stdout.readline():
                return window
        window.wait()
        errors.seek(0)
        raise ViewfoldError(
            errors.read().decode(errors="replace").strip().rpartition("\n")[2] or "The window did not open"
        )
