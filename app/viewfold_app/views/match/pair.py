"""Two photos side by side, with one method's correspondences drawn across them."""

import functools
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF, QResizeEvent, QTransform
from PySide6.QtWidgets import QWidget

from viewfold.arrays import Array
from viewfold.boxes import Box
from viewfold.library.matching.results import Match
from viewfold_app import theme
from viewfold_app.session import Session
from viewfold_app.widgets import parts, tiles
from viewfold_app.widgets.canvas import Canvas, box_area

MODES = {
    "lines": "Lines",
    "warp": "Warp",
    "blink": "Blink",
    "chequerboard": "Chequerboard",
    "epipolar": "Epipolar lines",
}
MOST_LINES, _MOST_DOTS, _EPIPOLAR_LINES = 120, 1500, 14
_NEAR, _PATCH, _SQUARES = 14, 84, 8  # screen pixels, screen pixels, and squares a side


def channel_colour(channel: int, alpha: int = 255) -> QColor:
    return QColor.fromHsv(channel * 137 % 360, 220, 255, alpha)


class _Glass(QWidget):
    """Lies over both canvases and lets the mouse through."""

    def __init__(self, pair: "Pair") -> None:
        super().__init__(pair)
        self._pair = pair
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            self._pair.paint_across(painter)


class Pair(QWidget):
    """`shown` says which correspondences to draw. Shift+drag on a photo draws a region, which `inside` obeys."""

    region_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.canvases = Canvas(session), Canvas(session)
        self.match: Match | None = None
        self.shown: Array = np.zeros(0, bool)
        self.hovered: int | None = None
        self.heat: tuple[QImage, QImage] | None = None
        self._box: Box | None = None
        self._mode, self._blinked = "lines", False
        self._blink = QTimer(self, interval=500)
        self._blink.timeout.connect(self._toggle)
        self.setLayout(parts.row(*self.canvases, spacing=10))
        self._glass = _Glass(self)
        for side, canvas in enumerate(self.canvases):
            canvas.overlays.append(functools.partial(self._paint_on, side))
            canvas.moved.connect(self._glass.update)
            canvas.hovered.connect(functools.partial(self._hover, side))
            canvas.box_drawn.connect(self.region_changed)

    def show_photos(self, paths: list[Path], box: Box | None) -> None:
        """`box` is the part of the first that is matched."""
        self._box = box
        for canvas, path in zip(self.canvases, [*paths, None, None], strict=False):
            canvas.show_photo(path, canvas.box if canvas.path == path else None)

    def show_match(self, match: Match | None, shown: Array) -> None:
        self.hovered = (
            self.hovered if match is self.match and self.hovered is not None and shown[self.hovered] else None
        )
        self.match, self.shown = match, shown
        self.update()

    def set_mode(self, mode: str) -> None:
        self._mode = mode
        self._blink.start() if mode == "blink" else self._blink.stop()
        self.update()

    def inside(self, match: Match) -> Array:
        kept = np.ones(len(match.kept), bool)
        for canvas, frames in zip(self.canvases, match.frames, strict=True):
            if canvas.box:
                kept &= ((frames[:, :, 2] >= canvas.box[:2]) & (frames[:, :, 2] <= canvas.box[2:])).all(1)
        return kept

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        self._glass.resize(event.size())

    def leaveEvent(self, event: QEvent, /) -> None:
        self.hovered = None
        self.update()

    def paint_across(self, painter: QPainter) -> None:
        match = self.match
        if match is None or self._mode != "lines" or any(canvas.image.isNull() for canvas in self.canvases):
            return
        ends, visible, colours = [self._on_screen(match, side) for side in (0, 1)], self.shown.copy(), match.colours()
        for canvas, points in zip(self.canvases, ends, strict=True):
            area = canvas.geometry()
            visible &= ((points >= (area.left(), area.top())) & (points <= (area.right(), area.bottom()))).all(1)
        every, lines, deep = (
            np.flatnonzero(visible),
            np.hstack(ends),
            match.method.startswith("dsm") and match.truth is None,
        )
        painter.setOpacity(0.15 if self.hovered is not None else 0.75 if match.matched else 0.4)
        for most in (MOST_LINES, _MOST_DOTS):  # More lines would hide the photos, so the rest get only their ends.
            drawn = every[:: 1 + len(every) // most]
            for number in drawn[np.argsort(match.strengths[drawn], kind="stable")]:
                colour = channel_colour(match.words[number]) if deep else QColor(*colours[number].tolist())
                line = QLineF(*lines[number].tolist())
                painter.setPen(QPen(colour, 1 if most == MOST_LINES else 3))
                painter.drawLine(line) if most == MOST_LINES else painter.drawPoints([line.p1(), line.p2()])
        painter.setOpacity(1)
        if self.hovered is not None:
            line = QLineF(*lines[self.hovered].tolist())
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawLine(line)
            for side in (0, 1):
                self._paint_ellipse(painter, match.frames[side][self.hovered], self._placing(side))
            self._paint_card(painter, match, self.hovered)

    def describe(self, number: int) -> list[str]:
        if (match := self.match) is None:
            return []
        strength = match.strengths[number]
        verdict = "inlier" if match.kept[number] else "outlier"
        if match.votes is not None:
            verdict = f"strength {strength:.1f}" if strength >= 0 else "erased"
        if match.truth is not None:
            verdict += f" · {match.errors(match.truth)[number]:.1f} px off"
        if match.method == "patches":
            return [f"similarity {match.scores[number]:.2f}", verdict]
        if match.method.startswith("dsm"):
            return [f"channel {match.words[number]}", verdict]
        return [f"word {match.words[number]} · score {match.scores[number]:.2f}", verdict]

    def _placing(self, side: int) -> QTransform:
        canvas = self.canvases[side]
        return canvas.transform() * QTransform.fromTranslate(canvas.x(), canvas.y())

    def _on_screen(self, match: Match, side: int) -> Array:
        place = self._placing(side)
        return np.asarray(match.frames[side][:, :, 2] * place.m11() + (place.dx(), place.dy()))

    def _hover(self, side: int, point: QPointF) -> None:
        if self.match is not None and self.shown.any():
            distances = np.linalg.norm(self.match.frames[side][:, :, 2] - (point.x(), point.y()), axis=1)
            nearest = int(np.where(self.shown, distances, np.inf).argmin())
            hovered = nearest if distances[nearest] * self._placing(side).m11() < _NEAR else None
            if hovered != self.hovered:
                self.hovered = hovered
                self.update()

    def _toggle(self) -> None:
        self._blinked = not self._blinked
        self.canvases[1].update()

    def _paint_ellipse(self, painter: QPainter, frame: Array, place: QTransform) -> None:
        circle = QPainterPath()
        circle.addEllipse(QPointF(), 1, 1)
        painter.drawPath((QTransform(*frame.T.ravel().tolist()) * place).map(circle))

    def _paint_card(self, painter: QPainter, match: Match, number: int) -> None:
        """Both patches, each in its own frame, so that a true pair looks the same twice."""
        texts, line = self.describe(number), painter.fontMetrics().height()
        card = QRectF(self.width() / 2 - _PATCH - 12, 6, 2 * _PATCH + 24, _PATCH + 20 + len(texts) * line)
        painter.setPen(theme.colour("line"))
        painter.setBrush(theme.colour("raised"))
        painter.drawRoundedRect(card, 8, 8)
        # SIFT describes six times a feature's radius, and a token knows its patch's surroundings.
        reach = 1.3 if match.method.startswith("dsm") else 3 if match.method == "patches" else 6
        for side, canvas in enumerate(self.canvases):
            square = QRectF(card.left() + 8 + side * (_PATCH + 8), card.top() + 8, _PATCH, _PATCH)
            zoom = _PATCH / 2 / reach
            painter.save()
            painter.setClipRect(square)
            framing = QTransform(*match.frames[side][number].T.ravel().tolist()).inverted()[0]
            painter.setTransform(framing * QTransform(zoom, 0, 0, zoom, square.center().x(), square.center().y()), True)
            painter.drawImage(QRectF(QPointF(), canvas.full), canvas.image)
            painter.restore()
        painter.setPen(theme.colour("text"))
        painter.drawText(card.adjusted(0, _PATCH + 12, 0, 0), Qt.AlignmentFlag.AlignHCenter, "\n".join(texts))

    def _paint_on(self, side: int, painter: QPainter, place: QTransform) -> None:
        match, first = self.match, self.canvases[0]
        whole = place.mapRect(QRectF(QPointF(), self.canvases[side].full))
        if self._box and side == 0:
            tiles.paint_outline(painter, QPolygonF(whole := place.mapRect(box_area(self._box))))
        if match is None:
            return
        if match.fundamental is not None and (self._mode == "epipolar" or self.hovered is not None):
            self._paint_epipolar(side, painter, place, match, match.fundamental)
        if self._mode == "lines":
            if self.heat:
                painter.drawImage(whole, self.heat[side])
            for number in np.flatnonzero(self.shown) if match.method == "patches" else ():
                painter.setPen(QPen(theme.colour("mark"), 1))
                painter.drawRect(
                    (QTransform(*match.frames[side][number].T.ravel().tolist()) * place).mapRect(QRectF(-1, -1, 2, 2))
                )
            for number in np.flatnonzero(self.shown)[:150] if match.method.startswith("dsm") else ():
                painter.setPen(QPen(channel_colour(match.words[number], 200), 1.5))
                self._paint_ellipse(painter, match.frames[side][number], place)
        elif self._mode == "epipolar":
            return
        elif side == 1 and match.homography is not None and not (self._mode == "blink" and self._blinked):
            clip = QPainterPath()
            if self._mode == "chequerboard":
                size = whole.size() / _SQUARES
                for row, column in np.argwhere(np.indices((_SQUARES, _SQUARES)).sum(0) % 2).tolist():
                    clip.addRect(QRectF(whole.topLeft() + QPointF(column * size.width(), row * size.height()), size))
            else:
                clip.addRect(whole)
            painter.setClipPath(clip)
            painter.setOpacity(0.5 if self._mode == "warp" else 1)
            painter.setTransform(QTransform(*match.homography.T.ravel().tolist()) * place, True)
            painter.drawImage(QRectF(QPointF(), first.full), first.image)

    def _paint_epipolar(
        self, side: int, painter: QPainter, place: QTransform, match: Match, fundamental: Array
    ) -> None:
        """Points in both photos, each on the line that its partner allows, in one colour a pair."""
        here, there = match.frames[side][:, :, 2], match.frames[1 - side][:, :, 2]
        lines = np.column_stack([there, np.ones(len(there))]) @ (fundamental.T if side else fundamental)
        lines /= np.linalg.norm(lines[:, :2], axis=1, keepdims=True)
        chosen = np.flatnonzero(self.shown & (match.epipolar_errors() < match.tolerance))
        chosen = chosen[np.argsort(match.frames[0][chosen, 1, 2])][:: 1 + len(chosen) // _EPIPOLAR_LINES]
        painter.save()
        painter.setClipRect(place.mapRect(QRectF(QPointF(), self.canvases[side].full)))
        for number in chosen.tolist() if self.hovered is None else [self.hovered]:
            normal, colour = lines[number, :2], channel_colour(number)
            foot, along = here[number] - normal * (normal @ here[number] + lines[number, 2]), normal[::-1] * (1, -1)
            painter.setPen(QPen(colour, 1.5))
            painter.drawLine(
                place.map(QLineF(*(foot - sum(match.sizes[side]) * along), *(foot + sum(match.sizes[side]) * along)))
            )
            painter.setPen(QPen(QColor("black"), 1.5))
            painter.setBrush(colour)
            painter.drawEllipse(place.map(QPointF(*here[number])), 5, 5)
        painter.restore()


def heat_image(values: Array) -> QImage:
    """Dark and clear where a map is low, and bright where it is high."""
    level = values / max(float(values.max()), 1e-9)
    channels = [255 * level.clip(0, 0.5) * 2, 230 * level**2, 90 * (1 - level), 150 + 50 * level]
    pixels = np.stack(channels, -1).astype(np.uint8)
    return QImage(pixels.tobytes(), values.shape[1], values.shape[0], QImage.Format.Format_RGBA8888).copy()
