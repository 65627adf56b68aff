"""klog's records, as text and as JSON, brought into one form."""

import re

import msgspec

from exporter.gotext import QUOTED, decode_json, epoch, unquote

HEADER = re.compile(r"[IWEF]\d{4}+ \d\d:\d\d:\d\d\.\d{6}+ ++\d++ ([^ :\]]++):\d++\] ", re.ASCII)
ETCD_CLIENT = "retrying of unary invoker failed"  # The etcd client logs it in a JSON format of its own.

_STRING = re.compile(rf'"({QUOTED})"')
_UNHANDLED = "Unhandled Error"  # From 1.31, it wraps what older versions print bare.
_LAST_MILLISECOND = 253_402_300_799_000  # Of the year 9999.
_NOT_FIELDS = frozenset({"msg", "ts", "caller", "v", "level", "err", "error"})


class Message(msgspec.Struct, gc=False):
    time: float
    level: str  # klog's letter. JSON does not tell warnings from information, so both are `I` there.
    file: str  # The base name of the source file.
    text: str  # `MESSAGE: ERROR`, whichever way the version and the format print it.
    fields: str = ""  # The other pairs of a structured message, as ` key="value"`.

    def field(self, key: str) -> str:
        return _take_field(self.fields, key)[0]


class JsonRecord(msgspec.Struct, gc=False):
    """A record of klog, whose time is in milliseconds, or of the etcd client, whose time is text."""

    msg: str
    ts: float | str
    caller: str = ""
    logger: str = "etcd-client"
    v: object = None  # The verbosity, which errors lack.

    @property
    def file(self) -> str:
        return self.caller.rpartition("/")[2].partition(":")[0]

    def time(self, stamp: str) -> float | None:
        if "." in stamp:
            return epoch(stamp)
        if isinstance(self.ts, str):
            return epoch(self.ts)
        return self.ts / 1000 if 0 < self.ts < _LAST_MILLISECOND else None


_RECORD = msgspec.json.Decoder(JsonRecord)
_PAIRS = msgspec.json.Decoder(dict[str, object])


def read_json(text: str) -> JsonRecord | None:
    return decode_json(_RECORD, text)


def json_message(time: float, level: str, record: JsonRecord, text: str) -> Message:
    """`text` is the whole line. Values that are no strings, such as objects, are left out."""
    pairs = decode_json(_PAIRS, text) or {}
    fields = "".join(
        f" {key}={msgspec.json.encode(value).decode()}"
        for key, value in pairs.items()
        if isinstance(value, str) and key not in _NOT_FIELDS
    )
    error = str(pairs.get("err") or pairs.get("error") or "")
    return Message(time, level, record.file, _joined(record.msg.rstrip(), error), fields)


def text_message(time: float, level: str, file: str, printed: str) -> Message:
    """`printed` is all that follows the header."""
    structured = _STRING.match(printed)
    if not structured:
        return Message(time, level, file, printed.rstrip())
    error, fields = _take_field(printed[structured.end() :].rstrip(), "err")
    return Message(time, level, file, _joined(structured[1], error), fields)


def _take_field(fields: str, key: str) -> tuple[str, str]:
    """The key's value, and the other fields. Quotes inside a value are escaped, so none can pose as a key."""
    start = fields.find(f' {key}="')
    value = _STRING.match(fields, start + len(key) + 2) if start >= 0 else None
    return (unquote(value[1]), fields[:start] + fields[value.end() :]) if value else ("", fields)


def _joined(message: str, error: str) -> str:
    if not error:
        return message
    return error if message == _UNHANDLED else f"{message}: {error}"
