"""Saliency: what a network finds in a photo, and why."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QStackedWidget, QWidget

from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.views.base import State, Table, View
from viewfold_app.views.saliency.comparison import ComparisonPanel
from viewfold_app.views.saliency.panels import ChannelsPanel, ClassPanel, ObjectsPanel, PairPanel, Panel
from viewfold_app.widgets import parts
from viewfold_app.widgets.controls import Choice
from viewfold_app.widgets.heat import HeatStyle


class SaliencyView(View):
    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session)
        self.photos: list[Path] = []
        self.heat, self.notice, self._pages = HeatStyle(), parts.Notice(), QStackedWidget()
        kinds: dict[str, Any] = {
            "objects": ObjectsPanel,
            "class": ClassPanel,
            "pair": PairPanel,
            "channels": ChannelsPanel,
        }
        kinds["compare"] = ComparisonPanel
        self.panels: dict[str, Panel] = {name: kind(session, actions, self.heat) for name, kind in kinds.items()}
        for page in (self.notice, *self.panels.values()):
            self._pages.addWidget(page)
        self.mode = Choice("What to show", {name: name.title() for name in kinds})
        self.mode.currentIndexChanged.connect(self.invalidate)
        choose = parts.tool("image-search-outline", "Choose a photo, or two", self._choose)
        self.bring = parts.tool("import", "Bring your own map of this photo", self._offer_to_bring)
        bar = parts.bar(parts.Label("Saliency", "title"), self.mode, choose, self.bring, parts.STRETCH, self.heat)
        self.setLayout(parts.column(bar, self._pages, spacing=0))
        detail = "Drop a photo here, or right-click one anywhere and choose Show saliency."
        self.notice.say("fire", "What does a network see?", detail, "Choose a photo…", self._choose)

    @property
    def panel(self) -> Panel:
        return self.panels[self.mode.value]

    def refresh(self) -> None:
        self.photos = self.photos or [photo.path for photo in self.session.selection[:2]]
        self._pages.setCurrentWidget(self.panel if self.photos else self.notice)
        self.panel.photos = self.photos
        if self.photos:
            self.panel.load()

    def take(self, data: QMimeData) -> bool:
        if (files := desktop.paths_in(data)) and desktop.holds_arrays(files[0]):
            self._bring(files[0])
        elif files:
            self._show(files)
        return bool(files)

    def state(self) -> State:
        controls = {name: control.value for name, control in self.panel.controls.items()}
        shown = {"photos": list(map(str, self.photos)), "mode": self.mode.value, "heat": self.heat.state()}
        return shown | {"controls": controls, "framing": self.panel.panes[0].canvas.framing()}

    def restore(self, state: State) -> None:
        self.photos = list(map(Path, state["photos"]))
        self.mode.set(state.get("mode", self.mode.value))
        self.heat.restore(state.get("heat", ()))
        for name, value in state.get("controls", {}).items():
            self.panel.controls[name].set(value)
        if self.photos and "framing" in state:
            self.panel.panes[0].canvas.show_photo(self.photos[0])
            self.panel.panes[0].canvas.set_framing(state["framing"])
        self.invalidate()

    def figure(self) -> QWidget:
        return self._pages

    def table(self) -> Table:
        maps = [(pane.title.text(), pane.values.tolist()) for pane in self.panel.panes if pane.values is not None]
        rows = [
            (name, y, x, value) for name, values in maps for y, row in enumerate(values) for x, value in enumerate(row)
        ]
        return [("map", "row", "column", "value"), *rows]

    def _choose(self) -> None:
        if files := desktop.choose_photos(self):
            self._show(files)

    def _offer_to_bring(self) -> None:
        if file := desktop.choose_arrays(self, "A map over the whole photo"):
            self._bring(file)

    def _bring(self, file: Path) -> None:
        def show(name: str) -> None:
            self.restore({"photos": photos, "mode": "compare", "controls": {"second": name}})

        if photos := self.photos:
            self.session.jobs.edit(
                lambda _: self.session.library.add_saliency(desktop.own_name(file), photos[0], file), show
            )
        else:
            self.session.said.emit("Choose the photo first")

    def _show(self, files: list[Path]) -> None:
        """In a pair, one new photo replaces the second."""
        self.photos = (self.photos[:1] * (self.mode.value == "pair" and len(files) == 1) + files)[:2]
        self.invalidate()
