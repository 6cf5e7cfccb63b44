"""Time contestants in processes of their own, and print them beside their targets."""

import multiprocessing
import os
import re
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tabulate import tabulate


def data_path(name: str) -> Path:
    return Path(os.environ["SKLM_DATA"]) / name


@dataclass(frozen=True)
class Result:
    """One contestant at one job."""

    seconds: float
    quality: float | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    peak_mb: float = 0


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the shortest time that a call took, and what it returned."""
    times, value = [], None
    for _ in range(repeats):
        del value  # freeing the last result is no part of the job
        start = time.perf_counter()
        value = function()
        times.append(time.perf_counter() - start)
    return min(times), value


def timed_for_a_second(function: Callable[[], Any]) -> tuple[float, Any]:
    """Do as `timed`, with as many calls as fit a second, after two to find that number.

    A few calls of a quick contestant could all fall within one busy spell of the machine.
    """
    seconds, _ = timed(function, 2)
    rest, value = timed(function, max(int(1 / seconds), 1))
    return min(seconds, rest), value


def peak_mb() -> float:
    """Return the most memory that this process, or a child of it, has had resident."""
    # getrusage would report the peak of the process that started this one, if that was higher.
    own = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6


def _with_peak(contestant: Callable[[], Result]) -> Result:
    return replace(contestant(), peak_mb=peak_mb())


def isolated(contestant: Callable[[], Result]) -> Result:
    """Run a contestant in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, contestant).result()


def race(*contestants: Callable[[], Result], rounds: int = 3) -> list[Result]:
    """Run contestants in turn, so that a busy spell slows all alike, and keep each one's best."""
    return fastest([[isolated(contestant) for contestant in contestants] for _ in range(rounds)])


def fastest(rounds: list[list[Result]]) -> list[Result]:
    """Return each contestant's best result in some rounds."""
    return [min(own, key=lambda result: result.seconds) for own in zip(*rounds, strict=True)]


class Report:
    """A table of results, and one of targets."""

    def __init__(self, title: str) -> None:
        print(f"\n{title}\n{'=' * len(title)}", flush=True)
        self.results: list[list[Any]] = []
        self.targets: list[list[Any]] = []

    def compare(self, job: str, peer: str, theirs: Result, ours: dict[str, Result]) -> None:
        for name, result in {peer: theirs, **ours}.items():
            ratio = theirs.seconds / result.seconds
            self.results.append([job, name, result.quality, result.seconds, result.peak_mb, ratio])
            job = ""

    def at_least(self, measure: str, value: float, target: float) -> None:
        self.targets.append([measure, value, f">= {target:g}", _verdict(value >= target)])

    def at_most(self, measure: str, value: float, target: float) -> None:
        self.targets.append([measure, value, f"<= {target:g}", _verdict(value <= target)])

    def show(self) -> None:
        headers = ["job", "library", "quality", "seconds", "peak MB", "speed / peer"]
        if self.results:
            print(tabulate(self.results, headers, floatfmt=("", "", ".5g", ".4g", ".0f", ".2f")))
            print()
        print(
            tabulate(self.targets, ["measure", "value", "target", ""], floatfmt=".4g"), flush=True
        )


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"
