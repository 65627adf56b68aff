"""The three lines that a slow request may print: a trace, a slow apply and `request stats`.

In an incident they are nearly all of the log, so the time that they take here matters.
"""

import re

from exporter.events import EtcdWarning, Event, SlowApply, SlowRpc, SlowTrace, TracePhase
from exporter.gotext import seconds
from exporter.parsers.etcd import keys
from exporter.parsers.etcd.records import BriefRecord, int64_or_zero
from exporter.parsers.redaction import excerpt
from exporter.text_cache import cached

_SIZE = re.compile(r"size:(\d{1,15})\s*$", re.ASCII)
_READ_LOOP = "linearizableReadLoop"
# How the names of steps start. `get key's previous …` is cut at its apostrophe.
_STEP = re.compile(
    "(process raft request)|(agreement among raft nodes)"
    "|([a-z ]+ in-memory index tree|get key$)|([a-z ]+ bolt db|get previous kv pair)"
)
_PHASES: tuple[TracePhase, ...] = ("unattributed", "raft", "read_wait", "index", "backend")  # By its groups.


def read_slow(time: float, record: BriefRecord) -> list[Event]:
    """Raises ValueError where one of them has no readable duration."""
    message = record.msg
    if message == "apply request took too long":
        return _apply(time, record)
    if message == "request stats":
        took, method = seconds(record.time_spent), _method_of(record.response_type)
        resource, host = keys.resource_of(record.request_content), _host_of(record.remote)
        return [SlowRpc(time, took, method, resource, int64_or_zero(record.request_size), host)]
    tag, _, operation = message.partition(" ")  # `trace[ID] range`. 3.7 moved both to fields.
    if not (tag.startswith("trace[") or message == "trace"):
        return []
    operation = record.operation or operation
    left = duration = seconds(record.duration)
    phases: dict[TracePhase, float] = {}
    if operation != _READ_LOOP:
        for step in record.steps or ():  # Only the slower ones are printed, so they do not add up.
            title, _, took_text = step.removeprefix(tag).rpartition("(duration: ")
            if phase := _phase_of(title or step):
                took = seconds(took_text.removesuffix(")"))
                spent = took if took < left else left
                phases[phase] = phases[phase] + spent if phase in phases else spent
                left -= spent
        if left:
            phases["unattributed"] = left
    return [SlowTrace(time, duration, operation, phases)]


@cached
def _phase_of(title: str) -> TracePhase | None:
    """`title` is a step without its trace's id and its duration, so that the cache can hit."""
    known = _STEP.match(title.partition("'")[2].partition("'")[0])
    return _PHASES[known.lastindex or 0] if known else None


@cached
def _method_of(response_type: str) -> str:
    return response_type.rpartition("/")[2]


@cached
def _host_of(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")


def _apply(time: float, record: BriefRecord) -> list[Event]:
    took, error = seconds(record.took), record.error and excerpt(record.error)
    resource = keys.resource_of(record.request)
    if record.prefix.startswith("read-only"):
        read_bytes = int(found[1]) if (found := _SIZE.search(record.response[-32:])) else None
        return [SlowApply(time, took, keys.read_operation(record.request), resource, read_bytes, error)]
    fields = keys.without_values(record.request)
    apply = SlowApply(time, took, keys.write_operation(fields), resource, None, error)
    # Each write that is refused for the quota raises the alarm again. From 3.6, nothing else may show that.
    raises_alarm = "action:ACTIVATE" in fields and "alarm:NOSPACE" in fields
    return [apply, EtcdWarning(time, "no_space")] if raises_alarm else [apply]
