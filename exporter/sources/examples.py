"""Chooses which events of a followed log keep their record's text, since a finding quotes only a few."""

from exporter.event_kinds import EventKind, kind_of
from exporter.events import AuditedRequest, Event

_PERIOD_SECONDS = 10
_FIRST_EVENTS = 5
_MAX_KINDS = 200  # Clients choose some subjects, such as webhooks' names, so their number needs a limit.
_SLOWER_BY = 1.1


class Examples:
    """For each kind of event in each period, it wants the first few and any that is clearly slower."""

    def __init__(self) -> None:
        self._period = 0
        self._taken: dict[EventKind, tuple[int, float]] = {}  # How many, and the longest duration.

    def wants(self, found: list[Event]) -> bool:
        """Whether any of one record's events is such an example."""
        for event in found:
            if type(event) is AuditedRequest:  # These are only summed.
                continue
            if (period := int(event.time) // _PERIOD_SECONDS) != self._period:
                self._period, self._taken = period, {}
            kind, duration = kind_of(event), getattr(event, "duration", 0.0)
            count, longest = self._taken.get(kind, (0, 0.0))
            if count >= _FIRST_EVENTS and duration <= longest * _SLOWER_BY:
                continue
            has_new_subject = kind[1] and not count
            if not (has_new_subject and len(self._taken) >= _MAX_KINDS):
                self._taken[kind] = count + 1, max(longest, duration)
                return True
        return False
