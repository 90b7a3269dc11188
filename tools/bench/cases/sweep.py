"""Time against memory allowed. These cases are also drawn in sweep.svg."""

from .. import jobs
from ..measures import PLAIN_RUN, wall_ratio
from ..model import Case, Scale, Variant

PERCENTS = (5, 10, 20, 33, 50, 75, 100, 150)


def cases(scale: Scale) -> list[Case]:
    n = scale.order(7000)
    variants = {f"{percent}%": Variant(limit_share=percent / 100) for percent in PERCENTS}
    ratios = [wall_ratio(variant=name) for name in variants]
    return [
        jobs.product(n, n, n).case("sweep-dgemm", variants, PLAIN_RUN, *ratios),
        jobs.solve("dgesv", scale.order(11000), 10).case(
            "sweep-dgesv", variants, PLAIN_RUN, *ratios
        ),
    ]
