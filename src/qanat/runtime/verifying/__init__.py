"""Compares a job's targets with what its sources and transforms give now, and mends them on request."""
