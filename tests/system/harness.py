"""Runs real programs, plain or under the shim, and builds the ones in tests/programs/.

    from harness import program, run

    def test_product(shim):
        solver = program("solver.f90", "-lblas")
        spilled = shim([solver, 500], limit="32M", threshold="4K")
        assert spilled.stdout == run([solver, 500]).stdout
        assert spilled.stats["routines"]["dgemm"]["blocked_calls"] == 1
"""

import contextlib
import fcntl
import hashlib
import json
import os
import resource
import shlex
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import guardian

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
LIBRARY = BUILD / "libspillway.so"
COMMAND = BUILD / "spillway"
PROGRAMS = ROOT / "tests" / "programs"
SYSTEM_LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
PYTHON = "/usr/bin/python3"
# `make test-faults` sets this, for the largest form of tests that take minutes.
EVERY_FAULT = bool(os.environ.get("EVERY_FAULT"))
MIB = 1 << 20
# What a test may take unless it asks for more, so that one that runs away can't harm the machine.
SPILL_LIMIT = "8G"
PROCESSOR_SECONDS = 900

C_WARNINGS = ["-Wall", "-Wextra", "-Werror"]
COMPILERS = {
    ".c": ["gcc", "-std=c11", "-D_GNU_SOURCE", "-pthread", *C_WARNINGS],
    ".cpp": ["g++", "-std=c++17", "-pthread", *C_WARNINGS],
    ".o": ["g++", "-pthread"],
    ".f": ["gfortran"],
    ".f90": ["gfortran"],
}


@dataclass
class Result:
    returncode: int  # minus the signal's number, if one ended the process
    stdout: str
    stderr: str
    pid: int
    processes: list = field(default_factory=list)  # the JSON stats of each process, under the shim

    @property
    def stats(self):
        """The stats of the process that was started, without its children's."""
        own = [process for process in self.processes if process["pid"] == self.pid]
        assert own, f"process {self.pid} left no stats; stderr:\n{self.stderr}"
        return own[-1]


def environment(extra=None):
    """A clean environment, with two BLAS threads. A value of None removes a variable."""
    variables = {
        "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "HOME": str(BUILD),
        "LC_ALL": "C.UTF-8",
        "OPENBLAS_NUM_THREADS": "2",
        "OMP_NUM_THREADS": "2",
        # Idle threads that spin would take the processors from the tests that run beside this one.
        "OPENBLAS_THREAD_TIMEOUT": "16",
        "OMP_WAIT_POLICY": "passive",
        # BLIS's threads always spin. On a busy machine, each small call then takes milliseconds.
        "BLIS_NUM_THREADS": "1",
        "SPILLWAY_SPILL_LIMIT": SPILL_LIMIT,
        **(extra or {}),
    }
    return {name: str(value) for name, value in variables.items() if value is not None}


def shim_variables(**options):
    """The variables that preload the shim: limit="32M" becomes SPILLWAY_LIMIT=32M."""
    named = {f"SPILLWAY_{name.upper()}": value for name, value in options.items()}
    return {"LD_PRELOAD": LIBRARY, **named}


@contextlib.contextmanager
def started(command, *, env=None, rlimits=None, **popen):
    """A running process, for tests that talk to one. It and its children end with the block."""

    def set_limits():
        usual = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: PROCESSOR_SECONDS}
        for which, value in {**usual, **(rlimits or {})}.items():
            resource.setrlimit(which, (value, value))

    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen(
        [str(word) for word in command],
        env=environment(env),
        preexec_fn=set_limits,
        start_new_session=True,
        text=True,
        errors="replace",
        **{**pipes, **popen},
    ) as process, guardian.watching(process.pid):
        yield process


def run(command, *, env=None, input="", cwd=None, rlimits=None, timeout=120, check=True):
    """Runs a command to its end. `rlimits` is like {resource.RLIMIT_DATA: 320 * MIB}.

    A timeout fails the test. So does an exit status other than 0, unless `check` is false.
    """
    shown = shlex.join([f"{k}={v}" for k, v in (env or {}).items()] + [str(w) for w in command])
    with started(command, env=env, rlimits=rlimits, cwd=cwd) as process:
        try:
            stdout, stderr = process.communicate(input, timeout=timeout)
        except subprocess.TimeoutExpired as expired:
            pytest.fail(f"no end after {timeout} s: {shown}\n{expired.stdout}\n{expired.stderr}")
    if check and process.returncode != 0:
        pytest.fail(f"exit status {process.returncode}: {shown}\n{stdout[-4000:]}{stderr[-4000:]}")
    return Result(process.returncode, stdout, stderr, process.pid)


def read_stats(*paths):
    """The processes in JSON stats files."""
    return [p for path in paths for p in json.loads(Path(path).read_text())["processes"]]


def require(*needs):
    """Skips the test, saying why, unless every command or absolute path is there."""
    for need in map(str, needs):
        if not (os.path.exists(need) if need.startswith("/") else shutil.which(need)):
            pytest.skip(f"{need} is missing; tools/setup.sh installs it")


def conda(package):
    """The folder of an environment that has this package from conda-forge."""
    folder = BUILD / "conda" / package
    command = [ROOT / "tools/conda_env.sh", folder, package]
    made = subprocess.run(command, capture_output=True, text=True, timeout=900)
    if made.returncode == 3:
        pytest.skip(made.stderr)
    assert made.returncode == 0, made.stderr
    return folder


def cached(name, key, inputs, make):
    """A file under build/, made by `make(path)` if `key` is new or an input has changed."""
    folder = BUILD / "programs" / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / name
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        newest = max(Path(path).stat().st_mtime for path in inputs)
        if not target.exists() or target.stat().st_mtime < newest:
            draft = folder / "draft"
            make(draft)
            draft.replace(target)
    return target


def program(sources, *flags, name=None):
    """Compiles one source or a list of them, relative to tests/programs/, and gives the binary.

    `flags` come after -O2 -g and the sources, so they can override the first and name libraries.
    """
    paths = [PROGRAMS / source for source in (sources if isinstance(sources, list) else [sources])]
    compiler = COMPILERS[paths[0].suffix]
    require(compiler[0])
    command = [*compiler, "-O2", "-g", f"-I{ROOT}", *map(str, [*paths, *flags])]
    included = [path for pattern in ("*.h", "*.inc") for path in paths[0].parent.glob(pattern)]
    linked = [flag for flag in flags if isinstance(flag, Path)]
    return cached(
        name or paths[0].stem,
        (command, name),
        paths + included + linked,
        lambda output: run([*command, "-o", output], cwd=output.parent, timeout=300),
    )
