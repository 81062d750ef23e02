"""A refusal as a page."""

from __future__ import annotations

import re

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from qanat.server.console.page import ROOT, Page
from qanat.server.replies import Refusal

_TITLES = {
    403: "This is not allowed",
    404: "There is nothing here",
    409: "This cannot be done now",
    413: "This is too large",
    429: "Try again later",
    500: "Something has gone wrong",
    503: "The store does not answer",
}
_ORIGIN = re.compile("^https?://[^/]*")
_OF_WORKFLOWS = re.compile("/(workflow|runs|backfills)")
_RETRY_SECONDS = 5
_FIX = "\n  fix: "


def is_for_console(request: Request) -> bool:
    path, context_path = request.scope["path"], request.app.state.desk.settings.context_path
    return path in ("/", context_path) or f"{path}/".startswith(f"{context_path}{ROOT}/")


def refusal_page(request: Request, refusal: Refusal) -> Response:
    page = Page(request)
    if refusal.status == 401:
        return _to_login(page, refusal)
    cause, _, fix = refusal.message.partition(_FIX)
    back = _ORIGIN.sub("", request.headers.get("referer", ""))
    tries_again = refusal.status == 503 and request.method == "GET"
    variables = {
        "status": refusal.status,
        "title": _TITLES.get(refusal.status, "This request is wrong"),
        "cause": cause,
        "fix": fix,
        "is_about_a_job": not _OF_WORKFLOWS.match(request.scope["path"].partition(ROOT)[2]),
        "tries_again": tries_again,
        "back": own_url(page, back) if back else None,
    }
    response = page.render("refusal.html", variables, refusal.status)
    response.headers.update(refusal.headers or {})
    if tries_again:
        response.headers["Refresh"] = str(_RETRY_SECONDS)
    return response


def wrong_address(error: RequestValidationError) -> Refusal:
    """For someone who has mistyped a link, rather than for a programmer."""
    problem = error.errors()[0]
    place, name = problem["loc"][0], problem["loc"][-1]
    if place == "path":
        return Refusal(404, "What this address has for an id is not one.")
    cause = f"This address lacks `{name}`." if problem["type"] == "missing" else f"This address has a wrong `{name}`."
    return Refusal(400, f"{cause}{_FIX}check that the link was copied whole")


def own_url(page: Page, url: str) -> str:
    """Or else the first page, so that no link of ours leads to another site."""
    is_own = url.startswith(f"{page.desk.settings.context_path}{ROOT}/") and url.isascii() and url.isprintable()
    return url if is_own else page.home


def _to_login(page: Page, refusal: Refusal) -> Response:
    """A browser is spared its own password dialog."""
    request = page.request
    if page.is_fragment:
        return Response(headers={"HX-Refresh": "true"})
    if "text/html" not in request.headers.get("accept", ""):
        return refusal.reply()
    is_worth_returning = request.method == "GET" and request.scope["path"] != page.home
    return page.redirect(page.url("login", next=page.here() if is_worth_returning else None))
