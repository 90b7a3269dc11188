"""What people run: each job takes at least 1 GiB plain, and is given a third of that."""

from .. import jobs
from ..measures import INTERCEPTED, call_ratio, limited
from ..model import BINARIES, Case, Scale, Variant

# Language, work, order, matrices of that order at the peak, and the target.
SCRIPTS = (
    ("numpy", "product", 7000, 3, 2),
    ("numpy", "gram", 7000, 3, 2),
    ("numpy", "cho_solve", 8500, 2, 2),
    ("numpy", "solve", 8500, 2, 3),
    ("numpy", "inv", 6000, 4, 3),
    ("r", "product", 7000, 3, 2),
    ("r", "crossprod", 7000, 3, 2),
    ("r", "solve", 8500, 2, 2),
    ("r", "chol", 8500, 2, 2),
    ("octave", "product", 7000, 3, 2),
    ("octave", "solve", 8500, 2, 2),
    ("octave", "inv", 8500, 2, 2),
)


def case(name: str, job: jobs.Job, at_most: float) -> Case:
    return job.case(name, Variant(limit_share=1 / 3), limited(at_most), call_ratio(), INTERCEPTED)


def cases(scale: Scale) -> list[Case]:
    system, square, complex_square = scale.order(12000), scale.order(6800), scale.order(4800)
    fortran = {
        "dgesv": jobs.solve("dgesv", system, 10),
        "dposv": jobs.solve("dposv", system, 10),
        "zgemm": jobs.Job(
            f"zgemm, order {complex_square}",
            [BINARIES / "complex_product", complex_square],
            6 * complex_square**2,
        ),
        "matmul": jobs.product(square, square, square, by="matmul"),
        "common": jobs.Job(
            f"dgemm, dgetrf and dgetrs in COMMON, order {square}",
            [BINARIES / f"common-{square}"],
            3 * square**2,
        ),
    }
    return [case(f"fortran-{name}", job, 1.5) for name, job in fortran.items()] + [
        case(f"{language}-{work}", jobs.script(language, work, scale.order(n), matrices), at_most)
        for language, work, n, matrices, at_most in SCRIPTS
    ]
