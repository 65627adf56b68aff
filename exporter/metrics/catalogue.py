"""Every metric, declared once. The exposition and docs/metrics.md are both made from this."""

from itertools import product
from typing import get_args

from exporter import events
from exporter.metrics.metric import Metric

REQUEST_BUCKETS = (0.75, 1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 30.0, 60.0)
ETCD_BUCKETS = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0)
MAINTENANCE_BUCKETS = (0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0)
FSYNC_BUCKETS = (1.5, 2.0, 3.0, 5.0, 10.0, 30.0)
QUERY_BUCKETS = (1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 60.0)

CORE_CLIENTS = ("kube-scheduler", "kube-controller-manager", "kube-apiserver", "kubelet")
CORE_LEASES = ("kube-scheduler", "kube-controller-manager", "apiserver", "node")
CORE_USERS = ("system:kube-scheduler", "system:kube-controller-manager", "system:apiserver", "system:node")


def _every(*literals: object) -> tuple[tuple[str, ...], ...]:
    """All label sets that these literal types allow; with none, the one empty set."""
    return tuple(product(*map(get_args, literals)))


# kube-apiserver

SLOW_REQUESTS = Metric(
    "apiserver_slow_request_duration_seconds",
    "histogram",
    "Requests that kube-apiserver traced for taking over 500 ms.",
    ("verb", "group", "resource"),
    buckets=REQUEST_BUCKETS,
    exemplars=True,
    cap=250,
    open_label="resource",
    note="`verb` is spelled as in the server's own metrics. Exemplars carry `audit_id`. Watches, followed "
    "logs, exec and the like never count. The initial events of a streaming list count as a `LIST`.",
)
REQUEST_PHASES = Metric(
    "apiserver_slow_request_phase_seconds_total",
    "counter",
    "Time of slow requests by where it went; the phases add up to the duration.",
    ("phase", "verb"),
    closed=_every(events.RequestPhase, events.Verb),
    cap=80,
)
CLIENT_REQUESTS = Metric(
    "apiserver_slow_client_requests_total",
    "counter",
    "Slow requests by the client that waited for them.",
    ("client", "controller", "verb", "resource"),
    cap=500,
    open_label="client",
    reserved=CORE_CLIENTS,
    note="`client` is the user agent up to its first `/`. `controller` is NAME where the user agent ends in "
    "`system:serviceaccount:kube-system:NAME`.",
)
CLIENT_SECONDS = Metric(
    "apiserver_slow_client_seconds_total",
    "counter",
    "Time of slow requests by the client that waited for them.",
    CLIENT_REQUESTS.labels,
    cap=CLIENT_REQUESTS.cap,
    open_label="client",
    reserved=CORE_CLIENTS,
)
LIST_ITEMS = Metric(
    "apiserver_slow_list_items_total",
    "counter",
    "Items returned by slow LIST requests.",
    ("client", "resource"),
    cap=200,
    open_label="client",
    reserved=CORE_CLIENTS,
    note="A lower bound: the count is logged only when sending the response was a slow step. From "
    "Kubernetes 1.32, it is almost never logged.",
)
LIST_WORK = Metric(
    "apiserver_slow_list_work_seconds_total",
    "counter",
    "Time that slow LIST requests spent encoding and sending their answers.",
    ("client", "controller", "resource"),
    cap=200,
    open_label="client",
    note="This is a client's own work, and not time in which it waited for etcd or the cache. A LIST counts "
    "if it spent 0.5 s so, and is not known to have under 100 items. kube-apiserver's own reads never count.",
)
SLOW_LEASES = Metric(
    "apiserver_slow_lease_duration_seconds",
    "histogram",
    "Slow requests on a Lease.",
    ("lease",),
    buckets=REQUEST_BUCKETS,
    cap=50,
    open_label="lease",
    reserved=CORE_LEASES,
    note="All node leases are `node` and all apiserver identity leases `apiserver`. A lease elsewhere that "
    "borrows a control-plane name is `NAMESPACE/NAME`. Leader election gives a request up after 5 s, so "
    "trouble shows above 4 s.",
)
LEASE_TIMEOUTS = Metric(
    "apiserver_lease_timeouts_total",
    "counter",
    "Requests on a Lease that timed out, or whose client gave up.",
    ("lease",),
    closed=tuple(product(CORE_LEASES)),
    cap=50,
    open_label="lease",
    note="Logged at any verbosity. `lease` is as for slow leases.",
)
SLOW_OPERATIONS = Metric(
    "apiserver_slow_operation_duration_seconds",
    "histogram",
    "Slow work that kube-apiserver traced and that is not a request, such as refilling a cache.",
    ("operation",),
    buckets=REQUEST_BUCKETS,
    cap=30,
    open_label="operation",
    note="Up to Kubernetes 1.25 these include the storage and webhook calls of slow requests.",
)
SLOW_WEBHOOKS = Metric(
    "apiserver_slow_webhook_duration_seconds",
    "histogram",
    "Admission webhook calls that appear in a trace.",
    ("webhook", "type"),
    buckets=REQUEST_BUCKETS,
    cap=60,
    open_label="webhook",
    note="A failed call logs no end, so its duration runs to the next item in the trace.",
)
WEBHOOK_FAILURES = Metric(
    "apiserver_webhook_failures_total",
    "counter",
    "Failed admission webhook calls.",
    ("webhook", "policy", "reason"),
    cap=300,
    open_label="webhook",
    kept=_every(events.Policy, events.CallFailure),
    note="With `policy` `open` the webhook was skipped; with `closed` the request was refused. `canceled` "
    "means that the client left, and the server's own counters skip those calls. Here and for other "
    "extensions, 401 and 403 are `http_error`.",
)
WEBHOOK_DENIALS = Metric(
    "apiserver_webhook_denials_total",
    "counter",
    "Requests denied by a validating webhook.",
    ("webhook",),
    cap=100,
    open_label="webhook",
    note="A mutating webhook's denial is never logged.",
)
CONVERSION_ERRORS = Metric(
    "apiserver_conversion_errors_total",
    "counter",
    "Log records that report a failed conversion webhook.",
    ("kind", "reason"),
    cap=100,
    open_label="kind",
    note="It counts log records, and one request can print several. `reason` is as for webhook failures.",
)
APISERVICE_FAILURES = Metric(
    "apiserver_apiservice_failures_total",
    "counter",
    "Failed availability checks of an aggregated API.",
    ("apiservice", "reason"),
    cap=100,
    open_label="apiservice",
    note="`reason` is as for webhook failures. A Service that is missing or has no endpoints is never "
    "checked: it counts as `no_endpoints` each time that its OpenAPI document is refused.",
)
WATCH_ERRORS = Metric(
    "apiserver_watch_errors_total",
    "counter",
    "Watches on etcd that ended with an error.",
    ("reason",),
    closed=_every(events.WatchFailure),
    note="`compacted` is routine on a healthy cluster.",
)
COMPACTION_FAILURES = Metric(
    "apiserver_compaction_failures_total",
    "counter",
    "Failed compaction requests from kube-apiserver to etcd.",
    closed=_every(),
)
ETCD_CLIENT_ERRORS = Metric(
    "apiserver_etcd_client_errors_total",
    "counter",
    "Failed calls from kube-apiserver to etcd, retries included.",
    ("reason",),
    closed=_every(events.EtcdFailure),
    note="A lower bound above 100 a second, where the client samples its log.",
)
STORAGE_ERRORS = Metric(
    "apiserver_storage_errors_total",
    "counter",
    "Storage errors that failed a request or the watch cache.",
    ("reason",),
    closed=_every(events.StorageFailure),
    note="`decrypt` is an object that cannot be decrypted, and `cache_inconsistent` a watch cache that "
    "differs from etcd. The etcd client may log the same failure, so do not add the two metrics.",
)
AUTHENTICATION_FAILURES = Metric(
    "apiserver_authentication_failures_total",
    "counter",
    "Requests whose credentials kube-apiserver refused.",
    ("reason",),
    closed=_every(events.AuthenticationReason),
    note="`expired_certificate` includes one that is not yet valid. The log does not name the client. A "
    "token that could not be checked, because its issuer or webhook failed, is `other`.",
)
REQUEST_TIMEOUTS = Metric(
    "apiserver_request_timeouts_total",
    "counter",
    "Requests that timed out or were abandoned while their handler ran.",
    closed=_every(),
)
HEALTH_CHECK_FAILURES = Metric(
    "apiserver_health_check_failures_total",
    "counter",
    "Checks that failed in a probe of /readyz, /livez or /healthz.",
    ("check",),
    cap=20,
    open_label="check",
    note="Logged from `-v=2`. All of a start's hooks are `poststarthook`, and fail at every start.",
)
CLOSED_WATCHERS = Metric(
    "apiserver_watchers_closed_total",
    "counter",
    "Watches that were ended because their client did not keep up.",
    ("resource",),
    cap=50,
    open_label="resource",
    note="Logged from `-v=1`.",
)
ENDPOINT_CHANGES = Metric(
    "apiserver_endpoint_changes_total",
    "counter",
    "Times this member changed the endpoints of the kubernetes Service, as a kube-apiserver came or went.",
    closed=_every(),
)
TRACE_LOGGING = Metric(
    "apiserver_trace_logging",
    "gauge",
    "Whether kube-apiserver logs traces: 1 for the current state.",
    ("state",),
    closed=_every(events.TraceState),
    note="While traces are off, no slow request is seen. See [Can it see traces?](logs.md#can-it-see-traces)",
)

# The audit log

AUDIT_REQUESTS = Metric(
    "audit_requests_total",
    "counter",
    "Completed requests of any length, by who sent them.",
    ("user", "client", "verb", "resource"),
    cap=1000,
    open_label="user",
    reserved=CORE_USERS,
    note="`user` is the impersonated user where there is one. All nodes are `system:node`, and all bootstrap "
    "tokens `system:bootstrap`. A name that does not start with `system:` is `person`, unless "
    "`--audit.personal-names` is set. Watches, followed logs, exec and the like never count.",
)
AUDIT_SECONDS = Metric(
    "audit_request_seconds_total",
    "counter",
    "Time of completed requests, by who sent them.",
    AUDIT_REQUESTS.labels,
    cap=AUDIT_REQUESTS.cap,
    open_label="user",
    reserved=CORE_USERS,
    note="It includes authentication and queueing, which traces leave out.",
)
AUDIT_FAILURES = Metric(
    "audit_failed_requests_total",
    "counter",
    "Requests answered 401, 403, 413, 429 or 5xx.",
    ("user", "code", "reason"),
    cap=300,
    open_label="user",
    kept=(("429", "overloaded"),),
    note="A 401's user is `unauthenticated`. `reason` is `overloaded` for a 429 from priority and fairness, "
    "`no_space` for a full database, `etcd` for its other errors, `too_large`, `timeout`, `canceled` if the "
    "client left, `health_check` for /readyz and the like, and `other` for all else, such as an eviction "
    "that a disruption budget refuses.",
)
AUDIT_SLOW_REQUESTS = Metric(
    "audit_slow_request_duration_seconds",
    "histogram",
    "Completed requests that took over 500 ms.",
    SLOW_REQUESTS.labels,
    buckets=REQUEST_BUCKETS,
    exemplars=True,
    cap=150,
    open_label="resource",
    note="Traces show some of the same requests, so never add the two. Exemplars carry `audit_id`.",
)
AUDIT_PHASES = Metric(
    "audit_slow_request_phase_seconds_total",
    "counter",
    "Time of slow requests by where it went; the phases add up to the duration.",
    ("phase", "verb"),
    closed=tuple(labels for labels in _every(events.AuditPhase, events.Verb) if "APPLY" not in labels),
    cap=70,
    note="From the event's latency annotations. Where [a version writes none](logs.md#audit-events), all is "
    "`unattributed`, and so is etcd's share of a write. `aggregated` is the wait for an aggregated API.",
)
AUDIT_USER_SECONDS = Metric(
    "audit_slow_user_seconds_total",
    "counter",
    "Time of slow requests by the user that waited for them.",
    ("user",),
    cap=200,
    open_label="user",
    reserved=CORE_USERS,
)
AUDIT_LIST_WORK = Metric(
    "audit_slow_list_work_seconds_total",
    "counter",
    "Time that slow LIST requests spent encoding and sending their answers.",
    ("client", "resource"),
    cap=100,
    open_label="client",
    note="By the same rule as for traces. It needs the latency annotations.",
)
AUDIT_SLOW_LEASES = Metric(
    "audit_slow_lease_duration_seconds",
    "histogram",
    "Requests on a Lease that took over 500 ms.",
    ("lease",),
    buckets=REQUEST_BUCKETS,
    cap=SLOW_LEASES.cap,
    open_label="lease",
    reserved=CORE_LEASES,
)

# etcd

SLOW_APPLIES = Metric(
    "etcd_slow_apply_duration_seconds",
    "histogram",
    "Reads and applies that etcd logged for taking too long, by default over 100 ms.",
    ("operation", "resource"),
    buckets=ETCD_BUCKETS,
    cap=100,
    open_label="resource",
    note="A write that waits for the disk or for raft is not among them; see the traces.",
)
SLOW_READ_BYTES = Metric(
    "etcd_slow_read_bytes_total",
    "counter",
    "Response bytes of slow reads.",
    ("resource",),
    cap=100,
    open_label="resource",
)
SLOW_TRACES = Metric(
    "etcd_slow_trace_duration_seconds",
    "histogram",
    "Operations that etcd traced for taking over 100 ms.",
    ("operation",),
    buckets=ETCD_BUCKETS,
    cap=12,
    open_label="operation",
    note="Logged at level info, and never in the text format of etcd 3.3 and 3.4.",
)
TRACE_PHASES = Metric(
    "etcd_slow_trace_phase_seconds_total",
    "counter",
    "Time of etcd's slow traces by where it went.",
    ("phase", "operation"),
    cap=60,
    open_label="operation",
    note="`raft` is the WAL sync, replication and the apply queue; `read_wait` is a read waiting for those; "
    "`index` is the in-memory index, `backend` bbolt, and the rest `unattributed`. `linearizableReadLoop` is "
    "left out, as its time is the reads' `read_wait`.",
)
SLOW_RPCS = Metric(
    "etcd_slow_rpc_duration_seconds",
    "histogram",
    "gRPC calls that etcd warned about, by default for taking over 300 ms.",
    ("method", "resource"),
    buckets=ETCD_BUCKETS,
    cap=100,
    open_label="resource",
)
COMPACTIONS = Metric(
    "etcd_compaction_duration_seconds",
    "histogram",
    "Finished compactions.",
    buckets=MAINTENANCE_BUCKETS,
    closed=_every(),
    note="The time includes etcd's sleeps between batches, so it is not the length of a pause.",
)
DEFRAGS = Metric(
    "etcd_defrag_duration_seconds",
    "histogram",
    "Finished defragmentations.",
    buckets=MAINTENANCE_BUCKETS,
    closed=_every(),
    note="Text logs print no duration, so it is timed from the start line.",
)
SLOW_FSYNCS = Metric(
    "etcd_slow_fsync_duration_seconds",
    "histogram",
    "WAL syncs that took over 1 s.",
    buckets=FSYNC_BUCKETS,
    closed=_every(),
)
LAST_COMPACTION = Metric(
    "etcd_last_compaction_timestamp_seconds", "gauge", "When the latest compaction finished."
)
DB_SIZE = Metric("etcd_db_size_bytes", "gauge", "Size of the database file, as last logged.")
DB_IN_USE = Metric("etcd_db_in_use_bytes", "gauge", "Bytes of the database file in use, as last logged.")
DB_QUOTA = Metric("etcd_db_quota_bytes", "gauge", "The backend quota, as last logged.")
ETCD_WARNINGS = Metric(
    "etcd_warnings_total",
    "counter",
    "Warnings in etcd's log.",
    ("kind",),
    closed=_every(events.WarningKind),
    note="`late_heartbeat` is one line per follower. `no_space` is any line that shows it, as no one line is "
    "in every version. `read_index_retry` differs from the server's count of slow read indexes.",
)
ETCD_ALARM = Metric(
    "etcd_alarm",
    "gauge",
    "1 from the line that raises an alarm until the one that disarms it, or until the member restarts.",
    ("kind",),
    note="It covers lines from before the exporter started. From 3.6, etcd logs neither line.",
)
SNAPSHOT_TRANSFERS = Metric(
    "etcd_snapshot_transfers_total",
    "counter",
    "Copies of the whole database between the leader and a member that is too far behind.",
    ("direction", "state"),
    closed=_every(events.SnapshotDirection, events.SnapshotState),
)
RESTORES = Metric(
    "etcd_restores_total", "counter", "Starts from a backup or with --force-new-cluster.", closed=_every()
)
LEADER_CHANGES = Metric(
    "etcd_leader_changes_total",
    "counter",
    "Times this member learned of a leader in a new term, the first included.",
    closed=_every(),
    note="Every member logs the same change: take the maximum over members, never the sum.",
)
LEADER_LOST = Metric(
    "etcd_leader_lost_total",
    "counter",
    "Times this member lost its leader. It serves no writes until it has one again.",
    closed=_every(),
)
LOG_SAMPLED = Metric(
    "etcd_log_sampled_seconds_total",
    "counter",
    "Seconds in which etcd sampled its log, so that counts are lower bounds.",
    closed=_every(),
    note="etcd writes the first 100 lines of a message in a second, then every 100th.",
)

# kine and k8s-dqlite

SLOW_QUERIES = Metric(
    "datastore_slow_query_duration_seconds",
    "histogram",
    "SQL queries that kine logged as slow, by default for taking over 1 s.",
    buckets=QUERY_BUCKETS,
    closed=_every(),
)
DATASTORE_ERRORS = Metric(
    "datastore_errors_total",
    "counter",
    "Errors that kine or k8s-dqlite logged.",
    ("reason",),
    closed=_every(events.DatastoreFailure),
)

# Every program

STARTS = Metric("starts_total", "counter", "Starts of the process.", ("component",))
FATAL_ERRORS = Metric(
    "fatal_errors_total",
    "counter",
    "Runs of the process that ended in a fatal error or a panic.",
    ("component",),
    note="Where several programs run in one process, as in k3s, its end counts as kube-apiserver's.",
)
STOPS = Metric(
    "stops_total",
    "counter",
    "Runs of the process that ended without a fatal error.",
    ("component", "how"),
    note="`how` is `asked` for a shutdown on a signal. It is `silent` if the log breaks off, as when the "
    "process is killed for lack of memory; that counts at its next start. The controller manager is often "
    "`silent` when it is asked to stop.",
)
EXITED = Metric(
    "exited",
    "gauge",
    "1 from the line that ends a run until the next start, and absent otherwise.",
    ("component", "how"),
    note="`how` is `fatal` or `asked`. A process that is killed logs no such line.",
)
LEASES_WON = Metric(
    "leases_won_total", "counter", "Times that the program became the leader.", ("component",)
)
LEASES_LOST = Metric(
    "leases_lost_total",
    "counter",
    "Runs in which a leader gave up because it could not renew its lease.",
    ("component",),
    note="This is routine when the kube-apiserver on its node restarts.",
)
LEASE_FAILURES = Metric(
    "lease_failures_total",
    "counter",
    "Failed calls for the program's own leader lease, which it makes every 2 s as leader or standby.",
    ("component",),
    note="Calls that an admission webhook failed are left to its own metric.",
)
DEPENDENCY_FAILURES = Metric(
    "dependency_failures_total",
    "counter",
    "Logged failures of calls to what the program depends on.",
    ("component", "dependency", "reason"),
    cap=120,
    note="`dependency` is `authentication` (a token webhook), `oidc`, `authorization`, `kms`, `audit` or "
    "`tunnel` (konnectivity, on the way to a kubelet) for kube-apiserver; `apiserver` for its clients; and "
    "`etcd_peer` for etcd. `reason` is the innermost one, named as for webhook failures. A failure of etcd "
    "or of a webhook that kube-apiserver passes on is `http_error`.",
)
THROTTLED = Metric(
    "throttled_seconds_total",
    "counter",
    "Time that logged requests waited for the program's own rate limit.",
    ("component",),
    note="A lower bound: by default only waits over 1 s are logged, and at most one in 10 s.",
)
EXHAUSTED = Metric(
    "resource_exhausted_total",
    "counter",
    "Errors that say that the process ran out of files, disk or memory.",
    ("component", "resource"),
)
REFUSED_HANDSHAKES = Metric(
    "handshakes_refused_total",
    "counter",
    "TLS handshakes of clients that failed over a certificate.",
    ("component",),
    note="Recent versions of kube-apiserver log them only from `-v=5`. etcd's are among its warnings.",
)
LOG_ERRORS = Metric(
    "log_errors_total",
    "counter",
    "Log records at error level or above, whether or not another metric counts them.",
    ("component", "file"),
    cap=100,
    open_label="file",
    note="`file` is the base name of the source file. In etcd's text format, it is the package.",
)
VERSION = Metric(
    "version_info",
    "gauge",
    "The running version, where the log's start was read.",
    ("component", "version"),
)

# The daemon's own diagnosis

FINDING = Metric(
    "finding",
    "gauge",
    "1 for each cause of ongoing trouble that the exporter finds in its own logs.",
    ("kind", "reason", "severity", "confidence", "culprit"),
    cap=10,
    note="Only warnings and critical findings appear, and only the ten most urgent. "
    "[The report](report.md#what-a-finding-claims) explains the labels. `culprit` may be empty. It names a "
    "dependency by its kind, and a user as the audit metrics do. Page on harm and not on this metric, "
    "because a cause can change while the harm goes on.",
)
FINDING_INFO = Metric(
    "finding_info",
    "gauge",
    "The cause and the next step of each finding, as sentences.",
    (*FINDING.labels, "rank", "cause", "next_step"),
    cap=10,
    note="It stays for two minutes after the finding has ended, for alerts that still fire. `rank` is 1 for "
    "this exporter's most urgent finding. The sentences are fixed but for names, and are never cut.",
)

# The exporter itself

BUILD = Metric("exporter_build_info", "gauge", "The exporter's version.", ("version",), per_member=False)
SOURCE_UP = Metric(
    "exporter_source_up",
    "gauge",
    "Whether a log can be read.",
    note="If a path or an API query matches no log, it appears as a member with the value 0.",
)
LINES = Metric("exporter_lines_total", "counter", "Log lines read.", closed=_every())
LAST_LINE = Metric("exporter_last_line_timestamp_seconds", "gauge", "The time of the last line read.")
LAG = Metric("exporter_lag_bytes", "gauge", "Bytes of a log that are written and not yet read.")
DROPPED = Metric(
    "exporter_records_dropped_total",
    "counter",
    "Records that could not be read.",
    ("reason",),
    closed=_every(events.DropReason),
    note="`malformed` looks like a record that counts, and does not parse: the format may have changed. "
    "`ambiguous` may be a record, or [text inside another](logs.md#hostile-text). `legacy_audit` is an audit "
    "event in the legacy format, which has no durations.",
)
GAPS = Metric(
    "exporter_log_gaps_total",
    "counter",
    "Times that lines of a log were lost or skipped, or may have been.",
    closed=_every(),
)
FOLDED = Metric(
    "exporter_labels_folded_total",
    "counter",
    "Observations counted under other because a metric had reached its cap.",
    ("label",),
)
DIAGNOSES = Metric(
    "exporter_diagnoses_total",
    "counter",
    "Runs of the diagnosis.",
    ("result",),
    per_member=False,
    note="`result` is `complete`, `thinned` if it rested on a sample of the commonest events, or `failed`.",
)

CATALOGUE = tuple(value for value in tuple(globals().values()) if isinstance(value, Metric))
