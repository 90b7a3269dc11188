"""A program that tests for a BLAS learns what it would have learned alone."""

import pytest

from guests import REFERENCE_BLAS
from harness import SYSTEM_LIBRARIES, program, require, run

BLAS = SYSTEM_LIBRARIES / REFERENCE_BLAS
WITH_BLAS = ["-Wl,--no-as-needed", BLAS, f"-Wl,-rpath,{BLAS.parent}"]
NONE = "weak 0 0 0 0 0; default none; next none; program none"
FORMS = {"pie": [], "fixed": ["-no-pie"], "now": ["-Wl,-z,now"], "profiled": ["-pg", "-rdynamic"]}


def probe(*flags):
    return program("binding/probe.c", *flags)


def library(*flags):
    return probe("-shared", "-fPIC", *flags)


@pytest.fixture
def agreed(shim, tmp_path):
    """Gives the lines of a run that agrees with a plain one, and the products that we saw."""
    require(BLAS)

    def compare(command):
        result = shim(command, block_columns=50, cwd=tmp_path)
        assert result.stdout == run(command, cwd=tmp_path).stdout
        products = result.stats["routines"].get("dgemm", {}).get("blocked_calls", 0)
        return result.stdout.splitlines(), products

    return compare


@pytest.mark.parametrize("form", FORMS)
def test_a_program_finds_only_a_real_blas(agreed, form):
    assert agreed([probe(*FORMS[form])]) == ([NONE, "at last none"], 0)
    assert agreed([probe(*FORMS[form], *WITH_BLAS)])[1] == 1


def test_so_do_libraries_that_come_at_start_or_later(agreed):
    command = [probe("-Wl,--no-as-needed", library()), library("-DLATER")]
    assert agreed(command) == ([NONE] * 3 + ["at last none"], 0)


def test_a_librarys_own_blas_is_hidden_from_the_others(agreed):
    lines, products = agreed([probe(), library(*WITH_BLAS), library()])
    assert lines[1].startswith("weak 1 1") and lines[2:] == [NONE, "at last none"]
    assert products == 1


def test_a_global_blas_serves_those_that_come_after_it(agreed):
    lines, products = agreed([probe(), library(), f"+{BLAS}", library("-DLATER")])
    assert lines[:2] == [NONE] * 2 and lines[3] == "at last found" and products == 1
