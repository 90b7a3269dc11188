"""Ends the processes of a test when the test ends, and also when pytest itself is killed.

Each command runs in a session of its own. The guardian is a process that is told of those
sessions through a pipe. When the pipe closes, pytest is gone, and it ends the ones that are left.
"""

import contextlib
import functools
import os
import signal
import subprocess
import sys


def members_of(session):
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == session:
                yield int(name)


def end_session(session):
    """The first signal stops its main group from forking. MPI gives each rank a group of its own."""
    assert session > 1
    with contextlib.suppress(ProcessLookupError):
        os.killpg(session, signal.SIGKILL)
    for pid in members_of(session):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@functools.cache
def guardian():
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-IS", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **silent)


@contextlib.contextmanager
def watching(session):
    """The session's number is sent twice: the second time says that it has ended."""
    pipe, line = guardian().stdin.fileno(), f"{session}\n".encode()
    os.write(pipe, line)
    try:
        yield
    finally:
        end_session(session)
        os.write(pipe, line)


if __name__ == "__main__":
    sessions = set()
    for number in sys.stdin:
        sessions ^= {int(number)}
    for left in sessions:
        end_session(left)
