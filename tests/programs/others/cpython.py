"""Runs some of CPython's own tests, as installed, and prints how each one ended.

Before each test, a part of some ballast is rewritten. Under a limit, that keeps the swap at work.
"""

import itertools
import sys
import unittest

from test import support

support.use_resources = []  # no network, and nothing else that the tests must ask for
support.verbose = 0
ballast = [bytearray(b"x") * 65536 for _ in range(1024)]
turns = itertools.cycle(ballast)


class Result(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        for block in itertools.islice(turns, 32):
            block.reverse()


result = Result()
unittest.defaultTestLoader.loadTestsFromNames(f"test.{name}" for name in sys.argv[1:]).run(result)
for test, reason in result.skipped:
    print("skipped", test.id(), reason)
for test, trace in result.failures + result.errors:
    print("failed", test.id(), trace)
print("ran", result.testsRun, all(block.count(b"x") == len(block) for block in ballast))
sys.exit(not result.wasSuccessful())
