"""Large calls in about a tenth of their memory, against the bound and against whole calls."""

from .. import jobs
from ..measures import against_bound, call_ratio, limited, lu_work, product_work, wall_ratio
from ..model import Case, Scale
from ..prediction import prediction_error


def cases(scale: Scale) -> list[Case]:
    n, order = scale.order(10000), scale.order(14000)
    products = [
        jobs.product(n, n, n, trans).case(
            f"tenth-{trans.lower()}",
            jobs.with_whole_calls(share=0.10),
            limited(1.10),
            wall_ratio(variant=jobs.WHOLE_CALLS),
            call_ratio(),
            against_bound(product_work(n, n, n), slow=1.3),
            prediction_error("dgemm", n, n, n, "--transpose", trans),
        )
        for trans in ("NN", "NT", "TN", "TT")
    ]
    system = jobs.solve("dgesv", order, 1).case(
        "tenth-dgesv",
        jobs.with_whole_calls(share=0.15),
        limited(1.25),
        wall_ratio(variant=jobs.WHOLE_CALLS),
        call_ratio(),
        against_bound(lu_work(order), slow=1.3),
        prediction_error("dgesv", order, 1),
    )
    return [*products, system]
