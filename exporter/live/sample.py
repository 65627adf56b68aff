"""Reduces a flood of events to a few that keep its proportions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter, itemgetter
from zlib import crc32

from exporter.diagnosis.store.traffic import Traffic
from exporter.events import OTHER, Event
from exporter.live import dump

MAX_EVENTS = 1000  # Of one sample.
OTHER_USERS = "other users"
_LARGEST_SUMS = 20
_RANKS = 2**32
_GOLDEN_STEP = 2654435769  # Multiples of it spread evenly over the ranks, and fall into no rhythm.
_OVERHEAD = 170  # Bytes that Python needs for each kept event.

Kept = tuple[float, bytes, bytes]  # What it is sorted by, the encoded event, and its record.
_rank = itemgetter(0)


class Sample:
    """Events of one kind. Each gets a pseudo-random rank, 0 for the first, and the lowest ranks are kept."""

    __slots__ = ("_first_id", "_threshold", "has_records", "is_onset", "kept", "seen", "share", "size")

    def __init__(self, share: int, *, is_onset: bool) -> None:
        self.is_onset = is_onset  # The slice before had no such event.
        self.share = share  # How large it may stay, compared with other samples.
        self.kept: list[Kept] = []
        self.has_records = False  # Whether a record was added since the last `cut`.
        self.seen = self.size = self._first_id = 0
        self._threshold: float = _RANKS

    def add(self, member: int, events: Sequence[Event]) -> None:
        for event, rank in zip(events, self._ranks(events), strict=True):
            if rank < self._threshold:
                body, record = dump.encode(member, event)
                self.kept.append((rank, body, record))
                self.size += len(body) + len(record) + _OVERHEAD
                self.has_records |= bool(record)
                if len(self.kept) > MAX_EVENTS:
                    self.cut(MAX_EVENTS // 2)
        self.seen += len(events)

    def _ranks(self, events: Sequence[Event]) -> list[int]:
        ids = [getattr(event, "audit_id", "") for event in events]
        if not self.seen:
            self._first_id = _hash_of(ids[0]) if ids[0] else 0
        # A request's trace and its audit event get the same rank. One alone would look like queueing.
        return [
            _hash_of(audit_id) ^ self._first_id if audit_id else position * _GOLDEN_STEP % _RANKS
            for position, audit_id in enumerate(ids, self.seen)
        ]

    def cut(self, limit: int) -> None:
        """Keeps at most this many events, and no record unless its first event begins an episode."""
        kept = self.kept
        kept.sort(key=_rank)
        if len(kept) > limit:
            self._threshold = kept[limit][0]
            first_left_out = bisect_left(kept, self._threshold, lo=1, key=_rank)
            self.size -= sum(
                [len(body) + len(record) + _OVERHEAD for _, body, record in kept[first_left_out:]]
            )
            del kept[first_left_out:]
        if self.has_records:
            self._drop_records()

    def _drop_records(self) -> None:
        for index, (rank, body, record) in enumerate(self.kept):
            if record and (index or not self.is_onset):
                self.kept[index] = rank, body, b""
                self.size -= len(record)
        self.has_records = False


def _hash_of(audit_id: str) -> int:
    return crc32(audit_id.encode("utf-8", "replace")) * _GOLDEN_STEP % _RANKS


def largest_sums(sums: Iterable[Traffic]) -> list[Traffic]:
    """For each step, the sums that took most time. The rest are added up, with writes and leases apart."""
    kept: dict[float, list[Traffic]] = defaultdict(list)
    rest: dict[tuple[float, str, str, str, bool], Traffic] = {}
    for each in sorted(sums, key=attrgetter("seconds"), reverse=True):
        if len(kept[each.time]) < _LARGEST_SUMS:
            kept[each.time].append(each)
            continue
        verb, resource = (
            "PUT" if each.is_stored_write else "GET",
            "leases" if each.resource == "leases" else OTHER,
        )
        key = each.time, OTHER_USERS, verb, resource, each.succeeded
        total = rest.get(key) or rest.setdefault(key, Traffic(*key, 0, 0))
        total.count += each.count
        total.seconds += each.seconds
    return [*(each for step in kept.values() for each in step), *rest.values()]
