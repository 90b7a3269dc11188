"""ScaLAPACK's LU and Cholesky run in blocks on any grid, and no mix of ranks makes a job hang."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from harness import COMMAND, LIBRARY, MIB, PYTHON, SYSTEM_LIBRARIES
from harness import program, read_stats, require, run, shim_variables, started
from peaks import assert_within

AS_ROOT = ["--allow-run-as-root"] if os.geteuid() == 0 else []
OPEN_MPI = ["mpirun.openmpi", *AS_ROOT, "--oversubscribe", "--bind-to", "none"]
OPEN_MPI += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", 1]
LAUNCHERS = {"openmpi": OPEN_MPI, "mpich": ["mpirun.mpich"]}
ROUTINES = ("getrf", "gesv", "potrfL", "potrfU")

NO_SPILLWAY = None
FORCED = {"block_columns": 16}
# Every array is spilled, though there is room for a call's blocks.
SPILLED = {"limit": "1G", "guard": "800M", "threshold": "8K", "page_cache": "drop", "pause": "off"}


def factor(mpi="openmpi", name=None):
    library = SYSTEM_LIBRARIES / f"libscalapack-{mpi}.so.2.2"
    require(library)
    return program("scalapack/factor.c", "-Wl,--no-as-needed", library, "-lm", name=name)


@dataclass
class Job:
    stdout: str
    stderr: str
    stats: list  # of each rank; None for one without Spillway

    @property
    def infos(self):
        return [int(info) for info in re.findall(r"(?m)^info (\S+)", self.stdout)]

    def rows(self, rank):
        return [row for name, row in self.stats[rank]["routines"].items() if name[0] == "p"]

    def outcomes(self, rank):
        return dict(sum((Counter(row["outcomes"]) for row in self.rows(rank)), Counter()))

    def total(self, rank, field):
        return sum(row[field] for row in self.rows(rank))


@pytest.fixture
def mpirun(tmp_path_factory, spill_dir):
    """Starts a rank for each set of options. Among them, `env` and `binary` are not Spillway's."""

    def start(ranks, arguments=(), mpi="openmpi", cwd=None):
        require(LAUNCHERS[mpi][0])
        folder = tmp_path_factory.mktemp("stats")
        paths = [folder / f"{rank}.json" for rank in range(len(ranks))]
        words = []
        for given, path in zip(ranks, paths):
            options = {"dirs": spill_dir, "stats": path, **(given or {})}
            binary, env = options.pop("binary", None) or factor(mpi), options.pop("env", {})
            variables = {} if given is NO_SPILLWAY else {**shim_variables(**options), **env}
            words += [":", "-np", 1, "env", *(f"{k}={v}" for k, v in variables.items())]
            words += [binary, *arguments]
        # The launcher has to be told to end, or its ranks would outlive it.
        command = ["timeout", "-k", 10, 60, *LAUNCHERS[mpi], *words[1:]]
        result = run(command, env={"OPENBLAS_NUM_THREADS": 1}, cwd=cwd)
        stats = [read_stats(path)[-1] if path.exists() else None for path in paths]
        return Job(result.stdout, result.stderr, stats)

    return start


def each_routine(grid, order=50, tile=4, offset=0, precision="d", flaw=""):
    sizes = {name: f"{order} {19 if name == 'gesv' else order} {tile}" for name in ROUTINES}
    return [f"p{precision}{name} {grid} {sizes[name]} {offset} {flaw}" for name in ROUTINES]


@pytest.mark.parametrize("precision", "sdcz")
@pytest.mark.parametrize("suite, uplo", [("lu", ""), ("llt", "U"), ("llt", "L")])
def test_scalapack_passes_its_own_tests(mpirun, tmp_path, suite, uplo, precision):
    folder = SYSTEM_LIBRARIES / "scalapack" / "openmpi-tests"
    binary, deck = folder / f"x{precision}{suite}", folder / f"{suite.upper()}.dat"
    require(binary, deck)
    # The tests of condition estimates are left out: pslacon hangs at times, without Spillway too.
    text = re.sub(r"(?m)^T(?=\s)", "F", deck.read_text())
    (tmp_path / deck.name).write_text(re.sub(r"(?m)^'U'", f"'{uplo}'", text))
    job = mpirun([{"block_columns": 4, "binary": binary}] * 4, cwd=tmp_path)
    assert int(re.search(r"(\d+) tests completed and passed", job.stdout)[1]) > 200
    assert re.search(r" 0 tests completed and failed.*\s+0 tests skipped", job.stdout)
    routine = f"p{precision}{'potrf' if uplo else 'getrf'}"
    assert all(stats["routines"][routine]["blocked_calls"] >= 27 for stats in job.stats)


@pytest.mark.parametrize("memory", [{}, SPILLED], ids=["heap", "spilled"])
def test_factors_are_right_on_every_grid(mpirun, memory):
    cases = []
    for grid, precision in zip(["1x1", "1x4", "4x1", "2x2", "3x1", "1x2"], "dscdzz"):
        cases += each_routine(grid, 131, 5, 0, precision) + each_routine(grid, 97, 8, 3, precision)
        cases += [f"p{precision}getrf {grid} {shape} 6 1" for shape in ("150 61", "61 150")]
    cases += each_routine("2x2", 70, 1, 1) + each_routine("2x2", 129, 64, 1)
    cases += ["pdgesv 2x2 99 0 4 1", "pdgetrf 2x2 5 900 4 0"]
    job = mpirun([{**FORCED, **memory}] * 4, cases)
    assert job.infos == [0] * len(cases)
    assert job.outcomes(0) == {"blocked": len(cases)}
    assert all((job.total(rank, "written_bytes") > 0) == bool(memory) for rank in range(4))


def test_a_singular_or_indefinite_matrix_gives_its_info(mpirun):
    places = [1, 16, 17, 42, 90]
    cases = [case for at in places for case in each_routine("2x2", 90, 4, 1, "d", f"singular {at}")]
    job = mpirun([{**FORCED, **SPILLED}] * 4, cases)
    assert job.infos == [at for at in places for _ in ROUTINES]
    assert job.outcomes(0) == {"blocked": len(cases)}


def test_bad_arguments_are_left_to_the_library(mpirun):
    flaws = ["row", "column", "context", "leading", "oblong", "outside", "uneven"]
    cases = [case for flaw in flaws for case in each_routine("1x2", flaw=flaw)]
    cases += ["pdpotrfL 1x2 50 50 4 0 uplo", "pdgesv 1x2 50 3 4 0 sides"]
    job = mpirun([FORCED] * 2, cases)
    assert job.infos == mpirun([NO_SPILLWAY] * 2, cases).infos and max(job.infos) < 0
    assert job.outcomes(0) == job.outcomes(1) == {"bad_argument": len(cases)}


@pytest.mark.parametrize("memory", [{}, SPILLED], ids=["heap", "spilled"])
def test_a_call_that_fits_keeps_its_bits(mpirun, memory):
    cases = each_routine("1x2", 300, 16, 1) + ["pdgetrf 2x1 0 0 4 0"]
    job = mpirun([memory] * 2, cases)
    assert job.stdout == mpirun([NO_SPILLWAY] * 2, cases).stdout
    assert job.outcomes(0) == job.outcomes(1) == {"fits": len(cases)}


def test_blocks_keep_a_large_matrix_within_the_limit(mpirun, tmp_path):
    order, limit = 4000, 64 * MIB
    cases = each_routine("1x2", order, 32)
    job = mpirun([{"limit": limit, "record": tmp_path / "{rank}.rec"}] * 2, cases)
    assert job.infos == [0] * len(cases)
    for rank in range(2):
        assert job.outcomes(rank) == {"blocked": len(cases)}
        assert job.total(rank, "written_bytes") <= 2 * len(cases) * 8 * order * order / 2
        assert_within(job.stats[rank]["peak_rss_bytes"], 1.15 * limit)
    report = json.loads(run([COMMAND, "report", "--json", *tmp_path.glob("*.rec")]).stdout)
    assert all(ran["routines"]["pdgesv"]["blocked_calls"] == 1 for ran in report["processes"])


def test_the_rows_that_ranks_send_each_other_count_toward_the_limit(mpirun):
    """In a flat matrix, they take nearly as much as the block that they come from."""
    limit = 64 * MIB
    job = mpirun([{"limit": limit}] * 2, ["pdgetrf 2x1 128 200000 32 0"])
    assert job.infos == [0] and job.outcomes(0) == job.outcomes(1) == {"blocked": 1}
    assert_within(max(stats["peak_rss_bytes"] for stats in job.stats), limit)


def test_a_lone_rank_copies_blocks_of_swapped_operands(mpirun):
    job = mpirun([{"limit": "72M"}], ["pdgesv 1x1 2000 2000 32 0"])
    assert job.outcomes(0) == {"blocked": 1} and job.total(0, "read_bytes") > 0


@pytest.mark.parametrize(
    "first, second, widest",
    [
        ({}, {"block_columns": 42}, 40),
        ({"block_columns": 24}, {"block_columns": 64, **SPILLED}, 24),
        ({"scalapack": "on"}, FORCED, 16),
    ],
)
def test_the_narrowest_offer_sets_the_blocks(mpirun, first, second, widest):
    job = mpirun([first, second], each_routine("2x1", 100))
    for rank in range(2):
        assert job.outcomes(rank) == {"blocked": len(ROUTINES)}
        assert {row["widest_columns"] for row in job.rows(rank)} == {widest}


def test_a_rank_with_no_room_for_a_block_works_in_place(mpirun):
    job = mpirun([SPILLED, {**SPILLED, "workspace_cap": "64K"}], each_routine("1x2", 300, 32))
    assert job.outcomes(0) == job.outcomes(1) == {"blocked": len(ROUTINES)}
    assert job.total(0, "read_bytes") > 0 and job.total(1, "read_bytes") == 0


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_rank_without_spillway_keeps_the_call_whole(mpirun, mpi):
    cases = each_routine("1x2", 20)
    job = mpirun([FORCED, NO_SPILLWAY], cases, mpi)
    assert job.infos == [0] * len(cases)
    assert job.outcomes(0) == {"absent_ranks": len(cases)}
    assert job.stderr.count("set scalapack=on") == 1
    assert mpirun([FORCED] * 2, cases, mpi).outcomes(1) == {"blocked": len(cases)}


def test_a_rank_of_another_launch_does_not_stand_in(mpirun):
    launch = {"OMPI_COMM_WORLD_RANK": 1, "PMIX_NAMESPACE": "another", "HABITS": "wait"}
    with started([factor()], env={**shim_variables(), **launch}) as stranger:
        assert stranger.stdout.readline() == "started\n"
        job = mpirun([FORCED, NO_SPILLWAY], ["pdgetrf 1x2 50 50 4 0"])
    assert job.outcomes(0) == {"absent_ranks": 1}


@pytest.mark.parametrize("habits, outcome", [("close", "absent_ranks"), ("fork,close", "blocked")])
def test_ranks_agree_when_one_has_closed_our_file(mpirun, habits, outcome):
    job = mpirun([FORCED, {**FORCED, "env": {"HABITS": habits}}], ["pdgetrf 1x2 50 50 4 0"])
    assert job.outcomes(0) == job.outcomes(1) == {outcome: 1}


def test_only_the_ranks_of_the_grid_count(mpirun):
    job = mpirun([FORCED, FORCED, NO_SPILLWAY], each_routine("1x2") + each_routine("3x1"))
    assert job.outcomes(0) == {"blocked": len(ROUTINES), "absent_ranks": len(ROUTINES)}


@pytest.mark.parametrize(
    "first, second, outcome",
    [
        ({}, {"scalapack": "off"}, "absent_ranks"),
        ({"scalapack": "on"}, {"scalapack": "off"}, "absent_ranks"),
        ({}, {"guard": "off"}, "guard_off"),
    ],
)
def test_one_rank_can_keep_the_call_whole(mpirun, first, second, outcome):
    job = mpirun([{**FORCED, **first}, {**FORCED, **second}], each_routine("1x2"))
    assert job.outcomes(0) == job.outcomes(1) == {outcome: len(ROUTINES)}


@pytest.mark.parametrize("option, outcome", [("auto", "absent_ranks"), ("on", "blocked")])
def test_different_programs_need_the_option(mpirun, option, outcome):
    options = {**FORCED, "scalapack": option}
    job = mpirun([options, {**options, "binary": factor(name="other")}], each_routine("1x2"))
    assert job.outcomes(0) == job.outcomes(1) == {outcome: len(ROUTINES)}


def test_a_wrapper_on_one_rank_keeps_the_call_whole(mpirun):
    wrapper = program("scalapack/stand_in.c", "-shared", "-fPIC", "-DWRAPPER", name="wrapper.so")
    wrapped = {**FORCED, "env": {"LD_PRELOAD": f"{LIBRARY} {wrapper}"}}
    job = mpirun([FORCED, wrapped], ["pdgesv 1x2 50 3 4 0"])
    assert job.outcomes(0) == {"absent_ranks": 1} and job.outcomes(1) == {"missing_kernel": 1}


def test_the_roll_call_uses_the_mpi_that_the_library_does(mpirun):
    layer = program("scalapack/stand_in.c", "-shared", "-fPIC", "-DLAYER", name="layer.so")
    layered = {**FORCED, "env": {"LD_PRELOAD": f"{layer} {LIBRARY}"}}
    job = mpirun([layered] * 2, ["pdpotrfL 1x2 50 50 4 0"])
    assert job.outcomes(0) == {"blocked": 1} and "ranks through the layer" in job.stderr


def test_calls_that_blocks_cannot_help_run_whole(mpirun):
    job = mpirun([FORCED] * 2, ["pdgetrf 1x2 4 90 4 0", "pdgesv 1x2 50 3 4 0 overlap"])
    assert job.outcomes(0) == job.outcomes(1) == {"no_saving": 1, "overlapping_operands": 1}


def test_a_rank_with_no_memory_for_the_pivots_keeps_the_call_whole(mpirun):
    stingy = program("scalapack/stand_in.c", "-shared", "-fPIC", "-DSTINGY", name="stingy.so")
    options = {**FORCED, "scalapack": "on"}
    starved = {**options, "env": {"LD_PRELOAD": f"{LIBRARY} {stingy}"}}
    job = mpirun([options, starved], ["pdgetrf 1x2 200 173 4 0"])
    assert job.infos == [0] and job.outcomes(0) == job.outcomes(1) == {"no_workspace": 1}


def test_a_library_with_wide_integers_gets_its_calls_whole(shim):
    wide = program("scalapack/stand_in.c", "-shared", "-fPIC", "-DWIDE", name="wide.so")
    caller = program("scalapack/stand_in.c", "-DCALLER", "-Wl,--no-as-needed", wide)
    result = shim([caller], block_columns=1)
    assert result.stats["routines"]["pdgetrf"]["outcomes"] == {"unknown_integers": 1}


def test_a_program_with_no_scalapack_does_not_find_our_symbol(shim):
    result = shim([program("scalapack/stand_in.c", "-DCALLER")], check=False)
    assert result.returncode == 1 and result.stderr == ""


def test_a_call_with_no_scalapack_is_told_why_it_ends(shim):
    strong = ["-Dweak=unused", "-Wno-address", "-shared", "-fPIC"]
    library = program("scalapack/stand_in.c", "-DCALLER", *strong, name="libcaller.so")
    script = f"""if True:
        import ctypes, os
        dlopen = ctypes.CDLL(None).dlopen
        dlopen.restype = ctypes.c_void_p
        # ctypes itself binds at once, and would be refused the library, as it is without us.
        ctypes.CDLL("", handle=dlopen({bytes(library)!r}, os.RTLD_LAZY)).main()"""
    result = shim([PYTHON, "-c", script], check=False)
    assert result.returncode == 127 and "add ScaLAPACK to LD_PRELOAD" in result.stderr
