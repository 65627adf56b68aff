"""kube-apiserver: its starts, its traces, and the one-line messages of `messages.py`."""

from collections.abc import Mapping

from exporter import events
from exporter.events import Event
from exporter.parsers.apiserver import dependencies, errors, extensions, messages, storage
from exporter.parsers.apiserver.slow import SlowWork
from exporter.parsers.apiserver.verbosity import VerbosityTracker
from exporter.parsers.klog.program import VERSION, KlogProgram
from exporter.parsers.klog.record import Message
from exporter.parsers.klog.trace import Trace
from exporter.parsers.parser import Context

_EXTERNAL_HOST = "external host was not specified, using "
_SERVING = "Serving securely on "
# While a webhook is down, every request that calls it logs the same error.
_WEBHOOK_ERRORS = ("Failed calling webhook", "failed calling webhook", "rejected by webhook")
_PORTS = (":6443", ":6444")  # k3s uses the second.
# Up to this version, the kubelet or kube-proxy print the same version line.
_SHARED_VERSION_LINE = (1, 22)


class Apiserver(KlogProgram):
    component = "apiserver"
    files = frozenset(
        {
            *("aggregator.go", "alloc.go", "apiservice_controller.go", "autoregister_controller.go"),
            *("available_controller.go", "cidrallocator.go", "crd_finalizer.go", "handler_proxy.go"),
            *("instance.go", "oidc.go", "remote_available_controller.go", "repairip.go", "storage_rbac.go"),
            "storage_scheduling.go",
        }
    )
    claimed_files = ("server.go", "options.go", "")  # JSON names no file up to 1.21.
    settings = (
        *("advertise-address", "etcd-servers", "etcd-servers-overrides", "authorization-mode"),
        *("authentication-token-webhook-config-file", "authentication-config", "oidc-issuer-url"),
        *("authorization-webhook-config-file", "authorization-config", "encryption-provider-config"),
        *("audit-webhook-config-file", "egress-selector-config-file"),
    )
    infos = (*KlogProgram.infos, _SERVING, *messages.INFOS)
    warnings = messages.STARTS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._verbosity = VerbosityTracker()
        self._slow = SlowWork(context.quotes)
        self._dependencies = dependencies.Dependencies()
        self._apiservices = extensions.ApiServices()

    def claims(self, message: Message) -> bool:
        return message.text.startswith(_EXTERNAL_HOST) or super().claims(message)

    def may_print(self, message: Message) -> bool:
        text = message.text
        if text.startswith((_SERVING, "Stopped listening on ")):
            return text.endswith(_PORTS)
        # Other programs ask kube-apiserver to review their clients, and the kubelet dials its runtime.
        if ".k8s.io/v1/" in text or message.file == "server.go" or storage.is_other_socket(text):
            return False
        if extensions.CONVERSION in text:  # Controllers that list the resource log the same failure.
            own = ("failed to", "cacher ", "apiserver ", "watch ", "Failed calling")
            return text.startswith(own) or "cacher.go" in text + message.fields
        return text.startswith((*messages.STARTS, *dependencies.STARTS, "Shutting down kubernetes service"))

    def is_stateless(self, message: Message) -> bool:
        from_admission = message.file == "dispatcher.go" and message.level in "WE"
        return from_admission and message.text.startswith(_WEBHOOK_ERRORS)

    def version(self, message: Message) -> str | None:
        if not message.text.startswith("Version: v"):
            return None
        found = VERSION.match(message.text.removeprefix("Version: "))
        is_known = self.recognised or self._context.suggested_role == self.component
        is_own = found and (is_known or (int(found[1]), int(found[2])) > _SHARED_VERSION_LINE)
        return found[0] if found and is_own else None

    def start(self, time: float, version: str, flags: Mapping[str, str]) -> list[Event]:
        enabled = self._context.command_enables_traces
        verbosity = self._verbosity.start(time, version, flags, command_enables=enabled)
        return super().start(time, version, flags) + verbosity

    def restart(self, time: float) -> list[Event]:
        enabled = self._context.command_enables_traces
        return super().restart(time) + self._verbosity.restart(time, command_enables=enabled)

    def trace(self, trace: Trace) -> list[Event]:
        self._slow.traces.append(trace)
        return self._verbosity.set_traces(trace.time, "on")

    def end_batch(self, time: float) -> list[Event]:
        enabled = self._context.command_enables_traces
        return (self._verbosity.set_traces(time, "on") if enabled else []) + self._slow.take()

    def read(self, message: Message) -> list[Event]:
        time, text = message.time, message.text
        if message.file == "httplog.go":
            return self._verbosity.request_line(time)
        if text.startswith(_SERVING):
            return self.runs.ready(time)
        if text.startswith(_EXTERNAL_HOST):
            return [self.setting(time, "advertise-address", text.removeprefix(_EXTERNAL_HOST))]
        event = messages.read_message(message) or self._apiservices.failure(message)
        found = [event] if event else super().read(message)
        if isinstance(event, events.RequestTimeout):
            found += self._verbosity.request_timed_out(event)
        elif isinstance(event, events.EtcdClientError) and "DeadlineExceeded" in event.error:
            found += self._verbosity.etcd_timed_out(time, write=message.field("method").endswith("/Txn"))
        if extensions.CONVERSION in text:
            found += filter(None, [extensions.conversion_error(message)])
        return found + self._dependencies.failures(message, event)

    def is_routine(self, message: Message) -> bool:
        return (
            errors.is_routine(message) or self._dependencies.is_repeat(message) or super().is_routine(message)
        )
