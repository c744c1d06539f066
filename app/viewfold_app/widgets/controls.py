"""Live controls for the views that study a method."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QInputDialog, QLineEdit, QPushButton, QSlider, QSpinBox, QWidget

from viewfold.networks.models import CLASSIFIER
from viewfold_app.session import Session
from viewfold_app.widgets import parts


class Dial(QWidget):
    """A named slider over `lowest` to `highest` in steps of `step`, with its value beside it."""

    changed = Signal()

    def __init__(self, name: str, hint: str, lowest: float, highest: float, step: float, value: float) -> None:
        super().__init__()
        self._step = step
        self.slider, self._shown = QSlider(Qt.Orientation.Horizontal), parts.Label()
        self.slider.setRange(round(lowest / step), round(highest / step))
        self.slider.setAccessibleName(hint)
        self.slider.setMinimumWidth(50)
        self.slider.setMaximumWidth(130)
        self._shown.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.00"))
        self.slider.valueChanged.connect(self._moved)
        self.setToolTip(hint)
        self.setLayout(parts.row(parts.Label(name, "muted"), self.slider, self._shown, spacing=6))
        self.set(value)
        self._moved()

    @property
    def value(self) -> float:
        return round(self.slider.value() * self._step, 6)

    def set(self, value: float) -> None:
        self.slider.setValue(round(value / self._step))

    def _moved(self) -> None:
        self._shown.setText(f"{self.value:g}")
        self.changed.emit()


class Count(QSpinBox):
    """A whole `number` up to `most`, or none, which leaves it to the method."""

    def __init__(self, name: str, most: int, hint: str) -> None:
        super().__init__(prefix=name, maximum=most)
        self.setSpecialValueText(f"{name}auto")
        self.setToolTip(hint)
        self.setAccessibleName(hint)
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)

    @property
    def number(self) -> int | None:
        return self.value() or None

    def focusInEvent(self, event: QFocusEvent, /) -> None:
        """Typing replaces the word auto."""
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)


class Choice(QComboBox):
    """`options` give the text to show for each value."""

    def __init__(self, name: str, options: Mapping[str, str], hints: Mapping[str, str] = {}) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setMaxVisibleItems(25)
        self.offer(options, hints)

    @property
    def value(self) -> str:
        return str(self.currentData())

    def set(self, value: object) -> None:
        """One of the user's own methods is taken on trust, since the list of those may not have arrived."""
        if isinstance(value, str) and value.startswith(("own:", "hf:")) and self.findData(value) < 0:
            self.addItem(value, value)
        self.setCurrentIndex(max(self.findData(value), 0))

    def offer(self, options: Mapping[str, str], hints: Mapping[str, str] = {}) -> None:
        """In place of the present ones. The choice stays as it is."""
        if [self.itemData(number) for number in range(self.count())] != list(options):
            chosen = self.currentData()
            with QSignalBlocker(self):
                self.clear()
                for number, (value, text) in enumerate(options.items()):
                    self.addItem(text, value)
                    self.setItemData(number, parts.tooltip(hints.get(value, "")), Qt.ItemDataRole.ToolTipRole)
                self.set(chosen)


class ClassifierButton(QPushButton):
    """Names the classifier in use, and asks for another."""

    chosen = Signal()

    def __init__(self, picker: "ClassPicker") -> None:
        super().__init__()
        self._picker = picker
        self.setProperty("role", "chip")
        self.setToolTip("Use another classifier")
        self.clicked.connect(self._ask)
        self.set(CLASSIFIER)

    @property
    def value(self) -> str:
        return self._picker.classifier

    def set(self, value: str) -> None:
        self._picker.classifier = value
        self.setText(parts.caption(value))

    def _ask(self) -> None:
        name, accepted = QInputDialog.getText(
            self, "Classifier", "Its name on Hugging Face, or its folder", text=self.value
        )
        if accepted and (name := name.strip() or CLASSIFIER) != self.value:
            self.set(name)
            self._picker.clear()
            self.chosen.emit()


class ClassPicker(QLineEdit):
    """One of a classifier's classes, by name. Empty means none."""

    chosen = Signal()

    def __init__(self, session: Session, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self._session, self._names, self._loaded = session, QStringListModel(self), ""
        self.classifier = CLASSIFIER
        completer = QCompleter(self._names, self, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.activated.connect(self.choose)
        self.setCompleter(completer)
        self.setAccessibleName("Class")
        self.setMaximumWidth(240)
        self.returnPressed.connect(self.chosen)

    @property
    def value(self) -> str:
        return self.text().strip()

    def set(self, value: str) -> None:
        self.setText(value)

    def choose(self, name: str) -> None:
        self.setText(name)
        self.chosen.emit()

    def keyPressEvent(self, event: QKeyEvent, /) -> None:
        """The names to complete from are fetched when someone starts to type."""
        super().keyPressEvent(event)
        if self.classifier != self._loaded:
            self._loaded, library = self.classifier, self._session.library
            self._session.jobs.run(self, lambda job: library.classes(self._loaded, job), self._names.setStringList)
