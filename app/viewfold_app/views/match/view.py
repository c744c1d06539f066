"""Match: why two photos do or do not show the same thing."""

import functools
from collections import Counter
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData, QRectF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QCheckBox, QStackedWidget, QWidget

from viewfold import Example, Job, MatchTuning
from viewfold.boxes import Box, parse_box
from viewfold.library import given
from viewfold.library.brought import OWN
from viewfold.library.matching.results import MATCH_METHODS, Match
from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.views.base import State, Table, View
from viewfold_app.views.match.pair import MODES, MOST_LINES, Pair, heat_image
from viewfold_app.views.match.votes import VotePlot
from viewfold_app.widgets import parts
from viewfold_app.widgets.controls import Choice, Dial
from viewfold_app.widgets.parts import STRETCH

_NAMES = {"auto": "Best evidence", "hpm": "HPM", "fsm": "FSM", "patches": "DINOv2 patches"}
_NAMES |= {"dsm": "DSM · ResNet-50", "dsm-vgg": "DSM · VGG16"}
_NO_SECOND = {"": "Compare with…"}


class Panel(QWidget):
    """One method's answer."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.match: Match | None = None
        self.method = ""  # as it was asked for
        self.pair = Pair(session)
        self.verdict, self.counts = parts.ShortLabel(role="strong"), parts.ShortLabel(role="muted")
        self.setLayout(parts.column(parts.row(self.verdict, self.counts, STRETCH), self.pair, spacing=4))

    def say(self, verdict: str, counts: str = "") -> None:
        self.verdict.setText(verdict)
        self.counts.setText(counts)


class MatchView(View):
    def __init__(self, session: Session, _: PhotoActions) -> None:
        super().__init__(session)
        self.paths: list[Path] = []
        self.box: Box | None = None  # the part of the first photo that is matched
        self.panels = Panel(session), Panel(session)
        self.methods = (
            Choice("Method", _NAMES, MATCH_METHODS),
            Choice("A second method", _NO_SECOND | _NAMES),
        )
        self.mode = Choice("Overlay", MODES)
        usual = MatchTuning()
        self.dials = {
            "ratio": Dial(
                "Ratio", "How close a runner-up may come to the nearest descriptor", 0.5, 1, 0.01, usual.ratio
            ),
            "levels": Dial("Levels", "Levels of the pyramid", 2, 8, 1, usual.levels),
            "decay": Dial("λ", "How fast affinity falls from level to level", 0, 4, 0.1, usual.decay),
            "tolerance": Dial("Tolerance", "An inlier's largest error, in pixels", 0.5, 20, 0.5, usual.tolerance),
        }
        self.least = Dial("Strength", "Hide what is weaker than this share of the strongest", 0, 1, 0.01, 0)
        self.level = Dial("Bins at level", "The level of the pyramid whose bins are drawn", 0, 7, 1, 0)
        self.rejected = QCheckBox("Rejected")
        self.rejected.setToolTip("Also show the correspondences that the method dropped; erased ones are cyan")
        self.channel = Choice("Channel", {"": "All channels"})
        self.channel.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.plots = VotePlot(0), VotePlot(2)
        self._caption, self._names = parts.ShortLabel(role="muted"), parts.ShortLabel(role="muted")

        choose = parts.button("Choose photos…", self._choose, icon="image-multiple-outline")
        swap = parts.tool("swap-horizontal", "Swap the photos", lambda: self.restore({"photos": self.paths[::-1]}))
        self.bring = parts.tool("import", "Bring your own matches, or the true homography", self._offer_to_bring)
        title = parts.Label("Match", "title")
        bar = parts.bar(title, self._names, STRETCH, *self.methods, self.mode, swap, self.bring, choose)
        hint = parts.Label(
            "Each dot is one correspondence's vote. Drag over some to see their lines.", "muted", wrap=True
        )
        self._votes = parts.frame(parts.row(*self.plots, parts.column(STRETCH, hint, self.level, STRETCH), spacing=14))
        self._votes.setFixedHeight(180)
        hint.setFixedWidth(230)
        self._figure = parts.frame(parts.column(*self.panels, self._votes))
        controls = parts.row(*self.dials.values(), STRETCH, self.channel, self.least, self.rejected, spacing=14)
        self._notice, self._pages = parts.Notice(), QStackedWidget()
        self._pages.addWidget(self._notice)
        self._pages.addWidget(parts.frame(parts.column(controls, self._figure, self._caption, margin=14)))
        self.setLayout(parts.column(bar, self._pages, spacing=0))

        for asked in (*(m.currentIndexChanged for m in self.methods), *(dial.changed for dial in self.dials.values())):
            asked.connect(self.invalidate)
        filters = (self.least.changed, self.level.changed, self.rejected.toggled, self.mode.currentIndexChanged)
        for redrawn in (
            *filters,
            *(plot.brushed for plot in self.plots),
            *(p.pair.region_changed for p in self.panels),
        ):
            redrawn.connect(self._draw)
        self.channel.currentIndexChanged.connect(self._show_channel)
        session.changed.connect(lambda: self._list_methods() if self.isVisible() else None)

    def take(self, data: QMimeData) -> bool:
        """Two files replace the pair, and one replaces the second photo. Arrays are matches, or a homography."""
        if (files := desktop.paths_in(data)) and all(map(desktop.holds_arrays, files)):
            for file in files:
                self._bring(file)
        elif files:
            self.restore({"photos": files[:2] if len(files) > 1 else [*self.paths[:1], *files]})
        return bool(files)

    def refresh(self) -> None:
        self._pages.setCurrentIndex(len(self.paths) == 2)
        self._names.setText("  and  ".join(path.name for path in self.paths))
        self.bring.setEnabled(len(self.paths) == 2)
        self._list_methods()
        if len(self.paths) < 2:
            title = "Now a second photo" if self.paths else "Match two photos"
            detail = "Drop them here, select two anywhere and press M, or press M on a search result."
            self._notice.say("vector-line", title, detail, "Choose photos…", self._choose)
            return
        values = {name: dial.value for name, dial in self.dials.items()}
        tuning = MatchTuning(values["ratio"], round(values["levels"]), values["decay"], values["tolerance"])
        for panel, method in zip(self.panels, self.methods, strict=True):
            panel.setVisible(bool(method.value))
            self._ask(panel, method.value, tuning)
        self._draw()

    def state(self) -> State:
        first = self.panels[0].pair.canvases
        return {
            "photos": list(map(str, self.paths)),
            "box": self.box,
            "methods": [method.value for method in self.methods],
            "mode": self.mode.value,
            "dials": {name: dial.value for name, dial in self._every_dial().items()},
            "rejected": self.rejected.isChecked(),
            "canvases": [{"framing": canvas.framing(), "box": canvas.box} for canvas in first],
            "brushes": [plot.brush and plot.brush.getRect() for plot in self.plots],
        }

    def restore(self, state: State) -> None:
        if "photos" in state:
            before, self.paths = set(self.paths), list(map(Path, state["photos"]))
            self.box = parse_box(state["box"]) if state.get("box") else None
            for choice in self.methods if set(self.paths) != before else ():  # Own matches are of one pair.
                choice.set(None if choice.value.startswith(OWN) else choice.value)
        if state.get("why") and self.methods[0].value == "hpm":  # A search goes by more than that.
            self.methods[0].set("auto")
        for panel in self.panels:
            panel.match = None
            panel.pair.show_photos(self.paths, self.box)
        for choice, value in zip(
            (self.mode, *self.methods), (state.get("mode", self.mode.value), *state.get("methods", ())), strict=False
        ):
            choice.set(value)
        for name, value in state.get("dials", {}).items():
            self._every_dial()[name].set(value)
        self.rejected.setChecked(state.get("rejected", self.rejected.isChecked()))
        for canvas, saved in zip(self.panels[0].pair.canvases, state.get("canvases", ()), strict=False):
            canvas.box = saved["box"] and tuple(saved["box"])
            canvas.set_framing(saved["framing"])
        for plot, brush in zip(self.plots, state.get("brushes", (None, None)), strict=True):
            plot.brush = brush and QRectF(*brush)
        self.invalidate()

    def figure(self) -> QWidget:
        return self._figure

    def table(self) -> Table:
        rows = [(panel.match.method, *line) for panel in self.panels if panel.match for line in panel.match.lines()]
        return [("method", "xa", "ya", "xb", "yb", "strength"), *rows]

    def _every_dial(self) -> dict[str, Dial]:
        return self.dials | {"least": self.least, "level": self.level}

    def _choose(self) -> None:
        self.take(desktop.file_list(desktop.choose_photos(self)))

    def _list_methods(self) -> None:
        def show(methods: dict[str, str]) -> None:
            for choice, first in zip(self.methods, ({}, _NO_SECOND), strict=True):
                choice.offer(first | {method: _title(method) for method in methods}, methods)

        if len(paths := self.paths) == 2:
            self.session.jobs.run(self.methods, lambda _: self.session.library.match_methods(*paths), show, str)

    def _offer_to_bring(self) -> None:
        if file := desktop.choose_arrays(self, "Matches, keypoints with descriptors, or a 3 by 3 homography"):
            self._bring(file)

    def _bring(self, file: Path) -> None:
        def keep(_: Job) -> str | None:
            if given.is_homography(file):
                library.add_homography(paths[0], paths[1], file)
                return None
            return library.add_matches(desktop.own_name(file), paths[0], paths[1], file)

        def show(method: str | None) -> None:
            self.restore({"methods": [self.methods[0].value, method]} if method else {})

        library, paths = self.session.library, self.paths
        if len(paths) == 2:
            self.session.jobs.edit(keep, show)
        else:
            self.session.said.emit("Choose the two photos first")

    def _ask(self, panel: Panel, method: str, tuning: MatchTuning) -> None:
        a, b, library = Example(self.paths[0], self.box), self.paths[1], self.session.library
        if not panel.match or panel.method != method:
            panel.match, panel.method = None, method
            panel.say("Matching…")
        if method:
            work = lambda job: library.match(a, b, method=method, tuning=tuning, job=job)  # noqa: E731
            self.session.jobs.run(panel, work, functools.partial(self._answered, panel), panel.say)
        else:
            self.session.jobs.cancel(panel)

    def _answered(self, panel: Panel, match: Match) -> None:
        panel.match = match
        if match.method.startswith("dsm") and panel is self._deep_panel():
            self.channel.blockSignals(True)
            while self.channel.count() > 1:
                self.channel.removeItem(1)
            for channel, inliers in Counter(match.words[match.kept].tolist()).most_common(60):
                self.channel.addItem(f"Channel {channel} ({inliers})", str(channel))
            self.channel.setCurrentIndex(0)
            self.channel.blockSignals(False)
        if panel is self.panels[0] and match.homography is None and match.fundamental is not None:
            self.mode.set("epipolar")
        panel.pair.heat = None
        self._draw()

    def _deep_panel(self) -> Panel | None:
        return next((panel for panel in self.panels if panel.match and panel.match.method.startswith("dsm")), None)

    def _show_channel(self) -> None:
        if not (panel := self._deep_panel()) or not panel.match:
            return
        a, b = Example(self.paths[0], self.box), self.paths[1]
        library, method, channel = self.session.library, panel.match.method, self.channel.value

        def load(job: Job) -> tuple[QImage, QImage] | None:
            if not channel:
                return None
            first, second = (
                heat_image(library.activation(path, int(channel), method=method, job=job)) for path in (a, b)
            )
            return first, second

        def done(heat: tuple[QImage, QImage] | None) -> None:
            panel.pair.heat = heat
            self._draw()

        self.session.jobs.run(self.channel, load, done)

    def _explain(self, methods: list[str]) -> None:
        """Only the dials that bear on the `methods` are offered."""
        for name, dial in self.dials.items():
            endings = ("hpm",) if name in ("levels", "decay") else ("hpm", "fsm")
            dial.setVisible(any(method.endswith(endings) for method in methods))
        what = MATCH_METHODS.get(methods[0].rpartition("+")[2], "Your own matches, all kept.")
        if (match := self.panels[0].match) and match.truth is not None:
            what = "Green lines agree with the true homography, and magenta ones do not."
        if match and self.mode.value == "epipolar":
            flat = "There is no epipolar geometry to show: one plane explains the matches, or there are too few."
            what = flat if match.fundamental is None else "Each point lies on the line that its partner allows it."
        self._caption.setText(f"{what} Hover for the patches; Shift+drag a region.")

    def _draw(self) -> None:
        voting = next((panel for panel in self.panels if panel.match and panel.match.votes is not None), None)
        used = [panel.match.method if panel.match else panel.method.replace("auto", "hpm") for panel in self.panels]
        self._explain(used)
        self._votes.setVisible(used[0].endswith("hpm") and not self.methods[1].value)
        self.least.setVisible(bool(voting))
        self.channel.setVisible(bool(self._deep_panel()))
        levels = round(self.dials["levels"].value)
        self.level.slider.setMaximum(levels - 1)
        for panel in self.panels:
            panel.pair.set_mode(self.mode.value)
            if (match := panel.match) is None:
                panel.pair.show_match(None, np.zeros(0, bool))
                continue
            shown = panel.pair.inside(match) & (match.kept | self.rejected.isChecked())
            if match.votes is not None:
                if self.least.value:
                    shown &= match.strengths >= self.least.value * match.strengths.max(initial=0)
                if self._votes.isVisibleTo(self):
                    shown &= self.plots[0].within(match.votes) & self.plots[1].within(match.votes)
                    for plot in self.plots:
                        plot.show_votes(match.votes, match.colours(), shown, levels, round(self.level.value))
            elif panel is self._deep_panel() and self.channel.value:
                shown &= match.words == int(self.channel.value)
            panel.pair.show_match(match, shown)
            panel.say(*_summary(match, int(shown.sum())))


def _title(method: str) -> str:
    name, _, sieve = method.partition("+")
    return _NAMES.get(method) or " · ".join(filter(None, [name, _NAMES.get(sieve)]))


def _summary(match: Match, shown: int) -> tuple[str, str]:
    notes = [*match.notes, f"{len(match.kept):,} tentative"]
    notes += [f"{1000 * match.seconds:.2g} ms" if match.seconds < 0.1 else f"{match.seconds:.1f} s"]
    notes += [f"{shown:,} chosen"] * (shown != int(match.kept.sum())) + ["lines for a sample"] * (shown >= MOST_LINES)
    return f"{_title(match.method)}: {match.verdict}", " · ".join(notes)
