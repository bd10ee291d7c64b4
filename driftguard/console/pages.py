"""The fleet, a segment and an incident."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from driftguard.console import facts
from driftguard.console.access import Access, matches
from driftguard.console.guard import Fields
from driftguard.console.rendering import page, redirect
from driftguard.console.site import Site
from driftguard.monitoring.ledger.state_folder import exists
from driftguard.monitoring.links import segment_path

_SIGNED_IN_SECONDS = 30 * 24 * 3600
_LARGEST = 2**31 - 1  # that PostgreSQL compares with an integer column

router = APIRouter()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
Number = Annotated[int, Path(ge=1, le=_LARGEST)]
Optional = Annotated[int | None, Query(ge=1, le=_LARGEST)]
Name = Annotated[str, Query(pattern=r"^[^\x00]*$")]


@router.get("/")
def fleet(request: Request, site: TheSite) -> Response:
    return page(request, "fleet.html", fleet=facts.Fleet.read(site), monitors=site.config.monitors)


@router.get("/segment")
def segment(
    request: Request,
    site: TheSite,
    monitor: Name,
    segment: Name = "",
    before: Optional = None,
    done: Optional = None,
) -> Response:
    shown = facts.Segment.read(site, monitor, segment, before)
    return page(request, "segment.html", segment=shown, before=before, done=done)


@router.get("/segment/{monitor}")
def segment_shortcut(request: Request, monitor: str, segment: Name = "") -> Response:
    return redirect(request, segment_path(monitor, segment))


@router.get("/incidents/{number}")
def incident(request: Request, site: TheSite, number: Number, done: Optional = None) -> Response:
    shown = facts.Incident.read(site, number)
    stored = []
    if shown.windows and shown.monitor.keep_pixels:
        folder, window = site.folder(shown.monitor.name), shown.windows[0].number
        stored = [
            name for name in ("before", "before-crop") if exists(folder.picture(window, name))
        ]
    return page(request, "incident.html", incident=shown, stored=stored, done=done)


@router.post("/sign-in")
def sign_in(request: Request, fields: Fields) -> Response:
    access: Access = request.app.state.site.access
    wanted = fields.get("wanted", "").lstrip("./\\")
    if not matches(fields.get("token", "").strip(), access.token):
        return page(request, "sign_in.html", 401, wanted=wanted, wrong=True)
    response = redirect(request, wanted)
    response.set_cookie(
        access.cookie_name,
        access.cookie,
        max_age=_SIGNED_IN_SECONDS,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",  # a link in an alert is followed from another site
    )
    return response
