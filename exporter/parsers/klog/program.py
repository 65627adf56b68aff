"""The messages that every klog program can print. A program's own parser adds to this class."""

import re
from collections.abc import Mapping
from typing import ClassVar

from exporter import events
from exporter.events import Component, Event
from exporter.gotext import seconds
from exporter.parsers.failures import read_failure
from exporter.parsers.klog.record import Message
from exporter.parsers.klog.trace import Trace
from exporter.parsers.parser import Context
from exporter.parsers.redaction import excerpt
from exporter.parsers.requests import read_path
from exporter.parsers.runs import Runs, exhaustion

VERSION = re.compile(r"v(\d{1,3})\.(\d{1,3})\.[\w.+-]{1,64}", re.ASCII)

STOPS = (
    *("Shutting down kubernetes service endpoint", "[graceful-termination] shutdown event"),
    *("Requested to terminate", "Stopped listening on", "Shutting down DynamicServingCertificate"),
)
_THROTTLES = ("Waited for ", "Waited before sending request", "Throttling request took ")
_HANDSHAKE = "http: TLS handshake error from "
_ACCEPT = "http: Accept error: "
_THROTTLED = re.compile(r"\D{1,30}(\S{1,32}?),? (?:due to client-side[^:]*)?request: ([A-Z]+):(\S+)")
_URL_PATH = re.compile(r"https?://[^/]*([^?]*)")
_FAILED_SYSTEM_CALL = re.compile(
    r"\b(?:accept4?|socket|(?:open|write) \S{1,512}): (?:too many open|no space)"
)
# Routine errors. A client has left:
_HANG_UP = re.compile(
    r"broken pipe|reset by peer|use of closed network connection|http2: stream closed|client disconnected"
)
# A request was given up, a write lost a race, an object is gone, or admission refused a tenant's object:
_ROUTINE = re.compile(
    r"context canceled|Handler timeout|[Tt]imeout or abort while handling|Operation cannot be fulfilled"
    r'|" (?:not found|already exists)|is forbidden: (?!User )|is invalid: |denied (?:the )?request'
)
# A few warnings come before a run's start line. Lines older than this belong to an earlier run.
_EARLIER_RUN_SECONDS = 10


class KlogProgram:
    component: ClassVar[Component]
    files: ClassVar[frozenset[str]]  # Source files that log in no other program.
    claimed_files: ClassVar[tuple[str, ...]]  # Only messages from these go to `claims` and `version`.
    settings: ClassVar[tuple[str, ...]] = ()  # The flags whose values become `Setting` events.
    # How the messages start that are read at the levels info and warning. All errors are read.
    infos: ClassVar[tuple[str, ...]] = (*STOPS, *_THROTTLES, _HANDSHAKE, _ACCEPT)
    warnings: ClassVar[tuple[str, ...]] = ()

    def __init__(self, context: Context) -> None:
        self.recognised = context.role == self.component
        self.runs = Runs(self.component)
        self._awaits_version = False  # A run has begun, and has not yet printed its version.
        self._first_seen: float | None = None
        self._has_run = False

    def saw(self, time: float) -> None:
        """Notes that the program wrote a record at this time."""
        self.recognised, self._first_seen = True, self._first_seen or time

    def claims(self, message: Message) -> bool:
        """Whether no other program prints this message, though its source file may be in others too."""
        return self.version(message) is not None

    def may_print(self, message: Message) -> bool:
        """Whether a message that names no author is taken as this program's."""
        return False

    def is_stateless(self, message: Message) -> bool:
        """Whether reading this message neither uses nor changes the program's state."""
        return False

    def version(self, message: Message) -> str | None:
        """The version, if this is the line that the program prints when it starts."""
        raise NotImplementedError

    def begin(self, time: float, last_line: float | None) -> list[Event]:
        """Called for each line that is printed only during start-up."""
        if self._awaits_version and not self.runs.ending:
            return []
        has_run = self._has_run or time - (self._first_seen or time) > _EARLIER_RUN_SECONDS
        self._awaits_version = self._has_run = True
        return self.runs.begin(time, last_line if has_run else None)

    def start(self, time: float, version: str, flags: Mapping[str, str]) -> list[Event]:
        self._awaits_version = False
        given = (name for name in self.settings if flags.get(name, "") not in ("", "[]", "<nil>"))
        return [self.runs.start(time, version), *(self.setting(time, name, flags[name]) for name in given)]

    def setting(self, time: float, name: str, value: str) -> Event:
        secret = name.endswith(("-config", "-file", "-url"))
        return events.Setting(time, self.component, name, "set" if secret else excerpt(value.strip("[]")))

    def restart(self, time: float) -> list[Event]:
        """The next lines are from a new process."""
        self._awaits_version, self._has_run = False, self._first_seen is not None
        return []

    def trace(self, trace: Trace) -> list[Event]:
        return []

    def end_batch(self, time: float) -> list[Event]:
        return []

    def read(self, message: Message) -> list[Event]:
        time, text = message.time, message.text
        if text.startswith(STOPS):
            return self.runs.stop(time)
        if text.startswith(_THROTTLES):
            return self._throttled(message)
        if text.startswith(_HANDSHAKE):
            address, _, error = text.removeprefix(_HANDSHAKE).partition(": ")
            failure, host = read_failure(error), address.rpartition(":")[0].strip("[]")
            refused = events.HandshakeRefused(time, self.component, host, failure, excerpt(error))
            return [refused] if failure.certificate else []
        return exhaustion(time, self.component, text) if text.startswith(_ACCEPT) else []

    def error(self, message: Message, found: list[Event]) -> list[Event]:
        """The further events of a record at error level or above. `found` are those that it has so far."""
        text = excerpt(message.text + message.fields)
        shortage = exhaustion(message.time, self.component, text) if message.level == "E" else []
        if shortage and ("rpc error" in text or not _FAILED_SYSTEM_CALL.search(text)):
            shortage = []  # Another process ran out, and this one only passed its error on.
        explained = bool(found or shortage) or self.runs.ending or self.is_routine(message)
        return [*shortage, events.ErrorRecord(message.time, self.component, message.file, text, explained)]

    def is_routine(self, message: Message) -> bool:
        """Whether an error needs no finding: it is harmless, or repeats a record that has an event."""
        text = message.text
        return bool(_ROUTINE.search(text) or ("://" not in text and _HANG_UP.search(text)))

    def _throttled(self, message: Message) -> list[Event]:
        if message.field("reason").startswith("client-side throttling"):
            delay, verb, url = map(message.field, ("delay", "verb", "URL"))
        elif printed := _THROTTLED.match(message.text):
            delay, verb, url = printed.groups()
        else:  # The server asked it to wait.
            return []
        path = _URL_PATH.match(url)
        target = read_path(path[1]) if path else None
        try:
            duration = seconds(delay)
        except ValueError:
            return [events.Dropped(message.time, "malformed")]
        return [
            events.Throttled(message.time, duration, self.component, verb, target.resource if target else "")
        ]
