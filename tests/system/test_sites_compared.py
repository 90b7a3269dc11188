"""Sites taken together: many small ones under their caller, and those of two runs side by side."""

import json

import pytest

from harness import MIB, run, shim_variables
from records import held_by, holders, spillway

HEAD = """#include <stdlib.h>
#include <string.h>
void *volatile kept;
#define HOLD(bytes) memset(kept = malloc(bytes), 1, bytes)
"""


def recorded(folder, source, *flags):
    folder.mkdir(exist_ok=True)
    (folder / "job.c").write_text(HEAD + source)
    run(["gcc", *flags, "job.c", "-o", "job"], cwd=folder)
    run([folder / "job"], env=shim_variables(record=folder / "job.rec"))
    return folder / "job.rec"


def many_sites(caller, count):
    sites = [f"static void {caller}{i}(void) {{ HOLD(200000); }}\n" for i in range(count)]
    calls = [f"{caller}{i}();\n" for i in range(count)]
    return "".join([*sites, f"void {caller}(void) {{\n", *calls, "}\n"])


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["symbols", "lines"])
def test_many_small_sites_are_named_by_their_common_callers(tmp_path, flags):
    source = many_sites("parse", 800) + many_sites("build", 400)
    source += "int main(void) { parse(); HOLD(30 << 20); build(); }"
    text = spillway("report", recorded(tmp_path, source, *flags)).stdout
    held = {words.partition(" sites ")[2]: size for words, size in holders(text).items()}
    for caller, count in ("parse", 800), ("build", 400):
        assert held[f"under {caller} of job (estimated)"] == pytest.approx(count * 2e5, rel=0.1)
    assert held_by(text, r"job\S+ in main") == 30 * MIB


def test_diff_names_the_sites_that_changed_though_their_lines_moved(tmp_path):
    source = """void steady(void) {{ HOLD(20 << 20); }}
        void cache(void) {{ for (int i = 0; i < {}; i++) HOLD(1000); }}
        void table(void) {{ HOLD({} << 20); }}
        void extra(void) {{ HOLD(9 << 20); }}
        int main(void) {{ steady(); cache(); table(); {} }}"""
    a = recorded(tmp_path / "a", source.format(20000, 30, ""), "-g")
    b = recorded(tmp_path / "b", "\n" + source.format(80000, 10, "extra();"), "-g")
    sites = json.loads(spillway("diff", "--json", a, b).stdout)["sites"]
    assert [(s["name"].split(",")[0], s["a_bytes"], s["b_bytes"]) for s in sites] == [
        ("job.c:7 in cache", pytest.approx(20e6, rel=0.3), pytest.approx(80e6, rel=0.15)),
        ("job.c:9 in extra", 0, 9 * MIB),
        ("job.c:8 in table", 30 * MIB, 10 * MIB),
    ]
    assert "30.0 MiB    10.0 MiB    -66.7%  job.c:8 in table" in spillway("diff", a, b).stdout
    assert "held at the peak" not in spillway("diff", a, a).stdout
