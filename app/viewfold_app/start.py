"""Starting Qt, and opening the window."""

import dataclasses
import gc
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold import Library
from viewfold.settings import DEVICES
from viewfold_app import system

if TYPE_CHECKING:
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from viewfold_app.shell import Shell
    from viewfold_app.window import Window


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
    app.applicationStateChanged.connect(lambda state: _collect() if state == state.ApplicationInactive else None)
    return app


def _collect() -> None:
    gc.collect()
    gc.freeze()


def preferences_of(library: Library) -> "QSettings":
    """They name photos, so they stay in the library's folder. Those that are settings are applied to it."""
    from PySide6.QtCore import QSettings

    file = library.folder / "window.ini"
    file.touch(0o600)
    preferences, changes = QSettings(str(file), QSettings.Format.IniFormat), dict[str, Any]()
    if not library.settings.models and (models := preferences.value("models")):
        changes["models"] = Path(str(models))
    if library.settings.device == "auto" and (device := preferences.value("device")) in DEVICES:
        changes["device"] = device
    if (cores := str(preferences.value("cores"))).isdecimal() and int(cores):
        changes["cores"] = int(cores)
    if changes:
        library.configure(dataclasses.replace(library.settings, **changes))
    return preferences


def open_window(library: Library) -> "Window":
    """The window owns `library` from here on."""
    from viewfold_app.session import Session
    from viewfold_app.window import Window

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


def run(folder: Path | None, location: Path | None, view: str | None = None) -> int:
    with Library(location) as library:
        if folder:
            library.add_root(folder)
        app = application()
        attend(window := open_window(library))
        if folder:
            window.add_folders([folder])
        if view:
            window.show_view(view)
        return app.exec()
