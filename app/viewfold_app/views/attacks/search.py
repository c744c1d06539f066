"""The Attacks view's page for an attack on the search: the pictures, and the rankings before and after."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from viewfold import Job, Library
from viewfold.arrays import Array
from viewfold.library.attacks.results import TOP, SearchRun
from viewfold_app.session import Session
from viewfold_app.tables import Table
from viewfold_app.views.attacks.grid import perturbation, pixels_of
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import from_array, share_framing
from viewfold_app.widgets.heat import HeatPane, HeatStyle
from viewfold_app.widgets.rankings import Rankings


@dataclass(frozen=True, eq=False)
class Misled:
    run: SearchRun
    pictures: list[Array]  # the original and the example


def fetch(library: Library, run: SearchRun, job: Job) -> Misled:
    return Misled(run, [pixels_of(library.picture(file, job=job)) for file in (run.original, run.adversarial)])


class SearchPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.shown: Misled | None = None
        self._style = HeatStyle()
        self.verdict, self.rankings = parts.ShortLabel(role="title"), Rankings(session.thumbnails)
        self.panes = [HeatPane(session, self._style, title) for title in ("Original", "Adversarial", "Perturbation")]
        share_framing(*(pane.canvas for pane in self.panes))
        self.rankings.picked.connect(lambda photo: session.select([photo]))
        self.rankings.setMinimumHeight(270)
        self.setLayout(layout := parts.column(self.verdict, parts.row(*self.panes), self.rankings, margin=14))
        layout.setStretch(1, 4)
        layout.setStretch(2, 5)

    def start(self, photo: Path | None) -> None:
        self.shown, self.rankings.rows = None, []
        self.verdict.setText("Attacking the search…")
        for pane in self.panes:
            pane.canvas.show_image(QImage())
        self.panes[0].canvas.show_photo(photo)
        self.update()

    def finish(self, shown: Misled) -> None:
        self.shown, run = shown, shown.run
        self.verdict.setText(run.story)
        self.rankings.rows = [("Results for the original", run.before), ("Results for the adversarial file", run.after)]
        self.rankings.chosen = (run.target or run.subject).location
        self.update()

    def draw(self, gain: float, *, swapped: bool) -> None:
        if self.shown:
            original, example = self.shown.pictures
            named = [("Original", original), ("Adversarial", example)][:: -1 if swapped else 1]
            for pane, (title, pixels) in zip(self.panes, named, strict=False):
                pane.title.setText(title)
                pane.canvas.show_image(from_array(pixels))
            self.panes[2].canvas.show_image(perturbation(original, example, 2 * gain))

    def table(self) -> Table:
        lists = {"before": self.shown.run.before, "after": self.shown.run.after} if self.shown else {}
        rows = (
            (when, n, hit.photo.location, hit.score)
            for when, hits in lists.items()
            for n, hit in enumerate(hits[:TOP], 1)
        )
        return [("search", "rank", "path", "score"), *rows]
