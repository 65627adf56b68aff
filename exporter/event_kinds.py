"""Which events are alike, and which of them set a lasting state."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

from exporter import events
from exporter.events import Event

# Each of these sets a state that lasts until a later one ends it. A time window keeps earlier ones too.
STATE_EVENTS = frozenset[type[Event]](
    {
        *(events.Started, events.Ready, events.Stopping, events.Fatal, events.Killed, events.Setting),
        *(events.EtcdIdentity, events.EtcdPeer, events.Voters, events.LeaderChange, events.Leaderless),
        *(events.Alarm, events.DefragStarted, events.Defrag, events.SnapshotTransfer, events.Restored),
        *(events.LeaseWon, events.LeaseLost, events.TraceLogging, events.DatabaseSize),
    }
)
# The field that says what an event is about.
SUBJECTS = MappingProxyType[type[Event], str](
    {
        events.ApiServiceFailure: "apiservice",
        events.ConversionError: "kind",
        events.DependencyFailure: "dependency",
        events.ErrorRecord: "file",
        events.EtcdClientError: "reason",
        events.EtcdWarning: "kind",
        events.SlowApply: "operation",
        events.SlowCall: "dependency",
        events.SlowWebhook: "webhook",
        events.StorageError: "reason",
        events.WatchError: "reason",
        events.WebhookDenial: "webhook",
        events.WebhookFailure: "webhook",
    }
)

_KIND_FIELDS: Mapping[type[Event], str] = {
    **SUBJECTS,
    events.AuditedFailure: "code",
    events.SlowRequest: "lease",
    events.AuditedSlowRequest: "lease",
}

EventKind = tuple[type[Event], str | int]


def kind_of(event: Event) -> EventKind:
    """Events of one kind can stand for each other in a sample."""
    field = _KIND_FIELDS.get(event_type := type(event))
    return event_type, getattr(event, field) if field else ""


def by_type(found: Iterable[Event]) -> defaultdict[type[Event], list[Any]]:
    groups = defaultdict(list)
    for event in found:
        groups[type(event)].append(event)
    return groups
