"""Measures Spillway from outside, against plain runs of the same programs.

The exit status is 1 if a case failed or gave a wrong answer. A missed target is only reported.
"""

import argparse
import fnmatch
import functools
import sys
from pathlib import Path

from . import machine, report
from .cases import OPT_IN_GROUPS, all_groups, untuned
from .floors import find_floor
from .model import BINARIES, MIB, BenchError, Case, Disk, Scale, Trial
from .prediction import predict_seconds
from .runner import Settings, run_case


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="cases, groups or patterns such as 'numpy-*'")
    add("--list", action="store_true", help="list the groups and their cases")
    add("--repeats", type=int, choices=range(1, 100), metavar="N", default=3, help="default: 3")
    add("--scale", type=positive, default=1.0, help="multiply every matrix order by this")
    add("--no-baselines", action="store_true", help="skip whole calls, heaptrack and predictions")
    add("--set", type=assignment, action="append", metavar="NAME=VALUE", help="for shim runs")
    add("--dir", type=Path, default=BINARIES, help="where to spill (default: build/bench)")
    add("--output", type=Path, default=BINARIES, help="for results.md, results.json, sweep.svg")
    add("--verbose", action="store_true", help="pass on the programs' standard error")
    return parser.parse_intermixed_args()


def select(groups: dict[str, list[Case]], names: list[str]) -> list[Case]:
    chosen: dict[str, Case] = {}
    every = [case for cases in groups.values() for case in cases]
    for name in names or [group for group in groups if group not in OPT_IN_GROUPS]:
        found = groups.get(name) or [case for case in every if fnmatch.fnmatch(case.name, name)]
        if not found:
            raise BenchError(f"there is no case or group '{name}'. Fix: see --list.")
        chosen |= {case.name: case for case in found}
    return list(chosen.values())


def print_list(groups: dict[str, list[Case]]) -> None:
    for group, cases in groups.items():
        print(group + (" (only when named)" if group in OPT_IN_GROUPS else ""))
        for case in cases:
            print(f"  {case.name:22}{case.title}")


def measure(case: Case, settings: Settings, disk: Disk) -> report.Outcome:
    if case.skip_reason:
        print(f"bench: {case.name} is skipped: {case.skip_reason}", file=sys.stderr)
        return report.Outcome(case)
    try:
        predict = functools.partial(predict_seconds, settings.folder)
        floor = functools.partial(find_floor, case, settings)
        runs = run_case(case, settings)
        trial = Trial(runs, disk, predict if settings.baselines else None, floor)
        figures = [figure for measure in case.measures for figure in measure(trial)]
        return report.Outcome(case, trial.runs, figures)
    except BenchError as error:
        print(f"bench: {case.name}: {error}", file=sys.stderr)
        return report.Outcome(case, error=str(error))


def main() -> int:
    given = parse_arguments()
    groups = all_groups(Scale(given.scale))
    if given.list:
        print_list(groups)
        return 0
    cases = select(groups, given.names)
    for folder in (given.dir, given.output):
        folder.mkdir(parents=True, exist_ok=True)
    variables = dict(given.set or [])
    settings = Settings(
        given.dir.resolve(), given.repeats, not given.no_baselines, given.verbose, variables
    )
    probe_bytes = Scale(min(1.0, given.scale)).limit(1024)
    machine.check_room(settings.folder, probe_bytes)
    disk = machine.measure_disk(settings.folder, probe_bytes)
    setting = (
        f"{machine.describe()}. The disk reads {disk.read_bytes_per_second / 1e6:,.0f} MB/s and "
        f"writes {disk.write_bytes_per_second / 1e6:,.0f} MB/s over {probe_bytes // MIB:,} MiB. "
        f"Repeats: {given.repeats}; scale: {given.scale:g}."
    )

    outcomes: list[report.Outcome] = []
    for case in cases:
        outcomes.append(measure(case, settings, disk))
        table = [*outcomes, *untuned.overall(outcomes)]
        (given.output / "results.json").write_text(report.as_json(table, setting))
        (given.output / "results.md").write_text(report.markdown(table, setting))
    print((given.output / "results.md").read_text(), end="")
    if sweeps := [each for each in outcomes if each.case in groups["sweep"] and not each.error]:
        report.plot_sweeps(sweeps, given.output / "sweep.svg")
    return int(any(outcome.error for outcome in outcomes))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as failure:
        sys.exit(f"bench: {failure}")
