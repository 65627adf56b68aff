"""Each fast path gives what the careful path gives, on honest input and on damaged input."""

import random
import re

import msgspec
import pytest

from exporter import gotext, text_cache
from exporter.events import Origin
from exporter.framing import runtime
from exporter.parsers.apiserver import request
from exporter.parsers.klog import authors, parser
from exporter.reader import LogReader
from tests import lines
from tests.lines import NOON

NEVER = re.compile("(?!)")
seeds = pytest.mark.parametrize("seed", range(20))


def random_record(rng, at):
    ids = {"at": at, "trace_id": rng.randrange(4)}  # So few that two traces often have the same.
    call = lines.span("Get etcd3", 0.1, lines.step("Get call", 0.1, 1, rng.choice(["", "err:a\nb", "] END"])))
    return rng.choice(
        [
            lines.request("GET", 1.5, call, **ids),
            lines.request("LIST", 2, agent=f"a\n{lines.webhook_failure(at=at)}b", **ids),
            lines.trace(rng.choice(["List etcd3", "Reflector ListAndWatch", "iptables save"]), "", 1, **ids),
            lines.klog("Kubelet version", file="kubelet.go", at=at),
            lines.webhook_failure(at=at),
            lines.audit(at=at),
            lines.slow_apply(at=at),
        ]
    )


def damaged(rng, rows):
    for _ in range(rng.randrange(12)):
        row = rows.pop(rng.randrange(len(rows)))
        changed = rng.choice([[row], [row, row], [], [row[:-9]], [row + " "], [row.replace(" F ", " P ", 1)]])
        position = rng.randrange(len(rows))
        rows[position:position] = changed
    return rows


def read(log, component):
    reader = LogReader(Origin("", "log"), near=NOON, component=component)
    batches = [
        batch for start in range(0, len(log), 1500) for batch in reader.feed(log[start : start + 1500])
    ]
    return [(batch.events, batch.lines, batch.components) for batch in batches + reader.finish()]


@seeds
@pytest.mark.parametrize("component", [None, "apiserver"])
def test_whole_records_and_unbroken_traces(seed, component, monkeypatch):
    rng = random.Random(seed)
    records = [random_record(rng, NOON + n / 4) for n in range(60)]
    if seed % 4:
        streams = ["stderr", "stderr", "stdout"]
        records = [lines.cri(text, NOON + n / 4, rng.choice(streams)) for n, text in enumerate(records)]
    log = "".join(f"{row}\n" for row in damaged(rng, "".join(records).splitlines())).encode()

    fast = read(log, component)
    monkeypatch.setattr(runtime, "_WHOLE_CRI_RECORD", NEVER)
    monkeypatch.setattr(parser, "FIRST_LINE", NEVER)
    monkeypatch.setattr(authors, "_is_library_trace", lambda _: False)

    assert fast == read(log, component)
    assert sum(len(events) for events, _, _ in fast) > 20


@seeds
def test_the_fields_of_a_request(seed, monkeypatch):
    rng = random.Random(seed)
    pieces = re.split("(?=[,:/])", lines.request_fields())
    texts = []
    for _ in range(100):
        key = rng.choice(["accept", "audit_id", "name", "namespace", "agent"])
        start = rng.randrange(len(pieces))
        chosen = {key: "".join(pieces[start : start + rng.choice([0, 0, 1, 2, 5, 30])])}
        usual = {"agent": rng.choice(["a/1", "controlplane-exporter/1"]), "name": rng.choice(["a", "a/log"])}
        verb, minor = rng.choice(["GET", "APPLY", "WATCH", "odd"]), rng.choice([25, 28, 34])
        resource = rng.choice(["pods", "selfsubjectaccessreviews", "?"])
        texts.append(lines.request_fields(verb, minor=minor, resource=resource, **usual | chosen))

    fast = [request.read_request("Get", text) for text in texts]
    assert any(map(request._PLAIN.fullmatch, texts))
    monkeypatch.setattr(request, "_PLAIN", NEVER)

    assert fast == [request.read_request("Get", text) for text in texts]


def test_durations(monkeypatch):
    rng = random.Random(1)
    numbers = [f"{rng.uniform(0, 1000):.{rng.randrange(10)}f}" for _ in range(2000)]
    texts = [rng.choice(["", "", "2m", "1h0m"]) + n + rng.choice(["s", "ms", "µs", "ns"]) for n in numbers]
    texts = [text for text in texts if not re.search(r"m\d.*ms", text)]  # Go prints no `2m5ms`.

    fast = list(map(gotext.seconds, texts))
    monkeypatch.setattr(gotext, "_read_number", msgspec.json.Decoder(None).decode)

    assert fast == list(map(gotext.seconds, texts))


def test_a_cache_keeps_neither_long_texts_nor_many():
    calls = []
    length = text_cache.cached(lambda text: calls.append(text) or len(text))
    long = "x" * (text_cache.MAX_LENGTH + 1)
    many = [str(number) for number in range(text_cache.MAX_TEXTS)]
    texts = ["a", "a", long, long, *many, "a"]

    assert list(map(length, texts)) == list(map(len, texts))
    assert calls == texts[1:]
