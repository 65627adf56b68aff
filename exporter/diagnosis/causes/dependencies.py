"""Failed calls from kube-apiserver to what it depends on, other than etcd."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from exporter import events
from exporter.diagnosis import graph
from exporter.diagnosis.causes.impairments import Impairments
from exporter.diagnosis.facts.facts import Facts
from exporter.diagnosis.facts.parts import (
    CALLEES,
    DEPENDENCIES,
    Part,
    PartKind,
    first_witness,
    path_between,
    process_of,
)
from exporter.diagnosis.facts.topology import host_of
from exporter.diagnosis.model import Kind, Severity
from exporter.diagnosis.store.periods import joined, widened
from exporter.diagnosis.store.selection import Selection
from exporter.diagnosis.store.traffic import Traffic
from exporter.diagnosis.thresholds import (
    AFTERMATH_SECONDS,
    CLEAR_SHARE,
    LASTING_SECONDS,
    LEAD_SECONDS,
    MANY,
    SEVERAL,
)
from exporter.diagnosis.verdicts import Cause, Verdict, reach_of, severity_of, worst
from exporter.diagnosis.wording import capitalized, count, listing, sentences, times, words

FailedCall = (
    events.WebhookFailure | events.ConversionError | events.ApiServiceFailure | events.DependencyFailure
)

_LONGEST_CALL = 10.0  # The default timeout of a webhook.
_MAX_TARGETS = 10  # Of one kind. The rest share a finding.
_MAX_REASONS = 20
# With these reasons the target sent no reply, so the fault may lie on the way to it.
_NO_REPLY = ("timeout", "canceled", "unreachable", "dns", "no_tunnel")
_CALLERS_FAULT = "too_many_files"
# Requests share one call to these and wait out its retries, so even a single timeout held many up.
_WAITED_FOR: tuple[PartKind, ...] = ("authentication", "authorization", "kms", "conversion")


@dataclass
class _Failing:
    """One episode of failed calls to one target."""

    target: Part
    calls: Selection[FailedCall]
    reasons: dict[str, int]

    @property
    def reason(self) -> str:
        """The commonest reason. `canceled` comes last, as it says only that a client gave up."""
        return next((reason for reason in self.reasons if reason != "canceled"), "canceled")

    @cached_property
    def example(self) -> FailedCall:
        """The latest call that failed for that reason."""
        if (latest := self.calls.tally.latest).failure.reason == self.reason:
            return latest
        return self.calls.where(lambda call: call.failure.reason == self.reason).tally.latest

    @cached_property
    def closed(self) -> int:
        """How many requests a webhook's policy failed with their calls."""
        return self.calls.only(events.WebhookFailure).where(lambda call: call.policy == "closed").total

    @property
    def is_routine(self) -> bool:
        """Clients that leave, as at a restart, cancel their calls. Only a callee that hangs keeps that up."""
        seen = self.calls.tally
        return self.reason == "canceled" and (seen.total < SEVERAL or seen.span < LASTING_SECONDS)


def find(facts: Facts) -> Iterator[Cause]:
    failing = [
        _Failing(target, calls, calls.commonest(lambda call: call.failure.reason, _MAX_REASONS).counts)
        for target, every in _failed_calls(facts)
        for calls in facts.episodes(every)
    ]
    failing = [each for each in failing if not each.is_routine]
    yield from (_failure(facts, each) for each in failing)
    # A KMS plugin is called on a local socket.
    remote = [each for each in failing if each.target.kind != "kms"]
    yield from _egress(facts, [each for each in remote if each.reason in _NO_REPLY])


def _failed_calls(facts: Facts) -> Iterator[tuple[Part, Selection[FailedCall]]]:
    """Each target and the failed calls to it."""
    of = facts.history.of
    extensions: dict[PartKind, Selection[FailedCall]] = {
        "webhook": of(events.WebhookFailure),
        "conversion": of(events.ConversionError),
        "apiservice": of(events.ApiServiceFailure),
    }
    for kind, calls in extensions.items():
        worst = calls.subjects(_MAX_TARGETS)
        yield from ((Part(kind, name), calls.about(name)) for name in worst.names)
        if worst.distinct > len(worst.names):
            yield Part(kind), calls.apart_from(*worst.names)
    yield from ((Part(name, name), of(events.DependencyFailure).about(name)) for name in DEPENDENCIES)


def _failure(facts: Facts, failing: _Failing) -> Cause:
    verdict, seen = _verdict(facts, failing), failing.calls.tally
    hung = failing.reason in ("timeout", "canceled")
    reach = widened(reach_of(verdict, facts), _LONGEST_CALL if hung else 0, 0)
    impaired: Impairments = dict.fromkeys(_impaired_by(failing), reach)
    if failing.target.kind == "webhook" and hung and seen.total >= SEVERAL:
        impaired[graph.ADMISSION] = widened(
            joined(seen.periods, AFTERMATH_SECONDS), _LONGEST_CALL, LEAD_SECONDS
        )
    servers = [process_of(member, "apiserver") for member in seen.by_member]
    needs = {graph.EGRESS, *map(graph.speed, servers)}
    return Cause(verdict, impaired, needs if failing.reason in (*_NO_REPLY, _CALLERS_FAULT) else set())


def _verdict(facts: Facts, failing: _Failing) -> Verdict:
    calls, last, seen = failing.calls, failing.example, failing.calls.tally
    kind, subject, target = _describe(failing.target, last.failure.target)
    caller = first_witness(seen, "apiserver")
    culprit: Part | None
    if others := _reached_by_others(facts, failing):
        reason, culprit = "call_path_broken", path_between(caller, target)
        title = f"{caller} could not reach webhook {target} {times(seen.total)}, though others could."
    else:
        flaw = "" if last.failure.ours else last.failure.certificate
        reason = f"call_certificate_{flaw}" if flaw else f"call_{failing.reason}"
        culprit = caller if failing.reason == _CALLERS_FAULT else target if target.name else None
        title = f"{subject} {_how_it_failed(failing)}."
    evidence = sentences(
        failing.closed and f"{count(failing.closed, 'request')} failed with it.",
        target.kind == "webhook" and not failing.closed and "The requests went through unchecked.",
        f"Logged on {seen.members}.",
        last.error and f"Last error: {last.error}",
    )
    return Verdict(
        kind=kind,
        reason=reason,
        severity=_severity(failing),
        title=title,
        evidence=f"{evidence} Meanwhile {others} answered the same kind of writes." if others else evidence,
        events=calls,
        confidence="likely" if failing.reason in _NO_REPLY else "confirmed",
        culprit=culprit,
        about=caller,
        requests=facts.requests.about(f"webhook {target}").during(seen.period) or None,
        failed=failing.closed,
    )


def _describe(target: Part, address: str) -> tuple[Kind, str, Part]:
    """The finding's kind, the subject of its title, and the target under the name that the log gives it."""
    match target.kind:
        case "webhook":
            return "webhook_failing", f"Webhook {target}" if target.name else "Other webhooks", target
        case "conversion":
            return "conversion_failing", f"The conversion webhook for {target.name or 'other kinds'}", target
        case "apiservice":
            subject = f"The aggregated API {target}" if target.name else "Other APIs"
            return "apiservice_failing", subject, target
        case _:
            subject = capitalized(CALLEES[target.kind]) + (f" at {address}" if address else "")
            return "dependency_failing", subject, target._replace(name=address or target.name)


def _how_it_failed(failing: _Failing) -> str:
    """Such as `failed closed 12 times: timeout`."""
    total = failing.calls.total
    is_webhook = failing.target.kind == "webhook"
    policy = {total: " closed", 0: " open"}.get(failing.closed, "") if is_webhook else ""
    reasons = [f"{words(name)} ({calls:,})" for name, calls in failing.reasons.items()]
    return f"failed{policy} {times(total)}: {listing(reasons) if len(reasons) > 1 else words(failing.reason)}"


def _severity(failing: _Failing) -> Severity:
    kind = failing.target.kind
    fails_requests = kind in ("authorization", "conversion") or failing.closed >= SEVERAL
    severity = severity_of(failing.calls, "critical" if fails_requests else "warning")
    return worst(severity, "warning") if kind in _WAITED_FOR and failing.reason == "timeout" else severity


def _reached_by_others(facts: Facts, failing: _Failing) -> str:
    """The members that served what this webhook failed, if only one kube-apiserver failed to call it."""
    seen, history = failing.calls.tally, facts.history
    is_silent_webhook = failing.target.kind == "webhook" and failing.reason in _NO_REPLY
    if not is_silent_webhook or len(seen.by_member) > 1 or seen.total < SEVERAL:
        return ""
    failed = history.of(events.AuditedFailure).during(seen.period)
    kinds = {(f.user, f.verb, f.resource) for f in failed.having(lambda f: f.webhook, failing.target.name)}
    traffic = history.ever(Traffic).during(seen.period)
    alike = traffic.where(lambda s: s.succeeded and (s.user, s.verb, s.resource) in kinds)
    caller = first_witness(seen, "apiserver")
    elsewhere = alike.on(*(m for m in history.members if caller not in facts.topology.apiservers_of(m)))
    # If its own writes succeed too, the webhook may cover only some of them, or fail only now and then.
    is_clear = elsewhere.total >= MANY and elsewhere.total >= CLEAR_SHARE * alike.total
    return elsewhere.tally.members if is_clear else ""


def _impaired_by(failing: _Failing) -> list[Part]:
    target = failing.target
    if target.kind == "webhook":
        return [target]
    if target.kind in ("conversion", "apiservice"):
        return [graph.EXTENSIONS]
    # No request waits for an OIDC issuer or for the tunnel to a kubelet.
    return [Part(target.kind), *([] if target.kind in ("oidc", "tunnel") else [graph.ACCESS])]


def _egress(facts: Facts, unanswered: Sequence[_Failing]) -> Iterator[Cause]:
    """Blames the tunnel or the network if calls to several unrelated targets fail together."""
    for period in joined((each.calls.tally.period for each in unanswered), AFTERMATH_SECONDS):
        alike = [each for each in unanswered if period.overlaps(each.calls.tally.period)]
        calls = reduce(or_, (each.calls for each in alike))
        hosts = {host_of(each.calls.tally.latest.failure.target) for each in alike} - {""}
        witnesses = calls.tally.by_member
        spared = [server for server in facts.topology.running("apiserver") if server.member not in witnesses]
        server = first_witness(calls.tally, "apiserver")
        is_alone = len(witnesses) == 1 and bool(spared)
        has_no_route = all(each.reason in ("dns", "unreachable") for each in alike)
        culprit: Part | None
        if no_tunnel := [each.calls for each in alike if each.reason == "no_tunnel"]:
            calls, reason, culprit = reduce(or_, no_tunnel), "call_no_tunnel", Part("tunnel", "konnectivity")
            title = "The konnectivity tunnel had no agent, so calls never left the control plane."
        elif len(hosts) >= (2 if is_alone or has_no_route else SEVERAL):
            reason, culprit = "no_egress", server if is_alone else None
            title = f"{culprit or 'kube-apiserver'} could not reach {len(hosts)} unrelated services."
        else:
            continue
        targets = listing([each.target.name for each in alike])
        verdict = Verdict(
            kind="dependency_failing",
            reason=reason,
            severity=severity_of(calls),
            title=title,
            evidence=f"Calls to {targets} failed. Last error: {calls.tally.latest.error}",
            events=calls,
            confidence="confirmed" if no_tunnel else "likely",
            culprit=culprit,
            about=server,
        )
        needs = set() if no_tunnel else {graph.speed(server)}
        yield Cause(verdict, {graph.EGRESS: reach_of(verdict, facts)}, needs)
