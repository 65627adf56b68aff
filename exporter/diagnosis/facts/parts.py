"""The parts of a control plane: what can be blamed, and what one thing can need of another."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from exporter.diagnosis.store.tally import Member, Tally
from exporter.events import Component, Dependency, Event

Culprit = Literal[
    Component, Dependency, "node", "path", "webhook", "conversion", "apiservice", "user", "client"
]
# These are never blamed. graph.py says what each stands for.
Condition = Literal[
    "speed", "network", "certificate", "storage_path", "quorum",
    "load", "access", "admission", "quick_calls", "egress", "extensions", "revisions", "credentials",
]  # fmt: skip

PartKind = Literal[Culprit, Condition]

CONTROLLERS: tuple[Component, ...] = ("scheduler", "controller_manager")
PROGRAMS: Mapping[str, str] = {
    "etcd": "etcd",
    "apiserver": "kube-apiserver",
    "scheduler": "kube-scheduler",
    "controller_manager": "kube-controller-manager",
}
# What kube-apiserver calls, other than etcd.
CALLEES: Mapping[str, str] = {
    "webhook": "the webhook",
    "conversion": "the conversion webhook",
    "apiservice": "the aggregated API",
    "authentication": "the token webhook",
    "oidc": "the OIDC issuer",
    "authorization": "the authorization webhook",
    "kms": "the KMS plugin",
    "audit": "the audit backend",
    "tunnel": "the konnectivity tunnel",
}
# The callees of which a cluster has only one, so that the kind names it.
DEPENDENCIES: tuple[PartKind, ...] = ("authentication", "oidc", "authorization", "kms", "audit", "tunnel")


class Part(NamedTuple):
    """Something that can be blamed or needed. A process is a part whose kind is its component."""

    kind: PartKind
    name: str = ""
    member: Member | None = None  # None for a process whose log was not read.

    @property
    def node(self) -> str:
        return self.member.node if self.member else ""

    def shares_node_with(self, other: "Part") -> bool:
        """Whether both are known to run on one node."""
        same_member = self.member is not None and self.member is other.member
        return same_member or bool(self.node and self.node == other.node)

    def __str__(self) -> str:
        """Its name, with its program's name in front unless it already begins with that."""
        program = PROGRAMS.get(self.kind, "")
        if not program or self.name.startswith(program):
            return self.name
        return f"{program} {'on' if self.member else 'at'} {self.name}" if self.name else program


def process_of(member: Member, component: Component) -> Part:
    return Part(component, member.name, member)


def first_witness(seen: Tally[Event], component: Component) -> Part:
    """The process that logged the first of these events."""
    return process_of(next(iter(seen.by_member)), component)


def path_between(caller: Part, target: Part) -> Part:
    return Part("path", f"{caller.name} -> {target.name}")
