"""The tarball of `make dist`, used as on an old cluster: with glibc 2.28, and without root."""

import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from guests import ALL_SPILLS, on_old_kernel
from harness import BUILD, COMPILERS, MIB, PROGRAMS, ROOT, read_stats, require, run, shim_variables
from peaks import assert_within
from test_install import VERSION, loaded_library, with_module

NAME = f"spillway-{VERSION}-{platform.machine()}"
SYSROOT = BUILD / "dist/conda" / f"{platform.machine()}-conda-linux-gnu/sysroot"
RUNTIME = BUILD / "conda/old-runtime"
RUNTIME_LIBRARIES = ["libgfortran.so.5", "libquadmath.so.0", "libgcc_s.so.1", "libopenblas.so.0"]
DEMO = "share/spillway/demo/product.f90"
SHARED = ["-shared", "-fPIC"]
NOBODY = 65534


def with_our_environment(*command, **variables):
    """micromamba may need the user's own settings to reach its packages."""
    subprocess.run(command, cwd=ROOT, env={**os.environ, **variables}, check=True, timeout=900)


class Cluster:
    """A folder that an ordinary user can reach, with the tarball and an old system's libraries."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / NAME
        self.system = folder / "lib64"
        self.loader = self.system / "ld-2.28.so"
        self.as_user = []
        if os.getuid() == 0:
            require("setpriv")
            os.chown(folder, NOBODY, NOBODY)
            self.as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        shutil.copytree(SYSROOT / "lib64", self.system, symlinks=True)
        for name in RUNTIME_LIBRARIES:
            shutil.copy(RUNTIME / "lib" / name, self.system)
        (self.system / "libgfortran.so").symlink_to("libgfortran.so.5")
        tarball = shutil.copy(BUILD / f"{NAME}.tar.gz", folder)
        run([*self.as_user, "tar", "-xzf", tarball], cwd=folder)
        self.old_kernel = shutil.copy(on_old_kernel([])[0], folder)

    def compile(self, source, *flags, name=None):
        """A program that glibc 2.28's loader starts."""
        output = self.folder / (name or source.stem)
        old = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", f"-L{self.system}"]
        loading = f"-Wl,--dynamic-linker={self.loader},-rpath-link={self.system}"
        compiler = [*COMPILERS[source.suffix], *old, loading, "-O2", "-g", f"-I{ROOT}"]
        run([*compiler, source, *flags, "-o", output], cwd=self.folder)
        return output

    def run(self, command, *, env=None, **how):
        variables = {"LD_LIBRARY_PATH": f"{self.system}:{self.prefix}/lib", **(env or {})}
        assignments = [f"{name}={value}" for name, value in variables.items()]
        words = [*self.as_user, self.old_kernel, "env", *assignments, *command]
        return run(words, cwd=self.folder, **how)

    def preloading(self, **options):
        return {**shim_variables(**options), "LD_PRELOAD": self.prefix / "lib/libspillway.so"}

    def spillway(self, *words, **how):
        """With no cache, the loader finds none of this system's libraries."""
        command = [self.loader, "--inhibit-cache", self.prefix / "bin/spillway", *words]
        return self.run(command, **how)

    def stats_of(self, command, **options):
        """Runs a command under the shim, and gives the stats of its first process."""
        result = self.run(command, env=self.preloading(dirs=".", stats="{pid}.json", **options))
        (stats,) = read_stats(self.folder / f"{result.pid}.json")
        return stats


@pytest.fixture(scope="module")
def cluster():
    require("micromamba", "gfortran", "readelf")
    with_our_environment("make", "-s", "dist", f"BUILD={os.path.relpath(BUILD, ROOT)}")
    packages = ["libgfortran5", "libopenblas"]
    with_our_environment("tools/conda_env.sh", RUNTIME, *packages, CONDA_OVERRIDE_GLIBC="2.28")
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="spillway-dist-") as folder:
        yield Cluster(Path(folder))


@pytest.fixture(scope="module")
def demo(cluster):
    return cluster.compile(cluster.prefix / DEMO, "-l:libopenblas.so.0")


def demo_line(cluster, text):
    lines = (cluster.prefix / DEMO).read_text().splitlines()
    (number,) = [i + 1 for i, line in enumerate(lines) if text in line]
    return f"product.f90:{number}"


def test_nothing_in_it_needs_a_newer_glibc(cluster):
    files = [path for path in cluster.prefix.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert {"spillway", "libspillway.so", "libdw.so.1"} <= {path.name for path in binaries}
    for binary in binaries:
        versions = re.findall(r"Name: GLIBC_(\S+)", run(["readelf", "-V", binary]).stdout)
        assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 28), binary


def test_the_demo_spills_is_blocked_and_is_reported_with_its_lines(cluster, demo):
    flags = ["--limit", "96M", "--dirs", ".", "--record", "demo.rec"]
    result = cluster.spillway("run", *flags, "--", demo, 3000)
    assert "The answer is right" in result.stdout
    assert result.stdout[:50] == cluster.run([demo, 3000]).stdout[:50]
    assert (cluster.folder / "demo.rec").stat().st_uid != 0
    (stats,) = json.loads(cluster.spillway("report", "--json", "demo.rec").stdout)["processes"]
    assert stats["peak_spilled_bytes"] > 200 * MIB
    assert_within(stats["peak_rss_bytes"], 96 * MIB)
    assert stats["routines"]["dgemm"]["blocked_calls"] == 1
    assert demo_line(cluster, "allocate (") in cluster.spillway("report", "demo.rec").stdout


def test_errors_and_signals_have_their_names(cluster, demo):
    refused = cluster.run([demo, 9], env=cluster.preloading(config="absent.ini"), check=False)
    assert "absent.ini: No such file or directory" in refused.stderr
    solver = cluster.compile(PROGRAMS / "record/solver.f90", "-l:libopenblas.so.0")
    killed = cluster.spillway("run", "--", solver, 1000, check=False)
    assert "was killed by SIGKILL" in killed.stderr and "solver.f90:" in killed.stderr


def test_a_profile_is_read_where_the_system_has_no_jansson(cluster, demo):
    profile = shutil.copy(ROOT / "tests/samples/profile-1.json", cluster.folder)
    command = [cluster.loader, "--inhibit-cache", demo, 9]
    result = cluster.run(command, env=cluster.preloading(profile=profile))
    assert "The answer is right" in result.stdout and "libjansson" not in result.stderr


def test_a_program_is_paused_and_swapped(cluster):
    program = cluster.compile(PROGRAMS / "swap/paused.c", "-fexceptions", "-ldl")
    stats = cluster.stats_of([program, "takes_every_signal", "none"], limit="32M")
    assert stats["swap"]["evicted_bytes"] > 0 and stats["swap"]["obstacle"] is None


def test_a_plugin_that_alone_has_libutil_can_fork(cluster):
    flags = [*SHARED, "-lutil", "-ldl", "-l:libopenblas.so.0"]
    plugin = cluster.compile(PROGRAMS / "guest/forks.c", *flags)
    host = cluster.compile(PROGRAMS / "blas/host.c", "-ldl")
    stats = cluster.stats_of([host, plugin, "through_forkpty"], **ALL_SPILLS)
    assert stats["peak_spilled_bytes"] > 0


def test_plugins_in_the_loaders_gap_each_reach_their_own_blas(cluster):
    """This loader's code and data are 2 MiB apart, and libraries land between them every other run."""
    plugins = []
    for name in ("one", "two"):
        mock = cluster.compile(PROGRAMS / "blas/mock.c", *SHARED, f'-DNAME="{name}"', name=name)
        plugins.append(cluster.compile(PROGRAMS / "blas/caller.c", *SHARED, mock, name=f"{name}.so"))
    command = [cluster.compile(PROGRAMS / "blas/host.c", "-ldl"), ":".join(map(str, plugins))]
    for _ in range(20):
        lines = cluster.run(command, env=cluster.preloading()).stdout.splitlines()
        assert [line.split()[0] for line in lines] == ["one", "two"]


def test_a_library_in_the_loaders_gap_has_its_lines(cluster):
    source = PROGRAMS / "record/solver.f90"
    library = cluster.compile(source, *SHARED, "-l:libopenblas.so.0", name="libsolver.so")
    # The library's main() is the only one, so any source will do for the program.
    solver = cluster.compile(PROGRAMS / "blas/mock.c", "-Ddgemm_=unused", library)
    for _ in range(10):
        assert "solver.f90:" in cluster.spillway("run", "--", solver, 1000, check=False).stderr


def test_it_runs_where_it_lies_on_a_new_system_too(cluster):
    command, library = cluster.prefix / "bin/spillway", cluster.prefix / "lib/libspillway.so"
    assert loaded_library(command) == str(library)
    assert f"{cluster.prefix}/bin/../lib/spillway/libdw.so.1" in run(["ldd", command]).stdout
    shown = with_module(cluster.prefix, "echo $LD_PRELOAD $(type -p spillway)").stdout
    assert shown == f"{library}:libm.so.6 {command}\n"


def test_each_library_that_travels_has_its_licence(cluster):
    licences = cluster.prefix / "share/doc/spillway/licences"
    names = {re.sub(r"-\d.*", "", path.name) for path in licences.iterdir() if any(path.glob("*"))}
    assert {"elfutils", "jansson", "zstd", "libinih-dev", "libiberty-dev"} <= names
    assert all(name in (licences / "README").read_text() for name in names)
