"""Patterns that fit their limit and so should cost nothing, and many threads on one matrix."""

from dataclasses import dataclass

from ..measures import WORD_BYTES, call_ratio, each, limited, memory
from ..model import BINARIES, MIB, SPILLWAY, Case, Measure, Run, Scale, Variant, words_after

ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Timing:
    operations: float
    allocations: float
    seconds: float


def timings(run: Run) -> list[Timing]:
    """At the count, and at ten times the count."""
    return [Timing(*map(float, words)) for words in words_after("timed", run.output)]


def against_plain(name: str, index: int) -> Measure:
    """The time allowed is 1.2 times the plain time, and 20 µs for each large allocation."""

    def ratio(run: Run, plain: Run) -> float:
        timing, base = timings(run)[index], timings(plain)[index]
        return timing.seconds / (1.2 * base.seconds + 20e-6 * timing.allocations)

    return each(f"time / allowed, {name}", "×", ratio, 1)


def growth(run: Run, _plain: Run) -> float:
    few, many = timings(run)
    return (many.seconds / many.operations) / (few.seconds / few.operations)


def operation_us(run: Run) -> float:
    many = timings(run)[1]
    return 1e6 * many.seconds / many.operations


def pattern(name: str, title: str, limit_mib: int | None, *words: object) -> Case:
    measures = [
        each("plain, an operation", "µs", lambda _, plain: operation_us(plain)),
        each("under Spillway", "µs", lambda run, _: operation_us(run)),
        against_plain("at the count", 0),
        against_plain("at ten times", 1),
        each("an operation at ten times / at the count", "×", growth, 2),
        *([memory()] if limit_mib else []),
    ]
    variants = {SPILLWAY: Variant(limit_bytes=limit_mib and limit_mib * MIB)}
    command = [BINARIES / "patterns", *words]
    return Case(f"harmless-{name}", title, command, variants, measures, 512 * MIB, tolerance=0)


def one_matrix(scale: Scale, parts: str, *writer: str) -> Case:
    order = scale.order(4001)
    return Case(
        "-".join(["harmless", parts, *writer]),
        f"16 threads, each with its {parts} of {order}²" + (", and a writer" if writer else ""),
        [BINARIES / "one_matrix", parts, 16, order, 300, *writer],
        {SPILLWAY: Variant(limit_bytes=scale.limit(64))},
        [limited(3), call_ratio()],
        WORD_BYTES * order**2,
        ONE_BLAS_THREAD,
        answer=None,  # the program checks every element itself
    )


def cases(scale: Scale) -> list[Case]:
    def count(full: int) -> int:
        return max(1, round(full * scale.factor))

    temporaries = [
        pattern(f"temporary-{mib}", f"a temporary of {mib} MiB", 128, "temporaries", count(n), mib)
        for mib, n in ((1, 4000), (8, 400), (64, 10))
    ]
    beside_cold_data = [
        pattern(
            f"spilled-{mib}",
            f"a temporary of {mib} MiB, after {cold} MiB of cold data",
            limit,
            *("temporaries", count(n), mib, cold),
        )
        for mib, n, limit, cold in ((1, 4000, 128, 200), (8, 500, 128, 200), (64, 10, 512, 800))
    ]
    return [
        pattern("untouched-8", "untouched arrays of 8 MiB", None, "untouched", count(200), 8),
        pattern("untouched-1", "untouched arrays of 1 MiB", None, "untouched", count(2000), 1),
        *temporaries,
        pattern("temporaries", "temporaries of 1 to 64 MiB", 128, "temporaries", count(32), 0),
        pattern("scratch", "one page of a 64 MiB temporary", 128, "scratch", count(5000), 64),
        *beside_cold_data,
        pattern("realloc", "realloc by 64 bytes", 512, "realloc", count(400_000), 64),
        pattern("realloc-pages", "realloc by 8 KiB", 512, "realloc", count(3000), 8192),
        pattern("corner", "dgemm 200³ in 22900² arrays", 64, "corner", count(1000), 22900),
        pattern("threads", "64 threads with temporaries", 512, "threads", 64 * count(50), 64),
        pattern("bytes", "a MiB copied with getc and putc", 128, "bytes", count(20), 1),
        *(one_matrix(scale, p, *w) for p in ("rows", "columns") for w in ((), ("writer",))),
    ]
