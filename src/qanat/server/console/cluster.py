"""Workers, pools and connections."""

from fastapi import APIRouter

router = APIRouter()
