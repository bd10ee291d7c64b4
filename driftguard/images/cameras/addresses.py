"""A camera's URL, apart from its secrets."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from driftguard.errors import DriftguardError
from driftguard.storage.logins import login_in

SECONDS_TO_ANSWER = 10.0
# From connecting to the first picture, and from each to the next beyond their interval.
SECONDS_PER_PICTURE = 30.0

_PLACE = re.compile(r"(?:([^/?#@]*)@)?((?:\[[\w:.%]+\]|[\w.-]+)(?::\d{1,5})?)([/?].*)?", re.DOTALL)
# Some makes take the password in the path, as in /user=admin&password=x&channel=1.sdp
_PARAMETERS = re.compile(r"[?#].*|(?<=/)[^/?]*=.*", re.DOTALL)


class Silent(Exception):
    """The camera is off, or out of reach. The reason is fit to show."""


class IsAPage(Exception):
    def __str__(self) -> str:
        return "the address is that of a web page"


@dataclass(frozen=True)
class Address:
    name: str  # fit to show and store
    path: str
    bare: str = field(repr=False)  # without the user and the password
    login: tuple[str, str] | None = field(repr=False)

    @classmethod
    def of(cls, location: str) -> "Address":
        start = location.index("://") + 3
        scheme, given = location[:start].lower(), login_in(location, start)
        found = _PLACE.fullmatch(location, given.end if given else start)
        if not found or (given and not given.is_clear):
            raise DriftguardError(
                f"The camera's address is malformed: write it as {scheme}USER:PASSWORD@HOST/PATH, "
                "with the password percent-encoded."
            )
        who = location[start : given.end - 1] if given else found[1]
        user, _, password = (who or "").partition(":")
        host, rest = found[2], found[3] or ""
        path, login = _PARAMETERS.sub("", rest), (unquote(user), unquote(password)) if who else None
        return cls(scheme + host + path, path.lstrip("/"), scheme + host + rest, login)

    @property
    def url(self) -> str:
        if self.login is None:
            return self.bare
        return self.bare.replace("://", "://{}:{}@".format(*(quote(p, "") for p in self.login)), 1)

    def turned_away(self) -> DriftguardError:
        return DriftguardError(f"The camera {self.name} refuses the user name or the password.")
