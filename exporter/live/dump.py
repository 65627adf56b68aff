"""The window as lines of JSON: a header, and then one line for each sample of events.

The format is private, so both sides must be of one version. It is data alone, as root may read it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import MsgspecError, Raw, Struct, json
from msgspec.structs import replace

from exporter import __version__, events
from exporter.diagnosis.store.cleaning import cleaned
from exporter.diagnosis.store.traffic import Traffic
from exporter.events import NO_RECORD, Component, Event, Line, Origin

_MAX_RECORD = 3001  # One character more than a report quotes, so that it shows the cut.


class DumpError(Exception):
    pass


class MemberInfo(Struct):
    id: int
    origin: Origin
    components: frozenset[Component] = frozenset()
    last_line: float | None = None
    lines: dict[int, int] = {}  # By the second of the last line that was read with them.


class Header(Struct, frozen=True):
    version: str
    since: float
    until: float
    members: Sequence[MemberInfo]
    samples: int
    thinned: bool
    faults: Sequence[str]  # Why logs cannot be read.


def encode(member: int, event: Event) -> tuple[bytes, bytes]:
    """The event, and apart from it its record."""
    bare, record = event, b""
    if event.record is not NO_RECORD:
        bare = replace(event, record=NO_RECORD)
        record = event.record.text[:_MAX_RECORD].encode(errors="replace")
    try:
        body = json.encode((member, type(event).__name__, bare))
    except UnicodeEncodeError:  # A JSON log can hold half of a surrogate pair.
        body = json.encode((member, type(event).__name__, *cleaned([bare])))
    return body, record


def line_of(seen: int, kept: Iterable[tuple[bytes, bytes]]) -> bytes:
    """`seen` is how many events these stand for."""
    return json.encode((seen, [(Raw(body), record.decode()) for body, record in kept])) + b"\n"


def read(lines: Iterator[bytes]) -> tuple[Header, Iterator[dict[int, list[Event]]]]:
    """The header, and each sample's events by member. Both raise DumpError."""
    try:
        header = json.decode(next(lines, b""), type=Header)
    except MsgspecError as error:
        raise DumpError("the exporter sent no window, or is of another version") from error
    if header.version != __version__:
        raise DumpError(f"the running exporter is version {header.version}, and this is {__version__}")
    return header, _samples(lines, header.samples)


def _samples(lines: Iterator[bytes], count: int) -> Iterator[dict[int, list[Event]]]:
    types = {**vars(events), "Traffic": Traffic}
    for _ in range(count):
        if not (line := next(lines, b"")).endswith(b"\n"):
            raise DumpError("the exporter stopped while it sent its window")
        seen, kept = json.decode(line, type=tuple[int, list[tuple[tuple[int, str, Raw], str]]])
        by_member = defaultdict(list)
        for index, ((member, name, body), record) in enumerate(kept):
            event = json.decode(body, type=types[name])
            event.record = Line("", record, member)  # So that a report can say whose record it is.
            event.weight = seen // len(kept) + (index < seen % len(kept))
            by_member[member].append(event)
        yield by_member
