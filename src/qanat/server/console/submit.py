"""The editor."""

from fastapi import APIRouter

router = APIRouter()
