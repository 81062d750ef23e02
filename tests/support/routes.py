"""Every route of a server, as its own code has them."""

import re

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from qanat.server.app import add_routes


def every_route(filling):
    """Methods and paths, with `filling` for each parameter."""
    add_routes(app := FastAPI(docs_url=None, redoc_url=None), "")
    routes = iter_route_contexts(app.routes)
    return sorted({(method, re.sub("{.*?}", filling, route.path)) for route in routes for method in route.methods})
