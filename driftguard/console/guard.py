"""What every request passes before it reaches a route, and what every response carries."""

from collections.abc import Awaitable, Callable
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse

from driftguard.console.access import Access, matches
from driftguard.console.rendering import page

MAX_FORM_BYTES = 16_384
_OPEN_TO_ALL = ("/health", "/sign-in")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    await run_in_threadpool(request.app.state.site.reload)
    response = _refusal(request) or await route(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _refusal(request: Request) -> Response | None:
    access: Access = request.app.state.site.access
    headers, scope = request.headers, request.scope
    if not access.knows_host(headers.get("host", "")):
        return PlainTextResponse("Unknown host. Set `console_url` to the address in use.", 400)
    # A proxy may strip its prefix or leave it. Links are relative, and so serve either way.
    if access.prefix and scope["path"] == access.prefix:
        return RedirectResponse(f"{access.prefix}/")
    if access.prefix and scope["path"].startswith(f"{access.prefix}/"):
        scope["path"] = scope["path"].removeprefix(access.prefix)
    if request.method not in ("GET", "HEAD") and _is_from_another_site(request, access):
        return PlainTextResponse("Another site cannot act on this console.", 403)
    credentials = headers.get("authorization", ""), request.cookies.get(access.cookie_name, "")
    if scope["path"] in _OPEN_TO_ALL or access.admits(*credentials):
        return None
    if "text/html" in headers.get("accept", ""):
        wanted = scope["path"].lstrip("/") if request.method == "GET" else ""
        query = f"?{request.url.query}" if request.url.query else ""
        response = page(request, "sign_in.html", 401, wanted=wanted + query, wrong=False)
    else:
        response = JSONResponse({"error": "Send the console's token as a bearer token."}, 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _is_from_another_site(request: Request, access: Access) -> bool:
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        return site != "same-origin"
    return "origin" in headers and not access.knows_origin(headers["origin"], headers["host"])


async def _fields(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_FORM_BYTES:
            raise HTTPException(413, f"A form holds at most {MAX_FORM_BYTES:,} bytes.")
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


Fields = Annotated[dict[str, str], Depends(_fields)]


def _own_fields(request: Request, fields: Fields) -> dict[str, str]:
    """Only a page that this console served holds the key."""
    if not matches(fields.get("key", ""), request.app.state.site.access.form_key):
        raise HTTPException(403, "That page is out of date. Go back, reload it and try again.")
    return fields


Form = Annotated[dict[str, str], Depends(_own_fields)]
