"""Each caller reaches the BLAS that it would have reached alone, and is treated as it would be."""

import pytest

from blas_libraries import LIBRARIES, blocked_calls
from harness import PYTHON, program, run


def mock(name):
    return program("blas/mock.c", "-shared", "-fPIC", f'-DNAME="{name}"', name=f"lib{name}.so")


def plugin(*libraries, name="caller"):
    return program("blas/caller.c", "-shared", "-fPIC", "-Wl,--no-as-needed", *libraries, name=name)


def host(*flags):
    return program("blas/host.c", "-Wl,--no-as-needed", *flags)


def reached(shim, command):
    """The names of the mocks that were called, having checked that the shim changed nothing."""
    shimmed = shim(command, block_columns=2)
    assert shimmed.stdout == run(command).stdout
    assert blocked_calls(shimmed.stats, "dgemm") == 0
    return [line.split()[0] for line in shimmed.stdout.splitlines()]


def test_unknown_library_gets_the_call_untouched_with_its_string_lengths(shim):
    result = shim([program("blas/caller.c", mock("only"))], block_columns=2)
    call = "only NT 200 200 200, 2 3, 200 200 200, offsets 40000 80000, lengths 12 9\n"
    assert result.stdout == call
    assert result.stats["routines"]["dgemm"]["calls"] == 1


def test_private_libraries_each_serve_their_own_caller(shim):
    one, two = plugin(mock("one")), plugin(mock("two"))
    assert reached(shim, [host(), f"{one}:{two}:{one}"]) == ["one", "two", "one"]


def test_a_global_library_comes_before_a_private_one(shim):
    assert reached(shim, [host(mock("global")), plugin(mock("private"))]) == ["global"]


def test_a_caller_with_no_library_of_its_own_gets_the_global_one(shim):
    assert reached(shim, [host(mock("global")), plugin()]) == ["global"]


def test_a_linked_caller_gets_the_first_library_in_the_global_scope(shim):
    middle = plugin(mock("second"), name="libmiddle.so")
    assert reached(shim, [host(middle, mock("first")), middle]) == ["first"]


def test_a_weak_reference_with_no_library_is_null(shim):
    binary = program("blas/caller.c", "-DWEAK")
    assert shim([binary]).stdout == run([binary]).stdout == "no BLAS\n"


@pytest.mark.parametrize("flag", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
@pytest.mark.parametrize("depth", ["itself", "dependency"])
def test_a_library_that_lacks_its_blas_cannot_be_opened(shim, tmp_path, flag, depth):
    lacking = plugin(flag, name="liblacking.so")
    first = lacking if depth == "itself" else plugin(lacking, "-DWEAK")
    (tmp_path / "link.so").symlink_to(plugin(mock("other")))
    command = [program("blas/falls_back.c"), first, first, tmp_path / "link.so"]
    assert reached(shim, command) == [f"{lacking}:", f"{lacking}:", "other"]


def test_it_can_be_opened_if_the_flags_say_both_lazy_and_now(shim):
    script = f"import ctypes, os; ctypes.CDLL('{plugin()}', os.RTLD_LAZY); print('opened')"
    assert shim([PYTHON, "-c", script]).stdout == "opened\n"


def test_but_not_if_it_asks_to_be_bound_at_once(shim):
    command = [host(), plugin("-Wl,-z,now")]
    alone, result = run(command, check=False), shim(command, check=False)
    assert (result.returncode, result.stderr) == (1, alone.stderr)


def test_a_call_with_no_library_gets_a_clear_message(shim):
    command = [host(), plugin()]
    result = shim(command, check=False)
    assert result.returncode == run(command, check=False).returncode == 127
    assert "dgemm" in result.stderr and "BLAS" in result.stderr


@pytest.mark.parametrize("name", ["openblas", "blis", "reference"])
def test_bad_arguments_get_the_librarys_own_response(shim, name):
    binary = program("blas/bad_arguments.c", "-rdynamic", *LIBRARIES[name].link_flags())
    plain = run([binary]).stdout.splitlines()
    assert len(plain) > 200 and sum("xerbla" in line for line in plain) > 200
    assert shim([binary], block_columns=2).stdout.splitlines() == plain


@pytest.mark.parametrize("flags", [":l :N :N", ":L :N :u"])
@pytest.mark.parametrize("name", ["openblas", "reference"])
def test_the_library_judges_lower_case_flags_of_trtrs(shim, name, flags):
    binary = program("blas/any_call.c", *LIBRARIES[name].link_flags())
    command = [binary, *f"dtrtrs_ d 0 A=9x9 B=9x5 {flags} 9 5 A 9 B 9 INFO".split()]
    plain, result = run(command, check=False), shim(command, block_columns=2, check=False)
    assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout)
    assert result.stats["routines"]["dtrtrs"]["outcomes"] == {"unsupported_layout": 1}


def reenter(shim, routine, **options):
    binary = program("blas/reentry.c", *LIBRARIES["reference"].link_flags())
    routines = shim([binary, routine, 1000], **options).stats["routines"]
    return {name: (row["calls"], row["blocked_calls"]) for name, row in routines.items()}


@pytest.mark.parametrize("routine, counted_as", [("cblas_dgemm", "dgemm"), ("dgesv", "dgesv")])
@pytest.mark.parametrize("limit, blocked", [(None, 0), ("16M", 1)])
def test_a_call_that_reenters_counts_once(shim, routine, counted_as, limit, blocked):
    assert reenter(shim, routine, limit=limit) == {counted_as: (1, blocked)}


def test_large_inner_calls_of_other_lapack_routines_are_blocked(shim):
    assert reenter(shim, "dsytrs2", limit="16M") == {"dtrsm": (2, 2)}
