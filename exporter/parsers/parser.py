"""What every parser does: it turns the lines of one writer into events."""

from collections.abc import Callable
from datetime import UTC, tzinfo
from typing import Protocol

from msgspec import Struct

from exporter.events import Event, Line, Role

ETCD_RECORD_START = '{"level"'  # The etcd client in kube-apiserver starts its records like this too.


# Given one record's events, says whether to attach the record to them. Redacting it is slow.
WantsRecord = Callable[[list[Event]], bool]


def all_start_with(texts: list[str], start: str) -> bool:
    """False for no texts. It checks only the smallest and the largest, as the rest sort between them."""
    if not (texts and texts[0].startswith(start)):
        return False
    return min(texts).startswith(start) and max(texts).startswith(start)


def quote_all(_found: list[Event]) -> bool:
    return True


class Context(Struct):
    """What is known of a writer before its lines are read."""

    role: Role
    near: float  # A time within half a year of the log's. It gives klog's records their year.
    zone: tzinfo = UTC  # Of times that name no zone.
    quotes: WantsRecord | None = quote_all  # None means that no event needs its record.
    suggested_role: Role = "unknown"  # What the log's name suggests, for when `role` is unknown.
    command_enables_traces: bool = False  # Set from the pod's command, if that is known. It may change.


class Parsed(Struct):
    events: list[Event]
    others: list[Line]  # The lines that another program may have written.


class Parser(Protocol):
    """A parser that keeps nothing between lines needs only `feed`."""

    recognised: bool = False  # Whether the writer is known to run this program.

    def feed(self, lines: list[Line], *, flush: bool = False) -> Parsed:
        """`flush` says that no more lines are coming for now, so unfinished records count as they are."""

    @property
    def unfinished_bytes(self) -> int:
        """The memory that unfinished records take. It is 0 only if there are none."""
        return 0

    def restart(self) -> None:
        """The next lines are from a new process."""
        return

    def time_of(self, line: Line) -> float | None:
        """The time in the line's own text, or None if the line is not in this program's format."""
        return None
