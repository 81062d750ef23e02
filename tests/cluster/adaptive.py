"""A user's Dask cluster on loopback, with TLS of its own, that grows and shrinks with its work."""

import signal
import sys

from distributed import LocalCluster, Security

if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=0,
        threads_per_worker=2,
        host="127.0.0.1",
        protocol="tls",
        security=Security(),
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=sys.argv[1],
        memory_limit=0,
    )
    cluster.adapt(minimum=0, maximum=2, interval="500ms", wait_count=4)
    print(cluster.scheduler_address, flush=True)
    signal.pause()
