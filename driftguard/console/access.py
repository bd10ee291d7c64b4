"""Who may use the console: under which host names, and with which token."""

import hashlib
import hmac
import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import expand

TOKEN_VARIABLE = "DRIFTGUARD_CONSOLE_TOKEN"
SHORTEST_TOKEN = 12


@dataclass(frozen=True)
class Access:
    on_loopback: bool
    names: frozenset[str]  # that a Host header may hold, beside addresses
    public_url: str  # empty if there is none
    cookie_name: str  # a browser sends a cookie to every port, and two consoles may share a host
    token: str = field(repr=False)  # empty if none is needed
    form_key: str = field(default_factory=secrets.token_urlsafe, repr=False)

    @classmethod
    def of(cls, config: Config, host: str) -> "Access":
        token = expand(config.console_token or "") or os.environ.get(TOKEN_VARIABLE, "")
        token, on_loopback = token.strip(), _is_loopback(host)
        if len(token) < SHORTEST_TOKEN and (token or not on_loopback):
            raise DriftguardError(
                f"to listen on {host}, the console needs a token of {SHORTEST_TOKEN} characters or "
                f"more: set {TOKEN_VARIABLE}, or `console_token` in {config.path.name}"
            )
        public_url = (config.console_url or "").rstrip("/")
        own = () if on_loopback else (host, socket.gethostname())
        names = {
            name.lower() for name in ("localhost", urlsplit(public_url).hostname, *own) if name
        }
        cookie = f"driftguard-{hashlib.sha256(os.fsencode(config.path)).hexdigest()[:8]}"
        return cls(on_loopback, frozenset(names), public_url, cookie, token)

    @property
    def prefix(self) -> str:
        return urlsplit(self.public_url).path

    @property
    def cookie(self) -> str:
        """It outlives a restart, ends when the token changes, and does not give the token away."""
        return hashlib.sha256(f"driftguard console {self.token}".encode()).hexdigest()

    def knows_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but never an address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            return (
                name in self.names or ipaddress.ip_address(name).is_loopback or not self.on_loopback
            )
        except ValueError:
            return False

    def knows_origin(self, origin: str, host: str) -> bool:
        own = (f"http://{host}", f"https://{host}", self.public_url.removesuffix(self.prefix))
        return origin.lower() in map(str.lower, own)

    def admits(self, authorization: str, cookie: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        bears_it = scheme.lower() == "bearer" and matches(given.strip(), self.token)
        return not self.token or bears_it or matches(cookie, self.cookie)


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
