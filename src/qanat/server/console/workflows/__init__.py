"""Workflows and their runs."""

from fastapi import APIRouter

router = APIRouter()
