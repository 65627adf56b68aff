"""Values as Go programs print them: durations, times, quoted strings and JSON."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import TypeVar

import msgspec

_T = TypeVar("_T")

# The inside of a quoted string, written so that it cannot backtrack.
QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
RFC3339 = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

# A wrong code page turns the µ of µs into up to three other characters.
_DURATION = re.compile(
    r"(?:(\d{1,6})h)?(?:(\d\d?)m)?(\d{1,9}(?:\.\d{1,12})?)(n|u|m|[^\x00-\x7f]{1,3}|\?\??|)s", re.ASCII
)
_read_number = msgspec.json.Decoder(float).decode  # Three times as fast as `float`.
_from_iso = datetime.fromisoformat
EPOCH = datetime.fromtimestamp(0, UTC)
FAR_FUTURE = 2e11  # A little before the year 9999, where `datetime` ends.
_PER_SECOND: Mapping[str, float] = {"s": 1.0, "ms": 1e3, "µs": 1e6, "ns": 1e9}
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


def seconds(duration: str) -> float:
    """`1m2.5s`, `313.1ms` and the like; raises ValueError for all else."""
    # Nearly all are one number and one unit, which need no pattern. Most are milliseconds.
    number, per_second = duration.removesuffix("ms"), 1e3
    try:
        if number == duration:
            number = duration.rstrip("nµs")
            per_second = _PER_SECOND[duration.removeprefix(number)]
        if 0.0 <= (value := _read_number(number)) < 1e9:
            return value / per_second
    except (msgspec.DecodeError, KeyError):
        pass
    parts = _DURATION.fullmatch(duration)
    if not parts:
        raise ValueError("not a duration")
    hours, minutes, number, unit = parts.groups()
    total = float(number) / _PER_SECOND.get(f"{unit}s", 1e6)
    return total + int(hours or 0) * 3600 + int(minutes) * 60 if minutes else total


def epoch(time: str) -> float | None:
    """An ISO 8601 time as seconds since the epoch. Without a zone it is taken as UTC."""
    try:
        return (_from_iso(time) - EPOCH).total_seconds()  # Faster than `timestamp`.
    except TypeError:
        return _from_iso(time).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def from_local(time: float, zone: tzinfo) -> float:
    """Corrects a time that was read as UTC, though the clock that showed it was in this zone."""
    if zone is UTC or not 0 < time < FAR_FUTURE:
        return time
    return datetime.fromtimestamp(time, UTC).replace(tzinfo=zone).timestamp()


def nearest_midnight(month: int, day: int, near: float) -> float:
    """The start of this day, in the year that puts it nearest to the time `near`."""
    year = datetime.fromtimestamp(min(max(near, 0), FAR_FUTURE), UTC).year
    firsts = (datetime(y, min(max(month, 1), 12), 1, tzinfo=UTC) for y in (year - 1, year, year + 1))
    return min((first.timestamp() + (day - 1) * 86400 for first in firsts), key=lambda time: abs(time - near))


def unquote(text: str) -> str:
    """Undo the escapes that shape a text. Those of unprintable characters stay as they are."""
    parts = text.split(r"\\")
    return "\\".join([part.replace(r"\"", '"').replace(r"\n", "\n").replace(r"\t", "\t") for part in parts])


def decode_json(decoder: msgspec.json.Decoder[_T], text: str) -> _T | None:
    try:
        return decoder.decode(text)
    except (msgspec.DecodeError, RecursionError):
        # A lone surrogate in one value must not cost the whole record.
        mended = _SURROGATE_ESCAPE.sub(r"\\ufffd", text)
        return decode_json(decoder, mended) if mended != text else None


def decode_each(decoder: msgspec.json.Decoder[_T], texts: list[str]) -> list[_T | None]:
    """`decode_json` for many texts. It is quick if all of them can be decoded."""
    try:
        return list(map(decoder.decode, texts))
    except (msgspec.DecodeError, RecursionError):
        return [decode_json(decoder, text) if text[:1] == "{" else None for text in texts]
