"""`spillway run` must be as good as starting the program itself."""

import json
import os
import re
import resource
import select
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import COMMAND, LIBRARY, MIB, PYTHON, SYSTEM_LIBRARIES, program, require, run, started

RUN = [COMMAND, "run"]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.01)


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def test_arguments_input_and_status_are_the_programs_own():
    script = 'cat; echo "$@"; exit 7'
    result = run([*RUN, "sh", "-c", script, "sh", "--limit", "a b", "--"], input="in\n", check=False)
    assert (result.returncode, result.stdout, result.stderr) == (7, "in\n--limit a b --\n", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_it_dies_by_the_programs_signal(number):
    assert run([*RUN, "sh", "-c", f"kill -{number:d} $$"], check=False).returncode == -number


def test_a_program_that_cannot_start_gives_126_or_127(tmp_path):
    (tmp_path / "plain").write_text("true\n")
    (tmp_path / "windows").write_text("#!/bin/sh\r\ntrue\r\n")
    (tmp_path / "windows").chmod(0o755)
    for name, status, said in [
        ("absent", 127, "No such file"),
        ("windows", 127, "write ./windows"),
        ("./windows", 127, "#! line"),
        ("./plain", 126, "chmod +x"),
    ]:
        result = run([*RUN, name], cwd=tmp_path, check=False)
        assert result.returncode == status and said in result.stderr


def test_signal_settings_and_descriptors_are_inherited_unchanged():
    setup = (
        "import os, signal, sys; os.dup2(1, 9);"
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN); signal.signal(signal.SIGHUP, signal.SIG_IGN);"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]);"
        "os.execvp(sys.argv[1], sys.argv[1:])"
    )
    show = ["grep", "-hE", "^(Sig(Blk|Ign)|pos)", "/proc/self/status", "/proc/self/fdinfo/9"]
    assert run([PYTHON, "-c", setup, *RUN, *show]).stdout == run([PYTHON, "-c", setup, *show]).stdout


def test_a_pipe_closes_when_the_program_closes_it():
    with started([*RUN, "sh", "-c", "exec >&-; read -r line"]) as process:
        assert select.select([process.stdout], [], [], 30)[0]
        assert process.stdout.read() == "" and process.poll() is None


def test_signals_are_passed_on():
    with started([*RUN, program("signal_echo.c")]) as process:
        process.stdout.readline()
        for name in "HUP INT QUIT TERM USR1 USR2 ALRM XCPU WINCH RTMAX".split():
            number = getattr(signal, f"SIG{name}")
            process.send_signal(number)
            assert select.select([process.stdout], [], [], 30)[0], f"no SIG{name}"
            assert process.stdout.readline() == f"signal {number:d}\n"
        assert process.wait(30) == 0


def test_killing_the_command_kills_the_program_and_the_next_run_tidies(tmp_path):
    env = {"TMPDIR": tmp_path}
    with started([*RUN, program("signal_echo.c")], env=env) as process:
        pid = int(process.stdout.readline().split()[1])
        (folder,) = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        run([*RUN, "true"], env=env)
        assert list(tmp_path.iterdir()) == [folder]
        process.kill()
        process.wait()
        eventually(lambda: state_of(pid) == "Z")
    run([*RUN, "true"], env=env)
    assert not list(tmp_path.iterdir())


# Python runs the lines of .pth files as line 1 of "<string>" too, so the allocation is on line 2.
HOLD_AND_DIE = [PYTHON, "-c", "import os\nheld = b'x' * (96 << 20); os.kill(os.getpid(), 9)"]


def test_a_killed_program_gets_a_verdict_and_leaves_nothing(tmp_path):
    result = run([*RUN, *HOLD_AND_DIE], env={"TMPDIR": tmp_path}, cwd=tmp_path, check=False)
    assert result.returncode == -signal.SIGKILL and "96.0 MiB" in result.stderr
    assert not list(tmp_path.iterdir()) and str(tmp_path) not in result.stderr


def test_a_named_record_gives_the_verdict_and_stays(tmp_path):
    result = run([*RUN, "--record=run.rec", *HOLD_AND_DIE], cwd=tmp_path, check=False)
    assert "96.0 MiB" in result.stderr and os.listdir(tmp_path) == ["run.rec"]


def test_with_stats_off_the_program_takes_the_commands_place():
    result = run([*RUN, "--stats=off", "sh", "-c", "echo $$; kill -9 $$"], check=False)
    assert (result.stdout, result.stderr) == (f"{result.pid}\n", "")


def test_a_process_that_outlives_the_run_goes_on_quietly(tmp_path):
    script = 'run=$PPID; (while kill -0 $run 2>&-; do sleep 0.05; done; env echo later) &'
    with started([*RUN, "sh", "-c", script], env={"TMPDIR": tmp_path}) as process:
        assert process.wait(30) == 0
        assert process.communicate(timeout=30) == ("later\n", "")
    assert not list(tmp_path.iterdir())


def test_a_stop_of_the_program_alone_does_not_strand_the_command():
    with started([*RUN, "sh", "-c", "echo $$; kill -STOP $$; exit 3"]) as process:
        pid = int(process.stdout.readline())
        eventually(lambda: state_of(pid) == "T")
        os.kill(pid, signal.SIGCONT)
        assert process.wait(30) == 3


class Terminal:
    """An interactive bash, typed at through a real terminal."""

    def __init__(self):
        self.keyboard, self.device = os.openpty()
        self.unread = ""

    def shell(self):
        command = ["setsid", "--ctty", "--wait", "bash", "--norc", "-i"]
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        return started(command, env={"HISTFILE": "/dev/null", "TERM": "dumb"}, **ends)

    def type(self, keys, expected):
        os.write(self.keyboard, keys.encode())
        while not (found := re.search(expected, self.unread, re.DOTALL)):
            assert select.select([self.keyboard], [], [], 30)[0], f"only saw {self.unread!r}"
            self.unread += os.read(self.keyboard, 4096).decode(errors="replace")
        self.unread = self.unread[found.end() :]
        return found


def test_job_control_works_and_the_keyboard_signals_once():
    terminal = Terminal()
    with terminal.shell():
        try:
            pid = int(terminal.type(f"{COMMAND} run {program('signal_echo.c')}\n", r"pid (\d+)\s")[1])
            terminal.type("\x1a", "Stopped")
            assert state_of(pid) == "T"
            terminal.type("fg\n", "signal_echo")
            eventually(lambda: state_of(pid) != "T")

            command = int(Path(f"/proc/{pid}/stat").read_text().split()[3])
            for _ in range(20):
                terminal.type("\x03", r"signal 2\s")
            os.kill(command, signal.SIGRTMAX)
            assert "signal" not in terminal.type("", f"(.*)signal {signal.SIGRTMAX:d}")[1]
            terminal.type("echo status $?\n", "status 0")
        finally:
            os.close(terminal.keyboard)
            os.close(terminal.device)


def test_an_existing_preload_is_kept_after_ours():
    env = {"LD_PRELOAD": f"libm.so.6 {LIBRARY}:libz.so.1"}
    result = run([*RUN, "printenv", "LD_PRELOAD"], env=env)
    assert result.stdout == f"{LIBRARY}:libm.so.6:libz.so.1\n"


@pytest.mark.parametrize("name", ["plain", "with space", "with:colon", "$ORIGIN"])
def test_the_library_is_found_in_any_folder(tmp_path, name):
    for part, source in {"bin": COMMAND, "lib": LIBRARY}.items():
        (tmp_path / name / part).mkdir(parents=True)
        shutil.copy(source, tmp_path / name / part)
    (tmp_path / "link").symlink_to(tmp_path / name / "bin/spillway")
    # Python closes descriptors before it starts a child.
    grandchild = "import subprocess; subprocess.run(['cat', '/proc/self/maps'], cwd='/')"
    result = run([tmp_path / "link", "run", "--stats=off", PYTHON, "-c", grandchild])
    assert f"{tmp_path / name}/lib/libspillway.so" in result.stdout and result.stderr == ""


def test_a_missing_library_is_explained(tmp_path):
    lone = shutil.copy(COMMAND, tmp_path)
    result = run([lone, "run", "echo", "started"], check=False)
    assert (result.returncode, result.stdout) == (125, "") and "Fix: " in result.stderr
    found = run([lone, "run", "printenv", "LD_PRELOAD"], env={"LD_LIBRARY_PATH": LIBRARY.parent})
    assert found.stdout == f"{LIBRARY}\n"


MARK = [*RUN, "printenv", "SPILLWAY_JOB"]


def mark(**variables):
    result = run(MARK, env=variables)
    assert re.fullmatch(r"[\w.-]{1,63}\n", result.stdout) and "not an option" not in result.stderr
    return result.stdout


def test_each_run_is_a_job_and_a_nested_one_stays_in_it():
    assert mark() != mark()
    outer, inner = run([*RUN, "sh", "-c", 'echo $SPILLWAY_JOB; "$@"', "sh", *MARK]).stdout.split()
    assert outer == inner


def test_the_ranks_of_one_mpirun_are_one_job():
    require("mpirun")
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 3, *MARK]
    first, second = (run(launch).stdout.split() for _ in range(2))
    assert len(first) == 3 and len(set(first)) == 1 and first[0] != second[0]


def test_the_ranks_of_other_launchers_are_one_job():
    step = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2}
    assert mark(**step, SLURM_PROCID=0) == mark(**step, SLURM_PROCID=1)
    assert mark(**step) != mark(**{**step, "SLURM_STEP_ID": 1})
    shell = {**step, "SLURM_STEP_NUM_TASKS": 1}
    assert mark(**shell) != mark(**shell)
    odd = "prterun-" + "n" * 80 + "-%d@1"
    assert mark(PMIX_NAMESPACE=odd % 1) != mark(PMIX_NAMESPACE=odd % 2)

    hydra = ["sh", "-c", 'PMI_RANK=0 "$@"; PMI_RANK=1 sh -c \'"$@"; true\' sh "$@"; true', "sh", *MARK]
    first, second = (run(hydra).stdout.split() for _ in range(2))
    assert first[0] == first[1] != second[0]


def host_with_cgroup(root, limit):
    """The variables that make the command see a cgroup with this memory.max."""
    files = {
        "proc/self/cgroup": "0::/job\n",
        "proc/self/mountinfo": "30 20 0:25 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
        "sys/fs/cgroup/job/memory.max": f"{limit}\n",
        "sys/fs/cgroup/job/memory.current": "0\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {"SPILLWAY_PROC_ROOT": root, "SLURM_JOB_ID": 7}


@pytest.mark.parametrize(
    "cgroup, variables, job_limit",
    [
        ("max", {"SLURM_MEM_PER_NODE": 4096}, "4G"),
        ("max", {"SLURM_MEM_PER_CPU": 500, "SLURM_CPUS_ON_NODE": 3}, "1500M"),
        ("max", {"SLURM_MEM_PER_GPU": "2G", "SLURM_GPUS_ON_NODE": 4}, "8G"),
        (64 << 30, {"SLURM_MEM_PER_NODE": 4096}, "4G"),
        (4 << 30, {"SLURM_MEM_PER_NODE": 4096}, ""),
        ("max", {"SLURM_MEM_PER_NODE": 0}, ""),
        ("max", {"SLURM_MEM_PER_NODE": "much"}, ""),
        ("max", {"SLURM_MEM_PER_NODE": 4096, "SPILLWAY_JOB_LIMIT": "none"}, "none"),
    ],
)
def test_slurms_limit_is_taken_when_no_cgroup_enforces_it(tmp_path, cgroup, variables, job_limit):
    env = {**host_with_cgroup(tmp_path, cgroup), **variables}
    result = run([*RUN, "sh", "-c", "echo $SPILLWAY_JOB_LIMIT"], env=env)
    assert result.stdout == f"{job_limit}\n"
    assert ("from Slurm's SLURM_MEM_PER" in result.stderr) == (job_limit not in ("", "none"))


def test_slurms_limit_has_to_hold_the_run_itself():
    def headroom_bytes(**variables):
        plan = run([*RUN, COMMAND, "plan", "--json"], env={"SLURM_JOB_ID": os.getpid(), **variables})
        return json.loads(plan.stdout)["headroom_bytes"]

    lost_bytes = headroom_bytes(SPILLWAY_JOB_LIMIT="96M") - headroom_bytes(SLURM_MEM_PER_NODE=96)
    assert 5 * MIB < lost_bytes < 16 * MIB


def test_runs_that_draw_on_slurms_limit_share_it(tmp_path):
    env = {**host_with_cgroup(tmp_path, "max"), "SLURM_MEM_PER_NODE": 4096}
    assert mark(**env) == mark(**env)
    assert run(MARK, env={**env, "SLURM_PROCID": 1}).stderr == ""


STATIC_BLAS = ["-DCALLS_BLAS", SYSTEM_LIBRARIES / "blas/libblas.a", "-lgfortran"]


@pytest.mark.parametrize(
    "flags, said",
    [
        (["-static"], "is statically linked"),
        (["-static-pie"], "is statically linked"),
        (STATIC_BLAS, "has a statically linked BLAS or LAPACK (dgemm_)"),
        ([*STATIC_BLAS, "-s"], "seems to have a statically linked BLAS"),
        (["-DCALLS_BLAS", "-lblas", "-s"], None),
        (["-DLARGE_BSS"], None),
    ],
)
def test_it_says_what_it_will_not_see_and_runs_on(flags, said):
    result = run([*RUN, "--stats=off", program("inspected.c", *flags)])
    assert result.stdout == "9\n"
    assert said in result.stderr if said else result.stderr == ""


def test_it_warns_of_a_setgid_program(spill_dir):
    other_groups = {1} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not other_groups or os.statvfs(spill_dir).f_flag & os.ST_NOSUID:
        pytest.skip("a setgid file can't be made here")
    copy = Path(shutil.copy(program("inspected.c"), spill_dir))
    try:
        os.chown(copy, -1, other_groups.pop())
        copy.chmod(0o2750)
        assert "is setuid, setgid" in run([*RUN, copy]).stderr
    finally:
        copy.unlink()


def test_it_warns_of_limits_that_spilling_cannot_lift():
    large = program("inspected.c", "-DLARGE_BSS")
    result = run([*RUN, large], rlimits={resource.RLIMIT_DATA: 200 * MIB}, check=False)
    assert result.returncode == -signal.SIGSEGV
    assert "300.0 MiB of static arrays" in result.stderr and "ulimit -d is 200.0 MiB" in result.stderr
    result = run([*RUN, "true"], rlimits={resource.RLIMIT_AS: 1024 * MIB})
    assert "ulimit -v is 1.0 GiB" in result.stderr
