"""A job over its limit is told by how much and with what, and the advice brings it under."""

import os
import re

import pytest

from harness import COMMAND, MIB, PYTHON, program, require, run
from peaks import assert_below
from records import actor, held_by, in_one_line, processes, size_in, spillway

SIZE = r"([\d.]+ \w+B)"


def size_after(start, words):
    return size_in(re.search(start + SIZE, words)[1])


def size_of(kind, words):
    return size_in(re.search(f"{SIZE} of {kind}", words)[1])


def advised_job_limit(words):
    return re.search(r"--job-limit (\d+[MG]) (holds|would stop)", words)[1]


def ranks(*words):
    require("mpif90", "mpirun")
    return [program("record/ranks.f90", *run(["mpif90", "--showme"]).stdout.split()[1:]), *words]


def mpirun(*settings):
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    usual = ["pml ob1", "btl self,vader", "btl_vader_single_copy_mechanism none", "mpi_yield_when_idle 1"]
    flags = [word for setting in (*usual, *settings) for word in ("--mca", *setting.split())]
    return ["mpirun", *as_root, "--oversubscribe", "--bind-to", "none", "-np", 2, *flags]


@pytest.mark.parametrize("is_inside", [True, False], ids=["a run for each rank", "one run"])
def test_ranks_that_pass_job_limit_together_are_told_so(is_inside):
    def said(limit):
        under = [COMMAND, "run", "--pause", "off", "--job-limit", limit, "--"]
        command = [*mpirun(), *under] if is_inside else [*under, *mpirun()]
        return in_one_line(run([*command, *ranks("leak", 90)]).stderr)

    words = said("128M")
    held = size_after("whole job held ", words)
    assert 180 * MIB < held < 260 * MIB and "--limit" not in words and "keeps it in bounds" not in words
    assert size_after("over --job-limit by ", words) == pytest.approx(held - 128 * MIB, abs=MIB)
    assert size_of("private data that could not be swapped", words) == pytest.approx(190 * MIB, rel=0.1)
    limit = advised_job_limit(words)
    assert held < int(limit[:-1]) * MIB < 2.5 * held
    words = said(limit)
    assert "ran for" in words and "over --job-limit" not in words


@pytest.mark.alone
def test_ranks_that_were_swapped_are_advised_a_limit_near_their_need(tmp_path, spill_dir):
    def ran(name, limit):
        under = ["--job-limit", limit, "--dirs", spill_dir, "--record", tmp_path / name, "--"]
        words = in_one_line(spillway("run", *under, *mpirun(), *ranks("leak", 120)).stderr)
        return words, [each for each in processes(*tmp_path.glob(name + "*")) if each["rank"] is not None]

    words, tight = ran("tight", "160M")
    assert [each["swap"]["peak_swapped_bytes"] > 0 for each in tight] == [True, True]
    limit = advised_job_limit(words)
    _, roomy = ran("roomy", limit)
    assert [each["peak_spilled_bytes"] for each in roomy] == [0, 0]
    assert int(limit[:-1]) * MIB < 1.5 * sum(each["peak_rss_bytes"] for each in roomy)


def test_a_job_that_is_over_for_lack_of_a_pause_is_told_to_allow_one(tmp_path, spill_dir):
    job = ["--limit", "64M", "--dirs", spill_dir, "--", actor(), "small", 120, "sleep", 400]
    words = in_one_line(spillway("run", "--record", tmp_path / "job.rec", "--pause", "off", *job).stderr)
    assert "over --limit" in words and "Without pause=off" in words and "of local disk" not in words
    assert processes(tmp_path / "job.rec")[0]["diagnosis"]["kind"] == "over_limit"
    words = in_one_line(spillway("run", *job).stderr)
    assert_below(size_after("peak ", words), 90 * MIB)
    assert "Without pause=off" not in words


@pytest.mark.parametrize("kind", ["window", "node_window"])
def test_the_excess_of_ranks_is_their_shared_memory(kind, spill_dir):
    """NWChem's Global Arrays lie in such windows."""

    def said(*settings):
        under = ["--pause", "on", "--job-limit", "160M", "--dirs", spill_dir, "--"]
        return in_one_line(spillway("run", *under, *mpirun(*settings), *ranks(kind, 120)).stderr)

    words = said()
    assert size_of("shared memory", words) == pytest.approx(240 * MIB, rel=0.1)
    assert size_of("libraries", words) + size_of("private data", words) < 80 * MIB
    setting = re.search(r"piece is /dev/shm/osc_.* give mpirun --mca (\w+) and a folder", words)[1]
    words = said(f"{setting} {spill_dir}")
    assert "ran for" in words and "shared memory, which" not in words
    assert_below(size_after("peak ", words), 120 * MIB)


JOBLIB = """import joblib, numpy, time
def total(table):
    found = sum(row.sum() for row in table)
    time.sleep(0.5)
    return found
table = numpy.broadcast_to(1.0, (200, 1 << 17))
print(joblib.Parallel(n_jobs=2)([joblib.delayed(total)(table)]))"""


def test_joblibs_shared_memory_is_named_and_can_move_to_a_disk(tmp_path, spill_dir):
    """The table takes no memory until joblib has written it out for a worker."""
    require("/usr/lib/python3/dist-packages/joblib")

    def ran(name, limit="160M", **variables):
        under = ["--limit", limit, "--dirs", spill_dir, "--record", tmp_path / name, "--"]
        result = spillway("run", *under, PYTHON, "-c", JOBLIB, env={"OPENBLAS_NUM_THREADS": 1, **variables})
        assert result.stdout == "[26214400.0]\n"
        return in_one_line(result.stderr), max(p["peak_rss_bytes"] for p in processes(tmp_path / name))

    words, peak = ran("first")
    assert size_after("It mapped ", words) == pytest.approx(200 * MIB, rel=0.02) and peak > 200 * MIB
    assert "piece is /dev/shm/joblib_" in words and "set JOBLIB_TEMP_FOLDER" in words
    assert "--threshold" not in words
    assert held_by(spillway("report", tmp_path / "first").stdout, "shared memory") > 190 * MIB
    limit = re.search(r"--limit (\d+M) holds", words)[1]
    assert ran("roomy", limit)[1] < int(limit[:-1]) * MIB
    words, peak = ran("moved", JOBLIB_TEMP_FOLDER=spill_dir)
    assert_below(peak, 190 * MIB)
    assert "shared memory" not in words


MAPS = """import mmap, sys, tempfile, time
file = tempfile.TemporaryFile(dir=sys.argv[1]) if sys.argv[1] else None
file and file.truncate(150 << 20)
pages = mmap.mmap(file.fileno() if file else -1, 150 << 20)
for mib in range(150):
    pages.write(b"x" * (1 << 19) * 2)
    time.sleep(0.002)
time.sleep(0.4)"""


def test_other_shared_memory_moves_only_if_it_has_a_file(shim, spill_dir):
    def said(folder):
        return in_one_line(shim([PYTHON, "-c", MAPS, folder], limit="96M", stats=None).stderr)

    assert "piece is /dev/zero. next The shared memory has no file" in said("")
    assert re.search("piece is /dev/shm/.* have the program put that file there", said("/dev/shm"))
    assert_below(size_after("peak ", said(spill_dir)), 130 * MIB)


def test_the_jobs_peak_counts_processes_that_have_no_record_yet(spill_dir):
    """The small ones are never large enough for one, and the last only has the job's line shown."""
    small = f"{actor()} small 25 sleep 1200"
    script = f"{small} & {small} & {actor()} hold 70 sleep 900; wait; {actor()} hold 65"
    words = in_one_line(spillway("run", "--job-limit", "220M", "--dirs", spill_dir, "--", "sh", "-c", script).stderr)
    assert 120 * MIB < size_after("peaked together at ", words) < 150 * MIB
