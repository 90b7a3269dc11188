"""A job's floor: the disk traffic of a pager that knows the future, from a trace of a plain run."""

import hashlib
import mmap
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import runner
from .measures import each
from .model import (
    BINARIES,
    MIB,
    PLAIN,
    ROOT,
    SPILLWAY,
    BenchError,
    Case,
    Figure,
    Floor,
    Measure,
    Run,
    Trial,
    Variant,
)

TRACER, REPLAY = BINARIES / "tracer.so", BINARIES / "replay"
TRACES = BINARIES / "traces"
RATIO = "read and written / floor"

# Any pager has to start evicting before the limit is reached.
MARGIN_SHARE = 1 / 16
# Untraced memory can be paged too. Where there is much of it, as in R, most of it is cold.
LEAST_ROOM_SHARE = 2 / 3
# A walk across an array needs a unit open for each of its rows.
FEWEST_OPEN_UNITS = 4096
SURVEY_UNIT_BYTES, EVERY_UNIT = 64 << 10, 1 << 24
TRACING_PATIENCE = 40


def room_bytes(limit_bytes: int, untraced_bytes: int) -> int:
    left = (1 - MARGIN_SHARE) * limit_bytes - untraced_bytes
    return round(max(left, LEAST_ROOM_SHARE * limit_bytes))


def unit_bytes(open_bytes: int) -> int:
    unit = mmap.PAGESIZE
    while 2 * unit * FEWEST_OPEN_UNITS <= open_bytes:
        unit *= 2
    return unit


def replay(trace: Path, *room: int) -> dict[str, int]:
    done = subprocess.run([REPLAY, trace, *map(str, room)], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(done.stderr.strip())
    return {name: int(value) for name, value in map(str.split, done.stdout.splitlines())}


def cache_key(case: Case) -> str:
    """Of the job's program and arguments, and of the code that traces it."""
    digest = hashlib.sha256(repr((case.command, case.smallest_traced_bytes)).encode())
    programs = [word for word in case.command if isinstance(word, Path)]
    for path in (*programs, *sorted(ROOT.glob("tools/bench/floor/*.[ch]")), Path(__file__)):
        digest.update(path.read_bytes())
    return f"{case.name}-{digest.hexdigest()[:16]}"


def take_trace(
    case: Case, settings: runner.Settings, plain: Run, trace: Path, unit: int, open_units: int
) -> Run | None:
    """None if it took too long."""
    variables = {
        "LD_PRELOAD": str(TRACER),
        "TRACER_FILE": str(trace),
        "TRACER_UNIT_BYTES": str(unit),
        "TRACER_OPEN_UNITS": str(open_units),
        "TRACER_SMALLEST_BYTES": str(case.smallest_traced_bytes),
    }
    variant = Variant(
        preload=False, variables=variables, patience=TRACING_PATIENCE, may_be_stopped=True
    )
    trace.unlink(missing_ok=True)
    run = runner.run_once(case, variant, plain, settings)
    print(runner.progress(f"{case.name} traced", run), file=sys.stderr)
    if problem := runner.fault(case, variant, run, plain):
        raise BenchError(f"the traced run {problem}")
    return None if run.timed_out or not trace.exists() else run


def find_floor(case: Case, settings: runner.Settings, plain: Run, limit_bytes: int) -> Floor | None:
    """None if the job can't be traced in good time, or has no allocation to trace."""
    runner.build([TRACER, REPLAY])
    TRACES.mkdir(exist_ok=True)
    key = cache_key(case)
    trace, untraced = TRACES / f"{key}.trace", TRACES / f"{key}.untraced"
    if not (trace.exists() and untraced.exists()):
        # How much may stay open depends on the room. So a first run, with all open, finds that.
        unfinished = TRACES / f"{key}.unfinished"
        survey = take_trace(case, settings, plain, unfinished, SURVEY_UNIT_BYTES, EVERY_UNIT)
        if not survey:
            return None
        untraced.write_text(str(survey.peak_rss_bytes - replay(unfinished)["peak"]))
        open_bytes = room_bytes(limit_bytes, int(untraced.read_text())) // 2
        unit = unit_bytes(open_bytes)
        if not take_trace(case, settings, plain, unfinished, unit, open_bytes // unit):
            unfinished.unlink(missing_ok=True)
            return None
        unfinished.rename(trace)
    room = room_bytes(limit_bytes, int(untraced.read_text()))
    found = replay(trace, room)
    traffic = ("belady_read", "belady_written", "lru_read", "lru_written")
    return Floor(room, *(found[name] for name in traffic))


def against_floor(at_most: float) -> Measure:
    def measure(trial: Trial) -> Sequence[Figure]:
        if not trial.floor:
            return []
        floor = trial.floor(trial.runs[PLAIN][0], trial.runs[SPILLWAY][0].limit_bytes)
        if not floor:
            return [Figure("NO FLOOR: traces given up or empty", "", [1], 0)]
        sizes = {
            "room given to the floor": floor.room_bytes,
            "the floor reads": floor.read_bytes,
            "the floor writes": floor.written_bytes,
            "LRU reads": floor.lru_read_bytes,
            "LRU writes": floor.lru_written_bytes,
        }
        figures = [Figure(name, "MiB", [size / MIB]) for name, size in sizes.items()]
        least = floor.read_bytes + floor.written_bytes
        if least == 0:
            return figures

        def ratio(run: Run, _plain: Run) -> float:
            return (run.read_bytes + run.written_bytes) / least

        return [*figures, *each(RATIO, "×", ratio, at_most)(trial)]

    return measure


def mean_ratio(ratios: Sequence[Figure], at_most: float) -> Figure:
    values = [ratio.value for ratio in ratios]
    mean = statistics.geometric_mean(values) if all(values) else 0
    stopped = any(ratio.cut_short for ratio in ratios)
    return Figure(f"{RATIO}, geometric mean", "×", [mean], at_most, cut_short=stopped)
