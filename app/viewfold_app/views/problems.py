"""Problems: the files that were skipped and the folders that cannot be read, each with its cause."""

from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QTreeWidget, QTreeWidgetItem

from viewfold.photos import names
from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Overview, Session
from viewfold_app.views.base import Table, View
from viewfold_app.widgets import parts

_MOST_ROWS = 2000  # The export has them all.


class ProblemsView(View):
    def __init__(self, session: Session, _: PhotoActions) -> None:
        super().__init__(session)
        self._rows: list[tuple[str, str, str]] = []
        self.list = QTreeWidget()
        self.list.setAccessibleName("Problems")
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setHeaderLabels(["Name", "State", "Cause", "Folder"])
        self.list.itemActivated.connect(self._reveal)
        self._notice, self._pages = parts.Notice(), QStackedWidget()
        self._notice.say(
            "check-circle-outline", "Nothing is wrong", "Skipped files and offline folders would be listed here."
        )
        self._pages.addWidget(self._notice)
        self._pages.addWidget(parts.frame(parts.column(self.list, margin=10)))
        retry = parts.button("Try skipped files again", self._retry, icon="refresh")
        purge = parts.button("Forget missing photos…", self._ask_to_purge)
        bar = parts.bar(parts.Label("Problems", "title"), parts.STRETCH, retry, purge)
        self.setLayout(parts.column(bar, self._pages, spacing=0))
        session.changed.connect(self.invalidate)

    def refresh(self) -> None:
        problems, scope = (self.session.overview or Overview()).problems, self.session.scope.folders
        rows = [(str(folder.path), "Offline", folder.problem or "") for folder in problems.folders]
        rows += [
            (p.location, "Skipped" if p.state == "failed" else "Partly read", p.reason or "") for p in problems.files
        ]
        rows = [row for row in rows if not scope or any(map(Path(row[0]).is_relative_to, scope))]
        if rows != self._rows:
            self._rows = rows
            self.list.clear()
            for location, state, cause in rows[:_MOST_ROWS]:
                texts = [Path(location).name, state, cause, str(Path(location).parent)]
                item = QTreeWidgetItem(self.list, list(map(names.display, texts)))
                for column, text in enumerate(texts):
                    item.setToolTip(column, parts.tooltip(text))
            for column, widest in enumerate((240, 120, 460)):
                self.list.setColumnWidth(column, min(self.list.sizeHintForColumn(column) + 24, widest))
        self._pages.setCurrentIndex(bool(rows))

    def table(self) -> Table:
        return [("path", "state", "cause"), *self._rows]

    def _reveal(self, item: QTreeWidgetItem) -> None:
        desktop.show_in_folder(Path(self._rows[self.list.indexOfTopLevelItem(item)][0]))

    def _retry(self) -> None:
        self.session.indexing.interrupt(lambda _: self.session.library.retry_failed())

    def _ask_to_purge(self) -> None:
        detail = "Offline folders leave the library, and the tags of photos that are gone are deleted for good."
        session = self.session
        parts.confirm(
            self,
            "Forget all missing photos?",
            detail,
            "Forget",
            lambda: session.indexing.interrupt(session.library.purge),
        )
