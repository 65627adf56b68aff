"""The grammar of a trace: from its lines to a tree of spans and steps on one time axis.

Field values are neither quoted nor escaped, so every pattern is anchored on its line's end, which the
server writes last.
"""

import re

from msgspec import Struct

from exporter.events import Line
from exporter.gotext import QUOTED, seconds
from exporter.parsers.klog.clock import minute_start
from exporter.parsers.klog.record import HEADER as KLOG_HEADER
from exporter.parsers.redaction import redact

_HEADER = re.compile(
    rf'"({QUOTED})" ?(.*) \((?:(\d\d-\w{{3}}-\d{{4}}) |started: (\d{{4}}-\d\d-\d\d) )'
    r"(\d\d:\d\d):(\d\d(?:\.\d{1,9})?)[^()]{0,64}\) \(total time: (?:(\d{1,9})ms|([^ )]{2,32}))\):",
    re.ASCII | re.DOTALL,
)
# The fast path: a whole first line, klog's header included, as Kubernetes prints it from 1.19.
FIRST_LINE = re.compile(
    rf'{KLOG_HEADER.pattern}(Trace\[\d++\]: )"([^"\\]*+)" ?+(.*) \((\d\d-\w\w\w-\d\d\d\d) (\d\d:\d\d):'
    r"(\d\d\.\d\d\d)\) \(total time: \d{1,9}+ms\):",
    re.ASCII | re.DOTALL,
)
_ITEM = re.compile(
    r' *+(---|\[)"([^"]*+)"(.*) (-?+\d{1,12}+)ms \((\d\d:\d\d):(\d\d\.\d\d\d)\)(\]*+)', re.ASCII | re.DOTALL
)
_OLD_STEP = re.compile(r" *\[([^ \]]+)\] \[([^ \]]+)\] ([^:]*?)(?: (\w{1,32}:.*))?", re.DOTALL)
_END = re.compile(r" *+\[([^ \]]++)\] \[[^ \]]++\] END\b")
# Clocks and durations are cut to milliseconds, each on its own.
SLACK = 0.005
_DAY = 86400


class Header(Struct, frozen=True, gc=False):
    name: str
    fields: str
    date: str
    minute: str  # The minute in which it began, as `09:26`.
    second: float
    duration: float
    old_form: bool  # Up to Kubernetes 1.18, where END is only a last step and often left out.


class Trace(Struct, gc=False):
    """A whole trace. The assembler makes it, and the parser then sets its two times."""

    header: Header
    lines: list[str]  # All but the first and the last, without their tags.
    duration: float
    size: int
    record: Line  # The log line that starts the trace. In JSON, that line holds the whole trace.
    tag: str
    header_text: str = ""  # Needed only for JSON.
    start: float = 0.0  # By the server's own clock, which ties records to each other.
    time: float = 0.0

    def quoted(self) -> Line:
        """The trace as a record. Only a failed step's error can hold a value, so only that is redacted."""
        lines = [redact(line) if "err" in line else line for line in self.lines]
        record = self.record
        first = self.tag + self.header_text if record.text.startswith("{") else record.text
        return Line(record.stamp, f"\n{self.tag}".join([first, *lines]), record.number)


class Item(Struct, gc=False):
    """A step, or a span with its own items. Times are seconds from the start of the root."""

    name: str
    fields: str
    start: float
    end: float  # A nested span's real end is not logged; this is the root's.
    items: "list[Item] | None" = None


def read_header(text: str) -> Header | None:
    parts = _HEADER.fullmatch(text)
    if not parts:
        return None
    name, fields, date, old_date, minute, second, milliseconds, total = parts.groups()
    try:
        duration = int(milliseconds) / 1000 if milliseconds else seconds(total)
        return Header(name, fields, date or old_date, minute, float(second), duration, not date)
    except ValueError:
        return None


def read_end(text: str) -> float | None:
    end = _END.match(text)
    try:
        return seconds(end[1]) if end else None
    except ValueError:
        return None


def is_item(text: str) -> bool:
    return bool(_ITEM.fullmatch(text))


def read_tree(header: Header, lines: list[str], duration: float) -> tuple[Item, int]:
    """The root span, and the number of lines that could not be read."""
    items: list[Item] = []
    unread = (_add_old_steps if header.old_form else _add_items)(items, lines, header, duration)
    return Item(header.name, header.fields, 0.0, duration, items), unread


def _add_items(items: list[Item], lines: list[str], root: Header, duration: float) -> int:
    # Depth comes from the brackets, since a paste loses the indents.
    parents: list[tuple[list[Item], float]] = []
    last_end = 0.0
    unread = 0
    for line in lines:
        parts = _ITEM.fullmatch(line)
        if not parts:
            unread += 1
            continue
        mark, name, fields, milliseconds, minute, second, closed = parts.groups()
        length = float(milliseconds) / 1000
        at = float(second) - root.second
        if minute != root.minute:
            at += (minute_start(minute) - minute_start(root.minute)) % _DAY
        if mark == "[":
            start = at if -SLACK <= at <= duration else max(0.0, duration - length)
            inner: list[Item] = []
            items.append(Item(name, fields, start, duration, inner))
            parents.append((items, last_end))
            items, last_end = inner, 0.0
        elif length >= 0.0:
            # Up to 1.21.10 the clock's seconds are always 00, and any clock can be set.
            end = at if last_end + length - SLACK <= at <= duration + SLACK else last_end + length
            items.append(Item(name, fields, end - length, end))
            last_end = end
        for _ in closed:
            if parents:
                items, last_end = parents.pop()
    return unread


def _add_old_steps(items: list[Item], lines: list[str], _root: Header, _duration: float) -> int:
    for line in lines:
        try:
            if parts := _OLD_STEP.fullmatch(line):
                end = seconds(parts[1])
                items.append(Item(parts[3], f" {parts[4] or ''}", end - seconds(parts[2]), end))
        except ValueError:
            continue
    return len(lines) - len(items)
