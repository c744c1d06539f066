#!/usr/bin/env python3
"""Run Viewfold from a checkout: `python3 main.py ARGS` is `viewfold ARGS`, after setting up `.venv` once."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file must run on any Python, to say so)
        sys.exit("Viewfold needs Python 3.11 or newer; this is " + sys.version.split()[0])
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.realpath(__file__)), "packaging"))
    import environment

    environment.prepare()
    environment.become("viewfold_app", *sys.argv[1:])
