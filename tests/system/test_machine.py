"""A profile's speeds choose the tiles of a product, in spillway plan and in a run alike."""

import json

import pytest

from blas_libraries import tiling_of
from harness import COMMAND, ROOT, program, run

SHAPE = (3001, 2501, 1501)
# With every operand in a pool, the cap sets the tiles whatever the program holds.
OPTIONS = {"limit": "40M", "workspace_cap": "20M", "pause": "off"}
SLOW = {"read_bytes_per_second": 20_000_000, "write_bytes_per_second": 20_000_000}


@pytest.fixture
def profile_with(tmp_path, spill_dir):
    """Its BLAS is one that no run has, so only its disk applies to a run."""

    def write(**disk):
        profile = json.loads((ROOT / "tests/samples/profile-1.json").read_text())
        profile["blas"]["version"] = "0"
        profile.update(
            disks=[{"folder": str(spill_dir), **SLOW, **disk}],
            preferences=[],
            workspace_bytes_per_thread=2 << 20,
            flops_per_second=160e9,
        )
        (tmp_path / "host.json").write_text(json.dumps(profile))
        return tmp_path / "host.json"

    return write


def planned(layout, *flags, **options):
    named = [f"--{name.replace('_', '-')}={value}" for name, value in (OPTIONS | options).items()]
    words = ["dgemm", *SHAPE, "--transpose", layout, "--held", "6M", "--threads", 2]
    return json.loads(run([COMMAND, "plan", "--json", *words, *named, *flags]).stdout)


def bytes_moved(shim, spill_dir, layout, **options):
    """By the stats of a run that checks its whole result, and whose tiles are those planned."""
    exact = program("blas/exact.c", "-llapack", "-lblas", "-lm")
    result = shim([exact, "gemm", layout, *SHAPE, 0], verbose=1, **OPTIONS, **options)
    (dispatch,) = result.stats["threads"][0]["dispatches"]
    plan, tiling = planned(layout, dirs=spill_dir, **options), tiling_of(result)
    assert {name: plan[name] for name in tiling} == tiling
    moved = dispatch["plan"]["read_bytes"] + dispatch["plan"]["written_bytes"]
    assert moved == plan["read_bytes"] + plan["written_bytes"]
    return moved


@pytest.mark.parametrize("layout", ["NN", "NT", "TN", "TT"])
def test_a_slow_disk_gets_tiles_that_move_fewer_bytes(shim, spill_dir, profile_with, layout):
    usual = bytes_moved(shim, spill_dir, layout)
    assert bytes_moved(shim, spill_dir, layout, profile=profile_with()) < usual


def test_a_disk_that_is_not_used_changes_nothing(shim, spill_dir, profile_with):
    elsewhere = profile_with(folder="/proc")
    usual = planned("NN")
    moved = bytes_moved(shim, spill_dir, "NN", profile=elsewhere)
    assert moved == usual["read_bytes"] + usual["written_bytes"]


def test_slow_requests_keep_the_columns_whole(shim, spill_dir, profile_with):
    assert planned("NN", dirs=spill_dir, profile=profile_with())["tile_rows"] < SHAPE[0]
    seeking = profile_with(request_ns=5_000_000)
    assert planned("NN", dirs=spill_dir, profile=seeking)["tile_rows"] == SHAPE[0]
    bytes_moved(shim, spill_dir, "NN", profile=seeking)


def test_the_flags_act_like_a_profile(spill_dir, profile_with):
    flagged = planned("NN", "--headroom=9G", "--disk-rate=20000000B", "--gflops=160")
    assert flagged == planned("NN", "--headroom=9G", dirs=spill_dir, profile=profile_with())


def test_the_docs_give_the_disk_rate_that_is_assumed():
    text = run([COMMAND, "plan", "dgemm", *SHAPE, "--limit=40M", "--gflops=9"]).stdout
    rate = float(text.partition("if the disk moves ")[2].removesuffix(" GiB/s\n"))
    for page in ("planner.md", "records.md"):
        assert f" {rate:g} GiB/s" in (ROOT / "docs" / page).read_text()
