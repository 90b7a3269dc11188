"""A program that was built with a sanitizer runs as it would alone."""

import pytest
from harness import program, run


@pytest.mark.parametrize("options", [{}, {"limit": "32M"}], ids=["no_option", "limit"])
@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_it_runs_and_is_told_that_no_limit_is_kept(shim, sanitizer, options):
    checked = program("guest/sanitized.c", f"-fsanitize={sanitizer}", "-pthread")
    result = shim([checked], **options)
    assert result.stdout == run([checked]).stdout == "1 1\n"
    assert ("no limit is kept" in result.stderr) == bool(options)


def test_an_overflow_of_a_large_block_is_still_found(shim):
    checked = program("guest/sanitized.c", "-fsanitize=address", "-pthread")
    result = shim([checked, "overflow"], limit="32M", check=False)
    assert "heap-buffer-overflow" in result.stderr
