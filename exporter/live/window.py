"""The last half hour's events, in bounded memory. Not thread-safe.

Each kind of event has a sample for each slice of time. When memory is short, the largest samples are cut.
So a flood thins only itself, and a fatal error or a slow sync in the middle of it stays.
"""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from msgspec import json
from msgspec.structs import replace

from exporter import __version__, events
from exporter.diagnosis.store.traffic import TRAFFIC_STEP, TrafficSums
from exporter.event_kinds import STATE_EVENTS, EventKind, kind_of
from exporter.events import Batch, Event, Origin
from exporter.live import dump
from exporter.live.sample import MAX_EVENTS, Kept, Sample, largest_sums
from exporter.metrics.findings import WINDOW_SECONDS

SLICE_SECONDS = 30
MAX_BYTES = 4 << 20
_LASTING = STATE_EVENTS | {events.Quota}
_MAX_LASTING = 64  # Of one type and member.
_MAX_SAMPLES = 100  # In one slice. Beyond it, new subjects share a sample.
_MAX_OPEN_SUMS = 5000
_REQUESTS = (events.SlowRequest, events.AuditedSlowRequest)
_ALL_MEMBERS = 0  # Requests have one sample, because a trace and its audit event may be of two members.
_REQUESTS_SHARE = 4  # Most comparisons rest on the requests, so their samples are this much larger.


@dataclass
class _Slice:
    samples: dict[tuple[EventKind, int], Sample] = field(default_factory=dict)  # By kind and member.
    traffic: list[bytes] = field(default_factory=list)  # Lines of the dump, compressed.


@dataclass
class _MemberEvents:
    about: dump.MemberInfo
    lasting: dict[type[Event], deque[Kept]] = field(default_factory=dict)
    sums: TrafficSums = field(default_factory=TrafficSums)  # Of the latest step.
    step: float = 0
    is_gone: bool = False


class EventWindow:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._slices: dict[float, _Slice] = defaultdict(_Slice)  # By their start.
        self._members: dict[Origin, _MemberEvents] = {}
        self._ids = count(_ALL_MEMBERS + 1)
        self._since = 0.0

    def add(self, batch: Batch, now: float) -> set[EventKind]:
        """Returns the kinds of event that it kept."""
        if now < self._since:  # The clock was set back, and every new event would seem too old to keep.
            self._move_start(max(self._slices, default=self._since) + SLICE_SECONDS)
            self._since = 0
        self._move_start(_slice_of(now - WINDOW_SECONDS))
        if not batch.components:
            return set()
        member = self._member(batch)
        alike: dict[tuple[EventKind, int], list[Event]] = defaultdict(list)
        for event in self._sum_traffic(member, batch):
            alike[kind_of(event), int(event.time) // SLICE_SECONDS].append(event)
        kinds = {kept for (kind, _), group in alike.items() if (kept := self._keep(member, kind, group))}
        if self.size > self._max_bytes:
            self._thin()
        return kinds

    def forget(self, origin: Origin) -> None:
        """The member stays until its events have left the window."""
        if origin in self._members:
            self._members[origin].is_gone = True

    def counts(self, since: float = 0) -> Counter[EventKind]:
        counts = Counter[EventKind]()
        for start, slice_ in self._slices.items():
            for (kind, _), sample in slice_.samples.items() if start + SLICE_SECONDS > since else ():
                counts[kind] += sample.seen
        return counts

    def dump(self, until: float, faults: Sequence[str] = ()) -> tuple[dump.Header, Iterator[bytes]]:
        """Any thread may read the lines, while the window goes on changing."""
        self._move_start(_slice_of(until - WINDOW_SECONDS))
        members = self._members.values()
        for member in members:
            self._close_sums(member)
        slices = [self._slices[start] for start in sorted(self._slices)]
        samples = [(s.seen, s.kept.copy()) for slice_ in slices for s in slice_.samples.values()]
        # In order of time, as a start ends an alarm.
        lasting = [sorted(chain(*member.lasting.values()), key=lambda kept: kept[0]) for member in members]
        traffic = [line for slice_ in slices for line in slice_.traffic]
        header = dump.Header(
            __version__,
            self._since,
            until,
            [replace(member.about, lines=member.about.lines.copy()) for member in members],
            samples=len(lasting) + len(samples) + len(traffic),
            thinned=any(seen > len(kept) for seen, kept in samples),
            faults=faults,
        )
        every = [*((len(kept), kept) for kept in lasting), *samples]
        rest = (dump.line_of(seen, (each[1:] for each in kept)) for seen, kept in every)
        return header, chain([json.encode(header) + b"\n"], rest, map(zlib.decompress, traffic))

    def _member(self, batch: Batch) -> _MemberEvents:
        if batch.origin not in self._members:
            self._members[batch.origin] = _MemberEvents(dump.MemberInfo(next(self._ids), batch.origin))
        member = self._members[batch.origin]
        member.is_gone = False
        member.about.components |= batch.components
        if batch.last_time:
            member.about.last_line = max(batch.last_time, member.about.last_line or 0)
            if batch.last_time >= self._since:
                lines, second = member.about.lines, int(batch.last_time)
                lines[second] = lines.get(second, 0) + batch.lines
        return member

    def _sum_traffic(self, member: _MemberEvents, batch: Batch) -> Sequence[Event]:
        """Returns the events that are not summed."""
        if "audit" not in batch.components:
            return batch.events
        step = (batch.last_time or 0) // TRAFFIC_STEP
        if step != member.step or len(member.sums) > _MAX_OPEN_SUMS:
            member.step = step
            self._close_sums(member)
        member.sums.add([event for event in batch.events if type(event) is events.AuditedRequest])
        return [event for event in batch.events if type(event) is not events.AuditedRequest]

    def _close_sums(self, member: _MemberEvents) -> None:
        (sums, _), member.sums = member.sums.sums(), TrafficSums()
        by_slice = defaultdict(list)
        for each in largest_sums(each for each in sums if each.time >= self._since):
            by_slice[_slice_of(each.time)].append(dump.encode(member.about.id, each))
        for start, kept in by_slice.items():
            self._slices[start].traffic.append(line := zlib.compress(dump.line_of(len(kept), kept), 1))
            self.size += len(line)

    def _keep(self, member: _MemberEvents, kind: EventKind, alike: Sequence[Event]) -> EventKind | None:
        """Returns the kind under which it kept them."""
        event_type, id_ = kind[0], member.about.id
        if event_type in _LASTING:
            kept = member.lasting.setdefault(event_type, deque(maxlen=_MAX_LASTING))
            kept.extend((event.time, *dump.encode(id_, event)) for event in alike[-_MAX_LASTING:])
            return kind
        if event_type is events.ErrorRecord:
            alike = [
                error for error in alike if isinstance(error, events.ErrorRecord) and not error.explained
            ]
        if not alike or alike[0].time < self._since:
            return None
        start = _slice_of(alike[0].time)
        samples = self._slices[start].samples
        key = ((events.SlowRequest, kind[1]), _ALL_MEMBERS) if event_type in _REQUESTS else (kind, id_)
        if key not in samples and len(samples) >= _MAX_SAMPLES:
            key = (key[0][0], ""), key[1]
        if not (sample := samples.get(key)):
            is_onset = key not in self._slices.get(start - SLICE_SECONDS, _Slice()).samples
            sample = samples[key] = Sample(
                _REQUESTS_SHARE if event_type in _REQUESTS else 1, is_onset=is_onset
            )
        self.size -= sample.size
        sample.add(id_, alike)
        self.size += sample.size
        return key[0]

    def _thin(self) -> None:
        """Drops records, then cuts the largest samples, then the oldest slices, until a tenth is free."""
        samples = [sample for slice_ in self._slices.values() for sample in slice_.samples.values()]
        # Records are most of the bytes, and a finding quotes hardly any from the middle of an episode.
        self._cut((sample for sample in samples if not sample.is_onset and sample.has_records), MAX_EVENTS)
        limit = max((len(sample.kept) for sample in samples), default=1)
        while self.size > self._max_bytes * 0.9 and self._slices:
            if limit == 1:
                self._move_start(min(self._slices) + SLICE_SECONDS)
                continue
            limit = limit * 7 // 8
            self._cut((sample for sample in samples if len(sample.kept) > limit * sample.share), limit)

    def _cut(self, samples: Iterable[Sample], limit: int) -> None:
        for sample in samples:
            self.size -= sample.size
            sample.cut(limit * sample.share)
            self.size += sample.size

    def _move_start(self, since: float) -> None:
        if since <= self._since:
            return
        self._since = since
        for old in [self._slices.pop(start) for start in list(self._slices) if start < since]:
            self.size -= sum(sample.size for sample in old.samples.values()) + sum(map(len, old.traffic))
        for origin, member in list(self._members.items()):
            member.about.lines = {second: n for second, n in member.about.lines.items() if second >= since}
            if member.is_gone and (member.about.last_line or 0) < since:
                del self._members[origin]


def _slice_of(time: float) -> float:
    return time // SLICE_SECONDS * SLICE_SECONDS
