"""Records from earlier and later releases. tests/samples has one of each version, with its figures."""

import fcntl
import json
import lzma
import struct

import pytest

from harness import ROOT
from records import act, report, spillway

START_BYTES, SECTIONS = 64, 128
LAYOUT = struct.Struct(f"II{3 * SECTIONS}I")
# Sections by their numbers, which never change.
EXIT_INFO, SAMPLES, THRASHING, FIRST_OF_RING, DETAILS, FIRST_UNKNOWN = 7, 22, 29, 32, 37, 120
SAMPLE_READ_OFFSET = 72


def sample(name):
    return lzma.decompress((ROOT / f"tests/samples/record-{name}.xz").read_bytes())


def record_hash(data):
    value = len(data)
    for (word,) in struct.iter_unpack("Q", data + bytes(-len(data) % 8)):
        value = (value ^ word) * 0x9E3779B97F4A7C15 % 2**64
        value ^= value >> 29
    return value


def sections_of(whole):
    """The rows of each section of a version 3 record that has one ring."""
    base_bytes, _, *numbers = LAYOUT.unpack_from(whole, START_BYTES + 8)
    sections = []
    for number, (offset, row_bytes, rows) in enumerate(zip(*[iter(numbers)] * 3)):
        start = offset + (base_bytes if FIRST_OF_RING <= number <= DETAILS else 0)
        sections.append([whole[start + i * row_bytes : start + (i + 1) * row_bytes] for i in range(rows)])
    return sections


def record_of(sections):
    """As another release might lay them out: from the last to the first."""
    base, ring, places = bytearray(START_BYTES + 8 + LAYOUT.size), bytearray(), []
    for number, rows in reversed(list(enumerate(sections))[1:]):
        home = ring if FIRST_OF_RING <= number <= DETAILS else base
        places[:0] = len(home), len(rows[0]) if rows else 0, len(rows)
        home += b"".join(rows)
    layout = LAYOUT.pack(len(base), len(ring), 0, START_BYTES, 1, *places)
    front = sections[0][0] + struct.pack("Q", record_hash(layout)) + layout
    return front + base[len(front) :] + ring


def lengthened(sections):
    """The zeroes stand for fields that have been added since the sample was made."""
    return sections[:1] + [[row + bytes(256) + b"\xff" * 8 for row in rows] for rows in sections[1:]]


@pytest.fixture
def record(tmp_path):
    return tmp_path / "job.rec"


@pytest.fixture
def shown(record):
    def show(whole):
        record.write_bytes(whole)
        return report(record)

    return show


def assert_has(found, expected, where=""):
    """Fields may have been added since."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_has(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for i, value in enumerate(expected):
            assert_has(found[i], value, f"{where}[{i}]")
    else:
        assert found == expected, where


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_opens_whole(shown, version):
    whole = sample(f"{version}.rec")
    assert struct.unpack_from("I", whole, 8) == (version,)
    process = shown(whole)
    assert not process["partial"]
    assert_has(process, json.loads(sample(f"{version}.json")))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_new_run_moves_a_record_of_any_version_aside(shown, record, version):
    whole = sample(f"{version}.rec")
    pid = shown(whole)["pid"]
    act("", record=record)
    assert record.with_name(f"job.rec.{pid}").read_bytes() == whole


def test_longer_rows_are_read_as_far_as_they_are_known(shown):
    whole = sample("3.rec")
    assert shown(record_of(lengthened(sections_of(whole)))) == shown(whole)


def test_an_unknown_section_is_passed_over(shown):
    whole = sample("3.rec")
    sections = sections_of(whole)
    sections[FIRST_UNKNOWN] = [b"\xff" * 40] * 100
    assert shown(record_of(sections)) == shown(whole)


def test_fields_that_the_writer_lacked_are_zero(shown):
    whole = sample("3.rec")
    sections = sections_of(whole)
    sections[SAMPLES] = [row[:SAMPLE_READ_OFFSET] for row in sections[SAMPLES]]
    sections[THRASHING] = []
    expected = shown(whole)
    assert any(moment["disk_written_bytes"] for moment in expected["timeline"][:-1])
    for moment in expected["timeline"][:-1]:
        moment.update(disk_read_bytes=0, disk_written_bytes=0)
    assert shown(record_of(sections)) == expected


def test_a_running_job_of_a_later_release_is_cleared(record):
    """The sample's job is revived: the note of its end is removed, and its lock is held."""
    sections = sections_of(sample("3.rec"))
    sections[EXIT_INFO] = [bytes(24)]
    record.write_bytes(record_of(lengthened(sections)))
    with open(record, "r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1)
        before = report(record)
        spillway("clear", record)
        after = report(record)
    assert before["routines"] and before["counters"]["read_bytes"] and before["disk_written_bytes"]
    assert not (after["routines"] or after["counters"]["read_bytes"] or after["disk_written_bytes"])
    assert all(row.endswith(b"\xff" * 8) for rows in sections_of(record.read_bytes())[1:] for row in rows)


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda whole: whole[:1000], "is cut short"),
        (lambda whole: whole[:5000], "is cut short"),
        (lambda whole: whole[:100] + b"\xff" + whole[101:], "its list of sections"),
    ],
)
def test_a_record_with_no_sound_layout_gets_a_clear_error(record, spoil, words):
    record.write_bytes(spoil(sample("3.rec")))
    result = spillway("report", record, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr and "Fix:" in result.stderr


@pytest.mark.parametrize("kept_bytes", [30000, 2000000, -150000])
def test_a_record_that_ends_early_is_partial(shown, kept_bytes):
    assert shown(sample("3.rec")[:kept_bytes])["damage"] == "the file is cut short"
