"""spillway report, watch, diff and compare, and the verdict of spillway run."""

import fcntl
import json
import lzma
import os
import pty
import re
import shutil
import signal
import socket
import struct
import termios

import pytest

from harness import (
    COMMAND,
    MIB,
    ROOT,
    SYSTEM_LIBRARIES,
    program,
    require,
    run,
    shim_variables,
    started,
)
from records import probe_page, act, actor, eventually, go_on, line_of, paused, processes, report, spillway

HOSTILE = '</script><img src=x onerror="document.title=1">\x1b[2J\u202e&amp;\udcff'


@pytest.fixture
def record(tmp_path):
    return tmp_path / "job.rec"


def solver(*flags):
    return program("record/solver.f90", "-lblas", *flags)


def kill_at_peak(command, record, **options):
    result = run(command, env=shim_variables(guard="off", record=record, **options), check=False)
    assert result.returncode == -signal.SIGKILL
    return "\n".join(spillway("report", record).stdout.splitlines()[:10])


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-no-pie", "-gdwarf-4"]])
def test_a_killed_fortran_job_is_explained_in_ten_lines(record, flags):
    verdict = kill_at_peak([solver(*flags), 2000], record)
    site, call = line_of("solver.f90", "site: stiffness"), line_of("solver.f90", "call: assemble")
    assert "was killed" in verdict.splitlines()[0]
    assert f"30.5 MiB  solver.f90:{site} in assemble, from solver.f90:{call}" in verdict
    assert f"7.6 MiB  solver.f90:{line_of('solver.f90', 'site: loads')} in assemble" in verdict
    assert f"solver.f90:{line_of('solver.f90', 'site: scratch')}" not in verdict, "it was freed"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_killed_cpp_job_is_explained_in_ten_lines(record, level):
    verdict = kill_at_peak([program("record/mesh.cpp", level)], record)
    for name, size in (("nodes", 96), ("cells", 48), ("marks", 12)):
        line = line_of("mesh.cpp", f"site: {name}")
        assert f"{size}.0 MiB  mesh.cpp:{line} in fem::Mesh<double>::refine, from mesh" in verdict


def test_without_line_numbers_fortran_names_are_still_readable(record):
    verdict = kill_at_peak([solver("-O0", "-g0"), 2000], record)
    assert re.search(r"solver\+0x\w+ in grid::assemble, from solver\+0x\w+ in main program", verdict)
    assert "build it with -g" in spillway("report", record).stdout


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("fate", ["stripped", "rebuilt", "deleted"])
def test_a_changed_binary_gives_an_offset_and_never_a_wrong_line(record, tmp_path, fate, build_id):
    original, copy = solver(f"-Wl,--build-id={build_id}"), tmp_path / "solver"
    shutil.copy(original, copy)
    assert "solver.f90:" in kill_at_peak([copy, 1000], record)
    if fate == "stripped":
        run(["strip", copy])
    elif fate == "rebuilt":
        shutil.copy(solver("-O0", f"-Wl,--build-id={build_id}"), copy)
    else:
        copy.unlink()
    site = report(record)["sites"][0]
    assert (site["file"], site["line"], site["module"]) == ("", 0, str(copy))
    assert f"solver+{site['offset']:#x}" in spillway("report", record).stdout
    line = run(["addr2line", "-e", original, hex(site["offset"])]).stdout
    assert f"solver.f90:{line_of('solver.f90', 'site: stiffness')}" in line


def test_no_server_is_asked_for_debug_information(record, tmp_path):
    require(SYSTEM_LIBRARIES / "libdebuginfod.so.1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        variables = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": 1, "HOME": tmp_path}
        kill_at_peak([solver("-g0", "-Wl,--build-id"), 1000], record)
        assert "build it with -g" in spillway("report", record, env=variables).stdout
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_separate_debug_file_gives_the_lines(record, tmp_path):
    copy, debug = tmp_path / "solver", tmp_path / "solver.debug"
    run(["objcopy", "--only-keep-debug", solver(), debug])
    run(["objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", solver(), copy])
    assert f"solver.f90:{line_of('solver.f90', 'site: loads')}" in kill_at_peak([copy, 2000], record)


def test_the_advice_holds_when_it_is_followed(record, shim):
    kill_at_peak([solver(), 2500], record, limit="48M")
    advice = report(record)["advice"]
    roomy = shim([solver(), 2500, "finish"], limit=advice["limit_to_fit_bytes"])
    assert roomy.stats["peak_spilled_bytes"] == 0
    assert abs(roomy.stats["peak_rss_bytes"] - advice["need_bytes"]) < 8 * MIB
    tight = shim([solver(), 2500, "finish"], limit="48M")
    assert 0 < tight.stats["peak_spilled_bytes"] <= advice["disk_bytes"] + MIB


def test_the_advice_counts_small_allocations_towards_the_disk(record):
    with paused("small 70 pause", record=record, limit="32M", guard="off"):
        eventually(lambda: "that takes up to 7" in spillway("report", record).stdout)


def test_the_call_in_flight_is_named(record):
    with paused("calls 2 bad 1", record=record) as process:
        process.kill()
        process.wait()
    assert f"in flight thread {process.pid}: dgemm " in spillway("report", record).stdout
    calls = report(record)["threads"][0]["dispatches"]
    assert [call["outcome"] for call in calls] == ["small", "small", "unfinished"]


class FakeCgroup:
    """A tree for SPILLWAY_PROC_ROOT, whose cgroup has a limit of 1 GiB and has counted two kills."""

    def __init__(self, root, version):
        self.env = {"SPILLWAY_PROC_ROOT": root}
        self.folder = root / "cg/job"
        self.folder.mkdir(parents=True)
        (root / "proc/self").mkdir(parents=True)
        member, kind, limit, kills = {
            1: ("4:memory:/job", "cgroup cgroup rw,memory", "limit_in_bytes", "oom_control"),
            2: ("0::/job", "cgroup2 cgroup2 rw", "max", "events"),
        }[version]
        (root / "proc/self/cgroup").write_text(f"{member}\n")
        (root / "proc/self/mountinfo").write_text(f"30 20 0:26 / /cg rw - {kind}\n")
        (self.folder / f"memory.{limit}").write_text(f"{1024 * MIB}\n")
        self.kills = self.folder / f"memory.{kills}"
        self.count(2)

    def count(self, kills):
        self.kills.write_text(f"oom_kill_disable 0\noom 9\noom_kill {kills}\n")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kills, answer", [(3, "yes"), (2, "no"), (None, "unknown")])
def test_killed_for_memory_needs_the_cgroups_count(record, tmp_path, version, kills, answer):
    cgroup = FakeCgroup(tmp_path / "root", version)
    with paused("hold 80 pause", record=record, env=cgroup.env) as process:
        process.kill()
        process.wait()
    if kills:
        cgroup.count(kills)
    else:
        shutil.rmtree(cgroup.folder)
    text = spillway("report", record).stdout
    assert report(record)["ending"]["killed_for_memory"] == answer
    assert ("killed for memory" in text) == (answer == "yes")
    assert "of 1.0 GiB (the cgroup's limit)" in text


@pytest.mark.parametrize("number, words", [(9, "killed for memory"), (15, "killed by SIGTERM")])
def test_run_keeps_the_evidence_for_when_the_cgroup_has_gone(record, tmp_path, number, words):
    cgroup = FakeCgroup(tmp_path / "root", 2)
    command = [COMMAND, "run", "--record", record, actor(), "hold", 80, "pause", "signal", number]
    with started(command, env=cgroup.env) as process:
        assert process.stdout.readline() == "ready\n"
        cgroup.count(3)
        go_on(process)
        assert words in process.stderr.read()
        assert process.wait() == -number
    shutil.rmtree(cgroup.folder)
    assert words in spillway("report", record).stdout


def test_run_explains_a_kill_behind_a_wrapper_script():
    script = f"{actor()} hold 80 signal 9; exit $?"
    result = spillway("run", "--", "sh", "-c", script, check=False)
    assert result.returncode == 137
    assert f"80.0 MiB  actor.c:{line_of('actor.c', 'site: hold')} in hold" in result.stderr


def test_run_shows_progress_on_a_terminal_and_clears_it():
    """Blocks of one column make the call last for minutes on any machine."""
    master, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 100, 0, 0))
    command = [COMMAND, "run", "--block-columns", 1, actor(), "product", 7000]
    with started(command, stderr=terminal, env={"OPENBLAS_NUM_THREADS": 1}) as process:
        os.close(terminal)
        os.set_blocking(master, False)
        screen = bytearray()

        def shows(pattern):
            try:
                screen.extend(os.read(master, 4096))
            except OSError:
                pass
            return re.search(pattern, screen)

        eventually(lambda: shows(rb"\rspillway: dgemm 7000x7000x7000, .* \d+% done, about .* left"))
        process.terminate()
        eventually(lambda: shows(rb"\r\x1b\[Kspillway: .* was killed by SIGTERM"))
    os.close(master)


def test_watch_follows_a_job_to_its_report(record):
    with paused("hold 80 calls 3 pause", record=record) as job:
        assert "80.0 MiB  actor.c:" in spillway("watch", "--once", record).stdout
        with started([COMMAND, "watch", "--interval", 0.05, record]) as watcher:
            assert "has run for" in watcher.stdout.readline()
            go_on(job)
            assert "exited with status 0" in watcher.stdout.read()
            assert watcher.wait() == 0


def test_records_merge_by_rank_and_the_killed_one_comes_first(tmp_path):
    scripts = {2: "hold 70 calls 5 signal 9", 0: "hold 90 calls 5", 1: "hold 70 calls 5"}
    for rank, script in scripts.items():
        act(script, env={"PMI_RANK": rank}, record=tmp_path / "{rank}.rec", check=False)
    assert [p["rank"] for p in processes(*tmp_path.iterdir())] == [0, 1, 2]
    text = spillway("report", tmp_path).stdout
    assert "rank 2) was killed" in text.splitlines()[0]
    assert "230.0 MiB  actor.c:" in text and re.search(r"\n  dgemm +15 ", text)


def test_the_trace_has_calls_and_memory(record, tmp_path):
    act("product 300 threads 2", record=record)
    spillway("report", "--trace", tmp_path / "trace.json", record)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    calls = [event for event in events if event["ph"] == "X"]
    assert len(calls) == 5 and len({call["tid"] for call in calls}) == 3
    first = report(record)["threads"][0]["dispatches"][0]
    assert calls[0]["args"]["shape"] == "300x300x300"
    assert calls[0]["dur"] == pytest.approx(first["seconds"] * 1e6)
    assert calls[0]["ts"] == pytest.approx(first["start_seconds"] * 1e6)
    assert any(event["ph"] == "C" and event["args"]["resident"] > MIB for event in events)


def test_names_stay_text_on_the_terminal_and_in_json(record):
    result = run([actor(), "calls", 1, HOSTILE], env=shim_variables(record=record))
    outputs = [spillway(*words, record).stdout for words in (["report"], ["report", "--json"])]
    for text in [result.stderr, *outputs, spillway("diff", record, record).stdout]:
        assert not set(text) & set("\x1b\u202e\ufffd")
    assert report(record)["arguments"][-1] == HOSTILE.replace("\udcff", "\ufffd")


PROBE = """<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((n) => n.textContent);
const found = {heading: texts("h1"), command: texts("code"), images: texts("img").length,
  areas: texts("#memory polygon").length, limits: texts("#memory .limit").length,
  lanes: texts("#lanes .lane").length, calls: texts("#lanes .call"), flame: texts("#flame button"),
  broken: /NaN|undefined|Infinity/.test(document.querySelector("main").innerHTML), sorted: []};
for (const click of [1, 2]) {
  document.querySelectorAll("#sites th button")[3].click();
  found.sorted.push(texts("#sites td:nth-child(4)"));
}
[...document.querySelectorAll("#flame button")].find((box) => box.title.includes("hold")).click();
found.zoomed = texts("#flame button");
document.body.replaceChildren(Object.assign(document.createElement("pre"), {textContent: JSON.stringify(found)}));
</script>"""


JOB_PROBE = """<script>
const labels = [...document.querySelectorAll("#job text")].map((n) => n.getBoundingClientRect());
const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const found = {members: document.querySelectorAll("#job .member").length, heights: labels.map((box) => box.height),
  overlaps: labels.some((a) => labels.some((b) => overlap(a, b))), spills: document.body.scrollWidth > innerWidth,
  holder: document.querySelectorAll(".figures div")[1].textContent};
document.body.replaceChildren(Object.assign(document.createElement("pre"), {textContent: JSON.stringify(found)}));
</script>"""


def test_the_page_of_a_job_is_readable_on_a_phone(record, tmp_path):
    script = f"{actor()} hold 2 small 170 sleep 200 & {actor()} hold 70 sleep 300; wait"
    spillway("run", "--record", record, "--", "sh", "-c", script)
    found = probe_page(record, tmp_path, JOB_PROBE, width=500)
    assert found["members"] >= 2 and min(found["heights"]) >= 11
    assert not found["overlaps"] and not found["spills"]
    assert re.fullmatch(r"Largest holder1\d\d.\d MiBsmall \(actor.c:\d+\), estimated", found["holder"])


def test_the_page_in_a_browser(record, tmp_path):
    script = "hold 100 untouched 9 threads 3 product 500 signal 9".split() + [HOSTILE]
    run([actor(), *script], env=shim_variables(record=record, guard="off", limit="256M"), check=False)
    found = probe_page(record, tmp_path, PROBE)
    assert "actor was killed" in found["heading"][0] and not found["broken"]
    assert "<img src=x" in found["command"][0] and found["images"] == 0
    assert (found["areas"], found["limits"], found["lanes"], len(found["calls"])) == (5, 1, 4, 7)
    assert f"100.0 MiB  hold (actor.c:{line_of('actor.c', 'site: hold')})" in found["flame"]
    falling = ["100.0 MiB", "9.0 MiB", "1.9 MiB", "1.9 MiB"]
    assert found["sorted"] == [falling, falling[::-1]]
    assert found["zoomed"] == found["flame"][:3]


@pytest.fixture
def sample(record):
    record.write_bytes(lzma.decompress((ROOT / "tests/samples/record-1.rec.xz").read_bytes()))
    return record


def test_a_version_1_record_still_reads(sample):
    process = report(sample)
    assert not process["partial"] and process["ending"]["signal"] == 9
    assert (process["command"], process["options"]["limit"]) == ("./solver", "96M")
    assert [site["at_peak_bytes"] for site in process["sites"]] == [72000000, 0, 18000000, 9000000]
    assert process["routines"]["dgemm"]["flops"] == 2 * 3000 * 375 * 3000
    (call,) = process["threads"][0]["dispatches"]
    assert (call["outcome"], call["plan"]["limit_bytes"]) == ("blocked", 96 * MIB)
    assert process["blas"][0]["implementation"] == "OpenBLAS" and len(process["timeline"]) > 3
    assert (process["spill_files"], process["last_cache_miss"]) == (None, None)


def test_a_running_job_of_version_1_is_cleared(sample):
    """The sample's job is revived: the note of its end is removed, and its lock is held."""
    exit_info_offset = 768
    with open(sample, "r+b", buffering=0) as file:
        os.pwrite(file.fileno(), bytes(8), exit_info_offset)
        fcntl.lockf(file, fcntl.LOCK_EX, 1)
        before = report(sample)
        spillway("clear", sample)
        after = report(sample)
    assert before["routines"] and before["disk_written_bytes"] > 0
    assert not after["routines"] and after["disk_written_bytes"] == 0 and not after["partial"]
    assert all(after[name] == before[name] for name in ("command", "blas", "sites"))


def test_a_version_2_record_still_reads(record):
    record.write_bytes(lzma.decompress((ROOT / "tests/samples/record-2.rec.xz").read_bytes()))
    process = report(record)
    assert not process["partial"] and process["diagnosis"]["kind"] == "refused"
    site = next(site for site in process["sites"] if site["function"] == "load")
    assert (site["line"], site["at_peak_touched_bytes"], site["callers"][0]["line"]) == (3, 80000000, 4)
    assert process["sampled_sites"][0]["line"] == 6 and process["refusal"]["refused_by"] == "data_limit"
    assert process["routines"]["dgeev"]["outcomes"] == {"counted": 2}


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda whole: b"", "is empty"),
        (lambda whole: whole[:100], "is cut short"),
        (lambda whole: b"\x7fELF" + whole, "not a Spillway record"),
        (lambda whole: b'{"format": 1}', "JSON stats, not a record"),
        (lambda whole: whole[:8] + struct.pack("I", 7) + whole[12:], "a version 7 record"),
    ],
)
def test_what_is_no_record_gets_a_clear_error(sample, spoil, words):
    sample.write_bytes(spoil(sample.read_bytes()))
    for command in (["report"], ["diff", sample], ["watch"], ["clear"]):
        result = spillway(*command, sample, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr and "Fix:" in result.stderr


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole[:20000],
        lambda whole: whole[:-200000],
        lambda whole: whole.replace(b"./solver", b"./solves"),
        lambda whole: whole.replace(b"/libc.so", b"/libd.so"),
    ],
)
def test_a_damaged_record_gives_a_report_marked_partial(sample, spoil):
    sample.write_bytes(spoil(sample.read_bytes()))
    assert "PARTIAL" in spillway("report", sample).stdout.splitlines()[1]
    assert report(sample)["partial"]


def test_report_never_writes_over_a_record(sample, tmp_path):
    other = shutil.copy(sample, tmp_path / "other.rec")
    assert spillway("report", "--html", other, sample, check=False).returncode == 1
    assert other.read_bytes() == sample.read_bytes()


def test_diff_gives_settings_and_then_figures_by_shape(tmp_path):
    a, b = tmp_path / "a.rec", tmp_path / "b.rec"
    act("product 300 calls 1", record=a, env={"OPENBLAS_NUM_THREADS": 1, "TOKEN": "secret one"})
    act("product 300 hold 90 threads 1", record=b, env={"TOKEN": "secret two"}, block_columns=100)
    diff = json.loads(spillway("diff", "--json", a, b).stdout)
    settings = {item["name"]: (item["a"], item["b"]) for item in diff["settings"]}
    assert settings.keys() == {"command", "BLAS", "block_columns", "OPENBLAS_NUM_THREADS", "TOKEN"}
    assert settings["OPENBLAS_NUM_THREADS"] == ("1", "2")
    assert b"secret" not in a.read_bytes()
    assert diff["b"]["peak_rss_bytes"] - diff["a"]["peak_rss_bytes"] > 80 * MIB
    calls = {s["m"]: (s["a"]["calls"], s["b"]["calls"]) for s in diff["shapes"]}
    assert calls == {300: (1, 1), 4: (1, 0), 2: (0, 1), 3: (0, 1)}
    text = spillway("diff", a, b).stdout
    assert re.search(r"block_columns +none  ->  100\n.*peak memory.*300x300x300", text, re.S)


def test_compare_interleaves_and_tells_a_change_from_noise(tmp_path):
    script = f"echo $SIDE >> order; exec {actor()} hold $HOLD calls 1"
    sides = "--a SIDE=A --a HOLD=10 --b SIDE=B --b HOLD=90".split()
    result = spillway("compare", "--json", "--runs", 4, *sides, "sh", "-c", script, cwd=tmp_path)
    assert "".join((tmp_path / "order").read_text().split()) == "A" + "ABBAABBA"
    measures = json.loads(result.stdout)["measures"]
    memory = measures["peak_rss_bytes"]
    assert not memory["within_noise"] and len(memory["a"]["values"]) == 4
    assert memory["b"]["mean"] - memory["a"]["mean"] == pytest.approx(80 * MIB, rel=0.05)
    assert measures["peak_spilled_bytes"]["within_noise"]


def test_compare_says_when_time_is_within_the_noise(tmp_path):
    """After the warm-up, each side gets one quick run and one slow one."""
    script = "echo >> runs; [ $(wc -l < runs) -le 3 ] || sleep 0.3"
    result = spillway("compare", "--runs", 2, "--b", "X=1", "sh", "-c", script, cwd=tmp_path)
    assert "The difference in time is within the noise" in result.stdout


@pytest.mark.parametrize(
    "words, status, complaint",
    [
        (["--b", "X", "true"], 2, "is not NAME=VALUE"),
        (["--runs", 1, "true"], 2, "--runs must be"),
        (["--b", "SPILLWAY_LIMIT=lots", "true"], 1, "SPILLWAY_LIMIT"),
        (["false"], 1, "exited with status 1"),
    ],
)
def test_compare_refuses_what_it_cannot_compare(words, status, complaint):
    result = spillway("compare", *words, check=False)
    assert (result.returncode, result.stdout) == (status, "") and complaint in result.stderr


def test_the_time_under_another_limit_follows_the_limit_and_the_disk(record):
    run([solver(), 2500, "finish"], env=shim_variables(record=record))

    def advice(*flags):
        text = spillway("report", "--json", *flags, record).stdout
        return json.loads(text)["processes"][0]["advice"]

    assert advice()["estimated_seconds"] is None
    roomy = advice("--limit", "4G")["estimated_seconds"]
    assert roomy == pytest.approx(report(record)["seconds"])
    fast, slow = (advice("--limit", "48M", "--disk-rate", disk) for disk in ("1G", "10M"))
    assert roomy < fast["estimated_seconds"] < slow["estimated_seconds"]
    assert slow["estimated_seconds"] > 4.7, "the largest array is read at least once"
    assert fast["disk_bytes"] >= 2500 * 2500 * 8
