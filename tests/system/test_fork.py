"""fork: each side has its own memory, and what they share is neither copied nor counted twice."""

import pytest

from harness import program


def workers(mib, access):
    return [program("guest/workers.c"), mib, access]


@pytest.mark.parametrize("mib", [50, 96])
def test_an_array_that_forked_workers_only_read_counts_once(shim, mib):
    processes = shim(workers(mib, "read"), job_limit="128M").processes
    assert len(processes) == 5
    for process in processes:
        assert process["peak_spilled_bytes"] == 0 and process["swap"]["pauses"] == 0


def test_what_forked_workers_write_counts_for_each(shim):
    processes = shim(workers(50, "write"), job_limit="128M").processes
    assert any(process["swap"]["written_bytes"] > 0 for process in processes)
