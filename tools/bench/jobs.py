"""The commands that cases are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .measures import WORD_BYTES
from .model import BINARIES, SOURCES, SPILLWAY, WHOLE_LIBRARY, Case, Measure, Variant

WHOLE_CALLS = "whole calls"
PYTHON = ("/usr/bin/python3",)
RSCRIPT = ("Rscript", "--vanilla")
OCTAVE = ("octave-cli", "--norc", "--no-history", "--quiet")
INTERPRETERS: dict[str, list[object]] = {
    "numpy": [*PYTHON, SOURCES / "arrays.py"],
    "r": [*RSCRIPT, SOURCES / "arrays.R"],
    "octave": [*OCTAVE, SOURCES / "arrays.m"],
}


@dataclass(frozen=True)
class Job:
    title: str
    command: list[object]
    words: int

    def case(self, name: str, ways: Variant | Mapping[str, Variant], *measures: Measure) -> Case:
        variants = {SPILLWAY: ways} if isinstance(ways, Variant) else ways
        return Case(name, self.title, self.command, variants, measures, WORD_BYTES * self.words)


def product(m: int, n: int, k: int, trans: str = "NN", calls: int = 1, by: str = "dgemm") -> Job:
    title = f"{by} {trans} {m}×{n}×{k}" + (f" in {calls} calls" if calls > 1 else "")
    return Job(title, [BINARIES / "product", by, trans, m, n, k, calls], m * k + k * n + m * n)


def solve(routine: str, n: int, sides: int) -> Job:
    title = f"{routine}, order {n}, {sides} right-hand sides"
    return Job(title, [BINARIES / "solve", routine, n, sides], n * (n + sides))


def loops(work: str, n: int, passes: int) -> Job:
    arrays = 1 if work in ("fill", "read", "update") else 2
    title = f"own loops: {work}, {arrays} × {n}², {passes} × over"
    return Job(title, [BINARIES / "loops", work, n, passes], arrays * n * n)


def script(language: str, work: str, n: int, matrices: int) -> Job:
    return Job(
        f"{language} {work}, order {n}", [*INTERPRETERS[language], work, n], matrices * n * n
    )


def with_whole_calls(
    limit_bytes: int | None = None, share: float | None = None
) -> dict[str, Variant]:
    """Beside Spillway, what swap would give: the same spilled memory, but no call is blocked."""
    blocked = Variant(limit_bytes=limit_bytes, limit_share=share)
    whole = {"LD_PRELOAD": str(WHOLE_LIBRARY)}
    return {
        SPILLWAY: blocked,
        WHOLE_CALLS: replace(blocked, variables=whole, baseline=True, patience=4),
    }
