"""The reference of connectors."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Response

from qanat.server.console.page import ThePage
from qanat.service import catalogue

_MOST_QUERY_CHARACTERS = 200

router = APIRouter()


@router.get("/connectors")
async def connectors(page: ThePage, query: Annotated[str, Query(alias="q")] = "") -> Response:
    query = query[:_MOST_QUERY_CHARACTERS]
    found = await page.desk.compute(
        catalogue.search, query
    )  # The first look imports every model, and is no store call.
    return await page.show("connectors.html", dict, query=query, found=found)


@router.get("/connector")
async def connector(page: ThePage, role: str = "", name: str = "") -> Response:
    return await page.show("connector.html", dict, entry=await page.desk.compute(catalogue.find, role, name))
