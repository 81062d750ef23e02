"""The editor, and the previews that it asks for."""

from fastapi import APIRouter

from qanat.server.console.submit import editor, previews

router = APIRouter()
router.include_router(editor.router)
router.include_router(previews.router)
