"""The reference of connectors."""

from fastapi import APIRouter

router = APIRouter()
