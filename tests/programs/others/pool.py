"""Forked workers change their own copies of a large array."""

import multiprocessing
import subprocess
import sys
import zlib

data = bytearray(b"x") * (20 << 20)


def change(i):
    data[i] += 1
    return zlib.crc32(data)


with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    # First, since a worker that replaced another meanwhile would keep subprocess's pipe open.
    status = subprocess.call("false")
    print(pool.map(change, range(3), 1), zlib.crc32(data), status)
sys.exit(6)
