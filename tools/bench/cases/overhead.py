"""What watching adds to small calls and to the start of a process, with a record and without."""

import sysconfig
from dataclasses import replace

from ..measures import added_cost, added_ns, each
from ..model import BINARIES, SPILLWAY, Case, Measure, Run, Scale, Variant

RECORDED = "recorded"
UNRECORDED = Variant(variables={"SPILLWAY_STATS": "auto"})
RECORDING = Variant(variables={"SPILLWAY_STATS": "auto", "SPILLWAY_RECORD": "job-{pid}.record"})
# Unlike OpenBLAS, the reference library takes no lock of its own that threads would queue for.
REFERENCE_BLAS = {"LD_LIBRARY_PATH": f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/blas"}
THREAD_NOISE_NS = 5


def case(work: str, title: str, *measures: Measure) -> Case:
    variants = {SPILLWAY: UNRECORDED, RECORDED: RECORDING}
    command = [BINARIES / "small_calls", work]
    return Case(f"small-{work}", title, command, variants, measures, answer=None)


def added_by_threads_ns(run: Run, plain: Run) -> float:
    return added_ns("many-threads", run, plain) - added_ns("one-thread", run, plain)


def cases(_scale: Scale) -> list[Case]:
    products = [f"dgemm-{order}" for order in (4, 8, 16, 32)]
    threads = case(
        "threads",
        "dgemm 4³ of the reference BLAS, on 1 and 16 threads",
        added_cost("one-thread", 40, RECORDED),
        added_cost("many-threads", 40, RECORDED),
        each("many threads less one", "ns", added_by_threads_ns, THREAD_NOISE_NS, RECORDED),
    )
    start = case("start", "starting /bin/true", added_cost("start", 500_000))
    return [
        case(
            "malloc",
            "malloc and free of 64 bytes",
            added_cost("malloc", 2),
            added_cost("malloc", 2, RECORDED),
        ),
        case(
            "dgemm",
            "dgemm 4³ to 32³",
            *(added_cost(name, 25) for name in products),
            *(added_cost(name, 40, RECORDED) for name in products),
        ),
        replace(threads, variables=REFERENCE_BLAS, variants={RECORDED: RECORDING}),
        replace(start, variants={SPILLWAY: UNRECORDED}),
    ]
