"""Direct I/O is used only where it is safe, and RDMA libraries hear when pages are given up."""

import re
import shutil

import pytest

from guests import OPENBLAS, FakeHost, after_spillway, calls_seen, guest, refusing, steps
from harness import LIBRARY, MIB, program

TIGHT = {"limit": "32M", "page_cache": "drop"}
WARNING = "a network card or GPU may try to use spilled memory"
PINNING = "pinned_pages_follow_their_addresses"
EXT4, XFS, NFS, CEPH, LUSTRE = 0xEF53, 0x58465342, 0x6969, 0xC36400, 0x0BD00BD0
OVERLAY, BTRFS, UNKNOWN = 0x794C7630, 0x9123683E, 0x12345


def verbs(name):
    return program("guest/verbs.c", "-shared", "-fPIC", name=name)


def direct_transfers(result):
    return [int(count) for count in re.findall(r"^direct (\d+) (\d+)$", result.stderr, re.M)[-1]]


@pytest.mark.parametrize("magic", [EXT4, XFS, NFS, CEPH, LUSTRE, OVERLAY, BTRFS, UNKNOWN], ids=hex)
def test_only_filesystems_known_to_be_coherent_get_direct_io(shim, magic):
    variables = {**after_spillway("filesystem.c"), "FILESYSTEM": magic}
    command = refusing([], steps("gemm 2500 2500 2 gemm 60001 100 2"))
    result = shim(command, env=variables, **TIGHT)
    assert result.processes[0]["routines"]["dgemm"]["blocked_calls"] == 2
    used = [count > 0 for count in direct_transfers(result)] + ["io_submit" in calls_seen(result)]
    assert used == [magic in (EXT4, XFS)] * 3


def test_a_network_filesystem_is_not_asked_for_its_files_times(shim):
    """There, each fstat() writes the whole file's dirty pages and waits for the server."""

    def calls(magic, rules=()):
        variables = {**after_spillway("filesystem.c"), "FILESYSTEM": magic}
        result = shim(refusing(rules, steps("alloc 200M fill check")), env=variables, **TIGHT)
        assert result.processes[0]["counters"]["evicted_bytes"] > 150 * MIB
        assert "closed one of our spill files" not in result.stderr
        return calls_seen(result)["statx"][0]

    assert calls(EXT4) < 10 and calls(NFS) > 50
    assert calls(NFS, ["statx"]) > 50  # and fstat() answers instead


def test_on_an_overlay_each_stored_piece_is_written_before_the_next(shim):
    variables = {**after_spillway("filesystem.c"), "FILESYSTEM": OVERLAY}
    result = shim(refusing([], steps("gemm 2500 2500 2")), env=variables, **TIGHT)
    assert calls_seen(result)["msync"][0] >= 8 * 2500**2 // (4 << 20)


def test_a_process_whose_libraries_cannot_be_listed_gets_none(shim):
    command = refusing(["no-maps"], steps("gemm 2500 2500 2"))
    assert direct_transfers(shim(command, env=after_spillway("filesystem.c"), **TIGHT)) == [0, 0]


def test_a_filesystem_that_cannot_be_told_gets_none(shim):
    command = refusing(["fstatfs"], steps("gemm 2500 2500 2"))
    assert direct_transfers(shim(command, env=after_spillway("filesystem.c"), **TIGHT)) == [0, 0]


@pytest.mark.parametrize("name", ["libibverbs.so.1", "libuct.so.0", "libfabric.so.1", "libcuda.so.1"])
@pytest.mark.parametrize("loaded", ["at-start", "after-spilling"])
def test_pinned_pages_keep_their_addresses_beside_such_a_library(shim, name, loaded):
    library = verbs(name)
    early = {"LD_PRELOAD": f"{LIBRARY} {library}"}
    variables = early if loaded == "at-start" else {"LOAD_LATE": library}
    result = shim([guest("devices.c"), PINNING], env=variables, **TIGHT)
    assert result.stats["routines"]["dgemm"]["blocked_calls"] == 1
    assert WARNING not in result.stderr


def test_only_a_device_in_use_brings_a_warning(shim, tmp_path):
    """A library in a folder named dev is mapped as a device would be."""
    (tmp_path / "dev").mkdir()
    device = shutil.copy(verbs("uverbs0"), tmp_path / "dev")
    variables = {"LD_PRELOAD": f"{LIBRARY} {device}"}
    result = shim([guest("devices.c"), PINNING], env=variables, **TIGHT)
    assert result.stderr.count(WARNING) == 1 and "uverbs is in use" in result.stderr
    assert "UCX_RNDV_THRESH=inf" in result.stderr


def test_pages_that_the_kernel_counts_as_pinned_have_the_same_effect(shim, tmp_path):
    host = FakeHost(tmp_path, 1024)
    host.write("proc/self/status", "VmPin:\t 64 kB\n")
    result = shim([guest("devices.c"), PINNING], env=host.variables, **TIGHT)
    assert "the process has pinned pages" in result.stderr


def test_a_job_that_fits_is_not_warned(shim):
    variables = {"LD_PRELOAD": f"{LIBRARY} {verbs('libibverbs.so.1')}"}
    assert shim([guest("devices.c"), PINNING], env=variables).stderr == ""


@pytest.mark.parametrize("place", ["before", "after"])
def test_such_a_library_hears_of_every_free_and_of_the_programs_own_advice(shim, place):
    """UCX either rewrites libc's madvise(), which comes after ours, or gets in front of ours."""
    library = verbs("libucp.so.0")
    order = [library, LIBRARY] if place == "before" else [LIBRARY, library]
    variables = {"LD_PRELOAD": " ".join(map(str, order))}
    options = {"limit": "256M", "guard": "200M", "pause": "off"}  # as beside an open device
    result = shim([guest("devices.c"), "gives_pages_up"], env=variables, **options)
    lines = result.stdout.splitlines()
    assert len(lines) == 14
    assert [line.replace("gives", "heard") for line in lines[::2]] == lines[1::2]


@pytest.mark.parametrize("room_mib", [1, 6, 20, 28])
def test_a_product_is_exact_with_little_address_space_left(shim, room_mib):
    command = [guest("address_space.c", blas=OPENBLAS), room_mib]
    stats = shim(command, env={"OPENBLAS_NUM_THREADS": 1}, limit="48M", page_cache="drop").stats
    plan = stats["threads"][0]["dispatches"][-1]["plan"]
    assert plan["constraint"] == "address_space" and plan["selected_bytes"] < room_mib << 20
