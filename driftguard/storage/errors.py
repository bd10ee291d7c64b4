"""What can go wrong with a store, in words that are safe to show."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.storage.names import is_url, public_name

_OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class StorageUnavailable(DriftguardError, ConnectionError):
    """The store failed, not one file in it: nothing is skipped, and a later try may work."""


class LoginRefused(ConnectionError):
    """No PermissionError, which would stand for one file."""


class NoSuchFile(DriftguardError, FileNotFoundError):
    """No file is at the location."""


class IsAFolder(NoSuchFile):
    """A folder is where a file should be."""


class UnusableFile(Exception):
    """A fault of one file, while its store is sound."""


def s3_error_code(error: BaseException) -> str:
    return str(getattr(error.__cause__, "response", {}).get("Error", {}).get("Code", ""))


def is_denial(error: BaseException) -> bool:
    """Of one file or folder. s3fs raises the same type for a wrong or expired key."""
    code = s3_error_code(error)
    return code.startswith("KMS.") or (
        isinstance(error, PermissionError) and code in ("", "AccessDenied")
    )


def disk_fault(error: BaseException) -> str | None:
    """What a disk or a mount says of one path, such as a bad sector or a stale handle."""
    if isinstance(error, OSError) and error.errno not in _OUR_OWN_LIMITS:
        return error.strerror
    return None


@contextmanager
def reaching(name: str, to: str = "read") -> Iterator[None]:
    """Turn what a store raises into a message. The original may quote a URL, so it is dropped."""
    try:
        yield
    except (DriftguardError, UnusableFile, MemoryError):
        raise
    except Exception as error:  # every fsspec backend has exception types of its own
        if isinstance(error, IsADirectoryError):
            raise IsAFolder(f"{name} is a folder, not a file.") from None
        if isinstance(error, FileNotFoundError) and to == "read":
            raise NoSuchFile(f"{name} does not exist.") from None
        cause = _cause_of(error)
        is_refusal = isinstance(error, PermissionError | LoginRefused) or _status(error) in (
            401,
            403,
        )
        if is_refusal and is_url(name):
            cause = f"{cause.rstrip('.')}. Check the credentials and what they allow."
        raise StorageUnavailable(f"Cannot {to} {name}: {cause}") from None


def _status(error: BaseException) -> Any:
    """Of an HTTP answer."""
    return getattr(error, "status", None) or getattr(error, "status_code", None)


def _cause_of(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    if isinstance(error, EOFError):
        return "the server closed the connection"
    if hasattr(error, "request_info"):  # aiohttp's, whose text is mostly the URL
        return f"{_status(error)} {getattr(error, 'message', '')}".strip()
    if getattr(error, "errno", None) == errno.ECONNREFUSED:
        return os.strerror(errno.ECONNREFUSED)
    return public_name(getattr(error, "strerror", None) or str(error)) or type(error).__name__
