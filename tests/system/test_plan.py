"""spillway plan, and whether the shim does what it says."""

import json

import pytest

from harness import COMMAND, MIB, program, run

GIB = 1 << 30


def plan(words, **keywords):
    return run([COMMAND, "plan", *words.split()], **keywords)


def planned(words, **keywords):
    return json.loads(plan(f"--json {words}", **keywords).stdout)


def test_a_width_from_given_inputs():
    found = planned("--headroom 16G --promised 1G --fixed 4M --per-column 1M --columns 100000")
    wanted = {
        "reserve_bytes": 858993460,
        "selected_bytes": 15247133900,
        "block_columns": 14536,
        "policy_shortfall_bytes": 0,
        "hard_shortfall_bytes": 0,
    }
    assert {name: found[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    "options, columns, reason",
    [
        ("--promised 0 --fixed 0", 896, "automatic"),
        ("--guard strict", 768, "automatic"),
        ("--guard 24M", 1000, "automatic"),
        ("--limit 512M", 448, "automatic"),
        ("--job-limit 512M --held 256M", 224, "automatic"),
        ("--workspace-cap 100M", 100, "workspace_cap"),
        ("--block-columns 7", 7, "block_columns"),
        ("--guard off", 5000, "columns_left"),
    ],
)
def test_options_shape_the_width(options, columns, reason):
    found = planned(f"--headroom 1G --per-column 1M --columns 5000 {options}")
    assert (found["block_columns"], found["limited_by"]) == (columns, reason)


def test_a_shortfall_shows_every_term():
    result = plan("--json --headroom 1G --promised 96M --fixed 100M --per-column 1G --columns 3")
    found = json.loads(result.stdout)
    assert (found["policy_shortfall_bytes"], found["hard_shortfall_bytes"]) == (324 * MIB, 100 * MIB)
    assert "324.0 MiB over its budget" in result.stderr
    assert (
        "800.0 MiB usable = 1.0 GiB headroom (system) - 128.0 MiB reserve - 96.0 MiB promised"
        in result.stderr
    )


def test_the_live_budget_names_its_limit(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/\n")
    (tmp_path / "proc/self/mountinfo").write_text("9 1 0:9 / / rw - cgroup2 cgroup2 rw\n")
    env = {"SPILLWAY_PROC_ROOT": tmp_path}
    assert planned("", env=env)["selected_bytes"] is None
    (tmp_path / "memory.max").write_text(f"{2 * GIB}\n")
    (tmp_path / "memory.current").write_text(f"{GIB}\n")
    assert "896.0 MiB usable = 1.0 GiB headroom (cgroup)" in plan("", env=env).stdout


def test_a_call_in_words():
    text = plan("dgemm 8000 8000 8000 --limit 384M --headroom 16G").stdout
    assert text.count("8000 x 8000, 488.3 MiB, spilled") == 3
    assert "writes 488.3 MiB" in text
    assert "whole" in plan("DGEMM 8000 8000 8000 --headroom 16G").stdout


@pytest.mark.parametrize("letter, element_bytes", [("s", 4), ("d", 8), ("c", 8), ("z", 16)])
def test_operands_are_given_as_stored(letter, element_bytes):
    operands = planned(f"{letter}gemm 10 20 30 --transpose tN")["operands"]
    assert [(o["rows"], o["columns"]) for o in operands] == [(30, 10), (30, 20), (10, 20)]
    assert operands[0]["bytes"] == 300 * element_bytes


@pytest.mark.parametrize("call", ["dgemm 9000 9000 9000", "dgesv 14000", "zposv 9000 500"])
def test_less_memory_or_a_slower_disk_takes_longer(call):
    def seconds(limit, rate):
        flags = f"--headroom 64G --gflops 50 --limit {limit} --disk-rate {rate}"
        return planned(f"{call} {flags}")["predicted_seconds"]

    fitting = planned(f"{call} --headroom 64G")["limit_to_fit_bytes"]
    assert seconds(fitting, "1M") < seconds("600M", "1G") < seconds("100M", "1G")
    assert seconds("100M", "1G") < seconds("100M", "100M")


@pytest.mark.parametrize("limit", ["16M", "1G"])
@pytest.mark.parametrize(
    "call", ["gemm N N N", "syrk N N", "trsm N N --side R", "gesv N N", "getri N", "posv N N"]
)
def test_a_huge_call_is_planned_at_once(call, limit):
    order = 400_000_000
    words = f"d{call.replace('N', str(order))} --headroom 16G --limit {limit} --gflops 1"
    found = planned(words, timeout=10)
    assert found["written_bytes"] >= 0.95 * 8 * order**2 / 2
    assert found["seconds_in_memory"] >= 0.99 * order**3 / 1e9


def test_json_keeps_very_large_and_very_small_numbers():
    huge = planned("dgemm 400000000 400000000 400000000 --headroom 16G --gflops 1")
    assert huge["seconds_in_memory"] == 1.28e17
    tiny = planned("dgemm 1 1 1 --headroom 16G --gflops 3")
    assert tiny["seconds_in_memory"] == 6.66667e-10
    assert planned("--headroom 16G --limit 15000000T")["limit_bytes"] == 1.64927e19


def test_json_that_cannot_be_written_is_a_failure():
    result = run(["sh", "-c", '"$0" plan --json >/dev/full', COMMAND], check=False)
    assert result.returncode == 1 and "could not write the output" in result.stderr


def test_a_call_in_memory_takes_its_flops():
    found = planned("dgemm 1000 2000 3000 --headroom 16G --gflops 6")
    assert (found["predicted_seconds"], found["read_bytes"], found["spilled_bytes"]) == (2, 0, 0)


def run_and_plan(shim, call, pause, flags=""):
    command = [program("one_call.c", "-llapack", "-lblas"), *call.split()]
    stats = shim(command, limit="64M", pause=pause).stats
    return stats, planned(f"{call} --limit 64M --pause {pause} {flags}")


def test_swapped_matrices_take_at_most_the_disk_that_was_planned(shim):
    """What stays resident from first to last is never written."""
    stats, found = run_and_plan(shim, "dgemm 2200 2200 2200", "auto", "--held 4M")
    assert [operand["swapped"] for operand in found["operands"]] == [True] * 3
    assert -found["swap_room_bytes"] < stats["peak_spilled_bytes"] - found["disk_bytes"] < 2 << 20
    for moved in ("read_bytes", "written_bytes"):
        assert stats["counters"][moved] == pytest.approx(found[moved], rel=0.3)


@pytest.mark.parametrize(
    "call, pause",
    [("dgemm 2400 2400 2400", "off"), ("dgesv 3600 1", "auto"), ("dposv 3600 1", "auto")],
)
def test_the_shim_moves_about_what_was_planned(shim, call, pause):
    stats, found = run_and_plan(shim, call, pause)
    assert stats["peak_spilled_bytes"] == pytest.approx(found["spilled_bytes"], rel=0.02)
    for moved in ("read_bytes", "written_bytes"):
        assert stats["counters"][moved] == pytest.approx(found[moved], rel=0.3)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--headroom 0", "--headroom must be more than 0"),
        ("--per-column 1M --columns 0", "--columns must be more than 0"),
        ("--per-column 1M --columns -3", "--columns"),
        ("--per-column nan --columns 3", "--per-column"),
        ("--fixed 1M", "needs both --per-column and --columns"),
        ("dgemm 1 2 3 --columns 3", "leave out"),
        ("dorgqr 30 50 10", "does not take those sizes"),
        ("dgeev 100", 'can\'t plan "dgeev"'),
        ("dgemm 100 100", "three sizes"),
        ("dpotrf 100 1", "one size"),
        ("dgesv 1e4", '"1e4" is not a matrix size'),
        ("dgesv 0", '"0" is not a matrix size'),
        ("dgesv 9 --transpose TN", "dgesv takes no --transpose"),
        ("dgesv 9 9 9", "one or two sizes: N [NRHS]"),
        ("dgemm 9 9 9 --uplo U", "dgemm takes no --uplo"),
        ("dtrsm 9 9 --side X", "L or R"),
        ("dmatmul 9 9 9 --accumulate", "dmatmul takes no --accumulate"),
        ("zherk 9 9 --transpose T", "zherk does not take --transpose T"),
        ("dherk 9 9", 'can\'t plan "dherk"'),
        ("dgemm 9 9 9 --transpose X", "two of N, T and C"),
        ("zgemm 4294967295 4294967295 4294967295 --limit 1G", "larger than a process can address"),
    ],
)
def test_a_bad_question_is_explained(words, cause):
    result = plan(words, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
