"""Workflows and their runs."""

from fastapi import APIRouter

from qanat.server.console.workflows import backfill, listing, operations, run, starting, workflow

router = APIRouter()
for _part in (listing, workflow, starting, backfill, run, operations):
    router.include_router(_part.router)
