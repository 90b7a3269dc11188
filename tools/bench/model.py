"""What a case is, and what comes of running it."""

import math
import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
BINARIES = BUILD / "bench"
WHOLE_LIBRARY = BUILD / "libspillway-whole.so"
SOURCES = ROOT / "tools" / "bench" / "programs"
# Where tools/setup.sh installs the group "conda".
CONDA = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spillway-conda"
MIB = 1 << 20

PLAIN = "plain"
SPILLWAY = "spillway"


class BenchError(Exception):
    """A case can't be measured. The text says why."""


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One way to run a case's command. Its limit is in bytes, or a share of the plain peak."""

    preload: bool = True
    limit_bytes: int | None = None
    limit_share: float | None = None
    advice_share: float | None = None  # of what the last run of the variant SPILLWAY was advised
    asks_advice: bool = False  # it is recorded, and its report read
    variables: Mapping[str, str] = field(default_factory=dict)
    prefix: Sequence[str] = ()
    baseline: bool = False  # shown for comparison only, so it may run out of time
    patience: float = 20  # it is stopped after this many times the plain run's time
    grace_seconds: float = 10  # and this much more
    limit_variable: str = "SPILLWAY_LIMIT"
    may_be_stopped: bool = False  # that misses its targets, and is no failure of the case


@dataclass
class Run:
    """One run: first the monitor's figures, then what the program and the shim said."""

    status: int
    timed_out: bool
    wall_seconds: float
    call_seconds: float
    peak_rss_bytes: int
    peak_footprint_bytes: int
    anonymous_before_call_bytes: int
    read_bytes: int
    written_bytes: int
    call_read_bytes: int
    call_written_bytes: int
    major_faults: int
    processor_seconds: float
    helper_seconds: float  # spillway-pause's part of the processor time
    samples: int
    limit_bytes: int = 0
    advised_bytes: int = 0  # the smallest limit that runs well, by its report
    stolen_seconds: float = 0  # by the hypervisor, from all processors together
    answer: Sequence[float] = ()
    output: str = ""
    processes: Sequence[Mapping[str, Any]] = ()  # their JSON stats

    @property
    def peak_spilled_bytes(self) -> int:
        return sum(process["peak_spilled_bytes"] for process in self.processes)

    @property
    def stats(self) -> Mapping[str, Any]:
        """Of the largest process: a launcher script may have started others."""
        return max(self.processes, key=lambda process: int(process["peak_rss_bytes"]))


@dataclass(frozen=True)
class Disk:
    read_bytes_per_second: float
    write_bytes_per_second: float

    def seconds(self, read_bytes: float, written_bytes: float) -> float:
        return read_bytes / self.read_bytes_per_second + written_bytes / self.write_bytes_per_second


@dataclass(frozen=True)
class Floor:
    """A job's disk traffic under Belady's rule and under LRU, with this room for traced memory."""

    room_bytes: int
    read_bytes: int
    written_bytes: int
    lru_read_bytes: int
    lru_written_bytes: int


@dataclass
class Trial:
    """The runs of each variant. Those with the same index were made back to back."""

    runs: dict[str, list[Run]]
    disk: Disk
    predict: Callable[[Sequence[object], int], float] | None = None  # seconds, for a call and limit
    floor: Callable[[Run, int], Floor | None] | None = None  # for a plain run and a limit

    def pairs(self, variant: str = SPILLWAY, base: str = PLAIN) -> list[tuple[Run, Run]]:
        return list(zip(self.runs.get(variant, []), self.runs[base]))


@dataclass(frozen=True)
class Figure:
    """One value per repeat. The median is held to the target, or the largest if `worst` is set."""

    name: str
    unit: str
    values: Sequence[float]
    at_most: float | None = None
    at_least: float | None = None
    worst: bool = False
    cut_short: bool = False  # the run was stopped, so the true value is higher

    @property
    def value(self) -> float:
        return max(self.values) if self.worst else statistics.median(self.values)

    @property
    def met(self) -> bool | None:
        if self.at_most is not None:
            if self.value > self.at_most:
                return False
            return None if self.cut_short else True
        return None if self.at_least is None else self.value >= self.at_least


Measure = Callable[[Trial], Sequence[Figure]]


def words_after(key: str, output: str) -> list[list[str]]:
    """The rest of each line that starts with the word `key`."""
    return [line.split()[1:] for line in output.splitlines() if line.startswith(key + " ")]


def printed_answer(output: str, _folder: Path) -> list[float]:
    return [float(word) for words in words_after("answer", output) for word in words]


@dataclass(frozen=True)
class Case:
    """A command, run plain and in each variant. Programs under BINARIES are built by make."""

    name: str
    title: str
    command: Sequence[object]
    variants: Mapping[str, Variant]
    measures: Sequence[Measure]
    data_bytes: int = 0  # roughly; for the warm-up and the check of free disk
    variables: Mapping[str, str] = field(default_factory=dict)
    prepare: Callable[[Path], None] | None = None  # writes input files to the working folder
    answer: Callable[[str, Path], list[float]] | None = printed_answer
    tolerance: float = 1e-7  # of the answer, relative to its largest number
    skip_reason: str | None = None
    smallest_traced_bytes: int = MIB  # for the floor; smaller allocations count as resident


@dataclass(frozen=True)
class Scale:
    """Shrinks cases for a quick trial. The targets are for a factor of 1."""

    factor: float

    def order(self, full: int) -> int:
        return max(16, round(full * self.factor))

    def count(self, full: int) -> int:
        """Of items, which shrinks as a matrix's elements do."""
        return max(1000, round(full * self.factor**2))

    def edge(self, full: int, power: int) -> int:
        """Of a grid whose memory grows as this power of its edge."""
        return max(8, round(full * math.pow(self.factor, 2 / power)))

    def limit(self, full_mib: int) -> int:
        return max(32 * MIB, round(full_mib * MIB * self.factor**2))
