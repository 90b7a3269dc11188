"""The suite's own guards, which keep a test that runs away from harming the machine."""

import os
import select
from pathlib import Path

from harness import BUILD, PROCESSOR_SECONDS, PYTHON, SPILL_LIMIT, run, started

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
