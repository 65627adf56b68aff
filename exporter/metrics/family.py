"""The series of one metric for one member, kept under the metric's cap."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from exporter.events import OTHER, Timed
from exporter.metrics.metric import Labels, Metric
from exporter.metrics.slots import Slots

MAX_LABEL_LENGTH = 128
# A label reaches alert texts, dashboard queries and terminals, so it keeps only what names need.
_UNSAFE = re.compile(r"[^A-Za-z0-9_.:/+=()@ -]")

# An observed value, its time and its audit id.
Exemplar = tuple[float, float, str]


def clean(value: str) -> str:
    return _UNSAFE.sub("_", value[:MAX_LABEL_LENGTH])


@dataclass(slots=True)  # Its fields are set faster than a Struct's.
class Series:
    born: float
    touched: float
    since: float  # Before `born`, if it took over events from an earlier process.
    held: bool  # Prometheus is still shown 0, so that it sees the first increase. Never for a gauge.
    slots: Slots | None  # The pool in which it takes a slot. None if it needs no slot.
    counts: list[int]  # Per bucket, not cumulative; the last is +Inf.
    value: float = 0.0  # A histogram's sum.
    exemplars: dict[int, Exemplar] = field(default_factory=dict)
    pinned: bool = False  # It stays, however long it is idle.

    @property
    def total(self) -> float:
        """Grows with every event, even one that took no time."""
        return self.value + sum(self.counts)


class Family:
    """Beyond the cap, observations go to a label set named `other`, so that totals stay exact."""

    def __init__(self, metric: Metric, on_fold: Callable[[Metric, float], None]) -> None:
        self.metric = metric
        self.series: dict[Labels, Series] = {}
        self._on_fold = on_fold
        # Each reserved name gets a twentieth of the cap. One of those slots is for its own `other` set.
        share = max(1, metric.cap // 20) if len(metric.labels) > 1 else 1
        shared = metric.cap - len(metric.closed) - len(metric.reserved) * share - (len(metric.kept) or 1)
        self._shared = Slots(shared, earned=shared // 5 if metric.open_label else 0)
        self._reserved = {name: Slots(share - 1) for name in metric.reserved}

    def open(self, now: float) -> None:
        for labels in self.metric.closed:
            self.pin(labels, now)

    def pin(self, labels: Labels, now: float) -> None:
        self._series(labels, now).pinned = True

    def add(self, labels: Labels, amount: float, now: float) -> None:
        self.add_each([(labels, amount)], now)

    def count(self, label_sets: Iterable[Labels], now: float) -> None:
        self.add_each(zip(label_sets, repeat(1.0)), now)

    def add_each(self, amounts: Iterable[tuple[Labels, float]], now: float) -> None:
        known = self.series
        for labels, amount in amounts:
            series = known.get(labels) or self._admit(labels, now)
            series.value += amount
            series.touched = now

    def add_phases(self, found: Iterable[tuple[Mapping[Any, float], str]], now: float) -> None:
        """Each item is an event's phases and a label's value. A series has the labels (phase, that value)."""
        known = self.series
        for phases, label in found:
            for phase in phases:
                series = known.get((phase, label)) or self._admit((phase, label), now)
                series.value += phases[phase]
                series.touched = now

    def set(self, labels: Labels, value: float, now: float) -> None:
        series = self.series.get(labels) or self._admit(labels, now)
        series.value = value
        series.touched = now

    def observe(self, found: Iterable[tuple[Labels, Timed]], now: float) -> None:
        """Adds each event's duration to a histogram. One with an audit id becomes its bucket's exemplar."""
        known, buckets, exemplars = self.series, self.metric.buckets, self.metric.exemplars
        for labels, event in found:
            series = known.get(labels) or self._admit(labels, now)
            bucket = bisect_left(buckets, event.duration)
            series.counts[bucket] += 1
            series.value += event.duration
            series.touched = now
            if exemplars and (audit_id := getattr(event, "audit_id", "")):
                series.exemplars[bucket] = event.duration, event.time, audit_id

    def restore(self, labels: Labels, value: float, counts: Sequence[int], since: float, now: float) -> None:
        """Add what an earlier process had counted. The label set had a slot, so it gets any free one."""
        series = self._admit(labels, now, earned=True)
        series.value += value
        series.counts = [sum(pair) for pair in zip(series.counts, counts, strict=True)]
        series.since = min(series.since, since)

    def drop(self, unwanted: Callable[[Labels, Series], bool]) -> None:
        for labels in [labels for labels, series in self.series.items() if unwanted(labels, series)]:
            if slots := self.series.pop(labels).slots:
                slots.free += 1

    def expire(self, horizon: float) -> None:
        self.drop(lambda _, series: series.touched < horizon and not series.pinned)

    def _admit(self, raw: Labels, now: float, *, earned: bool = False) -> Series:
        labels = tuple(map(clean, raw))
        overflow = self._overflow(labels) if labels else ()
        if labels in self.series or labels in self.metric.closed or labels == overflow:
            return self._series(labels, now)
        for slots in (self._reserved.get(labels[0]), self._shared):
            if slots and (slots.free > 0 if earned else slots.grants(labels)):
                slots.free -= 1
                return self._series(labels, now, slots)
        self._on_fold(self.metric, now)
        return self._series(overflow, now)

    def _overflow(self, labels: Labels) -> Labels:
        """The label set that counts for this one beyond the cap."""
        rest = labels[1:] if self.metric.kept else (OTHER,) * (len(labels) - 1)
        return (labels[0] if labels[0] in self._reserved else OTHER, *rest)

    def _series(self, labels: Labels, now: float, slots: Slots | None = None) -> Series:
        if labels not in self.series:
            counts = [0] * (len(self.metric.buckets) + 1) if self.metric.buckets else []
            self.series[labels] = Series(now, now, now, self.metric.type != "gauge", slots, counts)
        return self.series[labels]
