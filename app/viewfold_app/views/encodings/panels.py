"""The four pages of the Encodings view."""

import functools
import time
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from viewfold import Example, Job, Query
from viewfold.arrays import Array
from viewfold.library.encodings.results import EXACT_KERNELS, TOYS, Anatomy, Toy
from viewfold.library.search.queries import Results
from viewfold.library.sightings import Sighting
from viewfold_app import theme
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.tables import Table
from viewfold_app.views.encodings.toy import ToyDrawing, starting_points
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas, box_area, from_array, share_framing
from viewfold_app.widgets.cards import Cards, Deck
from viewfold_app.widgets.controls import Choice, Dial
from viewfold_app.widgets.heat import HeatPane, HeatStyle
from viewfold_app.widgets.plots import Plot, pyqtgraph
from viewfold_app.widgets.rankings import Rankings, Strip
from viewfold_app.widgets.wall import Card

_MOST_TO_COMPARE = 24


class Page(QWidget):
    needs = 1  # photos

    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__()
        self.session, self.library, self.photo_actions = session, session.library, actions
        self.rows: Table = []

    def load(self, photos: list[Path]) -> None:
        raise NotImplementedError

    def state(self) -> Any:
        return None

    def restore(self, state: Any) -> None:
        """From `state`, before `load`."""


def _titled(title: str, widget: QWidget) -> QWidget:
    made = parts.frame(parts.column(parts.ShortLabel(title, "strong"), widget, spacing=4))
    made.setSizePolicy(made.sizePolicy().Policy.Ignored, made.sizePolicy().Policy.Ignored)
    return made


def _grey(pixels: Array) -> QImage:
    return from_array(np.repeat(pixels[..., None], 3, 2))


class PhotoPage(Page):
    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session, actions)
        self.anatomy: Anatomy | None = None
        self.word: int | None = None
        self._restored: Any = None
        self.photo, self.glyphs, self.recovered, self.painted = canvases = [Canvas(session) for _ in range(4)]
        share_framing(*canvases)
        self.painted.overlays.append(self._paint)
        self.painted.clicked.connect(self._pick)
        self.patches, self.bursts = Cards[Sighting](session, 64), Plot("Words, the commonest first", "Weight")
        self.patches.menu_wanted.connect(self._pop_up)
        self.bursts.addLegend(offset=(-5, 5), labelTextColor=theme.NEUTRAL)
        titles = (
            "Photo",
            "HOG",
            "Recovered from HOG alone",
            "Visual words: click one",
            "That word in your photos",
            "Burstiness",
        )
        self.setLayout(grid := QGridLayout())
        grid.setContentsMargins(14, 14, 14, 14)
        grid.setSpacing(12)
        widgets: list[QWidget] = [*canvases, self.patches, self.bursts]
        for number, (title, widget) in enumerate(zip(titles, widgets, strict=True)):
            grid.addWidget(_titled(title, widget), number // 3, number % 3)

    def state(self) -> Any:
        return [self.word, self.photo.framing()]

    def restore(self, state: Any) -> None:
        self._restored = state

    def load(self, photos: list[Path]) -> None:
        jobs, self.anatomy, self.word = self.session.jobs, None, None
        (word, framing), self._restored = self._restored or (None, [1, 0.5, 0.5]), None
        for canvas in (self.photo, self.painted):
            canvas.show_photo(photos[0])
        self.photo.set_framing(framing)
        for canvas in (self.glyphs, self.recovered):
            canvas.show_image(QImage())
            canvas.message = "Working…"
        self.patches.show_deck(Deck())

        def done(found: Anatomy) -> None:
            self.anatomy, self.rows = (
                found,
                [
                    ("rank", "plain", "square root"),
                    *zip(range(1, len(found.bursts[0]) + 1), *found.bursts, strict=True),
                ],
            )
            self.glyphs.show_image(_grey(found.glyphs))
            self._show_word(int(np.bincount(found.words.ravel()).argsort()[-2:][0]) if word is None else word)
            self.bursts.clear()
            for values, name, colour in zip(
                found.bursts, ("Counts", "Square roots"), ("warning", "accent"), strict=True
            ):
                self.bursts.plot(values, pen=pyqtgraph.mkPen(theme.colour(colour), width=2), name=name)
            jobs.run(
                self, lambda job: self.library.recover(found, job), lambda grey: self.recovered.show_image(_grey(grey))
            )

        jobs.run(self, lambda job: self.library.dissect(photos[0], job), done, self._failed)

    def _failed(self, message: str) -> None:
        self.glyphs.message, self.recovered.message = message, ""
        self.update()

    def _pop_up(self, point: QPoint) -> None:
        self.session.select(self.patches.grid.selected())
        self.photo_actions.pop_up(point)

    def _area(self, found: Anatomy) -> QRectF:
        return QTransform.fromScale(self.painted.full.width(), self.painted.full.height()).mapRect(
            box_area(found.extent)
        )

    def _paint(self, painter: QPainter, place: QTransform) -> None:
        if found := self.anatomy:
            pixels = np.random.default_rng(0).integers(40, 256, (found.words.max() + 1, 4), np.uint8)[found.words]
            pixels[..., 3] = np.where(found.words == self.word, 255, 90)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            painter.drawImage(place.mapRect(self._area(found)), from_array(pixels))

    def _pick(self, point: QPointF) -> None:
        if (found := self.anatomy) and (area := self._area(found)).contains(point):
            cell = np.multiply(
                [(point.y() - area.y()) / area.height(), (point.x() - area.x()) / area.width()], found.words.shape
            )
            self._show_word(int(found.words[tuple(np.minimum(cell.astype(int), np.subtract(found.words.shape, 1)))]))

    def _show_word(self, word: int) -> None:
        def done(patches: list[Sighting]) -> None:
            self.patches.show_deck(Deck([("", ((each.photo, Card("", "", each.crop), each) for each in patches))]))

        self.word, scope = word, self.session.scope
        self.painted.update()
        self.session.jobs.run(self.patches, lambda job: self.library.word_patches(word, scope, job=job), done)


class SimilarityPage(Page):
    needs = 2

    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session, actions)
        cases: list[tuple[str, str | None]] = [("hog", None), *(("dense-bow", kernel) for kernel in EXACT_KERNELS)]
        cases += [
            ("dense-llc", "hellinger"),
            ("pyramid", "hellinger"),
            *((name, None) for name in ("vlad", "fisher", "dinov2", "siglip")),
        ]
        self._style, self.strip, grid = HeatStyle(), Strip(session.thumbnails, 60), QGridLayout()
        self._style.restore(["viridis", 1, 0])
        self.panes = {case: HeatPane(session, self._style, ", ".join(filter(None, case))) for case in cases}
        for number, pane in enumerate(self.panes.values()):
            pane.canvas.smooth = False
            grid.addWidget(pane, number // 4, number % 4)
        caption = parts.ShortLabel("Each photo against each, in this order. Brighter is more alike.", "muted")
        self.setLayout(parts.column(caption, self.strip, grid, margin=14))

    def load(self, photos: list[Path]) -> None:
        photos, jobs, self.rows = (
            photos[:_MOST_TO_COMPARE],
            self.session.jobs,
            [("encoding", "row", "column", "similarity")],
        )
        blank = from_array(np.zeros((len(photos), len(photos), 3), np.uint8))

        def show(pane: HeatPane, matrix: Array) -> None:
            pane.canvas.show_image(blank)
            pane.show_map(matrix, scale=(matrix.min(), matrix[~np.eye(len(matrix), dtype=bool)].max()))
            self.rows = [*self.rows, *((pane.title.text(), *at, float(value)) for at, value in np.ndenumerate(matrix))]

        def listed(known: list[Any]) -> None:
            self.strip.photos = known
            self.strip.update()

        jobs.run(self, lambda _: list(map(self.library.photo, photos)), listed, lambda _: listed([]))
        for case, pane in self.panes.items():
            pane.say("Working…")
            jobs.run(
                pane,
                functools.partial(self.library.similarities, photos, *case),
                functools.partial(show, pane),
                pane.say,
            )


class RankingsPage(Page):
    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session, actions)
        self._photos: list[Path] = []
        self.names, self.rankings = QLineEdit("hog, dense-bow, fisher, dinov2, siglip"), Rankings(session.thumbnails)
        self.names.setAccessibleName("Encodings")
        self.names.returnPressed.connect(lambda: self.load(self._photos))
        self.rankings.picked.connect(lambda photo: session.select([photo]))
        self.hint = parts.ShortLabel(role="muted")
        self.setLayout(layout := parts.column(parts.row(self.names, self.hint), self.rankings, margin=14))
        layout.setStretch(1, 1)

    def state(self) -> Any:
        return self.names.text()

    def restore(self, state: Any) -> None:
        self.names.setText(state)

    def load(self, photos: list[Path]) -> None:
        self._photos, self.rows = photos, [("encoding", "bytes", "ms", "rank", "path", "score")]
        own = [name for name in (self.session.overview.methods if self.session.overview else ()) if ":" in name]
        self.hint.setText(", ".join(["Also vlad", *own, "pyramid, dense-llc, dense-bow+chi2, gem, hf:OWNER/MODEL…"]))
        names = [name.strip() for name in self.names.text().split(",") if name.strip()][:6]
        self.rankings.rows = [(f"{name} …", None) for name in names]
        self._next(list(enumerate(names)), Query((Example(photos[0]),)))

    def _next(self, left: list[tuple[int, str]], query: Query) -> None:
        self.rankings.update()
        if not left:
            return
        (line, name), scope = left[0], self.session.scope

        def search(job: Job) -> tuple[int, Results, float]:
            size, started = self.library.encoding_size(name, job), time.perf_counter()
            return (
                size,
                self.library.search(query, top=30, scope=scope, method=name, job=job),
                time.perf_counter() - started,
            )

        def shown(title: str, results: Results | None = None) -> None:
            self.rankings.rows[line] = f"{name} · {title}", results
            self._next(left[1:], query)

        def done(answer: tuple[int, Results, float]) -> None:
            size, results, seconds = answer
            hits = (
                (name, size, 1000 * seconds, rank, hit.photo.location, hit.score) for rank, hit in enumerate(results, 1)
            )
            self.rows = [*self.rows, *hits]
            shown(f"{size:,} bytes a photo · {1000 * seconds:.0f} ms", results)

        self.session.jobs.run(self, search, done, shown)


class ToysPage(Page):
    needs = 0

    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__(session, actions)
        names = dict(zip(TOYS, ("EGM", "k-means", "PQ", "OPQ", "LOPQ", "Diffusion"), strict=True))
        self.toy, self.step, self.drawing = (
            Choice("Toy", names, TOYS),
            Dial("Step", "Iterations", 0, 15, 1, 10),
            ToyDrawing(),
        )
        self._caption, self.result, self._behind = parts.ShortLabel(role="muted"), parts.Label(role="strong"), False
        self.toy.currentIndexChanged.connect(self._reset)
        for signal in (self.step.changed, self.drawing.moved):
            signal.connect(lambda: self.load([]))
        tools = parts.row(
            self.toy, self.step, self.result, parts.STRETCH, parts.button("Reset the points", self._reset)
        )
        self.setLayout(layout := parts.column(tools, self._caption, self.drawing, margin=14))
        layout.setStretch(2, 1)

    def state(self) -> Any:
        return [self.toy.value, self.step.value, self.drawing.points.round(4).tolist()]

    def restore(self, state: Any) -> None:
        self.toy.set(state[0])
        self.drawing.points = np.array(state[2], float)
        self.step.set(state[1])

    def load(self, photos: list[Path]) -> None:
        """While a point is dragged, each answer is shown and then the latest position is asked about."""
        self._behind = self.session.jobs.is_running(self)
        if self._behind:
            return
        name, points, step = self.toy.value, self.drawing.points.tolist(), int(self.step.value)
        self.step.setVisible(name in ("egm", "diffusion"))
        self._caption.setText(f"{TOYS[name]}. Drag a point, or with Shift a handful.")

        def done(toy: Toy) -> None:
            self.rows = [
                ("kind", "x", "y"),
                *(("point", *p) for p in points),
                *(("centre", *c) for c in toy.centres.tolist()),
            ]
            self.drawing.show_toy(toy)
            self.result.setText(toy.caption)
            if self._behind:
                self.load([])

        self.session.jobs.run(self, lambda job: self.library.toy(name, points, step, job), done)

    def _reset(self) -> None:
        self.drawing.points = starting_points(self.toy.value)
        self.load([])
