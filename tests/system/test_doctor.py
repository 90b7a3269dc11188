"""`spillway doctor` on real programs and libraries."""

import resource
import shutil

import pytest

from harness import COMMAND, LIBRARY, MIB, SYSTEM_LIBRARIES, program, run

STATIC_BLAS = [SYSTEM_LIBRARIES / "blas/libblas.a", "-lgfortran"]


def doctor(*arguments, status=0, **keywords):
    result = run([COMMAND, "doctor", *arguments], check=False, **keywords)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def test_it_names_the_calls_their_provider_and_static_arrays():
    said = doctor("--", program("inspected.c", "-DCALLS_BLAS", "-DLARGE_BSS", "-lblas"))
    assert "is dynamically linked\n    calls dgemm_\n    has 300.0 MiB of static arrays" in said
    assert f"{(SYSTEM_LIBRARIES / 'libblas.so.3').resolve()}\n    provides " in said
    assert f"Library\n  {LIBRARY}\n" in said and said.endswith("No problems found.\n")


def test_it_looks_into_libraries(tmp_path):
    shared = ["-DCALLS_BLAS", "-Dmain=solve", "-shared", "-fPIC"]
    library = shutil.copy(program("inspected.c", *shared, "-lblas"), tmp_path / "libsolve.so")
    caller = program("inspected.c", "-Wl,--no-as-needed", f"-L{tmp_path}", "-lsolve")
    found = {"LD_LIBRARY_PATH": tmp_path}
    said = doctor(caller, env=found)
    assert f"{library}\n    calls dgemm_\n" in said and "makes no call" not in said
    assert "calls dgemm_" in doctor(library)
    assert "libsolve.so is not found" in doctor(caller, status=1)

    shutil.copy(program("inspected.c", *shared, "-DPRIVATE_BLAS", "-lblas"), library)
    assert "has a private, statically linked BLAS" in doctor(caller, env=found, status=1)


def test_a_link_to_a_program_finds_the_libraries_beside_the_real_one(tmp_path):
    """So is java installed."""
    home, link = tmp_path / "home", tmp_path / "link"
    home.mkdir()
    library = program("inspected.c", "-Dmain=solve", "-shared", "-fPIC", name="libsolve.so")
    needs = ["-Wl,--no-as-needed,-rpath,$ORIGIN", f"-L{library.parent}", "-lsolve"]
    shutil.copy(library, home)
    link.symlink_to(shutil.copy(program("inspected.c", *needs), home))
    assert doctor("--", link).endswith("No problems found.\n")
    (home / "libsolve.so").unlink()
    assert "libsolve.so is not found" in doctor("--", link, status=1)


def test_it_follows_a_script_and_runs_nothing(tmp_path):
    script = tmp_path / "job"
    script.write_text(f"#!/usr/bin/env bash\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    said = doctor(script)
    assert "bash, the script's interpreter, is dynamically linked" in said
    assert "makes no call that Spillway splits" in said and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "flags, problem",
    [(["-static"], "without -static"), (["-DCALLS_BLAS", *STATIC_BLAS], "statically linked BLAS")],
)
def test_an_obstacle_gives_status_1(flags, problem):
    assert problem in doctor(program("inspected.c", *flags), status=1).split("Problems")[1]


def test_files_that_are_no_programs_of_ours(tmp_path):
    whole = program("inspected.c").read_bytes()
    file = tmp_path / "file"
    file.write_bytes(whole[:18] + b"\x16\x00" + whole[20:])
    assert "another processor" in doctor(file, status=1)
    file.write_text("some notes\n")
    assert "is not an ELF program" in doctor(file, status=1)
    for length in (0, 4, 63, 64, 200, 1000, len(whole) - 100):
        file.write_bytes(whole[:length])
        assert run([COMMAND, "doctor", file], check=False).returncode in (0, 1)
    assert doctor(tmp_path / "absent", status=127) == ""


def test_it_names_the_tightest_limit():
    data = {resource.RLIMIT_DATA: 64 * MIB}
    assert "The tightest is ulimit -d, at 64.0 MiB" in doctor("--limit=100M", rlimits=data)
    said = doctor("--limit=32M", rlimits=data)
    assert "The tightest is limit, at 32.0 MiB" in said and "  limit = 32M\n" in said
    assert "The tightest is Slurm, at 20.0 MiB" in doctor(env={"SLURM_MEM_PER_NODE": 20})


def test_it_says_where_it_would_spill(spill_dir):
    said = doctor(f"--dirs={spill_dir}/absent:{spill_dir}")
    assert f"  {spill_dir}/absent is skipped: No such file or directory\n  {spill_dir} has " in said
    assert "no disk to spill to" in doctor("--dirs=/dev/shm", status=1)


@pytest.mark.parametrize("scope, allowed", [(None, True), (1, True), (3, False)])
def test_it_says_whether_yama_allows_a_pause(tmp_path, scope, allowed):
    yama = tmp_path / "proc/sys/kernel/yama"
    yama.mkdir(parents=True)
    if scope:
        (yama / "ptrace_scope").write_text(f"{scope}\n")
    said = doctor(env={"SPILLWAY_PROC_ROOT": tmp_path})
    assert ("allow a pause" in said, "ptrace_scope is 3" in said) == (allowed, not allowed)


@pytest.mark.parametrize("flag", ["--guard=off", "--pause=off"])
def test_it_says_that_an_option_forbids_a_pause(flag):
    assert "Pause\n  The option pause=off or guard=off forbids a pause." in doctor(flag)
