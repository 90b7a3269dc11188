"""Programs that other people wrote, each with a small job whose output never varies.

tests/system/test_other_programs.py compares their outputs, and the group `others` their times.
"""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .model import BUILD, ROOT

SCRIPTS = ROOT / "tests/programs/others"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# For programs whose memory is a few large blocks. Those would spill, and leave nothing to swap.
HEAP_ONLY = ["--threshold=1G"]


@dataclass(frozen=True)
class Program:
    name: str
    command: str  # for sh, in a folder that has the scripts and whatever `setup` made
    limit_mib: int  # a half to three quarters of its peak, since some thrash with less
    process: str = ""  # the one that must be swapped, if that is not the command's first word
    setup: str = ""
    needs: Sequence[str] = ()  # commands, or absolute paths, if not just the command's first word
    conda: str = ""  # its package, if that comes from conda-forge
    status: int = 0
    flags: Sequence[str] = ()  # for `spillway run`, beside the limit
    warnings: Sequence[str] = ()  # words of those that it may draw under the limit
    obstacles: Sequence[str] = ()  # it can't be swapped safely, and must name one of these
    keeps_limit: bool = False
    timed_command: str = ""  # a part of the command for the benchmarks, if all of it takes too long

    @property
    def first_word(self) -> str:
        return self.command.split()[0]

    @property
    def conda_folder(self) -> Path:
        return BUILD / "conda" / self.conda

    @property
    def variables(self) -> dict[str, str]:
        path = f"{self.conda_folder}/bin:{SYSTEM_PATH}" if self.conda else SYSTEM_PATH
        return {"PATH": path, "LC_ALL": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}

    def missing(self) -> list[str]:
        """What it needs of Debian's packages, and lacks."""
        needs = self.needs or ([] if self.conda else [self.first_word])
        return [need for need in needs if not is_installed(need)]

    def prepare(self, folder: Path, **sizes: str) -> None:
        """Makes the folder that each run gets a copy of."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(SCRIPTS, folder)
        variables = {**self.variables, "HOME": str(BUILD), **sizes}
        command = ["sh", "-ec", self.setup]
        subprocess.run(command, cwd=folder, env=variables, check=True, timeout=600)


def is_installed(need: str) -> bool:
    if need.startswith("/"):
        return any(Path("/").glob(need[1:]))
    return shutil.which(need, path=SYSTEM_PATH) is not None


NUMBERS = """seq 0 $((${LINES:-700000} - 1)) |
    awk '{ print $1 * 7919 % 100003, "line", $1 }' >numbers"""
LONG = f"{NUMBERS}; cat numbers numbers numbers numbers numbers >long"
HELLO = r"""cat >hello.c <<END
#include <stdio.h>
#include <stdlib.h>
static const int table[] = {$(seq -s, 0 $((${ELEMENTS:-400000} - 1)))};
int main(int n, char **v) { printf("%d\n", table[n * 777]); return 4; }
END"""


def everyday(name: str, command: str, limit_mib: int, status: int, setup: str = "") -> Program:
    process = "cc1" if name == "gcc" else name
    return Program(name, command, limit_mib, process, setup, status=status, flags=HEAP_ONLY)


def allocator(name: str, library: str) -> Program:
    setup = f"g++ -O1 -pthread containers.cpp -o containers -Wl,--no-as-needed -l:{library}"
    needs = ["g++", f"/usr/lib/*/{library}"]
    return Program(name, "./containers", 72, "containers", setup, needs)


def java(collector: str, limit_mib: int) -> Program:
    command = f"java -XX:+Use{collector}GC -Xmx256m -Xmn16m Rows"
    name = f"java-{collector.lower()}"
    return Program(name, command, limit_mib, setup="javac Rows.java", needs=["javac"])


def fio(name: str, flags: str, *obstacles: str) -> Program:
    """The fields that are kept are the error, and the KiB that were read and written."""
    command = f"fio {flags} --minimal --output=report verify.fio && cut -d';' -f5,6,47 report"
    return Program(f"fio-{name}", command, 56, obstacles=obstacles)


def cpython(name: str, modules: str, timed: str = "") -> Program:
    """Most of these tests' time is spent asleep. As root, some start children as another user."""
    driver = "/usr/bin/python3 cpython.py"
    return Program(
        f"cpython-{name}",
        f"{driver} {modules}",
        64,
        needs=["/usr/lib/python3*/test/test_mmap.py"],
        warnings=["can't write the stats"],
        timed_command=f"{driver} {timed or modules}",
    )


def compressor(name: str, flags: str, limit_mib: int) -> Program:
    """Higher levels search their whole window at random, and thrash."""
    command = f"{name} {flags} <long >packed && cksum packed && {name} -d <packed | cksum"
    return Program(name, command, limit_mib, setup=LONG, flags=HEAP_ONLY)


GIT = (
    "git init -q -b main && git add numbers && git write-tree && echo more >>numbers && "
    "git add numbers && git repack -adq && git cat-file -p :numbers | cksum && "
    "sed -i 5d numbers && git diff --exit-code"
)
XZ = "xz -T2 -${LEVEL:-2} <numbers | tee packed | cksum && xz -d <packed | cksum"

EVERYDAY = [
    everyday("bash", "bash text.sh", 48, 9, NUMBERS),
    everyday("make", "make -j3 -f words.mk", 18, 2, NUMBERS),
    everyday("gcc", "gcc -O1 hello.c -o hello && ./hello", 48, 4, HELLO),
    everyday("git", GIT, 112, 1, NUMBERS),
    everyday("sort", "sort -n --parallel=2 numbers | cksum", 40, 0, NUMBERS),
    everyday("xz", XZ, 36, 0, NUMBERS),
    everyday("perl", "perl strings.pl", 16, 7),
    everyday("python3", "python3 pool.py", 20, 6),
    everyday("java", "java -Xshare:auto -XX:TieredStopAtLevel=1 Sum.java", 72, 5),
    everyday("node", "node buffers.js", 64, 8),
]

PHP = "php -d memory_limit=1G"
PHP_JIT = f"{PHP} -d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M"

RUNTIMES = [
    Program("luajit", "luajit tables.lua", 64),
    Program("lua", "lua5.4 tables.lua", 72),
    Program("neovim", "nvim --clean --headless -n -c 'luafile editing.lua' -c 'qall!'", 128),
    Program("sysbench", "sysbench --threads=2 --time=0 --verbosity=0 ./events.lua run", 64),
    Program("node-heap", "node objects.js", 128),
    java("G1", 128),
    java("Parallel", 128),
    java("Shenandoah", 128),
    Program("mono", "mono Rows.exe", 96, setup="mcs Rows.cs", needs=["mcs"]),
    Program("julia", "julia --startup-file=no arrays.jl", 384, conda="julia", keeps_limit=True),
    Program("pypy", "pypy3 objects.py", 128),
    Program("python3.12", "python3.12 objects.py", 64, conda="python=3.12"),
    Program("php", f"{PHP} arrays.php", 96, keeps_limit=True),
    Program("php-jit", f"{PHP_JIT} arrays.php", 96, keeps_limit=True),
    # Go's own linker would make a static program, which nothing can be preloaded into.
    Program(
        "go",
        "./slices",
        64,
        "slices",
        "CC=gcc CGO_ENABLED=1 GOPROXY=off GOTOOLCHAIN=local "
        "go build -ldflags=-linkmode=external slices.go",
        conda="go",
        flags=["--record={pid}.record"],  # it ends without exit(), and so writes no stats
        obstacles=["raw_runtime"],
    ),
    Program("erlang", "erl -noshell -s processes main", 96, "beam.smp", "erlc processes.erl"),
    Program("sbcl", "sbcl --script vectors.lisp", 112),
    Program("guile", "guile-3.0 --no-auto-compile vectors.scm", 80),
    Program("chez", "chezscheme --script vectors.scm", 112),
    Program("emacs", "emacs -Q --script vectors.el", 96),
    Program("ruby", "ruby objects.rb", 80),
    Program("ocaml", "./rows", 72, "rows", "ocamlopt rows.ml -o rows", ["ocamlopt"]),
    Program("prolog", "swipl facts.prolog", 64),
    Program("tcl", "tclsh lists.tcl", 96),
    Program("r", "Rscript lists.R", 112, "R"),
    Program("octave", "octave-cli --norc --no-history cells.m", 112),
    Program("rust", "./trees", 64, "trees", "rustc -O trees.rs", ["rustc"]),
]

ALLOCATORS = [
    allocator("glibc", "libc.so.6"),
    allocator("jemalloc", "libjemalloc.so.2"),
    allocator("tcmalloc", "libtcmalloc_minimal.so.4"),
    allocator("mimalloc", "libmimalloc.so.2"),
    allocator("tbbmalloc", "libtbbmalloc_proxy.so.2"),
]

JQ = "jq -Rn '[limit(150000; inputs) | split(\" \")] | map(.[0] | tonumber) | add' numbers"
AWK = "gawk '{ rows[NR] = $0 } END { for (i = NR; i; i--) print rows[i] }' numbers | cksum"
PICTURE = "convert -size 2000x1500 gradient:red-blue -flop -resize 90% -depth 8 rgb:- | cksum"
RIPGREP = "rg --multiline --count '(?s)line 7.*?[^0-9]8' <long"
VIM = "vim.tiny -u NONE -i NONE -n -es -c '%t$' -c '%>' -c 'wq' numbers && cksum numbers"

DATA = [
    Program("pytorch", "python training.py", 320, conda="pytorch-cpu"),
    Program("pandas", "python3 frames.py", 128, needs=["/usr/lib/python3/dist-packages/pandas"]),
    Program("duckdb", "duckdb -csv <groups.sql", 112, conda="duckdb-cli"),
    Program("sqlite", "sqlite3 <rows.sql", 56),
    Program("jq", JQ, 48, setup=NUMBERS),
    Program("gawk", AWK, 64, setup=NUMBERS),
    Program("datamash", "datamash -W transpose <numbers | cksum", 176, setup=NUMBERS),
    Program("ripgrep", RIPGREP, 40, setup=LONG, flags=HEAP_ONLY),
    Program("vim", VIM, 112, setup=NUMBERS),
    Program("imagemagick", PICTURE, 48, flags=HEAP_ONLY),
    compressor("zstd", "-1 -T2 -B16M", 48),
    compressor("brotli", "-q 1 -w 24", 16),
]

COMPILERS = [
    Program("g++", "g++ -std=c++17 -S -o - containers.cpp | cksum", 96, "cc1plus"),
    Program("clang", "clang -S -o - hello.c | cksum", 128, setup=HELLO),
    Program("rustc", "rustc --emit=asm trees.rs && cksum trees.s", 128),
]

# With these engines the kernel writes to the buffers by itself, which no pause can stop.
ASYNCHRONOUS = ("async_io", "pinned_pages")

SYSTEM_CALLS = [
    fio("psync", "--ioengine=psync --iomem=mmap --bs=64m"),
    fio("posixaio", "--ioengine=posixaio --iomem=mmap --direct=1 --thread"),
    fio("libaio", "--ioengine=libaio --iomem=mmap --direct=1", *ASYNCHRONOUS),
    fio("io_uring", "--ioengine=io_uring --iomem=mmap --direct=1 --thread", *ASYNCHRONOUS),
    fio("fixedbufs", "--ioengine=io_uring --direct=1 --fixedbufs", *ASYNCHRONOUS),
    cpython("mmap", "test_mmap"),
    cpython("threads", "test_thread test_threading", "test_thread.ThreadRunningTests"),
    cpython("signals", "test_signal", "test_signal.PosixTests test_signal.WakeupFDTests"),
    cpython("subprocess", "test_subprocess", "test_subprocess.ContextManagerTests"),
]

PROGRAMS = [*EVERYDAY, *RUNTIMES, *ALLOCATORS, *DATA, *COMPILERS, *SYSTEM_CALLS]
