"""Follows tables through logged statements, since the log does not name columns. Nothing here does I/O."""
