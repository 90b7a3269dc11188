"""What the tests of running and dead jobs share. Each user here has its own HOME and TMPDIR."""

import contextlib
import json
import os
from pathlib import Path

import pytest

from harness import COMMAND, MIB, started
from records import actor, spillway


class User:
    def __init__(self, folder, spill_dir, stack):
        self.home, self.temporary, self.stack = folder / "home", folder / "tmp", stack
        self.home.mkdir()
        self.temporary.mkdir()
        self.kept = self.home / ".local/state/spillway"
        self.env = {"HOME": self.home, "TMPDIR": self.temporary, "SPILLWAY_DIRS": spill_dir}

    def start(self, *command, env=None):
        """The process, once it has printed "ready"."""
        process = self.stack.enter_context(started(command, env={**self.env, **(env or {})}))
        assert process.stdout.readline() == "ready\n"
        return process

    def act(self, script, *flags, env=None):
        return self.start(COMMAND, "run", *flags, "--", actor(), *script.split(), env=env)

    def ask(self, *words, env=None, **how):
        return spillway(*words, env={**self.env, **(env or {})}, **how)

    def processes(self, *words):
        return json.loads(self.ask("report", "--json", *words).stdout)["processes"]


@pytest.fixture
def user(tmp_path, spill_dir):
    with contextlib.ExitStack() as stack:
        yield User(tmp_path, spill_dir, stack)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def rss_mib(pid):
    return int(status_of(pid)["VmRSS"].split()[0]) / 1024


def has_ended(status):
    """The main thread is a zombie while the others still free the memory, and hold the record."""
    return status["State"].startswith("Z") and status["Threads"] == "1"


def pids_named(job, name):
    """Of the processes in the session of `job`."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            status = status_of(pid) if os.getsid(pid) == job.pid else {}
            if status.get("Name") == name and not has_ended(status):
                found.append(pid)
    return found


def pid_named(job, name="actor"):
    (pid,) = pids_named(job, name)
    return pid


def fake_cgroup(folder, mib):
    for name, text in {
        "proc/meminfo": "MemTotal: 16777216 kB\nMemAvailable: 16777216 kB",
        "proc/self/cgroup": "0::/job",
        "proc/self/mountinfo": "9 1 0:9 / /cg rw - cgroup2 cgroup2 rw",
        "cg/job/memory.max": mib * MIB,
        "cg/job/memory.current": 0,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return {"SPILLWAY_PROC_ROOT": folder}
