"""Everything that might explain harm. Each module reads the facts and offers candidates to the ranker."""

from collections.abc import Iterator

from exporter.diagnosis.causes import (
    certificates,
    controllers,
    database,
    dependencies,
    elections,
    exits,
    load,
    messages,
    nodes,
    peers,
    silent_storage,
    slow_apiserver,
    slow_calls,
    slow_etcd,
    unreachable,
)
from exporter.diagnosis.facts.facts import Facts
from exporter.diagnosis.verdicts import Cause


def find_causes(facts: Facts) -> Iterator[Cause]:
    for module in (
        *(nodes, exits, unreachable, peers, certificates),
        *(slow_etcd, elections, silent_storage, database),
        *(slow_apiserver, load, dependencies, slow_calls, controllers, messages),
    ):
        yield from module.find(facts)
