"""Frames a saved log: it finds where the record starts in each line, and reads the prefix before it."""

import re
from collections.abc import Iterable
from itertools import count, repeat

from msgspec.structs import replace

from exporter.events import Line
from exporter.framing import runtime
from exporter.framing.framer import Framed, Writer
from exporter.framing.lines import LineCutter, split_lines, tidy
from exporter.framing.saved import wrappers
from exporter.framing.saved.pastes import Pastes
from exporter.framing.saved.prefixes import MAX_PREFIX, read_journal_message, read_prefix
from exporter.framing.saved.starts import START
from exporter.framing.saved.writers import Writers
from exporter.layout import Containers
from exporter.parsers.parser import all_start_with
from exporter.parsers.programs import role_of

_SEARCHED_LENGTH = MAX_PREFIX + 120
# The start of a line that nothing has changed. It requires klog's padded process id, which a paste loses.
_UNPREFIXED = re.compile(
    r"[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} (?: +\d+|\d{7}) [^ :\]]+:\d+\] |Trace\[\d+\]: "
    r'|\{"(?:kind":"Event"|level":"\w+","ts":"[^"]+","(?:caller|logger)"|ts":[\d.]+,"(?:caller|logger)")'
)
_JOURNAL_BLOB = re.compile(r"\[[\d.]+[BKM] blob data\]$")


class SavedFramer:
    def __init__(self, containers: Containers, near: float, first_number: int) -> None:
        self.next_number = first_number
        self._near = near
        self._cutter = LineCutter()
        self._pastes = Pastes()
        self._writers = Writers(containers)
        self._joiner = runtime.Joiner()

    @property
    def unfinished(self) -> bool:
        return self._pastes.holding or self._has_unterminated_record()

    @property
    def mid_record(self) -> bool:
        return bool(self._cutter.rest.size or self._joiner.waiting)

    def feed(self, data: bytes) -> Framed:
        for block in self._cutter.cut(data):
            if block.lost_before:
                self._joiner.framed.dropped += ["too_long"] * block.lost_before
                self.next_number += 1
            if lines := self._plain_lines(block.text):
                self._joiner.add_lines(self._writers.default, lines)
                self.next_number += len(lines)
                continue
            for line in block.text.split("\n")[:-1]:
                self._unwrap(self._pastes.lines(line))
                self.next_number += 1
        return self._joiner.take()

    def flush(self) -> Framed:
        self._end(with_rest=self._has_unterminated_record())
        return self._joiner.take()

    def finish(self) -> Framed:
        self._end(with_rest=self._cutter.rest.size > 0)
        self._joiner.drain()
        self.next_number += 1
        return self._joiner.take()

    def _has_unterminated_record(self) -> bool:
        # A runtime ends every record with a newline. If that is missing, more of the record will come.
        rest = tidy(self._cutter.rest.peek())
        start = START.search(rest, 0, _SEARCHED_LENGTH)
        return bool(start and not wrappers.is_from_runtime(rest[start.start() :]))

    def _end(self, *, with_rest: bool) -> None:
        terminated = self._pastes.holding
        if with_rest:
            rest = self._cutter.rest.take()
            self._joiner.framed.dropped += ["too_long"] * self._cutter.rest.lost
            if rest is not None:
                self._unwrap(self._pastes.lines(rest.removesuffix("\r")))
        lines, ambiguous = self._pastes.release(terminated=terminated)
        self._unwrap(lines)
        self._joiner.framed.dropped += ["ambiguous"] * ambiguous

    def _plain_lines(self, block: str) -> list[Line] | None:
        """The fast path. It returns None unless all lines are unprefixed, or all are whole CRI records."""
        if not self._pastes.settled or self._joiner.waiting or not self._writers.settled:
            return None
        if not (start := _UNPREFIXED.match(block)):
            return runtime.whole_cri_lines(block, self.next_number)
        texts = split_lines(tidy(block))
        unprefixed = all_start_with(texts, start[0]) or all(map(_UNPREFIXED.match, texts))
        if texts[-1].endswith("=<") or not unprefixed:
            return None
        return list(map(Line, repeat(""), texts, count(self.next_number)))

    def _unwrap(self, lines: Iterable[str]) -> None:
        """Removes each line's prefix and wrapper, and passes on the record that is left."""
        for raw in lines:
            line = tidy(raw)
            start = START.search(line, 0, _SEARCHED_LENGTH)
            stamp = self._writers.enter(line, start.start()) if start else None
            writer = self._writers.current
            if start is None or stamp is None:
                self._read_line_without_record(line)
                continue
            # A CRI fragment may end inside a character or a colour code, so it is tidied only after joining.
            untidied = raw.find(start[0]) if runtime.CRI_RECORD.match(start[0]) else -1
            record = raw[untidied:] if untidied >= 0 else line[start.start() :]
            unwrapped = wrappers.unwrap(record)
            if unwrapped is None:
                self._emit(writer, stamp, record)
                continue
            if unwrapped.program:
                writer = replace(writer, role=role_of(unwrapped.program), host=unwrapped.host or writer.host)
            if fragment := unwrapped.fragment:
                fragment = replace(fragment, stamp=fragment.stamp or stamp)
                self._joiner.add_fragment(writer, fragment, self.next_number)
            else:
                self._count_omitted_message(writer)

    def _read_line_without_record(self, line: str) -> None:
        if (blob := _JOURNAL_BLOB.search(line, 0, _SEARCHED_LENGTH)) and (
            prefix := read_prefix(line[: blob.start()])
        ):
            self._count_omitted_message(prefix.writer or self._writers.current)
        elif message := read_journal_message(line, self._near):
            self._emit(*message)
        elif crash := self._writers.crash(line):
            self._emit(self._writers.current, *crash)
        elif line.strip() and not self._writers.banner(line):
            self._emit(self._writers.current, "", line)

    def _count_omitted_message(self, writer: Writer) -> None:
        """Without --all, journalctl leaves out a message that is long or not printable."""
        if writer.role != "foreign":
            self._joiner.framed.dropped.append("too_long")

    def _emit(self, writer: Writer, stamp: str, text: str) -> None:
        self._joiner.add_lines(writer, [Line(stamp, text, self.next_number)])
