"""What every page is made with: its templates, links and forms."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, ParamSpec
from urllib.parse import quote, unquote, urlencode

from fastapi import Depends, Request, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import HTMLResponse, RedirectResponse

from qanat.model import ids
from qanat.server.calling import Desk
from qanat.server.console import assets
from qanat.server.console.pacing import AGE_HEADER, Allowance
from qanat.server.console.wording import FILTERS, visible
from qanat.server.guards import MAX_BODY_BYTES
from qanat.service.access.callers import Caller, Need

P = ParamSpec("P")

ROOT = "/ui"
_NOTICE_COOKIE = "qanat_notice"
_MOST_NOTICE_CHARACTERS = 300
_MOST_FIELDS = 2000

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= FILTERS


class Page:
    """Templates have it as `page`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.desk: Desk = request.app.state.desk
        self.node = self.desk.node
        self.caller: Caller = request.scope["caller"]
        self.home = self.desk.settings.context_path or "/"
        self.is_fragment = "hx-request" in request.headers
        self.is_update = request.headers.get("hx-trigger") == "updater"
        """The page asks for itself again, and nobody has clicked."""
        self.notice = "" if self.is_fragment else unquote(request.cookies.get(_NOTICE_COOKIE, ""))
        self._allowance: Allowance = request.app.state.allowance

    def url(self, *parts: object, **query: object) -> str:
        """`url("jobs", 7, tab="log")`. Names go in the query, since a path cannot hold every one."""
        path = "".join(f"/{quote(str(part), safe='')}" for part in parts)
        given = {name: value for name, value in query.items() if value not in (None, "")}
        asked = f"?{urlencode(given, doseq=True, errors='backslashreplace')}" if given else ""
        return (self.desk.settings.context_path + ROOT + path if parts else self.home) + asked

    def here(self, **changes: object) -> str:
        """This page, with some of its query changed. None takes a key out."""
        query = {name: value for name, value in {**self.request.query_params, **changes}.items() if value is not None}
        return quote(self.request.scope["path"]) + (f"?{urlencode(query, errors='backslashreplace')}" if query else "")

    def asset(self, name: str) -> str:
        return self.desk.settings.context_path + ROOT + assets.PATHS[name]

    def may(self, need: str) -> bool:
        """Only so that no button is offered in vain. The route decides."""
        return self.caller.may(Need[need.upper()])

    def new_key(self) -> str:
        """An idempotency key for a form, so that sending it twice submits once."""
        return ids.new_key()

    @property
    def is_left_out(self) -> bool:
        """An update for which there is no time now."""
        return self.is_update and not self._allowance.admits(self.request.headers.get(AGE_HEADER, ""))

    def metered(self) -> AbstractContextManager[None]:
        """Around the work of each thread."""
        return self._allowance.spending() if self.is_update else nullcontext()

    async def show(
        self, template: str, load: Callable[P, Mapping[str, Any]], *args: P.args, **keywords: P.kwargs
    ) -> Response:
        """`load` reads the store, and gives the template's variables."""
        if self.is_left_out:
            return Response(status_code=204)

        def made() -> Response:
            with self.metered():
                return self.render(template, load(*args, **keywords))

        return await self.desk.read(made)

    def render(self, template: str, variables: Mapping[str, Any], status: int = 200) -> Response:
        html = _TEMPLATES.get_template(template).render(variables, page=self, zone=time.strftime("%Z"))
        response = HTMLResponse(visible(html), status)
        if self.notice:
            response.delete_cookie(_NOTICE_COOKIE, self.home)
        return response

    async def form(self) -> ImmutableMultiDict[str, str]:
        """Its text fields, with the line ends that were typed rather than those that a browser sends."""
        async with self.request.form(max_files=0, max_fields=_MOST_FIELDS, max_part_size=MAX_BODY_BYTES) as form:
            return ImmutableMultiDict([(name, str(text).replace("\r\n", "\n")) for name, text in form.multi_items()])

    def redirect(self, url: str, notice: str = "") -> Response:
        """After a form. The next page shows `notice` once."""
        response = RedirectResponse(url, 303)
        if notice:
            value = quote(notice[:_MOST_NOTICE_CHARACTERS], safe="", errors="backslashreplace")
            response.set_cookie(_NOTICE_COOKIE, value, max_age=30, path=self.home, httponly=True, samesite="strict")
        return response


async def _page(request: Request) -> Page:
    return Page(request)


ThePage = Annotated[Page, Depends(_page)]
