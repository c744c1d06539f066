"""The menu bar, and the commands that exist only there."""

import dataclasses
import functools
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from viewfold.library.checking import Health
from viewfold_app import desktop, exporting, tables

if TYPE_CHECKING:
    from viewfold_app.window import Window

_Key = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window, self._session = window, window.session
        bar = window.menuBar()
        file = bar.addMenu("&File")
        file.addAction("Add a folder…", _Key.Open, window.choose_folder)
        file.addAction("Rescan now", _Key.Refresh, self._session.indexing.restart)
        file.addSeparator()
        file.addAction("Export this view…", "Ctrl+E", self.export_view)
        file.addAction("Export tags and albums…", self.export_data)
        file.addAction("Import tags and albums…", self.import_data)
        file.addSeparator()
        file.addAction("Check the library", self.check)
        file.addAction("Choose a models folder…", self.choose_models)
        file.addSeparator()
        file.addAction("Quit", "Ctrl+Q", window.close)
        view = bar.addMenu("&View")
        for number, name in enumerate(window.sidebar.buttons, 1):
            view.addAction(name, f"Ctrl+{number}" if number < 10 else "", functools.partial(window.show_view, name))
        view.addSeparator()
        view.addAction("Search by words", _Key.Find, window.search_by_words)
        view.addAction("Search by the clipboard", _Key.Paste, lambda: window.take(QApplication.clipboard().mimeData()))
        photo = bar.addMenu("&Photo")
        photo.aboutToShow.connect(lambda: window.photo_actions.fill(photo))
        window.photo_actions.fill(photo)

    def export_view(self) -> None:
        view, library = self._window.view, self._session.library
        if path := desktop.save_as(
            self._window, "Export this view", f"{view.name.lower()}.png", "Picture (*.png);;Table (*.csv)"
        ):
            if path.suffix.lower() == ".csv":
                make = functools.partial(tables.spreadsheet, view.table())
            else:
                make = functools.partial(exporting.png, exporting.render(view.figure()))
            self._session.edit(lambda _: library.save_file(path, make()), f"Saved {path}")

    def export_data(self) -> None:
        if path := desktop.save_as(
            self._window, "Export tags and albums", "viewfold-data.json", "Viewfold data (*.json)"
        ):
            self._session.edit(lambda _: self._session.library.export_user_data(path), f"Saved {path}")

    def import_data(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Import tags and albums", filter="Viewfold data (*.json)")[
            0
        ]:
            self._session.edit(lambda _: self._session.library.import_user_data(path), f"Imported {path}")

    def check(self) -> None:
        def show(health: Health) -> None:
            box = QMessageBox(
                QMessageBox.Icon.Information, "Library check", "\n".join(health.describe()), parent=self._window
            )
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.open()

        self._session.indexing.interrupt(self._session.library.check, show)

    def choose_models(self) -> None:
        library = self._session.library
        if folder := QFileDialog.getExistingDirectory(
            self._window, "The folder that holds dinov2-small and siglip-base-patch16-224"
        ):
            self._session.preferences.setValue("models", folder)
            self._session.indexing.interrupt(
                lambda _: library.configure(dataclasses.replace(library.settings, models=Path(folder)))
            )
