"""A program may exit by a system call of its own, as Go does, and so never finish its record."""

import pytest

import records
from harness import COMMAND, PYTHON, run

EXIT_GROUP = """
import ctypes, platform, sys
held = b"x" * (96 << 20)
ctypes.CDLL(None).syscall({"x86_64": 231, "aarch64": 94}[platform.machine()], int(sys.argv[1]))
"""


def run_from_a_script(status, *flags):
    script = ["sh", "-c", '"$@"; echo $?', "-", PYTHON, "-c", EXIT_GROUP, status]
    result = run([COMMAND, "run", *flags, "--", *script])
    assert result.stdout == f"{status}\n"
    assert "  memory    peak" in result.stderr and "killed" not in result.stderr


@pytest.mark.parametrize("status", [0, 203])
def test_it_is_not_said_to_have_crashed(status):
    run_from_a_script(status)


def test_its_record_gets_the_status_that_its_parent_saw(tmp_path):
    run_from_a_script(203, f"--record={tmp_path}/{{pid}}.record")
    processes = records.processes(*tmp_path.iterdir())
    assert sorted(process["exit_status"] for process in processes) == [0, 203]


def test_the_program_that_was_run_gets_a_summary_too():
    result = run([COMMAND, "run", "--", PYTHON, "-c", EXIT_GROUP, 7], check=False)
    assert result.returncode == 7
    assert "  memory    peak" in result.stderr and "killed" not in result.stderr
