"""Each fast path gives what the careful path gives, on honest input and on damaged input."""

import random
import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter import gotext, text_cache
from exporter.events import Origin
from exporter.framing import runtime
from exporter.framing.saved import framer as saved_framer
from exporter.parsers.apiserver import request
from exporter.parsers.apiserver.parser import Apiserver
from exporter.parsers.audit import parser as audit_parser
from exporter.parsers.etcd import keys
from exporter.parsers.klog import authors, parser, router
from exporter.parsers.parser import all_start_with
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


def read(log, component, *, runs=1):
    reader = LogReader(Origin("", "log"), near=NOON, component=component)
    batches = []
    for _ in range(runs):
        for start in range(0, len(log), 1500):
            batches += reader.feed(log[start : start + 1500])
        batches += reader.restart()
    return [(batch.events, batch.lines, batch.components) for batch in batches]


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


def webhook_line(rng, at):
    error = lines.webhook_error(rng.choice(["a.example.com", "b.example.com"]))
    return rng.choice(
        [
            lines.webhook_failure(policy=rng.choice(["open", "closed"]), at=at),
            lines.klog(error, rng.choice("EEWFI"), "dispatcher.go", at),
            lines.klog('rejected by webhook "a.example.com": no', rng.choice("WWI"), "dispatcher.go", at),
        ]
    )


@seeds
@pytest.mark.parametrize("component", [None, "apiserver"])
def test_repeated_webhook_errors(seed, component, monkeypatch):
    rng = random.Random(seed)
    others = [
        lambda at: lines.version(at=at),
        lambda at: lines.klog("Kubelet version", file="kubelet.go", at=at),
        lambda at: lines.klog("Error scheduling pod", "E", "schedule_one.go", at),
        lambda at: lines.klog("command failed: no etcd", "E", "run.go", at),
        lambda at: (
            lines.webhook_failure(cause="failed to connect to {", at=at) + rng.choice(["", "}: EOF\n"])
        ),
        lambda at: webhook_line(rng, at).replace(":00:", ":xx:"),
    ]
    times = [NOON + n / 4 for n in range(80)]
    log = "".join(
        rng.choice(others)(at) if rng.random() < 0.15 else webhook_line(rng, at) for at in times
    ).encode()
    repeats = []
    repeat = router.Router.repeat
    monkeypatch.setattr(router.Router, "repeat", lambda *given: repeats.append(repeat(*given)))

    fast = read(log, component, runs=2)
    monkeypatch.setattr(Apiserver, "is_stateless", lambda *_: False)

    assert len(repeats) > 10
    assert fast == read(log, component, runs=2)


@seeds
@pytest.mark.parametrize("component", [None, "apiserver", "shared"])
def test_whole_batches_of_audit_events_or_etcd_records(seed, component, monkeypatch):
    rng = random.Random(seed)
    runs = [
        lambda at: lines.audit(duration=rng.choice([0.1, 2]), code=rng.choice([200, 429, 503]), at=at),
        lambda at: rng.choices([lines.slow_apply, lines.etcd_client_error], [9, 1])[0](at=at),
        lambda at: lines.request(at=at).rpartition("Trace[")[0],  # The lines after it may be its client's.
    ]
    records = [make(NOON + n) for n in range(8) for make in [rng.choices(runs, [3, 3, 1])[0]] * 12]
    log = "".join(f"{row}\n" for row in damaged(rng, "".join(records).splitlines())).encode()

    fast = read(log, component)
    for module in (parser, audit_parser, saved_framer):
        monkeypatch.setattr(module, "all_start_with", lambda *_: False)
    monkeypatch.setattr(
        audit_parser, "decode_each", lambda d, texts: [gotext.decode_json(d, t) for t in texts]
    )

    assert fast == read(log, component)
    assert sum(len(events) for events, _, _ in fast) > 20


@given(st.lists(st.text("ab\U0001f600", max_size=4)), st.text("ab", max_size=2))
def test_all_start_with(texts, start):
    assert all_start_with(texts, start) == (bool(texts) and all(text.startswith(start) for text in texts))


@seeds
def test_the_resource_of_an_etcd_request(seed, monkeypatch):
    rng = random.Random(seed)
    starts = ['key:"', 'key:"', 'compare:<key:"', 'key: "', 'value:"', 'key:\\"', 'a:"b" key:"']
    pieces = ["registry", "pods", "minions", "services", "endpoints", "apps.k8s.io", "Pods", "", '"', '\\"']
    requests = [
        f'{rng.choice(starts)}/{rng.choice(["registry", "registry", "own"])}/{"/".join(rng.choices(pieces, k=k))}"'
        for k in rng.choices(range(4), k=200)
    ]

    fast = list(map(keys.resource_of, requests))
    assert any(map(keys._FIRST_KEY.match, requests))
    monkeypatch.setattr(keys, "_FIRST_KEY", NEVER)

    assert fast == list(map(keys.resource_of, requests))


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
