"""Putting secrets into settings, and keeping them out of messages."""

import os
import re
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from driftguard.errors import DriftguardError
from driftguard.storage.deadline import within
from driftguard.storage.names import public_name
from driftguard.telemetry import opt_out

BLOCK_SECONDS = 90  # without PREFECT_API_URL, Prefect first starts a server
_loading = threading.Lock()  # or channels that send at once would each start one

_PLACEHOLDER = re.compile(r"\$\{(secret/)?([^}]*)\}")
# Other stores take a path as it stands.
_IS_DECODED = re.compile(
    r"\s*(?:(?:tar|zip)://.*?::)?(?:https?|rtsps?|postgres(?:ql)?(?:\+\w+)?)://", re.IGNORECASE
)
_FILE_SERVERS = ("ftp", "ftps", "sftp", "ssh")


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def expand(text: str) -> str:
    """Replace `${NAME}` by that environment variable and `${secret/name}` by a Secret block."""
    return _expanded(text, _encode if _IS_DECODED.match(text) else _encode_a_password)


def expand_url(url: str) -> str:
    """Expand, and percent-encode each secret as far as its place in the URL calls for."""
    return _expanded(url, _encode)


def _expanded(text: str, encode: Callable[[str, str, str], str]) -> str:
    outline = _PLACEHOLDER.sub(lambda placeholder: "x" * len(placeholder[0]), text)

    def encoded(placeholder: re.Match[str]) -> str:
        before, after = outline[: placeholder.start()], outline[placeholder.end() :]
        return encode(_look_up(placeholder), before, after)

    return _PLACEHOLDER.sub(encoded, text)


def _encode_a_password(secret: str, before: str, after: str) -> str:
    """Only one that could pass for a host or a path, as fsspec's own clients decode none."""
    login = re.search(r"(\w+)://([^/?:]*:[^/?@]*)?\Z", before)
    if not (login and re.match(r"[^/?]*@", after)):
        return secret
    user, colon, password = ("", "", secret) if login[2] else secret.partition(":")
    if re.search("[/?#@]" if login[1].lower() in _FILE_SERVERS else "[/?#]", password):
        password = quote(password, "%" if "@" not in password and _is_encoded(password) else "")
    return user + colon + password


def _encode(secret: str, before: str, after: str) -> str:
    if not before or ("://" in secret and before.endswith((" ", ","))):
        return secret  # it begins a URL
    before = before.rpartition("://")[2]
    if not re.search("[/?]", before) and re.match(r"[^/?]*@", after):
        is_alone = not before and after.startswith("@")  # so it may be USER:PASSWORD
        parts = secret.split(":", 1) if is_alone else [secret]
        return ":".join(
            _escape(part, r"[][@/#?:;,\\\s]", "@" not in part and _is_encoded(part))
            for part in parts
        )
    if re.search(r"\?.*=[^&]*$", before):  # a parameter's value, which more of them may follow
        return _escape(secret, r"[#+;\s]|&(?![\w+:.-]+=)", _is_encoded(secret))
    return _escape(secret, "#", _is_encoded(secret)) if "/" in before else secret


def _escape(secret: str, unsafe: str, is_encoded: bool) -> str:
    unsafe = unsafe if is_encoded else f"%|{unsafe}"
    return re.sub(unsafe, lambda found: quote(found[0], safe=""), secret)


def _is_encoded(secret: str) -> bool:
    try:
        unquote(secret, errors="strict")
    except UnicodeDecodeError:
        return False
    return not re.search("%(?![0-9A-Fa-f]{2})", secret)


def _look_up(placeholder: re.Match[str]) -> str:
    is_block, name = placeholder.groups()
    if is_block:
        return str(load_block(f"secret/{name}").get())
    if value := os.environ.get(name, "").strip():  # one read from a file ends in a line break
        return value
    raise DriftguardError(f"the environment variable {name} is not set")


def load_block(slug: str) -> Any:
    def load() -> Any:
        with _loading:
            opt_out()
            from prefect.blocks.core import Block

            return Block.load(slug, _sync=True)  # type: ignore[call-arg]

    try:
        return within(BLOCK_SECONDS, load)
    except Exception as error:
        raise DriftguardError(
            f"the Prefect block {slug} could not be loaded ({type(error).__name__}); "
            "check its name with `prefect block ls`, and PREFECT_API_URL"
        ) from None


def describe_error(error: BaseException) -> str:
    """One line that is safe to log, store and send."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper repeats the whole query
    text = " ".join(str(cause).split())
    if not isinstance(cause, DriftguardError):
        text = f"{type(cause).__name__}: {text}"
    return public_name(text)[:1000]
