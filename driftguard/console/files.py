"""Reports and pictures. A location comes from a row of the ledger, and never from a request."""

import re
from functools import lru_cache
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import tuple_

from driftguard.console.pages import Number, TheSite
from driftguard.console.rendering import fragment
from driftguard.console.site import NotFound
from driftguard.monitoring.ledger.incident_windows import incident_of
from driftguard.monitoring.ledger.queries import newest_windows
from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.monitoring.ledger.state_folder import Picture
from driftguard.monitoring.pictures import read_picture
from driftguard.storage.errors import NoSuchFile
from driftguard.storage.files import read_bytes

_PIXELS = re.compile(r"data:image/(?:jpeg|png|webp);base64,[\w+/=]*")
_NO_PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 120"><text x="80" y="64" '
    'font-family="sans-serif" font-size="12" text-anchor="middle" fill="#888">'
    "No picture</text></svg>"
)

router = APIRouter()


@router.get("/reports/{monitor}/{number}.html")
def report(request: Request, site: TheSite, monitor: str, number: Number) -> Response:
    with site.ledger.reading() as session:
        window = site.window(session, monitor, number)
        position, here = tuple_(WindowRow.end_time, WindowRow.number), (window.end_time, number)
        others = newest_windows(monitor, window.segment).limit(1)
        oldest_first = others.order_by(None).order_by(WindowRow.end_time, WindowRow.number)
        neighbours = {
            "earlier": session.scalar(others.where(position < here)),
            "later": session.scalar(oldest_first.where(position > here)),
            "incident": incident_of(session, window),
        }
    try:
        stored = read_bytes(site.folder(monitor).report(number)).decode()
    except NoSuchFile:
        raise NotFound(f"The report of window {number} is not written yet, or is gone.") from None
    if not site.monitor(monitor).keep_pixels:  # it may have been written before that was set
        stored = _PIXELS.sub("data:,", stored)
    navigation = fragment(request, "report_links.html", window=window, **neighbours)
    return HTMLResponse(stored.replace("<body>", f"<body>\n{navigation}", 1))


@router.get("/pictures/{monitor}/{number}/{name}")
def picture(
    site: TheSite, monitor: str, number: Number, name: Picture | Literal["latest"]
) -> Response:
    with site.ledger.reading() as session:
        window = site.window(session, monitor, number)
    folder = site.folder(monitor)
    content = None if name == "latest" else read_picture(folder, number, name)
    if content is None and name in ("latest", "after") and site.monitor(monitor).keep_pixels:
        content = _last_preview(folder.scores(number), window.judged)
    if content is None:
        return Response(_NO_PICTURE, media_type="image/svg+xml")
    kind = "image/png" if name.endswith("crop") else "image/jpeg"
    return Response(content, media_type=kind, headers={"Cache-Control": "private, max-age=300"})


@lru_cache(maxsize=2048)
def _last_preview(scores: str, _judged: object) -> bytes | None:
    """Read without `Scores`, which loads torch. A new ledger gives old numbers to new windows."""
    try:
        file = pq.ParquetFile(pa.BufferReader(read_bytes(scores)))
        previews = file.read(["preview"], use_threads=False)["preview"].drop_null()
    except ConnectionError:  # which is not to be remembered
        raise
    except (OSError, KeyError, pa.ArrowException):
        return None
    return bytes(previews[-1].as_py()) if len(previews) else None
