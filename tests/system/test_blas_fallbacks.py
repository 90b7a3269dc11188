"""Blocked calls agree with a plain run while the injector of tests/injector/ makes them fall back.

`make test` runs one seed under the sanitizers, and `make test-faults` more, in the plain build too.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from blas_libraries import EIGEN, FAMILIES, INDEFINITE, LIBRARIES, QR, R_LIBRARY
from harness import BUILD, EVERY_FAULT, ROOT, run, shim_variables
from test_blas_property import property_program

INJECTED = "libspillway-injected.so"
SEEDS = range(1, 7 if EVERY_FAULT else 2)
# Only the program under test gets the library, and not the shell that starts the two runs.
AGAINST_PLAIN = ["bash", "-c", 'LD_PRELOAD=$PRELOAD exec "$@" < <(PLAIN_RUN=1 "$@")', "-"]


@dataclass(frozen=True)
class Series:
    rounds: int
    largest_kib: int
    only: str = ""  # a part of the routines' names
    awkward: str = "1"
    block_columns: int | None = None


CAMPAIGN = [
    # Results that own whole chunks, and are stored in pieces of columns.
    Series(40, 10240, "zgemm", "tall"),
    Series(64, 10240, "dmatmul", "tall"),
    Series(16, 10240, "ztrsm", "tall"),
    Series(8, 10240, "zgemm"),
    Series(72, 16, block_columns=7),  # many calls, each of many blocks
    Series(2, 8192),  # the planner's own blocks
]
if EVERY_FAULT:  # orders at which the swaps at the end can be stored in that way too
    CAMPAIGN += [Series(8, 32768, "zgetrf"), Series(4, 32768, "zgetri")]
FAMILY_CAMPAIGNS = {
    "eigen": [Series(36, 16, block_columns=7), Series(4, 1024, "z")],
    "orthogonal": [Series(54, 16, block_columns=7), Series(1, 4096, "z")],
    "companions": [Series(36, 16, block_columns=7), Series(1, 8192, "z")],
    "indefinite": [Series(72, 16, block_columns=7), Series(2, 4096, "z")],
    "linpack": [Series(144, 16, block_columns=7)],
}
FAMILY_OF = {name[1:]: family for family, names in FAMILIES.items() for name in names}
FAMILY_OF.update(qrdc2="linpack", qrls="linpack")
# The campaigns run in the build that checks more, and in both if there is time.
BUILDS = ("sanitized", "plain")[: 1 + EVERY_FAULT]
RUNS = [(build, family) for family in ("", *FAMILY_CAMPAIGNS) for build in BUILDS]

# What any routine can meet.
COMMON_FAULTS = """no_tile no_panel no_bounce no_mover no_thread no_cached_descriptor
    direct_read_fails cached_read_fails cached_write_fails""".split()
PRODUCTS = ("gemm", "syrk", "herk", "syr2k", "her2k", "matmul")
OWN_FALLBACKS = {
    "gemm": ["new_pass_for_tiles", "no_tile_beside_a_copy", "strided_store_in_place"],
    "matmul": ["no_scratch", "strided_store_by_buffer"],
    "trsm": ["strided_store_by_buffer"],
    "getrf": ["run_whole"],
    "gesv": ["run_whole", "no_scratch"],
    "getri": ["no_scratch"],
    **{name[1:]: ["no_scratch"] for name in QR},
    **{name[1:]: ["no_scratch", "no_triangle", "no_room_to_keep"] for name in EIGEN},
    **{
        name: ["no_scratch", "no_temporary", "run_whole"]
        for name in ("gels", "gelsd", "gesdd", "gesvd", "geqp3", "gelsy", "gelss")
    },
    **{name[1:]: ["no_triangle", "run_whole"] for name in INDEFINITE},
}
# These have only a vector resident, so they store no tile and make one pass.
STREAMING = ("gecon", "pocon", "trcon", "sycon", "hecon")
FAMILY_EVENTS = {
    "no_triangle": "eigen",
    "no_room_to_keep": "eigen",
    "no_temporary": "orthogonal",
    "no_spilled_temporary": "orthogonal",
}
PAGED = ("gemv", "symv", "hemv")  # these move nothing themselves
STORING_FAULTS = ("no_tile", "cached_write_fails", "new_pass_of_columns")


def names_in(path, macro):
    """The rows of a table in a header, so that a new routine or event can't be left out."""
    names = re.findall(rf"^ +{macro}\((\w+), ", (ROOT / path).read_text(), re.MULTILINE)
    assert names, f"{path} has no rows of {macro}"
    return [name.lower() for name in names]


@pytest.fixture(scope="module", autouse=True)
def built():
    """Other tests need not wait for these two builds, so `make test-system` leaves them to us."""
    folder = os.path.relpath(BUILD, ROOT)
    run(["flock", BUILD, "make", f"BUILD={folder}", "injected"], cwd=ROOT, timeout=900)


def injected_variables(build):
    if build == "plain":
        return {"LD_PRELOAD": BUILD / INJECTED}
    # With ASan second, it is the heap behind the library, and so checks the library's own blocks.
    runtime = run(["gcc", "-print-file-name=libasan.so"]).stdout.strip()
    return {
        "LD_PRELOAD": f"{BUILD / 'asan' / INJECTED}:{runtime}",
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0:quarantine_size_mb=8",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def run_series(spill_dir, build, family, seed, series, report):
    library = LIBRARIES["openblas"]
    variables = {
        **library.variables(),
        "OPENBLAS_NUM_THREADS": 1,
        "AWKWARD": series.awkward,
        "FAMILY": family,
        "INJECTOR_SEED": seed,
        "INJECTOR_REPORT": report,
        # The limit only sets the governor to work, since the injector gives calls their budgets.
        **shim_variables(
            limit="48M" if build == "plain" else "96M",
            dirs=spill_dir,
            page_cache="drop",
            block_columns=series.block_columns,
            stats="off",
            pause="off",  # the injector's operands and faults are those of the pools
        ),
        **injected_variables(build),
    }
    variables["PRELOAD"] = variables.pop("LD_PRELOAD")
    binary = property_program(library, *[R_LIBRARY] * (family == "linpack"))
    command = [binary, seed, series.rounds, series.largest_kib, series.only]
    run([*AGAINST_PLAIN, *command], env=variables, timeout=900)


def missed_events(calls, family):
    """What never happened, overall or in a routine that can meet it."""
    seen = Counter()
    for call in calls:
        for event in call["events"]:
            seen.update([("any", event), (call["routine"][1:], event)])
    known = names_in("tests/injector/events.h", "EVENT")
    wanted = [("any", event) for event in known if FAMILY_EVENTS.get(event, "") == family]
    for routine in names_in("shim/blas/abi/routines.h", "ROW"):
        if FAMILY_OF.get(routine, "") != family:
            continue
        new_pass = "new_pass_for_budget" if routine in PRODUCTS else "new_pass_of_columns"
        events = [*COMMON_FAULTS, new_pass, *OWN_FALLBACKS.get(routine, [])]
        spared = events if routine in PAGED else STORING_FAULTS if routine in STREAMING else ()
        if family == "indefinite":  # nothing streams past the triangle
            spared = (*spared, "no_panel")
        wanted += [(routine, event) for event in events if event not in spared]
    print("Met in the fewest calls:", sorted((seen[key], *key) for key in wanted)[:8])
    return [key for key in wanted if not seen[key]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("build, family", RUNS)
def test_every_fallback_gives_the_plain_answer(spill_dir, tmp_path, build, family, seed):
    report = tmp_path / "calls.jsonl"
    for index, series in enumerate(FAMILY_CAMPAIGNS.get(family, CAMPAIGN)):
        own_seed = 1000 * seed + 100 * (build == "sanitized") + index
        run_series(spill_dir, build, family, own_seed, series, report)
    filesystem = run(["stat", "--file-system", "--format=%T", spill_dir]).stdout.strip()
    if filesystem not in ("ext2/ext3", "xfs"):  # ext4 has its forebears' number
        pytest.skip(f"the answers agree, but {filesystem} gets no direct I/O to fall back from")
    assert missed_events(map(json.loads, report.read_text().splitlines()), family) == []
