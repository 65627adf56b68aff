"""Decides which clients may see the pages."""

import base64
import hashlib
import ssl
from collections.abc import Collection, Mapping
from ipaddress import ip_address
from typing import Any

import bcrypt
from msgspec import Struct

_BCRYPT_BYTES = 72  # bcrypt ignores the rest of a password.
_SAN_TYPES = frozenset({"DNS", "email", "IP Address", "URI"})


class ConfigError(Exception):
    """The web configuration cannot be used. The message says why."""


class Access(Struct, frozen=True, eq=False):
    """One version of the web configuration. By default everyone may see everything, over plain HTTP."""

    tls: ssl.SSLContext | None = None
    requires_certificate: bool = False
    allowed_sans: Collection[str] | None = None
    hashes: Mapping[bytes, bytes] = {}  # By user.
    # Caches each user's last right password, as the bcrypt hash and a SHA-256 digest. It survives reloads.
    verified: dict[bytes, tuple[bytes, bytes]] = {}

    @property
    def protections(self) -> set[str]:
        used = {"TLS": self.tls, "client certificates": self.requires_certificate, "passwords": self.hashes}
        return {name for name, setting in used.items() if setting}

    @property
    def is_private(self) -> bool:
        """Whether every client must authenticate over TLS. A reload cannot turn that off."""
        return bool(self.tls and (self.requires_certificate or self.hashes))

    def accepts_certificate(self, certificate: Mapping[str, Any] | None) -> bool:
        if not certificate:
            return not self.requires_certificate
        names = {
            _canonical(name) for kind, name in certificate.get("subjectAltName", ()) if kind in _SAN_TYPES
        }
        return self.allowed_sans is None or not names.isdisjoint(map(_canonical, self.allowed_sans))

    def needs_password_check(self, user: bytes, password: bytes) -> bool:
        return bool(self.hashes) and self.verified.get(user) != self._digest(user, password)

    def check_password(self, user: bytes, password: bytes) -> bool:
        """Slow by design. An unknown user takes as long as a known one, so that timing reveals no names."""
        hashed = self.hashes.get(user) or next(iter(self.hashes.values()))
        if right := bcrypt.checkpw(password, hashed) and user in self.hashes:
            self.verified[user] = self._digest(user, password)
        return right

    def _digest(self, user: bytes, password: bytes) -> tuple[bytes, bytes]:
        return self.hashes.get(user, b""), hashlib.sha256(password).digest()


def _canonical(name: str) -> str:
    """An IPv6 address has many spellings, and a certificate's comes as `0:0:0:0:0:0:0:1`."""
    try:
        return str(ip_address(name))
    except ValueError:
        return name


def basic_credentials(authorization: str) -> tuple[bytes, bytes]:
    """The user and password in an Authorization header. Both are empty if it holds none."""
    scheme, _, encoded = authorization.partition(" ")
    try:
        user, colon, password = base64.b64decode(encoded, validate=True).partition(b":")
    except ValueError:
        return b"", b""
    return (user, password[:_BCRYPT_BYTES]) if colon and scheme.lower() == "basic" else (b"", b"")
