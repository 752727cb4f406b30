"""Who may ask for what: keys, and the checks that keep other sites' pages out."""

import ipaddress
import os
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest

from great_ai.server.replies import HttpError

PROBES = ("/health", "/ready")
# Whatever is not listed needs the admin key, so a new route is closed until it is added here.
_FOR_CLIENTS = re.compile(
    r"/(predict|version|openapi\.json|favicon\.ico|docs(/.*)?|traces/[^/]+/feedback)"
)
_CHALLENGE = ((b"www-authenticate", b'Basic realm="GreatAI: any name, and the key as password"'),)
_PORT = re.compile(r":\d*$")


@dataclass(frozen=True)
class Access:
    client_key: bytes | None = field(default=None, repr=False)
    admin_key: bytes | None = field(default=None, repr=False)
    allowed_hosts: frozenset[str] = frozenset()
    checks_host: bool = False

    @classmethod
    def from_environment(cls, *, checks_host: bool = False) -> "Access":
        """`checks_host` stops DNS rebinding, and so matters only where there is no key."""
        client, admin = (
            _digest(os.fsencode(key)) if (key := os.environ.get(name, "").strip()) else None
            for name in ("GREAT_AI_API_KEY", "GREAT_AI_ADMIN_KEY")
        )
        hosts = os.environ.get("GREAT_AI_ALLOWED_HOSTS", "").lower().replace(",", " ").split()
        allowed = frozenset(host.rpartition("://")[2].rstrip("/") for host in hosts)
        return cls(client, admin, allowed, checks_host and not (client or admin))

    @property
    def has_key(self) -> bool:
        return bool(self.client_key or self.admin_key)

    def check(self, path: str, headers: Mapping[bytes, bytes]) -> None:
        host = headers.get(b"host", b"")
        if self.checks_host and not _is_admitted(host, self.allowed_hosts):
            raise HttpError(403, "This host name is not allowed. Add it to GREAT_AI_ALLOWED_HOSTS.")
        if b"origin" in headers and not self._is_own(headers, host.decode("latin-1").lower()):
            raise HttpError(403, "Requests from another site's page are refused.")
        if self.has_key and path not in PROBES:
            self._check_key(path, _offered_key(headers.get(b"authorization", b"")))

    def _check_key(self, path: str, offered: bytes) -> None:
        digest = _digest(offered)
        is_admin = compare_digest(digest, self.admin_key or b"")
        is_client = compare_digest(digest, self.client_key or b"")
        if is_admin or (is_client and _FOR_CLIENTS.fullmatch(path)):
            return
        if is_client:
            raise HttpError(403, "This route needs the key in GREAT_AI_ADMIN_KEY.")
        raise HttpError(401, "Send a key as a bearer token or a Basic password.", _CHALLENGE)

    def _is_own(self, headers: Mapping[bytes, bytes], host: str) -> bool:
        # Only the browser itself sets Sec-Fetch-Site, and it holds behind any proxy.
        if (site := headers.get(b"sec-fetch-site")) is not None:
            return site == b"same-origin"
        origin = headers[b"origin"].decode("latin-1").lower().partition("://")[2]
        return bool(origin) and (origin == host or origin in self.allowed_hosts)


@lru_cache(maxsize=64)
def _is_admitted(header: bytes, allowed: frozenset[str]) -> bool:
    host = header.decode("latin-1").lower()
    name = _PORT.sub("", host)
    return is_loopback(name) or host in allowed or name in allowed


def is_loopback(name: str) -> bool:
    if name in ("127.0.0.1", "localhost") or name.endswith(".localhost"):
        return True
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False


def _offered_key(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return credentials.strip() if scheme.lower() == b"bearer" else b""


def _digest(key: bytes) -> bytes:
    # Digests are all of one length, so a comparison's time does not tell the key's.
    return sha256(key).digest()
