"""The console's style sheets, scripts and icon. They need no login, since the login page has them too."""

from __future__ import annotations

import hashlib
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

from qanat.server.access.needs import needs
from qanat.service.access.callers import Need

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable"}
_CONTENTS = {
    file.name: file.read_bytes()
    for file in files(__package__).joinpath("static").iterdir()
    if PurePath(file.name).suffix in _TYPES
}
PATHS = {name: f"/static/{hashlib.sha256(content).hexdigest()[:10]}/{name}" for name, content in _CONTENTS.items()}
"""Each changes with its content, so a browser keeps them and never holds an old one."""

router = APIRouter()


@needs(Need.NOTHING)
async def asset(request: Request) -> Response:
    name = PurePath(request.scope["path"])
    return Response(_CONTENTS[name.name], media_type=_TYPES[name.suffix], headers=_FOR_GOOD)


for _path in PATHS.values():
    router.add_api_route(_path, asset)
