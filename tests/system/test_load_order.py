"""Spillway is harmless wherever it stands among the libraries, and only one copy of it works."""

import shutil
import sys

import pytest

from guests import REFERENCE_BLAS
from harness import LIBRARY, MIB, SYSTEM_LIBRARIES, program, require, run
from test_blas_probes import FORMS, WITH_BLAS, library, probe

LIBC = SYSTEM_LIBRARIES / "libc.so.6"
LIBC_FIRST = {"LD_PRELOAD": f"{LIBC}:{LIBRARY}"}
PRODUCT = "import numpy; a = numpy.ones((2000, 2000)); print((a @ a.copy()).sum())"


def working_set():
    """It has blocks of 100 MiB, and checks what it reads back."""
    return [program("record/working_set.c"), "sweep", 102400, 1]


def test_libc_can_be_run_to_learn_its_version(shim):
    assert shim([LIBC]).stdout == run([LIBC]).stdout != ""


@pytest.mark.parametrize("options", [{}, {"limit": "32M"}], ids=["no_option", "limit"])
def test_behind_libc_a_program_runs_and_is_told_that_no_limit_is_kept(shim, options):
    result = shim([sys.executable, "-c", PRODUCT], env=LIBC_FIRST, **options)
    assert result.stdout == "8000000000.0\n" and not result.processes
    assert ("libspillway.so first in LD_PRELOAD" in result.stderr) == bool(options)


@pytest.mark.parametrize("form", ["pie", "fixed", "now"])
@pytest.mark.parametrize("blas", [[], WITH_BLAS], ids=["no_blas", "blas"])
def test_behind_libc_a_program_finds_only_a_real_blas(shim, form, blas):
    require(SYSTEM_LIBRARIES / REFERENCE_BLAS)
    command = [probe(*FORMS[form], *blas), library(*WITH_BLAS), library()]
    assert shim(command, env=LIBC_FIRST).stdout == run(command).stdout


def test_a_program_that_opens_the_library_itself_is_not_swapped(shim):
    """None of its calls would reach the wrappers that keep swapped memory right."""
    script = f"import ctypes, os; ctypes.CDLL('{LIBRARY}'); print(os.system('exit 3') >> 8)"
    result = shim([sys.executable, "-c", script], env={"LD_PRELOAD": None}, limit="32M")
    assert result.stdout == "3\n" and "no limit is kept" in result.stderr


def test_an_empty_part_of_glibc_may_come_first(shim):
    result = shim(working_set(), env={"LD_PRELOAD": f"libpthread.so.0:libdl.so.2:{LIBRARY}"}, limit="64M")
    assert result.stats["peak_spilled_bytes"] >= 200 * MIB


@pytest.fixture
def two_copies(tmp_path):
    """As when a site preloads one installation, and a user another."""
    return {"LD_PRELOAD": f"{LIBRARY}:{shutil.copy(LIBRARY, tmp_path)}"}


def test_of_two_copies_the_first_spills_and_the_second_says_nothing(shim, two_copies):
    result = shim(working_set(), env=two_copies, limit="64M", stats=None)
    assert result.stderr.count("spillway:") == 1 and "spilled   200" in result.stderr


def test_of_two_copies_the_first_blocks_a_call(shim, two_copies):
    result = shim([sys.executable, "-c", PRODUCT], env=two_copies, block_columns=500)
    assert result.stdout == "8000000000.0\n" and result.stats["routines"]["dgemm"]["blocked_calls"] == 1


def test_two_copies_are_not_taken_for_a_blas(shim, two_copies):
    assert shim([probe()], env=two_copies).stdout == run([probe()]).stdout
