"""Reads one log, from bytes to batches of events. The daemon and the offline commands share these stages."""

from collections.abc import Iterator
from datetime import UTC, tzinfo

from msgspec.structs import replace

from exporter.events import OTHER, Batch, Component, Dropped, Event, Line, Origin, Role
from exporter.framing.container import ContainerFramer
from exporter.framing.framer import Framed, Framer, Writer
from exporter.framing.saved.framer import SavedFramer
from exporter.gotext import epoch
from exporter.layout import CONTROL_PLANE, Containers
from exporter.parsers.parser import Context, WantsRecord, quote_all
from exporter.parsers.programs import PROGRAMS, chain, role_in

# How many pods and hosts one log's prefixes may name. The rest share the member `other`.
MAX_WRITERS = 32
# The memory that all of a log's unfinished records may take. Beyond it, the largest are ended early.
MAX_UNFINISHED_BYTES = 9 << 20


class _Stream:
    """The lines of one writer, and a parser for each program that this writer may be running."""

    def __init__(self, origin: Origin, context: Context, *, timed: bool) -> None:
        self.origin = origin
        self.context = context
        self.timed = timed
        self.last_time: float | None = None
        self.programs = {
            program.component: program.parser(context)
            for program in PROGRAMS
            if program.may_write_as(context.role)
        }
        self.parsers = chain(self.programs.values(), context)

    @property
    def components(self) -> frozenset[Component]:
        return frozenset(component for component, program in self.programs.items() if program.recognised)

    @property
    def unfinished_bytes(self) -> int:
        return sum(parser.unfinished_bytes for parser in self.parsers)

    def read(self, lines: list[Line], *, flush: bool = False) -> Batch:
        events: list[Event] = []
        left = lines
        for parser in self.parsers:
            parsed = parser.feed(left, flush=flush)
            events += parsed.events
            left = parsed.others
        last_time = next(filter(None, map(self._time_of, reversed(lines))), None)
        times = self._line_times(lines, self.last_time) if self.timed and last_time else ()
        self.last_time = last_time or self.last_time
        return Batch(self.origin, self.components, events, len(lines), last_time, line_times=times)

    def _line_times(self, lines: list[Line], time: float | None) -> Iterator[float]:
        """A line without a time has that of the line before it or, at the start of a log, after it."""
        time = time or next(filter(None, map(self._time_of, lines)), 0.0)
        for line in lines:
            time = self._time_of(line) or time
            yield time

    def _time_of(self, line: Line) -> float | None:
        own_times = (parser.time_of(line) for parser in self.parsers)
        return epoch(line.stamp) or next(filter(None, own_times), None)


class LogReader:
    """Reads one log, which may go on through rotations and restarts, in pieces split anywhere.

    `component` is given for the log of a known container, which only its runtime has framed. Lines are
    numbered from `first_line`. A parser's `Context` explains `near`, `zone` and `quotes`.
    `timed` asks for `Batch.line_times`.
    """

    def __init__(
        self,
        origin: Origin,
        *,
        near: float,
        zone: tzinfo = UTC,
        component: Role | None = None,
        containers: Containers = CONTROL_PLANE,
        first_line: int = 1,
        quotes: WantsRecord | None = quote_all,
        timed: bool = False,
    ) -> None:
        self._origin = origin
        self._context = Context(component or "unknown", near, zone, quotes)
        self._component = component
        self._containers = containers
        self._framer = self._new_framer(first_line)
        named = role_in(origin.member.rpartition("/")[2])
        self._own = _Stream(origin, replace(self._context, suggested_role=named), timed=timed)
        self._streams = {Writer(component or "unknown"): self._own}

    @property
    def unfinished(self) -> bool:
        """Whether `flush` would return something."""
        return self._framer.unfinished or any(stream.unfinished_bytes for stream in self._streams.values())

    @property
    def mid_record(self) -> bool:
        return self._framer.mid_record

    @property
    def next_line(self) -> int:
        """The number that the next line of input gets."""
        return self._framer.next_number

    def feed(self, data: bytes) -> list[Batch]:
        return self._parse(self._framer.feed(data), flush=False)

    def flush(self) -> list[Batch]:
        """After a silence: count what is unfinished as it is, unless the runtime says that more follows."""
        return self._parse(self._framer.flush(), flush=True)

    def finish(self) -> list[Batch]:
        return self._parse(self._framer.finish(), flush=True)

    def restart(self, *, new_process: bool = True) -> list[Batch]:
        """What comes next does not continue what came last."""
        batches = self.finish()
        self._framer = self._new_framer(self.next_line)
        if new_process:
            for parser in self._own.parsers:
                parser.restart()
            batches += self.flush()
        return batches

    def expect_traces(self, on: bool) -> None:
        """Say whether the pod's command turns traces on. The next batch shows it."""
        self._own.context.command_enables_traces = on

    def _new_framer(self, first_line: int) -> Framer:
        if self._component:
            return ContainerFramer(Writer(self._component), first_line)
        return SavedFramer(self._containers, self._context.near, first_line)

    def _parse(self, framed: Framed, *, flush: bool) -> list[Batch]:
        lines: dict[_Stream, list[Line]] = {stream: [] for stream in self._streams.values()} if flush else {}
        for writer, written in framed.lines.items():
            if writer.role != "foreign":
                lines.setdefault(self._stream(writer), []).extend(written)
        batches = [stream.read(written, flush=flush) for stream, written in lines.items()]
        while sum(stream.unfinished_bytes for stream in self._streams.values()) > MAX_UNFINISHED_BYTES:
            largest = max(self._streams.values(), key=lambda stream: stream.unfinished_bytes)
            batches.append(largest.read([], flush=True))
        if framed.dropped:
            dropped = [
                Dropped(self._own.last_time or self._context.near, reason) for reason in framed.dropped
            ]
            batches.append(Batch(self._origin, self._own.components, dropped, 0, None))
        return [batch for batch in batches if batch.lines or batch.events]

    def _stream(self, writer: Writer) -> _Stream:
        if writer not in self._streams and len(self._streams) > MAX_WRITERS:
            writer = Writer(pod=OTHER)
        if writer not in self._streams:
            # A pod whose name we do not know counts as foreign, until its lines show a program of ours.
            named = "foreign" if writer.pod not in ("", OTHER) else role_in(writer.host)
            context = replace(self._context, role=writer.role, suggested_role=named)
            self._streams[writer] = _Stream(writer.origin(self._origin), context, timed=self._own.timed)
        return self._streams[writer]
