"""Pictures from a camera's HTTP snapshot address, or from its Motion JPEG stream."""

import logging
import re
import ssl
import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache, partial
from typing import TYPE_CHECKING

from driftguard.images.cameras import addresses
from driftguard.images.cameras.addresses import Address, IsAPage, Silent
from driftguard.storage.deadline import within

if TYPE_CHECKING:
    import httpx

MAX_SNAPSHOT_BYTES = 64 * 2**20

_asking_a_camera = ContextVar("asking_a_camera", default=False)
_START_OF_JPEG = b"\xff\xd8\xff"
_MAX_PREAMBLE_BYTES = 4096
_BOUNDARY = re.compile(r'boundary="?-*([^";\s]+)')


def pictures(address: Address, count: int, step: float) -> Iterator[bytes]:
    start = time.monotonic()
    for number in range(count):
        time.sleep(max(0, start + number * step - time.monotonic()))
        try:
            yield within(addresses.SECONDS_PER_PICTURE, partial(_picture, address))
        except TimeoutError:
            raise _too_slow() from None


def _picture(address: Address) -> bytes:
    import httpx

    logging.getLogger("httpx").addFilter(_is_not_ours)
    _asking_a_camera.set(True)  # in this thread, which ends with the request
    deadline = time.monotonic() + addresses.SECONDS_PER_PICTURE
    client = httpx.Client(
        headers={"Cache-Control": "no-cache", "Accept-Encoding": "identity"},
        timeout=addresses.SECONDS_TO_ANSWER,
        verify=_trusted(),
        follow_redirects=True,
        trust_env=False,
    )
    try:
        with client:
            response = _answer(client, address)
            if response.status_code in (401, 403):
                raise address.turned_away()
            if not response.is_success:
                raise Silent(f"it answers with the status {response.status_code}")
            return _content(response, deadline)
    except httpx.TimeoutException:
        raise Silent(f"it has sent nothing for {addresses.SECONDS_TO_ANSWER:g} seconds") from None
    except httpx.ConnectError as error:
        raise Silent(str(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:  # whose text may quote the URL
        raise Silent(f"its answer is broken ({type(error).__name__})") from None


def _answer(client: "httpx.Client", address: Address) -> "httpx.Response":
    """Most cameras ask for Digest, and then the password never crosses the network."""
    import httpx

    request = partial(client.build_request, "GET", address.bare)
    if not address.login:
        return client.send(request(), stream=True)
    response = client.send(request(), stream=True, auth=httpx.DigestAuth(*address.login))
    asks_for_digest = "digest" in response.headers.get("www-authenticate", "").lower()
    if response.status_code not in (401, 403) or asks_for_digest:
        return response
    response.close()
    return client.send(request(), stream=True, auth=address.login)


def _content(response: "httpx.Response", deadline: float) -> bytes:
    kind = response.headers.get("content-type", "")
    boundary = _BOUNDARY.search(kind) if kind.lower().startswith("multipart/") else None
    delimiter = boundary and re.compile(rb"\n-*" + re.escape(boundary[1].encode()))
    content = bytearray()
    for piece in response.iter_bytes():
        searched = len(content) - _MAX_PREAMBLE_BYTES
        content += piece
        start = content.find(_START_OF_JPEG, 0, _MAX_PREAMBLE_BYTES)
        if delimiter and start >= 0 and (end := delimiter.search(content, max(start, searched))):
            return bytes(content[start : end.start()].removesuffix(b"\r"))
        if len(content) > MAX_SNAPSHOT_BYTES:
            raise Silent(f"its answer is past the limit of {MAX_SNAPSHOT_BYTES >> 20} MiB")
        if time.monotonic() > deadline:
            raise _too_slow()
    if "html" in kind.lower() and content.lstrip()[:1] == b"<":
        raise IsAPage
    return bytes(content)


@cache
def _trusted() -> ssl.SSLContext:
    """The system's authorities, or those in SSL_CERT_FILE."""
    return ssl.create_default_context()


def _too_slow() -> Silent:
    return Silent(f"a picture takes it more than {addresses.SECONDS_PER_PICTURE:g} seconds")


def _is_not_ours(record: logging.LogRecord) -> bool:
    """httpx logs each request's URL, and some makes take the password in its query."""
    return not _asking_a_camera.get()
