"""What is known about a photo besides its pixels."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime, timedelta, timezone
from typing import Any

ESTIMATE = "Viewfold estimate"  # A GPSProcessingMethod that is never read back as a true position.
_TIME = re.compile(
    r"(\d{4})(?:[:/.-]?(\d\d)(?:[:/.-]?(\d\d))?)?"
    r"(?:[ T](\d\d):?(\d\d)(?::?(\d\d))?(?:[.,]\d+)?)?\s*(Z|[+-]\d\d:?\d\d)?"
)


@dataclass(frozen=True)
class Facts:
    """What one source says. None and () mean that it is silent."""

    taken: datetime | None = None  # local time, with its offset when the source has one
    created: datetime | None = None  # a weaker date: digitised, or the GPS clock
    place: tuple[float, float] | None = None
    camera: str | None = None
    title: str | None = None
    rating: int | None = None
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Header:
    """A photo's upright size and merged facts. `note` names any source that could not be read."""

    width: int
    height: int
    facts: Facts
    note: str | None = None


def merge(sources: Iterable[Facts]) -> Facts:
    """Each field from the first source that has it."""
    found: dict[str, Any] = {}
    for source in reversed(list(sources)):
        found |= {f.name: value for f in fields(Facts) if (value := getattr(source, f.name)) not in (None, ())}
    return Facts(**found)


def text(value: object) -> str | None:
    """Trimmed and composed, so that an accent compares equal however it was typed."""
    if not isinstance(value, str):
        return None
    whole = value.partition("\0")[0].encode("utf-8", "replace").decode()
    return unicodedata.normalize("NFC", " ".join(whole.split())) or None


def folded(name: str) -> str:
    """For comparing names as people type them: no accents, letter case, punctuation or spaces."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(str.maketrans("øłđı", "oldi"))
    return "".join(filter(str.isalnum, letters))


def keywords(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(text, values))))


def moment(value: object, offset: object = None) -> datetime | None:
    """An EXIF, IPTC or ISO 8601 time. Placeholders such as 0000:00:00 are None."""
    if not (parts := _TIME.match(text(value) or "")):
        return None
    year, month, day, hour, minute, second, zone = parts.groups()
    try:
        local = datetime(int(year), int(month or 1), int(day or 1), int(hour or 0), int(minute or 0), int(second or 0))
    except ValueError:
        return None
    return local.replace(tzinfo=_zone(zone or text(offset) or "")) if local.year > 1800 else None


def _zone(offset: str) -> timezone | None:
    if not (parts := re.fullmatch(r"Z|([+-])([01]\d):?([0-5]\d)", offset)):
        return None
    sign, hours, minutes = parts.groups("0")
    return timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))


def number(value: object) -> float:
    """`value` as a float, or NaN."""
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ArithmeticError):
        return math.nan


def degrees(parts: Iterable[object], hemisphere: object) -> float:
    """Degrees, minutes and seconds as one signed angle. Phones write unused parts as 0/0."""
    whole, *fractions = [number(part) for part in parts][:3] or [math.nan]
    angle = whole + sum(part / 60**power for power, part in enumerate(fractions, 1) if not math.isnan(part))
    return -abs(angle) if text(hemisphere) in ("S", "W", "s", "w") else angle


def place(latitude: float, longitude: float) -> tuple[float, float] | None:
    """Cameras without a fix write (0, 0); one zero alone is a real place."""
    known = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)
    return (latitude, longitude) if known else None


def rating(value: object) -> int | None:
    """0 to 5 stars, or -1 for rejected."""
    stars = number(value)
    return round(stars) if -1 <= stars <= 5 else None


def camera(make: object, model: object) -> str | None:
    maker, name = text(make) or "", text(model) or ""
    return text(name if maker and name.lower().startswith(maker.split()[0].lower()) else f"{maker} {name}")
