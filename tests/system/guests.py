"""The programs in tests/programs/guest/, and the settings that they run under."""

import os
import re
import time
from pathlib import Path

from harness import LIBRARY, MIB, PROGRAMS, SYSTEM_LIBRARIES, program, require

# The reserve takes the whole limit, so every allocation over the threshold spills.
ALL_SPILLS = {"limit": "32M", "guard": "32M", "page_cache": "drop"}
EXPECT_SPILL = {"EXPECT_SPILL": 1}

# It has no threads or buffers of its own, so all that happens in the process is ours.
REFERENCE_BLAS = "blas/libblas.so.3"
OPENBLAS = "openblas-pthread/libopenblas.so.0"
GUEST_BLAS = os.environ.get("GUEST_BLAS", REFERENCE_BLAS)


def guest(source, *flags, blas=GUEST_BLAS):
    library = SYSTEM_LIBRARIES / blas
    require(library)
    return program(f"guest/{source}", *flags, library, f"-Wl,-rpath,{library.parent}")


def scenarios(source, but=()):
    names = re.findall(r"SCENARIO\((\w+)\)", (PROGRAMS / "guest" / source).read_text())
    return [name for name in names if not name.startswith(but)]


def steps(script, blas=GUEST_BLAS):
    """The command for a script of steps.c, in which 12M stands for 12288."""
    in_kib = re.sub(r"(\d+)M", lambda size: str(int(size[1]) * 1024), script)
    return [guest("steps.c", blas=blas), *in_kib.split()]


def after_spillway(source, *flags):
    """The variable that preloads the shim, and then a library made from a guest's source."""
    return {"LD_PRELOAD": f"{LIBRARY} {guest(source, '-shared', '-fPIC', *flags)}"}


def refusing(rules, command):
    """The command, with the system calls that the rules name made to fail: see refuse.c."""
    return [program("guest/refuse.c", "-static"), *rules, "--", *command]


def on_old_kernel(command):
    """The command, without what Linux has gained since 4.18: see old_kernel.c."""
    return [program("guest/old_kernel.c", "-static"), *command]


def calls_seen(result):
    """For each kind of call under refusing(): how many were made, and how many of them refused."""
    lines = re.findall(r"^calls (\S+) (\d+) (\d+)$", result.stdout, re.M)
    return {kind: (int(made), int(refused)) for kind, made, refused in lines}


def said(result):
    """The lines that the program itself printed."""
    return [line for line in result.stdout.splitlines() if not line.startswith("calls ")]


def read_until_waiting(process):
    lines = []
    while (line := process.stdout.readline()) != "waiting\n":
        assert line, f"it ended after {lines}: {process.stderr.read()}"
        lines.append(line.strip())
    return lines


def resume(process):
    process.stdin.write("\n")
    process.stdin.flush()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"it did not come about in {seconds} s"
        time.sleep(0.02)


def spill_files(pid, folder):
    """One /proc path for each file that the process has open in the folder."""
    links = [link for link in Path(f"/proc/{pid}/fd").iterdir() if int(link.name) > 2]
    inside = [link for link in links if str(link.readlink()).startswith(f"{folder}/")]
    return list({link.stat().st_ino: link for link in inside}.values())


class FakeHost:
    """A tree for SPILLWAY_PROC_ROOT: a large machine, with the job in a cgroup."""

    def __init__(self, root, limit_mib):
        self.root = root
        self.write("proc/self/cgroup", "0::/job/step\n")
        self.write("proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
        self.write("proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 60000000 kB\n")
        self.write("sys/fs/cgroup/job/step/memory.max", "max\n")
        self.set_limit(limit_mib)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("draft").write_text(text)
        path.with_name("draft").replace(path)

    def set_limit(self, limit_mib):
        """With no memory.current, the cgroup's usage is taken to be the process's own."""
        self.write("sys/fs/cgroup/job/memory.max", f"{limit_mib * MIB}\n")

    @property
    def variables(self):
        return {"SPILLWAY_PROC_ROOT": self.root}
