"""Jobs that would have fitted, in 90% of their limit."""

from .. import jobs
from ..measures import limited, wall_ratio
from ..model import Case, Scale, Variant
from ..prediction import prediction_error


def cases(scale: Scale) -> list[Case]:
    n = scale.order(7000)
    return [
        jobs.product(n, n, n).case(
            "nearly-dgemm",
            jobs.with_whole_calls(share=1 / 0.9),
            limited(1.15),
            wall_ratio(variant=jobs.WHOLE_CALLS),
            prediction_error("dgemm", n, n, n),
        ),
        jobs.loops("rewrite", scale.order(6000), 100).case(
            "nearly-rewrite", Variant(limit_share=1 / 0.9), limited(None)
        ),
    ]
