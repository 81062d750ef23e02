"""How every benchmark prints its progress, its tables and its verdicts."""

import sys

GOAL_MEMORY_MB = 500


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def row(label: str, *cells: str) -> str:
    return f"{label:<22}" + "".join(f"{cell:>14}" for cell in cells)


def verdict(value: float, goal: float) -> str:
    return f"(goal: at most {goal}; {'met' if value <= goal else 'MISSED'})"
