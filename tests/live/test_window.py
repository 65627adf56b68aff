"""What the window keeps of more events than fit."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from exporter import events
from exporter.diagnosis.store.traffic import Traffic
from exporter.live import dump
from exporter.live.diagnose import WindowDiagnosis
from exporter.live.window import EventWindow
from exporter.sources.examples import Examples
from tests.diagnosis.support import audited, batch, request, webhook_failure
from tests.diagnosis.test_reach import TROUBLE
from tests.lines import NOON

SMALL = 200_000


def filled(seconds, events_at, member="apiserver_cp1", max_bytes=SMALL):
    window = EventWindow(max_bytes)
    for second in range(seconds):
        window.add(batch(member, events_at(second)), NOON + second)
        assert window.size <= max_bytes
    return window


def kept(window, seconds, event_type=events.Event):
    header, samples = dump.read(window.dump(NOON + seconds)[1])
    found = [event for sample in samples for own in sample.values() for event in own]
    return header, [event for event in found if isinstance(event, event_type)]


def test_every_kind_of_event_comes_back_as_it_was():
    for member, event in TROUBLE:
        window = filled(1, lambda _, event=event: [event], member)

        _, [back] = kept(window, 60)

        assert replace(back, record=event.record) == event


def test_text_that_cannot_be_encoded_is_kept():
    event = replace(webhook_failure(0, "half \ud800"), record=events.Line("", "half \ud800"))

    _, [back] = kept(filled(1, lambda _: [event]), 1)

    assert back.webhook.startswith("half ")
    assert back.record.text == "half ?"


def test_a_flood_thins_only_itself_and_its_total_stays():
    def flood(second):
        rare = [events.Fatal(NOON + second, "apiserver", "x"), events.SlowFsync(NOON + second, 2)]
        rare += [webhook_failure(second, "rare")]
        return [webhook_failure(second + n / 100) for n in range(100)] + rare * (second % 100 == 50)

    window = filled(600, flood)

    header, found = kept(window, 600)
    common = [event for event in found if getattr(event, "webhook", "") == "policy.example.com"]
    assert header.thinned
    assert len(found) - len(common) == 3 * 6
    assert len(common) < 1000
    assert sum(event.weight for event in common) == 60_000
    assert min(event.time for event in common) == NOON
    assert max(event.time for event in common) > NOON + 597
    with closing(WindowDiagnosis(window.dump(NOON + 600)[1])) as diagnosis:
        assert "estimates from a sample" in diagnosis.window_report().blind_spots[1]


def test_a_sample_keeps_the_clients_shares_and_each_trace_with_its_audit_event():
    def requests(second):
        for number in range(20):
            names = {"audit_id": f"{second}-{number}", "client": "flood" if number % 4 else "victim"}
            yield request(second, 0.9, **names)
            yield replace(audited(second, 0.9)[1], **names)

    _, found = kept(filled(300, lambda second: list(requests(second)), max_bytes=3 * SMALL), 301)

    traces = [event for event in found if isinstance(event, events.SlowRequest)]
    assert len(traces) < 1000
    assert sum(trace.client == "flood" for trace in traces) / len(traces) == pytest.approx(0.75, abs=0.05)
    assert {trace.audit_id for trace in traces} == {event.audit_id for event in found if event not in traces}


def test_the_busiest_users_traffic_and_the_whole_are_exact():
    def traffic(second):
        users = [*(f"small-{n}" for n in range(100)), *["busy"] * 10]
        return [events.AuditedRequest(NOON + second, 0.01, user, "", "POST", "pods", 201) for user in users]

    header, sums = kept(filled(60, traffic, "audit_cp1"), 60, Traffic)

    assert not header.thinned
    assert len(sums) == 12 * 21
    assert sum(each.count for each in sums if each.user == "busy") == 600
    assert sum(each.count for each in sums if each.is_stored_write) == 6600


def test_it_holds_half_an_hour():
    header, found = kept(filled(2400, lambda second: [webhook_failure(second)], max_bytes=10**7), 2400)

    assert (header.since, header.thinned, len(found)) == (NOON + 600, False, 1800)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 300), st.integers(1, 2000)), max_size=12))
def test_no_names_or_lengths_outgrow_its_memory(bursts):
    window, now = EventWindow(50_000), 0
    for pause, names, length in bursts:
        now += pause
        window.add(
            batch("apiserver", [webhook_failure(now, "x" * length + str(n)) for n in range(names)]),
            NOON + now,
        )

        assert 0 <= window.size <= 50_000
    assert sum(map(len, window.dump(NOON + now)[1])) <= 51_000


def test_a_storm_quotes_few_records_but_those_of_rare_and_slowest_events():
    examples = Examples()

    quoted = sum(examples.wants([request(n / 1000, 1)]) for n in range(5000))

    assert quoted == 5
    assert examples.wants([request(5, 2)])
    assert examples.wants([events.Fatal(NOON + 7, "apiserver", "")])
    assert examples.wants([request(10, 1)])
