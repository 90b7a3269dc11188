"""Real jobs that the pager was not tuned for, and habits of access, in a third of their peak."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..floors import RATIO, against_floor, mean_ratio
from ..jobs import PYTHON, RSCRIPT
from ..measures import each, limited
from ..model import (
    BINARIES,
    CONDA,
    MIB,
    SOURCES,
    SPILLWAY,
    Case,
    Figure,
    Measure,
    Run,
    Scale,
    Trial,
    Variant,
)
from ..report import Outcome
from .ranks import mpirun

PROGRAMS = SOURCES / "untuned"
THIRD = Variant(limit_share=1 / 3, patience=10, may_be_stopped=True)
IN_THE_MEAN = ("mumps3d", "fft3d", "cholmod", "pandas-etl", "superlu", "arpack")

NEAR_FLOOR = against_floor(1.75)
FEW_WRITES = each("written", "GiB", lambda run, _: run.written_bytes / (1024 * MIB), 4, worst=True)


def kib_per_fault(run: Run, _plain: Run) -> float:
    return run.read_bytes / 1024 / max(1, run.major_faults)


def helper_percent(run: Run, _plain: Run) -> float:
    return 100 * run.helper_seconds / run.processor_seconds


RANDOM_ACCESS = (
    each("read for each fault", "KiB", kib_per_fault, 32, grows=False),
    each("helper / processor time", "%", helper_percent, 15, grows=False),
)


def at_disk_speed(trial: Trial) -> list[Figure]:
    ratios = [
        run.wall_seconds / trial.disk.seconds(run.read_bytes, run.written_bytes)
        for run in trial.runs[SPILLWAY]
        if run.read_bytes + run.written_bytes > 0 and not run.timed_out
    ]
    return [Figure("time / what its bytes take on this disk", "×", ratios, 1.25)] if ratios else []


def stopped(trial: Trial) -> list[Figure]:
    seconds = [run.wall_seconds for run in trial.runs[SPILLWAY] if run.timed_out]
    return [Figure("STOPPED unfinished after", "s", seconds, 0)] if seconds else []


def case(name: str, title: str, command: list[object], data_bytes: int, *measures: Measure) -> Case:
    variants = {SPILLWAY: THIRD}
    return Case(f"untuned-{name}", title, command, variants, (stopped, *measures), data_bytes)


def python(script: str, *sizes: int) -> list[object]:
    return [*PYTHON, PROGRAMS / script, *sizes]


def sparse_cases(scale: Scale) -> list[Case]:
    """The factors of a 3-D grid grow as the fourth power of its edge."""
    mumps, cholmod = scale.edge(60, 4), scale.edge(43, 4)
    superlu, arpack = scale.edge(700, 2), scale.edge(120, 3)
    return [
        case(
            "mumps3d",
            f"MUMPS LDLᵀ on a {mumps}³ grid",
            [BINARIES / "mumps3d", mumps],
            67 * mumps**4,
            limited(1.4),
            NEAR_FLOOR,
        ),
        case(
            "cholmod",
            f"R CHOLMOD on a {cholmod}³ grid",
            [*RSCRIPT, PROGRAMS / "cholmod.R", cholmod],
            400 * cholmod**4,
            limited(1.4),
            NEAR_FLOOR,
        ),
        case(
            "superlu",
            f"SuperLU on a {superlu}² grid, 10 solves",
            python("superlu.py", superlu),
            2000 * superlu**2,
            limited(1.7),
            NEAR_FLOOR,
        ),
        case(
            "arpack",
            f"ARPACK on a {arpack}³ lattice",
            python("arpack.py", arpack),
            380 * arpack**3,
            limited(None),
            at_disk_speed,
            NEAR_FLOOR,
        ),
    ]


def dense_cases(scale: Scale) -> list[Case]:
    fft, expm, geev = scale.edge(320, 3), scale.order(3400), scale.order(2900)
    return [
        case(
            "fft3d",
            f"3-D FFTs of {fft}³ points",
            python("fft3d.py", fft, fft, fft),
            38 * fft**3,
            limited(2),
            NEAR_FLOOR,
        ),
        case(
            "expm",
            f"scipy expm, order {expm}",
            python("expm.py", expm),
            69 * expm**2,
            limited(1.7),
        ),
        case(
            "geev",
            f"numpy eig, order {geev}",
            python("geev.py", geev),
            61 * geev**2,
            limited(None),
            FEW_WRITES,
        ),
    ]


def table_cases(scale: Scale) -> list[Case]:
    sales, matches = scale.count(9_000_000), scale.count(6_000_000)
    visits = scale.count(20_000_000)
    duck = case(
        "duck",
        f"DuckDB join, groups and window, {visits} rows",
        [CONDA / "bin" / "python", PROGRAMS / "duck.py", visits],
        72 * visits,
        limited(None),
        *RANDOM_ACCESS,
    )
    missing = "DuckDB is missing. Fix: install micromamba, and run tools/setup.sh conda."
    return [
        case(
            "pandas-etl",
            f"pandas merge, groups and sort, {sales} rows",
            python("pandas_etl.py", sales),
            155 * sales,
            limited(1.4),
            NEAR_FLOOR,
        ),
        case(
            "kmers",
            f"Java list and map of {matches} records",
            ["java", "-jar", BINARIES / "kmers.jar", matches],
            134 * matches,
            limited(2),
        ),
        replace(duck, skip_reason=None if any(CONDA.glob("conda-meta/*duckdb-*")) else missing),
    ]


def conjugate_gradients(scale: Scale) -> Case:
    """The limit is on the sum over mpirun and its ranks."""
    edge = scale.edge(320, 3)
    found = case(
        "mpicg",
        f"conjugate gradients on a {edge}³ grid, 2 ranks",
        mpirun(2, BINARIES / "mpicg", edge),
        32 * edge**3,
        limited(None),
        at_disk_speed,
    )
    third = replace(THIRD, limit_variable="SPILLWAY_JOB_LIMIT", patience=30)
    return replace(found, variants={SPILLWAY: third})


def write_sequences(bases: int, folder: Path) -> None:
    """A genome of ten chromosomes, and reads of it in which one base in twenty is drawn anew."""
    draw = random.Random(1)
    chromosomes = [draw.randbytes(bases // 10).translate(b"ACGT" * 64) for _ in range(10)]
    with open(folder / "genome.fa", "wb") as genome:
        genome.writelines(b">%d\n%s\n" % each for each in enumerate(chromosomes))
    length = min(5000, bases // 20)
    with open(folder / "reads.fa", "wb") as reads:
        for number in range(bases // 50_000 + 1):
            start = draw.randrange(bases // 10 - length)
            read = bytearray(draw.choice(chromosomes)[start : start + length])
            for place in draw.sample(range(length), length // 20):
                read[place] = draw.choice(b"ACGT")
            reads.write(b">%d\n%s\n" % (number, read))


def alignments(_output: str, folder: Path) -> list[float]:
    """How many there are, and the sum of their matching bases."""
    rows = [line.split("\t") for line in (folder / "found.paf").read_text().splitlines()]
    return [len(rows), sum(int(row[9]) for row in rows)]


def read_mapping(scale: Scale) -> Case:
    bases = scale.count(150_000_000)
    found = case(
        "minimap2",
        f"minimap2 on a genome of {bases} bases",
        ["minimap2", "-t2", "-x", "map-ont", "-o", "found.paf", "genome.fa", "reads.fa"],
        7 * bases,
        limited(None),
        *RANDOM_ACCESS,
    )
    return replace(found, prepare=partial(write_sequences, bases), answer=alignments, tolerance=0)


def habit(name: str, mib: int, variant: Variant, *measures: Measure) -> Case:
    command: list[object] = [BINARIES / "habits", name, mib]
    found = case(name, f"the habit '{name}' on {mib} MiB", command, mib * MIB, *measures)
    return replace(found, variants={SPILLWAY: variant}, tolerance=0, smallest_traced_bytes=0)


def habit_cases(scale: Scale) -> list[Case]:
    """They compute next to nothing, so the disk alone takes many times their plain time."""
    limit_mib = scale.limit(64) // MIB
    third = replace(THIRD, limit_share=None, limit_bytes=limit_mib * MIB, patience=60)
    nearly_full = replace(THIRD, limit_share=1 / 0.95)
    return [
        *(
            habit(name, 3 * limit_mib, third, limited(None), NEAR_FLOOR)
            for name in ("sweeps", "axes", "fronts", "objects")
        ),
        habit("settled", round(0.93 * limit_mib), nearly_full, limited(1.2)),
    ]


def cases(scale: Scale) -> list[Case]:
    jobs = [*sparse_cases(scale), *dense_cases(scale), *table_cases(scale)]
    return [*jobs, conjugate_gradients(scale), read_mapping(scale), *habit_cases(scale)]


def overall(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A row for the jobs' mean ratio to their floors, once each of them has one."""
    ratios = [
        figure
        for outcome in outcomes
        if outcome.case.name.removeprefix("untuned-") in IN_THE_MEAN
        for figure in outcome.figures
        if figure.name == RATIO
    ]
    if len(ratios) < len(IN_THE_MEAN):
        return []
    together = Case("untuned", ", ".join(IN_THE_MEAN), (), {}, ())
    return [Outcome(together, figures=[mean_ratio(ratios, 1.4)])]
