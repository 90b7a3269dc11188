"""Who is blamed for memory: small allocations, mappings, and only what was touched."""

import signal

import pytest

from harness import (
    COMMAND,
    LIBRARY,
    MIB,
    SYSTEM_LIBRARIES,
    program,
    require,
    run,
    shim_variables,
    started,
)
from records import (
    act,
    eventually,
    first_ten_lines,
    held_by,
    holders,
    line_of,
    processes,
    report,
    size_in,
    spillway,
    uses,
)

NODES = 100 * MIB // 64


@pytest.fixture
def record(tmp_path):
    return tmp_path / "job.rec"


def place(source, mark):
    return f"{source}:{line_of(source, 'site: ' + mark)}"


def small_objects(*words):
    return [program("record/small_objects.cpp"), *words]


def settled(command, record, is_settled, cwd=None, **options):
    """The report on a program that waits, once the surveys have caught up with it."""
    with started(command, env=shim_variables(record=record, **options), cwd=cwd) as process:
        assert process.stdout.readline() == "ready\n"
        eventually(lambda: is_settled(report(record)["held"]))
        process.kill()
        process.wait()
    return spillway("report", record).stdout


@pytest.mark.parametrize("limit", [None, "200M"])
def test_small_objects_are_sized_within_a_tenth_after_a_kill(record, spill_dir, limit):
    variables = shim_variables(record=record, limit=limit, dirs=spill_dir)
    result = run(small_objects(NODES, "kill"), env=variables, check=False)
    assert result.returncode == -signal.SIGKILL
    lines = first_ten_lines(spillway("report", record).stdout)
    for mark, mib in (("map", 100), ("names", 100), ("pages", 97.7), ("vector", 15)):
        assert held_by(lines, place("small_objects.cpp", mark)) == pytest.approx(mib * MIB, rel=0.1)
    assert place("small_objects.cpp", "scratch") not in lines and lines.count("(estimated)") == 3
    process = report(record)
    assert [site["estimated"] for site in process["sites"]] == [False]
    assert all(site["estimated"] for site in process["sampled_sites"])


def test_the_peak_stays_where_it_was_while_a_program_frees_its_objects(record):
    run(small_objects(NODES, "finish"), env=shim_variables(record=record))
    text = spillway("report", record).stdout
    assert held_by(text, place("small_objects.cpp", "map")) == pytest.approx(100 * MIB, rel=0.1)
    largest = sorted(report(record)["sampled_sites"], key=lambda site: site["peak_bytes"])[-3:]
    for site in largest:
        assert site["at_peak_bytes"] == pytest.approx(site["peak_bytes"], abs=MIB)


def test_a_simple_job_gets_the_same_estimates_every_time(tmp_path):
    def estimates(record):
        run(small_objects(NODES // 8, "finish"), env=shim_variables(record=record))
        return sorted(site["peak_bytes"] for site in report(record)["sampled_sites"])

    assert estimates(tmp_path / "one.rec") == estimates(tmp_path / "two.rec")


def test_run_samples_with_no_record_named():
    result = spillway("run", "--", *small_objects(NODES, "kill"), check=False)
    assert held_by(result.stderr, place("small_objects.cpp", "map")) > 90 * MIB


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_another_allocators_own_mappings_are_not_counted_again(record, allocator):
    require(SYSTEM_LIBRARIES / allocator)
    variables = {**shim_variables(record=record), "LD_PRELOAD": f"{LIBRARY} {allocator}"}
    run(uses("probe_and_carry_on"), env=variables)
    sizes = [site["peak_bytes"] for site in report(record)["sampled_sites"]]
    assert sum(sizes) == pytest.approx(70 * MIB, rel=0.1)


def test_mappings_count_as_far_as_they_are_touched(record):
    text = settled(uses("mappings"), record, lambda held: held["estimated_bytes"] > 218 * MIB)
    for mark, mib in (("sparse", 100), ("cut", 60), ("grown", 40), ("tiny", 20)):
        assert held_by(text, place("memory_uses.c", mark)) == pytest.approx(mib * MIB, rel=0.1)


@pytest.mark.parametrize("limit", [None, "512M"], ids=["on the heap", "on disk"])
def test_an_untouched_allocation_is_neither_blamed_nor_needed(record, spill_dir, limit):
    def is_settled(held):
        return held["large_bytes"] >= 200 * MIB

    text = settled(uses("untouched_calloc"), record, is_settled, limit=limit, dirs=spill_dir)
    assert list(holders(text).values())[-1] == 200 * MIB
    assert place("memory_uses.c", "calloc") not in text and "untouched 3.0 GiB" in text
    advice = report(record)["advice"]
    assert advice["need_bytes"] == pytest.approx(205 * MIB, abs=8 * MIB)
    assert advice["limit_to_fit_bytes"] <= 256 * MIB
    assert report(record)["sites"][0]["at_peak_bytes"] == 3072 * MIB


@pytest.mark.alone
def test_what_was_filled_just_before_a_kill_is_blamed_though_surveys_are_slow(record):
    """Asking about so much untouched memory takes long, so the next survey is far off."""
    script = "untouched 8000 " * 8 + "sleep 100 hold 400 sleep 200 signal 9"
    act(script, record=record, guard="off", check=False)
    held = report(record)["held"]
    assert held["large_bytes"] > 4 * held["other_bytes"]


def test_a_summary_with_no_record_does_not_blame_it_either():
    summary = run(uses("untouched_calloc"), env=shim_variables()).stderr
    assert list(holders(summary).values()) == [200 * MIB] and "untouched 3.0 GiB" in summary
    assert "it needs 20" in summary


def test_stacks_and_mapped_files_have_lines_and_clean_pages_are_no_need(record, tmp_path):
    (tmp_path / "data").write_bytes(b"x" * (150 * MIB))
    text = settled(
        uses("stack_and_file"), record, lambda held: held["stack_bytes"] > 29 * MIB, tmp_path
    )
    assert held_by(text, "stacks") == pytest.approx(30 * MIB, rel=0.1)
    assert held_by(text, "mapped files") == pytest.approx(150 * MIB, rel=0.1)
    assert report(record)["advice"]["need_bytes"] < 45 * MIB


def test_the_table_adds_up_to_what_was_resident(record, spill_dir):
    act(
        "hold 90 small 40 map 30 untouched 200 sleep 300",
        record=record,
        limit="96M",
        dirs=spill_dir,
    )
    process = report(record)
    held = process["held"]
    taken = held.pop("away_bytes") + held.pop("unseen_bytes")
    assert held.pop("untouched_bytes") == pytest.approx(200 * MIB, abs=4 * MIB)
    assert sum(held.values()) - taken == process["at_peak"]["rss_bytes"]


def test_the_summarys_sites_are_those_of_one_moment():
    summary = act("hold 70 free gap 1 grow 80 free hold 50").stderr
    total = size_in(summary.split("  heap      ")[1].split(" at most")[0])
    assert 0 < sum(holders(summary).values()) <= total


def test_runs_summary_has_source_lines():
    summary = run([COMMAND, "run", "--", *small_objects(NODES // 2, "finish")]).stderr
    assert held_by(summary, place("small_objects.cpp", "vector")) == 15 * MIB
    assert "+0x" not in summary and summary.count("spillway:") == 1


@pytest.mark.parametrize("scenario", ["on_a_tiny_stack", "inside_a_walk_of_libraries"])
def test_sampling_is_safe_in_awkward_places(record, scenario):
    run(uses(scenario), env=shim_variables(record=record), timeout=30)
    lines = {site["line"] for site in report(record)["sampled_sites"]}
    assert line_of("memory_uses.c", "site: small") in lines


def test_samples_that_other_threads_free_all_leave_the_estimate(record):
    pid = run(uses("threads_churn"), env=shim_variables(record=record)).pid
    (process,) = [one for one in processes(record) if one["pid"] == pid]
    sites = process["sampled_sites"]
    assert sum(site["allocations"] for site in sites) > 10000
    assert sum(site["live_bytes"] for site in sites) < MIB


def test_a_collector_that_stops_threads_by_signal_is_never_kept_waiting(record):
    run([program("record/collector.c", "-pthread")], env=shim_variables(record=record), timeout=60)
    assert sum(site["allocations"] for site in report(record)["sampled_sites"]) > 3000


def test_an_allocator_that_cannot_tell_sizes_is_not_asked(record):
    allocator = program("record/sizeless_malloc.c", "-shared", "-fPIC")
    variables = {**shim_variables(record=record), "LD_PRELOAD": f"{LIBRARY} {allocator}"}
    run(uses("probe_and_carry_on"), env=variables)
    largest = max(site["live_bytes"] for site in report(record)["sampled_sites"])
    assert largest == pytest.approx(70 * MIB, rel=0.1)


@pytest.mark.parametrize("is_unseen", [0, 1], ids=["large allocations", "no site"])
def test_swapped_pages_that_are_rewritten_count_once(shim, tmp_path, is_unseen):
    shim(uses("rewrite", is_unseen), limit="128M", record=tmp_path / "job.rec")
    process = report(tmp_path / "job.rec")
    assert process["swap"]["peak_swapped_bytes"] > 40 * MIB
    assert 155 * MIB < process["advice"]["need_bytes"] < 185 * MIB
    if not is_unseen:
        small = sorted(moment["untracked_bytes"] for moment in process["timeline"])
        assert small[len(small) * 9 // 10] < 16 * MIB


def test_the_peak_follows_arrays_that_fill_under_the_swap(shim, tmp_path):
    """As in eigh, all are allocated first, and there is scratch memory beside them halfway."""
    shim(uses("fill_late"), limit="128M", record=tmp_path / "job.rec")
    process = report(tmp_path / "job.rec")
    assert process["swap"]["peak_swapped_bytes"] > 20 * MIB
    assert 150 * MIB < process["held"]["large_bytes"] and process["advice"]["need_bytes"] < 185 * MIB
