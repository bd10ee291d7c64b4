"""SFTP. fsspec's client has one connection for all threads, and checks no host's key."""

import errno
import logging
import posixpath
import stat
from contextlib import suppress
from typing import Any

from driftguard.storage.errors import LoginRefused
from driftguard.storage.servers.file_server import Connection, Details, FileServer

# It logs a traceback for what it then raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class SftpServer(FileServer):
    protocol = ("sftp", "ssh")

    def connect(self, host: str, password: str | None, options: dict[str, Any]) -> Connection:
        import paramiko

        client, timeout = paramiko.SSHClient(), float(options.pop("timeout"))
        client.load_system_host_keys()
        if options.pop("host_key_policy", None) != "reject":
            client.set_missing_host_key_policy(paramiko.AutoAddPolicy)
        waits = ("timeout", "banner_timeout", "auth_timeout", "channel_timeout")
        keys = dict.fromkeys(("look_for_keys", "allow_agent"), password is None)
        try:
            client.connect(
                host, password=password, **dict.fromkeys(waits, timeout) | keys | options
            )
            return _SftpConnection(client, timeout)
        except BaseException as error:
            client.close()
            raise _in_plain_words(error) from None


def _in_plain_words(error: BaseException) -> BaseException:
    import paramiko

    if isinstance(error, paramiko.BadHostKeyException):
        return ConnectionError("its host key is not the one in ~/.ssh/known_hosts")
    if isinstance(error, paramiko.AuthenticationException) or "No authentication" in str(error):
        return LoginRefused("the login was refused")
    if isinstance(error, paramiko.ssh_exception.NoValidConnectionsError):
        return ConnectionError(next(iter(error.errors.values())).strerror)
    if "No existing session" in str(error) or "protocol banner" in str(error):
        return ConnectionError("the server did not answer in time, or does not speak SSH")
    return error


class _SftpConnection(Connection):
    def __init__(self, client: Any, timeout: float) -> None:
        self._client, self._sftp = client, client.open_sftp()
        self._sftp.get_channel().settimeout(timeout)

    def children(self, folder: str) -> dict[str, Details]:
        try:
            entries = self._sftp.listdir_attr(folder)
        except UnicodeDecodeError as error:
            raise OSError(f"the name {error.object!r} is not UTF-8: rename that file") from None
        found = {}
        for entry in entries:
            if not stat.S_ISLNK(entry.st_mode or 0):
                found[entry.filename] = _details(entry)
            elif self._leads_elsewhere(path := posixpath.join(folder, entry.filename)):
                with suppress(FileNotFoundError, PermissionError):
                    found[entry.filename] = self.details(path)
        return found

    def details(self, path: str) -> Details:
        return _details(self._sftp.stat(path))

    def read(self, path: str, start: int, count: int | None) -> bytes:
        status = self._sftp.stat(path)
        if not stat.S_ISREG(status.st_mode):  # a pipe would never answer
            raise IsADirectoryError(errno.EISDIR, "Not a regular file")
        left = max(0, status.st_size - start)
        count = left if count is None else min(count, left)
        with self._sftp.open(path, "rb") as file:
            return b"".join(file.readv([(start, count)])) if count > 0 else b""

    def write(self, path: str, content: bytes) -> None:
        with self._sftp.open(path, "wb") as file:
            file.write(content)

    def replace(self, source: str, target: str) -> None:
        self._sftp.posix_rename(source, target)

    def make_folder(self, path: str) -> None:
        self._sftp.mkdir(path)

    def remove(self, path: str) -> None:
        self._sftp.remove(path)

    def close(self) -> None:
        self._client.close()

    def _leads_elsewhere(self, link: str) -> bool:
        """Not into its own folder, as `latest` does, nor back above it."""
        try:
            target = self._sftp.normalize(link).rstrip("/") + "/"
        except FileNotFoundError:
            return False
        folder = self._sftp.normalize(posixpath.dirname(link)).rstrip("/") + "/"
        return not (target.startswith(folder) or folder.startswith(target))


def _details(status: Any) -> Details:
    kind = "directory" if stat.S_ISDIR(status.st_mode or 0) else "file"
    return {"type": kind, "size": status.st_size, "mtime": status.st_mtime}
