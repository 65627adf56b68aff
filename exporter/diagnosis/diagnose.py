"""From a history to its diagnosis."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from exporter import events
from exporter.diagnosis import model
from exporter.diagnosis.causes import find_causes
from exporter.diagnosis.facts.facts import Facts
from exporter.diagnosis.facts.operations import count_operations
from exporter.diagnosis.output import sections, story, webhooks
from exporter.diagnosis.output.coverage import all_clear, blind_spots
from exporter.diagnosis.output.findings import Locate, findings_of
from exporter.diagnosis.output.timeline import Mark, timeline
from exporter.diagnosis.ranking import rank
from exporter.diagnosis.store.history import History
from exporter.diagnosis.symptoms import find_symptoms
from exporter.diagnosis.wording import moment, printable, sentences, time_format


class Diagnosis:
    """The findings of one history. Make it once, after the last batch, and use it while that is open."""

    def __init__(self, history: History, locate: Locate | None = None, now: float | None = None) -> None:
        self._facts = facts = Facts(history, now)
        self._ranking = rank(facts, find_causes(facts), find_symptoms(facts))
        self._locate = locate

    @cached_property
    def findings(self) -> list[model.Finding]:
        """Built on first use, because the daemon's gauges and status page need only the ranking."""
        return list(findings_of(self._facts, self._ranking.explanations, self._locate))

    @cached_property
    def timeline(self) -> list[Mark]:
        return timeline(self._facts)

    def report(
        self,
        files: Sequence[Path] = (),
        skipped: Sequence[tuple[Path, str]] = (),
        warnings: Sequence[str] = (),
        guessed: Sequence[str] = (),
    ) -> model.Report:
        facts, history = self._facts, self._facts.history
        totals = _totals(facts, len(files), len(skipped), len(warnings))
        start, end = (moment(facts.start), moment(facts.end)) if facts.end else (None, None)
        since, until = (None if math.isinf(edge) else moment(edge) for edge in history.window[:2])
        # Traces that are off limit what the logs show, and are no trouble.
        trouble = [finding for finding in self.findings if finding.kind != "traces_off"]
        earliest = min([facts.start, *(finding.time.timestamp() for finding in trouble)])
        strays = self._ranking.strays
        summary = story.count_findings(self.findings) if trouble else all_clear(facts, strays, totals.lines)
        return model.Report(
            schema_version=1,
            summary=sentences(summary, warnings and "Not everything could be read: see the warnings."),
            story=story.tell(trouble, time_format(moment(earliest), end)),
            blind_spots=blind_spots(facts),
            start=start,
            end=end,
            since=since,
            until=until,
            findings=self.findings,
            stalls=sections.stalls(facts),
            slowest_requests=sections.slowest_requests(facts.requests),
            webhooks=webhooks.worst_webhooks(history),
            compactions=sections.maintenance(facts),
            members=sections.members(facts),
            files=[printable(str(file)) for file in files[: sections.MAX_ROWS]],
            skipped=[
                model.Skipped(printable(str(path)), printable(why))
                for path, why in skipped[: sections.MAX_ROWS]
            ],
            totals=totals,
            guessed=list(guessed),
            warnings=[printable(warning) for warning in warnings[: sections.MAX_ROWS]],
        )


def _totals(facts: Facts, files: int, skipped: int, warnings: int) -> model.Totals:
    history = facts.history
    return model.Totals(
        episodes_left_out=len(facts.episodes.left_out),
        stalls=len(facts.stalls),
        slow_requests=facts.requests.total,
        etcd_operations=count_operations(facts.operations).total(),
        webhooks=webhooks.calls(history).subjects().distinct,
        webhook_failures=history.of(events.WebhookFailure).total,
        compactions=history.of(events.Compaction).total,
        defrags=history.of(events.Defrag).total,
        compacted_watches=history.of(events.WatchError).about("compacted").total,
        dropped_records=history.of(events.Dropped).total,
        sampled_seconds=history.of(events.LogSampled).total,
        members=len(history.members),
        lines=sum(member.state.lines for member in history.members),
        files=files,
        skipped=skipped,
        warnings=warnings,
    )
