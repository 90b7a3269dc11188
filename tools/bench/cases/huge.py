"""An 11 GiB product in a tenth of that. The plain run needs it all in memory."""

from .. import jobs
from ..measures import against_bound, call_ratio, each, limited, product_work
from ..model import Case, Run, Scale, Variant
from ..prediction import prediction_error


def bookkeeping_percent(run: Run, _plain: Run) -> float:
    """An upper bound: all anonymous memory once the operands are filled, the program's own too."""
    return 100 * run.anonymous_before_call_bytes / run.limit_bytes


def cases(scale: Scale) -> list[Case]:
    n = scale.order(22000)
    return [
        jobs.product(n, n, n).case(
            "huge-dgemm",
            Variant(limit_share=0.10, patience=3),
            limited(1.10),
            call_ratio(),
            against_bound(product_work(n, n, n), slow=1.3),
            prediction_error("dgemm", n, n, n),
            each("bookkeeping / limit, at most", "%", bookkeeping_percent, 1, worst=True),
        )
    ]
