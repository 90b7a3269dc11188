"""MPI ranks are swapped wherever all on the host pass the write gate, and no write is lost."""

import os
from dataclasses import dataclass, field

import pytest

from harness import C_WARNINGS, PROGRAMS, PYTHON, ROOT
from harness import cached, read_stats, require, run, shim_variables
from swapping import unknown_device


@dataclass(frozen=True)
class Mpi:
    family: str
    options: str = ""
    variables: dict = field(default_factory=dict)
    writes: str = "direct"


# UCX reads a message from its sender unless it is told to write. A long queue keeps it writing.
UCX = {"UCX_TLS": "self,sm", "UCX_RNDV_SCHEME": "put_zcopy", "UCX_RNDV_THRESH": "16k"}
UCX["UCX_MM_FIFO_SIZE"] = 1024
ON_UCX = "--mca pml ucx --mca osc ucx --mca btl self --mca pml_ucx_tls any --mca pml_ucx_devices any"
ON_TCP = "--mca pml ob1 --mca osc pt2pt --mca btl self,tcp --mca btl_tcp_if_include lo"
MPIS = {
    "openmpi": Mpi("openmpi", "--mca pml ob1 --mca osc rdma --mca btl self,vader", {"ROUNDS": 6}),
    "openmpi_ucx": Mpi("openmpi", ON_UCX, UCX),
    "openmpi_tcp": Mpi("openmpi", ON_TCP, writes="copied"),
    "mpich": Mpi("mpich", variables=UCX),
}
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    + "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1".split()
    + "--mca oob_tcp_if_include lo".split(),
    "mpich": ["mpirun.mpich"],
}
OUTLIVES_A_RANK = {"openmpi": ["--enable-recovery"], "mpich": ["-disable-auto-cleanup"]}
# Hydra ends the job if a signal ends its own child, and tells the other ranks with SIGUSR1.
HIDES_A_KILL = ["sh", "-c", 'trap "" USR1; "$@"; true', "sh"]
NO_SPILLWAY = None
both = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])


def build(compiler, source, *flags):
    require(compiler)
    command = [compiler, "-O2", "-g", source, *flags]
    return cached(
        source.stem, command, [source], lambda path: run([*command, "-o", path], cwd=path.parent)
    )


def ranks_program(mpi, *flags):
    common = ["-std=c11", "-D_GNU_SOURCE", "-pthread", "-rdynamic", *C_WARNINGS]
    return build(f"mpicc.{MPIS[mpi].family}", PROGRAMS / "swap/ranks.c", *common, *flags)


@dataclass
class Job:
    lines: set
    swaps: list  # of each rank; None for one that left no stats
    stderr: str

    def said(self, *lines):
        assert self.lines == set(lines), self.stderr
        return True

    @property
    def obstacles(self):
        return [swap and swap["obstacle"] for swap in self.swaps]


@pytest.fixture
def launch(tmp_path_factory, spill_dir):
    """Starts a rank for each set of options. Among them, `prefix` is not Spillway's."""

    def start(mpi, command, ranks=({}, {}), env=None, loses_a_rank=False):
        family = MPIS[mpi].family
        require(LAUNCHERS[family][0])
        command = [ranks_program(mpi), command] if isinstance(command, str) else command
        folder = tmp_path_factory.mktemp("stats")
        paths = [folder / f"{rank}.json" for rank in range(len(ranks))]
        words = []
        for given, path in zip(ranks, paths):
            options = {"limit": "48M", "dirs": spill_dir, "stats": path, **(given or {})}
            prefix = options.pop("prefix", [])
            variables = {} if given is NO_SPILLWAY else shim_variables(**options)
            words += [":", "-np", 1, *(HIDES_A_KILL if loses_a_rank else [])]
            words += ["env", *(f"{k}={v}" for k, v in variables.items()), *prefix, *command]
        launcher = [*LAUNCHERS[family], *MPIS[mpi].options.split()]
        launcher += OUTLIVES_A_RANK[family] if loses_a_rank else []
        # The launcher has to be told to end, or its ranks would outlive it.
        result = run(
            ["timeout", "-k", 10, 100, *launcher, *words[1:]],
            env={**MPIS[mpi].variables, **(env or {})},
            check=not loses_a_rank,
        )
        lines = {line for line in result.stdout.splitlines() if len(line.split()) in (2, 3)}
        swaps = [read_stats(path)[-1]["swap"] if path.exists() else None for path in paths]
        return Job(lines, swaps, result.stderr)

    return start


def soaked(window="swapped", writes="direct"):
    lines = [f"window {window}", f"writes {writes}", "lost 0"]
    return [f"{rank} {line}" for rank in (0, 1) for line in lines]


@pytest.mark.parametrize("mpi", MPIS)
def test_no_write_is_lost_under_constant_swapping(launch, mpi):
    job = launch(mpi, "soak")
    assert job.said(*soaked(writes=MPIS[mpi].writes)) and job.obstacles == [None, None]
    assert all(swap["pauses"] >= 10 for swap in job.swaps)


@both
def test_nothing_is_swapped_beside_a_rank_that_lacks_spillway(launch, mpi):
    job = launch(mpi, "soak", [{}, NO_SPILLWAY])
    assert job.said(*soaked("kept")) and job.obstacles == ["mpi", None]
    assert job.swaps[0]["pauses"] == 0


@both
def test_swapping_waits_for_a_writer_that_is_stopped_and_goes_on_once_it_is_killed(launch, mpi):
    job = launch(mpi, "killed", loses_a_rank=True)
    assert {*soaked(), "0 held kept", "0 after swapped"} <= job.lines, job.stderr
    assert job.swaps[0] and job.obstacles[0] is None, job.stderr


def test_a_fork_freezes_no_pool_while_a_rank_writes(launch):
    assert launch("openmpi", "forks").said("0 child swapped")


def test_a_script_that_has_spillway_does_not_answer_for_its_rank(launch):
    script = {"prefix": ["sh", "-c", 'env -u LD_PRELOAD "$@"; true', "sh"]}
    job = launch("mpich", "presses", [{}, script], env={"IN_VAIN": 1})
    assert job.said("0 after kept", "1 after kept") and job.obstacles[0] == "mpi"


def test_a_rank_may_load_mpi_as_a_plugin(launch):
    plugin = ranks_program("openmpi", "-shared", "-fPIC")
    call = f"import ctypes as c; c.CDLL('{plugin}').main(2, (c.c_char_p * 2)(b'', b'presses'))"
    job = launch("openmpi", [PYTHON, "-S", "-c", call])
    assert job.said("0 after swapped", "1 after swapped")


def test_pause_on_does_without_the_roll_call(launch):
    job = launch("openmpi_tcp", "outlives", [{"pause": "on"}, NO_SPILLWAY])
    assert job.said("0 after swapped")


@both
def test_nothing_is_swapped_until_mpi_has_started(launch, mpi):
    job = launch(mpi, "early")
    assert job.said("-1 before kept", "0 after swapped", "1 after swapped")
    assert job.obstacles == [None, None]


@both
def test_a_fortran_rank_is_swapped(launch, mpi):
    leak = build(f"mpif90.{mpi}", ROOT / "tools/bench/programs/jobs/mpi_leak.f90")
    job = launch(mpi, [leak, 25])
    assert job.lines == launch(mpi, [leak, 25], [NO_SPILLWAY] * 2).lines != set()
    assert job.obstacles == [None, None] and all(swap["evicted_bytes"] > 0 for swap in job.swaps)


@pytest.mark.parametrize("change", ["sandbox", "full_table"])
def test_swapping_ends_when_a_rank_ceases_to_pass_the_gate(launch, change):
    job = launch("openmpi", change)
    assert job.said("0 before swapped", "0 after kept") and job.obstacles[0] == "mpi"


def test_swapping_ends_for_all_when_one_rank_meets_another_launch(launch, spill_dir):
    """The child has Spillway too, from the launcher."""
    passed = shim_variables(limit="48M", dirs=spill_dir, stats="off")
    variables = {"OMPI_MCA_mca_base_env_list": ";".join(f"{k}={v}" for k, v in passed.items())}
    job = launch("openmpi_tcp", "spawns", env=variables)
    assert job.said("0 before swapped", "0 after kept", "0 spawned kept")
    assert job.obstacles[0] == "mpi"


def test_a_rank_that_has_ended_is_no_obstacle(launch):
    assert launch("mpich", "outlives").said("0 after swapped")


def test_a_device_that_is_opened_later_ends_the_swap(launch):
    job = launch("mpich", "device", env={"DEVICE": unknown_device()})
    assert job.said("0 before swapped", "1 before swapped", "0 after kept", "1 after kept")
    assert job.obstacles == ["device", "device"]


ALONE_ON_ITS_HOST = ["MPI_LOCALNRANKS=1", "MPI_LOCALRANKID=0"]
IN_A_STEP = ["-u", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE=1(x2)", "SLURM_NODEID=0"]
IN_A_STEP += ["SLURM_LOCALID=0", "SLURM_PROCID=0"]


@pytest.mark.parametrize(
    "place, obstacle",
    [
        (ALONE_ON_ITS_HOST, None),
        (["-u", "MPI_LOCALNRANKS"], "mpi"),
        ([*IN_A_STEP, "SLURM_STEP_NUM_TASKS=2"], None),
        ([*IN_A_STEP, "SLURM_STEP_NUM_TASKS=1"], "mpi"),
    ],
    ids=["alone", "unknown", "srun", "launcher_in_a_step"],
)
def test_only_the_launchers_own_count_shows_that_a_rank_is_alone(launch, place, obstacle):
    ranks = [{"prefix": ["env", *place]}, NO_SPILLWAY]
    assert launch("mpich", "presses", ranks, env={"IN_VAIN": 1}).obstacles[0] == obstacle


@pytest.mark.parametrize("mpi", ["openmpi_ucx", "mpich"])
def test_mpis_own_hooks_hear_of_a_free_inside_libc(launch, mpi):
    assert launch(mpi, "hooks").said("0 free heard", "1 free heard")


def test_discards_reach_us_when_ucx_rebinds_them(launch):
    """UCX 1.13 hangs by itself in that mode, unless it leaves malloc alone."""
    mode = {"MMAP_HOOK_MODE": "reloc", "MALLOC_RELOC": "no", "MALLOC_HOOKS": "no"}
    variables = {f"UCX_MEM_{name}": value for name, value in mode.items()}
    assert launch("mpich", "soak", env=variables).said(*soaked())
