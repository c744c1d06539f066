"""Opening the window."""

import dataclasses
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from viewfold import Library
from viewfold_app import system

if TYPE_CHECKING:
    from viewfold_app.window import Window


def open_window(library: Library) -> "Window":
    """The window owns `library` from here on. Its preferences name photos, so they stay in the library's folder."""
    from PySide6.QtCore import QSettings

    from viewfold_app.session import Session
    from viewfold_app.window import Window

    file = library.folder / "window.ini"
    file.touch(0o600)
    preferences = QSettings(str(file), QSettings.Format.IniFormat)
    if not library.settings.models and (models := preferences.value("models")):
        library.configure(dataclasses.replace(library.settings, models=Path(str(models))))
    window = Window(Session(library, preferences))
    window.show()
    return window


def run(folder: Path | None, location: Path | None) -> int:
    with Library(location) as library:
        if folder:
            library.add_root(folder)
        system.check_qt()
        from PySide6.QtCore import Qt
        from PySide6.QtWidgets import QApplication

        from viewfold_app import theme

        sys.setswitchinterval(0.001)  # A thread that is reading the catalogue gives way to painting sooner.
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)  # The map's web view needs it.
        app = QApplication(sys.argv[:1])
        app.setApplicationName("Viewfold")
        theme.follow_system(app)
        window = open_window(library)
        if folder:
            window.add_folders([folder])
        signal.signal(signal.SIGINT, lambda *_: window.close())
        return app.exec()
