"""Each system call fails in turn. `make test` takes a sample, and `make test-faults` all."""

import shutil
import signal

import pytest

from guests import ALL_SPILLS, calls_seen, guest, refusing, said
from harness import EVERY_FAULT

SAMPLES_OF_A_KIND = 2
SHARES = 6 if EVERY_FAULT else 1  # the job mostly waits, so several can run at once
# Room for a few blocks, and none for the heap.
NO_HEAP = {**ALL_SPILLS, "guard": "22M"}


@pytest.fixture
def job(shim, spill_dir, tmp_path):
    """Runs job.c under some rules, and judges how it ends."""

    def run_job(*rules):
        records = tmp_path / "records"
        shutil.rmtree(records, ignore_errors=True)
        records.mkdir()
        options = {**NO_HEAP, "record": records / "{pid}", "stats": "auto", "timeout": 60}
        result = shim(refusing(rules, [guest("job.c")]), **options, check=False)
        context = f"{rules}: status {result.returncode}\n{result.stdout}{result.stderr}"
        assert not list(spill_dir.iterdir()), context
        assert all(record.name.isdigit() for record in records.iterdir()), context
        assert is_right_or_explained(rules, result), context
        return result

    return run_job


def is_right_or_explained(rules, result):
    lost_a_write = "a write to the spill file failed" in result.stderr
    if lost_a_write and not rules[0].startswith("sync_file_range"):
        return False
    if lost_a_write and result.returncode == 128 + signal.SIGABRT:
        return "failed:" not in result.stderr
    if result.returncode != 0 or "failed:" in result.stderr:
        return False
    if said(result) == ["right, with no child"]:
        return "fork needs a copy" in result.stderr or rules[0].startswith("clone")
    if said(result) == ["right, but the child failed"]:
        return lost_a_write or "a forked child can't map its copy" in result.stderr
    return said(result) == ["right"]


def sample_of(count):
    if EVERY_FAULT or count <= SAMPLES_OF_A_KIND:
        return range(1, count + 1)
    return [count * (2 * i + 1) // (2 * SAMPLES_OF_A_KIND) + 1 for i in range(SAMPLES_OF_A_KIND)]


def single_calls(job):
    result = job()
    assert said(result) == ["right"] and "blocked" in result.stderr
    counts = {kind: made for kind, (made, _) in calls_seen(result).items()}
    assert {"fallocate", "mremap", "io_submit", "clone3", "pwrite64"} <= set(counts)
    return {kind: count for kind, count in counts.items() if not kind.startswith("no-")}


@pytest.mark.parametrize("share", range(SHARES))
def test_the_nth_call_fails(job, share):
    calls = [(kind, n) for kind, count in single_calls(job).items() for n in sample_of(count)]
    rules = [f"{kind}={n}" for kind, n in calls if n % SHARES == share]
    struck = sum(any(n for _, n in calls_seen(job(rule)).values()) for rule in rules)
    print(f"{struck} of {len(rules)} faults struck")
    assert struck > len(rules) / 2  # how often a thread polls varies from run to run


def test_a_kind_of_call_keeps_failing(job):
    for kind, count in single_calls(job).items():
        if kind != "mmap":  # the heap needs it too
            for first in {1, count // 2 + 1} if EVERY_FAULT else {count // 2 + 1}:
                job(f"{kind}+{first}")


@pytest.mark.parametrize("pause", ["off", None])
@pytest.mark.parametrize("seed, page_cache", [(1, "drop"), (2, "auto")])
def test_threads_allocate_fork_and_dispatch_at_once(shim, tmp_path, seed, page_cache, pause):
    command = [guest("soak.c"), seed, 400 if EVERY_FAULT else 40]
    options = {"limit": "48M", "threshold": "64K", "page_cache": page_cache, "timeout": 900}
    options["pause"] = pause
    stats = shim(command, **options, block_columns=400, record=tmp_path / "{pid}").stats
    assert (
        stats["swap"]["pauses"] > 0 if pause is None else stats["counters"]["fork_copied_bytes"] > 0
    )
    assert stats["routines"]["dgemm"]["blocked_calls"] > 0
    assert stats["peak_spilled_bytes"] > 0
