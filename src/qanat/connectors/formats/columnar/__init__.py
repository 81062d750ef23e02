"""Parquet and ORC: files that describe their own columns."""
