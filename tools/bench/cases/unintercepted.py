"""Code that Spillway can only page, in two thirds of its memory. Time has no target here."""

from .. import jobs
from ..measures import INTERCEPTED, limited
from ..model import Case, Scale, Variant


def cases(scale: Scale) -> list[Case]:
    chosen = {
        "sparse": jobs.script("numpy", "sparse", scale.order(700), 250),
        "stencil": jobs.loops("stencil", scale.order(8200), 5),
    }
    two_thirds = Variant(limit_share=2 / 3, patience=60)
    return [job.case(name, two_thirds, limited(None), INTERCEPTED) for name, job in chosen.items()]
