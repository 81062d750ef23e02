"""Submit many small jobs, MySQL to PostgreSQL, while the nodes, their attempts and their store are killed.

Starts its own servers on loopback. Exits with 1 if a job hangs, a row is lost or doubled, a resource keeps growing,
the store has 50 connections, or a node or the lead is lost without a fault.
"""

import argparse
import secrets
import shutil
import signal
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.soak.burst import PRODUCTION, Burst, run_burst
from tests.soak.cluster import Cluster, Shape
from tests.soak.mixed.mixing import LEAST_SLOTS, Mix, run_mix
from tests.soak.soaking import FULL_JOBS, Settings, soak
from tests.support.servers import ServerMissing


def main() -> None:
    shape, settings = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say = partial(print, file=sys.stderr, flush=True)
    folder = Path(tempfile.mkdtemp(prefix="qanat-soak-"))
    print(f"{settings}; {shape}", flush=True)
    say(f"The nodes' logs are in {folder}, which stays unless all goes well")
    try:
        with Cluster.running(shape, folder) as cluster:
            findings = {Settings: soak, Burst: run_burst, Mix: run_mix}[type(settings)](settings, cluster, say)
    except ServerMissing as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"\n{findings.as_text()}")
    if findings.violations:
        sys.exit(1)
    shutil.rmtree(folder)


def parse_arguments() -> tuple[Shape, Settings | Burst | Mix]:
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    add = parser.add_argument
    add("--jobs", type=int, help=f"that must finish (default: {FULL_JOBS})")
    add("--seed", type=int, help="fixes the order of jobs and faults")
    add("--in-flight", type=int, help=f"jobs at once (default: {Settings.in_flight})")
    add("--no-faults", action="store_true", help="kill nothing")
    add("--workers", type=int, choices=range(1, PRODUCTION.workers + 1), help="make the two servers masters of these")
    add("--slots", type=int, help=f"of each node that runs tasks (default: {Shape.slots})")
    add("--min-free-mb", type=int, help=f"memory in which no task may start (default: {Shape.min_free_mb})")
    add(
        "--production",
        action="store_true",
        help=f"kill nothing, and queue all jobs before any worker joins. The defaults are then {Burst.jobs} jobs, "
        f"{PRODUCTION}, and {PRODUCTION.min_free_mb} MiB free",
    )
    add("--mixed", action="store_true", help="add large copies, streams and workflows, and faults of the databases")
    add("--minutes", type=float, help=f"of --mixed; never too few for its faults and its calm (default: {Mix.minutes})")
    add("--rate", type=float, help="multiplies the load of --mixed. The default, 1, suits 2 idle cores")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    if given.get("jobs", 100) < 100 or not 1 <= given.get("in_flight", 1) <= 200 or given.get("slots", 1) < 1:
        parser.error("--jobs must be at least 100, --in-flight from 1 to 200, and --slots at least 1")
    shape = {name: given[name] for name in ("workers", "slots", "min_free_mb") if name in given}
    seed = given.get("seed", secrets.randbelow(10**6))
    if given["mixed"]:
        if given["production"] or given.keys() & {"jobs", "in_flight"}:
            parser.error("--production, --jobs and --in-flight do not go with --mixed")
        mix = Mix(seed, given.get("minutes", Mix.minutes), given.get("rate", Mix.rate), not given["no_faults"])
        if not (0.5 <= mix.minutes <= 1440 and 0.1 <= mix.rate <= 10 and Shape(**shape).all_slots >= LEAST_SLOTS):
            parser.error(f"--mixed needs --minutes from 0.5 to 1440, --rate from 0.1 to 10, and {LEAST_SLOTS} slots")
        return Shape(**shape), mix
    if given.keys() & {"minutes", "rate"}:
        parser.error("--minutes and --rate need --mixed")
    if given["production"]:
        if given.keys() & {"seed", "in_flight"}:
            parser.error("--seed and --in-flight do not go with --production")
        return replace(PRODUCTION, **shape), Burst(given.get("jobs", Burst.jobs))
    return Shape(**shape), Settings(
        given.get("jobs", FULL_JOBS),
        seed,
        given.get("in_flight", Settings.in_flight),
        frozenset() if given["no_faults"] else None,
    )


if __name__ == "__main__":
    main()
