"""Who asked for what: the fields of a request's trace.

The client chooses `accept`, `audit-id`, `name`, `namespace`, `url` and `user-agent`, and any of them can
mimic the keys around it. So fields are found by the run of values that the server writes between them,
and where that run occurs twice, a field on which the two disagree is `other`.
"""

import re
from collections.abc import Mapping

from msgspec import Struct

from exporter.events import OTHER
from exporter.parsers.requests import TRACE_PROBE_RESOURCE, is_trace_probe, read_path
from exporter.text_cache import cached

_VERBS: Mapping[str, str] = {
    "Get": "GET",
    "List": "LIST",
    "Create": "POST",
    "Update": "PUT",
    "Patch": "PATCH",
    "Delete": "DELETE",
    "WatchList": "LIST",  # The initial events of a streaming list. Its `verb` field says WATCH.
}
_SERVER_VERBS = frozenset({*_VERBS.values(), "APPLY"})
_LONG_RUNNING_VERBS = ("CONNECT", "WATCH")
_MAX_AUDIT_ID = 64
_ADDRESS = r",client:([0-9a-fA-F.:]{0,45}|unknown|<nil>)"

# From 1.26: accept, audit-id, client, [api-group … namespace,] protocol, resource, scope, url, user-agent
# and verb.
_MIDDLE = re.compile(r",protocol:HTTP/[\d.]{1,3},resource:([^,/]{0,253}),scope:\w{0,16},url:")
_CALLER = re.compile(rf"{_ADDRESS}(?:$|,api-group:)")
# The fast path: all those fields at once, if no value holds the characters that it needs to mimic a key.
_PLAIN = re.compile(
    rf"accept:[^:]*+(?<=,audit-id):([^,]{{0,64}}+){_ADDRESS}"
    r"(?:,api-group:[^/]*+(?<=,protocol:HTTP)|,protocol:HTTP)/[\d.]{1,3}+,resource:([^,/]{0,253}+)"
    r",scope:\w{0,16}+,url:([^,]*+),user-agent:([^,]*+),verb:([A-Z]++)"
)
# Up to 1.25: url, user-agent, [audit-id,] client, [accept, protocol].
_OLD_CALLER = re.compile(rf"(?:,audit-id:([^,]{{0,64}}))?{_ADDRESS}(?:$|,accept:)")

_CONTROLLER = "system:serviceaccount:kube-system:"


class Request(Struct, gc=False):
    verb: str
    nested: bool  # From 1.26, where storage and webhook calls are spans of the request's own trace.
    group: str = OTHER
    resource: str = OTHER
    lease: str = ""
    url: str = ""
    user_agent: str = ""
    audit_id: str = ""
    address: str = ""
    long_running: bool = False


@cached
def controller_of(user_agent: str) -> str:
    _, found, name = user_agent.rpartition(_CONTROLLER)
    return name if found and "/" not in name and " " not in name else ""


def read_request(name: str, fields: str) -> Request | None:
    """None if the trace is not a request's."""
    if name not in _VERBS:
        name, _, path = name.partition(" /")  # Up to 1.15 the URL is in the name.
        if name not in _VERBS:
            return None
        fields = f"url:/{path}"
    elif plain := _PLAIN.fullmatch(fields):
        audit_id, address, resource, url, agent, verb = plain.groups()
        fits_fast_path = verb in _SERVER_VERBS and resource != TRACE_PROBE_RESOURCE
        if fits_fast_path and (target := read_path(url)) and not target.long_running:
            return Request(verb, True, target.group, resource, target.lease, url, agent, audit_id, address)
    request = Request(_VERBS[name], nested=fields[:4] != "url:")
    if request.nested:
        _read_fields(request, fields)
    else:
        _read_old_fields(request, fields.removeprefix("url:"))
    request.long_running &= name != "WatchList"
    request.long_running |= is_trace_probe(request.resource, request.user_agent)
    return request


def _read_fields(request: Request, fields: str) -> None:
    fields, _, verb = fields.rpartition(",verb:")
    if verb in _SERVER_VERBS:
        request.verb = verb
    request.long_running = verb in _LONG_RUNNING_VERBS
    middle = _MIDDLE.search(fields)
    if not middle:
        return
    caller = _CALLER.search(fields, 0, middle.start())
    rest = fields[middle.end() :]
    candidates = _candidates(fields) if ",protocol:" in rest else None
    if candidates:
        caller, middle = candidates[0]
        rest = fields[middle.end() :]
    request.url, _, request.user_agent = rest.partition(",user-agent:")
    if caller:
        request.audit_id = fields[: caller.start()].rpartition(",audit-id:")[2][:_MAX_AUDIT_ID]
        request.address = caller[1]
    _read_path(request, request.url)
    request.resource = middle[1]
    if candidates and len(candidates) > 1:
        request.lease = request.audit_id = ""
        request.group = request.user_agent = OTHER
        if any(other[1] != middle[1] for _, other in candidates):
            request.resource = OTHER


def _candidates(fields: str) -> list[tuple[re.Match[str], re.Match[str]]]:
    """Each place where the server's own fields may be: a match of `_CALLER`, and the next of `_MIDDLE`."""
    candidates = []
    start = 0
    for middle in _MIDDLE.finditer(fields):
        if caller := _CALLER.search(fields, start, middle.start()):
            candidates.append((caller, middle))
        start = middle.end()
    return candidates


def _read_old_fields(request: Request, fields: str) -> None:
    request.url, _, rest = fields.partition(",user-agent:")
    caller = _OLD_CALLER.search(rest)
    request.user_agent = rest[: caller.start()] if caller else rest
    if caller:
        request.audit_id, request.address = caller[1] or "", caller[2]
    _read_path(request, request.url)
    if ",user-agent:" in rest:
        longest = read_path(fields.rpartition(",user-agent:")[0])
        if longest and longest.resource != request.resource:
            request.group = request.resource = OTHER
            request.lease = ""


def _read_path(request: Request, url: str) -> None:
    if target := read_path(url):
        request.group, request.resource, request.lease = target.group, target.resource, target.lease
        request.long_running |= target.long_running
