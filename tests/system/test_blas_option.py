"""The option `blas`: another library serves the routines, whether the program's is shared or not."""

import hashlib
import re

import pytest

from blas_libraries import FAMILIES, LAPACK, LEVEL_3, LIBRARIES, Library, blocked_calls
from blas_libraries import never_blocked
from harness import COMMAND, LIBRARY, PYTHON, SYSTEM_LIBRARIES, program, read_stats, require, run
from test_blas_property import AGAINST_PLAIN, agrees, property_program

OPENBLAS = SYSTEM_LIBRARIES / "openblas-pthread/libopenblas.so.0"
OPENMP = SYSTEM_LIBRARIES / "openblas-openmp/libopenblas.so.0"
OPENBLAS64 = SYSTEM_LIBRARIES / "openblas64-pthread/libopenblas64.so.0"
BLIS = SYSTEM_LIBRARIES / "blis-pthread/libblis.so.4"
ARCHIVES = {
    "reference": [SYSTEM_LIBRARIES / "lapack/liblapack.a", SYSTEM_LIBRARIES / "blas/libblas.a"],
    "openblas": [SYSTEM_LIBRARIES / "openblas-pthread/libopenblas.a"],
    "openblas64": [SYSTEM_LIBRARIES / "openblas64-pthread/libopenblas64.a"],
}
RIGHT = "all right\n"


def legacy(archives, *flags):
    wide = ["-fdefault-integer-8"] * (archives == "openblas64")
    return program("blas/legacy.f90", *wide, *ARCHIVES[archives], "-pthread", *flags)


def shared_legacy(name):
    wide = ["-fdefault-integer-8"] * LIBRARIES[name].wide
    return program("blas/legacy.f90", *wide, *LIBRARIES[name].link_flags())


def served_by(result):
    return {blas["path"] for blas in result.stats["blas"]}


def check_served(shim, command, library, **options):
    result = shim(command, blas=library, block_columns=32, **options)
    assert (result.stdout, result.stderr) == (RIGHT, "")
    assert served_by(result) == {str(library)}
    # dgehrd is the program's own, and its products reach the library too.
    assert blocked_calls(result.stats, "dgesv") == 1 and blocked_calls(result.stats, "dgemm") >= 1
    return result


@pytest.mark.parametrize(
    "archives, flags, library",
    [
        ("reference", ["-pie"], OPENBLAS),
        ("reference", ["-no-pie"], OPENBLAS),
        ("reference", ["-rdynamic", "-s"], OPENBLAS),
        ("openblas", ["-pie"], OPENBLAS),
        ("openblas", ["-no-pie", "-rdynamic"], OPENMP),
        ("openblas64", [], OPENBLAS64),
    ],
)
def test_a_blas_inside_the_program(shim, archives, flags, library):
    binary = legacy(archives, *flags)
    digest = hashlib.sha256(binary.read_bytes()).digest()
    result = check_served(shim, [binary], library)
    assert result.stats["routines"]["dgemm"]["calls"] > 1, "dgehrd's products were not seen"
    assert hashlib.sha256(binary.read_bytes()).digest() == digest


def test_nothing_is_redirected_without_the_option(shim):
    result = shim([legacy("reference", "-pie")], block_columns=32)
    assert result.stdout == RIGHT and result.stats["routines"] == {}


def test_a_program_that_is_started_through_the_loader(shim):
    binary = legacy("reference", "-pie")
    loader = re.search(r"interpreter: (.*)\]", run(["readelf", "-l", binary]).stdout)[1]
    check_served(shim, [loader, binary], OPENBLAS)


def whole(archives):
    """Every routine is linked in, and exported so that the program can look it up."""
    archives = ["-Wl,--whole-archive", *ARCHIVES[archives], "-Wl,--no-whole-archive"]
    return ["-rdynamic", "-Wl,--allow-multiple-definition", *archives, "-lgfortran", "-lm"]


@pytest.mark.parametrize("archives", ["reference", "openblas"])
def test_every_routine_inside_the_program(shim, archives):
    binary = property_program(Library(()), *whole(archives))
    for family, routines in {"": LEVEL_3 + LAPACK, **FAMILIES}.items():
        variables = {"FAMILY": family or None, "OPENBLAS_NUM_THREADS": 1}
        command = [*AGAINST_PLAIN, binary, 1, 6, 8]
        result = shim(command, env=variables, blas=OPENBLAS, block_columns=7)
        assert result.stderr == "", "a routine was left alone"
        assert len(never_blocked(result.stats, routines)) < len(routines) / 4


@pytest.mark.parametrize("archives", ["reference", "openblas"])
def test_bad_arguments_reach_the_xerbla_inside_the_program(shim, archives):
    command = [legacy(archives, "-pie"), "bad"]
    said = "own XERBLA: DGEMM  8\nown XERBLA: DGESV  2\nINFO -2\n"
    result = shim(command, blas=OPENBLAS)
    assert result.stdout == run(command).stdout == said
    assert result.stats["routines"]["dgemm"]["outcomes"] == {"bad_argument": 1}


def test_bad_arguments_get_the_response_of_the_programs_shared_library(shim):
    binary = program("blas/bad_arguments.c", "-rdynamic", *LIBRARIES["reference"].link_flags())
    assert shim([binary], blas=OPENBLAS).stdout == run([binary]).stdout


@pytest.mark.parametrize(
    "own, library",
    [
        ("reference", OPENBLAS),
        ("openblas", OPENMP),
        ("openblas-openmp", OPENBLAS),
        ("openblas", OPENBLAS),
    ],
)
def test_a_shared_blas(shim, own, library):
    check_served(shim, [shared_legacy(own)], library)


def test_a_shared_blas_beside_another_allocator(shim):
    jemalloc = SYSTEM_LIBRARIES / "libjemalloc.so.2"
    require(jemalloc)
    env = {"LD_PRELOAD": f"{LIBRARY}:{jemalloc}"}
    check_served(shim, [shared_legacy("reference")], OPENMP, env=env)


def test_the_librarys_inner_names_stay_its_own(shim):
    """The program has a dlaswp that aborts, which only a mixture of the two would call."""
    source = program(
        "blas/namesake.c", "-DLIBRARY", "-c", "-fPIC", "-Ddgemm_=dlaswp_", name="trap.o"
    )
    binary = program("blas/legacy.f90", source, "-rdynamic", *LIBRARIES["reference"].link_flags())
    assert run([binary], check=False).returncode == -6
    check_served(shim, [binary], OPENBLAS)


def test_a_library_that_spells_its_names_otherwise(shim):
    stats = agrees(shim, LIBRARIES["renamed-scipy-64_"], 1, "", rounds=2, blas=OPENBLAS64).stats
    assert {blas["path"] for blas in stats["blas"]} == {str(OPENBLAS64)}
    assert blocked_calls(stats, "dgemm") > 0


def test_a_library_with_no_lapack_serves_the_rest(shim):
    result = shim([shared_legacy("openblas")], blas=BLIS, block_columns=32)
    assert result.stdout == RIGHT and served_by(result) == {str(BLIS)}
    assert blocked_calls(result.stats, "dgesv") == 1
    result = shim([legacy("reference", "-pie")], blas=BLIS, block_columns=32)
    assert result.stdout == RIGHT and served_by(result) == {str(BLIS)}
    assert "keeps its own dge" in result.stderr and "has no such routine" in result.stderr


NUMPY = [PYTHON, "-c", "import numpy as n; a = n.ones((300, 300)); print((a @ (a + a)).sum())"]


def test_a_blas_that_is_loaded_later(shim):
    result = shim(NUMPY, blas=BLIS, block_columns=32)
    assert result.stdout == "54000000.0\n" and str(BLIS) in served_by(result)


def test_a_later_blas_with_other_integers_is_kept(shim):
    result = shim(NUMPY, blas=OPENBLAS64, block_columns=32)
    assert result.stdout == "54000000.0\n" and str(OPENBLAS64) not in served_by(result)
    assert result.stderr.count("so the program keeps it") == 1


@pytest.mark.parametrize(
    "binary, library, said",
    [
        (lambda: legacy("reference", "-pie"), "libnone.so.7", "cannot open shared object file"),
        (lambda: "/bin/echo", "/etc/passwd", "invalid ELF header"),
        (lambda: legacy("reference", "-pie"), "libm.so.6", "has no dgemm, so it is not a BLAS"),
        (lambda: legacy("reference", "-pie"), OPENBLAS64, "has 64-bit integers, and the program"),
        (lambda: legacy("openblas64"), OPENBLAS, "such as libopenblas64.so.0"),
        (lambda: shared_legacy("reference"), OPENBLAS64, "has 64-bit integers, and the program"),
        (lambda: shared_legacy("openblas64"), OPENBLAS, "has 32-bit integers, and the program"),
    ],
)
def test_a_library_that_cannot_serve_stops_the_program_before_main(binary, library, said):
    result = run([COMMAND, "run", "--blas", library, "--", binary()], check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr and result.stderr.count("Fix:") == 1


def test_a_library_whose_integers_cannot_be_probed(shim):
    only_products = program("blas/mock.c", "-shared", "-fPIC", '-DNAME="only"', name="libonly.so")
    result = shim(["/bin/echo"], blas=only_products, check=False)
    assert result.returncode == 2 and "has no isamax or ilaver" in result.stderr
    result = shim([program("blas/caller.c", only_products)], blas=OPENBLAS)
    assert "only" in result.stdout and "is used in place of blas=" in result.stderr


def test_a_stripped_program_is_left_alone():
    command = [COMMAND, "run", "--stats=off", "--blas", OPENBLAS, legacy("reference", "-s")]
    result = run(command)
    assert result.stdout == RIGHT
    assert "it is stripped" in result.stderr and result.stderr.count("Fix:") == 1


def test_other_stripped_programs_get_no_warning(shim):
    script = f"{program('blas/legacy.f90', '-s', *LIBRARIES['reference'].link_flags())} | cat"
    result = shim(["bash", "-c", script], blas=OPENBLAS)
    assert (result.stdout, result.stderr) == (RIGHT, "")


def test_functions_that_only_have_the_names_are_left_alone(shim, tmp_path):
    """The real dgemm_ comes after them in the table, and is still redirected."""
    archive = ["-Wl,-u,dgemm_", ARCHIVES["reference"][1], "-lgfortran"]
    result = shim([program("blas/namesake.c", "-DPROGRAM", *archive)], blas=OPENBLAS, cwd=tmp_path)
    assert not (tmp_path / "trace").exists()
    assert result.stdout == "!one\n!two\n!three\n" and len(result.processes) == 1
    assert " and 2 more, since a trial call did not show the width" in result.stderr


@pytest.mark.parametrize("integers", [[], ["-fdefault-integer-8"]])
def test_routines_with_longer_numbers_are_left_alone(shim, integers):
    binary = program("blas/promoted.f90", "-fdefault-real-8", "-fno-inline", *integers)
    result = shim([binary], blas=OPENBLAS64 if integers else OPENBLAS)
    assert result.stdout == run([binary]).stdout and " and 1 more, since a trial" in result.stderr


def test_the_librarys_threads_take_no_signal(shim):
    script = """import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getpid(), signal.SIGUSR1)
time.sleep(0.1)
print(signal.sigwait([signal.SIGUSR1]), len(os.listdir("/proc/self/task")) > 1)"""
    assert shim([PYTHON, "-c", script], blas=OPENBLAS).stdout == "10 True\n"


def test_a_system_that_forbids_changing_code(shim):
    forbid = "import ctypes, os, sys; assert ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) == 0"
    if run([PYTHON, "-c", forbid], check=False).returncode != 0:
        pytest.skip("this kernel has no PR_SET_MDWE")
    command = [PYTHON, "-c", f"{forbid}; os.execv(sys.argv[1], sys.argv[1:])"]
    result = shim([*command, legacy("reference", "-pie")], blas=OPENBLAS)
    assert result.stdout == RIGHT and "its code can't be changed" in result.stderr


def test_a_relative_path_holds_in_another_folder(tmp_path):
    (tmp_path / "libmine.so").symlink_to(OPENBLAS)
    script = f"cd / && exec {shared_legacy('reference')}"
    flags = ["--blas", "./libmine.so", "--stats", "stats.json"]
    assert run([COMMAND, "run", *flags, "sh", "-c", script], cwd=tmp_path).stdout == RIGHT
    assert read_stats(tmp_path / "stats.json")[-1]["blas"][0]["implementation"] == "OpenBLAS"


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_the_suggested_flag_works(command):
    binary = legacy("reference", "-pie")
    first = run([COMMAND, command, binary], check=False)
    flag = re.search(r"Fix: add (--blas \S+)\.\n", first.stdout + first.stderr)[1].split()
    second = run([COMMAND, command, *flag, binary])
    assert "statically linked" not in second.stdout + second.stderr
    assert command == "doctor" or "dgesv" in second.stderr
