"""Eigenproblems, least squares and the SVD. Each job takes at least 1 GiB plain."""

from ..jobs import OCTAVE, PYTHON, RSCRIPT, Job
from ..measures import INTERCEPTED, WORD_BYTES, each, limited
from ..model import BINARIES, SOURCES, Case, Figure, Run, Scale, Trial, Variant

PROGRAMS = SOURCES / "dense"
COMMANDS: dict[str, list[object]] = {
    "python": [*PYTHON, PROGRAMS / "dense.py"],
    "r": [*RSCRIPT, PROGRAMS / "dense.R"],
    "octave": [*OCTAVE, PROGRAMS / "dense.m"],
    "fortran": [BINARIES / "spectrum"],
}
# Language, work, rows, columns, the plain peak divided by the limit, and the target.
JOBS = (
    ("python", "eigh", 5200, 5200, 5, 1.5),
    ("python", "scipy-eigh", 6600, 6600, 3, 1.5),
    ("python", "scipy-eigh-b", 4700, 4700, 3, 1.5),
    ("r", "eigen", 6600, 6600, 3, 1.5),
    ("octave", "eig", 4700, 4700, 3, 1.5),
    ("fortran", "dsyevd", 6700, 6700, 3, 1.5),
    ("fortran", "zheevd", 4750, 4750, 3, 1.5),
    ("python", "qr", 28000, 1000, 5, 2),
    ("python", "lstsq", 48000, 1400, 5, 2),
    ("python", "lstsq", 30000, 2250, 5, 2),
    ("python", "svd", 32000, 1000, 5, 2),
    ("python", "svd", 4100, 4100, 5, 2),
    ("r", "prcomp", 30000, 1000, 5, 2),
    ("r", "lm", 66000, 500, 5, 2),
    ("octave", "divide", 48000, 1400, 5, 2),
    ("python", "lstsq", 36000, 1400, 3, 2),
    ("r", "chol2inv", 6700, 6700, 3, 2),
)
STEPS = 50


def power_case(scale: Scale) -> Case:
    n = scale.order(11600)

    def least_read_bytes(run: Run) -> int:
        return STEPS * (WORD_BYTES * n * n - run.limit_bytes)

    def against_the_disk(trial: Trial) -> list[Figure]:
        ratios = [
            run.call_seconds / (plain.call_seconds + trial.disk.seconds(least_read_bytes(run), 0))
            for run, plain in trial.pairs()
        ]
        return [Figure("steps / (plain + reading what does not fit)", "×", ratios, 1.3)]

    job = Job(f"{STEPS} steps by dgemv, order {n}", [*COMMANDS["fortran"], "power", n], n * n)
    return job.case(
        "dense-power",
        Variant(limit_share=1 / 2),
        limited(None),
        each(
            "read / what does not fit",
            "×",
            lambda run, _: run.call_read_bytes / least_read_bytes(run),
            1.3,
        ),
        against_the_disk,
    )


def cases(scale: Scale) -> list[Case]:
    found: list[Case] = []
    for language, work, full_rows, full_columns, parts, at_most in JOBS:
        rows, columns = scale.order(full_rows), scale.order(full_columns)
        command = [*COMMANDS[language], work, rows, columns]
        job = Job(f"{language} {work}, {rows}×{columns}", command, 5 * rows * columns)
        name = f"dense-{work}{'-tall' if rows > columns else ''}-{parts}"
        name += f"-{full_rows}" * any(case.name == name for case in found)
        found.append(job.case(name, Variant(limit_share=1 / parts), limited(at_most), INTERCEPTED))
    return [*found, power_case(scale)]
