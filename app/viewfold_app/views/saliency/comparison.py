"""The Saliency view's page for two maps side by side, either of which may be the user's own."""

import functools

from viewfold import Job
from viewfold.library.saliency.results import Saliency
from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.views.saliency.panels import CLASS_TITLES, Panel
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import share_framing
from viewfold_app.widgets.controls import Choice, ClassifierButton, ClassPicker
from viewfold_app.widgets.heat import HeatPane, HeatStyle

_KINDS = {"feature": "Feature saliency", "object": "Object saliency"}


class ComparisonPanel(Panel):
    def __init__(self, session: Session, actions: PhotoActions, style: HeatStyle) -> None:
        super().__init__(session, actions, style, "", "")
        self.found: dict[HeatPane, Saliency] = {}
        self.maps = Choice("The first map", _KINDS | CLASS_TITLES), Choice("The second map", _KINDS | CLASS_TITLES)
        self.maps[1].set("grad-cam")
        self.label = ClassPicker(session, "The likeliest class")
        self.classifier = ClassifierButton(self.label)
        self.controls = {
            "first": self.maps[0],
            "second": self.maps[1],
            "classifier": self.classifier,
            "class": self.label,
        }
        for signal in (*(each.currentIndexChanged for each in self.maps), self.label.chosen, self.classifier.chosen):
            signal.connect(self.reload)
        share_framing(*(pane.canvas for pane in self.panes))
        tools = parts.row(*self.maps, self.label, self.classifier, parts.STRETCH)
        self.setLayout(parts.column(tools, parts.row(*self.panes, spacing=14), self.caption, margin=14))

    def load(self) -> None:
        photo, scope, label, classifier = (
            self.photos[0],
            self.session.scope,
            self.label.value or None,
            self.classifier.value,
        )

        def find(name: str, job: Job) -> Saliency:
            if name in _KINDS:
                return self.library.saliency(photo, "feature" if name == "feature" else "object", scope=scope, job=job)
            return self.library.saliency(photo, "class", label=label, method=name, classifier=classifier, job=job)

        self.found = {}
        self.offer_own(_KINDS | CLASS_TITLES, *self.maps)
        self.caption.setText("Drop an .npy file here to set your own map beside these.")
        for control in (self.label, self.classifier):
            control.setVisible(any(choice.value in CLASS_TITLES for choice in self.maps))
        for pane, choice in zip(self.panes, self.maps, strict=True):
            pane.title.setText(choice.currentText())
            self.fill(pane, photo, functools.partial(find, choice.value), functools.partial(self._arrived, pane))

    def _arrived(self, pane: HeatPane, found: Saliency) -> None:
        self.found[pane] = found
        pane.show_map(found.map)
        pane.title.setText(" · ".join(filter(None, [pane.title.text(), found.label])))
        if len(self.found) == 2:
            correlation = Saliency.correlation(*self.found.values())
            self.caption.setText(
                f"Correlation {correlation:.2f}, over 14 by 14 cells. 1 is the same map, and 0 no relation."
            )
