"""The figures that a case can ask for. Each ratio compares two runs that were made back to back."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .model import MIB, PLAIN, SPILLWAY, Disk, Figure, Measure, Run, Trial, words_after

WORD_BYTES = 8
SLOW_DISK = Disk(200e6, 200e6)


def each(
    name: str,
    unit: str,
    value: Callable[[Run, Run], float],
    at_most: float | None = None,
    variant: str = SPILLWAY,
    worst: bool = False,
    grows: bool = True,
) -> Measure:
    """A figure from `value(run, plain)`, for each repeat. If it `grows`, a stopped run's is low."""

    def measure(trial: Trial) -> list[Figure]:
        pairs = trial.pairs(variant)
        stopped = grows and any(run.timed_out for run, _ in pairs)
        values = [value(run, plain) for run, plain in pairs]
        return [Figure(name, unit, values, at_most, None, worst, stopped)] if values else []

    return measure


def together(*measures: Measure) -> Measure:
    return lambda trial: [figure for measure in measures for figure in measure(trial)]


def wall_ratio(at_most: float | None = None, variant: str = SPILLWAY) -> Measure:
    name = "time / plain" if variant == SPILLWAY else f"time / plain, {variant}"
    return each(name, "×", lambda run, base: run.wall_seconds / base.wall_seconds, at_most, variant)


def call_ratio(at_most: float | None = None) -> Measure:
    return each(
        "call alone / plain", "×", lambda run, base: run.call_seconds / base.call_seconds, at_most
    )


def share(name: str, held: Callable[[Run], int], at_most: float | None) -> Measure:
    return each(name, "×", lambda run, _: held(run) / run.limit_bytes, at_most, worst=True)


def memory(rss_at_most: float | None = 1.0, cached_at_most: float | None = 1.15) -> Measure:
    return together(
        each("limit", "MiB", lambda run, _: run.limit_bytes / MIB, grows=False),
        share("peak RSS / limit", lambda run: run.peak_rss_bytes, rss_at_most),
        share("with page cache / limit", lambda run: run.peak_footprint_bytes, cached_at_most),
    )


PLAIN_RUN = together(
    each("plain time", "s", lambda run, _: run.wall_seconds, variant=PLAIN),
    each("plain peak RSS", "MiB", lambda run, _: run.peak_rss_bytes / MIB, variant=PLAIN),
)
INTERCEPTED = each(
    "inside intercepted calls",
    "s",
    lambda run, _: sum(float(row["seconds"]) for row in run.stats["routines"].values()),
)
STOLEN = each(
    "more stolen by the hypervisor / plain time",
    "×",
    lambda run, plain: (run.stolen_seconds - plain.stolen_seconds) / plain.wall_seconds,
)
TRAFFIC = together(
    each("read from disk", "MiB", lambda run, _: run.read_bytes / MIB),
    each("written to disk", "MiB", lambda run, _: run.written_bytes / MIB),
)


def limited(wall_at_most: float | None) -> Measure:
    """What every run under a limit reports."""
    return together(PLAIN_RUN, wall_ratio(wall_at_most), memory(), TRAFFIC, STOLEN)


def result_writes(result_bytes: int) -> Measure:
    return each(
        "written in the call / result",
        "×",
        lambda run, _: run.call_written_bytes / result_bytes,
        1.2,
        worst=True,
    )


@dataclass(frozen=True)
class Work:
    """The arithmetic and the data of a call in double precision."""

    flops: float
    operand_words: int
    result_words: int

    @property
    def result_bytes(self) -> int:
        return WORD_BYTES * self.result_words

    def bound_seconds(self, run: Run, plain: Run, disk: Disk) -> float:
        """The larger of the time in memory, and the time for the least possible traffic."""
        memory_words = run.limit_bytes / WORD_BYTES
        read_words = max(self.operand_words, self.flops / math.sqrt(memory_words))
        return max(plain.call_seconds, disk.seconds(WORD_BYTES * read_words, self.result_bytes))


def product_work(m: int, n: int, k: int) -> Work:
    return Work(2.0 * m * n * k, m * k + k * n, m * n)


def lu_work(n: int) -> Work:
    return Work(2 / 3 * n**3, n * n, n * n)


def against_bound(work: Work, here: float | None = None, slow: float | None = None) -> Measure:
    """The call against its bound, with the targets on this disk and on a modelled slow one."""

    def modelled(run: Run, plain: Run) -> float:
        disk_seconds = SLOW_DISK.seconds(run.call_read_bytes, run.call_written_bytes)
        return max(run.call_seconds, disk_seconds) / work.bound_seconds(run, plain, SLOW_DISK)

    def measured(trial: Trial) -> list[Figure]:
        ratios = [
            run.call_seconds / work.bound_seconds(run, plain, trial.disk)
            for run, plain in trial.pairs()
        ]
        return [Figure("call / bound", "×", ratios, here)]

    return together(measured, each("call / bound at 200 MB/s (modelled)", "×", modelled, slow))


def costs_ns(run: Run) -> dict[str, float]:
    return {name: float(value) for name, value in words_after("cost", run.output)}


def added_ns(name: str, run: Run, plain: Run) -> float:
    return costs_ns(run)[name] - costs_ns(plain)[name]


def added_cost(name: str, at_most_ns: float | None, variant: str = SPILLWAY) -> Measure:
    label = f"added to {name}" + ("" if variant == SPILLWAY else f", {variant}")
    return each(label, "ns", lambda run, plain: added_ns(name, run, plain), at_most_ns, variant)
