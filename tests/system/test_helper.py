"""The pause's helper keeps out of the way of the program's children and tracers, and of strangers."""

import signal

import pytest

from harness import run
from pausing import CONSTANTLY, UNDER_LIBRARY, passes, pause_program, swappable_program
from swapping import was_swapped


def scenario(name, variant="none", build=pause_program):
    return [build("neighbours.c"), name, variant]


def is_swapped_in(shim, name, variant="none"):
    return was_swapped(passes(shim, scenario(name, variant, swappable_program), **UNDER_LIBRARY))


@pytest.mark.parametrize("call", ["execvp", "fexecve", "raw"])
def test_exec_leaves_the_programs_own_children_and_no_helper(shim, call):
    assert is_swapped_in(shim, "execs", call)


def test_a_failed_exec_and_a_spawn_leave_the_helper_alone(shim):
    assert is_swapped_in(shim, "keeps_its_helper")


@pytest.mark.parametrize("call", ["waitpid", "wait4", "waitid"])
@pytest.mark.parametrize("name", ["waits_for_all", "outlives_its_helper"])
def test_a_wait_for_every_kind_of_child_does_not_see_the_helper(shim, name, call):
    assert is_swapped_in(shim, name, call)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL], ids=lambda s: s.name)
def test_swapping_goes_on_after_the_program_signals_its_children(shim, sent):
    assert is_swapped_in(shim, "signals_its_children", sent.value)


@pytest.mark.parametrize("call", ["attach", "seize", "syscall"])
def test_a_tracer_waits_for_the_end_of_a_pause(shim, call):
    passes(shim, scenario("is_traced_by_its_child", call), stats="off")


def test_no_call_is_stamped_in_a_strict_sandbox(shim):
    passes(shim, scenario("confines_itself"), stats="off")


def test_a_stranger_in_the_list_of_threads_is_let_go_unwoken():
    passes(run, scenario("lists_a_stranger"), **CONSTANTLY)


def test_a_failed_check_in_the_helper_is_printed_and_kills_the_job():
    result = run(scenario("fails_a_check"), check=False, timeout=40, **CONSTANTLY)
    assert result.returncode == -signal.SIGKILL
    assert "check failed: !pauser.fails_check" in result.stderr
