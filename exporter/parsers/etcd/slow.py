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

_SIZE = re.compile(r"\d{1,15}\s*", re.ASCII)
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
        took, method = seconds(record.time_spent), record.response_type.rpartition("/")[2]
        resource = keys.resource_of(record.request_content)
        host = record.remote.rpartition(":")[0].strip("[]")
        return [SlowRpc(time, took, method, resource, int64_or_zero(record.request_size), host)]
    if message.partition("[")[0] != "trace":
        return []
    operation = record.operation or message.partition(" ")[2]  # 3.7 moved it to a field.
    left = duration = seconds(record.duration)
    phases: dict[TracePhase, float] = {}
    if operation != _READ_LOOP:
        for step in record.steps or ():  # Only the slower ones are printed, so they do not add up.
            if "'" in step and (phase := _phase_of(step.split("'", 2)[1])):
                took = seconds(step.rpartition(" ")[2].removesuffix(")"))
                spent = took if took < left else left
                phases[phase] = phases[phase] + spent if phase in phases else spent
                left -= spent
        if left:
            phases["unattributed"] = left
    return [SlowTrace(time, duration, operation, phases)]


@cached
def _phase_of(step_name: str) -> TracePhase | None:
    known = _STEP.match(step_name)
    return _PHASES[known.lastindex or 0] if known else None


def _apply(time: float, record: BriefRecord) -> list[Event]:
    took, error = seconds(record.took), record.error and excerpt(record.error)
    fields, resource = keys.without_values(record.request), keys.resource_of(record.request)
    if record.prefix.startswith("read-only"):
        _, logged, size = record.response.rpartition("size:")
        read_bytes = int(size) if logged and _SIZE.fullmatch(size) else None
        return [SlowApply(time, took, keys.read_operation(fields), resource, read_bytes, error)]
    apply = SlowApply(time, took, keys.write_operation(fields), resource, None, error)
    # Each write that is refused for the quota raises the alarm again. From 3.6, nothing else may show that.
    raises_alarm = "action:ACTIVATE" in fields and "alarm:NOSPACE" in fields
    return [apply, EtcdWarning(time, "no_space")] if raises_alarm else [apply]
