"""Exporting a view: as a picture of a chosen width, or as its numbers."""

import functools

from PySide6.QtWidgets import QSpinBox

from viewfold import ViewfoldError
from viewfold_app import desktop, exporting, tables
from viewfold_app.dialogs.base import Dialog
from viewfold_app.views.base import View
from viewfold_app.widgets import parts
from viewfold_app.widgets.controls import Choice

_KINDS = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF page", "csv": "CSV table", "npz": "NumPy arrays"}


class ExportDialog(Dialog):
    def __init__(self, view: View) -> None:
        super().__init__(view.window(), f"Export {view.name}", 400)
        self._view, self.kind = view, Choice("Format", _KINDS)
        self.pixels = QSpinBox(minimum=exporting.NARROWEST, maximum=exporting.WIDEST, singleStep=100, value=1920)
        self.pixels.setSuffix(" pixels wide")
        self.pixels.setAccessibleName("Width")
        self.kind.currentIndexChanged.connect(lambda: self.pixels.setEnabled(self.kind.value in exporting.KINDS))
        note = parts.Label("Pictures carry no dates, places or other data of the photos.", "muted", wrap=True)
        save = parts.button("Save…", self._save, role="primary")
        save.setDefault(True)
        self.fill(parts.row(self.kind, self.pixels), note, buttons=(parts.button("Cancel", self.reject), save))

    def _save(self) -> None:
        view, kind, session = self._view, self.kind.value, self._view.session
        if not (path := desktop.save_as(self, "Export", f"{view.name.lower()}.{kind}", f"{_KINDS[kind]} (*.{kind})")):
            return
        kind = ending if (ending := path.suffix[1:].lower()) in _KINDS else kind
        try:
            make = (
                functools.partial(bytes, exporting.picture(view.figure(), kind, self.pixels.value()))
                if kind in exporting.KINDS
                else functools.partial(tables.WRITERS[kind], view.table())
            )
            session.edit(lambda _: session.library.save_file(path, make()), f"Saved {path}")
        except ViewfoldError as error:
            session.said.emit(str(error))
        self.accept()
