"""`/encrypt-config`: the one route whose reply holds secrets, and only those that its request brought."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Request, Response

from qanat.jobfile.reading import Format
from qanat.jobfile.tree import to_json_text
from qanat.plan.encoding import encoded_job
from qanat.server.access.needs import needs
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.server.seatunnel.arguments import body_schema, body_text
from qanat.server.seatunnel.submissions import read_document
from qanat.service.access.callers import Need

router = APIRouter()


@router.post("/encrypt-config", response_model=dict[str, Any], openapi_extra=body_schema({"type": "object"}))
@needs(Need.READ, is_audited=False)
async def encrypt_config(request: Request, desk: TheDesk) -> Response:
    """The same JSON job, with its credentials encoded as its `shade.identifier` asks."""
    return Response(await desk.compute(_encoded, await request.body()), media_type=Reply.media_type)


def _encoded(body: bytes) -> str:
    return to_json_text(encoded_job(read_document(body_text(body), Format.JSON)))
