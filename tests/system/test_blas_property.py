"""Blocked calls on spilled operands agree with whole calls in a plain run, on every library."""

import resource

import pytest

from blas_libraries import FAMILIES, LAPACK, LEVEL_3, LIBRARIES, R_LIBRARY, never_blocked
from harness import EVERY_FAULT, LIBRARY, MIB, program

AGAINST_PLAIN = ["bash", "-c", 'exec "$@" < <(env -u LD_PRELOAD PLAIN_RUN=1 "$@")', "-"]
# Rounds, and KiB in the largest operand. Only large operands are blocked for want of memory.
SMALL = (8, 64)
LARGE = (1, 8192)


def property_program(library, *flags):
    integer = "-DINTEGER=int64_t" if library.wide else "-DINTEGER=int32_t"
    compiled = program("blas/property.cpp", "-c", "-fPIC", "-O1", "-g0", integer, name="property.o")
    return program(compiled, *library.link_flags(), *flags, "-lgfortran")


def compare(shim, command, variables, **options):
    return shim([*AGAINST_PLAIN, *command], env=variables, timeout=600, **options).stats


def agrees(shim, library, seed, family, routine="", wrappers="", env=None, rounds=40, **options):
    """Runs a family of routines against a plain run. Threads only slow such small calls down.

    The ballast sends operands to pools, and leaves a quarter of the limit. That has to hold a
    routine's smallest block, of up to 8 MiB, beside the 10 MiB or more of code that a BLAS maps.
    """
    binary = property_program(library, *[R_LIBRARY] * (family == "linpack"))
    both = 'exec "$@" < <(LD_PRELOAD=$PLAIN_PRELOAD PLAIN_RUN=1 "$@")'
    command = ["bash", "-c", both, "-", binary, seed, rounds, 64, routine]
    env = {**library.variables(), "BALLAST_MIB": 128, **(env or {}), "FAMILY": family}
    env["OPENBLAS_NUM_THREADS"] = 1
    env["LD_PRELOAD"] = f"{LIBRARY}:{wrappers}"
    spilling = {"threshold": "4K", "limit": "128M", "pause": "off", "block_columns": 7}
    return shim(command, env=env, timeout=600, **{**spilling, **options})


def libraries_for(family):
    """The families share their way of finding kernels, so each takes its turn at the libraries."""
    turn = list(FAMILIES).index(family)
    return list(LIBRARIES) if EVERY_FAULT else list(LIBRARIES)[turn :: len(FAMILIES)]


def check(shim, command, library, **options):
    """Small operands reach the disk only in pools, and those take them only with pause=off."""
    options = {"threshold": "4K", "limit": "24M", "pause": "off", **options}
    stats = compare(shim, command, library.variables(), **options)
    assert stats["peak_spilled_bytes"] > 0
    return stats


@pytest.mark.parametrize("name", LIBRARIES)
def test_narrow_blocks_on_every_library(shim, name):
    library, seed = LIBRARIES[name], list(LIBRARIES).index(name)
    stats = check(shim, [property_program(library), seed, *SMALL], library, block_columns=7)
    assert never_blocked(stats, LEVEL_3 + LAPACK) == []


@pytest.mark.parametrize("columns", [1, 2, 32])
def test_narrow_blocks_that_leave_the_page_cache(shim, columns):
    library = LIBRARIES["openblas"]
    command = [property_program(library), 100 + columns, 5, 4 * columns + 16]
    stats = check(shim, command, library, block_columns=columns, limit="16M", page_cache="drop")
    assert never_blocked(stats, LEVEL_3 + LAPACK) == []


def blocked_in_no_precision(stats):
    """With so few rounds, one precision of a routine may have drawn only shapes that fit."""
    missed = never_blocked(stats, LEVEL_3 + LAPACK)
    blocked = {name[1:] for name in LEVEL_3 + LAPACK if name not in missed}
    return {name[1:] for name in LEVEL_3 + LAPACK} - blocked


@pytest.mark.parametrize("page_cache, limit, seed", [("auto", "16M", 1), ("drop", "32M", 2)])
def test_blocks_that_the_planner_chooses(shim, page_cache, limit, seed):
    library = LIBRARIES["openblas"]
    command = [property_program(library), seed, *LARGE]
    stats = check(shim, command, library, limit=limit, page_cache=page_cache)
    assert blocked_in_no_precision(stats) == set()


def with_operands_in(shim, homes, words, **options):
    library = LIBRARIES["openblas"]
    variables = {**library.variables(), "HOMES": homes}
    command = [property_program(library), *words]
    return compare(shim, command, variables, rlimits={resource.RLIMIT_STACK: 128 * MIB}, **options)


@pytest.mark.parametrize("homes", ["malloc,mmap,stack", "pool", "malloc,mmap,stack,pool"])
def test_narrow_blocks_on_operands_that_stay_resident(shim, homes):
    stats = with_operands_in(shim, homes, [3, 3, 64], limit="32M", block_columns=7)
    assert never_blocked(stats, LEVEL_3 + LAPACK) == []
    assert (stats["peak_spilled_bytes"] > 0) == ("pool" in homes)


@pytest.mark.parametrize(
    "homes, seed", [("malloc,mmap", 4), ("stack", 5), ("malloc,mmap,stack,pool", 7)]
)
def test_blocks_on_operands_that_are_swapped(shim, homes, seed):
    """The program's own checks thrash, so gemm and LU in one precision stand for all, unless there is time."""
    only = "" if EVERY_FAULT else "dge"
    stats = with_operands_in(shim, homes, [seed, 3 if EVERY_FAULT else 1, 16384, only], limit="20M")
    if EVERY_FAULT:
        assert blocked_in_no_precision(stats) == set()
    assert sum(routine["blocked_calls"] for routine in stats["routines"].values()) >= 2
    assert stats["swap"]["peak_swapped_bytes"] > 8 * MIB and stats["swap"]["obstacle"] is None


@pytest.mark.parametrize("names", [("openblas64", "reference"), ("blis", "openblas64")])
def test_two_private_libraries_with_different_integers(shim, names):
    plugins = ":".join(str(property_program(LIBRARIES[name], "-shared")) for name in names)
    command = [program("blas/host.c"), plugins, 7, *SMALL]
    stats = check(shim, command, LIBRARIES[names[0]], block_columns=7, limit="32M")
    assert never_blocked(stats, LEVEL_3 + LAPACK) == []


@pytest.mark.parametrize("number", ["real", "complex"])
@pytest.mark.parametrize("kind", [4, 8])
@pytest.mark.parametrize(
    "shape, options",
    [((70, 90, 110, "scattered"), {"block_columns": 7}), ((700, 600, 800), {"page_cache": "drop"})],
    ids=["narrow", "planned"],
)
def test_matmul_in_every_layout(shim, number, kind, shape, options):
    flags = ["-cpp", f"-DWP={kind}", f"-DNUMBER={number}", "-finline-matmul-limit=0"]
    binary = program("blas/matmul.f90", *flags)
    result = shim([binary, *shape], threshold="4K", limit="16M", pause="off", **options)
    assert result.stdout == "all agree\n"
    assert never_blocked(result.stats, ["matmul"]) == []
