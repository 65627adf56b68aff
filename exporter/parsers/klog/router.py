"""Hands each message to the program that wrote it, and marks where that program's runs begin and end."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from exporter import events
from exporter.events import Component, DropReason, Event, Line
from exporter.parsers.klog.authors import Authors
from exporter.parsers.klog.elected import RENEWAL_FAILED, STEPPED_DOWN
from exporter.parsers.klog.program import KlogProgram
from exporter.parsers.klog.record import Message
from exporter.parsers.klog.trace import Trace
from exporter.parsers.parser import Context
from exporter.parsers.redaction import quote

_FLAG = "FLAG: --"
# What a run prints before its version. One that fails early prints no more.
_STARTUP_MESSAGES = (_FLAG, "external host was not specified", "Generated self-signed cert in-memory")
# The JSON format prints a fatal record as an ordinary one. This is kube-apiserver's, if etcd does not answer.
_FATAL_AS_INFO = "Error creating leases: "
INFOS = (*_STARTUP_MESSAGES, _FATAL_AS_INFO, "Version: v")

_COMMAND_FAILED = "command failed: "
# A program that was asked to stop may still leave through an error.
_AFTER_STOP = re.compile("finished without leader elect|lost lease|.*context canceled")
_K3S_SERVER_FAILED = re.compile(r"apiserver exited|starting kubernetes: |preparing server: ")
_STEP_DOWN_SECONDS = 15
_START_SECONDS = 120  # A start that fails does so within this time.
_QUOTED_OF_DROP = 100
_MAX_FLAG = 2000


class Repeat(Struct, frozen=True):
    """The events of a message. A later copy of it gives the same events with a new time."""

    author: Component
    events: list[Event]


class Router:
    """`last_line` gives the time of the record before the one that is being read, if there is one."""

    def __init__(
        self, context: Context, programs: Sequence[KlogProgram], last_line: Callable[[], float | None]
    ) -> None:
        self.time = context.near  # Of the latest record that was read.
        self._context = context
        self._programs = programs
        self._last_line = last_line
        self._authors = Authors(context, programs)
        self._events: list[Event] = []
        self._wanted_flags = {"v", "vmodule"}.union(*(program.settings for program in programs))
        self._flags: dict[str, str] = {}  # Kept until the version line shows which program printed them.
        self._restarted = False
        self._began_at = self._renewal_failed_at = 0.0

    def take(self) -> list[Event]:
        found, self._events = self._events, []
        return found + [event for program in self._programs for event in program.end_batch(self.time)]

    def restart(self) -> None:
        self._restarted = True
        for program in self._programs:
            self._events += program.restart(self.time)

    def message(self, message: Message, record: Line) -> Repeat | None:
        """Returns a `Repeat` if later copies of this message can reuse its events."""
        self.time, text = message.time, message.text
        program = self._authors.of(message)
        is_stateless = program and program.is_stateless(message) and not self._restarted
        found = self._read_startup(program, message) if program else []
        if text.startswith(_FLAG):
            name, _, value = text[len(_FLAG) : _MAX_FLAG].partition("=")
            if name in self._wanted_flags:
                self._flags[name] = value.strip('"')
        elif self._ends_process(message):
            # Any program can print a fatal record, so one whose author is unknown ends no run of ours.
            if program or message.level != "F" or self._authors.one_process:
                program = self._authors.of_end()
            found += self._end(program, message) if program else []
        elif program:
            found += program.read(message)
        if not program:
            return None
        program.saw(self.time)
        if message.level in "EF":
            found += program.error(message, found)
        repeat = Repeat(program.component, list(map(replace, found))) if is_stateless else None
        self._add(found, record)
        return repeat

    def repeat(self, repeat: Repeat, time: float, record: Line) -> None:
        """The fast path of `message`."""
        self.time = time
        self._authors.latest = repeat.author
        self._add([replace(event, time=time) for event in repeat.events], record)

    def trace(self, trace: Trace) -> None:
        self.time = trace.time
        if program := self._authors.of_trace(trace):
            program.saw(self.time)
            self._events += program.trace(trace)

    def drop(self, reason: DropReason, record: Line) -> None:
        if program := self._authors.of(Message(self.time, "I", "trace.go", "")):
            program.saw(self.time)
        if program or self._authors.one_process:
            # Only its start: text that cannot be read may be anything, such as an audit event with a body.
            start = Line(record.stamp, record.text[:_QUOTED_OF_DROP], record.number)
            self._add([events.Dropped(self.time, reason)], start)

    def read_crash(self, time: float, record: Line, *, first: bool) -> bool:
        """Reads a Go crash, or an error from before logging is set up. True if a program of ours wrote it."""
        starting = first or self._restarted or 0 <= time - self._began_at < _START_SECONDS
        program = self._authors.of_end()
        known = program and (program.recognised or self._authors.one_process)
        if not program or not known or (record.text.startswith("Error: ") and not starting):
            return False
        begun = self._begin(program, time) if self._restarted else []
        program.saw(time)
        self._add(begun + program.runs.end(time, record.text.removeprefix("Error: ")), record)
        return True

    def read_k3s_record(self, time: float, fatal_error: str, record: Line) -> None:
        """Reads one of k3s's own lines. When k3s ends, so does the kube-apiserver inside it."""
        self._authors.one_process = True
        if fatal_error and _K3S_SERVER_FAILED.search(fatal_error):
            self._programs[0].recognised = True
        if fatal_error and (program := self._authors.of_end()):
            self._add(self._end(program, Message(time, "F", "", fatal_error)), record)

    def _read_startup(self, program: KlogProgram, message: Message) -> list[Event]:
        version = program.version(message) if message.file in program.claimed_files else None
        if not (version or self._restarted or message.text.startswith(_STARTUP_MESSAGES)):
            return []
        found = self._begin(program, message.time)
        if version:
            flags, self._flags = self._flags, {}
            found += program.start(message.time, version, flags)
        return found

    def _begin(self, program: KlogProgram, time: float) -> list[Event]:
        self._restarted, self._began_at = False, time
        has_own_end = not self._authors.one_process or program is self._programs[0]
        return program.begin(time, self._last_line() if has_own_end else None)

    def _ends_process(self, message: Message) -> bool:
        text = message.text
        if text.startswith(RENEWAL_FAILED) and "canceled" not in text:
            self._renewal_failed_at = message.time
        if text.startswith(STEPPED_DOWN):
            # In a shared process this is also logged at a shutdown, but with no failed renewal before it.
            return (
                self._authors.one_process and abs(message.time - self._renewal_failed_at) < _STEP_DOWN_SECONDS
            )
        is_fatal = message.level == "F" or (text.startswith(_FATAL_AS_INFO) and message.file == "instance.go")
        return is_fatal or (text.startswith(_COMMAND_FAILED) and message.file == "run.go")

    def _end(self, program: KlogProgram, message: Message) -> list[Event]:
        error = message.text.removeprefix(_COMMAND_FAILED)
        if program.runs.stopping and _AFTER_STOP.match(error):
            return []
        if error != message.text:
            program.runs.restart()  # A run prints this only once, so it is never a repeat.
        return program.runs.end(message.time, error) + program.read(message)

    def _add(self, found: list[Event], record: Line) -> None:
        if found and self._context.quotes and self._context.quotes(found):
            quoted = quote(record)
            for event in found:
                event.record = quoted
        self._events += found
