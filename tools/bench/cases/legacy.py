"""Programs whose calls don't pass the loader: a BLAS inside the binary, and Julia."""

from dataclasses import replace

from ..jobs import Job
from ..measures import INTERCEPTED, PLAIN_RUN, each, limited, wall_ratio
from ..model import BINARIES, CONDA, SOURCES, Case, Scale, Variant

OPENBLAS = {"SPILLWAY_BLAS": "libopenblas.so.0"}
BLOCKED = each(
    "blocked calls",
    "",
    lambda run, _: sum(int(row["blocked_calls"]) for row in run.stats["routines"].values()),
)


def static_solve(kind: str, n: int) -> Job:
    title = f"dgesv of order {n}, linked in ({kind})"
    return Job(title, [BINARIES / f"static-{kind}", "dgesv", n, 1], n * n)


def julia_case(scale: Scale) -> Case:
    n = scale.order(4000)
    command = [CONDA / "bin" / "julia", "--startup-file=no", SOURCES / "jobs" / "product.jl", n]
    # Julia itself does not shrink.
    limit = Variant(limit_bytes=Scale(max(1, scale.factor)).limit(450))
    job = Job(f"Julia product and solve, order {n}", command, 3 * n * n)
    return replace(
        job.case("julia", limit, limited(2), INTERCEPTED, BLOCKED),
        skip_reason=None
        if (CONDA / "bin" / "julia").exists()
        else "Julia is missing. Fix: install micromamba, and run tools/setup.sh conda.",
    )


def cases(scale: Scale) -> list[Case]:
    third = Variant(limit_share=1 / 3, variables=OPENBLAS)
    return [
        *(
            static_solve(kind, scale.order(9000)).case(
                f"static-{kind}", third, limited(1.5), BLOCKED
            )
            for kind in ("pie", "no-pie")
        ),
        static_solve("reference", scale.order(3000)).case(
            "static-reference", Variant(variables=OPENBLAS), PLAIN_RUN, wall_ratio(1 / 5)
        ),
        julia_case(scale),
    ]
