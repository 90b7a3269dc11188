"""A program with a memory setting of its own is told a value, and then fits the same limit."""

import contextlib
import os
import random
import re
import signal

import pytest

from harness import COMMAND, MIB, PROGRAMS, cached, conda, require, run, shim_variables, started
from records import actor, eventually, in_one_line, processes, spillway, uses


@pytest.fixture
def job(tmp_path, spill_dir):
    class Job:
        record = tmp_path / "job.rec"

        def command(self, limit, words):
            self.record.unlink(missing_ok=True)
            return [COMMAND, "run", *limit.split(), "--dirs", spill_dir, "--record", self.record, "--", *words]

        def spilled_bytes(self):
            return sum(process["peak_spilled_bytes"] for process in processes(self.record))

        def stopped(self, limit, *words):
            """What is said of a job that is stopped, unless it ends first, once it is on disk."""
            with started(self.command(limit, words), cwd=tmp_path) as process:
                eventually(lambda: self.record.exists() and self.spilled_bytes() > 40 * MIB)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(processes(self.record)[0]["pid"], signal.SIGTERM)
                return in_one_line(process.communicate(timeout=100)[1])

        def fits(self, limit, *words):
            """Gives its output."""
            result = run(self.command(limit, words), cwd=tmp_path)
            assert self.spilled_bytes() == 0 and "give it -" not in result.stderr, result.stderr
            return result.stdout

    return Job()


def test_sort(job, tmp_path):
    lines = [f"{number:0200}\n" for number in range(400_000)]
    (tmp_path / "lines").write_text("".join(reversed(lines)))
    said = job.stopped("--limit 48M", "sort", "--parallel=1", "lines", "-o", "sorted")
    value = re.search(r"give it -S (\d+M)", said)[1]
    assert f"give it -S {value}" in in_one_line(spillway("report", job.record).stdout)
    assert f"-S {value}" in processes(job.record)[0]["advice"]["words"][-1]
    assert job.fits("--limit 48M", "sort", "-S", value, "lines") == "".join(lines)
    asked = in_one_line(spillway("report", "--limit", "24M", job.record).stdout)
    assert int(re.search(r"give it -S (\d+)M", asked)[1]) < 24


@pytest.mark.parametrize("threads", [[], ["-@", "3"]], ids=["one thread", "three"])
def test_samtools(job, tmp_path, threads):
    require("samtools")
    places = random.Random(1).sample(range(1, 10**6), 150_000)
    reads = [f"r{at}\t0\tone\t{at}\t60\t500M\t*\t0\t0\t{'ACGT' * 125}\t*\n" for at in places]
    (tmp_path / "reads.sam").write_text("".join(["@SQ\tSN:one\tLN:2000000\n", *reads]))
    command = ["samtools", "sort", *threads, "-u", "-o", "sorted.bam", "reads.sam"]
    value = re.search(r"give it -m (\d+M)", job.stopped("--limit 80M", *command))[1]
    job.fits("--limit 80M", *command, "-m", value)
    assert run(["samtools", "view", "-c", tmp_path / "sorted.bam"]).stdout == "150000\n"


def test_java(job):
    require("java", "javac")
    source = PROGRAMS / "record/Garbage.java"
    classes = cached("classes", source, [source], lambda draft: run(["javac", "-d", draft, source]))
    command = ["-XX:+UseSerialGC", "-cp", classes, "Garbage"]
    flag = re.search(r"give it (-Xmx\d+m)", job.stopped("--limit 160M", "java", "-Xms1g", *command))[1]
    assert job.fits("--limit 160M", "java", flag, *command) == "60000000\n"


def test_duckdb(job):
    python = conda("python-duckdb") / "bin/python"
    script = """import duckdb, sys
base = duckdb.connect(config={"threads": 1})
base.sql(sys.argv[1])
base.sql("create table rows as select i, i a, i b, i c from range(10000000) t(i)")
print(base.sql("select sum(i + a - b - c) + count(*) from rows").fetchone()[0])"""
    said = job.stopped("--limit 256M", python, "-c", script, "select 1")
    setting = re.search(r"SET memory_limit='\d+MiB'", said)[0]
    assert job.fits("--limit 256M", python, "-c", script, setting) == "10000000\n"


def test_make(job, tmp_path):
    (tmp_path / "Makefile").write_text(f"all: a b c\na b c:\n\t{actor()} small 70 sleep 600\n")
    said = run(job.command("--job-limit 128M", ["make", "-s", "-j3"]), cwd=tmp_path).stderr
    flag = re.search(r"give it (-j\d+)", in_one_line(said))[1]
    job.fits("--job-limit 128M", "make", "-s", flag)


def test_the_warning_of_thrashing_names_the_setting(tmp_path, spill_dir):
    """A program is known by its name, and this one thrashes on any machine."""
    binary, *words = uses("sweep")
    (tmp_path / "sort").symlink_to(binary)
    log = tmp_path / "job.log"
    variables = shim_variables(limit="64M", dirs=spill_dir, page_cache="drop")
    with open(log, "w") as file, started([tmp_path / "sort", *words], env=variables, stderr=file):
        eventually(lambda: "disk's speed" in log.read_text(), 100)
        assert "give it -S 43M." in log.read_text()
