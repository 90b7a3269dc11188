"""Which library does a blocked call's arithmetic, what it is taken for, and what wrappers see."""

import json

import pytest

from blas_libraries import LEVEL_3, LIBRARIES, Library, blocked_calls, never_blocked
from harness import COMMAND, LIBRARY, MIB, SYSTEM_LIBRARIES, program, require, run
from test_blas_property import AGAINST_PLAIN, SMALL, property_program

SHARED = ("-shared", "-fPIC", "-Wl,--no-as-needed")
BLIS = Library(("blis-pthread/libblis.so.4",))
HIDDEN_BLIS = Library(("blis-pthread/libblas.so.3",))
OPENBLAS, REFERENCE = LIBRARIES["openblas"], LIBRARIES["reference"]
SOLVES = [("dgesv", 300, 5), ("dposv", 300, 5)]


def linked(source, *libraries, flags=()):
    return program(source, *flags, *[flag for each in libraries for flag in each.link_flags()])


def names(stats):
    return [blas["implementation"] for blas in stats["blas"]]


def blocked(shim, binary, call, **options):
    result = shim([binary, *call], block_columns=32, **options)
    assert blocked_calls(result.stats, call[0].removeprefix("cblas_")) == 1
    return result


def profiler(*flags):
    return program("blas/profiler.c", *SHARED, *flags, name="libprofiler.so")


def counts(result):
    thirds, products = map(int, result.stdout.split())
    return thirds, products


@pytest.mark.parametrize("call", SOLVES)
def test_the_reference_lapack_works_with_the_programs_blas(shim, call):
    stats = blocked(shim, linked("one_call.c", BLIS, REFERENCE), call).stats
    assert {blas["path"] for blas in stats["blas"]} == {str(BLIS.paths()[0])}


def test_a_plugins_lapack_works_with_the_plugins_blas(shim):
    plugin = linked("one_call.c", BLIS, REFERENCE, flags=SHARED)
    stats = shim([program("blas/host.c"), plugin, *SOLVES[0]], block_columns=32).stats
    assert blocked_calls(stats, "dgesv") == 1 and names(stats) == ["BLIS"]


@pytest.mark.parametrize("files", ["libopenblas.so.0", "liblapack.so.3"])
def test_openblas_factors_with_its_own_kernels(shim, files):
    binary = linked("one_call.c", BLIS, Library((f"openblas-pthread/{files}",)))
    assert names(blocked(shim, binary, SOLVES[0]).stats) == ["OpenBLAS"]


def lapack_with_its_own_blas(*flags):
    """Only what one_call.c needs of the reference libraries, in one library."""
    archives = [SYSTEM_LIBRARIES / "lapack/liblapack.a", SYSTEM_LIBRARIES / "blas/libblas.a"]
    require(*archives)
    wanted = [f"-Wl,-u,{name}" for name in ("dgesv_", "dposv_", "ilaver_")]
    return program("blas/bundle.c", *SHARED, *wanted, *archives, "-lgfortran", *flags)


@pytest.mark.parametrize(
    "flags, wanted",
    [([], "BLIS"), (["-Wl,-Bsymbolic"], "generic"), (["-Wl,-Bsymbolic-functions"], "generic")],
)
def test_a_lapack_that_is_bound_to_itself_keeps_its_kernels(shim, flags, wanted):
    binary = program("one_call.c", *BLIS.link_flags(), lapack_with_its_own_blas(*flags))
    assert names(blocked(shim, binary, SOLVES[0]).stats) == [wanted]


def test_a_private_blas_is_not_replaced_by_one_of_another_width(shim):
    wide = LIBRARIES["openblas64"].link_flags()
    lapack = lapack_with_its_own_blas("-Wl,--exclude-libs,libblas.a", *wide)
    binary = program("one_call.c", "-Wl,--no-as-needed", lapack, *wide)
    stats = shim([binary, *SOLVES[0]], block_columns=32).stats
    assert stats["routines"]["dgesv"]["outcomes"] == {"missing_kernel": 1}


def test_a_kernel_of_another_width_is_passed_over(shim):
    """On diagonal blocks this small the reference Cholesky makes no product of its own."""
    wide = LIBRARIES["openblas64"].link_flags()
    stranger = program("blas/versions.c", *SHARED, "-DROUTINE=dgemm_", *wide)
    binary = program("one_call.c", "-Wl,--no-as-needed", stranger, *REFERENCE.link_flags())
    result = blocked(shim, binary, SOLVES[1])
    assert result.stdout == "" and names(result.stats) == ["generic"]


CALLS = [("dgemm", 300, 200, 100), *SOLVES, ("cblas_dgemm", 300)]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
@pytest.mark.parametrize("name", ["openblas", "reference"])
@pytest.mark.parametrize("order", ["{shim} {wrapper}", "{wrapper} {shim}"])
def test_a_wrapper_sees_every_flop_once(shim, call, name, order):
    source = "blas/reentry.c" if call[0] == "cblas_dgemm" else "one_call.c"
    binary = linked(source, LIBRARIES[name])
    plain = counts(run([binary, *call], env={"LD_PRELOAD": profiler()}))
    preload = {"LD_PRELOAD": order.format(shim=LIBRARY, wrapper=profiler())}
    result = blocked(shim, binary, call, env=preload, threshold="4K", limit="16M")
    assert counts(result)[0] == plain[0] > 0
    assert names(result.stats) == ["OpenBLAS" if name == "openblas" else "generic"]


@pytest.mark.parametrize("order", ["{shim} {wrapper}", "{wrapper} {shim}"])
@pytest.mark.parametrize("name, sees_products", [("openblas", False), ("reference", True)])
def test_a_wrapper_of_gemm_sees_a_solvers_products_if_it_would_alone(
    shim, order, name, sees_products
):
    binary, wrapper = linked("one_call.c", LIBRARIES[name]), profiler("-DONLY_GEMM")
    plain = counts(run([binary, *SOLVES[0]], env={"LD_PRELOAD": wrapper}))
    preload = {"LD_PRELOAD": order.format(shim=LIBRARY, wrapper=wrapper)}
    seen = counts(blocked(shim, binary, SOLVES[0], env=preload))
    assert (seen[0] > 0) == (plain[0] > 0) == sees_products
    assert seen[0] >= 0.9 * plain[0]


def test_two_wrappers_each_see_every_flop(shim):
    preload = {"LD_PRELOAD": f"{LIBRARY} {profiler()} {profiler('-DONLY_GEMM')}"}
    result = blocked(shim, linked("one_call.c", OPENBLAS), CALLS[0], env=preload)
    assert [int(word) for word in result.stdout.split()[::2]] == [6 * 300 * 200 * 100] * 2


def test_a_wrapper_that_would_lose_sight_of_the_work_gets_the_whole_call(shim):
    command, wrapper = [linked("one_call.c", OPENBLAS), *SOLVES[0]], profiler("-DONLY_GESV")
    result = shim(command, env={"LD_PRELOAD": f"{LIBRARY} {wrapper}"}, block_columns=32)
    assert result.stdout == run(command, env={"LD_PRELOAD": wrapper}).stdout
    assert result.stats["routines"]["dgesv"]["outcomes"] == {"missing_kernel": 1}


@pytest.mark.parametrize("name", ["openblas", "openblas64"])
def test_blocks_that_go_through_a_wrapper_of_cblas(shim, name):
    wrapper = program("blas/cblas_wrapper.c", *SHARED)
    command = [*AGAINST_PLAIN, property_program(LIBRARIES[name]), 5, *SMALL]
    env = {**LIBRARIES[name].variables(), "LD_PRELOAD": f"{LIBRARY} {wrapper}"}
    stats = shim(command, env=env, threshold="4K", limit="24M", block_columns=7).stats
    assert never_blocked(stats, LEVEL_3) == []
    assert all("unknown_integers" not in stats["routines"][name]["outcomes"] for name in LEVEL_3)


@pytest.mark.parametrize("library", [BLIS, HIDDEN_BLIS], ids=["libblis", "libblas"])
@pytest.mark.parametrize(
    "env, threads",
    [
        ({"BLIS_NUM_THREADS": None, "OMP_NUM_THREADS": None}, 1),
        ({"BLIS_NUM_THREADS": None}, 2),
        ({"BLIS_NUM_THREADS": 3}, 3),
        ({"BLIS_NUM_THREADS": 3, "BLIS_JC_NT": 2, "BLIS_IC_NT": 2}, 4),
    ],
)
def test_blis_is_named_with_its_threads(shim, library, env, threads):
    (blas,) = shim([linked("blas/packing.c", library), 9, 9, 9], env=env).stats["blas"]
    assert (blas["implementation"], blas["threading"]) == ("BLIS", "pthread")
    assert blas["threads"] == threads
    assert bool(blas["version"]) == bool(blas["architecture"]) == (library is BLIS)


def flexible(source):
    return program(source, "-Wl,--no-as-needed", program("blas/flexible.c", *SHARED))


def backend(name, library):
    return {"FLEXIBLAS": name, "BACKEND": library.paths()[-1]}


def assert_plan_covers_packing(shim, binary, shape, env):
    taken = int(run([binary, *shape], env=env).stdout)
    stats = shim([binary, *shape], env=env).stats
    plan = stats["threads"][0]["dispatches"][0]["plan"]
    packing = min(plan["packing_bytes_per_column"] * shape[1], plan["packing_cap_bytes"])
    planned = plan["fixed_bytes"] + packing
    assert taken <= planned <= 2 * taken + 12 * MIB
    return stats


@pytest.mark.parametrize("env", [{"BLIS_NUM_THREADS": 1}, {"BLIS_JC_NT": 2}])
@pytest.mark.parametrize("shape", [(9000, 600, 600), (600, 600, 600)])
def test_the_plan_covers_what_blis_packs(shim, env, shape):
    assert_plan_covers_packing(shim, linked("blas/packing.c", HIDDEN_BLIS), shape, env)


@pytest.mark.parametrize(
    "name, library, shape, threads",
    [
        ("OPENBLAS-THREADS", OPENBLAS, (600, 9000, 600), 2),
        ("/opt/lib/libblis.so", BLIS, (9000, 600, 600), 2),
        ("NETLIB", REFERENCE, (20, 9000, 400), 1),
    ],
)
def test_flexiblas_is_named_with_its_back_end(shim, name, library, shape, threads):
    env = {**backend(name, library), "BLIS_JC_NT": 2}
    (blas,) = assert_plan_covers_packing(shim, flexible("blas/packing.c"), shape, env)["blas"]
    assert (blas["implementation"], blas["version"]) == ("FlexiBLAS", "3.4.5")
    assert (blas["architecture"], blas["threads"]) == (name.split("/")[-1], threads)


def test_a_profile_of_blis_applies_to_it(shim, tmp_path, spill_dir):
    path = tmp_path / "blis.json"
    words = ["--quick", "--blas", HIDDEN_BLIS.paths()[0], "--dirs", spill_dir, "--output", path]
    env = {"BLIS_NUM_THREADS": None}
    run([COMMAND, "calibrate", *words], env=env)
    profile = json.loads(path.read_text())
    assert (profile["blas"]["implementation"], profile["threads"]) == ("BLIS", 2)
    result = shim([linked("blas/packing.c", HIDDEN_BLIS), 250, 6000, 250], env=env, profile=path)
    assert result.stats["profile_notes"] and "not used" not in result.stats["profile_notes"][0]
