"""Tables for spreadsheets, from either front end."""

import csv
import io
from collections.abc import Iterable, Sequence

from viewfold.library.findings import Duplicates

Table = Sequence[Sequence[object]]


def spreadsheet(rows: Table) -> bytes:
    """With a byte order mark for Excel, and an apostrophe before any text that it would run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def of_duplicates(groups: Iterable[Duplicates]) -> Table:
    rows = [
        (number, group.kind, photo.location, photo is group.photos[0], photo.width, photo.height, photo.size)
        for number, group in enumerate(groups, 1)
        for photo in group.photos
    ]
    return [("group", "kind", "path", "best", "width", "height", "bytes"), *rows]
