"""Fuzzes the parsers under a cap on time and memory, and exits with 1 if it finds a fault."""

import argparse
import hashlib
import random
import sys
from contextlib import closing
from pathlib import Path

from tests.fuzz.cage import Cage, Caps
from tests.fuzz.campaign import Campaign
from tests.fuzz.target import TARGETS

_INPUTS_A_PUMPING = 100
_FAMILIES_SHARE = 1 / 8
"""Of a target's time. The last step of a family may take four times its part of that."""


def main(arguments=None, targets=TARGETS):
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of CPU for each target (default: 30)")
    parser.add_argument("--target", action="append", choices=targets, help="may be repeated (default: all)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    parser.add_argument(
        "--save", type=Path, default=Path("build/fuzz"), help="for failing inputs (default: build/fuzz)"
    )
    parser.add_argument("--replay", type=Path, metavar="FILE", help="check one saved input, with --target")
    options = parser.parse_args(arguments)
    if options.replay:
        if len(options.target or ()) != 1 or not options.replay.is_file():
            parser.error("--replay needs a saved input and one --target")
        return _replay(targets[options.target[0]], options.replay)
    print(f"Seed {options.seed}; each input has {Caps().cpu_seconds} s of CPU and {Caps().megabytes} MB", flush=True)
    fault_count = 0
    for name in options.target or targets:
        with closing(Cage(Caps())) as cage:
            campaign = _fuzz(Campaign(targets[name], cage, options.seed), options.seconds)
        _report(name, campaign, options)
        fault_count += len(campaign.findings)
    return 1 if fault_count else 0


def _fuzz(campaign, seconds):
    families = campaign.target.families
    for name, family in families.items():
        campaign.try_family(name, family, min(seconds * _FAMILIES_SHARE / len(families), 0.5))
    until = max(seconds, campaign.cpu_seconds + seconds / 2)
    while campaign.cpu_seconds < until:
        campaign.try_one()
        if campaign.tried % _INPUTS_A_PUMPING == 0:
            campaign.try_pumping()
    return campaign


def _report(name, campaign, options):
    for finding in campaign.findings.values():
        data = finding.text.encode(errors="surrogatepass")
        path = options.save / f"{name}-{hashlib.sha256(data).hexdigest()[:10]}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        print(f"\nFAULT in {name} with seed {options.seed}: {finding.fault}\n{finding.text[:300]!a}")
        print(finding.details.encode(errors="backslashreplace").decode())
        print(f"Replay: python -m tests.fuzz --target {name} --replay {path}\n")
    print(
        f"{name}: {campaign.tried:,} inputs ({campaign.accepted:,} accepted, {len(campaign.corpus):,} with new paths),"
        f" {campaign.families:,} families, {campaign.cpu_seconds:.0f} s of CPU, {len(campaign.findings)} faults",
        flush=True,
    )


def _replay(reference, path):
    with closing(Cage(Caps())) as cage:
        outcome = cage.check(reference, path.read_bytes().decode(errors="surrogatepass"))
    verdict = outcome.fault or ("accepted" if outcome.is_accepted else "refused")
    print(f"{verdict}, after {outcome.cpu_seconds:.3f} s of CPU\n{outcome.details}".strip())
    return 1 if outcome.fault else 0


if __name__ == "__main__":
    sys.exit(main())
