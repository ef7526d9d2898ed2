"""Clocks, and processes of their own for whatever has its memory measured."""

import multiprocessing
import os
import resource
import subprocess
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class Cost(NamedTuple):
    seconds: float
    peak_mib: float

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.2g} ms"
        return f"{time}, {self.peak_mib:.0f}"


def best(work: Callable[[], object], runs: int = 3) -> float:
    """The fewest seconds, since whatever else the machine does can only add."""
    return min(timeit.repeat(work, repeat=runs, number=1))


def cost(work: Callable[[], object], runs: int, whose: int = resource.RUSAGE_SELF) -> Cost:
    return Cost(best(work, runs), resource.getrusage(whose).ru_maxrss / 1024)


def apart(work: Callable[..., Result], *arguments: Any) -> Result:
    """In a fresh process. One that was forked or spawned would start with this one's peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def command(line: str, folder: Path, runs: int) -> Cost:
    """From start to exit. Call it `apart`."""
    words = line.split()
    words = [sys.executable, "-m", *words] if words[0] == "vibzip" else words

    def run() -> None:
        subprocess.run(words, cwd=folder, check=True, capture_output=True)

    return cost(run, runs, resource.RUSAGE_CHILDREN)


def load() -> str:
    return f"Load average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores."
