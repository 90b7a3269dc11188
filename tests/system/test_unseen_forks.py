"""Forks and discards that come at awkward moments, or that no handler of ours hears of."""

import resource

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL, after_spillway, guest
from harness import MIB, PROGRAMS, cached, conda, program, run

COPIES = {
    "no_pause": {"pause": "off"},
    "in_stillness": {"rlimits": {resource.RLIMIT_DATA: 1024 * MIB}},
}


def collects(shim, *threads, **options):
    result = shim([guest("collector.c"), *threads], timeout=40, **options)
    assert result.stdout == "collected\n"
    return result


def test_a_collector_can_stop_a_fork_while_another_thread_is_in_our_code(shim):
    collects(shim, "fork", "allocate", limit="1G")


@pytest.mark.parametrize("threads", [["fork"], ["fork", "allocate"]], ids=["idle", "busy"])
def test_a_fork_with_no_copy_lets_in_any_signal(shim, threads):
    command = [guest("collector.c", "-DODD_SIGNALS"), *threads]
    assert shim(command, limit="1G", timeout=15).stdout == "collected\n"


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("thread", ["fork_with_block", "fork_and_count"])
def test_a_collector_can_stop_a_fork_that_copies(shim, thread, way):
    """With fork_and_count, its handler writes to what is being copied."""
    result = collects(shim, thread, env=EXPECT_SPILL, **ALL_SPILLS, **COPIES[way])
    assert thread == "fork_and_count" or result.stats["counters"]["fork_copied_bytes"] > 0


@pytest.mark.parametrize("flags", [[], ["-DQUEUES_SIGNALS"]], ids=["kill", "queue"])
def test_with_any_signal(shim, flags):
    command = [guest("collector.c", "-DODD_SIGNALS", *flags), "fork_with_block"]
    result = shim(command, env=EXPECT_SPILL, timeout=40, pause="off", **ALL_SPILLS)
    assert result.stdout == "collected\n" and result.stats["counters"]["fork_copied_bytes"] > 0


def forks_with_signals(shim, scenario, sender="none"):
    command = [guest("fork_signals.c", "-rdynamic"), scenario, sender]
    variables = {**EXPECT_SPILL, **after_spillway("slow_fallocate.c")}
    result = shim(command, env=variables, pause="off", **ALL_SPILLS)
    assert result.stats["counters"]["fork_copied_bytes"] > 0


def test_a_fork_lets_a_collector_in_however_long_it_waits_for_another_thread(shim):
    forks_with_signals(shim, "forks_beside_slow_disk")


@pytest.mark.parametrize("sender", ["pthread_kill", "tgkill", "syscall"])
def test_the_first_signal_of_its_kind_waits_for_a_fork_that_is_shut_to_it(shim, sender):
    forks_with_signals(shim, "sends_during_fork", sender)


def test_a_signal_to_the_group_does_not_let_a_child_write_to_its_parent(shim):
    forks_with_signals(shim, "signals_group")


@pytest.mark.parametrize("way", COPIES)
def test_a_collector_can_change_spilled_pages_while_it_has_stopped_a_fork(shim, way):
    variables = {**EXPECT_SPILL, "CHANGES_PAGES": 1}
    collects(shim, "fork_with_block", env=variables, **ALL_SPILLS, **COPIES[way])


@pytest.mark.parametrize("way", ["stack", "instruction"])
def test_a_child_that_we_never_saw_inherits_no_lock(shim, way):
    flags = ["-DOWN_INSTRUCTION"] if way == "instruction" else []
    shim([program("guest/unseen_child.c", *flags), way], limit="4G", timeout=40)


@pytest.mark.parametrize("way", ["stack", "tls", "blank_tls"])
def test_such_a_child_has_its_own_spilled_memory(shim, way):
    command = [program("guest/unseen_child.c", "-Wl,-z,now"), way]
    assert shim(command, env=EXPECT_SPILL, timeout=40, **ALL_SPILLS).stats["peak_spilled_bytes"] > 0


def loads_late(shim, kind, *words, **options):
    library = program("guest/late_code.c", "-shared", "-fPIC", "-DLIBRARY", f"-D{kind}")
    command = [program("guest/late_code.c"), library, *words]
    return shim(command, env=EXPECT_SPILL, timeout=40, **{**ALL_SPILLS, **options})


@pytest.mark.parametrize("pause", ["auto", "off"])
@pytest.mark.parametrize("kind", ["RAW_FORK", "RAW_DISCARD", "RAW_MAP"])
def test_pools_become_private_before_a_library_with_raw_calls_runs(shim, kind, pause):
    result = loads_late(shim, kind, pause=pause)
    assert result.stdout == "private\n"
    assert result.stats["peak_rss_bytes"] < 200 * MIB  # the untouched block stays so


def test_so_does_a_pool_that_cannot_be_frozen(shim):
    assert loads_late(shim, "RAW_FORK", "locked").stdout == "private\n"


def test_pools_stay_for_a_harmless_library(shim):
    assert loads_late(shim, "HARMLESS").stdout == "shared\n"


def test_such_a_library_is_turned_away_if_a_data_limit_keeps_them_shared(shim):
    result = loads_late(shim, "RAW_FORK", rlimits={resource.RLIMIT_DATA: 100 * MIB})
    assert result.stdout.endswith("safe from it: Cannot allocate memory\n")
    assert "LD_PRELOAD" in result.stderr


def discards_frozen_pages(shim, place, **options):
    library = program("guest/late_code.c", "-shared", "-fPIC", "-DLIBRARY", "-DRAW_DISCARD")
    command = [program("guest/frozen_discard.c"), library, place]
    return shim(command, env=EXPECT_SPILL, timeout=40, **ALL_SPILLS, **options)


@pytest.mark.parametrize("place", ["home", "stack"])
def test_what_a_fork_froze_becomes_anonymous_with_no_pause(shim, place):
    assert discards_frozen_pages(shim, place, pause="off").stdout == ""


@pytest.mark.parametrize("other", ["thread", "writer"])
def test_the_library_is_turned_away_if_others_could_write_meanwhile(shim, other):
    assert discards_frozen_pages(shim, other, pause="off").stdout == "turned away\n"


@pytest.mark.parametrize("flag, place", [("-DHARMLESS", "disk"), ("-DRAW_DISCARD", "heap")])
def test_only_the_discards_of_gos_own_run_time_allow_a_pool(shim, flag, place):
    source = PROGRAMS / "guest/cgo_blocks.go"
    env = {"CGO_ENABLED": 1, "CC": "gcc", "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    env["CGO_CPPFLAGS"] = f"-D_GNU_SOURCE {flag}"
    build = [conda("go") / "bin/go", "build", "-ldflags=-s -w", "-o"]
    binary = cached(
        "cgo_blocks", env, [source], lambda output: run([*build, output, source], env=env, timeout=600)
    )
    assert shim([binary], **ALL_SPILLS).stdout == f"{place}\n"
