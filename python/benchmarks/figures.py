"""Times jobs side by side, and prints the figures."""

import time
import timeit
from collections.abc import Callable, Iterable

Job = Callable[[], object]


def least_times(
    jobs: Iterable[Job], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """In seconds. The jobs take turns, so that they meet the same noise."""
    jobs = list(jobs)
    times = [timeit.timeit(job, timer=clock, number=1) for job in jobs * rounds]
    return [min(times[index :: len(jobs)]) for index in range(len(jobs))]


def pair(values: Iterable[float], scale: float = 1) -> str:
    return " → ".join(f"{value * scale:.{0 if value * scale >= 10 else 1}f}" for value in values)


def table(head: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
