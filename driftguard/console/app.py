"""The routes put together, and what each kind of failure looks like."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from driftguard.console import acting, api, files, pages
from driftguard.console.guard import guard
from driftguard.console.rendering import compile_templates, page
from driftguard.console.site import NotFound, Site
from driftguard.errors import DriftguardError
from driftguard.monitoring.config.secrets import describe_error


def create_app(site: Site) -> FastAPI:
    # FastAPI's own docs load scripts from other hosts, and its redirects know of no prefix.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.middleware("http")(guard)
    for module in (pages, acting, files, api):
        app.include_router(module.router)
    for kind in (NotFound, RequestValidationError, HTTPException, DriftguardError, DBAPIError):
        app.add_exception_handler(kind, _failure)
    compile_templates()
    return app


def _failure(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, NotFound):
        status, message = 404, str(error)
    elif isinstance(error, HTTPException) and error.status_code != 404:
        status, message = error.status_code, error.detail
    elif isinstance(error, HTTPException | RequestValidationError):
        status, message = 404, "There is no such page."
    elif path == "/health":  # which anyone may ask
        status, message = 503, "The ledger is out of reach."
    else:
        status, message = 503, f"The ledger or the state is out of reach: {describe_error(error)}"
    if path.startswith(("/api/", "/health", "/metrics")):
        return JSONResponse({"error": message}, status)
    return page(request, "failure.html", status, message=message, code=status)
