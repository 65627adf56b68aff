"""Which counters and histograms each event moves.

An update takes all of a batch's events of one type, which is much faster than taking them one by one.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from exporter import events
from exporter.events import Event
from exporter.metrics import catalogue
from exporter.metrics.metric import Labels, Metric
from exporter.metrics.store import Member
from exporter.text_cache import cached

Update = Callable[[Member, Sequence[Any], float], None]


def updates(*, personal_names: bool = False) -> dict[type[Event], Update]:
    audit = _AuditCounts(personal_names=personal_names)
    return {
        events.Started: partial(_count, catalogue.STARTS),
        events.Fatal: partial(_count, catalogue.FATAL_ERRORS),
        events.Stopping: partial(_count_stops, "asked"),
        events.Killed: partial(_count_stops, "silent"),
        events.LeaseWon: partial(_count, catalogue.LEASES_WON),
        events.LeaseLost: partial(_count, catalogue.LEASES_LOST),
        events.DependencyFailure: _dependency_failures,
        events.Throttled: partial(_sum, catalogue.THROTTLED, "duration"),
        events.Exhausted: partial(_count, catalogue.EXHAUSTED),
        events.HandshakeRefused: partial(_count, catalogue.REFUSED_HANDSHAKES),
        events.ErrorRecord: _error_records,
        events.Dropped: partial(_count, catalogue.DROPPED),
        # kube-apiserver
        events.SlowRequest: _slow_requests,
        events.SlowOperation: partial(_observe, catalogue.SLOW_OPERATIONS),
        events.SlowWebhook: partial(_observe, catalogue.SLOW_WEBHOOKS),
        events.WebhookFailure: partial(_count, catalogue.WEBHOOK_FAILURES),
        events.WebhookDenial: partial(_count, catalogue.WEBHOOK_DENIALS),
        events.ConversionError: partial(_count, catalogue.CONVERSION_ERRORS),
        events.ApiServiceFailure: partial(_count, catalogue.APISERVICE_FAILURES),
        events.WatchError: partial(_count, catalogue.WATCH_ERRORS),
        events.CompactionFailure: partial(_count, catalogue.COMPACTION_FAILURES),
        events.EtcdClientError: partial(_count, catalogue.ETCD_CLIENT_ERRORS),
        events.StorageError: partial(_count, catalogue.STORAGE_ERRORS),
        events.AuthenticationFailure: partial(_count, catalogue.AUTHENTICATION_FAILURES),
        events.RequestTimeout: _request_timeouts,
        events.HealthCheckFailure: _health_check_failures,
        events.WatcherClosed: partial(_count, catalogue.CLOSED_WATCHERS),
        events.ApiserverEndpoints: partial(_count, catalogue.ENDPOINT_CHANGES),
        # The audit log
        events.AuditedRequest: audit.requests,
        events.AuditedSlowRequest: audit.slow_requests,
        events.AuditedFailure: audit.failures,
        # etcd
        events.SlowApply: _slow_applies,
        events.SlowTrace: _slow_traces,
        events.SlowRpc: partial(_observe, catalogue.SLOW_RPCS),
        events.Compaction: partial(_observe, catalogue.COMPACTIONS),
        events.Defrag: partial(_observe, catalogue.DEFRAGS),
        events.SlowFsync: partial(_observe, catalogue.SLOW_FSYNCS),
        events.EtcdWarning: partial(_sum, catalogue.ETCD_WARNINGS, "count"),
        events.SnapshotTransfer: partial(_count, catalogue.SNAPSHOT_TRANSFERS),
        events.Restored: partial(_count, catalogue.RESTORES),
        events.LeaderChange: partial(_count, catalogue.LEADER_CHANGES),
        events.LeaderLost: partial(_count, catalogue.LEADER_LOST),
        events.LogSampled: partial(_count, catalogue.LOG_SAMPLED),
        # kine and k8s-dqlite
        events.SlowQuery: partial(_observe, catalogue.SLOW_QUERIES),
        events.DatastoreError: partial(_count, catalogue.DATASTORE_ERRORS),
    }


def _label_sets(metric: Metric, found: Sequence[Event]) -> Iterable[Labels]:
    """An event's fields are named as the labels that they fill."""
    if len(metric.labels) > 1:
        return map(attrgetter(*metric.labels), found)
    return zip(map(attrgetter(metric.labels[0]), found)) if metric.labels else [()] * len(found)


def _count(metric: Metric, member: Member, found: Sequence[Event], now: float) -> None:
    member[metric].count(_label_sets(metric, found), now)


def _sum(metric: Metric, field: str, member: Member, found: Sequence[Event], now: float) -> None:
    amounts = map(attrgetter(field), found)
    member[metric].add_each(zip(_label_sets(metric, found), amounts, strict=True), now)


def _observe(metric: Metric, member: Member, found: Sequence[events.Timed], now: float) -> None:
    member[metric].observe(zip(_label_sets(metric, found), found, strict=True), now)


def _sum_phases(metric: Metric, member: Member, found: Sequence[events.Timed], now: float) -> None:
    member[metric].add_phases(map(attrgetter("phases", metric.labels[1]), found), now)


def _count_stops(
    how: str, member: Member, stops: Sequence[events.Stopping | events.Killed], now: float
) -> None:
    member[catalogue.STOPS].count([(stop.component, how) for stop in stops], now)


def _dependency_failures(member: Member, calls: Sequence[events.DependencyFailure], now: float) -> None:
    _count(catalogue.DEPENDENCY_FAILURES, member, calls, now)
    renewals = [call for call in calls if call.lease and call.relayed in ("", "etcd")]
    _count(catalogue.LEASE_FAILURES, member, renewals, now)


def _health_check_failures(member: Member, failures: Sequence[events.HealthCheckFailure], now: float) -> None:
    for failure in failures:
        checks = {(check.partition("/")[0],) for check in failure.checks}
        member[catalogue.HEALTH_CHECK_FAILURES].count(checks, now)


def _error_records(member: Member, errors: Sequence[events.ErrorRecord], now: float) -> None:
    _count(catalogue.LOG_ERRORS, member, [error for error in errors if not error.warning], now)


def _slow_requests(member: Member, requests: Sequence[events.SlowRequest], now: float) -> None:
    _observe(catalogue.SLOW_REQUESTS, member, requests, now)
    _observe(catalogue.SLOW_LEASES, member, [request for request in requests if request.lease], now)
    _sum_phases(catalogue.REQUEST_PHASES, member, requests, now)
    _count(catalogue.CLIENT_REQUESTS, member, requests, now)
    _sum(catalogue.CLIENT_SECONDS, "duration", member, requests, now)
    lists = [request for request in requests if request.verb == "LIST"]
    _sum(catalogue.LIST_ITEMS, "items", member, [each for each in lists if each.items is not None], now)
    of_clients = [each for each in lists if each.client != "kube-apiserver"]
    large = [each for each in of_clients if not events.has_few_items(each.items)]
    _sum_list_work(catalogue.LIST_WORK, member, large, now)


_SlowRequests = Sequence[events.SlowRequest | events.AuditedSlowRequest]


def _sum_list_work(metric: Metric, member: Member, lists: _SlowRequests, now: float) -> None:
    work = zip(_label_sets(metric, lists), [events.list_work(each.phases) for each in lists], strict=True)
    member[metric].add_each([(labels, seconds) for labels, seconds in work if seconds], now)


def _request_timeouts(member: Member, timeouts: Sequence[events.RequestTimeout], now: float) -> None:
    _count(catalogue.REQUEST_TIMEOUTS, member, timeouts, now)
    _count(catalogue.LEASE_TIMEOUTS, member, [timeout for timeout in timeouts if timeout.lease], now)


class _AuditCounts:
    def __init__(self, *, personal_names: bool) -> None:
        self._label = cached(partial(user_label, personal_names=personal_names))

    def requests(self, member: Member, requests: Sequence[events.AuditedRequest], now: float) -> None:
        label = self._label
        label_sets = [(label(each.user), each.client, each.verb, each.resource) for each in requests]
        member[catalogue.AUDIT_REQUESTS].count(label_sets, now)
        durations = [each.duration for each in requests]
        member[catalogue.AUDIT_SECONDS].add_each(zip(label_sets, durations, strict=True), now)

    def slow_requests(
        self, member: Member, requests: Sequence[events.AuditedSlowRequest], now: float
    ) -> None:
        _observe(catalogue.AUDIT_SLOW_REQUESTS, member, requests, now)
        _observe(catalogue.AUDIT_SLOW_LEASES, member, [each for each in requests if each.lease], now)
        _sum_phases(catalogue.AUDIT_PHASES, member, requests, now)
        by_user = [((self._label(each.user),), each.duration) for each in requests]
        member[catalogue.AUDIT_USER_SECONDS].add_each(by_user, now)
        lists = [each for each in requests if each.verb == "LIST" and each.user != "system:apiserver"]
        _sum_list_work(catalogue.AUDIT_LIST_WORK, member, lists, now)

    def failures(self, member: Member, failures: Sequence[events.AuditedFailure], now: float) -> None:
        label = self._label
        label_sets = [
            (each.user if each.code == 401 else label(each.user), f"{each.code}", each.reason)
            for each in failures
        ]
        member[catalogue.AUDIT_FAILURES].count(label_sets, now)


def user_label(user: str, personal_names: bool) -> str:
    if user.startswith(("system:node:", "system:bootstrap:")):
        return ":".join(user.split(":")[:2])
    return user if personal_names or user.startswith("system:") else "person"


def _slow_applies(member: Member, applies: Sequence[events.SlowApply], now: float) -> None:
    _observe(catalogue.SLOW_APPLIES, member, applies, now)
    reads = [apply for apply in applies if apply.read_bytes is not None]
    _sum(catalogue.SLOW_READ_BYTES, "read_bytes", member, reads, now)


def _slow_traces(member: Member, traces: Sequence[events.SlowTrace], now: float) -> None:
    _observe(catalogue.SLOW_TRACES, member, traces, now)
    _sum_phases(catalogue.TRACE_PHASES, member, traces, now)
