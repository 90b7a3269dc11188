"""What a record adds to real jobs that fit, beside what heaptrack adds."""

from dataclasses import replace

from ..applications import calculix, espresso
from ..measures import PLAIN_RUN, wall_ratio
from ..model import Case, Scale, Variant


def cases(scale: Scale) -> list[Case]:
    variants = {
        "recorded": Variant(variables={"SPILLWAY_RECORD": "job-{pid}.record"}),
        "heaptrack": Variant(preload=False, prefix=["heaptrack"], baseline=True),
    }
    measures = (PLAIN_RUN, wall_ratio(1.02, "recorded"), wall_ratio(None, "heaptrack"))
    return [
        replace(case, name=f"record-{case.name}", variants=variants, measures=measures)
        for case in (calculix("hueeber4"), espresso(max(1, round(2 * scale.factor))))
    ]
