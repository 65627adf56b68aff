"""Sorts the lines of one klog stream into messages, traces and other programs' lines."""

import re
from collections.abc import Container, Sequence
from typing import Literal

from msgspec.structs import replace

from exporter.events import Component, FormatSeen, Line
from exporter.gotext import epoch
from exporter.parsers import logrus
from exporter.parsers.klog import router
from exporter.parsers.klog.assembler import Assembler
from exporter.parsers.klog.clock import Clock
from exporter.parsers.klog.ignored import PREFIX, IgnoredPrefixes, may_be_ignored
from exporter.parsers.klog.program import KlogProgram
from exporter.parsers.klog.record import ETCD_CLIENT, HEADER, json_message, read_json, text_message
from exporter.parsers.klog.trace import FIRST_LINE, Trace
from exporter.parsers.parser import ETCD_RECORD_START, Context, Parsed, Parser, all_start_with
from exporter.parsers.runs import GO_CRASH
from exporter.text_cache import TextCache

# A line with no valid klog header that holds one of these is counted as malformed.
_COUNTED_TEXT = re.compile(r"\(total time: |Failed calling webhook, ")
_MAX_SITES = 4096
_MAX_SITE_LENGTH = 200
_COUNTED_JSON = ('"Trace[', '"Failed calling webhook', ETCD_CLIENT)
_AUDIT_EVENT = '{"kind"'
_OPEN_ADDRESS = "failed to connect to {"
_TAG = re.compile(r"Trace\[\d+\]: ")


class KlogParser(Parser):
    """Reads the lines once for all the `programs` that may have written them."""

    def __init__(self, context: Context, programs: Sequence[KlogProgram]) -> None:
        self._programs = programs
        self._router = router.Router(context, programs, self._previous_time)
        self._clock = Clock(context.near, context.zone)
        one_writer = context.role != "unknown"
        self._traces = Assembler(self._trace, self._router.drop, one_writer=one_writer)
        infos = {*router.INFOS}.union(*(program.infos for program in programs))
        warnings = {start for program in programs for start in program.warnings}
        self._ignored = IgnoredPrefixes(infos, warnings)
        self._json_starts = (*infos, *warnings)
        # The source lines that have logged. The first message of each is read, as it can tell its author.
        self._sites: set[str] = set()
        self._repeats = TextCache[router.Repeat]()  # The key is the line without its timestamp.
        self._others: list[Line] = []
        self._last: Line | None = None  # The latest record.
        self._previous: Line | None = None  # The record just before the one that is being read.
        self._unfinished_record: Line | None = None  # A record whose error is on a later line.
        self._format: Literal["text", "json"] | None = None
        self._format_reported: set[Component] = set()

    @property
    def unfinished_bytes(self) -> int:
        return self._traces.unfinished_bytes + bool(self._unfinished_record)

    def feed(self, lines: list[Line], *, flush: bool = False) -> Parsed:
        if _has_no_klog_records(lines) and not self.unfinished_bytes:
            self._others = lines
        else:
            self._read(lines)
        if flush:
            while held := self._traces.release():
                self._read_released(held)
            self._traces.close_all()
            self._finish_record("")
        parsed, self._others = Parsed(self._router.take(), self._others), []
        for program in self._programs:
            if self._format and program.recognised and program.component not in self._format_reported:
                self._format_reported.add(program.component)
                parsed.events.append(FormatSeen(self._router.time, program.component, self._format))
        return parsed

    def restart(self) -> None:
        self._forget_sites()
        self._router.restart()

    def time_of(self, line: Line) -> float | None:
        if HEADER.match(line.text):
            return self._clock.time(line.stamp, line.text)
        record = read_json(line.text) if line.text.startswith("{") else None
        return record.time(line.stamp) if record else None

    def _previous_time(self) -> float | None:
        return self.time_of(self._previous) if self._previous else None

    def _read(self, lines: Sequence[Line], continued: Container[str] | None = None) -> None:
        """`continued`, if given, has the tags of the only traces whose next line is worth waiting for."""
        traces, ignored, remaining = self._traces, self._ignored, iter(lines)
        for line in remaining:
            if traces.latest:
                if continued is None or traces.latest.tag in continued:
                    if released := traces.follow(traces.latest, line):
                        self._read_released(released, again=continued is not None)
                    continue
                self._read(traces.release(), ())
            if self._unfinished_record:
                self._finish_record(line.text)
            text = line.text
            if text[PREFIX] in ignored and (text[0] == "I" or may_be_ignored(text)):  # Most lines end here.
                self._last = line
            elif (first := text and text[0]) == "{":
                is_etcd = text.startswith(ETCD_RECORD_START) and ETCD_CLIENT not in text
                if is_etcd or text.startswith(_AUDIT_EVENT) or not self._json(line):
                    self._others.append(line)
            elif first == "I" and continued is None and (trace := FIRST_LINE.fullmatch(text)):
                self._format, self._previous, self._last = "text", self._last, line
                if unread := traces.add_unbroken(trace, line, remaining):
                    self._read(unread)
            elif header := HEADER.match(text):
                self._klog(line, header)
            else:
                self._other(line)

    def _read_released(self, lines: Sequence[Line], *, again: bool = False) -> None:
        """Reads held lines that turned out to be records. No line is held more than twice."""
        if len(lines) < 2 and not again:
            self._read(lines)
        elif again:
            self._read(lines, ())
        else:
            tags = [tag for line in lines if (tag := _TAG.search(line.text, 0, _MAX_SITE_LENGTH))]
            # The last trace among them may go on in lines that are yet to come.
            self._read(lines, {tag[0] for tag in tags if tag.start() == 0 or tag is tags[-1]})

    def _klog(self, line: Line, header: re.Match[str]) -> None:
        self._format, self._previous, self._last = "text", self._last, line
        if self._repeats and (repeat := self._repeats.get(_without_time(line))):
            self._router.repeat(repeat, self._clock.time(line.stamp, line.text), line)
            return
        printed = line.text[header.end() :]
        if printed.startswith("Trace["):
            self._traces.add(printed, line)
        elif not self._is_new(line.text[PREFIX.start : header.end()]) and self._ignored.learn(
            line.text, header.end()
        ):
            return
        elif (printed.endswith("err=<") and line.text[0] == "E") or printed.endswith(_OPEN_ADDRESS):
            self._unfinished_record = line
        elif repeat := self._message(line, header, printed):
            self._repeats.keep(_without_time(line), repeat)

    def _is_new(self, site: str) -> bool:
        if site in self._sites:
            return False
        if len(self._sites) >= _MAX_SITES:
            self._sites.clear()
        if len(site) < _MAX_SITE_LENGTH and "trace.go" not in site:
            self._sites.add(site)
        return True

    def _forget_sites(self) -> None:
        """After a restart, the first message of each source line is read again."""
        self._sites.clear()
        self._ignored.clear()
        self._repeats.clear()

    def _message(self, line: Line, header: re.Match[str], printed: str) -> router.Repeat | None:
        time, file = self._clock.time(line.stamp, line.text), header[1].rpartition("/")[2]
        repeat = None
        if file == "trace.go":
            self._router.drop("malformed", line)
        else:
            repeat = self._router.message(text_message(time, line.text[0], file, printed), line)
        if printed.startswith("Version: v"):
            self._forget_sites()
        return repeat

    def _finish_record(self, following: str) -> None:
        line, self._unfinished_record = self._unfinished_record, None
        if not line or not (header := HEADER.match(line.text)):
            return
        if line.text.endswith(_OPEN_ADDRESS):  # Some versions of gRPC print the address as indented JSON.
            if following.startswith((" ", '"')):
                self._unfinished_record = line
            else:
                whole = replace(line, text=line.text + following) if following.startswith("}") else line
                self._message(whole, header, whole.text[header.end() :])
        else:  # klog prints a value that holds a newline on lines of its own, each after a tab.
            value = following.partition("\t")[2].replace("\\", "\\\\").replace('"', '\\"')
            whole = replace(line, text=f'{line.text[:-1]}"{value}"')
            self._message(whole, header, whole.text[header.end() :])

    def _other(self, line: Line) -> None:
        text = line.text
        if text.startswith("Trace["):
            self._traces.add(text, line, log_has_begun=self._format is not None)
            return
        if text.startswith(logrus.START):
            record = logrus.read_logrus(text) if "level=fatal" in text or text.startswith("FATA") else None
            time = (epoch(line.stamp) or epoch(record.time)) if record else None
            error = record.message if record and record.level == "fatal" else ""
            self._router.read_k3s_record(time or self._router.time, error, line)
        elif text.startswith((*GO_CRASH, "Error: ")):
            self._previous = self._last
            time = epoch(line.stamp) or self._previous_time() or self._router.time
            if self._router.read_crash(time, line, first=self._last is None):
                return
        elif "\t" not in text and _COUNTED_TEXT.search(text):  # A tab starts the lines of a multi-line value.
            self._router.drop("malformed", line)
        self._others.append(line)

    def _json(self, line: Line) -> bool:
        record = read_json(line.text)
        time = record.time(line.stamp) if record else None
        if record is None or time is None:
            if any(sign in line.text for sign in _COUNTED_JSON) and '"auditID"' not in line.text:
                self._router.drop("malformed", line)
            return False
        if isinstance(record.ts, str):
            if record.msg != ETCD_CLIENT or not record.logger.startswith("etcd-client"):
                return False
            level, record.caller = "W", "retry_interceptor.go"
        else:
            level, self._format = "E" if record.v is None else "I", "json"
        self._previous, self._last = self._last, line
        if record.msg.startswith("Trace["):
            self._traces.add(record.msg, line)
            self._traces.close_all()
        elif (
            self._is_new(record.caller)
            or level != "I"
            or f'{record.msg}"'.startswith(self._json_starts)
            or "webhook" in line.text
        ):
            self._router.message(json_message(time, level, record, line.text), line)
            if record.msg.startswith("Version: v"):
                self._forget_sites()
        return True

    def _trace(self, trace: Trace) -> None:
        header, record = trace.header, trace.record
        minute = self._clock.dated(header.date, header.minute)
        if minute is None:
            self._router.drop("malformed", record)
            return
        start = trace.start = minute + header.second
        first = record.text[0]
        if first == "T":  # It has lost its klog header.
            trace.time = epoch(record.stamp) or start + trace.duration
        elif first == "{":
            trace.time = self.time_of(record) or start
        else:
            trace.time = self._clock.time(record.stamp, record.text)
        self._router.trace(trace)


def _without_time(record: Line) -> str:
    return record.text[0] + record.text[PREFIX.start :]


def _has_no_klog_records(lines: list[Line]) -> bool:
    """The fast path for a whole batch of audit events, or of etcd's records."""
    texts = [line.text for line in lines] if lines and lines[0].text.startswith("{") else []
    if all_start_with(texts, ETCD_RECORD_START):
        return ETCD_CLIENT not in "".join(texts)
    return all_start_with(texts, _AUDIT_EVENT)
