"""Qanat, the servers' own clients and the peers, in turn on the same work. `python -m benchmarks` runs it."""
