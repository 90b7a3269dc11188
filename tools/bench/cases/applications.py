"""Whole applications, under a limit below their plain peak."""

from dataclasses import replace

from ..applications import calculix, espresso
from ..measures import INTERCEPTED, limited
from ..model import SPILLWAY, Case, Scale, Variant


def case(job: Case, threshold: str) -> Case:
    variant = Variant(limit_share=0.75, variables={"SPILLWAY_THRESHOLD": threshold})
    return replace(job, variants={SPILLWAY: variant}, measures=(limited(None), INTERCEPTED))


def cases(scale: Scale) -> list[Case]:
    cells = max(1, round(4 * scale.factor))
    return [case(calculix("hueeber4"), "4K"), case(espresso(cells), "64K")]
