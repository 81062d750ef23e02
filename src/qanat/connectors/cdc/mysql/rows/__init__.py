"""Turns row events into the batches that the Jdbc source would read."""
