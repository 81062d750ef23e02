"""Launching through Dask. Every order is in the store first, and workers poll for theirs, so Dask only saves time."""
