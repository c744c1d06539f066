"""Attacks side by side, as in the thesis's Figure 17.1: a row for each, under one zoom."""

import functools
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from viewfold import Job, Library
from viewfold.arrays import Array
from viewfold.library.attacks.results import ATTACKS, Glimpse, Ranked, Run
from viewfold.library.decoding.decoders import Picture
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import from_array, share_framing
from viewfold_app.widgets.heat import HeatPane, HeatStyle

_COLUMNS = ("Original", "Adversarial", "Perturbation", "Original, magnified", "Adversarial, magnified")
BASE_GAIN = 0.25  # Magnified pictures are fetched with room to spare, so that the slider need not ask again.


@dataclass(frozen=True, eq=False)
class Shown:
    run: Run
    pictures: list[Array]  # the original and the example, and then both magnified


def fetch(library: Library, run: Run, job: Job) -> Shown:
    files = run.original, run.adversarial
    return Shown(run, [*map(pixels_of, map(library.picture, files)), *library.magnify(files, BASE_GAIN, job)])


def pixels_of(picture: Picture) -> Array:
    return np.frombuffer(picture.rgb, np.uint8).reshape(picture.height, picture.width, 3)


def perturbation(original: Array, example: Array, gain: float) -> QImage:
    """Scaled so that its largest change is half of the range, times `gain`."""
    change = example.astype(np.float32) - original
    return from_array((128 + gain * 64 * change / max(float(np.abs(change).max()), 1)).clip(0, 255).astype(np.uint8))


def amplified(pixels: Array, gain: float) -> QImage:
    """Of a magnified picture that was fetched at the base gain."""
    return from_array((128 + (pixels - 128.0) * (gain / BASE_GAIN)).clip(0, 255).astype(np.uint8))


def _says(classes: Ranked, most: int = 1) -> str:
    return ", ".join(f"{name.split(',')[0]} {odds:.0%}" for name, odds in classes[:most])


class AttackRow(QWidget):
    def __init__(self, session: Session, style: HeatStyle, method: str) -> None:
        super().__init__()
        self.method = method
        self.shown: Shown | None = None
        self._pictures: list[Array] = []
        self.verdict, self.checks = parts.ShortLabel("Getting ready…"), parts.ShortLabel(role="muted")
        self.panes = [HeatPane(session, style, title) for title in _COLUMNS]
        for pane in self.panes:
            pane.canvas.smooth = False
            pane.title.setProperty("role", "muted")
        name = parts.Label(ATTACKS[method].partition(":")[0], "strong")
        name.setToolTip(parts.tooltip(ATTACKS[method]))
        heading = parts.row(name, self.verdict, parts.STRETCH, self.checks, spacing=12)
        self.setLayout(parts.column(heading, parts.row(*self.panes), spacing=4))
        self.setMinimumHeight(200)

    def glimpse(self, seen: Glimpse) -> None:
        self._pictures = [seen.original, seen.current]
        self.verdict.setText(f"L2 {seen.l2:.2f}   {_says(seen.classes, 3)}")

    def finish(self, shown: Shown) -> None:
        self.shown, self._pictures, run = shown, shown.pictures, shown.run
        story = f"{_says(run.before)} → {_says(run.after)}   L2 {run.l2:.2f}, at most {run.linf} of 255"
        self.verdict.setText(". ".join(filter(None, [run.note, story])))

    def draw(self, gain: float, *, swapped: bool) -> None:
        if self._pictures:
            original, example, *magnified = self._pictures
            order = slice(None, None, -1 if swapped else 1)
            images = [*[from_array(original), from_array(example)][order], perturbation(original, example, gain)]
            for pane, image in zip(
                self.panes, [*images, *(amplified(each, gain) for each in magnified[order])], strict=False
            ):
                pane.canvas.show_image(image)
            for pane, column in zip(self.panes, (1, 0, 2, 4, 3) if swapped else range(5), strict=True):
                pane.title.setText(_COLUMNS[column])


class AttackGrid(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._make = functools.partial(AttackRow, session, style := HeatStyle())
        self._style, self._rows = style, parts.column(margin=14, spacing=14)
        self.rows: dict[str, AttackRow] = {}
        self.framing = [1, 0.5, 0.5]
        self.setObjectName("clear")
        self.setLayout(self._rows)

    def start(self, methods: list[str]) -> None:
        parts.clear(self._rows)
        self.rows = {method: self._make(method) for method in methods}
        for row in self.rows.values():
            self._rows.addWidget(row)
            row.setMaximumHeight(330)
        self._rows.addStretch()
        share_framing(*(canvases := [pane.canvas for row in self.rows.values() for pane in row.panes]))
        for canvas in canvases[:1]:
            canvas.set_framing(self.framing)
            canvas.moved.connect(lambda: setattr(self, "framing", canvases[0].framing()))
