"""Gathers the lines of each trace until its END.

A trace is one write, and kube-apiserver prints newlines in names and errors as they are. So lines that
stand between two lines of a trace are a client's text, however much they look like records. They are held
back until the trace's next line shows that. If it never comes, they were records after all.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from exporter.events import DropReason, Line
from exporter.gotext import epoch
from exporter.parsers.klog.record import HEADER
from exporter.parsers.klog.trace import Header, Trace, is_item, read_end, read_header

MAX_OPEN = 32
MAX_CHARACTERS = 1 << 20  # Of one trace.
_MAX_HOLD_SECONDS = 2
_LINE_COST = 64  # Added for each line, so that empty lines count towards the limit too.
_WIDEST_CHARACTER = 4  # One emoji makes Python keep a whole string in this many bytes a character.


class OpenTrace(Struct, gc=False):
    tag: str  # `Trace[ID]: `. The id is drawn at random as the trace is printed, so no client knows it.
    record: Line
    header_text: str
    header: Header | None
    size: int
    lines: list[str] = []

    @property
    def old_form(self) -> bool:
        return self.header is not None and self.header.old_form

    def join(self, rest: str) -> bool:
        """Appends `rest` to the last line if the result is a valid line, and says whether it did."""
        if self.lines:
            text = f"{self.lines[-1]}\n{rest}"
            if whole := self.old_form or is_item(text):
                self.lines[-1] = text
            return whole
        header = read_header(f"{self.header_text}\n{rest}")
        self.header = header or self.header
        return header is not None


class Assembler:
    def __init__(
        self,
        on_trace: Callable[[Trace], None],
        on_drop: Callable[[DropReason, Line], None],
        *,
        one_writer: bool,
    ) -> None:
        self._one_writer = one_writer
        self._on_trace = on_trace
        self._on_drop = on_drop
        self._open: dict[str, OpenTrace] = {}
        self.latest: OpenTrace | None = None  # The open trace that had the last line.
        self._held: list[Line] = []
        self._held_size = 0
        # The tags of abandoned traces. Their late lines are not counted again.
        self._given_up: list[str] = []

    @property
    def unfinished_bytes(self) -> int:
        """An upper bound."""
        return _WIDEST_CHARACTER * (self._held_size + sum(trace.size for trace in self._open.values()))

    def add(self, text: str, record: Line, *, log_has_begun: bool = True) -> None:
        """Takes a text that starts with `Trace[`. Stray lines are no fault until `log_has_begun`."""
        number, tagged, body = text.partition("]: ")
        tag, body = number + tagged, body.rstrip()
        if not tagged or " " in number:
            self._on_drop("malformed", record)
        elif body[:1] == '"':
            self._begin(tag, body, record)
        elif tag in self._open and not body.endswith("s):"):
            self._extend(self._open[tag], body)
        elif tag not in self._given_up:
            self._give_up(tag)
            if log_has_begun or body.endswith("s):"):
                self._on_drop("malformed", record)

    def follow(self, trace: OpenTrace, line: Line) -> Sequence[Line]:
        """Take the line after one of the latest trace's. Returns the lines that are records of their own."""
        before, tagged, body = line.text.partition(trace.tag)
        if not tagged:
            return self._hold(trace, line)
        if before or body[:1] == '"':  # Another trace has drawn the same id.
            return [*self.release(), line]
        if self._held:
            if not trace.join("\n".join(held.text for held in self._held).rstrip()):
                return [*self.release(), line]  # Another writer's, such as audit events on standard output.
            trace.size += self._held_size
            self._count_ambiguous(self.release())
        self._extend(trace, body.rstrip())
        return ()

    def add_unbroken(self, first: re.Match[str], record: Line, following: Iterator[Line]) -> Sequence[Line]:
        """The fast path of `add` and `follow`, for a trace whose lines are consecutive.

        `first` is the match of `FIRST_LINE`. If the trace does not end, it is left open, and the lines that
        were taken from `following` are returned for `follow`.
        """
        _, tag, name, fields, date, minute, second = first.groups()
        if self._open:
            self._make_room(tag)
        taken: list[Line] = []
        lines: list[str] = []
        size = len(record.text) - first.end(2)
        for line in following:
            taken.append(line)
            body = line.text.removeprefix(tag)
            if body == line.text or not body or body[0] == '"' or size > MAX_CHARACTERS:
                break
            if "] END" in body and (duration := read_end(body)) is not None:
                header = Header(name, fields, date, minute, float(second), duration, False)
                self._on_trace(Trace(header, lines, duration, size, record, tag))
                return ()
            body = body.rstrip()
            lines.append(body)
            size += len(body) + _LINE_COST
        self.add(record.text[first.start(2) :], record)
        return taken

    def release(self) -> list[Line]:
        """Stop waiting for the latest trace's next line."""
        held, self._held, self._held_size, self.latest = self._held, [], 0, None
        return held

    def close_all(self) -> None:
        for trace in list(self._open.values()):
            self._close_unended(trace)

    def _count_ambiguous(self, lines: list[Line]) -> None:
        """In a merged log, lines taken as a client's text may have been a second server's records."""
        if not self._one_writer and "Trace[" in lines[-1].text:
            for line in lines:
                if HEADER.match(line.text):
                    self._on_drop("ambiguous", line)

    def _hold(self, trace: OpenTrace, line: Line) -> Sequence[Line]:
        began, now = epoch(trace.record.stamp), epoch(line.stamp)
        if began and now and abs(now - began) > _MAX_HOLD_SECONDS:
            return [*self.release(), line]
        self._held.append(line)
        self._held_size += len(line.text) + _LINE_COST
        if trace.size + self._held_size > MAX_CHARACTERS:
            if not (began and now) or trace.old_form:
                return self.release()
            # It is one huge trace, so it is dropped whole. Releasing the lines would let forged ones count.
            trace.size, self._held, self._held_size = MAX_CHARACTERS + 1, [], 0
        return ()

    def _begin(self, tag: str, text: str, record: Line) -> None:
        if self._open:
            self._make_room(tag)
        lines: Sequence[str] = ()
        if "\n" in text:  # JSON holds a whole trace in one record.
            text, *lines = text.split(f"\n{tag}")
        elif text.endswith("] END"):  # So does a line that a collector has joined.
            text, *lines = (part.removesuffix("\\n").strip() for part in text.split(tag))
        trace = self.latest = self._open[tag] = OpenTrace(tag, record, text, read_header(text), len(text))
        for line in lines:
            if tag in self._open:
                self._extend(trace, line)

    def _extend(self, trace: OpenTrace, text: str) -> None:
        if "] END" in text and (duration := read_end(text)) is not None:
            self._close(trace, duration)
            return
        self.latest = trace
        if trace.size <= MAX_CHARACTERS:
            trace.size += len(text) + _LINE_COST
            trace.lines.append(text)

    def _make_room(self, tag: str) -> None:
        """Traces interleave only in logs merged from several servers, and then not for long."""
        for trace in list(self._open.values()):
            if trace.old_form or trace.tag == tag or len(self._open) >= MAX_OPEN:
                self._close_unended(trace)

    def _close_unended(self, trace: OpenTrace) -> None:
        self._give_up(trace.tag)
        self._close(trace, None)

    def _give_up(self, tag: str) -> None:
        self._given_up = [*self._given_up[-MAX_OPEN:], tag]

    def _close(self, trace: OpenTrace, duration: float | None) -> None:
        del self._open[trace.tag]
        self.latest = None
        if trace.size > MAX_CHARACTERS:
            self._on_drop("too_long", trace.record)
        elif trace.header is None:
            self._on_drop("malformed", trace.record)
        else:
            duration = trace.header.duration if duration is None else duration
            self._on_trace(
                Trace(
                    trace.header,
                    trace.lines,
                    duration,
                    trace.size,
                    trace.record,
                    trace.tag,
                    trace.header_text,
                )
            )
