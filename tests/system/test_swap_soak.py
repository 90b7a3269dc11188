"""Nothing is lost: threads compare their memory with a model, while it is swapped all the time.

SWAP_SOAK_SEEDS=20 runs more seeds, and kills the helper at more of its steps.
"""

import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, MIB, program, read_stats, require, run, shim_variables

SEEDS = range(1, 1 + int(os.environ.get("SWAP_SOAK_SEEDS", 1)))
NOBODY = 65534


@pytest.fixture
def soak():
    """Runs the soak as an ordinary user, from a folder on a disk that such a user can reach."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="spillway-soak-") as name:
        folder = Path(name)
        as_user = []
        if os.getuid() == 0:
            require("setpriv")
            os.chown(folder, NOBODY, NOBODY)
            as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

        def run_soak(seed, steps, *, under=(), env=None, rlimits=None, **options):
            variables = {
                **shim_variables(limit="32M", dirs=folder, stats=folder / "{pid}.json", **options),
                "LD_PRELOAD": shutil.copy(LIBRARY, folder),
                **(env or {}),
            }
            wrapper = [shutil.copy(under[0], folder), *under[1:]] if under else []
            command = [*wrapper, shutil.copy(program("swap/soak.c"), folder), seed, steps]
            assignments = [f"{name}={value}" for name, value in variables.items()]
            result = run([*as_user, "env", *assignments, *command], rlimits=rlimits)
            assert "nothing was lost\n" in result.stdout
            processes = read_stats(*folder.glob("*.json"))
            return result, max((p["swap"] for p in processes), key=lambda swap: swap["pauses"])

        yield run_soak


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_under_constant_swapping(soak, seed):
    _, swap = soak(seed, 300)
    assert swap["obstacle"] is None
    assert swap["pauses"] > 20 and swap["evicted_bytes"] > 200 * MIB


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_when_the_helper_is_killed_at_any_step(soak, seed):
    """Three seeds in a row take every one of the first 120 steps."""
    killer = [program("swap/kill_helper.c", "-static"), seed % 3, 3, 40]
    result, swap = soak(seed, 0, under=killer, env={"CALLS_MAY_BE_CUT": 1})
    steps = [line.split()[-1] for line in result.stdout.splitlines() if line.startswith("killed")]
    assert len(steps) == 40 and len(set(steps)) >= 4, steps
    assert swap["evicted_bytes"] > 50 * MIB


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "room",
    [{"spill_limit": "20M"}, {"rlimits": {resource.RLIMIT_FSIZE: 20 * MIB + 12345}}],
    ids=["spill_limit", "failed_writes"],
)
def test_nothing_is_lost_when_the_disk_is_full(soak, seed, room):
    """The threshold keeps malloc() from being refused for want of a disk."""
    result, swap = soak(seed, 200, threshold="64M", **room)
    assert "No spill folder has room" in result.stderr
    assert 0 < swap["peak_swapped_bytes"] <= 21 * MIB
