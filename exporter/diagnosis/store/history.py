"""Everything that the logs held: their members, and their events merged in time."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from exporter import events
from exporter.diagnosis.store.cleaning import cleaned
from exporter.diagnosis.store.database import Store
from exporter.diagnosis.store.periods import Period
from exporter.diagnosis.store.query import Query
from exporter.diagnosis.store.selection import Selection
from exporter.diagnosis.store.tally import Member
from exporter.diagnosis.store.traffic import BASELINE_SECONDS, Traffic, TrafficSums
from exporter.diagnosis.wording import printable
from exporter.event_kinds import STATE_EVENTS, SUBJECTS, by_type
from exporter.events import AuditedFailure, AuditedRequest, Event, Line
from exporter.members import MemberState

E = TypeVar("E", bound=Event)

_MAX_SUMS = 10_000  # Sums of traffic that are kept in memory.


class History:
    """`since` and `until` name the window that the batches were cut to."""

    def __init__(
        self, since: float | None = None, until: float | None = None, *, in_memory: bool = False
    ) -> None:
        self.members: list[Member] = []
        self.window = Period(-math.inf if since is None else since, math.inf if until is None else until)
        self._by_origin: dict[events.Origin, Member] = {}
        self._traffic: dict[Member, TrafficSums] = defaultdict(TrafficSums)
        self._weights: dict[int, int] = {}  # Of sampled events, by the key of their record.
        self._store = Store(in_memory=in_memory)

    def close(self) -> None:
        self._store.close()

    def add(self, batch: events.Batch) -> None:
        member = self._member(batch.origin)
        member.state.add(batch)
        groups = by_type((*filter(self._still_matters, batch.earlier), *batch.events))
        self._traffic[member].add(groups.pop(AuditedRequest, []))
        groups[AuditedFailure] = self._traffic[member].take_refusals(groups[AuditedFailure])
        errors = groups[events.ErrorRecord]
        groups[events.ErrorRecord] = [error for error in errors if not error.explained]
        for group in groups.values():
            self._keep(member, group)
        if sum(map(len, self._traffic.values())) >= _MAX_SUMS:
            self._store_traffic()

    def derive(self, member: Member, same_type: Sequence[Event]) -> None:
        """Adds events that were worked out from the logged ones. Each weighs as much as its record's."""
        for event in same_type if self._weights else ():
            event.weight = self._weights.get(event.record.number, 1)
        if same_type:
            self._store.add(member.id, same_type, _subject_reader(type(same_type[0])))

    def of(self, event_type: type[E]) -> Selection[E]:
        """Those in the window."""
        return self.ever(event_type).during(self.window)

    def ever(self, event_type: type[E]) -> Selection[E]:
        """With those that were kept from before the window."""
        self._store_traffic()
        return Selection(self._store, self.members, [Query(event_type)])

    def everything(self) -> Selection[Event]:
        """Every logged event in the window, and no derived one. Sums of traffic have no exact time."""
        logged = [kind for kind in self._store.types() if kind.__module__ == events.__name__]
        return Selection(self._store, self.members, list(map(Query, logged))).during(self.window)

    def warnings(self, *kinds: events.WarningKind) -> Selection[events.EtcdWarning]:
        return self.of(events.EtcdWarning).about(*kinds)

    def running(self, component: events.Component) -> list[Member]:
        return [member for member in self.members if component in member.state.components]

    def record_of(self, event: Event) -> Line:
        """A stored event holds only a key to its log record."""
        record = event.record
        return self._store.record(record.number) if record.number and not record.text else record

    def spans(self, *, without: Sequence[type[Event]] = ()) -> dict[Member, Period]:
        """For each member, when its first event began and its last one ended."""
        self._store_traffic()
        spans = self._store.spans([*without, Traffic])
        return {self.members[id_]: Period(start, end) for id_, start, end in spans}

    def _still_matters(self, earlier: Event) -> bool:
        if isinstance(earlier, AuditedRequest):
            return earlier.time >= self.window.start - BASELINE_SECONDS
        return type(earlier) in STATE_EVENTS

    def _keep(self, member: Member, same_type: Sequence[Event]) -> None:
        kept = cleaned(same_type)
        for event, key in zip(kept, self._store.add_records([event.record for event in kept]), strict=True):
            event.record = Line("", "", key)
            if event.weight > 1:
                self._weights[key] = event.weight
        self.derive(member, kept)

    def _store_traffic(self) -> None:
        for member, traffic in self._traffic.items():
            for sums in traffic.sums():
                self._keep(member, sums)
        self._traffic.clear()

    def _member(self, origin: events.Origin) -> Member:
        if origin not in self._by_origin:
            names = printable(origin.member), printable(origin.node)
            self._by_origin[origin] = Member(len(self.members), *names, MemberState(origin))
            self.members.append(self._by_origin[origin])
        return self._by_origin[origin]


def _subject_reader(event_type: type[Event]) -> Callable[[Any], str]:
    name = SUBJECTS.get(event_type, "subject")  # A derived event has a field of this name, or none.
    return attrgetter(name) if hasattr(event_type, name) else lambda _: ""
