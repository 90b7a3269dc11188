"""Runs a job in a third of its peak, and then under the limit that its report advises."""

from dataclasses import replace

from ..measures import PLAIN_RUN, each, wall_ratio
from ..model import MIB, SPILLWAY, Case, Figure, Scale, Trial, Variant
from . import together, untuned

JOBS = ("minimap2", "kmers", "mumps3d", "cholmod", "superlu", "pandas-etl", "fft3d", "expm")
ADVISED, BELOW, STOPPED = "as advised", "at the advice / 1.25", "stopped early"
THIRD = Variant(limit_share=1 / 3, asks_advice=True, patience=12, may_be_stopped=True)
VARIANTS = {
    SPILLWAY: THIRD,
    ADVISED: Variant(advice_share=1, patience=4, may_be_stopped=True),
    BELOW: Variant(advice_share=1 / 1.25, patience=2, grace_seconds=0, may_be_stopped=True),
    STOPPED: replace(THIRD, patience=1.5, grace_seconds=0),
}


def is_not_too_high(trial: Trial) -> list[Figure]:
    """The advice is within 1.25 times the smallest good limit if the job is slow below that."""
    return [replace(figure, at_least=1.5) for figure in wall_ratio(variant=BELOW)(trial)]


def is_a_bound(trial: Trial) -> list[Figure]:
    pairs = trial.pairs(STOPPED, SPILLWAY)
    ratios = [early.advised_bytes / whole.advised_bytes for early, whole in pairs]
    return [Figure(f"advice when {STOPPED} / advice", "×", ratios, 1)]


MEASURES = (
    PLAIN_RUN,
    wall_ratio(),
    each("advice", "MiB", lambda run, _: run.advised_bytes / MIB),
    wall_ratio(1.5, ADVISED),
    is_not_too_high,
    is_a_bound,
)


def cases(scale: Scale) -> list[Case]:
    rows = scale.count(120_000)
    command = untuned.python("geqp3.py", rows, 400)
    jobs = [
        untuned.case("g++", "g++ on three units", [together.PROGRAMS / "compile.sh"], 250 * MIB),
        untuned.case("geqp3", f"scipy pivoted QR, {rows}×400", command, 9600 * rows),
        *(case for case in untuned.cases(scale) if case.name.removeprefix("untuned-") in JOBS),
    ]
    return [
        replace(job, name=job.name.replace("untuned", "advice"), variants=VARIANTS, measures=MEASURES)
        for job in jobs
    ]
