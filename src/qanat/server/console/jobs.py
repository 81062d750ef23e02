"""The list of jobs."""

from fastapi import APIRouter

router = APIRouter()
