"""Runs, their medians, and the lines that report them."""

import os
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple


class WrongOutput(Exception):
    """A contestant did not do the job, so its time means nothing."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise WrongOutput(otherwise)


class Run(NamedTuple):
    cpu: float
    wall: float


def timed(work: Callable[[], object]) -> Run:
    """Seconds taken by this process and by the children that `work` waits for."""

    def cpu() -> float:
        used = os.times()
        return time.process_time() + used.children_user + used.children_system

    cpu_before, wall_before = cpu(), time.perf_counter()
    work()
    return Run(cpu() - cpu_before, time.perf_counter() - wall_before)


class Rate(NamedTuple):
    """Medians of `count` things a second."""

    name: str
    count: int
    per_cpu_second: float
    per_second: float

    @classmethod
    def of(cls, name: str, count: int, runs: Sequence[Sequence[float]]) -> "Rate":
        """Summarise (CPU, wall) runs, and print the line."""
        by_cpu, by_wall = ([count / seconds for seconds in column] for column in zip(*runs, strict=True))
        rate = cls(name, count, median(by_cpu), median(by_wall))
        print(
            f"  {name:<44}{count:>11,}{rate.per_cpu_second:>11,.0f} a CPU-second"
            f"{rate.per_second:>11,.0f} a second   (CPU runs {min(by_cpu):,.0f} to {max(by_cpu):,.0f})"
        )
        return rate


def compare(ours: Rate, peer: Rate, target: float | None = None) -> None:
    by_cpu, by_wall = ours.per_cpu_second / peer.per_cpu_second, ours.per_second / peer.per_second
    goal = f"; target {target:g}x {verdict(by_cpu >= target)}" if target else ""
    print(f"  {ours.name} / {peer.name}: {by_cpu:.2f}x by CPU, {by_wall:.2f}x by wall{goal}")


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
