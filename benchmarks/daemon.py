"""How the running exporter behaves: idle, in a storm, and flooded with names."""

import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks import workloads
from benchmarks.processes import serve, total, wait_until
from benchmarks.settings import Settings
from benchmarks.throughput import check
from tests import lines
from tests.sources.kubernetes.mock import serving_cluster

FAILURES = "apiserver_webhook_failures_total"
IDLE_SECONDS = STORM_SECONDS = 60
JUNK = 100_000
UNFINISHED = 32


def behaviour(settings: Settings) -> Iterator[str]:
    yield "| Measure | Result |"
    yield "|---|---|"
    scratch = settings.scratch
    storm = scratch / "storm.log"
    yield from _quiet_node(scratch / "pods")
    yield from _diagnosing(scratch / "stormy", settings.size)
    yield _verbose_scheduler(scratch / "scheduling", settings.size)
    counts = workloads.write("storm", settings.size, storm, time.time() - 600)
    yield from _flooded(scratch / "flooded.log", storm, counts["exporter_lines_total"])
    yield _unfinished_traces(scratch / "unfinished.log")
    yield _through_the_api(scratch, settings.size)


def _unfinished_traces(log: Path) -> str:
    """One emoji makes Python store a whole string in four bytes a character."""
    text = ""
    for number in range(UNFINISHED):
        step = lines.step("\N{FIRE}" + "x" * 480_000, 0, 1)
        *unfinished, _end = lines.request("GET", 1, step, trace_id=number).splitlines(keepends=True)
        text += "".join(unfinished)
    log.write_bytes(workloads.framed(text, lines.NOON))
    with serve("--from-start", log) as daemon:
        daemon.catch_up(text.count("\n"))
        peak = daemon.cost().mebibytes
    return f"| Memory after {UNFINISHED} unfinished traces of 480 kB, each with an emoji | {peak:.0f} MiB |"


def _through_the_api(scratch: Path, size: int) -> str:
    counts: Counter[str] = Counter()
    with serving_cluster(scratch) as cluster:
        for container, kind in (("kube-apiserver", "storm"), ("etcd", "etcd")):
            counts += workloads.write(kind, size, log := scratch / "streamed.log", time.time() - 600)
            cluster.pod(container).write(re.sub(r"(?m)^\S+ stderr F ", "", log.read_text(encoding="utf-8")))
        with serve("--source=kubernetes", f"--kubeconfig={cluster.kubeconfig}", "--from-start") as daemon:
            check(daemon.catch_up(counts["exporter_lines_total"]), counts)
            peak = daemon.cost().mebibytes
    return f"| Memory of the API source, after `storm` and `etcd` from a mock apiserver | {peak:.0f} MiB |"


def _pod_log(root: Path, namespace: str, name: str) -> Path:
    log = root / f"{namespace}_{name}-cp-1_0f" / name / "0.log"
    log.parent.mkdir(parents=True)
    log.touch()
    return log


def _quiet_node(root: Path) -> Iterator[str]:
    apiserver = _pod_log(root, "kube-system", "kube-apiserver")
    _pod_log(root, "kube-system", "etcd")
    with ExitStack() as stack:
        others = [stack.enter_context(_pod_log(root, "shop", f"app{n}").open("ab", 0)) for n in range(200)]
        own = stack.enter_context(apiserver.open("ab", 0))
        daemon = stack.enter_context(serve(root, "--state-file", root.with_name("state.json")))
        time.sleep(2)
        before, start = daemon.cost().seconds, time.monotonic()
        for tick in range(IDLE_SECONDS * 10):
            for other in others:
                other.write(workloads.framed("served a request\n", time.time()))
            if tick % 300 == 0:
                daemon.get()
            time.sleep(0.1)
        share = (daemon.cost().seconds - before) / (time.monotonic() - start)
        yield f"| Idle CPU, with 200 other pods writing and a scrape every 30 s | {share:.2%} of a core |"

        delays, rng = [], random.Random(1)
        for count in range(1, 21):
            time.sleep(rng.random() / 2)
            start = time.monotonic()
            own.write(workloads.framed(lines.webhook_failure(), time.time()))
            wait_until(lambda count=count: total(daemon.get(), FAILURES) == count, 0.005)
            delays.append(time.monotonic() - start)
        yield f"| From an append to `/metrics`, slowest of 20 | {max(delays):.2f} s |"


def _diagnosing(root: Path, size: int) -> Iterator[str]:
    """The window is full from a long storm in three logs, and the storm goes on in kube-apiserver's."""
    logs = {
        "storm": _pod_log(root / "pods", "kube-system", "kube-apiserver"),
        "etcd": _pod_log(root / "pods", "kube-system", "etcd"),
        "audit": root / "audit.log",
    }
    for kind, log in logs.items():
        # A record takes about a kilobyte.
        workloads.write(kind, size // 2, log, time.time() - 1800, rate=size / 2 / 1000 / 1400)
    workloads.write("storm", size, live := root / "live.log", time.time() + 30)
    slowest = {"/metrics": 0.0, "/-/healthy": 0.0}
    with (
        serve(root / "pods", logs["audit"]) as daemon,
        live.open("rb") as storm,
        logs["storm"].open("ab", 0) as log,
    ):
        wait_until(lambda: total(daemon.get(), "exporter_diagnoses_total"), 1)
        daemon.get("/")  # The status page loads its templates when it is first shown.
        before, start = daemon.cost().seconds, time.monotonic()
        while (elapsed := time.monotonic() - start) < STORM_SECONDS:
            log.write(storm.read(int(elapsed * 1_000_000) - storm.tell()))
            for path in slowest if daemon.children() else ():
                asked = time.monotonic()
                daemon.get(path)
                slowest[path] = max(slowest[path], time.monotonic() - asked)
            time.sleep(0.2)
        exposition, cost = daemon.get(), daemon.cost()
    if not (slowest["/metrics"] and total(exposition, "finding")):
        raise SystemExit("the storm was not diagnosed")
    share = (cost.seconds - before) / STORM_SECONDS
    yield f"| CPU in a storm of 1 MB a second, with a full window to diagnose | {share:.0%} of a core |"
    yield f"| Memory in that storm, with the diagnosis | {cost.mebibytes:.0f} MiB |"
    yield "| Slowest scrape, and health check, during its diagnoses | {:.2f} s, {:.3f} s |".format(
        *slowest.values()
    )


def _verbose_scheduler(root: Path, size: int) -> str:
    """As at -v=5, with several lines for each pod, and no two pods of one name."""
    messages = (
        ("eventhandlers.go", '"Add event for unscheduled pod" pod="{}"'),
        ("schedule_one.go", '"Attempting to schedule pod" pod="{}"'),
        ("default_binder.go", '"Attempting to bind pod to node" pod="{}" node="worker-7"'),
        ("schedule_one.go", '"Successfully bound pod to node" pod="{}" node="worker-7" evaluatedNodes=90'),
    )
    written, now = 0, time.time()
    with _pod_log(root, "kube-system", "kube-scheduler").open("wb") as log:
        while log.tell() < size:
            pod = f"shop/web-{written}"
            text = "".join(lines.klog(message.format(pod), file=file, at=now) for file, message in messages)
            log.write(workloads.framed(text, now))
            written += len(messages)
    with serve("--from-start", root) as daemon:
        check(daemon.catch_up(written), Counter(exporter_lines_total=written))
        return f"| Memory after the log of a verbose scheduler | {daemon.cost().mebibytes:.0f} MiB |"


def _junk(number: int) -> str:
    """Records with new names, to fill the capped metrics of each kind of log."""
    name = f"junk{number}"
    call = lines.span("Call mutating webhook", 0, fields=lines.webhook_fields(name))
    key = f'key:"/registry/{name}/a" '
    stats = {"time spent": "1s", "response type": "/etcdserverpb.KV/Range", "request content": key}
    items = lines.step("Writing http response done", 1, 1.5, "count:1")
    text = lines.request("LIST", 1.5, call, items, agent=name, resource=name) + lines.webhook_failure(name)
    if number < 1000:
        text += lines.request(group="coordination.k8s.io", resource="leases", name=name)
        text += lines.trace(name, "", 1) + lines.klog(f'rejected by webhook "{name}": no', "W")
        text += lines.slow_apply(key) + lines.etcd_trace(name) + lines.etcd("request stats", stats)
        account = f"system:serviceaccount:shop:{name}"
        lease = {"apiGroup": "coordination.k8s.io", "name": name}
        text += lines.audit("list", 1, user=account, resource=name, code=429)
        text += lines.audit("update", 1, user=account, resource="leases", target=lease)
    return text


def _flooded(log: Path, storm: Path, storm_lines: int) -> Iterator[str]:
    counts = Counter({FAILURES: JUNK + 1, "exporter_records_dropped_total": 1})
    with log.open("wb") as file:
        surrogate = lines.klog_json("Failed calling webhook, failing open \ud800: no")
        file.write(workloads.framed(surrogate, lines.NOON))
        counts["exporter_lines_total"] += 1
        for number in range(JUNK):
            counts["exporter_lines_total"] += (text := _junk(number)).count("\n")
            file.write(workloads.framed(text, lines.NOON))
        file.writelines([b"x" * 1_000_000] * 200)
        file.write(b"\n")
    with serve("--from-start", log) as daemon:
        check(exposition := daemon.catch_up(counts["exporter_lines_total"]), counts)
        series = sum(not line.startswith("#") for line in exposition.splitlines())
        with log.open("ab") as file:
            file.write(storm.read_bytes())
        took = []
        for _ in range(5):
            start = time.monotonic()
            daemon.get(Accept="application/openmetrics-text")
            took.append(time.monotonic() - start)
            time.sleep(0.1)
        if not total(daemon.get(), "exporter_lag_bytes"):
            raise SystemExit("the storm was over before the scrapes were: use a larger size")
        daemon.catch_up(counts["exporter_lines_total"] + storm_lines)
        yield f"| A scrape of {series:,} series during the storm, slowest of 5 | {max(took):.2f} s |"
        yield (
            f"| Memory after {JUNK:,} label combinations, a 200 MB line, the storm and those scrapes "
            f"| {daemon.cost().mebibytes:.0f} MiB |"
        )
