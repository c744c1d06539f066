"""Preferences: the library, where networks run, the models' folder, the cores, and street tiles."""

import dataclasses
import os
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QFormLayout, QLineEdit, QSpinBox, QWidget

from viewfold import Library, settings
from viewfold_app.dialogs.base import Dialog
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.widgets.controls import Choice
from viewfold_app.widgets.streets import StreetsButton

_DEVICES = dict(zip(settings.DEVICES, ("The best there is", "Processor", "NVIDIA GPU", "Apple GPU"), strict=True))


class PreferencesDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Preferences", 600)
        self._session, now, form = session, session.library.settings, QFormLayout()
        self.library, self.models = QLineEdit(str(session.library.folder)), QLineEdit(str(now.models or ""))
        self.models.setPlaceholderText("None: they are fetched from huggingface.co")
        self.device, self.cores = Choice("Device", _DEVICES), QSpinBox(minimum=1, maximum=settings.Settings().cores)
        self.device.set(now.device)
        self.cores.setValue(now.cores)
        self.cores.setAccessibleName("Cores")
        self.complaint = parts.Label(role="warning", wrap=True)
        streets = parts.row(StreetsButton(session), parts.Label("Fetches map tiles from a server", "muted"), None)
        form.setVerticalSpacing(10)
        form.setLabelAlignment(Qt.AlignmentFlag.AlignVCenter)
        form.addRow("Library", self._folder(self.library, "Library"))
        form.addRow("Models folder", self._folder(self.models, "Models folder"))
        form.addRow("Run networks on", self.device)
        form.addRow("Cores", self.cores)
        form.addRow("Map", streets)
        save = parts.button("Save", self._save, role="primary")
        save.setDefault(True)
        self.fill(form, self.complaint, buttons=(parts.button("Cancel", self.reject), save))

    def _folder(self, field: QLineEdit, name: str) -> QWidget:
        def choose() -> None:
            field.setText(QFileDialog.getExistingDirectory(self, name, field.text()) or field.text())

        field.setAccessibleName(name)
        return parts.frame(parts.row(field, parts.tool("folder-open-outline", f"Choose the {name.lower()}", choose)))

    def _save(self) -> None:
        session, library = self._session, self._session.library
        folder, models = (os.path.expanduser(field.text().strip()) for field in (self.library, self.models))
        if models and not os.path.isdir(models):
            self.complaint.setText(f"{models} is not a folder")
            return
        if Path(folder) != library.folder:
            if not os.path.isabs(folder) or (_has_files(folder) and not Path(folder, "catalogue.sqlite").exists()):
                self.complaint.setText("A library is kept in an empty folder, or one that holds a library already")
                return
            session.edit(lambda _: _adopt(Path(folder)), f"Viewfold will open {folder} the next time it starts")
        wanted = dataclasses.replace(
            library.settings,
            device=self.device.value,
            cores=self.cores.value(),
            models=Path(models).absolute() if models else None,
        )
        if wanted != library.settings:
            session.preferences.setValue("device", wanted.device)
            session.preferences.setValue("cores", wanted.cores * (wanted.cores < self.cores.maximum()))
            session.preferences.setValue("models", str(wanted.models or ""))
            session.indexing.interrupt(lambda _: library.configure(wanted))
        self.accept()


def _has_files(folder: str) -> bool:
    return any(Path(folder).glob("*"))


def _adopt(folder: Path) -> None:
    Library(folder).close()
    settings.set_default_library(folder)
