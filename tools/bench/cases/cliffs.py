"""Drivers and shapes that a slightly smaller memory, or another of LAPACK's drivers, could ruin."""

from ..jobs import Job
from ..measures import INTERCEPTED, WORD_BYTES, limited
from ..model import MIB, Case, Scale, Variant
from .dense import COMMANDS

# Language, work, rows, columns, the limit, and the target. A limit is a share of the plain peak,
# or a number of MiB, or None for what the triangle takes and 64 MiB more.
JOBS: tuple[tuple[str, str, int, int, float | None, float], ...] = (
    ("fortran", "dsysv", 9000, 9000, None, 1.5),
    ("python", "scipy-sym", 6400, 6400, None, 1.5),
    ("python", "scipy-pivoted", 120_000, 400, 1 / 3, 2),
    ("python", "scipy-gelsy", 100_000, 400, 1 / 3, 2),
    ("r", "pivoted", 100_000, 400, 1 / 3, 2),
    ("python", "lstsq", 500_000, 130, 1 / 5, 2.5),
    ("python", "pinv", 9000, 2000, 1 / 3, 1.5),
    ("fortran", "dsyevd", 7000, 7000, 128, 3),
)


def variant_for(limit: float | None, order: int, scale: Scale) -> Variant:
    if limit is None:
        return Variant(limit_bytes=WORD_BYTES * order * (order + 1) // 2 + 64 * MIB)
    return Variant(limit_share=limit) if limit < 1 else Variant(limit_bytes=scale.limit(int(limit)))


def cases(scale: Scale) -> list[Case]:
    found: list[Case] = []
    for language, work, full_rows, full_columns, limit, at_most in JOBS:
        rows, columns = scale.order(full_rows), scale.order(full_columns)
        command = [*COMMANDS[language], work, rows, columns]
        job = Job(f"{language} {work}, {rows}×{columns}", command, 5 * rows * columns)
        variant = variant_for(limit, rows, scale)
        found.append(job.case(f"cliffs-{work}", variant, limited(at_most), INTERCEPTED))
    return found
