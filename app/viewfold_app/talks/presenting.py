"""Presenting in a process of its own, since Qt fixes a process's scale when it starts."""

import os
import subprocess
import sys

from PySide6.QtGui import QScreen

from viewfold import Job, Library, Tour, ViewfoldError
from viewfold_app import start
from viewfold_app.talks.stage import SIZE, Stage

SCREEN = "VIEWFOLD_STAGE_SCREEN"  # set for that process: the screen's name


def scale_for(screen: QScreen) -> float:
    own = float(os.environ.get("QT_SCALE_FACTOR") or 1)
    return round(own * max(min(screen.size().width() / SIZE[0], screen.size().height() / SIZE[1]), 1), 3)


def launch(library: Library, tour: Tour, number: int, screen: str, scale: float, job: Job) -> None:
    """Returns when the talk is over, or ends it when `job` is cancelled."""
    program = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "viewfold_app"]
    options = ["--library", str(library.folder), "--slide", str(number + 1), "--", tour.name]
    environment = os.environ | {SCREEN: screen, "QT_SCALE_FACTOR": str(scale)}
    with subprocess.Popen([*program, "tour", "present", *options], env=environment) as process:
        while process.poll() is None:
            if job.cancelled.wait(0.1):
                process.terminate()
                return
    if process.returncode:
        raise ViewfoldError(f"The presentation stopped unexpectedly (status {process.returncode})")


def present(library: Library, tour: Tour, number: int) -> int:
    app = start.application()
    if SCREEN not in os.environ:
        launch(library, tour, number, app.primaryScreen().name(), scale_for(app.primaryScreen()), Job())
        return 0
    start.attend(stage := Stage(library, start.preferences_of(library), tour))
    screen = next((each for each in app.screens() if each.name() == os.environ[SCREEN]), app.primaryScreen())
    stage.setScreen(screen)
    stage.setGeometry(screen.geometry())
    stage.go_to(number)
    stage.showFullScreen()
    stage.session.jobs.run("prepare", library.prepare_search, failed=lambda _: None)
    if any(slide.view in ("Attacks", "Encodings", "Saliency") for slide in tour.slides):
        stage.session.jobs.run("lab", lambda _: library.prepare_lab(), failed=lambda _: None)
    return app.exec()
