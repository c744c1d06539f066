"""The Ranking view's side panel: the query, and why the chosen photo ranks where it does."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout

from viewfold import Photo, Query
from viewfold.library.explanations.results import Why
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas
from viewfold_app.widgets.rankings import Strip

_TITLES = {"siglip": "SigLIP", "dinov2": "DINOv2", "asmk": "Visual words"}


class WhyPanel(QFrame):
    def __init__(self, session: Session, choose: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setFixedWidth(270)
        self.why: Why | None = None
        self.canvas, self._words = Canvas(session), parts.Label(role="title", wrap=True)
        self.canvas.set_drawing(True)
        self.canvas.setFixedHeight(130)
        self.heading, self.verdict = parts.ShortLabel(role="strong"), parts.Label(role="muted", wrap=True)
        self.signals, self.chain = QGridLayout(), Strip(session.thumbnails, 56, linked=True)
        self.signals.setVerticalSpacing(2)
        self._chain_title = parts.Label(role="muted")
        self.other = parts.button("Why not this one?…", choose, icon="help-circle-outline")
        self.other.setToolTip("Pick any photo of the library")
        top = self.canvas, self._words, self.heading, self.verdict
        self.setLayout(
            parts.column(
                *top, self.signals, self._chain_title, self.chain, parts.STRETCH, self.other, margin=12, spacing=6
            )
        )
        self.say("", "")

    def show_query(self, query: Query) -> None:
        self.canvas.setVisible(bool(query.examples))
        self._words.setVisible(not query.examples)
        self._words.setText(f"“{query.text}”")
        for example in query.examples[:1]:
            self.canvas.show_photo(example.image, example.box)

    def say(self, heading: str, verdict: str) -> None:
        self.why, self.chain.photos = None, []
        self.heading.setText(heading)
        self.verdict.setText(verdict or "Click any photo to see where its row's method and each signal put it.")
        self._chain_title.setText("")
        parts.clear(self.signals)
        self.chain.update()

    def show_why(self, photo: Photo, why: Why) -> None:
        self.say(f"#{why.rank:,}  {photo.name}" if why.rank else photo.name, why.verdict)
        self.why, self.chain.photos = why, list(why.chain or [photo])
        self._chain_title.setText(
            "Reached through"
            if len(why.chain) > 1
            else "A seed itself"
            if why.chain
            else "No diffusion reaches it" * (why.method == "auto")
        )
        rows = [
            (
                _TITLES.get(s.name, s.name if s is why.signals[0] and why.method != "auto" else s.name.capitalize()),
                f"{s.rank:,}" if s.rank else "–",
                f"{s.added:+.2f}" if s.added else "–",
            )
            for s in why.signals
        ]
        for line, cells in enumerate([("Signal", "Rank", "Added"), *rows]):
            for column, text in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
                self.signals.addWidget(parts.Label(text, "" if line else "muted"), line, column, side)
