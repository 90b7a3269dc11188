"""Jobs that worked without us. These count the work that slowed them; `harmless` times them."""

import re
from pathlib import Path

import pytest

from blas_libraries import LIBRARIES
from guests import ALL_SPILLS, OPENBLAS, after_spillway, calls_seen, guest, read_until_waiting
from guests import refusing, resume, spill_files, steps, wait_until
from harness import MIB, ROOT, program, run, shim_variables, started
from peaks import assert_within

ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": 1}


def benchmark(source, *words):
    flags = LIBRARIES["openblas"].link_flags()
    return [program(ROOT / "tools/bench/programs" / source, *flags), *words]


def answer(result):
    return [line for line in result.stdout.splitlines() if line.startswith("answer")]


def counted(shim, *words, **options):
    """Runs a pattern of patterns.c, checks its answer, and counts its system calls by kind."""
    command = benchmark("patterns.c", *words)
    result = shim(refusing([], command), env=ONE_BLAS_THREAD, **options)
    assert answer(result) == answer(run(command, env=ONE_BLAS_THREAD)) != []
    return result.processes[0], {kind: made for kind, (made, _) in calls_seen(result).items()}


def test_freeing_untouched_arrays_does_not_ask_about_all_the_others(shim):
    stats, calls = counted(shim, "untouched", 50, 8)
    assert stats["peak_spilled_bytes"] == 0
    assert calls.get("mincore", 0) < 50 * 550  # asking at each free would take 250 for each array


def test_touched_arrays_do_not_count_twice_beside_untouched_ones(shim):
    """The heap may have about 1,500 MiB, and the 600 that are filled would count as 1,200."""
    script = "alloc 600M alloc 600M fill alloc 200M"
    result = shim(steps(script), env=after_spillway("stopped_clock.c"), limit="2G")
    assert result.stdout.split() == ["heap"] * 3


def test_a_temporary_on_the_heap_needs_no_new_reading_each_time(shim):
    _, calls = counted(shim, "scratch", 200, 64, limit="128M")
    assert calls["openat"] < 2200  # a reading opens at least three files


@pytest.mark.parametrize("mib", [8, 13])
@pytest.mark.parametrize("page_cache", ["auto", "drop"])
def test_a_spilled_temporary_keeps_its_pages(shim, mib, page_cache):
    options = {"limit": "128M", "page_cache": page_cache, "pause": "off"}
    stats, calls = counted(shim, "temporaries", 30, mib, 100, **options)
    assert stats["peak_spilled_bytes"] > (mib + 8) * MIB
    assert calls["no-punch"] < 10


@pytest.mark.alone
def test_temporaries_beside_cold_data_swap_it_out_once(shim):
    stats, _ = counted(shim, "temporaries", 30, 13, 100, limit="128M")
    assert 0 < stats["swap"]["written_bytes"] < 128 * MIB
    assert_within(stats["overshoot_bytes"], 0)


def test_spilled_temporaries_of_many_sizes_share_their_pages(shim):
    options = {"limit": "256M", "guard": "100M", "page_cache": "drop", "pause": "off"}
    stats, calls = counted(shim, "temporaries", 8, 0, 100, **options)
    assert stats["peak_spilled_bytes"] >= 64 * MIB
    assert calls["no-punch"] < 88 / 4


# Temporaries this small go to a pool only if nothing can be swapped.
ROOMY = {"limit": "256M", "guard": "190M", "pause": "off"}
CHURN = "alloc 24M fill free " * 3


def test_space_that_was_kept_for_a_temporary_comes_back(spill_dir):
    def reserved_mib():
        return sum(file.stat().st_blocks for file in spill_files(job.pid, spill_dir)) * 512 // MIB

    with started(steps(CHURN + "wait"), env=shim_variables(**ROOMY, dirs=spill_dir)) as job:
        assert read_until_waiting(job) == ["disk"] * 3
        wait_until(lambda: reserved_mib() == 0)
        resume(job)


def test_kept_space_is_cleared_for_calloc_and_never_fills_the_disk(shim):
    script = 10 * CHURN + "calloc 16M fill free calloc 28M fill free alloc 4M alloc 26M fill check"
    result = shim(steps(script), **ROOMY, spill_limit="30M", when_full="fail")
    assert result.stdout.split() == ["disk"] * 34


def test_a_large_calloc_after_a_temporary_is_not_written(shim):
    result = shim([guest("habits.c"), "callocs_after_a_temporary"], **ROOMY, page_cache="drop")
    assert result.stats["counters"]["evicted_bytes"] < 100 * MIB


@pytest.mark.parametrize("scenario", ["allocates_while_the_loader_waits", "exits_when_cancelled"])
def test_our_checks_neither_wait_for_the_loader_nor_cancel(shim, scenario):
    command = [guest("habits.c"), scenario]
    assert shim(command, **ALL_SPILLS, stats="off", timeout=30).stdout == run(command).stdout == ""


def test_a_fork_does_not_copy_kept_space(shim):
    result = shim(steps("alloc 10M fill " + CHURN + "fork"), **{**ROOMY, "pause": "off"})
    assert result.stats["counters"]["fork_copied_bytes"] == 10 * MIB


def test_a_region_whose_protection_cannot_be_undone_is_not_used_again(shim):
    command = [guest("allocator.c"), "what_is_set_on_pages_ends_with_the_block"]
    assert calls_seen(shim(refusing(["mprotect=5"], command), **ALL_SPILLS))["mprotect"][1] == 1


@pytest.mark.parametrize("options", [{}, ALL_SPILLS], ids=["heap", "spilled"])
def test_growth_in_small_steps_is_rarely_planned(shim, options):
    stats, _ = counted(shim, "realloc", 20_000, 64, **options)
    assert sum(site["allocations"] for site in stats["sites"]) < 220_000 / 500
    assert 14 * MIB < max(site["peak_bytes"] for site in stats["sites"]) < 27 * MIB


@pytest.mark.parametrize("leading", [3001, 22900])
@pytest.mark.parametrize("page_cache", ["auto", "drop"])
def test_a_corner_of_a_large_array_is_charged_its_pages(shim, leading, page_cache):
    limit = "64M" if leading > 10000 else "24M"
    options = {"limit": limit, "page_cache": page_cache, "spill_limit": "16G"}
    if leading > 10000:  # or such arrays would start on the heap
        options["pause"] = "off"
    stats, _ = counted(shim, "corner", 5, leading, **options)
    assert stats["peak_spilled_bytes"] >= 3 * 8 * leading**2
    assert stats["routines"]["dgemm"]["outcomes"] == {"fits": 55}
    assert stats["counters"]["cache_loaded_bytes"] < 8 * MIB and stats["peak_rss_bytes"] < 20 * MIB


@pytest.mark.parametrize("parts", ["rows", "columns"])
@pytest.mark.alone
def test_sixteen_threads_on_one_matrix_wait_for_room(shim, parts):
    command = benchmark("one_matrix.c", parts, 16, 4001, 300)
    result = shim(command, env=ONE_BLAS_THREAD, limit="64M", page_cache="drop")
    assert_within(result.stats["overshoot_bytes"], 0)
    assert result.stderr == ""
    # Each of the 32 calls by rows touches a tenth of the pages, which would add up to 7 passes.
    assert result.stats["counters"]["written_bytes"] < 8 * 4001**2 / 2


@pytest.mark.parametrize("parts", ["rows", "columns"])
@pytest.mark.parametrize(
    "options",
    [{"limit": "64M", "page_cache": "drop"}, {"limit": "24M", "pause": "off"}],
    ids=["drop", "inputs-spill"],
)
def test_a_writer_between_the_threads_parts_loses_nothing(shim, parts, options):
    command = benchmark("one_matrix.c", parts, 7, 3001, 300, "writer")
    assert shim(command, env=ONE_BLAS_THREAD, **options).stdout.endswith("\n0 wrong\n")


@pytest.mark.alone
def test_a_writer_does_not_push_a_shared_sweeps_inputs_out(shim):
    command = benchmark("one_matrix.c", "rows", 16, 4001, 300, "writer")
    result = shim(command, env=ONE_BLAS_THREAD, limit="64M", page_cache="drop")
    assert result.stats["swap"]["evicted_bytes"] < 20 * (2 * 8 * 4001 * 300)


def test_a_call_that_waits_for_a_queued_call_does_not_hang(shim):
    variables = after_spillway("helped_call.c", "-DLIBRARY", "-Wl,--no-as-needed")
    result = shim([guest("helped_call.c")], env=variables, limit="24M", timeout=60)
    assert result.stats["routines"]["dgemm"]["blocked_calls"] == 4


@pytest.mark.parametrize("cap", [None, "16M"])
def test_a_short_call_does_not_wait_for_a_long_one(shim, cap):
    command = [guest("habits.c", blas=OPENBLAS), "multiplies_beside_a_long_call"]
    shim(command, env=ONE_BLAS_THREAD, limit="200M", workspace_cap=cap)


def test_the_table_of_descriptors_grows_before_the_blas_starts_its_threads():
    """Afterwards the kernel would make the first large allocation wait for ten milliseconds."""
    with started(steps("wait", OPENBLAS), env=shim_variables(stats="off")) as job:
        read_until_waiting(job)
        status = Path(f"/proc/{job.pid}/status").read_text()
        assert int(re.search(r"FDSize:\s+(\d+)", status)[1]) > 768
        assert sorted(link.name for link in Path(f"/proc/{job.pid}/fd").iterdir()) == ["0", "1", "2"]
