"""A member's current state, as its log shows it. The metrics, the report and `doctor` all read this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from exporter import events
from exporter.events import Batch, Component, Event, Origin

_STATE_CHANGES = frozenset(
    {
        events.Alarm,
        events.AuditedSlowRequest,
        events.Compaction,
        events.DatabaseSize,
        events.Dropped,
        events.Fatal,
        events.FormatSeen,
        events.Quota,
        events.Started,
        events.Stopping,
        events.TraceLogging,
        events.Verbosity,
    }
)


@dataclass
class MemberState:
    origin: Origin
    components: set[Component] = field(default_factory=set)
    versions: dict[Component, str] = field(default_factory=dict)
    started: dict[Component, float] = field(default_factory=dict)  # When each last started.
    ended: dict[Component, events.Fatal | events.Stopping] = field(default_factory=dict)  # The latest end.
    # The first record of each component in each format and, for etcd, at each level.
    formats: list[events.FormatSeen] = field(default_factory=list)
    lines: int = 0
    last_line: float | None = None
    dropped: Counter[events.DropReason] = field(default_factory=Counter)
    traces: events.TraceLogging | None = None  # The latest change.
    verbosity: int = 0  # The running kube-apiserver logs at this level or a higher one.
    slow_audited: int = 0
    slow_annotated: int = 0  # How many of those have latency annotations.
    database: events.DatabaseSize | None = None
    quota: int | None = None
    last_compaction: float | None = None
    alarms: dict[events.AlarmKind, bool] = field(default_factory=dict)  # Whether each is raised.

    @property
    def trace_state(self) -> events.TraceState | None:
        """None for a member that runs no kube-apiserver."""
        if self.traces:
            return self.traces.state
        return "unconfirmed" if "apiserver" in self.components else None

    @property
    def exits(self) -> list[tuple[Component, str]]:
        """The components whose last run has ended, and how."""
        return [
            (component, "fatal" if isinstance(end, events.Fatal) else "asked")
            for component, end in self.ended.items()
            if end.time >= self.started.get(component, end.time)
        ]

    def add(self, batch: Batch) -> None:
        self.components |= batch.components
        self.lines += batch.lines
        self.last_line = batch.last_time or self.last_line
        self.note([event for event in (*batch.earlier, *batch.events) if type(event) in _STATE_CHANGES])

    def note(self, found: Iterable[Event]) -> None:
        for event in found:
            match event:
                case events.Started() | events.Fatal() | events.Stopping():
                    self._note_run(event)
                case events.Alarm():
                    self.alarms[event.kind] = event.raised
                case events.TraceLogging():
                    self.traces = event
                case events.Verbosity():
                    self.verbosity = event.level
                case events.FormatSeen() if not any(map(event.same_format, self.formats)):
                    self.formats.append(event)
                case events.AuditedSlowRequest():
                    self.slow_audited += 1
                    self.slow_annotated += any(
                        phase not in ("unattributed", "aggregated") for phase in event.phases
                    )
                case events.Dropped():
                    self.dropped[event.reason] += 1
                case events.DatabaseSize():
                    self.database = event
                case events.Quota():
                    self.quota = event.size
                case events.Compaction():
                    self.last_compaction = event.time

    def _note_run(self, event: events.Started | events.Fatal | events.Stopping) -> None:
        if isinstance(event, events.Started):
            self._start(event)
        else:
            self.ended[event.component] = event

    def _start(self, start: events.Started) -> None:
        self.started[start.component] = start.time
        if start.version:
            self.versions[start.component] = start.version
        if start.component == "etcd":  # An alarm may have ended unlogged while it was down, as in a restore.
            self.alarms = dict.fromkeys(self.alarms, False)
