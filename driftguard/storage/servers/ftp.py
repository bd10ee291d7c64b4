"""FTP and FTPS. fsspec's client has one connection for all threads, and dates no file."""

import errno
import ftplib
import io
import posixpath
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from driftguard.storage.errors import LoginRefused
from driftguard.storage.servers.file_server import Connection, Details, FileServer

_FOLDER: Details = {"type": "directory", "size": 0}
_NOT_UNDERSTOOD = ("500", "502")


class FtpServer(FileServer):
    protocol = "ftp"

    def connect(self, host: str, password: str | None, options: dict[str, Any]) -> Connection:
        is_secure, timeout = bool(options.get("tls")), float(options["timeout"])
        # Latin-1 passes any bytes, so one name in an old encoding cannot fail its whole folder.
        client = (
            _SecureFtp(context=ssl.create_default_context(), encoding="latin-1")
            if is_secure
            else ftplib.FTP(encoding="latin-1")
        )
        try:
            client.connect(host, int(options.get("port", 21)), timeout)
            client.login(_sent(options.get("username") or ""), _sent(password or ""))
            if isinstance(client, ftplib.FTP_TLS):
                client.prot_p()
            with suppress(ftplib.error_perm):
                client.sendcmd("OPTS UTF8 ON")
        except BaseException as error:
            client.close()
            if isinstance(error, ftplib.error_perm):
                raise LoginRefused(f"the login was refused ({error})") from None
            raise
        return _FtpConnection(client)


class _SecureFtp(ftplib.FTP_TLS):
    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[Any, int | None]:
        """Servers want the data to go in the session that the login went in."""
        data, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        session = self.sock.session
        return self.context.wrap_socket(data, server_hostname=self.host, session=session), size


class _FtpConnection(Connection):
    def __init__(self, client: ftplib.FTP) -> None:
        self._client, self._has_mlsd = client, True

    def children(self, folder: str) -> dict[str, Details]:
        with self._about(folder):
            self._client.cwd(_sent(folder))  # as an argument, a name with * would be a pattern
            if self._has_mlsd:
                try:
                    return dict(self._described(folder))
                except ftplib.error_perm as error:
                    if not str(error).startswith(_NOT_UNDERSTOOD):
                        raise
                    self._has_mlsd = False
            names = self._names()
        self._client.voidcmd("TYPE I")
        return {name: self._file(posixpath.join(folder, name)) or _FOLDER for name in names}

    def details(self, path: str) -> Details:
        self._client.voidcmd("TYPE I")  # or SIZE is refused
        with suppress(ftplib.error_perm):
            self._client.cwd(_sent(path))
            return _FOLDER
        if file := self._file(path):
            return file
        raise FileNotFoundError(errno.ENOENT, "No such file or directory")

    def read(self, path: str, start: int, count: int | None) -> bytes:
        self._client.voidcmd("TYPE I")
        with self._about(path):
            with self._client.transfercmd(f"RETR {_sent(path)}", start or None) as data:
                with data.makefile("rb") as stream:
                    content = stream.read(count)
                    is_whole = count is None or not stream.read(1)
                if is_whole and isinstance(data, ssl.SSLSocket):
                    data.unwrap()
            with suppress(*(() if is_whole else [ftplib.error_temp])):  # 426: we hung up
                self._client.voidresp()
        return content

    def write(self, path: str, content: bytes) -> None:
        with _changing():
            self._client.storbinary(f"STOR {_sent(path)}", io.BytesIO(content))

    def replace(self, source: str, target: str) -> None:
        with _changing():
            self._client.rename(_sent(source), _sent(target))

    def make_folder(self, path: str) -> None:
        with _changing():
            self._client.mkd(_sent(path))

    def remove(self, path: str) -> None:
        with self._about(path):
            self._client.delete(_sent(path))

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _about(self, path: str) -> Iterator[None]:
        """550 stands both for what is missing and for what is forbidden."""
        try:
            yield
        except ftplib.error_perm as error:
            if not str(error).startswith("55"):
                raise
            with suppress(ftplib.error_perm):
                self._client.cwd(_sent(posixpath.dirname(path)))
                if path == "/" or posixpath.basename(path) in self._names():
                    raise PermissionError(errno.EACCES, "Permission denied") from None
            raise FileNotFoundError(errno.ENOENT, "No such file or directory") from None

    def _described(self, folder: str) -> Iterator[tuple[str, Details]]:
        for sent, facts in [*self._client.mlsd()]:
            name, kind = _received(sent), facts.get("type", "").lower()
            if kind == "file" and "size" in facts:
                yield name, _file_details(int(facts["size"]), facts.get("modify", ""))
            elif kind == "dir":
                yield name, _FOLDER
            elif kind not in ("cdir", "pdir"):  # a link
                with suppress(FileNotFoundError):
                    yield name, self.details(posixpath.join(folder, name))

    def _names(self) -> list[str]:
        """vsftpd and IIS have no MLSD, and LIST gives times only to the minute or the day."""
        try:
            return [_received(name).rpartition("/")[2] for name in self._client.nlst()]
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if "no files" not in str(error).lower():  # as some call an empty folder
                raise
            return []

    def _file(self, path: str) -> Details | None:
        size, stamp = None, ""
        with suppress(ftplib.error_perm):
            size = self._client.size(_sent(path))
            stamp = self._client.sendcmd(f"MDTM {_sent(path)}")[4:]
        return None if size is None else _file_details(size, stamp)


@contextmanager
def _changing() -> Iterator[None]:
    try:
        yield
    except ftplib.error_perm as error:
        raise PermissionError(errno.EACCES, str(error)) from None


def _file_details(size: int, stamp: str) -> Details:
    # Ledgers hold the version that release 1.0 derived, which knew no time.
    details: Details = {"type": "file", "size": size, "version": f"0.0-{size}"}
    with suppress(ValueError):
        details["mtime"] = datetime.strptime(stamp[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return details


def _sent(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


def _received(text: str) -> str:
    return text.encode("latin-1").decode(errors="surrogateescape")
