"""Writes batches of events to the store: counts from each event, and gauges from each member's state."""

from typing import get_args

from exporter import events
from exporter.event_kinds import by_type
from exporter.events import Batch, Origin
from exporter.members import MemberState
from exporter.metrics import catalogue
from exporter.metrics.counting import updates
from exporter.metrics.store import Member, Store
from exporter.parsers.programs import program_of


class Recorder:
    """`now` is the exporter's own clock, by which series are held and expired."""

    def __init__(self, store: Store, *, personal_names: bool = False) -> None:
        self.members: dict[Origin, MemberState] = {}
        self._store = store
        self._counts = updates(personal_names=personal_names)

    def record(self, batch: Batch, now: float) -> None:
        member = self.update_gauges(batch, now)
        member[catalogue.LINES].add((), batch.lines, now)
        for event_type, alike in by_type(batch.events).items():
            if update := self._counts.get(event_type):
                update(member, alike, now)

    def update_gauges(self, batch: Batch, now: float) -> Member:
        """Updates the member's state and counts nothing, as is right for old lines that are read again."""
        state = self.members[batch.origin] = self.members.get(batch.origin) or MemberState(batch.origin)
        state.add(batch)
        member = self._store.member(batch.origin, now)
        for component in state.components:
            if member.open(component, now):
                _open_runs(member, component, now)
        _set_gauges(member, state, now)
        return member

    def forget(self, origin: Origin) -> None:
        self.members.pop(origin, None)
        self._store.forget(origin)

    def source_status(self, origin: Origin, now: float, *, up: bool, lag_bytes: int = 0) -> None:
        member = self._store.member(origin, now)
        member[catalogue.SOURCE_UP].set((), float(up), now)
        member[catalogue.LAG].set((), lag_bytes, now)

    def gap(self, origin: Origin, now: float) -> None:
        self._store.member(origin, now)[catalogue.GAPS].add((), 1, now)


def _open_runs(member: Member, component: events.Component, now: float) -> None:
    """Alerts compare these series, so each must exist before its first event."""
    program = program_of(component)
    if program.containers:
        member[catalogue.STARTS].pin((component,), now)
        member[catalogue.FATAL_ERRORS].pin((component,), now)
        for how in ("asked", "silent"):
            member[catalogue.STOPS].pin((component, how), now)
    if program.elected:
        member[catalogue.LEASES_LOST].pin((component,), now)
        member[catalogue.LEASE_FAILURES].pin((component,), now)


def _set_gauges(member: Member, state: MemberState, now: float) -> None:
    values = {
        catalogue.LAST_LINE: state.last_line,
        catalogue.LAST_COMPACTION: state.last_compaction,
        catalogue.DB_QUOTA: state.quota,
        catalogue.DB_SIZE: state.database.size if state.database else None,
        catalogue.DB_IN_USE: state.database.in_use if state.database else None,
    }
    for metric, value in values.items():
        if value is not None:
            member[metric].set((), value, now)
    for kind, raised in state.alarms.items():
        member[catalogue.ETCD_ALARM].set((kind,), float(raised), now)
    exits = state.exits
    member[catalogue.EXITED].drop(lambda labels, _: labels not in exits)
    for labels in exits:
        member[catalogue.EXITED].set(labels, 1, now)
    if state.trace_state:
        for each in get_args(events.TraceState):
            member[catalogue.TRACE_LOGGING].set((each,), float(each == state.trace_state), now)
    if state.versions:
        member[catalogue.VERSION].drop(lambda labels, _: labels not in [*state.versions.items()])
        for labels in state.versions.items():
            member[catalogue.VERSION].set(labels, 1, now)
