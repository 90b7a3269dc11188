"""Products that are far from square, and many that share one operand."""

from .. import jobs
from ..measures import against_bound, call_ratio, limited, product_work, wall_ratio
from ..model import Case, Scale
from ..prediction import prediction_error


def cases(scale: Scale) -> list[Case]:
    long, short, shared = scale.order(200000), scale.order(512), scale.order(4000)
    shapes = {
        "tall": (long, short, short, 1),
        "wide": (short, long, short, 1),
        "deep": (short, short, long, 1),
        "shared-operand": (shared, 5 * shared, shared, 100),
    }
    return [
        jobs.product(m, n, k, calls=calls).case(
            name,
            jobs.with_whole_calls(scale.limit(256)),
            limited(None),
            wall_ratio(variant=jobs.WHOLE_CALLS),
            call_ratio(),
            against_bound(product_work(m, n, k), here=1.3),
            prediction_error("dgemm", m, n, k),
        )
        for name, (m, n, k, calls) in shapes.items()
    ]
