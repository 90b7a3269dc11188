"""Everyday jobs with no option but the limit. Most of them need the pause and the swap."""

from dataclasses import replace

from ..applications import calculix, espresso
from ..jobs import PYTHON, RSCRIPT
from ..measures import PLAIN_RUN, WORD_BYTES, each, limited, memory, together, wall_ratio
from ..model import BINARIES, CONDA, MIB, SOURCES, SPILLWAY, Case, Measure, Run, Scale, Variant

THIRD, HALF = Variant(limit_share=1 / 3), Variant(limit_share=1 / 2)
NEARLY_FULL = Variant(limit_share=1 / 0.85)
PROGRAMS = SOURCES / "jobs"


def swap_total(run: Run, key: str) -> float:
    return sum(float(process["swap"][key]) for process in run.processes)


SWAPPING = together(
    each("swapped", "MiB", lambda run, _: swap_total(run, "peak_swapped_bytes") / MIB),
    each("paused", "s", lambda run, _: swap_total(run, "paused_seconds")),
)
LEFT_ALONE = together(
    PLAIN_RUN,
    wall_ratio(),
    memory(),
    each("spilled", "bytes", lambda run, _: run.peak_spilled_bytes, 0, worst=True),
    each("pauses", "", lambda run, _: swap_total(run, "pauses"), 0, worst=True),
)
FEW_WRITES = each("written", "GiB", lambda run, _: run.written_bytes / (1024 * MIB), 3, worst=True)


def within(wall_at_most: float | None) -> Measure:
    return together(limited(wall_at_most), SWAPPING)


def job(title: str, command: list[object], data_bytes: float) -> Case:
    """With no name, variants or measures yet."""
    return Case("", title, command, {}, (), round(data_bytes), tolerance=1e-9)


def python_job(title: str, script: str, sizes: list[int], data_bytes: float) -> Case:
    return job(title, [*PYTHON, PROGRAMS / script, *sizes], data_bytes)


def r_job(title: str, script: str, sizes: list[int], data_bytes: float) -> Case:
    return job(title, [*RSCRIPT, PROGRAMS / script, *sizes], data_bytes)


def case(name: str, work: Case, variant: Variant, *measures: Measure) -> Case:
    return replace(work, name=f"job-{name}", variants={SPILLWAY: variant}, measures=measures)


def numpy_cases(scale: Scale) -> list[Case]:
    n = scale.order(5000)
    cold = python_job(f"cold data, then dgemv of order {n}", "cold_first.py", [n], 32 * n * n)
    n = scale.order(4000)
    eigh = python_job(f"numpy eigh, order {n}", "eigh.py", [n], 40 * n * n)
    n = scale.order(7500)
    sizes = [n, scale.order(2000)]
    fit = python_job(f"Gaussian process, {n} points", "gaussian_process.py", sizes, 24 * n * n)
    return [
        case("cold-first", cold, Variant(limit_bytes=scale.limit(400)), within(2)),
        case("eigh", eigh, THIRD, within(2), FEW_WRITES),
        case("gaussian-process", fit, THIRD, within(3)),
        case("fits-eigh", eigh, NEARLY_FULL, LEFT_ALONE),
    ]


def r_cases(scale: Scale) -> list[Case]:
    m, n = scale.order(16000), scale.order(1000)
    prcomp = r_job(f"R prcomp, {m}×{n}", "prcomp.R", [m, n], 48 * m * n)
    rows = scale.count(400_000)
    glm = r_job(f"R lm and glm, {rows}×40", "glm.R", [rows], 3300 * rows)
    n = scale.order(10500)
    hclust = r_job(f"R hclust, {n} points", "hclust.R", [n], 8 * n * n)
    return [
        case("prcomp", prcomp, THIRD, within(2), FEW_WRITES),
        case("glm", glm, THIRD, within(1.5)),
        case("hclust", hclust, Variant(limit_share=0.6), within(3)),
    ]


def map_job(scale: Scale) -> Case:
    count = scale.count(3_000_000)
    return job(f"std::map of {count} vectors", [BINARIES / "map", count], 256 * count)


def objects_job(scale: Scale) -> Case:
    count = scale.count(1_300_000)
    return python_job(f"{count} Python records", "objects.py", [count], 700 * count)


def untracked_cases(scale: Scale) -> list[Case]:
    """Their memory does not come from large allocations."""
    n = scale.order(5300)
    command = ["prlimit", "--stack=unlimited", BINARIES / "stack_arrays", n]
    stack = job(f"dgemm on the stack, order {n}", command, 3 * WORD_BYTES * n * n)
    tree, objects = map_job(scale), objects_job(scale)
    return [
        case("stack-arrays", stack, THIRD, within(1.5)),
        case("map", tree, THIRD, within(3)),
        case("objects-half", objects, HALF, within(5)),
        case("objects-third", objects, replace(THIRD, patience=100), within(None)),
        case("fits-map", tree, NEARLY_FULL, LEFT_ALONE),
    ]


def pool_case(scale: Scale) -> Case:
    rows, columns = scale.order(1200), scale.order(100_000)
    array_bytes = WORD_BYTES * rows * columns

    def times_written(run: Run, _plain: Run) -> float:
        return run.written_bytes / array_bytes

    sampler = [*PYTHON, SOURCES / "whole_job.py", "--shared-once"]
    command = [*sampler, *PYTHON, PROGRAMS / "pool.py", rows, columns]
    return case(
        "pool",
        job(f"four forked workers read {rows}×{columns}", command, array_bytes),
        replace(THIRD, limit_variable="SPILLWAY_JOB_LIMIT"),
        limited(1.5),
        each("written / array", "×", times_written, 1.2, worst=True),
    )


def application_cases(scale: Scale) -> list[Case]:
    basis, data_mib = ("6-31+g**", 640) if scale.factor >= 1 else ("6-31g", 128)
    command: list[object] = [CONDA / "bin" / "python", PROGRAMS / "mp2.py", basis]
    mp2 = replace(
        job(f"PySCF MP2 of benzene, {basis}", command, data_mib * MIB),
        variables={"OMP_NUM_THREADS": "2"},
        skip_reason=None
        if any(CONDA.glob("conda-meta/pyscf-*"))
        else "PySCF is missing. Fix: install micromamba, and run tools/setup.sh conda.",
    )
    return [
        case("mp2", mp2, THIRD, within(3)),
        case("calculix", calculix("hueeber4"), HALF, within(2.5)),
        case("espresso", espresso(max(1, round(4 * scale.factor))), HALF, within(2.5)),
    ]


def cases(scale: Scale) -> list[Case]:
    return [
        *numpy_cases(scale),
        *r_cases(scale),
        *untracked_cases(scale),
        pool_case(scale),
        *application_cases(scale),
    ]
