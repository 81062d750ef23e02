"""Workers, pools, connections and alerts."""

from fastapi import APIRouter

from qanat.server.console.cluster import alerts, connections, pools, workers

router = APIRouter()
for _part in (workers, pools, connections, alerts):
    router.include_router(_part.router)
