"""The peers' virtualenv, which is made on first use."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import BenchmarkFailed
from benchmarks.report import say

HOME = Path(__file__).resolve().parents[2] / ".servers" / "peers"
PYTHON = HOME / "bin" / "python"
_REQUIREMENTS = Path(__file__).with_name("peers.txt")


def install() -> None:
    """pip also compiles their bytecode."""
    receipt, wanted = HOME / _REQUIREMENTS.name, _REQUIREMENTS.read_text()
    if receipt.exists() and receipt.read_text() == wanted:
        return
    say(f"Installing the peers in {HOME}")
    for step in (
        [sys.executable, "-m", "venv", "--clear", HOME],
        [PYTHON, "-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--requirement", _REQUIREMENTS],
    ):
        if (done := subprocess.run(step, capture_output=True, text=True, check=False)).returncode:
            raise BenchmarkFailed(f"cannot install the peers; `--only qanat pipe` does without them\n{done.stderr}")
    receipt.write_text(wanted)


def version(peer: str) -> str:
    return next(line for line in _REQUIREMENTS.read_text().splitlines() if line.startswith(f"{peer}==")).split("==")[1]
