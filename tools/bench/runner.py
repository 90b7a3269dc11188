"""Runs a case's variants under the monitor, interleaved, and checks their answers."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import machine
from .model import BINARIES, BUILD, MIB, PLAIN, ROOT, SPILLWAY, WHOLE_LIBRARY
from .model import BenchError, Case, Run, Variant, words_after

MONITOR = BINARIES / "monitor"
PLAIN_TIMEOUT_SECONDS = 3600.0
SMALLEST_LIMIT_BYTES = 32 * MIB


@dataclass(frozen=True)
class Settings:
    folder: Path
    repeats: int
    baselines: bool
    verbose: bool
    variables: Mapping[str, str]  # for every run under the shim


def build(command: Sequence[object]) -> None:
    paths = [word for word in (MONITOR, *command) if isinstance(word, Path)]
    targets = [str(WHOLE_LIBRARY), *(str(path) for path in paths if path.parent == BINARIES)]
    if subprocess.run(["make", "-s", "-C", str(ROOT), f"BUILD={BUILD}", *targets]).returncode != 0:
        raise BenchError("its programs did not build")


def advised_bytes(records: Path) -> int:
    command = [BUILD / "spillway", "report", "--json", records]
    processes = json.loads(subprocess.check_output([str(word) for word in command]))["processes"]
    advice = max(processes, key=lambda process: int(process["peak_spilled_bytes"]))["advice"]
    return int(advice["limit_to_run_well_bytes"] or advice["limit_to_fit_bytes"])


def limit_bytes(variant: Variant, plain: Run | None, advised: Run | None) -> int:
    if variant.advice_share and advised:
        return int(variant.advice_share * advised.advised_bytes)
    if variant.limit_share and plain:
        return max(SMALLEST_LIMIT_BYTES, int(variant.limit_share * plain.peak_rss_bytes))
    return variant.limit_bytes or 0


def shim_variables(folder: Path, variant: Variant, limit: int) -> dict[str, str]:
    return {
        "LD_PRELOAD": str(BUILD / "libspillway.so"),
        "SPILLWAY_DIRS": str(folder / "spill"),
        "SPILLWAY_PAGE_CACHE": "drop",
        "SPILLWAY_STATS": str(folder / "stats-{pid}.json"),
        **({"SPILLWAY_RECORD": str(folder / "records/{pid}.rec")} if variant.asks_advice else {}),
        **({variant.limit_variable: str(limit)} if limit else {}),
    }


def run_once(
    case: Case, variant: Variant, plain: Run | None, settings: Settings, advised: Run | None = None
) -> Run:
    limit = limit_bytes(variant, plain, advised)
    timeout = PLAIN_TIMEOUT_SECONDS
    if plain:
        timeout = variant.grace_seconds + variant.patience * plain.wall_seconds
    with tempfile.TemporaryDirectory(dir=settings.folder, prefix="run-") as name:
        folder = Path(name)
        (folder / "spill").mkdir()
        (folder / "records").mkdir()
        if case.prepare:
            case.prepare(folder)
        variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": name,
            "OPENBLAS_NUM_THREADS": "2",
            **(shim_variables(folder, variant, limit) if variant.preload else {}),
            **(settings.variables if variant.preload else {}),
            **case.variables,
            **variant.variables,
        }
        monitor = [MONITOR, folder / "report.json", folder / "spill", timeout]
        clean = ["env", "-i", *(f"{key}={value}" for key, value in variables.items())]
        machine.warm_memory(case.data_bytes)
        stolen_before = machine.stolen_seconds()
        done = subprocess.run(
            [str(word) for word in (*monitor, *clean, *variant.prefix, *case.command)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if settings.verbose else subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise BenchError(f"the monitor failed: {done.stdout}")
        report = json.loads((folder / "report.json").read_text())
        stolen = machine.stolen_seconds() - stolen_before
        run = Run(**report, limit_bytes=limit, stolen_seconds=stolen, output=done.stdout)
        # The monitor sees only the largest process. whole_job.py adds them up.
        for rss, footprint in words_after("job_peak", run.output):
            run.peak_rss_bytes = max(run.peak_rss_bytes, int(rss))
            run.peak_footprint_bytes = max(run.peak_footprint_bytes, int(footprint))
        if variant.asks_advice:
            run.advised_bytes = advised_bytes(folder / "records")
        if run.status == 0:
            stats = [json.loads(path.read_text()) for path in folder.glob("stats-*.json")]
            run.processes = [process for each in stats for process in each["processes"]]
            run.answer = case.answer(run.output, folder) if case.answer else ()
        return run


def fault(case: Case, variant: Variant, run: Run, plain: Run) -> str | None:
    """What makes a run unfit to report, if anything."""
    if run.timed_out:
        is_allowed = variant.baseline or variant.may_be_stopped
        return None if is_allowed else f"was stopped after {run.wall_seconds:.0f} s"
    if run.status != 0:
        return f"ended with status {run.status}:\n{run.output[-2000:]}"
    if not case.answer:
        return None
    if not run.answer or len(run.answer) != len(plain.answer):
        return f"gave {len(run.answer)} numbers as its answer:\n{run.output[-2000:]}"
    allowed = case.tolerance * max(abs(number) for number in plain.answer)
    for found, wanted in zip(run.answer, plain.answer):
        if not abs(found - wanted) <= allowed:
            return f"gave a WRONG ANSWER: {found!r}, where plain gave {wanted!r}"
    return None


def progress(label: str, run: Run) -> str:
    return (
        f"{label:36} {run.wall_seconds:7.2f} s, call {run.call_seconds:6.2f} s; MiB: "
        f"RSS {run.peak_rss_bytes // MIB}, with cache {run.peak_footprint_bytes // MIB}, "
        f"read {run.read_bytes // MIB}, written {run.written_bytes // MIB}"
    )


def run_case(case: Case, settings: Settings) -> dict[str, list[Run]]:
    """Every other round runs in reverse, so that drift favours no variant."""
    machine.check_room(settings.folder, case.data_bytes)
    build(case.command)
    variants = {PLAIN: Variant(preload=False)}
    variants |= {k: v for k, v in case.variants.items() if settings.baselines or not v.baseline}
    runs: dict[str, list[Run]] = {name: [] for name in variants}
    plain: Run | None = None
    for repeat in range(settings.repeats):
        for name in reversed(variants) if repeat % 2 else variants:
            if any(run.timed_out for run in runs[name]):
                continue
            advised = next(reversed(runs.get(SPILLWAY, [])), None)
            run = run_once(case, variants[name], plain, settings, advised)
            plain = plain or run
            print(progress(f"{case.name} {name}", run), file=sys.stderr)
            if problem := fault(case, variants[name], run, plain):
                raise BenchError(f"the {name} run {problem}")
            runs[name].append(run)
    return runs
