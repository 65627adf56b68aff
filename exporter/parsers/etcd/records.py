"""etcd's structured records: JSON from 3.5 (3.4 with --logger=zap), and the console format of 3.6."""

import re

import msgspec

from exporter.gotext import RFC3339, decode_each, decode_json, seconds

_CONSOLE = re.compile(rf"({RFC3339})\s+([a-z]+)\s+(?:[\w.-]+\s+)?(\S+\.go:\d+)\s+")
_FIELDS = re.compile(r'\s\{"')
_CALLER = re.compile(
    r"(?:etcdserver|etcdmain|embed|mvcc|backend|wal|raft|rafthttp|etcdhttp|v3rpc|v3compactor|traceutil|txn"
    r"|fileutil|osutil|membership)/|v3@v3[\d.]+/(?:raft|node)\.go"
)
_MAX_ID = 16

Strings = list[str] | str  # The text format joins them.


class BriefRecord(msgspec.Struct, gc=False, rename="kebab"):
    """The fields that a slow request's lines need, under etcd's names. Fewer fields decode faster."""

    level: str = ""
    ts: str = ""
    caller: str = ""
    msg: str = ""
    took: str = ""
    prefix: str = ""
    request: str = ""
    response: str = ""
    error: str = ""
    operation: str = ""
    duration: str = ""
    steps: list[str] | None = None
    time_spent: str = msgspec.field(default="", name="time spent")
    remote: str = ""
    response_type: str = msgspec.field(default="", name="response type")
    request_size: int = msgspec.field(default=0, name="request size")  # -1 where etcd does not tell.
    request_content: str = msgspec.field(default="", name="request content")

    @property
    def from_etcd(self) -> bool:
        return bool(_CALLER.match(self.caller))


class Record(BriefRecord, gc=False):
    # The member itself
    etcd_version: str = ""
    name: str = ""
    local_member_id: str | int = ""
    local_member_attributes: str = ""
    cluster_id: str = ""
    local_member_cluster_id: str = ""
    advertise_client_urls: Strings = ""
    initial_advertise_peer_urls: Strings = ""
    initial_cluster: Strings = ""
    # Its database and health
    current_rev: int = 0
    current_db_size_bytes: int = 0
    current_db_size_in_use_bytes: int = 0
    quota_backend_bytes: int = 0
    quota_size_bytes: int = 0
    alarm: str = ""
    output: str = ""
    reason: str = ""
    # Its peers
    to: Strings = ""
    peer_id: str = ""
    remote_peer_id: str = ""
    remote_member_id: str = ""
    remote_peer_server_name: str = ""
    remote_snapshot_sender_id: str = ""
    remote_peer_urls: Strings = ""
    remote_peer_active: bool = True  # The text format warns only of messages to an active peer.
    remote_addr: str = ""
    exceeded_duration: str = ""
    clock_drift: str = ""
    bytes: int = 0
    incoming_snapshot_size_bytes: int = 0
    download_took: str = ""

    @property
    def peer(self) -> str:
        """The id of the member that the record is about."""
        sender = self.remote_snapshot_sender_id or self.remote_peer_server_name
        return str(self.remote_peer_id or self.peer_id or self.remote_member_id or self.to or sender)[
            :_MAX_ID
        ]


_BRIEF = msgspec.json.Decoder(BriefRecord)
_JSON = msgspec.json.Decoder(Record)


def read_json(text: str) -> Record | None:
    return decode_json(_JSON, text)


def read_block(texts: list[str]) -> list[BriefRecord | None]:
    return decode_each(_BRIEF, texts)


def complete(brief: BriefRecord, text: str) -> Record:
    """Decodes all the fields. If one has an unexpected type, the record keeps only those of `brief`."""
    return brief if isinstance(brief, Record) else read_json(text) or Record(**msgspec.structs.asdict(brief))


def read_console(text: str) -> Record | None:
    head = _CONSOLE.match(text)
    if not head:
        return None
    fields = _FIELDS.search(text, head.end())
    end = fields.start() if fields else len(text)
    record = (read_json(text[end:]) if fields else None) or Record()
    record.ts, record.level, record.caller = head.groups()
    record.msg = text[head.end() : end].rstrip()
    return record


def seconds_or_zero(duration: str) -> float:
    """Use it for a record that counts even if its duration cannot be read."""
    try:
        return seconds(duration)
    except ValueError:
        return 0.0


def int64_or_zero(number: int) -> int:
    """A size or a revision, or 0 if Go cannot have printed it."""
    return number if 0 < number < 1 << 63 else 0
