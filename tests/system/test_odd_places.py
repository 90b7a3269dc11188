"""The record on stacks that can't be trusted, and in children that it was not told of."""

import platform

import pytest

from harness import COMMAND, LIBRARY, program, require, run, shim_variables
from records import processes, report

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program has x86-64 code")


def odd_stacks():
    return program("record/odd_stacks.c", "-ldl")


def stacks(tmp_path, *words):
    """The functions of each site of large allocations."""
    record = tmp_path / "job.rec"
    assert run([odd_stacks(), *words], env=shim_variables(record=record)).stdout == "done\n"
    return [
        [site["function"], *(caller["function"] for caller in site["callers"])]
        for site in report(record)["sites"]
    ]


@on_x86
@pytest.mark.parametrize(
    "scenario, expected",
    [
        ("wrong_tables", ["allocate", "allocate_all_kinds", "call_and_lie"]),
        ("generated_code", ["allocate", "allocate_all_kinds"]),
        ("vanishing_neighbour", ["allocate", "call_and_lie"]),
    ],
)
def test_a_stack_ends_where_it_stops_making_sense(tmp_path, scenario, expected):
    assert stacks(tmp_path, scenario) == [expected]


@on_x86
@pytest.mark.parametrize(
    "scenario, expected",
    [
        ("coroutine", ["large_frame", "outermost"]),
        ("signal_stack", ["large_frame", "on_signal", "signal_stack", "main"]),
        ("locked_loader", ["aligned_frame", "in_thread"]),
    ],
)
def test_an_unusual_stack_keeps_its_callers(tmp_path, scenario, expected):
    (stack,) = stacks(tmp_path, scenario)
    assert [name for name in stack if name in expected] == expected


@on_x86
def test_a_false_frame_may_lead_into_a_library_that_is_being_unloaded(tmp_path):
    plugin = program(
        "record/plugin.c", "-shared", "-fPIC", "-DALLOCATE=allocate1", name="plugin1.so"
    )
    found = stacks(tmp_path, "vanishing_library", plugin)
    assert {tuple(stack[:2]) for stack in found} == {("allocate", "call_and_lie")}


@on_x86
def test_under_seccomp_a_coroutines_stack_is_not_copied(tmp_path):
    record = tmp_path / "job.rec"
    preloaded = ["env", f"LD_PRELOAD={LIBRARY}", f"SPILLWAY_RECORD={record}"]
    assert run([odd_stacks(), "filtered_coroutine", *preloaded, odd_stacks(), "coroutine"]).stdout
    (site,) = report(record)["sites"]
    assert "outermost" not in [caller["function"] for caller in site["callers"]]


def test_luajit_runs():
    require("luajit")
    script = "local rows = {} for i = 1, 300000 do rows[i] = {tostring(i)} end print(#rows)"
    assert run([COMMAND, "run", "--", "luajit", "-e", script]).stdout == "300000\n"


def test_a_raw_child_neither_waits_for_the_record_nor_writes_to_it(tmp_path):
    variables = {**shim_variables(record=tmp_path / "job.rec"), "OPENBLAS_NUM_THREADS": 1}
    run([program("record/odd_children.c", "-lblas"), "raw"], env=variables)
    (process,) = processes(tmp_path / "job.rec")
    assert process["routines"]["dgemm"]["calls"] == 1


def test_a_child_of_a_signal_handler_finishes_what_was_interrupted():
    variables = {**shim_variables(), "OPENBLAS_NUM_THREADS": 1}
    result = run([program("record/odd_children.c", "-lblas"), "handler"], env=variables)
    assert result.stderr.count("dgemm") == 1
