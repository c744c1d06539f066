"""Attacks: fool a classifier or the search, and show what the eye cannot see."""

import functools
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QMenu, QScrollArea, QStackedWidget, QWidget

from viewfold import Attack, Job
from viewfold.arrays import Array
from viewfold.library.attacks.results import (
    ATTACKS,
    MOST_STEPS,
    SECOND_CLASSIFIER,
    Glimpse,
    Run,
    operating_characteristic,
)
from viewfold_app import desktop, theme
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.views.attacks import search
from viewfold_app.views.attacks.grid import BASE_GAIN, AttackGrid, AttackRow, Shown, amplified, fetch
from viewfold_app.views.base import State, Table, View
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas, share_framing
from viewfold_app.widgets.controls import Choice, ClassifierButton, ClassPicker, Count, Dial
from viewfold_app.widgets.plots import Plot, pyqtgraph
from viewfold_app.words import count

_PAGES = {"attack": "Fool a classifier", "search": "Fool the search"}
_PAGES |= {"magnify": "Magnify any photo", "curves": "Operating characteristics"}
_CONFIDENT = 60  # The least noise that works is fainter than rounding, and nothing could show it.
_SHORT = {"fgsm": "FGSM", "ifgsm": "I-FGSM", "cw": "C&W", "scw": "Smooth", "bp": "BP"}


class AttacksView(View):
    def __init__(self, session: Session, _: PhotoActions) -> None:
        super().__init__(session)
        self.photos: list[Path] = []
        self._magnified = list[Array]()
        self.retrieve: Path | None = None  # the photo that an attack on search is to bring first
        self.curves: dict[str, list[Run]] = {}
        self.page, self.target = Choice("Page", _PAGES), ClassPicker(session, "Any other class")
        self.page.currentIndexChanged.connect(self.invalidate)
        self.target.chosen.connect(self._run)
        self.methods = {name: parts.button(text) for name, text in _SHORT.items()}
        for name, button in self.methods.items():
            button.setCheckable(True)
            button.setChecked(name == "bp")
            button.setToolTip(parts.tooltip(ATTACKS[name]))
        self.start, self.stop = parts.button("Attack", self._run, role="primary"), parts.button("Stop", self._stop)
        self.stop.hide()
        self.confident = QCheckBox("Confident")
        self.confident.setChecked(True)
        self.confident.setToolTip("Both kinds of C&amp;W go on until the classifier is sure, <br>and not only wrong")
        self.classifier, self.search = ClassifierButton(self.target), search.SearchPage(session)
        self.goal = parts.button("Vanish from its results", self._offer_goals, icon="chevron-down")
        self.epsilon = Count(
            "ε ", 255, "The most levels of 255 by which a value may change, for FGSM, I-FGSM and search"
        )
        self.steps = Count("Steps ", MOST_STEPS, "Passes through the network")
        self.gain, self.saliency = Dial("Gain", "Of the noise", 0.5, 4, 0.25, 1), QCheckBox("Saliency")
        self.blink = parts.button("Blink (B)", self._draw)
        self.blink.setCheckable(True)
        QShortcut(QKeySequence("B"), self, self.blink.click)
        self.second = parts.button("Second opinion", self._ask_second)
        self.second.setToolTip(f"Ask {SECOND_CLASSIFIER}, which is fetched once")
        self.gain.changed.connect(self._draw)
        self.saliency.toggled.connect(self._show_saliency)
        self.kept = parts.tool("history", "Earlier runs", self._list_kept)
        choose = parts.tool("image-search-outline", "Choose photos", self._choose)
        bar = parts.bar(parts.Label("Attacks", "title"), self.page, choose, self.kept, parts.STRETCH, self.classifier)
        self._asking = parts.bar(
            *self.methods.values(),
            self.goal,
            self.target,
            self.epsilon,
            self.steps,
            self.confident,
            parts.STRETCH,
            self.start,
            self.stop,
        )
        self._looking = parts.bar(self.gain, self.blink, self.saliency, parts.STRETCH, self.second)
        self.grid, scroll, self.notice = AttackGrid(session), QScrollArea(widgetResizable=True), parts.Notice()
        scroll.setWidget(self.grid)
        self.canvases, self.plot = (Canvas(session), Canvas(session)), Plot("Distortion (L2)", "Share of photos fooled")
        share_framing(*self.canvases)
        self.plot.addLegend(offset=(-10, -10), labelTextColor=theme.NEUTRAL)
        self.plot.setLogMode(x=True)
        self._pages, self._stack = (
            dict[str, QWidget](attack=scroll, search=self.search, curves=self.plot),
            QStackedWidget(),
        )
        self._pages["magnify"] = parts.frame(parts.row(*self.canvases, margin=14))
        for page in (self.notice, *self._pages.values()):
            self._stack.addWidget(page)
        self.setLayout(parts.column(bar, self._asking, self._stack, self._looking, spacing=0))
        self.setFocusProxy(self.start)
        self._resume, self._kept = False, list[Attack]()  # Whether to show finished runs again, and which.

    def refresh(self) -> None:
        page, self.photos = self.page.value, self.photos or [photo.path for photo in self.session.selection]
        self._asking.setVisible(page != "magnify")
        self._looking.setVisible(page != "curves")
        for control in (self.saliency, self.second, self.confident):
            control.setVisible(page == "attack")
        for each in (*self.methods.values(), self.target, self.classifier):
            each.setVisible(page != "search")
        self.blink.setVisible(page in ("attack", "search"))
        self.goal.setVisible(page == "search")
        self.goal.setText(
            parts.caption(f"Retrieve {self.retrieve.name}" if self.retrieve else "Vanish from its results")
        )
        self.start.setEnabled(bool(self.photos))
        self.photos = list(filter(self.session.allows, self.photos))
        if not self.photos:
            detail = "Drop a photo here, or right-click some anywhere and choose Fool a classifier."
            self._say("Fool a classifier", detail)
        elif page == "magnify":
            photo, self._magnified = self.photos[0], []
            self.canvases[0].show_photo(photo)
            self._stack.setCurrentWidget(self._pages[page])
            self.session.jobs.run(
                self.gain, lambda job: self.session.library.magnify(photo, BASE_GAIN, job), self._draw, self._failed
            )
        elif {"attack": self.grid.rows, "search": self.search.shown, "curves": self.curves}[page]:
            self._stack.setCurrentWidget(self._pages[page])
        elif self._resume:
            self._run()
        elif page == "search":
            self._say(self.photos[0].name, "A change too faint to see can hide it from its own search.", self._run)
        else:
            subject = self.photos[0].name if page == "attack" else count(len(self.photos), "photo")
            self._say(subject, "Pick one attack or several above, and a class to reach if you like.", self._run)

    def take(self, data: QMimeData) -> bool:
        if files := desktop.paths_in(data):
            self.restore({"photos": files, "page": self.page.value})
        return bool(files)

    def state(self) -> State:
        rows = list(self.grid.rows.values())
        asked: State = {"methods": self._chosen(), "target": self.target.value, "classifier": self.classifier.value}
        asked |= {
            "epsilon": self.epsilon.number,
            "steps": self.steps.number,
            "retrieve": self.retrieve and str(self.retrieve),
        }
        shown = {"page": self.page.value, "gain": self.gain.value, "saliency": self.saliency.isChecked()}
        shown |= {
            "framing": self.grid.framing,
            "blink": self.blink.isChecked(),
            "confident": self.confident.isChecked(),
        }
        done = bool(self.curves if self.page.value == "curves" else rows and all(row.shown for row in rows))
        asked["attacks"] = [vars(run.attack) for run in self._runs()] if done and self.page.value == "attack" else []
        done = bool(self.search.shown) if self.page.value == "search" else done
        return {"photos": list(map(str, self.photos)), "done": done and not self.stop.isVisible(), **asked, **shown}

    def restore(self, state: State) -> None:
        self._stop()
        self.photos, self.curves, self._resume = list(map(Path, state["photos"])), {}, False
        self.grid.start([])
        self.search.start(None)
        self.retrieve = Path(state["retrieve"]) if state.get("retrieve") else None
        for name in ("epsilon", "steps"):
            getattr(self, name).setValue(state.get(name) or 0)
        self.page.set(state.get("page"))
        methods = state.get("methods", self._chosen())
        for name, button in self.methods.items():
            button.setChecked(name in methods)
        self.target.set(state.get("target", self.target.value))
        self.gain.set(state.get("gain", 1))
        self.confident.setChecked(state.get("confident", self.confident.isChecked()))
        self.blink.setChecked(state.get("blink", False))
        self.grid.framing = list(state.get("framing", (1, 0.5, 0.5)))
        self.saliency.setChecked(state.get("saliency", False))
        self.classifier.set(state.get("classifier", self.classifier.value))
        self._resume, self._kept = state.get("done", False), [Attack(**each) for each in state.get("attacks", ())]
        self.invalidate()

    def figure(self) -> QWidget:
        return self.grid if self._stack.currentWidget() is self._pages["attack"] else self._stack

    def table(self) -> Table:
        if self.page.value == "search":
            return self.search.table()
        runs = [run for each in self.curves.values() for run in each] if self.page.value == "curves" else self._runs()
        rows = [(str(r.image), r.attack.method, r.before[0][0], r.after[0][0], r.fooled, r.l2, r.linf) for r in runs]
        return [("path", "attack", "before", "after", "fooled", "l2", "linf"), *rows]

    def _runs(self) -> list[Run]:
        return [row.shown.run for row in self.grid.rows.values() if row.shown]

    def _chosen(self) -> list[str]:
        return [name for name, button in self.methods.items() if button.isChecked()]

    def _say(self, title: str, detail: str, run: object = None) -> None:
        verb, action = ("Attack", self._run) if run else ("Choose a photo…", self._choose)
        self.notice.say("target", title, detail, verb, action)
        self._stack.setCurrentWidget(self.notice)

    def _run(self) -> None:
        if self.page.value == "search" and self.photos:
            self._mislead()
            return
        if not self.photos or not (methods := self._chosen()):
            self.session.said.emit("Pick a photo and at least one attack")
            return
        self._stop()
        self._resume = False
        self._stack.setCurrentWidget(self._pages[self.page.value])
        if self.page.value == "attack":
            self.grid.start(methods)
        else:
            self.curves = {}
            self.plot.clear()
        sure = _CONFIDENT * (self.confident.isChecked() and self.page.value == "attack")
        asked = self.target.value or None, None, self.classifier.value
        attacks = [
            Attack(
                m, *asked, self.epsilon.number if "fgsm" in m else None, self.steps.number, sure * (m in ("cw", "scw"))
            )
            for m in methods
        ]
        self._next(self._kept or attacks, self.page.value)
        self._kept = []

    def _mislead(self) -> None:
        def work(job: Job) -> search.Misled:
            return search.fetch(library, attack(job=job), job)

        def done(shown: search.Misled) -> None:
            self._stop()
            self.search.finish(shown)
            self._draw()

        library, limits = self.session.library, State(epsilon=self.epsilon.number, steps=self.steps.number)
        attack = functools.partial(
            library.attack_search, self.photos[0], self.retrieve, scope=self.session.scope, **limits
        )
        self._stop()
        self._resume = False
        self.search.start(self.photos[0])
        self._stack.setCurrentWidget(self.search)
        self.start.hide()
        self.stop.show()
        self.session.jobs.run(self, work, done, self._failed)

    def _offer_goals(self) -> None:
        def aim(photos: list[Path | None]) -> None:
            if photos:
                self.restore(self.state() | {"retrieve": photos[0], "done": False})

        menu = QMenu(self)
        menu.addAction("Vanish from its results", lambda: aim([None]))
        menu.addAction("Retrieve another photo…", lambda: aim([*desktop.choose_photos(self)]))
        menu.popup(self.goal.mapToGlobal(self.goal.rect().bottomLeft()))

    def _next(self, attacks: list[Attack], page: str) -> None:
        """One after the other, and then the checks on each."""
        jobs, library, photos = self.session.jobs, self.session.library, self.photos
        self.stop.setVisible(bool(attacks))
        self.start.setVisible(not attacks)
        if not attacks:
            for row in self.grid.rows.values() if page == "attack" else ():
                self._check(row)
            self._show_saliency()
            return
        attack, rest = attacks[0], attacks[1:]

        def glimpse(seen: Glimpse) -> None:
            self.grid.rows[seen.method].glimpse(seen)
            self._draw()

        def finished(shown: Shown) -> None:
            self.grid.rows[attack.method].finish(shown)
            self._draw()
            self._next(rest, page)

        def plotted(runs: list[Run]) -> None:
            self._plot(attack.method, runs)
            self._next(rest, page)

        if page == "attack":
            jobs.run(
                self,
                lambda job: fetch(library, library.attack(photos[0], attack, jobs.watching(job, glimpse))[0], job),
                finished,
                self._failed,
            )
        else:
            jobs.run(self, lambda job: library.attack(photos, attack, job), plotted, self._failed)

    def _plot(self, method: str, runs: list[Run]) -> None:
        self.curves[method], corners = runs, operating_characteristic(runs)
        steps = [
            point
            for (size, share), (_, below) in zip(corners, [(0, 0), *corners], strict=False)
            for point in ((size, below), (size, share))
        ]
        pen = pyqtgraph.mkPen(theme.SERIES[list(ATTACKS).index(method)], width=3)
        self.plot.plot([x for x, _ in steps], [y for _, y in steps], pen=pen, name=_SHORT[method].replace("&", "&amp;"))

    def _check(self, row: AttackRow, *, second: bool = False) -> None:
        if not (row.shown and (run := row.shown.run).fooled and run.l2):
            return
        library = self.session.library

        def check(job: Job) -> str:
            found = library.survival(run, job)
            if second:
                before, after = library.transfer(run, job=job)
                found[SECOND_CLASSIFIER] = before != after
            survived = [change for change, works in found.items() if works]
            return (
                f"Survives {', '.join(survived)}"
                if survived
                else f"Undone by JPEG, resizing{' and a second classifier' * second}"
            )

        self.session.jobs.run((row.method, "check"), check, row.checks.setText, row.checks.setText)

    def _ask_second(self) -> None:
        for row in self.grid.rows.values():
            self._check(row, second=True)

    def _show_saliency(self) -> None:
        def show(row: AttackRow, maps: list[Array] | list[None]) -> None:
            for pane, values in zip(row.panes, maps, strict=False):
                pane.show_map(values)

        for row in self.grid.rows.values():
            self.session.jobs.cancel((row.method, "saliency"))
            show(row, [None, None])
            if row.shown and self.saliency.isChecked():
                work = functools.partial(self.session.library.attention, row.shown.run)
                self.session.jobs.run((row.method, "saliency"), work, functools.partial(show, row))

    def _draw(self, magnified: list[Array] | None = None) -> None:
        self._magnified = magnified or self._magnified
        for pixels in self._magnified if self.page.value == "magnify" else ():
            self.canvases[1].show_image(amplified(pixels, self.gain.value))
        for row in self.grid.rows.values():
            row.draw(self.gain.value, swapped=self.blink.isChecked())
        self.search.draw(self.gain.value, swapped=self.blink.isChecked())

    def _stop(self) -> None:
        for key in (self, *((method, job) for method in ATTACKS for job in ("check", "saliency"))):
            self.session.jobs.cancel(key)
        self.stop.hide()
        self.start.show()
        for row in self.grid.rows.values():
            if not row.shown:
                row.checks.setText("Stopped")
        if not self.search.shown:
            self.search.verdict.setText("Stopped")

    def _failed(self, message: str) -> None:
        self._stop()
        self.grid.start([])
        self._say("That cannot be done", message)

    def _choose(self) -> None:
        if files := desktop.choose_photos(self):
            self.restore({"photos": files, "page": self.page.value})

    def _list_kept(self) -> None:
        def show(runs: list[Run]) -> None:
            menu, cases = QMenu(self), dict[tuple[Path, str, str], dict[str, Attack]]()
            for run in filter(lambda run: self.session.allows(run.image), runs):
                case = run.image, run.attack.target or "", run.attack.classifier
                cases.setdefault(case, {}).setdefault(run.attack.method, run.attack)
            for (image, target, classifier), attacks in list(cases.items())[:25]:
                state: State = {"photos": [image], "methods": attacks, "target": target, "classifier": classifier}
                state |= {"confident": any(each.margin for each in attacks.values()), "done": True}
                state |= {"attacks": list(map(vars, attacks.values()))}
                text = f"{image.name}{f' to {target}' * bool(target)}: {', '.join(map(_SHORT.__getitem__, attacks))}"
                text += f" on {classifier}" * (classifier != Attack.classifier)
                menu.addAction(parts.caption(text), functools.partial(self.restore, state))
            if not cases:
                menu.addAction("Finished runs are listed here").setEnabled(False)
            menu.popup(self.kept.mapToGlobal(self.kept.rect().bottomLeft()))

        self.session.jobs.run(self.kept, lambda _: self.session.library.attack_runs(), show)
