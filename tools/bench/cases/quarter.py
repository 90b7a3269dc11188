"""Fortran jobs in about a quarter of their memory, and one that fits."""

from .. import jobs
from ..measures import PLAIN_RUN, WORD_BYTES, call_ratio, each, limited, result_writes, wall_ratio
from ..model import Case, Run, Scale, Variant, words_after


def bits_differ(run: Run, plain: Run) -> float:
    return words_after("bits", run.output) != words_after("bits", plain.output)


def cases(scale: Scale) -> list[Case]:
    n = scale.order(7000)
    roomy, tight = Variant(limit_bytes=scale.limit(256)), Variant(limit_bytes=scale.limit(192))
    products = [
        jobs.product(n, n, n, trans).case(
            f"dgemm-{trans.lower()}",
            roomy,
            limited(1.5 if trans == "NN" else 2),
            call_ratio(),
            result_writes(WORD_BYTES * n * n),
        )
        for trans in ("NN", "NT", "TN", "TT")
    ]
    resident = jobs.solve("dgetrs", scale.order(2000), scale.order(60000))
    streamed = jobs.solve("dgetrs", n, scale.order(1500))
    return [
        *products,
        resident.case("dgetrs-resident", roomy, limited(2), call_ratio()),
        streamed.case("dgetrs-streamed", tight, limited(None), call_ratio(2)),
        jobs.loops("transpose", scale.order(5000), 1).case("transpose", tight, limited(6)),
        jobs.product(n, n, n).case(
            "fits",
            Variant(),
            PLAIN_RUN,
            wall_ratio(1.02),
            each("spilled", "bytes", lambda run, _: run.peak_spilled_bytes, 0, worst=True),
            each("written in the call", "bytes", lambda run, _: run.call_written_bytes, 0),
            each("result's bits differ", "", bits_differ, 0, worst=True),
        ),
    ]
