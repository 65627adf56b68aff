"""Decoding a block at once, into the few fields of slow requests, is only a shortcut."""

import random

import pytest

from exporter.events import Dropped, Line
from exporter.parsers.etcd import parser, records
from exporter.parsers.parser import Context
from tests import lines
from tests.lines import NOON, etcd

RECORDS = [
    lines.slow_apply(),
    lines.slow_apply(took="475.6µs", prefix=""),
    lines.etcd_trace(),
    etcd("request stats", {"time spent": "1.5s", "remote": "[::1]:5", "request size": 9}),
    etcd("request stats", {"time spent": "1ms"}, "debug"),
    etcd("starting an etcd server", {"etcd-version": "3.5.16", "quota-backend-bytes": 8}, "info"),
    etcd("prober detected unhealthy status", {"remote-peer-id": "b2", "error": "dial tcp a:1: i/o timeout"}),
    etcd("failed to commit tx", level="fatal"),
    etcd("a1 became follower at term 2", level="info"),
]
DAMAGES = [
    lambda text: [text[:90]],
    lambda text: [text[:26], text[26:]],
    lambda text: [text + text],
    lambda text: [" " + text],
    lambda text: [text.replace('"caller":"', '"caller":"\\ud800')],
    lambda text: [text.replace('"msg":', '"deep":' + "[" * 2000 + "]" * 2000 + ',"msg":')],
    lambda _: ["", "[]", "panic: a"],
]


def one_whole_record_at_a_time(texts):
    return [records.read_json(text) for text in texts]


@pytest.mark.parametrize("seed", range(40))
def test_a_block_gives_what_its_whole_records_give_one_by_one(seed, monkeypatch):
    rng = random.Random(seed)
    texts = []
    for record in rng.choices(RECORDS, k=50):
        text = record.rstrip("\n")
        texts += rng.choice(DAMAGES)(text) if seed % 2 and rng.random() < 0.1 else [text]
    log = [Line(rng.choice(["", lines.stamp(NOON + n)]), text, n) for n, text in enumerate(texts)]
    context = Context(rng.choice(["etcd", "unknown"]), NOON)

    quick = parser.EtcdParser(context).feed(log)
    monkeypatch.setattr(parser, "read_block", one_whole_record_at_a_time)
    careful = parser.EtcdParser(context).feed(log)

    assert quick == careful
    assert len(quick.events) > 30


def test_a_field_of_an_unexpected_type_does_not_cost_the_record():
    (line,) = etcd("slow fdatasync", {"took": "2s", "bytes": "many"}).splitlines()

    found = parser.EtcdParser(Context("etcd", NOON)).feed([Line("", line)]).events

    assert found[-1].duration == 2


def test_a_known_step_without_a_duration_drops_its_trace():
    fields = {"duration": "400ms", "steps": ["trace[7] 'process raft request'"]}
    line = Line("", etcd("trace[7] put", fields, "info").rstrip())

    found = parser.EtcdParser(Context("etcd", NOON, quotes=None)).feed([line]).events

    assert found == [Dropped(NOON, "malformed")]
