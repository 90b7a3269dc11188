"""Dictionaries and strings, with a collection and a fork. CPython and PyPy both run this."""

import gc
import os
import zlib


def checksum():
    total = 0
    for row in rows:
        total = zlib.crc32(row["name"].encode(), total + row["number"] & 0xFFFFFFFF)
    return total


rows = [{"number": i, "name": f"row {i} " * 8} for i in range(250_000)]
gc.collect()
if os.fork() == 0:
    rows[7]["number"] = 0
    os._exit(checksum() % 100)
print(os.wait()[1], checksum())
