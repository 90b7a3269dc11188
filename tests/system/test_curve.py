"""One run under a limit tells what a larger limit would cost, and the least that runs well."""

import json
import re

import pytest

from harness import MIB, program, shim_variables, started
from records import eventually, in_one_line, probe_page, report, spillway

pytestmark = pytest.mark.alone

SWAPPED, SPILLED = 64, 102400  # sizes of blocks, in KiB


def job(access, block_kib, laps):
    return [program("record/working_set.c"), access, block_kib, laps]


def traffic(stats):
    return stats["disk_read_bytes"] + stats["disk_written_bytes"]


def asked_about(record, limit):
    text = spillway("report", "--json", "--limit", limit, record).stdout
    return json.loads(text)["processes"][0]["advice"]


@pytest.mark.parametrize("block_kib", [SWAPPED, SPILLED])
def test_the_curve_bends_where_the_working_set_fits_and_its_advice_works(shim, tmp_path, block_kib):
    record, command = tmp_path / "job.rec", job("sweep", block_kib, 30)
    tight = shim(command, limit="64M", record=record, page_cache="drop").stats
    process = report(record)
    points = process["curve"]["points"]

    def foreseen(mib):
        return next(point["disk_bytes"] for point in points if point["limit_bytes"] >= mib * MIB)

    assert not process["curve"]["is_bound"]
    assert foreseen(64) == pytest.approx(traffic(tight), rel=0.1)
    assert foreseen(80) > traffic(tight) / 3 and foreseen(176) < traffic(tight) / 8
    assert points[-1]["disk_bytes"] == 0
    assert [point["seconds"] for point in points] == sorted((p["seconds"] for p in points), reverse=True)

    words = in_one_line(spillway("report", record).stdout)
    good, fitting = (int(mib) for mib in re.findall(r"--limit (\d+)M", words))
    assert f"{good}M is the least that runs well" in words and 100 < good <= fitting
    assert traffic(shim(command, limit=f"{good}M", page_cache="drop").stats) < traffic(tight) / 4

    advice = asked_about(record, points[10]["limit_bytes"])
    assert advice["estimated_seconds"] == pytest.approx(points[10]["seconds"])
    assert "would run for about" in advice["words"][-1]


def test_a_job_that_fits_has_no_curve(shim, tmp_path):
    shim(job("sweep", SPILLED, 1), limit="1G", record=tmp_path / "job.rec")
    process = report(tmp_path / "job.rec")
    assert process["curve"] is None and process["advice"]["limit_to_run_well_bytes"] is None


def test_random_access_is_named_within_seconds_and_a_stopped_run_gives_a_bound(shim, spill_dir, tmp_path):
    record, log = tmp_path / "job.rec", tmp_path / "job.log"
    variables = shim_variables(limit="48M", record=record, dirs=spill_dir, page_cache="drop")
    with open(log, "w") as file, started(job("random", SWAPPED, 0), env=variables, stderr=file) as running:
        eventually(lambda: "thrashing" in log.read_text())
        running.kill()
    process = report(record)
    thrashing = process["thrashing"]
    assert thrashing["access"] == "random" and "Its access is random" in log.read_text()
    assert thrashing["end_seconds"] - thrashing["start_seconds"] < 10
    words = in_one_line(spillway("report", record).stdout)
    assert process["curve"]["is_bound"] and "leak" not in words
    bound = int(re.search(r"To run well it needs at least --limit (\d+)M", words)[1])
    assert 80 <= bound < 224
    assert "would run for at least" in asked_about(record, "100M")["words"][-1]


CURVE_PROBE = """<script>
const labels = [...document.querySelectorAll("#curve text, #curve-disk text")].map((n) => n.getBoundingClientRect());
const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const found = {points: [...document.querySelectorAll(".curve")].map((line) => line.points.length), labels: labels.length,
  overlaps: labels.some((a) => labels.some((b) => overlap(a, b))), spills: document.body.scrollWidth > innerWidth};
document.body.replaceChildren(Object.assign(document.createElement("pre"), {textContent: JSON.stringify(found)}));
</script>"""


def test_the_page_plots_the_curve_on_a_phone(shim, tmp_path):
    shim(job("sweep", SPILLED, 30), limit="64M", record=tmp_path / "job.rec")
    found = probe_page(tmp_path / "job.rec", tmp_path, CURVE_PROBE, width=500)
    assert found["points"] == [41, 41] and found["labels"] >= 8
    assert not found["overlaps"] and not found["spills"]
