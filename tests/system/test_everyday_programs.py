"""A module file preloads us into everything that a user runs. Nothing may notice."""

import shutil

import pytest

from guests import ALL_SPILLS
from harness import require, run

FILES = {
    "numbers": "".join(f"{i * 7919 % 100003} line {i}\n" for i in range(100000)),
    "Makefile": "all: a b c\n\t@cat $^ | cksum; exit 3\n"
    "BIG := $(shell cat numbers)\na b c:\n\t@echo $@ $(words $(BIG)) > $@\n",
    "hello.c": "#include <stdio.h>\n#include <stdlib.h>\n"
    f"static const int table[] = {{{','.join(map(str, range(30000)))}}};\n"
    'int main(int n, char **v) { printf("%d\\n", table[n * 777]); return 4; }\n',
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
    print(pool.map(change, range(3), 1), zlib.crc32(data), subprocess.call("false"))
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
    "xz": ("xz -T2 -0 < numbers | tee packed | cksum && xz -d < packed | cksum", 0),
    "perl": ("perl strings.pl", 7),
    "python3": ("python3 pool.py", 6),
    "java": ("java -Xshare:auto -XX:TieredStopAtLevel=1 Sum.java", 5),
    "node": ("node buffers.js", 8),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_preloading_changes_nothing(shim, tmp_path, name):
    require(name)
    script, status = COMMANDS[name]
    folder = tmp_path / "work"

    def outcome(runner, **options):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for file, text in FILES.items():
            (folder / file).write_text(text)
        return runner(["sh", "-c", script], cwd=folder, check=False, **options)

    plain = outcome(run)
    assert plain.returncode == status and plain.stdout, plain.stderr
    tight = {**ALL_SPILLS, "threshold": "128K", "page_cache": "auto"}
    counted = outcome(shim, **tight)
    for result in (outcome(shim, stats="off"), outcome(shim, stats="off", **tight), counted):
        assert result.returncode == status
        assert (result.stdout, result.stderr) == (plain.stdout, plain.stderr)
    spilled = [p["command"] for p in counted.processes if p["peak_spilled_bytes"] > 0]
    assert any(("cc1" if name == "gcc" else name) in command for command in spilled)
