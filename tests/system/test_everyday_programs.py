"""A module file preloads us into everything that a user runs. Nothing may notice."""

import shutil
from functools import partial

import pytest

from guests import ALL_SPILLS
from harness import require, run


def numbers(count):
    return "".join(f"{i * 7919 % 100003} line {i}\n" for i in range(count))


def hello(count):
    return (
        "#include <stdio.h>\n#include <stdlib.h>\n"
        f"static const int table[] = {{{','.join(map(str, range(count)))}}};\n"
        'int main(int n, char **v) { printf("%d\\n", table[n * 777]); return 4; }\n'
    )


FILES = {
    "numbers": numbers(100000),
    "Makefile": "all: a b c\n\t@cat $^ | cksum; exit 3\n"
    "BIG := $(shell cat numbers)\na b c:\n\t@echo $@ $(words $(BIG)) > $@\n",
    "hello.c": hello(30000),
    "Sum.java": """public class Sum { public static void main(String[] a) throws Exception {
        var buffer = java.nio.ByteBuffer.allocateDirect(20 << 20); long sum = 0;
        while (buffer.hasRemaining()) buffer.putInt(buffer.position());
        for (buffer.flip(); buffer.hasRemaining();) sum += buffer.getInt();
        System.out.println(sum + " " + new ProcessBuilder("false").start().waitFor());
        System.exit(5); } }""",
    "pool.py": """import multiprocessing, subprocess, sys, zlib
data = bytearray(b"x") * (20 << 20)
def change(i):
    data[i] += 1
    return zlib.crc32(data)
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    # First, since a worker that replaced another meanwhile would keep subprocess's pipe open.
    status = subprocess.call("false")
    print(pool.map(change, range(3), 1), zlib.crc32(data), status)
sys.exit(6)""",
    "strings.pl": """my $s = "ab" x 6e6; $s .= "c" x 1000 for 1 .. 2000;
if (!fork) { $s =~ tr/a/z/; exit 1 } wait;
print $? >> 8, " ", length $s, " ", ($s =~ tr/a//), " ", `echo shell`; exit 7""",
    "buffers.js": """const buffer = Buffer.alloc(20 << 20, "spill");
const packed = require("zlib").deflateSync(buffer);
console.log(packed.length, require("zlib").inflateSync(packed).equals(buffer),
  require("child_process").execSync("echo child").toString()); process.exitCode = 8""",
    "script.sh": """text=$(<numbers); exec 3>&1; (text=${text:5}; echo ${#text}) >&3
echo "$text" | cksum; exec 3>&-; trap 'echo ${#text}' EXIT; missing-command; exit 9""",
}

COMMANDS = {
    "bash": ("bash script.sh", 9),
    "make": ("make -j3", 2),
    "gcc": ("gcc -O1 hello.c -o hello && ./hello", 4),
    "git": (
        "git init -q -b main && git add numbers && git write-tree && echo more >> numbers && "
        "git add numbers && git repack -adq && git cat-file -p :numbers | cksum && "
        "sed -i 5d numbers && git diff --exit-code",
        1,
    ),
    "sort": ("sort -n --parallel=2 numbers | cksum", 0),
    "xz": ("xz -T2 -${LEVEL:-0} < numbers | tee packed | cksum && xz -d < packed | cksum", 0),
    "perl": ("perl strings.pl", 7),
    "python3": ("python3 pool.py", 6),
    "java": ("java -Xshare:auto -XX:TieredStopAtLevel=1 Sum.java", 5),
    "node": ("node buffers.js", 8),
}


def run_afresh(folder, files, name, runner, **options):
    require(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file, text in files.items():
        (folder / file).write_text(text)
    return runner(["sh", "-c", COMMANDS[name][0]], cwd=folder, check=False, **options)


def processes_of(name, result):
    return [p for p in result.processes if ("cc1" if name == "gcc" else name) in p["command"]]


@pytest.mark.parametrize("name", COMMANDS)
def test_preloading_changes_nothing(shim, tmp_path, name):
    outcome = partial(run_afresh, tmp_path / "work", FILES, name)
    status = COMMANDS[name][1]
    plain = outcome(run)
    assert plain.returncode == status and plain.stdout, plain.stderr
    tight = {**ALL_SPILLS, "threshold": "128K", "page_cache": "auto"}
    counted = outcome(shim, **tight)
    for result in (outcome(shim, stats="off"), outcome(shim, stats="off", **tight), counted):
        assert result.returncode == status
        assert (result.stdout, result.stderr) == (plain.stdout, plain.stderr)
    assert any(process["peak_spilled_bytes"] > 0 for process in processes_of(name, counted))


# Each is a half to three quarters of the program's peak. Some work at random, and thrash with less.
LIMITS = dict(bash=48, make=18, gcc=48, git=112, sort=40, xz=36, perl=16, python3=20, java=80, node=64)


@pytest.mark.parametrize("name", COMMANDS)
def test_being_swapped_changes_nothing(shim, tmp_path, name):
    """No allocation reaches the threshold, so all of it is on the heap."""
    files = {**FILES, "numbers": numbers(700000), "hello.c": hello(400000)}
    outcome = partial(run_afresh, tmp_path / "work", files, name, env={"LEVEL": 2})
    plain = outcome(run)
    swapped = outcome(shim, limit=f"{LIMITS[name]}M", threshold="1G")
    assert swapped.returncode == plain.returncode == COMMANDS[name][1]
    assert (swapped.stdout, swapped.stderr) == (plain.stdout, plain.stderr)
    swaps = [process["swap"] for process in processes_of(name, swapped)]
    assert any(swap["peak_swapped_bytes"] > 0 for swap in swaps), swaps
