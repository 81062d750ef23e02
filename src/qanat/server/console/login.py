"""Logging in and out."""

from __future__ import annotations

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from qanat.server.access.needs import needs
from qanat.server.access.porter import COOKIE, SESSION_SECONDS, Claim, ThePorter
from qanat.server.console.page import Page, ThePage
from qanat.server.console.refusals import own_url
from qanat.server.replies import Refusal
from qanat.service.access.callers import Need

PATH = "/login"
_MOST_FORM_BYTES = 8192
"""Anyone may send this form."""

Next = Annotated[str, Query(alias="next")]

router = APIRouter()


@router.get(PATH)
@needs(Need.NOTHING)
async def login_page(page: ThePage, then: Next = "") -> Response:
    return page.redirect(own_url(page, then)) if page.caller.role else _form(page)


@router.post(PATH)
@needs(Need.NOTHING, is_audited=False)
async def log_in(page: ThePage, porter: ThePorter, then: Next = "") -> Response:
    if int(page.request.headers.get("content-length", _MOST_FORM_BYTES + 1)) > _MOST_FORM_BYTES:
        raise Refusal(413, "No password is as long as this.")
    form = await page.form()
    if not porter.is_guarded:
        return page.redirect(own_url(page, then))
    user, password = form.get("user", "").strip(), form.get("password", "")
    try:
        found = await porter.log_in(Claim(user, password if user else password.strip()), page.caller.origin)
    except Refusal as refusal:
        response = _form(page, refusal.message, refusal.status)
        response.headers.update(refusal.headers or {})
        return response
    if found is None:
        return _form(page, "That was not accepted. It is mistyped, or has expired or been revoked.", 400)
    caller, secret, session = found
    await page.desk.write(page.node.store.access.add_session, session, time.time())
    caller.done.append(("log in", ""))
    page.request.scope["caller"] = caller
    response = page.redirect(own_url(page, then))
    # Behind a proxy that speaks HTTPS, only the form's origin says so.
    is_secure = page.request.scope["scheme"] == "https" or page.request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, secret, SESSION_SECONDS, path=page.home, secure=is_secure, httponly=True)
    return response


@router.post("/logout")
@needs(Need.READ, is_audited=False)
async def log_out(page: ThePage, porter: ThePorter) -> Response:
    if page.caller.session:
        await page.desk.write(page.node.store.access.end_session, page.caller.session)
        await porter.register.as_of(time.monotonic())
        page.caller.done.append(("log out", ""))
    response = page.redirect(page.url("login"))
    response.delete_cookie(COOKIE, page.home)
    return response


def _form(page: Page, problem: str = "", status: int = 200) -> Response:
    has_account = page.desk.settings.credentials is not None
    return page.render("login.html", {"problem": problem, "has_account": has_account}, status)
