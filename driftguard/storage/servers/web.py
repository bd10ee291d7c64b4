"""HTTP. fsspec's client calls every failure a missing file, and knows no folders or times."""

import asyncio
import errno
import tempfile
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urljoin

import aiohttp
from fsspec.asyn import sync_wrapper
from fsspec.implementations.http import HTTPFileSystem

from driftguard.storage.ignored import is_visible
from driftguard.storage.servers.file_server import SECONDS_TO_ANSWER, Details

MAX_INDEX_BYTES = 64 * 2**20
_REQUESTS_AT_ONCE = 16
_SECONDS_PER_REQUEST = 3600  # for a server that never ends its answer


class WebServer(HTTPFileSystem):  # type: ignore[misc]
    def __init__(self, timeout: float = SECONDS_TO_ANSWER, **options: Any) -> None:
        wait = float(timeout)
        limits = aiohttp.ClientTimeout(_SECONDS_PER_REQUEST, sock_connect=wait, sock_read=wait)
        options["client_kwargs"] = {"timeout": limits} | (options.get("client_kwargs") or {})
        super().__init__(**options)

    async def _info(self, url: str, **_: Any) -> Details:
        # Not every server answers HEAD, and a signed URL is good for GET alone.
        with suppress(
            FileNotFoundError, aiohttp.ClientResponseError, aiohttp.ServerDisconnectedError
        ):
            details = await self._asked("HEAD", url)
            if details["size"] is not None or details["type"] == "directory":
                return details
        return await self._asked("GET", url)

    async def _ls(self, url: str, detail: bool = True, **_: Any) -> list[Any]:
        """What a server's index of a folder links to."""
        folder, turns = url.rstrip("/") + "/", asyncio.Semaphore(_REQUESTS_AT_ONCE)

        async def described(link: str) -> Details:
            # Ledgers hold the version that release 1.0 derived, which knew no size or time.
            listed = {"name": folder + link, "size": None, "version": "0.0-0"}
            if link.endswith("/"):
                return listed | {"type": "directory"}
            async with turns:
                with suppress(FileNotFoundError, PermissionError):  # reading it tells of that
                    return await self._info(folder + link) | {"version": listed["version"]}
            return listed | {"type": "file"}

        links = await self._links(folder)
        if not detail:
            return [folder + link for link in links]
        return await asyncio.gather(*map(described, links))

    info, ls = sync_wrapper(_info), sync_wrapper(_ls)

    def _open(self, path: str, mode: str = "rb", block_size: Any = None, **options: Any) -> Any:
        details = self.info(path)
        if block_size == 0 or details["size"] is None or details["ranges"]:
            return super()._open(path, mode, block_size, size=details["size"], **options)
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        self.get_file(path, copy)  # the server gives no part of a file, and readers seek
        copy.seek(0)
        return copy

    async def _asked(self, method: str, url: str) -> Details:
        async with await self._request(method, url) as answer:
            headers = answer.headers
            is_index = answer.content_type == "text/html" and answer.url.path.endswith("/")
            is_packed = headers.get("Content-Encoding", "identity") not in ("identity", "")
            details = {
                "name": url,
                "type": "directory" if is_index else "file",
                "size": None if is_packed else answer.content_length,
                "ETag": headers.get("ETag"),
                "ranges": headers.get("Accept-Ranges") == "bytes",
            }
        details["version"] = (details["ETag"] or "").strip('"') or f"0.0-{details['size'] or 0}"
        with suppress(ValueError):
            details["mtime"] = parsedate_to_datetime(headers.get("Last-Modified", ""))
        return details

    async def _request(self, method: str, url: str) -> Any:
        headers = self.kwargs.get("headers", {}) | {"Accept-Encoding": "identity"}
        session = await self.set_session()
        options = self.kwargs | {"headers": headers, "allow_redirects": True}
        answer = await session.request(method, self.encode_url(url), **options)
        if answer.status in (404, 410) or (answer.status == 403 and method == "GET"):
            answer.release()
            if answer.status == 403:
                raise PermissionError(errno.EACCES, "403 Forbidden")
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        answer.raise_for_status()
        return answer

    async def _links(self, folder: str) -> list[str]:
        page = bytearray()
        async with await self._request("GET", folder) as answer:
            async for piece in answer.content.iter_chunked(2**20):
                page += piece
                if len(page) > MAX_INDEX_BYTES:
                    raise OSError(f"its index is past the limit of {MAX_INDEX_BYTES >> 20} MiB")
            own = str(answer.url.with_user(None).with_query(None)).rstrip("/") + "/"
        parser = _Links()
        parser.feed(page.decode(errors="replace"))
        links: dict[str, str] = {}
        for href in parser.found:
            with suppress(ValueError):
                target = urljoin(own, href).partition("#")[0]
                *above, name = target.removesuffix("/").split("/")
                # Only what is right in the folder: not its parent, nor another way to sort it.
                if unquote("/".join(above) + "/") == unquote(own) and name and "?" not in name:
                    links[name] = name + "/" * target.endswith("/")
        return [link for name, link in links.items() if is_visible(unquote(name))]


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]
