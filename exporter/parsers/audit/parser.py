"""Audit events as requests: who sent each, how long it took, and how it was answered."""

import re
from collections.abc import Mapping

import msgspec

from exporter import events
from exporter.events import (
    OTHER,
    SLOW_REQUEST_SECONDS,
    UNAUTHENTICATED,
    AuditedFailure,
    AuditedRequest,
    Event,
    Line,
)
from exporter.gotext import EPOCH, decode_each, decode_json, seconds
from exporter.parsers.audit import outcomes
from exporter.parsers.audit.record import AuditRecord, FailedRecord
from exporter.parsers.parser import ETCD_RECORD_START, Context, Parsed, Parser, all_start_with
from exporter.parsers.redaction import redact_query
from exporter.parsers.requests import (
    LONG_RUNNING_SUBRESOURCES,
    TRACE_PROBE_RESOURCE,
    client_of,
    is_trace_probe,
)

_START = '{"kind":"Event","apiVersion":"audit.k8s.io/'
# A tool may have sorted or spaced the keys.
_GROUP = "audit.k8s.io/"
_API_VERSION = re.compile(r'\{.*?"apiVersion": ?"audit\.k8s\.io/v1')
_LEGACY = re.compile(r'(?:\S+ )?AUDIT: id="')
# When kube-apiserver fails to write events, its own log quotes them after this line, in the legacy format.
_LOST_EVENTS = "Impacted events:"
_FINAL_STAGES = ("ResponseComplete", "Panic")
# For a path that names no resource, the verb is the HTTP method.
_VERBS: Mapping[str, str] = {
    "get": "GET",
    "list": "LIST",
    "watch": "WATCH",
    "create": "POST",
    "post": "POST",
    "update": "PUT",
    "put": "PUT",
    "patch": "PATCH",
    "delete": "DELETE",
    "deletecollection": "DELETE",
}
_FAILED = frozenset({401, 403, 413, 429, *range(500, 600)})
_SWITCHED_PROTOCOLS = 101
_DECODER = msgspec.json.Decoder(AuditRecord)
_FAILURE_DECODER = msgspec.json.Decoder(FailedRecord)
_ENCODER = msgspec.json.Encoder()


class AuditParser(Parser):
    def __init__(self, context: Context) -> None:
        self.recognised = context.role == "audit"
        self._format_reported = self._quoting_lost_events = False
        self._quotes = context.quotes
        self._time = context.near
        self._aggregated = outcomes.AggregatedApis()

    def feed(self, lines: list[Line], *, flush: bool = False) -> Parsed:
        parsed = Parsed([], [])
        texts = [line.text for line in lines]
        if all_start_with(texts, _START):
            self._read(lines, texts, parsed.events)
            return parsed
        if all_start_with(texts, ETCD_RECORD_START):
            return Parsed([], lines)
        for line, text in zip(lines, texts, strict=True):
            if text.startswith(ETCD_RECORD_START):  # They are many and long, and not worth searching.
                parsed.others.append(line)
            elif text.startswith(_START) or (_GROUP in text and _API_VERSION.match(text)):
                self._read([line], [text], parsed.events)
            elif text == _LOST_EVENTS:
                self._quoting_lost_events = True
            elif "AUDIT: " in text and _LEGACY.match(text) and not self._quoting_lost_events:
                parsed.events.append(events.Dropped(self._time, "legacy_audit"))
            else:
                parsed.others.append(line)
        return parsed

    def time_of(self, line: Line) -> float | None:
        record = decode_json(_DECODER, line.text) if line.text[:1] == "{" else None
        return record.stage_timestamp.timestamp() if record else None

    def _read(self, lines: list[Line], texts: list[str], found: list[Event]) -> None:
        self.recognised = True
        for line, record in zip(lines, decode_each(_DECODER, texts), strict=True):
            if record is None:
                found.append(events.Dropped(self._time, "malformed"))
                continue
            time = self._time = (record.stage_timestamp - EPOCH).total_seconds()
            if not self._format_reported:
                self._format_reported = True
                found.append(events.FormatSeen(time, "audit", "json"))
            try:
                found += self._events_of(record, line, time)
            except ValueError:
                found.append(events.Dropped(time, "malformed"))

    def _events_of(self, record: AuditRecord, line: Line, time: float) -> list[Event]:
        user = (record.impersonated_user or record.user).username
        code, target = record.response_status.code, record.object_ref
        # A request that fails to authenticate is logged only at this earlier stage.
        unauthenticated = code == 401 and not user
        if record.stage not in (("ResponseStarted",) if unauthenticated else _FINAL_STAGES):
            return []
        if target.resource == "apiservices":
            self._aggregated.learn(record)
        # The server's clock can step back during a request.
        duration = (record.stage_timestamp - record.request_received_timestamp).total_seconds()
        duration = duration if duration > 0.0 else 0.0
        client, verb = client_of(record.user_agent), _VERBS.get(record.verb, OTHER)
        request = AuditedRequest(time, duration, user, client, verb, target.resource, code, target.api_group)
        found = self._failure(request, record, line.text) if code in _FAILED else []
        if not unauthenticated and not _is_long_running(record):
            found.append(request)
            if duration > SLOW_REQUEST_SECONDS:
                found.append(_slow_request(request, record, aggregated=self._aggregated.answered(record)))
        if self._quotes and found and self._quotes(found):
            _attach_record(found, record, line)
        return found

    def _failure(self, request: AuditedRequest, record: AuditRecord, text: str) -> list[Event]:
        code, target = request.code, record.object_ref
        failure = AuditedFailure(  # By position, which is faster.
            request.time,
            UNAUTHENTICATED if code == 401 else request.user,
            request.client,
            request.verb,
            request.resource,
            code,
            record.audit_id,
            redact_query(record.request_uri),
            "overloaded",  # Replaced below, unless flow control refused the request.
            target.lease if target.resource == "leases" else "",  # The test saves two calls.
            request.group,
        )
        # Flow control refuses a request before it is authorized. A later 429 is a handler's own, such as an
        # eviction that a disruption budget forbids, or a list from a cache that is still filling.
        if code == 429 and not record.annotations.decision:
            return [failure]
        status = decode_json(_FAILURE_DECODER, text) if code >= 500 else None
        message = status.response_status.message if status else ""
        if message.startswith(outcomes.ABORTED) and _is_long_running(record):
            return []  # The client has closed a stream that an aggregated API served.
        failure.reason = outcomes.failure_reason(record, message)
        failure.webhook = outcomes.failed_webhook(message)
        failure.aggregated = self._aggregated.answered(record)
        return [failure]


def _attach_record(found: list[Event], record: AuditRecord, line: Line) -> None:
    """Quotes only the fields that were decoded, so never a body."""
    record.request_uri = redact_query(record.request_uri)
    quoted = Line(line.stamp, _ENCODER.encode(record).decode(), line.number)
    for event in found:
        event.record = quoted


def _is_long_running(record: AuditRecord) -> bool:
    """Every request comes here, so a quick test stands before each of the two slow ones."""
    target = record.object_ref
    return (
        record.verb in {"watch", "proxy"}
        or record.response_status.code == _SWITCHED_PROTOCOLS
        or target.subresource in LONG_RUNNING_SUBRESOURCES
        or ("/debug/" in record.request_uri and record.request_uri.startswith("/debug/pprof/"))
        or (target.resource == TRACE_PROBE_RESOURCE and is_trace_probe(target.resource, record.user_agent))
    )


def _slow_request(request: AuditedRequest, record: AuditRecord, *, aggregated: bool) -> Event:
    phases = record.annotations.phases(request.duration, "aggregated" if aggregated else "unattributed")
    return events.AuditedSlowRequest(
        time=request.time,
        duration=request.duration,
        user=request.user,
        client=request.client,
        verb=request.verb,
        group=record.object_ref.api_group,
        resource=request.resource,
        lease=record.object_ref.lease,
        code=request.code,
        audit_id=record.audit_id,
        url=redact_query(record.request_uri),
        user_agent=record.user_agent,
        address=record.source_ips[-1] if record.source_ips else "",  # The client chooses the others.
        phases=phases,
        aggregated=aggregated,
        authorizing=min(seconds(record.annotations.authorization), phases.get("auth", 0.0)),
    )
