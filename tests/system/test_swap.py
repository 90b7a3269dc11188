"""Swapped memory acts as the anonymous memory that the program takes it for."""

import resource

import pytest

from harness import LIBRARY, MIB, program
from swapping import library, play, was_swapped

LARGE_STACK = {resource.RLIMIT_STACK: 64 * MIB}


def acts_as_anonymous(shim, scenario, variant="none", **options):
    assert was_swapped(play(shim, "swapped.c", scenario, variant, **options))


@pytest.mark.parametrize("way", ["libc", "syscall"])
@pytest.mark.parametrize("scenario", ["discards", "wipes_on_fork", "remaps"])
def test_calls_on_swapped_memory_answer_as_usual(shim, scenario, way):
    acts_as_anonymous(shim, scenario, way)


@pytest.mark.parametrize(
    "scenario",
    [
        "discards_without_descriptors",
        "discards_single_pages",
        "keeps_locked_pages",
        "reallocates",
        "keeps_zeroes",
        "keeps_guards",
        "runs_code",
        "reads_into_swapped_memory",
        "leaves_areas_to_the_program",
        "gives_disk_back",
        "reuses_disk_among_children",
        "unmaps_unchanged_files",
    ],
)
def test_swapped_memory_acts_as_anonymous(shim, scenario):
    acts_as_anonymous(shim, scenario)


def test_a_range_stays_while_a_wrapper_is_busy_with_it(shim):
    slow = program("swap/slow_calls.c", "-shared", "-fPIC")
    acts_as_anonymous(shim, "discards_slowly", env={"LD_PRELOAD": f"{LIBRARY} {slow}"})


def test_the_swapped_ends_of_a_spilled_static_array_are_discarded_with_it(shim):
    assert was_swapped(shim([program("swap/statics.c")], limit="32M", timeout=90))


@pytest.mark.parametrize("call", ["fork", "_Fork"])
def test_a_child_keeps_its_snapshot_while_the_parent_swaps(shim, call):
    acts_as_anonymous(shim, "keeps_snapshots", call)


@pytest.mark.parametrize("attribute", ["lock", "numa", "key", "wipeonfork"])
def test_memory_with_an_attribute_stays_where_it_is(shim, attribute):
    acts_as_anonymous(shim, "keeps_attributes", attribute)


def test_code_can_run_although_the_spill_folder_is_noexec(shim):
    noexec = program("swap/noexec.c", "-shared", "-fPIC")
    acts_as_anonymous(shim, "runs_code", "noexec", env={"LD_PRELOAD": f"{LIBRARY} {noexec}"})


@pytest.mark.parametrize("stack", ["main", "thread"])
def test_a_swapped_stack_keeps_its_size_and_grows(shim, stack):
    acts_as_anonymous(shim, "keeps_stack", stack, rlimits=LARGE_STACK)


def test_the_main_stack_is_left_alone_under_a_data_limit(shim):
    rlimits = {**LARGE_STACK, resource.RLIMIT_DATA: 1024 * MIB}
    acts_as_anonymous(shim, "keeps_stack", "data_limit", rlimits=rlimits)


def test_a_loaded_librarys_static_data_is_swapped(shim):
    acts_as_anonymous(shim, "keeps_library_data", library(name="libdata.so"))


def test_a_limit_that_cannot_be_kept_does_not_make_the_program_thrash(shim):
    swap = play(shim, "swapped.c", "touches_at_random", limit="16M").stats["swap"]
    assert 0 < swap["evicted_bytes"] < 8 * 24 * MIB
