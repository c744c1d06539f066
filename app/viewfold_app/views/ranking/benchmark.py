"""The Ranking view's page for ground truth: a benchmark's queries, and each method's right and wrong answers."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from viewfold.library.evaluation.results import Answer, EvaluationRun, JudgedQuery
from viewfold.photos import names
from viewfold_app.session import Session
from viewfold_app.tables import Table
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas
from viewfold_app.widgets.controls import Choice
from viewfold_app.widgets.rankings import Rankings

_MOST_LISTED, _MOST_RANKS = 2000, 8


class BenchmarkPage(QWidget):
    """`choose_methods` is called with a run's own methods when none of those in hand has been evaluated on it."""

    def __init__(self, session: Session, choose_methods: Callable[[list[str]], None]) -> None:
        super().__init__()
        self._session, self._choose_methods = session, choose_methods
        self.judged: list[JudgedQuery] = []
        self._methods: list[str] = []
        self._wanted: dict[str, Any] = {}
        self._scores: dict[str, float] = {}
        self.folder, self.setup = Choice("Benchmark", {}), Choice("Set-up", {})
        self.add = parts.button("Evaluate a folder…", self._choose, icon="folder-open-outline")
        self.controls = self.folder, self.setup, self.add
        self.queries, self.canvas, self.rankings = (
            QTreeWidget(),
            Canvas(session),
            Rankings(session.thumbnails),
        )
        self.queries.setAccessibleName("Queries")
        self.queries.setRootIsDecorated(False)
        self.queries.header().setStretchLastSection(False)
        self.canvas.setFixedHeight(170)
        side = parts.frame(parts.column(self.canvas, self.queries))
        side.setFixedWidth(310)
        self.notice, self._pages = parts.Notice(), QStackedWidget()
        self._pages.addWidget(self.notice)
        self._pages.addWidget(parts.frame(row := parts.row(side, self.rankings, spacing=14)))
        row.setStretch(1, 1)
        self.setLayout(parts.column(self._pages))
        self.queries.currentItemChanged.connect(self._show_query)
        for choice in (self.folder, self.setup):
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
            choice.activated.connect(self._choose_run)

    def load(self, methods: list[str]) -> None:
        self._methods = list(dict.fromkeys(methods))
        if not self._session.jobs.is_running(self.add):
            self._session.jobs.run(self, lambda _: self._session.library.evaluation_runs(), self._listed, self._failed)

    def state(self) -> dict[str, Any]:
        return self._wanted | {"row": max(self.queries.currentIndex().row(), 0)} if self.judged else self._wanted

    def restore(self, state: dict[str, Any]) -> None:
        self._wanted = dict(state)

    def table(self) -> Table:
        rows = ((str(query.example.image), *query.average_precisions.values()) for query in self.judged)
        return [("query", *(self.judged[0].answers if self.judged else ())), *rows]

    def evaluate(self, folder: Path) -> None:
        def done(_: object) -> None:
            self._wanted = {"folder": str(folder.resolve()), "setup": self._wanted.get("setup")}
            self.load(self._methods)

        library, methods = self._session.library, self._methods or ["auto"]
        self._say(f"Evaluating {folder.name}…", "It is indexed apart from your library, once.", "Stop", self._stop)
        self._session.jobs.cancel(self)
        self._session.jobs.run(self.add, lambda job: library.evaluate(folder, methods, job=job), done, self._failed)

    def _stop(self) -> None:
        self._session.jobs.cancel(self.add)
        self.load(self._methods)

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "A benchmark, or a folder with a subfolder for each subject"
        ):
            self.evaluate(Path(folder))

    def _choose_run(self) -> None:
        self._wanted = {"folder": self.folder.value, "setup": self.setup.value}
        self.load(self._methods)

    def _listed(self, runs: list[EvaluationRun]) -> None:
        known = {str(run.folder): run for run in runs if self._session.allows(run.folder)}
        self.folder.offer(
            {folder: names.display(run.folder.name) for folder, run in known.items()}, {f: f for f in known}
        )
        self.folder.set(self._wanted.get("folder"))
        run = known.get(self.folder.value)
        self.folder.setVisible(bool(run))
        self.setup.setVisible(len(setups := run.setups if run else []) > 1)
        if not run:
            detail = "Oxford, Paris, Holidays, UKBench, or a folder with a subfolder for each subject."
            self._say("Score methods against ground truth", detail, "Evaluate a folder…", self._choose)
            return
        self.setup.offer({setup: setup.capitalize() for setup in setups})
        self.setup.set(self._wanted["setup"] if self._wanted.get("setup") in setups else setups[len(setups) // 2])
        methods, setup, fresh = self._methods, self.setup.value, not self._wanted.get("methods")
        self._wanted |= {"folder": self.folder.value, "setup": setup, "methods": True}
        if (missing := [method for method in methods if method not in run.scores]) or not methods:
            if fresh or not methods:
                self._choose_methods(list(run.scores))
            else:
                title = f"{run.folder.name} has not been evaluated with {' or '.join(missing)}"
                self._say(title, "", "Evaluate now", functools.partial(self.evaluate, run.folder))
            return
        self._scores = {method: run.scores[method][setup] for method in methods}
        work = lambda _: self._session.library.judged_queries(run.folder, methods, setup)  # noqa: E731
        self._session.jobs.run(self, work, self._show, self._failed)

    def _show(self, judged: list[JudgedQuery]) -> None:
        self.judged = judged
        self.queries.clear()
        self.queries.setColumnCount(1 + len(self._scores))
        self.queries.setHeaderLabels(["Query", *self._scores])
        for column in range(self.queries.columnCount()):
            mode = QHeaderView.ResizeMode.ResizeToContents if column else QHeaderView.ResizeMode.Stretch
            self.queries.header().setSectionResizeMode(column, mode)
        items = []
        for query in judged[:_MOST_LISTED]:
            precisions = (f"{value:.0f}" for value in query.average_precisions.values())
            items.append(item := QTreeWidgetItem([names.display(query.example.image.name), *precisions]))
            for column in range(1, item.columnCount()):
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignCenter)
        self.queries.addTopLevelItems(items)
        self.queries.setCurrentItem(items[min(self._wanted.pop("row", 0), len(items) - 1)])
        self._pages.setCurrentIndex(1)

    def _show_query(self, item: QTreeWidgetItem | None) -> None:
        if item:
            query = self.judged[self.queries.indexOfTopLevelItem(item)]
            self.canvas.show_photo(query.example.image, query.example.box)
            self.rankings.rows = [(self._title(*each), each[1].results) for each in query.answers.items()]
            self.rankings.marks = {path: right for each in query.answers.values() for path, right in each.marks.items()}
            self.rankings.update()

    def _title(self, method: str, answer: Answer) -> str:
        ranks = ", ".join(f"{rank:,}" for rank in answer.ranks[:_MOST_RANKS])
        ranks += f" … {answer.ranks[-1]:,}" if answer.ranks[_MOST_RANKS:] else ""
        return f"{method} · AP {answer.average_precision:.1f} (mean {self._scores[method]:.1f}) · right at {ranks}"

    def _say(self, title: str, detail: str, verb: str, action: Callable[[], object]) -> None:
        self.judged = []
        self.notice.say("check-all", title, detail, verb, action)
        self._pages.setCurrentWidget(self.notice)

    def _failed(self, message: str) -> None:
        self._say("That cannot be evaluated", message, "Back", lambda: self.load(self._methods))
