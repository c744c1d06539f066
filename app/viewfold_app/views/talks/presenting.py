"""Presenting in a process of its own, since Qt fixes a process's scale when it starts."""

import os
import subprocess

from PySide6.QtGui import QScreen

from viewfold import Job, Library, Tour, ViewfoldError
from viewfold_app.notebook import PROGRAM
from viewfold_app.views.talks.stage import SIZE

SCREEN = "VIEWFOLD_STAGE_SCREEN"  # set for that process: the screen's name


def scale_for(screen: QScreen) -> float:
    own = float(os.environ.get("QT_SCALE_FACTOR") or 1)
    return round(own * max(min(screen.size().width() / SIZE[0], screen.size().height() / SIZE[1]), 1), 3)


def launch(library: Library, tour: Tour, number: int, screen: str, scale: float, job: Job) -> None:
    """Returns when the talk is over, or ends it when `job` is cancelled."""
    options = ["--library", str(library.folder), "--slide", str(number + 1), "--", tour.name]
    environment = os.environ | {SCREEN: screen, "QT_SCALE_FACTOR": str(scale)}
    with subprocess.Popen([*PROGRAM, "tour", "present", *options], env=environment) as process:
        while process.poll() is None:
            if job.cancelled.wait(0.1):
                process.terminate()
                return
    if process.returncode:
        raise ViewfoldError(f"The presentation stopped unexpectedly (status {process.returncode})")
