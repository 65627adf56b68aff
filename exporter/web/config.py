"""`--web.config.file`, in the format of prometheus/exporter-toolkit. Unsupported keys are refused."""

import re
import ssl
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NoReturn

import msgspec
import structlog
import yaml
from msgspec import Struct
from msgspec.structs import replace

from exporter.web.access import Access, ConfigError

_BCRYPT_HASH = re.compile(r"\$2[abxy]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")
_TLS_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
_ClientAuth = Literal["NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"]


class _Tls(Struct, forbid_unknown_fields=True):
    cert_file: str
    key_file: str
    client_ca_file: str = ""
    client_auth_type: _ClientAuth = "NoClientCert"
    client_allowed_sans: frozenset[str] | None = None
    min_version: Literal["TLS12", "TLS13"] = "TLS12"
    max_version: Literal["TLS12", "TLS13"] = "TLS13"

    def __post_init__(self) -> None:
        if bool(self.client_ca_file) == (self.client_auth_type == "NoClientCert"):
            raise ValueError("client_ca_file and a client_auth_type that verifies need each other")
        if self.client_allowed_sans is not None and not self.requires_certificate:
            raise ValueError("client_allowed_sans needs the client_auth_type RequireAndVerifyClientCert")
        if self.min_version > self.max_version:
            raise ValueError("min_version is above max_version")

    @property
    def requires_certificate(self) -> bool:
        return self.client_auth_type == "RequireAndVerifyClientCert"


class _Config(Struct, forbid_unknown_fields=True):
    tls_server_config: _Tls | None = None
    basic_auth_users: Mapping[str, str] = {}

    def __post_init__(self) -> None:
        for user, hashed in self.basic_auth_users.items():
            if not _BCRYPT_HASH.fullmatch(hashed):
                raise ValueError(f"the password of {user} in basic_auth_users is not a bcrypt hash")


class _StrictLoader(yaml.SafeLoader):
    """Refuses a key that is given twice. PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise ValueError(f"the key {key} is given twice")
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


class ConfigFile:
    """Reads the file at once, and raises ConfigError if it is wrong."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._versions: dict[Path, object] = {}
        self._access = self._load()

    def current(self) -> Access:
        """Reloads when the file, or one that it names, has changed. A bad change is only logged."""
        if any(_version(file) != version for file, version in self._versions.items()):
            log = structlog.get_logger()
            try:
                self._access = self._checked_replacement(self._load())
                log.info("reloaded the web configuration")
            except ConfigError as error:
                log.error("keeping the previous web configuration", reason=str(error))
        return self._access

    def _checked_replacement(self, access: Access) -> Access:
        # A file that is being rewritten is empty for a moment, and an empty file lets everyone in.
        if lost := self._access.protections - access.protections:
            raise ConfigError(f"{self._path}: turning off {' and '.join(sorted(lost))} needs a restart")
        return replace(access, verified=self._access.verified)

    def _load(self) -> Access:
        self._versions = {}
        try:
            text = self._watch(self._path.name).read_bytes()
            config = msgspec.convert(_without_empty(yaml.load(text, _StrictLoader) or {}), _Config)
            hashes = {user.encode(): hashed.encode() for user, hashed in config.basic_auth_users.items()}
            if tls := config.tls_server_config:
                return Access(self._context(tls), tls.requires_certificate, tls.client_allowed_sans, hashes)
            return Access(hashes=hashes)
        except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ConfigError(f"{self._path}: line {line} is not valid YAML: {error.problem}") from error
        except OSError as error:
            raise ConfigError(f"{error.filename}: {error.strerror}") from error
        except (ValueError, msgspec.ValidationError, yaml.YAMLError) as error:
            why = str(error).replace("Object contains unknown field", "unsupported key")
            raise ConfigError(f"{self._path}: {why}") from error

    def _context(self, tls: _Tls) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = _TLS_VERSIONS[tls.min_version]
        context.maximum_version = _TLS_VERSIONS[tls.max_version]
        try:
            context.load_cert_chain(self._watch(tls.cert_file), self._watch(tls.key_file), _no_password)
        except ssl.SSLError as error:
            raise ValueError("cert_file and key_file are not a PEM certificate and its key") from error
        if tls.client_ca_file:
            try:
                context.load_verify_locations(self._watch(tls.client_ca_file))
            except ssl.SSLError as error:
                raise ValueError("client_ca_file holds no PEM certificate") from error
            # The kubelet's probes have no certificate, so `Access` requires one only after the handshake.
            context.verify_mode = ssl.CERT_OPTIONAL
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, an intermediate CA will do.
        return context

    def _watch(self, name: str) -> Path:
        file = self._path.parent / name
        self._versions[file] = _version(file)
        file.open().close()  # OpenSSL's own error for an unreadable file does not name it.
        return file


def _without_empty(section: object) -> object:
    """Drops empty values, as Go does. It keeps an empty password or list of names, which admit nobody."""
    if not isinstance(section, dict):
        return section
    kept = {}
    for key, given in section.items():
        value = given if key == "basic_auth_users" else _without_empty(given)
        if value not in (None, "", {}, []) or (key, value) == ("client_allowed_sans", []):
            kept[key] = value
    return kept


def _no_password() -> NoReturn:
    raise ValueError("key_file is encrypted")  # OpenSSL would otherwise ask on the terminal.


def _version(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
