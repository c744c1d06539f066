"""Four of the pages of the Saliency view."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PySide6.QtCore import QPointF, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QSpinBox, QWidget

from viewfold import Job
from viewfold.arrays import Array
from viewfold.library.saliency.results import CLASS_METHODS, LAYERS, Saliency
from viewfold.library.sightings import Sighting
from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas, from_array, share_framing
from viewfold_app.widgets.cards import Cards, Deck
from viewfold_app.widgets.controls import Choice, ClassifierButton, ClassPicker, Dial
from viewfold_app.widgets.heat import HeatPane, HeatStyle
from viewfold_app.widgets.wall import Card

T = TypeVar("T")
CLASS_TITLES = {name: text.partition(":")[0] for name, text in CLASS_METHODS.items()}


class Panel(QWidget):
    """`controls` are whatever has a `value` and a `set`, by their names in the saved state."""

    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle, *titles: str) -> None:
        super().__init__()
        self.session, self.library, self._actions = session, session.library, actions
        self.photos: list[Path] = []
        self.panes = [HeatPane(session, style, title) for title in titles]
        self.caption = parts.ShortLabel(role="muted")
        self.controls: dict[str, Any] = {}

    def load(self) -> None:
        """Show `photos`, of which there is at least one."""
        raise NotImplementedError

    def reload(self) -> None:
        if self.photos and self.isVisible():
            self.load()

    def fill(self, pane: HeatPane, photo: Path, work: Callable[[Job], T], done: Callable[[T], object]) -> None:
        pane.canvas.show_photo(photo)
        pane.say("Working…")
        self.session.jobs.run(pane, work, done, pane.say)

    def offer_own(self, usual: dict[str, str], *choices: Choice) -> None:
        """List the maps that were added for the photo after the `usual` options."""

        def show(names: list[str]) -> None:
            for choice in choices:
                choice.offer(usual | {name: name for name in names})

        photo = self.photos[0]
        self.session.jobs.run(choices, lambda _: self.library.own_maps(photo), show, str)

    def patches(self, height: int) -> Cards[Sighting]:
        cards = Cards[Sighting](self.session, height)
        cards.grid.selection_changed.connect(lambda: self.session.select(cards.grid.selected()))
        cards.menu_wanted.connect(self._actions.pop_up)
        cards.opened.connect(lambda each: self.session.view_wanted.emit("Saliency", {"photos": [each.photo.location]}))
        return cards


def _show_patches(cards: Cards[Sighting], found: Sequence[Sighting]) -> None:
    cards.show_deck(Deck([("", ((each.photo, Card("", f"{each.score:.2f}", each.crop), each) for each in found))]))


class ObjectsPanel(Panel):
    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle) -> None:
        super().__init__(session, actions, style, "Feature saliency", "Object saliency")
        self.found: dict[HeatPane, Saliency] = {}
        self.network = Choice("Network", {"dinov2": "DINOv2 tokens", "resnet50": "ResNet-50, as in the thesis"})
        self.step = Dial("Iteration", "Of the expanding Gaussian mixture", 0, 8, 1, 8)
        self.controls = {"network": self.network, "step": self.step}
        self._timer = QTimer(self, interval=450)
        self._timer.timeout.connect(
            lambda: self._timer.stop() if self.step.value == 8 else self.step.set(self.step.value + 1)
        )
        self.play = parts.tool("play-outline", "Play the iterations", self._play)
        self.network.currentIndexChanged.connect(self.reload)
        self.step.changed.connect(self._show)
        self.witnesses = self.patches(100)
        self.witnesses.setFixedHeight(126)
        share_framing(*(pane.canvas for pane in self.panes))
        for pane in self.panes:
            pane.canvas.clicked.connect(self.explain)
        self.caption.setText("What stands out, and what recurs in your photos. Click a point to see where else.")
        tools = parts.row(self.network, self.play, self.step, self.caption, parts.STRETCH)
        self.setLayout(parts.column(tools, parts.row(*self.panes, spacing=14), self.witnesses, margin=14))

    def load(self) -> None:
        self.found = {}
        self.session.jobs.cancel(self.witnesses)
        self.witnesses.hide()
        ask = functools.partial(
            self.library.saliency, self.photos[0], network=self.network.value, scope=self.session.scope
        )
        for pane, kind in zip(self.panes, ("feature", "object"), strict=True):
            pane.point = None
            work = functools.partial(lambda kind, job: ask(kind, job=job), kind)
            self.fill(pane, self.photos[0], work, functools.partial(self._arrived, pane))

    def explain(self, point: QPointF) -> None:
        photo, scope = self.photos[0], self.session.scope

        def done(found: list[Sighting]) -> None:
            self.witnesses.show()
            _show_patches(self.witnesses, found[:8])
            for pane in self.panes:
                pane.point = point
                pane.canvas.update()

        self.session.jobs.run(
            self.witnesses, lambda job: self.library.witnesses(photo, point.x(), point.y(), scope, job), done
        )

    def _arrived(self, pane: HeatPane, found: Saliency) -> None:
        self.found[pane] = found
        self._show()

    def _show(self) -> None:
        for pane, found in self.found.items():
            pane.show_map(found.map, found.steps[min(int(self.step.value), len(found.steps) - 1)])
            pane.reading.setText(f"k = {len(pane.boxes)}")

    def _play(self) -> None:
        self.step.set(0)
        self._timer.start()


class ClassPanel(Panel):
    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle) -> None:
        super().__init__(session, actions, style, "")
        self.png: bytes | None = None
        self.method = Choice("Method", CLASS_TITLES)
        self.label, self.cut = ClassPicker(session, "The likeliest class"), Canvas(session)
        self.classifier = ClassifierButton(self.label)
        self.controls = {"method": self.method, "classifier": self.classifier, "class": self.label}
        self.classifier.chosen.connect(self.reload)
        self.method.currentIndexChanged.connect(self.reload)
        self.label.chosen.connect(self.reload)
        self._likeliest = parts.row(spacing=6)
        self.save = parts.button("Save the cut-out…", self._save, icon="content-cut")
        cut = parts.frame(parts.column(parts.Label("GrabCut, seeded by the map", "strong"), self.cut, spacing=6))
        cut.setSizePolicy(self.panes[0].sizePolicy())
        tools = parts.row(self.method, self.label, self.classifier, parts.STRETCH, self.save)
        below = parts.row(self._likeliest, parts.STRETCH)
        self.setLayout(parts.column(tools, self.caption, parts.row(self.panes[0], cut, spacing=14), below, margin=14))

    def load(self) -> None:
        photo, label, method = self.photos[0], self.label.value or None, self.method.value
        classifier = self.classifier.value
        self.caption.setText(CLASS_METHODS.get(method, "Your own map."))
        self.offer_own(CLASS_TITLES, self.method)
        self.session.jobs.cancel(self.cut)
        self._cut(None, QImage())

        def cut(found: Saliency, job: Job) -> tuple[bytes, QImage]:
            return (png := self.library.cut_out(photo, found, job)), QImage.fromData(png)

        def done(found: Saliency) -> None:
            self.panes[0].show_map(found.map)
            self.panes[0].title.setText(found.label or found.method)
            parts.clear(self._likeliest)
            for name, odds in found.classes:
                chip = parts.button(
                    f"{name.split(',')[0]} {odds:.0%}", functools.partial(self.label.choose, name), role="chip"
                )
                self._likeliest.addWidget(chip)
            self.session.jobs.run(self.cut, functools.partial(cut, found), lambda made: self._cut(*made))

        self.fill(
            self.panes[0],
            photo,
            lambda job: self.library.saliency(
                photo, "class", label=label, method=method, classifier=classifier, job=job
            ),
            done,
        )

    def _cut(self, png: bytes | None, image: QImage) -> None:
        self.png = png
        self.cut.show_image(image)
        self.save.setEnabled(png is not None)

    def _save(self) -> None:
        if (png := self.png) and (path := desktop.save_as(self, "Save the cut-out", "cut-out.png", "Picture (*.png)")):
            self.session.edit(lambda _: self.library.save_file(path, png), f"Saved {path}")


class PairPanel(Panel):
    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle) -> None:
        super().__init__(session, actions, style, "", "")
        self.caption.setText("Bright patches have a close match in the other photo, by DINOv2’s tokens.")
        self.setLayout(parts.column(self.caption, parts.row(*self.panes, spacing=14), margin=14))

    def load(self) -> None:
        photos, (first, second) = self.photos, self.panes
        for pane, photo in zip(self.panes, [*photos, None], strict=False):
            pane.canvas.show_photo(photo)
            pane.title.setText(photo.name if photo else "")
            pane.show_map(None)
        if len(photos) < 2:
            self.session.jobs.cancel(first)
            second.say("Drop a second photo here, or select two anywhere and choose Show saliency.")
            return

        def done(maps: list[Array]) -> None:
            for pane, values in zip(self.panes, maps, strict=True):
                pane.show_map(values)

        self.fill(first, photos[0], lambda job: self.library.likeness(photos[0], photos[1], job), done)


class _Channel(QSpinBox):
    value = property(lambda self: QSpinBox.value(self))
    set = QSpinBox.setValue

    def __init__(self) -> None:
        super().__init__(prefix="Channel ")
        self.setAccessibleName("Channel")


class ChannelsPanel(Panel):
    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle) -> None:
        super().__init__(session, actions, style, "Activation")
        self._maps: Array | None = None
        self.layer, self.channel = (
            Choice("Layer", {name: f"ResNet-50 {name}" for name in LAYERS}),
            _Channel(),
        )
        self.layer.set("stage3")
        self.channel.setRange(0, max(LAYERS.values()) - 1)
        self.channel.setKeyboardTracking(False)
        self.channel.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.label, self.dream = ClassPicker(session, "Or a class to draw"), Canvas(session)
        self.controls = {"layer": self.layer, "channel": self.channel, "class": self.label}
        self.layer.currentIndexChanged.connect(self.reload)
        self.channel.valueChanged.connect(self._show_channel)
        self.label.chosen.connect(self._draw)
        self.strongest = parts.button("Next strongest here", self._next_strongest)
        self.draw = parts.button("Draw it", self._draw, icon="brush-outline")
        self.best = self.patches(96)
        self.best.setFixedSize(400, 340)
        heading = parts.row(parts.Label("What excites it most", "strong"), parts.STRETCH, self.label, self.draw)
        side = parts.frame(
            parts.column(
                parts.Label("Its nine best patches in your photos", "strong"), self.best, heading, self.dream, spacing=6
            )
        )
        side.setFixedWidth(400)
        self.caption.setText("Where one channel fires, and what else makes it fire.")
        tools = parts.row(self.layer, self.channel, self.strongest, self.caption, parts.STRETCH)
        self.setLayout(parts.column(tools, parts.row(self.panes[0], side, spacing=14), margin=14))

    def load(self) -> None:
        photo, layer, self._maps = self.photos[0], self.layer.value, None

        def done(maps: Array) -> None:
            self._maps = maps
            self.channel.setMaximum(len(maps) - 1)
            self._show_channel()

        self.channel.setMaximum(max(LAYERS.values()) - 1)
        self.fill(self.panes[0], photo, lambda job: self.library.activations(photo, layer, job), done)

    def hideEvent(self, event: Any, /) -> None:
        for key in (self.best, self.draw):
            self.session.jobs.cancel(key)

    def _show_channel(self) -> None:
        if self._maps is None:
            return
        jobs, layer, channel, scope = self.session.jobs, self.layer.value, self.channel.value, self.session.scope
        self.panes[0].show_map(self._maps[channel])
        show = functools.partial(_show_patches, self.best)
        jobs.run(
            self.best, lambda job: self.library.top_patches(layer, channel, scope, job=jobs.watching(job, show)), show
        )
        jobs.cancel(self.draw)
        self.dream.show_image(QImage())

    def _next_strongest(self) -> None:
        if self._maps is not None:
            order = np.argsort(-self._maps[:, 1:-1, 1:-1].max((1, 2)), kind="stable").tolist()  # Padding excites some.
            rank = order.index(self.channel.value)
            self.channel.setValue(order[rank + 1 if rank < 50 else 0])

    def _draw(self) -> None:
        jobs, unit = (
            self.session.jobs,
            (self.label.value, None) if self.label.value else (self.channel.value, self.layer.value),
        )

        def show(pixels: Array) -> None:
            self.dream.show_image(from_array(pixels))

        jobs.run(self.draw, lambda job: self.library.dream(*unit, job=jobs.watching(job, show)), show)
