"""Checks a run's peak memory, and repeats a test that fails only that check.

A machine that keeps Spillway waiting for a few milliseconds lets a fast loop pass a small limit, as
docs/limits.md says. On a virtual machine with two processors, some runs in a hundred do. So such a
test has three tries, and the summary lists each miss. No other failure is ever repeated.
"""

import math

import pytest
from _pytest.runner import runtestprotocol

TRIES = 3
MISS = "missed_peak"


class PeakTooHigh(AssertionError):
    pass


def assert_within(peak_bytes, most_bytes):
    __tracebackhide__ = True
    if peak_bytes > most_bytes:
        raise PeakTooHigh(f"peak of {peak_bytes / 2**20:.2f} MiB, over {most_bytes / 2**20:.2f}")


def assert_below(peak_bytes, bound_bytes):
    __tracebackhide__ = True
    assert_within(peak_bytes, math.nextafter(bound_bytes, 0))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    report.is_miss = bool(call.excinfo and call.excinfo.errisinstance(PeakTooHigh))


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(TRIES):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        failures = [report for report in reports if report.failed]
        if len(failures) != 1 or not failures[0].is_miss:
            break
        item.user_properties.append((MISS, failures[0].longrepr.reprcrash.message))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("passed", []):
        for name, message in report.user_properties:
            if name == MISS:
                terminalreporter.write_line(f"REPEATED {report.nodeid} - {message}", yellow=True)
