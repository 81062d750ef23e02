"""One job's page and its actions, and the log of a job or of a workflow's run."""

from fastapi import APIRouter

from qanat.server.console.job import actions, log, showing

router = APIRouter()
for part in (showing, actions, log):
    router.include_router(part.router)
