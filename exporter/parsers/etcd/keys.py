"""What an etcd request does, and to which Kubernetes resource. Keys name objects, so none is passed on."""

import re
from collections.abc import Mapping

from exporter.events import OTHER, ApplyOperation

_KEY = re.compile(
    r"(?:/[^/]+)??/(?:registry|kubernetes\.io|openshift\.io)/"
    r"(?:[^/.]+\.[^/]+/)?(services/endpoints|[a-z][a-z0-9-]*)(?:/|$)"
)
# Under a storage prefix of the operator's choice, only names that cannot be an object's are trusted.
_CUSTOM_PREFIX_KEY = re.compile(
    r"/[^/]+/(?:[^/.]+\.[^/]+/([a-z][a-z0-9-]*)"
    r"|(configmaps|deployments|endpointslices|events|health|jobs|leases|masterleases|minions|namespaces|pods"
    r"|replicasets|secrets|serviceaccounts|services/endpoints|services))(?:/|$)"
)
# The fast path: a request whose first value is the key of a built-in resource, under the default prefix.
_FIRST_KEY = re.compile(r'[^"]*+(?<=key:)"/registry/(?!services/)([a-z][a-z0-9-]*+)[/"]')
_RENAMED: Mapping[str, str] = {
    "minions": "nodes",
    "controllers": "replicationcontrollers",
    "ingress": "ingresses",
    "podsecuritypolicy": "podsecuritypolicies",
    "services/endpoints": "endpoints",
}
_CREATE = re.compile(r"mod_revision: *0\b")


def read_operation(request: str) -> ApplyOperation:
    if "count_only:" not in request and "range_end:" not in request:
        return "get"
    fields = without_values(request)  # A key may hold these words too.
    return "count" if "count_only:" in fields else "list" if "range_end:" in fields else "get"


def without_values(request: str) -> str:
    """The request without its quoted values, which clients choose."""
    return " ".join(_without_escapes(request).split('"')[::2])


def resource_of(request: str) -> str:
    """The resource of the request's first key. It is empty if there is no key."""
    if found := _FIRST_KEY.match(request):
        name = found[1]
        return _RENAMED.get(name, name)
    parts = _without_escapes(request).split('"')
    for quoted in range(1, len(parts), 2):
        if parts[quoted - 1].rstrip().endswith("key:"):
            return _resource(parts[quoted])
    return ""


def _without_escapes(request: str) -> str:
    return request.replace("\\\\", "").replace('\\"', "") if "\\" in request else request


def _resource(key: str) -> str:
    found = _KEY.match(key) or _CUSTOM_PREFIX_KEY.match(key)
    if not found:
        return key if key == "compact_rev_key" else OTHER
    name = found[found.lastindex or 1]
    return _RENAMED.get(name, name)


def write_operation(fields: str) -> ApplyOperation:
    if "request_put:" in fields:
        return "create" if _CREATE.search(fields) else "update"
    if "delete_range:" in fields:
        return "delete"
    if "put:" in fields:
        return "put"
    if "lease_" in fields:
        return "lease"
    return "compact" if "compaction:" in fields else "other"
