"""Where a request's time went.

Printed durations cannot be added up: a nested span's runs to the end of the root, and steps overlap spans.
So each step and span claims an interval, and each moment goes to the strongest claim on it.
"""

from bisect import bisect_right
from collections.abc import Iterator
from types import MappingProxyType

from exporter.events import RequestPhase
from exporter.parsers.klog.trace import SLACK, Item
from exporter.text_cache import cached

WEBHOOK_SPANS = MappingProxyType(
    {"Call mutating webhook": "mutating", "Call validating webhook": "validating"}
)
_SPAN_THRESHOLD = 0.5
_MAX_DEPTH = 8
_NANOSECOND = 1e-9


class Claim:
    """Strongest first. They are plain numbers, because the members of an enum are slow to look up."""

    WEBHOOK = 0
    ETCD = 1
    CACHE = 2
    ADMISSION = 3
    SERIALIZATION = 4
    RESPONSE = 5
    ENCRYPTION = 6
    MOSTLY_ETCD = 7  # A step around a whole storage call, of which nothing finer is logged.


_PHASES: tuple[RequestPhase, ...] = (
    "webhook",
    "etcd",
    "cache",
    "admission",
    "serialization",
    "response",
    "unattributed",
    "etcd",
)

# A step times the work before its message, so most names mislead. These endings are removed from names.
_OUTCOMES = (" succeeded", " failed", " finished", " completed")
_STEPS = MappingProxyType(
    {
        "Txn call": Claim.ETCD,
        "Get call": Claim.ETCD,
        "Transaction committed": Claim.ETCD,
        "initial value restored": Claim.ETCD,
        "Retry value restored": Claim.ETCD,
        "About to Encode": Claim.ADMISSION,
        "Conversion done": Claim.SERIALIZATION,
        "Encode": Claim.SERIALIZATION,
        "decode": Claim.SERIALIZATION,
        "Decode": Claim.SERIALIZATION,
        "TransformFromStorage": Claim.ENCRYPTION,
        "TransformToStorage": Claim.ENCRYPTION,
        "Writing http response done": Claim.RESPONSE,
        "Transformed response object": Claim.RESPONSE,
        "About to start writing response": Claim.RESPONSE,
        "Writing initial events done": Claim.RESPONSE,
        "Write call": Claim.RESPONSE,
        "Object deleted from database": Claim.MOSTLY_ETCD,
    }
)
# Up to 1.25 these hold the storage call. Later it is a span, and they hold only what is around it.
_AROUND_STORAGE = frozenset(
    {"Write to database call", "Object stored in database", "Listing from storage done"}
)
# These run inside the storage span's callback, and are printed after it as its siblings.
_INSIDE_UPDATE = frozenset(
    {"About to apply patch", "About to check admission control", "Object stored in database", *WEBHOOK_SPANS}
)

Interval = tuple[float, float, int]  # Its start, its end and its claim.


class Claims:
    """The intervals of one request, from its own trace and from inner records tied to it."""

    __slots__ = ("_intervals", "_nested", "_webhooks", "webhook_calls")

    def __init__(self, root: Item, nested: bool) -> None:
        self._nested = nested
        self._intervals: list[Interval] = []
        self._webhooks: list[tuple[Item, float]] = []
        self._add_items(root, root.end, 0)
        self.webhook_calls = self._settle_webhooks() if self._webhooks else ()

    def add_inner(self, span: Item, offset: float) -> None:
        """Adds a span that was logged as a trace of its own, and began `offset` seconds into the request."""
        first = len(self._intervals)
        if span.name in WEBHOOK_SPANS:
            self._intervals.append((0.0, span.end, Claim.WEBHOOK))
        else:
            self._add_span(span, span.end, 0)
        self._intervals[first:] = [(a + offset, b + offset, claim) for a, b, claim in self._intervals[first:]]

    def _settle_webhooks(self) -> list[tuple[Item, float]]:
        """Returns each call's span and its duration."""
        # In an update, a call that logged no end cannot outlast the callback that it ran in.
        callbacks = sorted((a, b) for a, b, claim in self._intervals if claim == Claim.ADMISSION)
        calls = []
        for span, latest_end in self._webhooks:
            around = bisect_right(callbacks, (span.start + SLACK, 0.0)) - 1
            inside = around >= 0 and callbacks[around][1] >= span.start
            end = min(latest_end, callbacks[around][1]) if inside else latest_end
            self._intervals.append((span.start, end, Claim.WEBHOOK))
            calls.append((span, max(0.0, end - span.start)))
        return calls

    def split(self, duration: float) -> dict[RequestPhase, float]:
        """Divides the duration among the phases. Those that took no time are left out."""
        phases: dict[RequestPhase, float] = {}
        left = duration
        intervals = self._intervals
        for start, end, claim in intervals if len(intervals) < 2 else _without_overlaps(intervals):
            length = (end if end < duration else duration) - (start if start > 0.0 else 0.0)
            if length > 0.0 and claim != Claim.ENCRYPTION:
                phase = _PHASES[claim]
                phases[phase] = phases.get(phase, 0.0) + length
                left -= length
        if left > _NANOSECOND:
            phases["unattributed"] = left
        return phases

    def _add_items(self, span: Item, end: float, depth: int) -> None:
        """Walks backwards, because a span ends no later than the next item starts."""
        next_item = next_after_update = next_sequential = next_span = end
        for item in reversed(span.items or ()):
            name = item.name
            if item.items is None:
                claim = self._step_claim(span, item)
                if claim is not None:
                    self._intervals.append((item.start, item.end, claim))
            elif name == "Call validating webhook":
                # These run side by side, and the step after them starts where the last one printed ends.
                sooner = next_sequential - item.start >= _SPAN_THRESHOLD
                self._add_webhook(item, next_sequential if sooner else next_span)
            elif name in WEBHOOK_SPANS:
                self._add_webhook(item, next_item)
            elif depth < _MAX_DEPTH:
                update = name.startswith("GuaranteedUpdate")
                self._add_span(item, next_after_update if update else next_item, depth + 1)
            next_item = item.start
            if name not in _INSIDE_UPDATE:
                next_after_update = item.start
            if name != "Call validating webhook":
                next_sequential = item.start
                next_span = next_span if item.items is None else item.start

    def _add_webhook(self, span: Item, latest_end: float) -> None:
        end = latest_end
        if span.items:
            first = span.items[0]
            end = span.start + first.end - first.start if first.name == "Request completed" else first.start
        self._webhooks.append((span, end))

    def _add_span(self, span: Item, end: float, depth: int) -> None:
        claim = _span_claim(span)
        if claim is not None:
            self._intervals.append((span.start, end, claim))
        if span.items:
            self._add_items(span, end, depth)

    def _step_claim(self, span: Item, step: Item) -> int | None:
        if span.name.startswith("cacher"):
            return _span_claim(span)
        name, claim = _read_step(step.name)
        if claim is not None:
            return claim
        if name == "About to write a response":
            return Claim.MOSTLY_ETCD if span.name == "Get" or span.name.startswith("Get /") else None
        if name == "Transaction prepared":
            # Up to 1.24, whose storage traces have no audit id, it also holds the update's callback.
            return Claim.ETCD if "audit-id:" in span.fields else Claim.ADMISSION
        return Claim.MOSTLY_ETCD if name in _AROUND_STORAGE and not self._nested else None


@cached
def _read_step(name: str) -> tuple[str, int | None]:
    """Its name without the outcome, and its claim if the name alone tells it."""
    name = name.rpartition(" ")[0] if name.endswith(_OUTCOMES) else name
    return name, _STEPS.get(name)


def _without_overlaps(intervals: list[Interval]) -> Iterator[Interval]:
    edges = [(start, 1, claim) for start, end, claim in intervals if start < end]
    edges += [(end, -1, claim) for start, end, claim in intervals if start < end]
    open_claims: dict[int, int] = {}
    since = 0.0
    for moment, change, claim in sorted(edges):
        if open_claims:
            yield since, moment, min(open_claims)
        since = moment
        if count := open_claims.pop(claim, 0) + change:
            open_claims[claim] = count


def _span_claim(span: Item) -> int | None:
    """The claim on the parts of a span that none of its steps covers."""
    if span.name.startswith("cacher"):
        # With no resource version, the cache passes a Get straight on to etcd.
        passed_on = span.name == "cacher.Get" and span.fields.endswith(",resource-version:")
        return Claim.ETCD if passed_on else Claim.CACHE
    if span.name in ("SerializeObject", "WatchServer.HandleHTTP"):
        return Claim.RESPONSE
    return Claim.ETCD if " etcd3" in span.name and not span.items else None
