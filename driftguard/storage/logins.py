"""Where USER:PASSWORD@ ends in a URL. People do not encode the / # ? and @ in their passwords."""

import re
from typing import NamedTuple

# Not a Windows drive, nor the :: that chains URLs.
_USER = re.compile(r"(?![A-Za-z]:[/\\]|::)([^/:\s\[]*):(?!:\w+://)")
_HOST = re.compile(r"@(\[[\w:.%]+\]|[\w.-]+)(:\d+)?(?=[/?#\s'\",)]|:(?!\w)|$)")
_DOMAIN = re.compile(r".+\.[A-Za-z]{2,}\.?|\d+(\.\d+){3}|localhost|\[.*")
_FILE_NAME = re.compile(r"@[^/]*\.(?!com|net|org|lan)[A-Za-z]\w{2,6}(\?\S*)?[.:,]?(\s|$)")
_PORT = re.compile(r"\d+/")
_NEXT_URL = re.compile(r"\w+://")
_NEVER_A_SERVER = ("s3", "s3a", "gs", "gcs", "file", "memory", "zip", "tar")


class Login(NamedTuple):
    end: int  # just past the @
    is_clear: bool  # or else the longest reading, which is safe to hide but not to send


def login_in(text: str, start: int) -> Login | None:
    """Of the URL whose :// ends at `start`."""
    if not (user := _USER.match(text, start)):
        return None
    scheme = re.split(r"\W", text[max(0, start - 20) : start - 3])[-1].lower()
    is_whole = start == len(scheme) + 3  # within a message, a space ends the URL
    stop = (_NEXT_URL if is_whole else re.compile(r"\s|\w+://")).search(text, user.end())
    url = text[: stop.start() if stop else len(text)]
    hosts = [*_HOST.finditer(url, user.end())]
    if _PORT.match(url, user.end()):  # "host:9000/a@2x.png" holds no password
        return _after_digits(scheme, user[1], hosts)
    if not hosts:
        last = url.rfind("@", user.end())
        return Login(last + 1, is_clear=True) if last >= 0 else None
    first, *later = hosts
    later = [host for host in later if not _FILE_NAME.match(url, host.start())]
    if first[2] or _DOMAIN.fullmatch(first[1]) or not later:
        return Login(first.start() + 1, is_clear=True)
    with_port = next((host for host in later if host[2]), None)
    # Without a slash between them, the last @ ends the password, as in any URL.
    is_plain = not re.search("[/?]", url[first.start() : later[-1].start()])
    return Login((with_port or later[-1]).start() + 1, bool(with_port) or is_plain)


def _after_digits(scheme: str, user: str, hosts: list[re.Match[str]]) -> Login | None:
    if scheme in _NEVER_A_SERVER or _DOMAIN.fullmatch(user):
        return None
    if with_port := next((host for host in hosts if host[2]), None):
        return Login(with_port.start() + 1, is_clear=True)
    hosts = [host for host in hosts if not _FILE_NAME.match(host.string, host.start())]
    needs_login = not scheme.startswith("http")
    return Login(hosts[-1].start() + 1, is_clear=False) if hosts and needs_login else None
