"""MPI jobs under one job_limit. Memory is the sum over mpirun and its ranks."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..applications import espresso, nwchem
from ..measures import INTERCEPTED, TRAFFIC, each, share, together, wall_ratio
from ..model import BINARIES, MIB, PLAIN, SOURCES, SPILLWAY
from ..model import BenchError, Case, Measure, Run, Scale, Variant

HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
# Room for mpirun and for each rank's libraries, which no scale shrinks.
LEAST_BYTES_PER_RANK = 64 * MIB


def mpirun(ranks: int, *program: object, shared_once: bool = False) -> list[object]:
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    launcher = ["mpirun", *as_root, "--oversubscribe", "--bind-to", "none", "-np", ranks]
    sampler = [SOURCES / "whole_job.py", *(["--shared-once"] if shared_once else [])]
    return ["/usr/bin/python3", *sampler, *launcher, *program]


def memory_of_job() -> Measure:
    return together(
        each("plain time", "s", lambda run, _: run.wall_seconds, variant=PLAIN),
        each("plain peak RSS", "MiB", lambda run, _: run.peak_rss_bytes / MIB, variant=PLAIN),
        each(
            "job_limit / plain peak", "×", lambda run, base: run.limit_bytes / base.peak_rss_bytes
        ),
        share("peak RSS / job_limit", lambda run: run.peak_rss_bytes, 1.0),
        share("with page cache", lambda run: run.peak_footprint_bytes, 1.15),
        each("spilled", "MiB", lambda run, _: run.peak_spilled_bytes / MIB),
    )


def within(limit: int) -> tuple[dict[str, Variant], list[Measure]]:
    variant = Variant(limit_bytes=limit, limit_variable="SPILLWAY_JOB_LIMIT", patience=60)
    return {SPILLWAY: variant}, [memory_of_job(), wall_ratio(), INTERCEPTED, TRAFFIC]


def pdgesv(order: int, ranks: int) -> Case:
    data_bytes = 8 * order * order
    return Case(
        f"pdgesv-{ranks}",
        f"ScaLAPACK pdgesv with no row swaps, order {order}, {ranks} ranks",
        mpirun(ranks, BINARIES / "pdgesv", order, "dominant"),
        *within(max(data_bytes // 2, ranks * LEAST_BYTES_PER_RANK)),
        data_bytes,
        ONE_THREAD,
    )


def pdgesv_random(order: int, ranks: int, grid: str) -> Case:
    """A row swap at almost every step, in half of the plain run's memory."""
    data_bytes = 8 * order * order
    least_bytes = ranks * LEAST_BYTES_PER_RANK
    half = Variant(limit_share=0.5, limit_variable="SPILLWAY_JOB_LIMIT")
    return Case(
        f"pdgesv-random-{grid}",
        f"ScaLAPACK pdgesv of a random matrix, order {order}, {grid} ranks",
        mpirun(ranks, BINARIES / "pdgesv", order, "random"),
        {SPILLWAY: half} if data_bytes // 2 >= least_bytes else within(least_bytes)[0],
        [memory_of_job(), wall_ratio(2.5), INTERCEPTED, TRAFFIC],
        data_bytes,
        ONE_THREAD,
    )


def write_hpcc_input(order: int, folder: Path) -> None:
    text = HPCC_EXAMPLE.read_text()
    for label, value in {"Ns": order, "NBs": 192, "Ps": 1, "Qs": 2}.items():
        text = re.sub(rf"(?m)^\d+(\s+{label})$", rf"{value}\1", text)
    (folder / "hpccinf.txt").write_text(text)


def hpcc_verdict(_output: str, folder: Path) -> list[float]:
    report = (folder / "hpccoutf.txt").read_text()
    if "\nSuccess=1\n" not in report or "FAILED" in report:
        raise BenchError(f"hpcc failed its own checks:\n{report[-2000:]}")
    return [1.0]


def hpcc(order: int) -> Case:
    """Its random-access table must stay resident. Just under a power of two, that is half of it."""
    data_bytes = 8 * order * order
    return Case(
        "hpcc",
        f"HPC Challenge, order {order}, 2 ranks",
        mpirun(2, "hpcc"),
        *within(max(data_bytes * 9 // 10, 2 * LEAST_BYTES_PER_RANK)),
        data_bytes,
        ONE_THREAD,
        partial(write_hpcc_input, order),
        hpcc_verdict,
    )


def limited(case: Case, variant: Variant, *measures: Measure) -> Case:
    shared = replace(variant, limit_variable="SPILLWAY_JOB_LIMIT")
    return replace(case, variants={SPILLWAY: shared}, measures=[memory_of_job(), *measures])


def pauses(at_most: int | None = None) -> Measure:
    def count(run: Run, _: Run) -> float:
        return float(sum(process["swap"]["pauses"] for process in run.processes))

    return each("pauses", "", count, at_most=at_most)


def leak(scale: Scale) -> Case:
    steps = max(40, round(100 * scale.factor**2))
    title = f"a leak of small arrays, {steps} steps, 2 ranks"
    case = Case("mpi-leak", title, mpirun(2, BINARIES / "mpi_leak", steps), {}, (), 8 * MIB * steps)
    return limited(case, Variant(limit_bytes=4 * MIB * steps), wall_ratio(1.5), pauses(), TRAFFIC)


def collectives(scale: Scale) -> Case:
    steps = max(10, round(300 * scale.factor**2))
    command = mpirun(2, BINARIES / "mpi_collectives", steps)
    case = Case("collectives", f"{steps} steps of collectives that fit, 2 ranks", command, {}, ())
    return limited(case, Variant(limit_bytes=400 * MIB), wall_ratio(1.05), pauses(0))


def on_two_ranks(case: Case, variant: Variant, scale: Scale) -> Case:
    """Pages that the ranks share count once."""
    command = mpirun(2, *case.command, shared_once=True)
    name, title = f"{case.name}-2", f"{case.title}, 2 ranks"
    case = replace(case, name=name, title=title, command=command, variables=ONE_THREAD)
    small = Variant(limit_bytes=max(3 * LEAST_BYTES_PER_RANK, scale.limit(553)))
    return limited(case, variant if scale.factor >= 1 else small, wall_ratio(2), pauses(), TRAFFIC)


def applications(scale: Scale) -> list[Case]:
    """NWChem's ranks share 418 of its 688 MiB, which can't leave. It gets half of the rest."""
    water = nwchem(max(1, round(5 * scale.factor)))
    silicon = espresso(max(1, round(6 * scale.factor)))
    return [
        on_two_ranks(water, Variant(limit_bytes=553 * MIB), scale),
        on_two_ranks(silicon, Variant(limit_share=0.5, patience=4, may_be_stopped=True), scale),
    ]


def cases(scale: Scale) -> list[Case]:
    order = scale.order(11600)
    random = [pdgesv_random(order, 2, "1x2"), pdgesv_random(order, 4, "2x2")]
    dense = [*random, pdgesv(order, 2), pdgesv(order, 4), hpcc(scale.order(8100))]
    return [*dense, leak(scale), collectives(scale), *applications(scale)]
