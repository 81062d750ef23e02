"""A refusal as a page."""

from __future__ import annotations

import re

from fastapi import Request, Response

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
    variables = {
        "status": refusal.status,
        "title": _TITLES.get(refusal.status, "This request is wrong"),
        "cause": cause,
        "fix": fix,
        "back": own_url(page, back) if back else None,
    }
    response = page.render("refusal.html", variables, refusal.status)
    response.headers.update(refusal.headers or {})
    return response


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
