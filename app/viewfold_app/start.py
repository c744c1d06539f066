"""Starting Qt, and opening the window."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold import Job, Library, Tour, ViewfoldError
from viewfold_app import system
from viewfold_app.preferences import open_library, preferences_of

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from viewfold_app.shell import Shell
    from viewfold_app.window.main import Window


def application() -> "QApplication":
    system.check_qt()
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from viewfold_app import theme

    sys.setswitchinterval(0.001)  # A thread that is reading the catalogue gives way to painting sooner.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)  # The map's web view needs it.
    app = QApplication(sys.argv[:1])
    app.setApplicationName("Viewfold")
    app.setDesktopFileName("viewfold")
    theme.follow_system(app)
    # A full collection visits every photo of a large library, so it waits until the user looks away.
    gc.set_threshold(2000, 5, 1 << 30)
    app.applicationStateChanged.connect(lambda state: gc.collect() if state == state.ApplicationInactive else None)
    return app


def open_window(library: Library) -> "Window":
    """The window owns `library` from here on."""
    from viewfold_app.session import Session
    from viewfold_app.window.main import Window

    window = Window(Session(library, preferences_of(library)))
    window.show()
    return window


def attend(shell: "Shell") -> None:
    """What a window that has the process to itself does: it survives errors, obeys Ctrl+C, and loads ahead."""
    from PySide6.QtCore import QTimer

    jobs = shell.session.jobs

    def crashed(error: BaseException | None) -> None:
        traceback.print_exception(error)
        jobs.post(lambda: jobs.crashed.emit("".join(traceback.format_exception(error))))

    sys.excepthook = lambda _, error, __: crashed(error)
    threading.excepthook = lambda news: crashed(news.exc_value)
    signal.signal(signal.SIGINT, lambda *_: shell.close())
    QTimer.singleShot(2000, shell, shell.build_ahead)


def run(
    folder: Path | None,
    location: Path | None,
    view: str | None = None,
    state: dict[str, Any] | None = None,
    opened: Callable[[], object] = lambda: None,
) -> int:
    with open_library(location) as library:
        if folder:
            library.add_root(folder)
        app = application()
        attend(window := open_window(library))
        if folder:
            window.add_folders([folder])
        try:
            if view:
                window.open_on(view, state)
        except ViewfoldError:
            window.session.close()
            raise
        opened()
        return app.exec()


def present(library: Library, tour: Tour, number: int) -> int:
    app = application()
    from viewfold_app.views.talks.presenting import SCREEN, launch, scale_for
    from viewfold_app.views.talks.stage import Stage

    if SCREEN not in os.environ:
        launch(library, tour, number, app.primaryScreen().name(), scale_for(app.primaryScreen()), Job())
        return 0
    attend(stage := Stage(library, preferences_of(library), tour))
    screen = next((each for each in app.screens() if each.name() == os.environ[SCREEN]), app.primaryScreen())
    stage.setScreen(screen)
    stage.setGeometry(screen.geometry())
    stage.go_to(number)
    stage.showFullScreen()
    stage.session.jobs.run("prepare", library.prepare_search, failed=lambda _: None)
    if any(slide.view in ("Attacks", "Encodings", "Saliency") for slide in tour.slides):
        stage.session.jobs.run("lab", lambda _: library.prepare_lab(), failed=lambda _: None)
    return app.exec()
