"""What an audit event tells of who answered a request, and of why it failed."""

import re

from exporter.events import FailedRequestReason
from exporter.parsers.audit.record import AuditRecord
from exporter.parsers.failures import Patterns, first_match, patterns
from exporter.text_cache import cached

# How a stream that was cut is logged, at the stage `Panic` and with the code 500.
ABORTED = "APIServer panic'd: net/http: abort Handler"

_ETCD = "(?:[A-Za-z ]+: ){0,2}(?:etcdserver|rpc error): "
_REASONS: Patterns[FailedRequestReason] = patterns(
    ("no_space", f"^{_ETCD}.*database space exceeded"),
    ("too_large", f"^{_ETCD}.*(?:request is too large|larger than max)"),
    (
        "canceled",
        "^(?:Timeout: .* - |rpc error: code = Canceled desc = )?context canceled|^client disconnected",
    ),
    ("etcd", f"^{_ETCD}"),
    ("timeout", f"^(?:Timeout: |context deadline exceeded|http: Handler timeout|{ABORTED})"),
)
_WEBHOOK = re.compile(r'Internal error occurred: failed calling (?:admission )?webhook "([\w.-]{1,253})"')
_HEALTH_PATHS = ("/readyz", "/livez", "/healthz")
_MAX_GROUPS = 256


def failure_reason(record: AuditRecord, message: str) -> FailedRequestReason:
    """Why a request failed. The caller handles a 429 from flow control."""
    code = record.response_status.code
    if code < 500:
        return "too_large" if code == 413 else "other"
    if record.request_uri.startswith(_HEALTH_PATHS):
        return "health_check"
    return first_match(_REASONS, message) or "other"


@cached
def failed_webhook(message: str) -> str:
    found = _WEBHOOK.match(message)
    return found[1] if found else ""


class AggregatedApis:
    """An audit event does not say who answered. A custom resource's looks the same as a proxied one's."""

    def __init__(self) -> None:
        self._groups: set[str] = set()

    def learn(self, record: AuditRecord) -> None:
        """Reads a request on an APIService. kube-apiserver sets the status only of those that it checks."""
        target = record.object_ref
        registered = record.verb == "create" and record.user.username != "system:apiserver"
        checked = record.verb == "update" and target.subresource == "status"
        if (registered or checked) and record.response_status.code < 300 and len(self._groups) < _MAX_GROUPS:
            self._groups.add(target.name.partition(".")[2])

    def answered(self, record: AuditRecord) -> bool:
        if not record.annotations.decision or record.response_status.code == 403:
            return False  # It was refused before it could be passed on.
        group = record.object_ref.api_group
        if not group and record.request_uri.startswith("/apis/"):  # Discovery names no object.
            group = record.request_uri.split("/")[2]
        known = group in self._groups or group.endswith("metrics.k8s.io")
        return "." in group and (known or record.annotations.show_proxying)
