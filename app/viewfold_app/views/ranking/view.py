"""Ranking: how methods differ on one query, what diffusion does, and the atlas of the whole library."""

import functools
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QButtonGroup, QInputDialog, QMenu, QStackedWidget, QWidget

from viewfold import Example, GraphTuning, Job, Photo, Query
from viewfold.boxes import Box
from viewfold.library.explanations.results import Atlas, Why
from viewfold.library.search.methods import METHODS, added
from viewfold.library.search.queries import MOST_EXAMPLES, Results
from viewfold.tuning import MOST_NEIGHBOURS
from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.views.base import State, Table, View
from viewfold_app.views.ranking.benchmark import BenchmarkPage
from viewfold_app.views.ranking.neighbourhood import Neighbourhood
from viewfold_app.views.ranking.why import WhyPanel
from viewfold_app.widgets import parts
from viewfold_app.widgets.atlas import AtlasDrawing
from viewfold_app.widgets.controls import Choice, Dial
from viewfold_app.widgets.filters import Filters
from viewfold_app.widgets.parts import STRETCH
from viewfold_app.widgets.rankings import Rankings

_DEPTH = 100
_CAPTIONS = {
    "Compare": "A row for each method. Blue lines rose from the row above, orange ones fell, and ✓ is verified.",
    "Diffusion": "The query's neighbours and their edges. Score flows from the seeds; halos show who holds it.",
    "Atlas": "Similar photos lie together, and yellow marks the results. Scroll to zoom; Shift+drag to select.",
    "Benchmark": "Each query's AP, first where the methods differ most. Click a result to match it with its query.",
}


class RankingView(View):
    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session)
        self._actions = actions
        self.query: Query | None = session.query
        self.chosen: Path | None = None
        self.page = "Compare"
        thumbnails, usual = session.thumbnails, GraphTuning()
        self.rankings, self.neighbourhood, self.atlas = (
            Rankings(thumbnails),
            Neighbourhood(thumbnails),
            AtlasDrawing(thumbnails),
        )
        self.panel, self._notice, self._caption = (
            WhyPanel(session, self._choose),
            parts.Notice(),
            parts.ShortLabel(role="muted"),
        )
        self.methods = [Choice("Method", {"": "—", **{name: name for name in METHODS}}, METHODS) for _ in range(3)]
        for choice, method in zip(self.methods, ("siglip", "auto"), strict=False):
            choice.set(method)
        self._explained = "auto"
        self.benchmark = BenchmarkPage(session, lambda methods: self.restore({"methods": [*methods[-3:], "", ""]}))
        self.bring = parts.tool("import", "Bring your own vectors, or a model", self._offer_to_bring)
        self.dials = {
            "alpha": Dial("α", "How far diffusion spreads", 0, 0.99, 0.01, usual.alpha),
            "neighbours": Dial("k", "Neighbours in the graph", 1, MOST_NEIGHBOURS, 1, usual.neighbours),
            "rank": Dial("Rank", "Eigenvectors, for fsr and hybrid", 10, 500, 10, usual.rank),
        }
        self.lasso = parts.tool("lasso", "Select with a lasso (Shift+drag)", checkable=True)
        self.lasso.toggled.connect(functools.partial(setattr, self.atlas, "lassoing"))
        self.tabs, group = {}, QButtonGroup(self)
        for name in _CAPTIONS:
            self.tabs[name] = parts.button(name, functools.partial(self.restore, {"page": name}))
            self.tabs[name].setCheckable(True)
            group.addButton(self.tabs[name])
        self._drawings: dict[str, QWidget] = {
            "Compare": self.rankings,
            "Diffusion": self.neighbourhood,
            "Atlas": self.atlas,
            "Benchmark": self.benchmark,
        }
        self._pages = QStackedWidget()
        for widget in (self._notice, *self._drawings.values()):
            self._pages.addWidget(widget)
        bar = parts.bar(
            parts.Label("Ranking", "title"),
            STRETCH,
            parts.row(*self.tabs.values(), spacing=4),
            STRETCH,
            filters := Filters(session),
        )
        self._filters = filters
        controls = parts.row(
            *self.methods, self.bring, self.lasso, STRETCH, *self.dials.values(), *self.benchmark.controls
        )
        body = parts.row(parts.column(controls, self._pages, self._caption, margin=14), self.panel, spacing=0)
        self.setLayout(parts.column(bar, body, spacing=0))
        self.addActions(actions.shortcuts)

        for asked in (*(m.currentIndexChanged for m in self.methods), *(dial.changed for dial in self.dials.values())):
            asked.connect(self.invalidate)
        self._pickers = self.rankings, self.neighbourhood.drawing, self.atlas, self.panel.chain
        for picker in self._pickers:
            picker.picked.connect(functools.partial(self._pick, picker is self.rankings))
        self.benchmark.rankings.picked.connect(self._match_with_query)
        session.changed.connect(self._list_methods)
        self._list_methods()
        self.atlas.lassoed.connect(self._select)
        self.panel.canvas.box_drawn.connect(self._box_drawn)
        session.query_changed.connect(lambda: self._ask(session.query))
        session.scope_changed.connect(self._forget)

    def take(self, data: QMimeData) -> bool:
        if (files := desktop.paths_in(data)) and desktop.holds_arrays(files[0]):
            self._add_vectors(files[0])
        elif files:
            self._ask(Query(tuple(map(Example, files[:MOST_EXAMPLES]))))
        return bool(files)

    def refresh(self) -> None:
        query, page, session = self.query, self.page, self.session
        library, scope, tuning = session.library, session.scope, self._tuning()
        self.tabs[page].setChecked(True)
        self._caption.setText(_CAPTIONS[page])
        self.lasso.setVisible(page == "Atlas")
        self.panel.setVisible(query is not None and page != "Benchmark")
        self._filters.setEnabled(page != "Benchmark")
        for control in (*self.methods, self.bring):
            control.setVisible(page in ("Compare", "Benchmark"))
        for each in self.benchmark.controls:
            each.setVisible(page == "Benchmark" and each is self.benchmark.add)
        for name, dial in self.dials.items():
            dial.setVisible(
                page in ("Compare", "Diffusion")
                and (name != "rank" or any(m.value in ("fsr", "hybrid") for m in self.methods))
            )
        self._pages.setCurrentWidget(self._drawings[page])
        session.jobs.cancel(self)
        if page == "Benchmark":
            self.benchmark.load([choice.value for choice in self.methods if choice.value])
            return
        session.jobs.cancel(self.benchmark)
        if page == "Atlas":
            if not self.atlas.atlas.photos:
                self._say("Laying out the library…")
            session.jobs.run(self, lambda job: library.atlas(scope, job), self._show_atlas, self._say)
        if query is None:
            if page != "Atlas":
                self._say("Search for something first", "Or drop a photo here, or select one anywhere and press R.")
            return
        self.panel.show_query(query)
        if page == "Diffusion":
            work = lambda job: library.diffusion(query, scope=scope, tuning=tuning, job=job)  # noqa: E731
            session.jobs.run(self, work, self.neighbourhood.show_diffusion, self._say)
        else:
            self._compare(
                query, [choice.value for choice in self.methods if choice.value] if page == "Compare" else ["auto"]
            )
        self._explain()

    def state(self) -> State:
        return ({"query": self.query.to_json()} if self.query else {}) | {
            "page": self.page,
            "chosen": self.chosen and str(self.chosen),
            "methods": [choice.value for choice in self.methods],
            "dials": {name: dial.value for name, dial in self.dials.items()},
            "step": self.neighbourhood.step.value,
            "framing": list(self.atlas.framing),
            "explained": self._explained,
            "benchmark": self.benchmark.state(),
        }

    def restore(self, state: State) -> None:
        if "query" in state:
            self.query = Query.from_json(state["query"])
            self.chosen = Path(state["chosen"]) if state.get("chosen") else None
            self._forget()
        self._explained = state.get("explained", "auto" if "query" in state else self._explained)
        if "benchmark" in state:
            self.benchmark.restore(state["benchmark"])
        self.page = state["page"] if state.get("page") in _CAPTIONS else self.page
        for choice, method in zip(self.methods, state.get("methods", ()), strict=False):
            choice.set(method)
        for name, value in state.get("dials", {}).items():
            self.dials[name].set(value)
        self.neighbourhood.step.set(state.get("step", self.neighbourhood.step.value))
        self.atlas.framing = list(state.get("framing", self.atlas.framing))
        self.invalidate()

    def figure(self) -> QWidget:
        return self._pages

    def table(self) -> Table:
        if self.page == "Benchmark":
            return self.benchmark.table()
        if self.page == "Atlas":
            placed = zip(self.atlas.atlas.photos, self.atlas.atlas.positions.tolist(), strict=True)
            return [("path", "x", "y"), *((photo.location, *point) for photo, point in placed)]
        if self.page == "Diffusion" and (found := self.neighbourhood.drawing.diffusion):
            rows = zip((photo.location for photo in found.photos), *found.steps, strict=True)
            return [("path", *(f"step {step}" for step in range(len(found.steps)))), *rows]
        hits = (
            (title.partition(" ")[0], rank, hit)
            for title, results in self.rankings.rows
            for rank, hit in enumerate(results or (), 1)
        )
        return [
            ("method", "rank", "path", "score"),
            *((method, rank, hit.photo.location, hit.score) for method, rank, hit in hits),
        ]

    def contextMenuEvent(self, event: QContextMenuEvent, /) -> None:
        if self.session.selection:
            self._actions.pop_up(event.globalPos())

    def _tuning(self) -> GraphTuning:
        return GraphTuning(
            self.dials["alpha"].value, round(self.dials["neighbours"].value), round(self.dials["rank"].value)
        )

    def _ask(self, query: Query | None) -> None:
        if query:
            self.restore({"query": query.to_json()})

    def _forget(self) -> None:
        """What is drawn belongs to another query or scope."""
        self.rankings.rows = [(title, None) for title, _ in self.rankings.rows]
        self.neighbourhood.show_diffusion(None)
        self.panel.say("", "")
        self.update()

    def _box_drawn(self, box: Box | None) -> None:
        if query := self.query:
            self._ask(replace(query, examples=(Example(query.examples[0].image, box), *query.examples[1:])))

    def _say(self, title: str, detail: str = "") -> None:
        self._notice.say("sort-variant", title, detail)
        self._pages.setCurrentWidget(self._notice)

    def _show_atlas(self, atlas: Atlas) -> None:
        self.atlas.show_atlas(atlas)
        if atlas.photos:
            self._pages.setCurrentWidget(self.atlas)
        else:
            self._say("No indexed photo matches the filters")

    def _compare(self, query: Query, methods: list[str]) -> None:
        library, scope, tuning = self.session.library, self.session.scope, self._tuning()
        old = {title.partition(" ")[0]: (title, results) for title, results in self.rankings.rows if results}
        rows: list[tuple[str, Results | None]] = [old.get(method, (f"{method} · working…", None)) for method in methods]
        self.rankings.rows = rows

        def search(method: str, job: Job) -> tuple[str, Results | None]:
            results = library.search(
                query, top=_DEPTH, scope=scope, method=method, tuning=tuning, repair=False, job=job
            )
            return f"{method} · {METHODS.get(method) or added(method)}", results

        def show(line: int, row: tuple[str, Results | None]) -> None:
            rows[line] = row
            self.atlas.results = [hit.photo.location for hit in (row[1] or ())[:20]]
            self.update()

        def failed(line: int, message: str) -> None:
            show(line, (f"{methods[line]} · {message}", None))

        for line, method in enumerate(methods):
            self.session.jobs.run(
                (self, line),
                functools.partial(search, method),
                functools.partial(show, line),
                functools.partial(failed, line),
            )
        self.update()

    def _select(self, photos: list[Photo]) -> None:
        self.atlas.selected = [photo.location for photo in photos]
        self.session.select(photos)
        self.setFocus()
        self.update()

    def _list_methods(self) -> None:
        methods = self.session.overview.methods if self.session.overview else METHODS
        for choice in self.methods:
            choice.offer({"": "—"} | {name: name for name in methods}, methods)

    def _offer_to_bring(self) -> None:
        def vectors() -> None:
            if file := desktop.choose_arrays(self, "An .npz file of paths and vectors"):
                self._add_vectors(file)

        def model() -> None:
            name, accepted = QInputDialog.getText(self, "A vision model", "Its name on Hugging Face, or its folder")
            if accepted and name.strip():
                self._use(f"hf:{name.strip().removeprefix('hf:')}")

        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Vectors from a file…", vectors)
        menu.addAction("A model from Hugging Face or a folder…", model)
        menu.popup(self.bring.mapToGlobal(self.bring.rect().bottomLeft()))

    def _add_vectors(self, file: Path) -> None:
        self.session.jobs.edit(
            lambda job: self.session.library.add_vectors(desktop.own_name(file), file, job), self._use
        )

    def _use(self, method: str) -> None:
        others = [choice.value for choice in self.methods if choice.value not in ("", method)][:2]
        self.restore(
            {"methods": [*others, method, "", ""], "page": self.page if self.page == "Benchmark" else "Compare"}
        )

    def _match_with_query(self, photo: Photo) -> None:
        canvas = self.benchmark.canvas
        self.session.view_wanted.emit("Match", {"photos": [canvas.path, photo.path], "box": canvas.box})

    def _pick(self, in_a_row: bool, photo: Photo) -> None:
        self.chosen = photo.path
        used = [choice.value for choice in self.methods if choice.value]
        self._explained = used[self.rankings.picked_row] if in_a_row and used else "auto"
        self._select([photo])
        self._explain()

    def _choose(self) -> None:
        if files := desktop.choose_photos(self):
            self.chosen = files[0]
            self._explain()

    def _explain(self) -> None:
        query, path, session, tuning = self.query, self.chosen, self.session, self._tuning()
        for picker in self._pickers:
            picker.chosen = str(path) if path else None
        session.jobs.cancel(self.panel)
        if query and path:
            shown = self.page == "Compare" and any(choice.value == self._explained for choice in self.methods)
            scope, method = session.scope, self._explained if shown else "auto"

            def ask(job: Job) -> tuple[Photo, Why]:
                return session.library.photo(path), session.library.why(
                    query, path, method=method, scope=scope, tuning=tuning, job=job
                )

            session.jobs.run(
                self.panel, ask, lambda answer: self.panel.show_why(*answer), functools.partial(self.panel.say, "")
            )
