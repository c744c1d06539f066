"""Colours, the style sheet and icons, following the system's light or dark setting."""

import functools
import string
from importlib import resources

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

RESOURCES = str(resources.files("viewfold_resources")).replace("\\", "/")

_COLOURS = {  # light, dark
    "window": ("#ffffff", "#16171a"),
    "panel": ("#f5f6f8", "#1e2024"),
    "raised": ("#ffffff", "#282b30"),
    "hover": ("#e9ebef", "#30343a"),
    "selected": ("#dbe7fd", "#29395a"),
    "line": ("#dfe2e7", "#31343a"),
    "text": ("#1c1e22", "#e8eaed"),
    "muted": ("#636a75", "#9aa1ac"),
    "faint": ("#b4b9c2", "#555b64"),
    "accent": ("#2f6fe0", "#4583f0"),
    "warning": ("#a85a00", "#f2b05e"),
    "mark": ("#ffc23d", "#ffc23d"),
}
_ROLES = {
    "window": ("Window", "Base"),
    "panel": ("AlternateBase",),
    "raised": ("Button", "ToolTipBase"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"),
    "muted": ("PlaceholderText",),
    "selected": ("Highlight",),
    "accent": ("Accent", "Link"),
}
NEUTRAL = QColor("#7c838f")  # reads on both themes, so what uses it needs no repainting
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # Okabe and Ito's, for any colour vision
_current: dict[str, str] = {}


def colour(name: str) -> QColor:
    return QColor(_current[name])


def is_dark() -> bool:
    return colour("window").lightness() < 128


@functools.cache
def icon(name: str, tint: str | None = None) -> QIcon:
    """A Material Design icon."""
    faded = QColor(NEUTRAL.red(), NEUTRAL.green(), NEUTRAL.blue(), 70)
    made: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour(tint) if tint else NEUTRAL, color_disabled=faded)
    return made


def follow_system(app: QApplication) -> None:
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(f"{RESOURCES}/icon.svg"))
    app.styleHints().colorSchemeChanged.connect(lambda scheme: apply(app, dark=scheme == Qt.ColorScheme.Dark))
    apply(app, dark=app.styleHints().colorScheme() == Qt.ColorScheme.Dark)


def apply(app: QApplication, *, dark: bool) -> None:
    _current.update({name: pair[dark] for name, pair in _COLOURS.items()})
    palette = QPalette(colour("raised"), colour("window"))
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], colour(name))
    app.setPalette(palette)
    sheet = (resources.files("viewfold_resources") / "theme.qss").read_text("utf-8")
    app.setStyleSheet(string.Template(sheet).substitute(_current, resources=RESOURCES))
