"""From a whole trace to its events."""

import re
from typing import Literal, cast

from exporter.events import Dependency, Dropped, Event, SlowCall, SlowOperation, SlowRequest, SlowWebhook
from exporter.parsers.apiserver.inner import InnerRecords
from exporter.parsers.apiserver.phases import WEBHOOK_SPANS, Claims
from exporter.parsers.apiserver.request import Request, controller_of, read_request
from exporter.parsers.failures import Patterns, first_match, patterns
from exporter.parsers.klog.trace import Item, Trace, read_tree
from exporter.parsers.parser import WantsRecord
from exporter.parsers.redaction import excerpt
from exporter.parsers.requests import client_of
from exporter.text_cache import cached

_WEBHOOK = re.compile(r",webhook:([^,]*)")
_COUNT = re.compile(r" count:(\d{1,12})", re.ASCII)
_ERROR = re.compile(r"[ ,]err:(?!<nil>)(.*)", re.DOTALL)
# Old versions put a type, key or source path into the name.
_DETAIL = re.compile(r": .*| \S*/\S*", re.DOTALL)
_CALLS: Patterns[Dependency] = patterns(
    ("audit", "^Call Audit Events"), ("tunnel", "^Proxy via"), ("kms", r"^Transform\w+ with envelope")
)


class SlowWork:
    def __init__(self, quotes: WantsRecord | None) -> None:
        self._quotes = quotes
        self._inner = InnerRecords()
        self.traces: list[Trace] = []  # They wait for `take`.

    def take(self) -> list[Event]:
        traces, self.traces = self.traces, []
        # Each stage runs over all traces before the next, which is faster than taking one trace at a time.
        requests = [read_request(trace.header.name, trace.header.fields) for trace in traces]
        trees = [read_tree(trace.header, trace.lines, trace.duration) for trace in traces]
        events: list[Event] = []
        for trace, request, (root, unread) in zip(traces, requests, trees, strict=True):
            if request and request.long_running:
                continue
            found = self._request(trace, root, request) if request else self._operation(trace, root)
            if unread or (request and not request.url):
                found.append(Dropped(trace.time, "malformed"))
            if self._quotes and self._quotes(found):
                record = trace.quoted()
                for event in found:
                    event.record = record
            events += found
        return events

    def _operation(self, trace: Trace, root: Item) -> list[Event]:
        operation, dependency = _read_operation(root.name)
        found: list[Event] = [SlowOperation(trace.time, trace.duration, operation)]
        webhook = ""
        if root.name in WEBHOOK_SPANS:
            found.append(call := _webhook_event(root, trace, trace.duration))
            webhook = call.webhook
        elif dependency:
            found.append(SlowCall(trace.time, trace.duration, dependency))
        self._inner.add(root, trace.start, trace.size, webhook)
        return found

    def _request(self, trace: Trace, root: Item, request: Request) -> list[Event]:
        found: list[Event] = []
        claims = Claims(root, request.nested)
        longest = (0.0, "")
        for span, duration in claims.webhook_calls:
            found.append(call := _webhook_event(span, trace, min(duration, trace.duration)))
            longest = max(longest, (duration, call.webhook))
        if not request.nested:
            for inner in self._inner.claim(request, trace.start, trace.duration):
                claims.add_inner(inner.span, inner.start - trace.start)
                if inner.span.name in WEBHOOK_SPANS:
                    longest = max(longest, (inner.span.end, inner.callee))
        found.append(
            SlowRequest(  # By position, which is faster.
                trace.time,
                trace.duration,
                request.verb,
                request.group,
                request.resource,
                client_of(request.user_agent),
                controller_of(request.user_agent),
                request.lease,
                _items(root) if request.verb == "LIST" else None,
                request.audit_id,
                request.url,
                request.user_agent,
                request.address,
                claims.split(trace.duration),
                longest[1],
                _error(root),
            )
        )
        return found


@cached
def _read_operation(name: str) -> tuple[str, Dependency | None]:
    operation = _DETAIL.sub("", name[:256])
    return operation, first_match(_CALLS, operation)


def _webhook_name(span: Item) -> str:
    found = _WEBHOOK.search(span.fields)
    return found[1] if found else ""


def _webhook_event(span: Item, trace: Trace, duration: float) -> SlowWebhook:
    kind = cast(Literal["mutating", "validating"], WEBHOOK_SPANS[span.name])
    return SlowWebhook(trace.time, duration, _webhook_name(span), kind)


def _items(root: Item) -> int | None:
    for step in root.items or ():
        if step.name == "Writing http response done" and (count := _COUNT.fullmatch(step.fields)):
            return int(count[1])
    return None


def _error(root: Item) -> str:
    for item in root.items or ():
        for step in item.items or (item,):
            if step.items is None and "err:" in step.fields and (error := _ERROR.search(step.fields)):
                return excerpt(error[1])
    return ""
