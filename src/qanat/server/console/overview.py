"""The first page: what needs attention, and then how things stand."""

from fastapi import Response

from qanat.server.console.page import ThePage


async def overview(page: ThePage) -> Response:
    return await page.show("layout.html", dict)
