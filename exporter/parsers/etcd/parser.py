"""One etcd member's lines as events."""

import re
from typing import Literal

from exporter.events import (
    Dropped,
    EtcdWarning,
    Event,
    FormatSeen,
    Line,
    LogSampled,
    PeerActive,
    SlowTrace,
)
from exporter.gotext import epoch, from_local
from exporter.parsers import logrus
from exporter.parsers.etcd.cluster import Leader, Members
from exporter.parsers.etcd.database import Database
from exporter.parsers.etcd.errors import attach_record, read_errors
from exporter.parsers.etcd.lifecycle import Lifecycle
from exporter.parsers.etcd.records import BriefRecord, Record, complete, read_block, read_console, read_json
from exporter.parsers.etcd.sampling import Sampling
from exporter.parsers.etcd.slow import read_slow
from exporter.parsers.etcd.text import read_text, translate
from exporter.parsers.etcd.warnings import read_warnings
from exporter.parsers.parser import Context, Parsed, Parser
from exporter.parsers.runs import GO_CRASH, exhaustion

_Format = Literal["text", "json", "console", "grpc"]

_COUNTED = re.compile(
    r'"msg": ?"(?:trace["\[]|apply request took|request stats|slow fdatasync'
    r"|finished (?:scheduled|defragmenting))"
)
# k3s checks its embedded etcd's alarms itself, and may be the only one to log them.
_K3S_ALARM = re.compile(r'time="([^"]+)" level=\w+ msg="Errors present on etcd cluster: [^"]*alarm:NOSPACE')
# gRPC and Go's HTTP server write lines of their own.
_LIBRARY = re.compile(
    r"(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d) (?:(?:INFO|WARNING|ERROR): |(http: Accept error: .*))"
)


class EtcdParser(Parser):
    def __init__(self, context: Context) -> None:
        self.recognised = self._known = context.role == "etcd"
        self._zone, self._quotes = context.zone, context.quotes
        self._embedded = context.role == "shared"  # In k3s, etcd logs nothing when the process is stopped.
        self._members, self._leader = Members(), Leader()
        self._database, self._lifecycle = Database(), Lifecycle()
        self._sampling = Sampling()
        self._seen: set[tuple[_Format, str]] = set()
        self._time = context.near
        self._last_line: float | None = None

    def feed(self, lines: list[Line], *, flush: bool = False) -> Parsed:
        events: list[Event] = []
        others: list[Line] = []
        for line, record in zip(lines, read_block([line.text for line in lines]), strict=True):
            try:
                is_json = line.text and line.text[0] == "{"
                found = self._structured(line, record, "json") if is_json else self._other(line)
            except ValueError:
                self.recognised = True
                found = [Dropped(self._time, "malformed")]
            if not found:
                others.append(line)
            elif self._quotes and self._quotes(found):
                attach_record(found, line)
            events += found
        return Parsed(events, others)

    def restart(self) -> None:
        self._lifecycle.restart()

    def time_of(self, line: Line) -> float | None:
        if record := read_console(line.text) or read_json(line.text):
            return epoch(record.ts)
        return self._local(record.ts) if (record := read_text(line.text)) else None

    def _local(self, time: str) -> float | None:
        return from_local(as_utc, self._zone) if (as_utc := epoch(time)) else None

    def _other(self, line: Line) -> list[Event]:
        stamped, text = epoch(line.stamp), line.text
        if (record := read_text(text)) and (written := self._local(record.ts)):
            found = self._text(stamped or written, record)
            self._last_line = self._time
            return self._recognise("text", record.level) + found
        if record := read_console(text):
            return self._structured(line, record, "console")
        if text.startswith(logrus.START):
            self._embedded = not self._known
            alarm = _K3S_ALARM.match(text)
            self.recognised |= bool(alarm)
            return [EtcdWarning(stamped or epoch(alarm[1]) or self._time, "no_space")] if alarm else []
        if self.recognised and text.startswith(GO_CRASH):
            return self._lifecycle.end(stamped or self._time, text)
        if self.recognised and (library := _LIBRARY.match(text)):
            self._time = stamped or self._local(library[1].replace("/", "-")) or self._time
            if library[2]:
                return exhaustion(self._time, "etcd", library[2])
            return self._recognise("grpc", "") if self._known else []
        if not self._known or text.startswith("[WARNING] Deprecated"):  # The first line of a run of 3.4.
            return []
        # Up to 3.4, the journal gets messages with no header. In a log with headers, a script wrote this.
        found = self._text(stamped or self._time, translate(text))
        self._last_line = self._last_line if self._seen else self._time
        return found

    def _text(self, time: float, record: Record) -> list[Event]:
        self._time = time
        if record.level == "debug":
            return []
        return read_slow(time, record) or self._read(time, record, record.reason)

    def _structured(self, line: Line, record: BriefRecord | None, form: _Format) -> list[Event]:
        time = record and record.ts and (("." in line.stamp and epoch(line.stamp)) or epoch(record.ts))
        if not (record and time):
            if _COUNTED.search(line.text):
                raise ValueError("an unreadable record that a metric would count")
            return []
        self._time = time
        found: list[Event] = []
        if record.level != "debug":  # At that level, fast calls have `request stats` too.
            found = read_slow(time, record) or self._read(time, complete(record, line.text))
        self._last_line = time
        # Up to 3.6 each trace has a message of its own, and so escapes sampling.
        may_be_sampled = found and (type(found[0]) is not SlowTrace or record.msg == "trace")
        if may_be_sampled and self._sampling.begins_at(record.msg[:80], epoch(record.ts) or time):
            found.append(LogSampled(time))
        if (form, record.level) not in self._seen and (found or record.from_etcd):
            return self._recognise(form, record.level) + found
        return found

    def _read(self, time: float, record: Record, text: str = "") -> list[Event]:
        """Reads any record but a slow request's. `text` is the message as the text format wrote it."""
        from_etcd = self._known or bool(text) or record.from_etcd  # Other programs log in the same form.
        text = text or f"{record.msg}: {record.error}".removesuffix(": ")
        learnt = self._members.learn(time, record) if from_etcd else []
        found = self._lifecycle.read(time, record, text, self._end_if_killed()) if from_etcd else []
        found += self._database.read(time, record) + self._leader.read(time, record.msg)
        found += read_warnings(time, record, self._members.addresses.get(record.peer, ""))
        if record.msg == "peer became active":
            found.append(PeerActive(time, record.peer))
        if found or from_etcd:
            found += read_errors(
                time, record, text, has_event=bool(found), stopping=self._lifecycle.runs.stopping
            )
        return learnt + found

    def _end_if_killed(self) -> float | None:
        """The last line's time. None if this log would not show a normal stop, which is logged as info."""
        shows_information = not self._seen or any(level == "info" for _, level in self._seen)
        return self._last_line if shows_information and not self._embedded else None

    def _recognise(self, form: _Format, level: str) -> list[Event]:
        self.recognised = True
        if level not in ("", "debug", "info", "warn", "error") or (form, level) in self._seen:
            return []
        self._seen.add((form, level))
        return [FormatSeen(self._time, "etcd", form, level)]
