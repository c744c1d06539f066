"""pyqtgraph, set up once and dressed in the theme."""

import os
from typing import Any

from viewfold_app import theme

os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"

import pyqtgraph

__all__ = ["Plot", "pyqtgraph"]
pyqtgraph.setConfigOptions(imageAxisOrder="row-major", antialias=True)


class Plot(pyqtgraph.PlotWidget):  # type: ignore[misc]
    """A plot that holds still: it is read, not navigated."""

    def __init__(self, across: str, up: str, **options: Any) -> None:
        super().__init__(background=None, enableMenu=False, **options)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setMinimumSize(120, 110)
        self.setAccessibleName(f"{up} against {across}")
        for side, name in (("bottom", across), ("left", up)):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setLabel(name)
            axis.setPen(theme.NEUTRAL)
            axis.setTextPen(theme.NEUTRAL)
