"""The status page. It is made from the metrics and the findings' fixed sentences, and shows no log text."""

from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

from msgspec import Struct

from exporter import __version__
from exporter.metrics import catalogue
from exporter.metrics.findings import WINDOW_SECONDS, Cause, Outlook
from exporter.metrics.metric import ORIGIN_LABELS, Labels, Metric
from exporter.metrics.store import Snapshot
from exporter.parsers.apiserver.startup import TRACE_FIX
from exporter.parsers.programs import PROGRAMS
from exporter.web.tables import length, sum_by, utc
from exporter.web.topics import TOPICS

if TYPE_CHECKING:
    from jinja2 import Template

REFRESH_SECONDS = 15
_MAX_CAUSES = 10
# A running cluster has leases renewed every few seconds, and is compacted every five minutes. The other
# programs can be silent for long.
_USUAL_SILENCE = MappingProxyType({"audit": 120, "etcd": 900})
_LONGEST_USUAL_SILENCE = 3600


class _MemberRow(Struct):
    node: str
    name: str
    state: str
    programs: list[str]
    traces: str
    audited: bool
    last_line: float
    silence: str  # Empty unless it is unusually long.
    counts: list[float | None]  # Lines, lag, gaps and dropped records.


class StatusPage:
    def __init__(self, started: float) -> None:
        self._started = started

    @cached_property
    def _template(self) -> "Template":
        from exporter.pages import page_templates  # Most exporters never show the page.

        return page_templates("exporter.web").get_template("status.html")

    def render(self, snapshot: Snapshot, outlook: Outlook, now: float) -> bytes:
        members, carriers = _members(snapshot, now)
        trouble = [cause for cause in outlook.causes if cause.ongoing and cause.severity != "notice"]
        lately = _lately([cause for cause in outlook.causes if cause not in trouble], now)
        topics = {
            title: [filled for table in tables if (filled := table.fill(snapshot)).rows]
            for title, tables in TOPICS.items()
        }
        return self._template.render(
            version=__version__,
            now=now,
            started=self._started,
            utc=utc,
            length=length,
            outlook=outlook,
            trouble=trouble[:_MAX_CAUSES],
            lately=lately[:_MAX_CAUSES],
            left_out=len(trouble[_MAX_CAUSES:] + lately[_MAX_CAUSES:]),
            refresh_seconds=REFRESH_SECONDS,
            trace_fix=TRACE_FIX,
            members=members,
            carriers=carriers,
            topics=topics,
        ).encode()


def _lately(causes: Sequence[Cause], now: float) -> list[Cause]:
    """The latest episode of each cause, with notices last."""
    recent = (cause for cause in causes if cause.ongoing or cause.until > now - WINDOW_SECONDS)
    latest = {(c.identity, c.severity == "notice"): c for c in sorted(recent, key=lambda cause: cause.until)}
    return sorted(latest.values(), key=lambda cause: (cause.severity == "notice", -cause.until))


def _members(snapshot: Snapshot, now: float) -> tuple[list[_MemberRow], list[_MemberRow]]:
    """The members, and apart from them the logs that only carry other members' lines, as a journal does."""
    up = sum_by(snapshot, catalogue.SOURCE_UP, ORIGIN_LABELS)
    last_lines = sum_by(snapshot, catalogue.LAST_LINE, ORIGIN_LABELS)
    counted = (catalogue.LINES, catalogue.LAG, catalogue.GAPS, catalogue.DROPPED)
    counts = [sum_by(snapshot, metric, ORIGIN_LABELS) for metric in counted]
    traces = _current(snapshot, catalogue.TRACE_LOGGING)
    versions = _current(snapshot, catalogue.VERSION)
    # A program's metrics exist from its first line on.
    subjects = {(r.labels[:2], metric.subject) for metric, readings in snapshot.items() for r in readings}
    subjects |= {(r.labels[:2], r.labels[2]) for r in snapshot[catalogue.STARTS]}

    def silence(origin: Labels) -> str:
        # When its last line was read is surer than that line's own time, which may be a local one.
        heard = counts[0][origin].touched or (last_lines[origin].value if origin in last_lines else now)
        limits = (limit for subject, limit in _USUAL_SILENCE.items() if (origin, subject) in subjects)
        return length(now - heard) if now - heard > min(limits, default=_LONGEST_USUAL_SILENCE) else ""

    rows = [
        _MemberRow(
            node=origin[0],
            name=origin[1],
            state=("reading" if up[origin].value else "unreadable") if origin in up else "",
            programs=[
                f"{program.name} {versions.get((*origin, program.component), '')}".rstrip()
                for program in PROGRAMS
                if (origin, program.component) in subjects
            ],
            traces=traces.get(origin, ""),
            audited=(origin, "audit") in subjects,
            last_line=last_lines[origin].value if origin in last_lines else 0,
            silence=silence(origin),
            counts=[count[origin].value if origin in count else None for count in counts],
        )
        for origin in counts[0]
    ]
    carried = [row for row in rows if not row.state]
    carriers = [row for row in rows if carried and row.state == "reading" and not row.programs]
    if all(row.state != "unreadable" for row in rows):
        for row in carried:
            row.state = "reading"
    return [row for row in rows if row not in carriers], carriers


def _current(snapshot: Snapshot, gauge: Metric) -> dict[Labels, str]:
    """The value of the last label with which the gauge is 1, by the values of the labels before it."""
    return {reading.labels[:-1]: reading.labels[-1] for reading in snapshot[gauge] if reading.value}
