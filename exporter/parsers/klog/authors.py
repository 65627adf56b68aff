"""Tells which program wrote a klog message.

In a known container's log, that is the container's program. Any other log may be one of ours, another
program's, or that of a process that runs several, as k3s does. Only its name and its lines tell.
"""

import re
from collections.abc import Sequence

from exporter.events import Role
from exporter.parsers.klog.program import KlogProgram
from exporter.parsers.klog.record import Message
from exporter.parsers.klog.trace import Trace
from exporter.parsers.parser import Context
from exporter.text_cache import cached

# The kubelet and kube-proxy.
_FOREIGN_FILES = (
    *("eviction_manager.go", "kubelet.go", "kubelet_node_status.go", "kuberuntime_manager.go", "prober.go"),
    *("pod_workers.go", "reconciler_common.go", "scope.go", "topology_manager.go", "proxier.go"),
)
_FOREIGN_TEXT = re.compile(
    r"Kubelet version|(?:command failed: |failed to ).*(?:[Kk]ubelet(?![-\w])(?! client)|kube-proxy)"
    r"|iptables|Calculate volume|Reflector .*(?:object-\\?\"|pkg/kubelet/)"
)
# Only an API server logs these: kube-apiserver, or one that is built on its library, as metrics-server is.
_LIBRARY_FILES = frozenset(
    {
        *("apf_controller.go", "cache_watcher.go", "cacher.go", "compact.go", "dispatcher.go"),
        *("genericapiserver.go", "hooks.go", "retry_interceptor.go", "storage_decorator.go"),
    }
)
_LIBRARY_TRACE = re.compile(
    r"(?:Get|List|Create|Update|Patch|Delete|WatchList) |.* etcd3|cacher|Call .*webhook|SerializeObject"
    r"|WatchServer|Proxy via|Transform\w+ with|.*storage/cacher\.go"
)
# Every program with a secure port has these, but only an API server has the traffic to log much in them.
_HANDLER_FILES = frozenset({"finisher.go", "status.go", "timeout.go", "wrap.go", "writers.go"})
# Most lines of a quiet kube-apiserver come from these files, though other programs have them too.
_COMMON_FILES = _HANDLER_FILES | {
    *("authentication.go", "clientconn.go", "controller.go", "handler.go", "httplog.go", "lease.go"),
    *("logging.go", "watcher.go"),
}
# Any client of kube-apiserver logs these, so they do not suggest that the log is the server's.
_CLIENT_MESSAGES = re.compile(
    r"Failed to (?:ensure|update) lease|Reflector|\w+FIFO|ThreadSafeMap|processorListener"
)
# kube-apiserver is recognised before it prints these. In a log that is not yet, they show another server.
_SERVER_STARTS = ("Generated self-signed cert", "Serving securely on")
_MAX_TITLE = 256
_is_library_trace = cached(lambda name: bool(_LIBRARY_TRACE.match(f"{name} "[:_MAX_TITLE])))


class Authors:
    def __init__(self, context: Context, programs: Sequence[KlogProgram]) -> None:
        self.one_process = context.role == "shared"  # Several programs run in it, and end together.
        self._programs: dict[Role, KlogProgram] = {program.component: program for program in programs}
        self._known = self._programs.get(context.role)
        self._files: dict[str, Role] = dict.fromkeys(_FOREIGN_FILES, "foreign")
        self._files |= {file: program.component for program in programs for file in program.files}
        self._claimed_files = {file for program in programs for file in program.claimed_files}
        self._seen = {context.suggested_role} & self._programs.keys()
        self.latest = context.suggested_role  # It may also have written a line that names no author.
        self._other_server = context.suggested_role == "foreign"  # Another API server wrote the log.

    def of(self, message: Message) -> KlogProgram | None:
        """The program that wrote the message. None if it is a foreign program, or cannot be told."""
        if self._known:
            return self._known
        if role := self._files.get(message.file) or self._evidence(message):
            self._seen.add(role)
            self.latest = role
        return self._programs.get(role or self._guess(message))

    def of_trace(self, trace: Trace) -> KlogProgram | None:
        header = trace.header
        if self._known or (self.latest == "apiserver" and _is_library_trace(header.name)):
            return self._known or self._programs["apiserver"]
        return self.of(Message(trace.time, "I", "trace.go", f"{header.name} {header.fields}"[:_MAX_TITLE]))

    def of_end(self) -> KlogProgram | None:
        """The program whose run a fatal error ends. In a shared process, it counts as kube-apiserver's."""
        if self._known:
            return self._known
        if self.one_process:
            is_ours = any(program.recognised for program in self._programs.values())
        elif self._seen:
            return self._programs.get(self.latest)
        else:
            is_ours = not self._other_server
        return self._programs["apiserver"] if is_ours else None

    def _evidence(self, message: Message) -> Role | None:
        file, text = message.file, message.text
        if file in _LIBRARY_FILES or (file == "trace.go" and _LIBRARY_TRACE.match(text)):
            ruled_out = self._other_server and not self._seen and not self.one_process
            return None if ruled_out else "apiserver"
        if file in self._claimed_files:
            for program in self._programs.values():
                if program.claims(message):
                    return program.component
        if file in ("run.go", "server.go", "trace.go") and _FOREIGN_TEXT.match(text):
            return "foreign"
        self._other_server |= text.startswith(_SERVER_STARTS) or file == "scraper.go"
        return None

    def _guess(self, message: Message) -> Role:
        apiserver = self._programs["apiserver"]
        if self.one_process or len(self._seen) > 1:
            likely = message.file in _HANDLER_FILES and apiserver.recognised
        elif self._seen or self._other_server:
            return self.latest if self._seen else "foreign"
        else:
            common = message.file in _COMMON_FILES or message.file == "trace.go"
            likely = apiserver.recognised or (common and not _CLIENT_MESSAGES.match(message.text))
        return "apiserver" if likely or apiserver.may_print(message) else "unknown"
