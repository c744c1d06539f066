"""The controls for the scope, shown in each view's bar: a date range, and chips for what is in play."""

import functools
from datetime import date
from typing import cast

from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QCheckBox, QDateEdit, QGridLayout, QMenu, QWidget, QWidgetAction

from viewfold.photos import names
from viewfold_app.session import Session
from viewfold_app.widgets import parts


class Filters(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.ends: dict[str, tuple[QCheckBox, QDateEdit]] = {}
        self.chips = parts.row(spacing=6)
        self.dates = parts.tool("calendar-range", "Filter by date", self._pop_up)
        self._menu: QMenu | None = None
        self.setLayout(parts.row(self.chips, self.dates))
        session.scope_changed.connect(self._show_scope)
        self._show_scope()

    def _pop_up(self) -> None:
        if self._menu is None:
            self._menu, form = QMenu(self), QGridLayout()
            today = QDate.currentDate()
            for line, (end, text, day) in enumerate([("since", "From", today.addYears(-1)), ("until", "To", today)]):
                used, edit = self.ends[end] = QCheckBox(text), QDateEdit(day)
                edit.setCalendarPopup(True)
                edit.setDisplayFormat("yyyy-MM-dd")
                edit.setKeyboardTracking(False)
                used.clicked.connect(self._dates_edited)
                edit.dateChanged.connect(functools.partial(self._day_edited, used))
                form.addWidget(used, line, 0)
                form.addWidget(edit, line, 1)
            holder = QWidgetAction(self._menu)
            holder.setDefaultWidget(parts.frame(form))
            self._menu.addAction(holder)
        self._show_scope()
        self._menu.popup(self.dates.mapToGlobal(self.dates.rect().bottomLeft()))

    def _day_edited(self, used: QCheckBox, _: QDate) -> None:
        used.setChecked(True)
        self._dates_edited()

    def _dates_edited(self) -> None:
        days = {
            end: cast(date, edit.date().toPython()) if used.isChecked() else None
            for end, (used, edit) in self.ends.items()
        }
        self._session.set_scope(**days)

    def _show_scope(self) -> None:
        scope = self._session.scope
        for end, (used, edit) in self.ends.items():
            used.setChecked(bool(day := getattr(scope, end)))
            if day:
                edit.blockSignals(True)
                edit.setDate(day)
                edit.blockSignals(False)
        folders = (
            scope.folders[0].name or str(scope.folders[0])
            if len(scope.folders) == 1
            else f"{len(scope.folders)} folders"
        )
        days = " ".join(f"{word} {day}" for word, day in (("from", scope.since), ("to", scope.until)) if day)
        chips: list[tuple[object, str, dict[str, object]]] = [
            (scope.folders and folders, "folder-outline", {"folders": ()}),
            (scope.album, "image-album", {"album": None}),
            (scope.tag, "tag-outline", {"tag": None}),
            (days, "calendar-range", {"since": None, "until": None}),
        ]
        parts.clear(self.chips)
        for text, icon, reset in chips:
            if text:
                shown = self.fontMetrics().elidedText(names.display(str(text)), Qt.TextElideMode.ElideMiddle, 200)
                chip = parts.button(
                    f"{shown}  ×", functools.partial(self._session.set_scope, **reset), icon=icon, role="chip"
                )
                chip.setToolTip("Remove this filter")
                self.chips.addWidget(chip)
