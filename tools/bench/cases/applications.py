"""Whole applications, under a limit below their plain peak."""

from dataclasses import replace

from ..applications import calculix, espresso
from ..measures import INTERCEPTED, limited
from ..model import SPILLWAY, Case, Scale, Variant


def cases(scale: Scale) -> list[Case]:
    variants = {SPILLWAY: Variant(limit_share=0.75, variables={"SPILLWAY_THRESHOLD": "64K"})}
    return [
        replace(case, variants=variants, measures=(limited(None), INTERCEPTED))
        for case in (calculix("hueeber4"), espresso(max(1, round(4 * scale.factor))))
    ]
