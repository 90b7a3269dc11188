"""Jobs of several processes that are not MPI ranks, under one job_limit."""

from ..jobs import PYTHON
from ..measures import TRAFFIC, each, wall_ratio
from ..model import MIB, SOURCES, SPILLWAY, Case, Figure, Scale, Trial, Variant
from .ranks import memory_of_job

PROGRAMS = SOURCES / "together"
SAMPLER = [*PYTHON, SOURCES / "whole_job.py"]
ONE_AT_A_TIME = "make -j1"

WAITED = each(
    "waited for turns, over all processes",
    "s",
    lambda run, _: sum(float(process["swap"]["waited_seconds"]) for process in run.processes),
)


def against_one_at_a_time(trial: Trial) -> list[Figure]:
    pairs = trial.pairs(SPILLWAY, ONE_AT_A_TIME)
    ratios = [run.wall_seconds / serial.wall_seconds for run, serial in pairs]
    return [Figure(f"time / plain {ONE_AT_A_TIME}", "×", ratios, 1.3)]


def under_job_limit(limit_bytes: int) -> Variant:
    return Variant(limit_bytes=limit_bytes, limit_variable="SPILLWAY_JOB_LIMIT")


def compilers() -> Case:
    """A compiler's memory is the same at any scale."""
    return Case(
        "together-compilers",
        "make -j3, where one compiler fits",
        [*SAMPLER, PROGRAMS / "compile.sh"],
        {
            SPILLWAY: under_job_limit(350 * MIB),
            ONE_AT_A_TIME: Variant(preload=False, variables={"MAKEFLAGS": "-j1"}),
        },
        [memory_of_job(), against_one_at_a_time, WAITED, TRAFFIC],
        750 * MIB,
        {"MAKEFLAGS": "-j3"},
        tolerance=0,
    )


def shared_table(scale: Scale) -> Case:
    rows = scale.count(500_000)
    return Case(
        "together-joblib",
        f"joblib, two workers on a mapped file of {rows} rows",
        [*SAMPLER, "--shared-once", *PYTHON, PROGRAMS / "shared_table.py", rows, "."],
        {SPILLWAY: under_job_limit(max(scale.limit(300), 200 * MIB))},
        [memory_of_job(), wall_ratio(2), TRAFFIC],
        1600 * rows,
    )


def cases(scale: Scale) -> list[Case]:
    return [compilers(), shared_table(scale)]
