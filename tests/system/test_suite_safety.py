"""The suite's own guards: a test that runs away can't harm the machine, or a failure go unseen."""

import os
import re
import select
from pathlib import Path

import pytest

from harness import BUILD, PROCESSOR_SECONDS, PYTHON, SPILL_LIMIT, run, started
from peaks import PeakTooHigh, assert_below

RUNNER = """
import harness, time
with harness.started(["bash", "-mc", "sleep 300 & echo $!; wait"]) as shell:
    print(shell.stdout.readline(), end="", flush=True)
    time.sleep(300)
"""


def test_command_has_limits_on_disk_and_processor_time():
    limits = run(["sh", "-c", "echo $SPILLWAY_SPILL_LIMIT; ulimit -t"]).stdout.split()
    assert limits == [SPILL_LIMIT, str(PROCESSOR_SECONDS)]


def test_grandchild_in_its_own_group_dies_with_the_test_runner():
    with started([PYTHON, "-Bc", RUNNER], cwd=Path(__file__).parent) as runner:
        sleeper = os.pidfd_open(int(runner.stdout.readline()))
        runner.kill()
        has_ended = select.select([sleeper], [], [], 30)[0]
        os.close(sleeper)
    assert has_ended


def test_name_is_logged_before_the_test_runs(request):
    lines = (BUILD / "tests.log").read_text().splitlines()[-200:]
    assert any(line.endswith(f" MiB: {request.node.nodeid}") for line in lines)


TRIALS = """
import itertools, pytest
from peaks import assert_within

tries = {name: itertools.count() for name in ("once", "always", "answer", "cleanup")}

@pytest.fixture
def cleanup():
    yield
    assert next(tries["cleanup"]) > 0

def test_over_once(tmp_path):
    (tmp_path / "fresh").mkdir()
    assert_within(1 + (next(tries["once"]) == 0), 1)

def test_over_three_times():
    assert_within(1 + (next(tries["always"]) < 3), 1)

def test_wrong_once():
    assert next(tries["answer"]) > 0

def test_over_and_unclean_once(cleanup, tries=itertools.count()):
    assert_within(1 + (next(tries) == 0), 1)
"""


@pytest.mark.parametrize("workers", [0, 1])
def test_only_a_high_peak_is_tried_again(tmp_path, workers):
    (tmp_path / "test_trials.py").write_text(TRIALS)
    command = [PYTHON, "-Bm", "pytest", "-ppeaks", "-rf", f"-n{workers}", f"--basetemp={tmp_path}/t"]
    result = run(command, cwd=tmp_path, env={"PYTHONPATH": Path(__file__).parent}, check=False)
    assert re.findall(r"^(REPEATED|FAILED) \S+::test_(\w+)", result.stdout, re.M) == [
        ("REPEATED", "over_once"),
        ("FAILED", "over_three_times"),
        ("FAILED", "wrong_once"),
        ("FAILED", "over_and_unclean_once"),
    ]


def test_a_peak_at_its_bound_is_not_below_it():
    assert_below(2**30 - 1, 2**30)
    with pytest.raises(PeakTooHigh):
        assert_below(2**30, 2**30)
