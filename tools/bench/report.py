"""The results as a Markdown table, as JSON, and as a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .model import PLAIN, Case, Figure, Run

BULKY = ("output", "processes")


@dataclass
class Outcome:
    case: Case
    runs: dict[str, list[Run]] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
    error: str | None = None


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def cells(figure: Figure) -> list[str]:
    low, high = number(min(figure.values)), number(max(figure.values))
    target = ""
    if figure.at_most is not None:
        target = f"≤ {figure.at_most:g}"
    elif figure.at_least is not None:
        target = f"≥ {figure.at_least:g}"
    return [
        figure.name,
        f"{'> ' if figure.cut_short else ''}{number(figure.value)} {figure.unit}".strip(),
        "" if low == high else f"{low} to {high}",
        target,
        {True: "met", False: "MISSED", None: ""}[figure.met],
    ]


def markdown(outcomes: Sequence[Outcome], setting: str) -> str:
    rows = [["Case", "Figure", "Value", "Spread", "Target", ""], ["---"] * 6]
    for outcome in outcomes:
        lines = [cells(figure) for figure in outcome.figures]
        if outcome.error:
            lines.append([outcome.error.splitlines()[0], "", "", "", "FAILED"])
        if outcome.case.skip_reason:
            lines.append([outcome.case.skip_reason, "", "", "", "SKIPPED"])
        label = f"`{outcome.case.name}`: {outcome.case.title}"
        rows += [["" if index else label, *line] for index, line in enumerate(lines)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    verdicts = [figure.met for outcome in outcomes for figure in outcome.figures]
    summary = (
        f"{verdicts.count(True)} targets met, {verdicts.count(False)} missed; "
        f"{sum(bool(outcome.error) for outcome in outcomes)} cases failed."
    )
    return "\n".join([setting, "", *table, "", summary, ""])


def as_json(outcomes: Sequence[Outcome], setting: str) -> str:
    cases = [
        {
            "name": outcome.case.name,
            "title": outcome.case.title,
            "error": outcome.error,
            "skipped": outcome.case.skip_reason,
            "figures": [{**asdict(f), "value": f.value, "met": f.met} for f in outcome.figures],
            "runs": {
                variant: [{k: v for k, v in asdict(run).items() if k not in BULKY} for run in runs]
                for variant, runs in outcome.runs.items()
            },
        }
        for outcome in outcomes
    ]
    return json.dumps({"format": 1, "setting": setting, "cases": cases}, indent=1) + "\n"


def plot_sweeps(outcomes: Sequence[Outcome], path: Path) -> None:
    """Time against memory allowed: a line for each case, and a point for each of its variants."""
    import matplotlib.figure

    picture = matplotlib.figure.Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = picture.subplots()
    for outcome in outcomes:
        plain = outcome.runs[PLAIN]
        points = []
        for runs in (runs for variant, runs in outcome.runs.items() if variant != PLAIN):
            ratios = Figure("", "", [r.wall_seconds / p.wall_seconds for r, p in zip(runs, plain)])
            percent = 100 * runs[0].limit_bytes / plain[0].peak_rss_bytes
            points.append((percent, ratios.value, min(ratios.values), max(ratios.values)))
        percents, medians, lows, highs = zip(*points)
        axes.plot(percents, medians, marker="o", label=outcome.case.title)
        axes.fill_between(percents, lows, highs, alpha=0.2)
    axes.axhline(1, color="gray", linestyle="--", linewidth=1)
    axes.set(xlabel="Memory allowed, % of the plain peak", ylabel="Time / plain")
    axes.set(xlim=(0, None), ylim=(0, 1.1 * axes.get_ylim()[1]))
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "spillway"}):
        picture.savefig(path, metadata={"Date": None})
