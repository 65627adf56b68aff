"""Calls from kube-apiserver to a webhook or another dependency that were answered, but slowly."""

from collections.abc import Iterator

from exporter import events
from exporter.diagnosis import graph
from exporter.diagnosis.causes.impairments import Impairments
from exporter.diagnosis.facts.facts import Facts
from exporter.diagnosis.facts.parts import CALLEES, DEPENDENCIES, Part, process_of
from exporter.diagnosis.store.periods import joined, widened
from exporter.diagnosis.store.selection import Selection
from exporter.diagnosis.symptoms.slow_requests import severity_of_waits
from exporter.diagnosis.thresholds import (
    AFTERMATH_SECONDS,
    FELT_SECONDS,
    LEAD_SECONDS,
    MANY,
    SAME_MOMENT,
    SEVERAL,
)
from exporter.diagnosis.verdicts import Cause, Verdict, reach_of, severity_of
from exporter.diagnosis.wording import capitalized, sentences, times

_MAX_WEBHOOKS = 10


def find(facts: Facts) -> Iterator[Cause]:
    yield from _slow_webhooks(facts)
    yield from _slow_dependencies(facts)


def _slow_webhooks(facts: Facts) -> Iterator[Cause]:
    """A cause for each episode of a slow webhook. The name is empty if only the audit log shows it."""
    calls = facts.history.of(events.SlowWebhook)
    for name in (*calls.subjects(_MAX_WEBHOOKS).names, ""):
        waits = facts.requests.about(f"webhook {name}")
        # A call that timed out is traced as slow too.
        timeouts = facts.history.of(events.WebhookFailure).where(lambda call: call.reason == "timeout")
        answered = calls.about(name).outside(widened(timeouts.about(name).tally.periods, SAME_MOMENT))
        slow: Selection[events.Timed] = answered if name else waits
        for episode in facts.episodes(slow):
            seen, held_up = episode.tally, waits.during(episode.tally.period)
            subject = f"Webhook {name} was" if name else "Admission webhooks were"
            verdict = Verdict(
                kind="webhook_slow",
                reason="slow_webhook",
                severity=severity_of_waits(held_up),
                title=f"{subject} slow {times(seen.total)}, taking {seen.took}.",
                evidence=sentences(
                    held_up
                    and f"It held up writes to {held_up.commonest(lambda request: request.resource)}.",
                    f"Logged on {seen.members}.",
                ),
                events=episode,
                confidence="likely",  # Only its caller measured it, and the time includes the way there.
                culprit=Part("webhook", name) if name else None,
                requests=held_up,
            )
            reach = widened(joined(seen.periods, AFTERMATH_SECONDS), LEAD_SECONDS)
            servers = facts.topology.apiservers_of(*seen.by_member)
            needs = {Part("webhook", name) if name else graph.ADMISSION, *map(graph.speed, servers)}
            impaired: Impairments = {graph.ADMISSION: reach} if seen.total >= SEVERAL else {}
            yield Cause(verdict, impaired, needs)


def _slow_dependencies(facts: Facts) -> Iterator[Cause]:
    for dependency in DEPENDENCIES:
        subject = capitalized(CALLEES[dependency])
        for calls in facts.episodes(facts.history.of(events.SlowCall).about(dependency)):
            seen = calls.tally
            verdict = Verdict(
                kind="dependency_failing",
                reason="call_timeout",
                # Briefer calls are trouble only if requests waited for them, which a batch's never do.
                severity=severity_of(calls.lasting(FELT_SECONDS)),
                title=f"{subject} was slow {times(seen.total)}, taking {seen.took}.",
                evidence=f"Logged on {seen.members}.",
                events=calls,
                confidence="likely",  # A caller that is short of CPU measures slow calls too.
                culprit=Part(dependency, dependency),
            )
            servers = [process_of(member, "apiserver") for member in seen.by_member]
            needs = graph.to_respond(*servers) | {Part(dependency)}
            impaired: Impairments = {graph.ACCESS: reach_of(verdict, facts)} if seen.total >= SEVERAL else {}
            yield Cause(verdict, impaired, needs, inferred=verdict.severity == "notice" and seen.total < MANY)
