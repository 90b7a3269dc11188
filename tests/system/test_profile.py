"""spillway calibrate, and what the shim makes of a profile."""

import json
import os

import pytest

from harness import BUILD, COMMAND, MIB, ROOT, program, run

SAMPLE = ROOT / "tests/samples/profile-1.json"


def calibrate(output, *words, **keywords):
    return run([COMMAND, "calibrate", "--quick", "--output", output, *words], **keywords)


def wide_product(columns=6000):
    return [program("one_call.c", "-llapack", "-lblas"), "dgemm", 250, columns, 250]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "host.json"
    progress = calibrate(path, "--dirs", BUILD).stdout
    assert "[9/9]" in progress and os.listdir(path.parent) == [path.name]
    return json.loads(path.read_text())


@pytest.fixture
def narrowing(measured, tmp_path):
    """This host's profile with the sample's first preference, since timings may give any."""
    preference = {**json.loads(SAMPLE.read_text())["preferences"][0], "columns": 6000}
    preference["preferred_workspace_bytes"] += 2 * measured["workspace_bytes_per_thread"]
    path = tmp_path / "narrowing.json"
    path.write_text(json.dumps({**measured, "preferences": [preference]}))
    return path


def blocks_of(stats):
    return [d["blocks"] for thread in stats["threads"] for d in thread["dispatches"]]


def test_a_profile_describes_the_host(measured):
    sample = json.loads(SAMPLE.read_text())
    assert measured.keys() == sample.keys()
    assert (measured["blas"]["implementation"], measured["threads"]) == ("OpenBLAS", 2)
    assert 0 < measured["workspace_bytes_per_thread"] < 32 * MIB
    assert [disk["folder"] for disk in measured["disks"]] == [str(BUILD)]
    assert measured["disks"][0]["request_ns"] >= 10_000
    assert measured["preferences"][0].keys() == sample["preferences"][0].keys()


def test_a_preference_narrows_a_call_that_fits(shim, narrowing):
    assert blocks_of(shim(wide_product()).stats) == [1]
    stats = shim(wide_product(), profile=narrowing).stats
    assert blocks_of(stats) == [6]
    assert "1024 columns, as measured for dgemm NN 256x6000x256" in json.dumps(stats)


def test_the_stats_say_why_a_profile_was_not_used(shim, narrowing):
    result = shim(wide_product(), profile=narrowing, stats=None, env={"OPENBLAS_NUM_THREADS": 1})
    assert "not used: it is for a BLAS thread count of 2, not 1" in result.stderr


def test_a_record_gives_the_shapes(shim, tmp_path):
    shim(wide_product(3000), record=tmp_path / "job.record")
    path = tmp_path / "host.json"
    assert calibrate(path, tmp_path / "job.record").stderr == ""
    preferences = json.loads(path.read_text())["preferences"]
    assert [p["layout"] for p in preferences] == ["NN", "TN", "NT", "TT"]
    assert {(p["rows"], p["inner"], p["source"]) for p in preferences} == {
        (250, 250, "record job.record")
    }
    other = calibrate(path, tmp_path / "job.record", env={"OPENBLAS_NUM_THREADS": 1})
    assert "will not apply" in other.stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--output", "/no/such/folder/p.json"], "can't write the profile"),
        (["--output", "."], "not a regular file"),
        (["--blas", "libnothing.so"], "can't use libnothing.so as a BLAS"),
        (["--blas", "libm.so.6"], "it has no gemm"),
        (["old.json"], "old.json"),
    ],
)
def test_a_failed_calibration_keeps_the_old_profile(tmp_path, words, cause):
    (tmp_path / "old.json").write_text("old")
    result = calibrate("old.json", *words, cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def edited(old, new):
    text = SAMPLE.read_text()
    assert old in text
    return text.replace(old, new, 1).encode()


FAULTS = {
    "is empty": b"\n",
    "is not valid JSON: line 9": edited('"threads": 2', '"threads": two'),
    "duplicate object key": edited('"threads": 2', '"threads": 2, "threads": 4'),
    "UTF-16": SAMPLE.read_text().encode("utf-16"),
    "must be one JSON object": b"[]",
    "larger than 1 MiB": b" " * (MIB + 1),
    "has format version 2": b'{"format": 2}',
    'lacks the field "blas.version"': edited('"version"', '"release"'),
    'lacks the field "preferences[1].rows"': edited('"rows": 800,', ""),
    'wrong type for "threads": it must be a number, not a string': edited(": 2,", ': "2",'),
    'wrong type for "disks[0]"': edited('"disks": [', '"disks": [3,'),
    'has 0 for "preferences[0].preferred_columns"': edited(": 1024", ": 0"),
    'has 2.5 for "threads"': edited(": 2,", ": 2.5,"),
    'has 1e+30 for "threads"': edited(": 2,", ": 1e30,"),
    'has "x" for "preferences[0].type"': edited('"d"', '"x"'),
    "takes at most 4 bytes": edited('"NN"', '"NNNNN"'),
    'has 0 for "disks[0].request_ns"': edited('"/",', '"/", "request_ns": 0,'),
    'has 17 "disks", but the most is 16': edited('"disks": [', '"disks": [' + "{}," * 16),
    "does not exist": None,
    "is not a regular file": os.mkfifo,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_profile_stops_the_program_before_main(shim, tmp_path, cause):
    path, content = tmp_path / "host.json", FAULTS[cause]
    if callable(content):
        content(path)
    elif content:
        path.write_bytes(content)
    result = shim(["echo", "ran"], profile=path, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert str(path) in result.stderr and cause in result.stderr and "Fix:" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.read_bytes(),
        b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n"),
        edited("80000000000", "8e10"),
        edited('"threads": 2', '"added_later": [], "threads": 2.0'),
    ],
    ids=["sample", "windows", "exponent", "unknown field"],
)
def test_a_profile_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "host.json").write_bytes(content)
    flags = ["--json", "--headroom", "16G", "--profile", tmp_path / "host.json"]
    found = json.loads(run([COMMAND, "plan", "dgemm", 256, 200000, 256, *flags]).stdout)
    assert (found["block_columns"], found["predicted_seconds"]) == (1024, 0.32768)


def test_libjansson_does_not_stay_in_the_program(shim):
    assert "jansson" not in shim(["cat", "/proc/self/maps"], profile=SAMPLE).stdout
