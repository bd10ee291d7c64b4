"""Which client opens a URL."""

import re
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import fsspec
from fsspec import AbstractFileSystem

from driftguard.errors import DriftguardError
from driftguard.storage.logins import login_in
from driftguard.storage.names import has_password, public_name
from driftguard.storage.servers.ftp import FtpServer
from driftguard.storage.servers.sftp import SftpServer

PARALLEL_DOWNLOADS = 32
_EXTRAS = {
    **dict.fromkeys(("s3", "s3a"), ("S3", "s3")),
    **dict.fromkeys(("sftp", "ssh"), ("SFTP", "sftp")),
    **dict.fromkeys(("gs", "gcs"), ("Google Cloud Storage", "gcs")),
    **dict.fromkeys(("az", "abfs", "abfss"), ("Azure Blob Storage", "azure")),
}


def open_url(url: str) -> tuple[AbstractFileSystem, str]:
    """The client, and the path to give it."""
    scheme = url.partition("://")[0].lower()
    try:
        if scheme in ("s3", "s3a"):
            return _s3(url)
        if scheme in ("ftp", "ftps", "sftp", "ssh"):
            return _file_server(scheme, url)
        if scheme in ("http", "https"):
            return _web_server(url)
        filesystem, path = fsspec.url_to_fs(url, use_listings_cache=False)
        return filesystem, path
    except DriftguardError:
        raise
    except (ImportError, ValueError) as error:
        cause = public_name(str(error))
        if isinstance(error, ImportError) and scheme in _EXTRAS:
            store, extra = _EXTRAS[scheme]
            cause = f"{store} needs the '{extra}' extra: pip install '.[{extra}]' "
            cause += "in driftguard's checkout"
        raise DriftguardError(f"Cannot open {public_name(url)}: {cause}") from None


def _s3(url: str) -> tuple[AbstractFileSystem, str]:
    if has_password(url):
        raise DriftguardError(
            f"{public_name(url)}: an S3 URL cannot carry keys. "
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
        )
    # By default s3fs has 10 connections, and asks for every file's size before it reads it.
    configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    pool = {"max_pool_connections": PARALLEL_DOWNLOADS} | configured
    options = {"max_concurrency": 1, "config_kwargs": pool, "use_listings_cache": False}
    # fsspec would take "::" within a key for a chain of URLs.
    return fsspec.url_to_fs("s3://", **options)[0], url.partition("://")[2].rstrip("/")


def _file_server(scheme: str, url: str) -> tuple[AbstractFileSystem, str]:
    user, password, rest = _parts(url)
    server, _, path = rest.partition("/")
    address = urlsplit(f"//{server}")
    if not address.hostname:
        raise ValueError("it names no host")
    given = {"username": user and unquote(user), "password": password, "port": address.port}
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    if scheme in ("sftp", "ssh") and not find_spec("paramiko"):
        raise ImportError
    kind = FtpServer if scheme.startswith("ftp") else SftpServer
    options |= {"tls": True} if scheme == "ftps" else {}
    return kind(address.hostname, **options), "/" + path.strip("/")


def _web_server(url: str) -> tuple[AbstractFileSystem, str]:
    from driftguard.storage.servers.web import WebServer

    if has_password(url):
        user, password, rest = _parts(url)
        login = ":".join(quote(part or "", safe="%") for part in (user, password))
        url = f"{url.partition('://')[0]}://{login}@{rest}"
    return WebServer(), url


def _parts(url: str) -> tuple[str | None, str | None, str]:
    """The user, the password, and all from the host on."""
    start = url.index("://") + 3
    if not (login := login_in(url, start)):
        user = re.match("([^/]*)@", url[start:])
        return (user[1], None, url[start + user.end() :]) if user else (None, None, url[start:])
    if not login.is_clear:
        raise ValueError(
            "it is not clear which @ ends the password. Write each @ in the password as %40, "
            "or give the host its port, as in host:21"
        )
    user_name, _, password = url[start : login.end - 1].partition(":")
    return user_name, password, url[login.end :]
