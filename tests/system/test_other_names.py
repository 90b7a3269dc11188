"""Calls that come by other ways than the usual names: MKL's spellings, LAPACKE and Julia."""

import pytest

from blas_libraries import FAMILIES, LAPACK, LEVEL_3, LIBRARIES, Library, blocked_calls
from blas_libraries import never_blocked
from harness import BUILD, PROGRAMS, PYTHON, SYSTEM_LIBRARIES, conda, program, require, run
from test_blas_property import agrees

MKL = {"MKL_THREADING_LAYER": "SEQUENTIAL"}


def mkl(wide=False):
    return Library((conda("mkl") / "lib/libmkl_rt.so",), wide)


def names(stats):
    return {blas["implementation"] for blas in stats["blas"]}


@pytest.mark.parametrize("suffix", ["", "_64"])
@pytest.mark.parametrize("spelling", ["bare", "capitals"])
def test_mkls_other_names(shim, spelling, suffix):
    env = {**MKL, "BLAS_SPELLING": spelling, "BLAS_SUFFIX": suffix, "BALLAST_MIB": 32}
    stats = agrees(shim, mkl(wide=bool(suffix)), 1, "", env=env, rounds=8, limit="48M").stats
    assert never_blocked(stats, LEVEL_3 + LAPACK) == [] and names(stats) == {"MKL"}
    assert {blas["integer_bytes"] for blas in stats["blas"]} == {8 if suffix else 4}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_other_routines_on_mkl(shim, family):
    env = {**MKL, "BLAS_SPELLING": "capitals", "LEAVES_OTHER_LENGTHS": 1, "BALLAST_MIB": 32}
    stats = agrees(shim, mkl(), 2, family, env=env, limit="96M").stats
    assert never_blocked(stats, FAMILIES[family]) == []


@pytest.mark.parametrize("name", ["dgemm", "DGEMM"])
@pytest.mark.parametrize(
    "flags", [["-no-pie"], ["-Wl,-z,now"], ["-fPIC", "-fno-plt"], ["-fPIC", "-shared"]]
)
def test_a_program_or_plugin_that_is_linked_to_those_names(shim, name, flags):
    binary = program("inspected.c", "-DCALLS_BLAS", f"-Ddgemm_={name}", *flags, *mkl().link_flags())
    result = shim([program("blas/host.c"), binary] if "-shared" in flags else [binary], env=MKL)
    assert result.stdout == "9\n" and result.stats["routines"]["dgemm"]["calls"] == 1


def test_a_search_for_the_spelling_finds_only_what_the_library_has(shim):
    script = "import ctypes; print([hasattr(ctypes.CDLL(None), x) for x in ('dgemm', 'DGEMM')])"
    assert shim([PYTHON, "-c", script]).stdout == "[False, False]\n"


def test_other_functions_of_those_names_are_not_disturbed(shim):
    library = program("blas/namesake.c", "-DLIBRARY", "-shared", "-fPIC", name="libnamesake.so")
    result = shim([program("blas/namesake.c", library)], block_columns=2)
    assert result.stdout == "6 5 3\n6 5 4\n" and result.stats["routines"] == {}


def check_lapacke(shim, *flags):
    result = shim([program("blas/lapacke.c", *flags, "-lm")], env=MKL, block_columns=32)
    assert result.stdout == "solved\n"
    assert blocked_calls(result.stats, "dgesv") == result.stats["routines"]["dgesv"]["calls"] == 2


def test_netlibs_lapacke(shim):
    lapacke = SYSTEM_LIBRARIES / "liblapacke.so.3"
    require(lapacke)
    check_lapacke(shim, lapacke, *LIBRARIES["openblas"].link_flags())


@pytest.mark.parametrize("flags", [[], ["-DSOLVE=LAPACKE_dgesv_64", "-DINTEGER=long"]])
def test_mkls_lapacke(shim, flags):
    check_lapacke(shim, *flags, *mkl().link_flags())


def test_mkl_as_the_option_blas(shim):
    archives = [SYSTEM_LIBRARIES / "lapack/liblapack.a", SYSTEM_LIBRARIES / "blas/libblas.a"]
    binary = program("blas/legacy.f90", *archives)
    result = shim([binary], env=MKL, blas=mkl().paths()[0], block_columns=32)
    assert result.stdout == "all right\n" and names(result.stats) == {"MKL"}
    assert (
        shim([binary, "bad"], env=MKL, blas=mkl().paths()[0]).stdout == run([binary, "bad"]).stdout
    )


def test_julia(shim):
    command = [conda("julia") / "bin/julia", "--startup-file=no", PROGRAMS / "blas/algebra.jl"]
    result = shim(command, env={"JULIA_DEPOT_PATH": f"{BUILD}/julia:"}, block_columns=32)
    assert result.stdout == "all right\n" and names(result.stats) == {"OpenBLAS"}
    assert never_blocked(result.stats, ["dgemm", "zgemm", "dgetrf", "dgetrs", "dsyevr"]) == []


def test_libblastrampoline_still_knows_its_own_symbols(shim):
    """It must not forward to itself when it is given a library that depends on it."""
    trampoline = Library((conda("julia") / "lib/julia/libblastrampoline.so.5",))
    partial = program("blas/partial.c", "-shared", "-fPIC", *trampoline.link_flags())
    script = f"""import ctypes
trampoline = ctypes.CDLL("{trampoline.paths()[0]}", ctypes.RTLD_GLOBAL)
trampoline.lbt_forward(b"{LIBRARIES["reference"].paths()[1]}", 1, 0, None)
print(trampoline.lbt_forward(b"{partial}", 0, 0, None))"""
    assert shim([PYTHON, "-c", script]).stdout == run([PYTHON, "-c", script]).stdout != "0\n"
