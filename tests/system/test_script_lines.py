"""Sites in Python and R scripts."""

import re
import signal

import pytest

from harness import EVERY_FAULT, MIB, PYTHON, conda, program, require, run, shim_variables
from records import first_ten_lines, held_by, holders, report, spillway

KILL = "import os; os.kill(os.getpid(), 9)"
PACKAGES = "/usr/lib/python3/dist-packages"


@pytest.fixture
def killed(tmp_path):
    """Runs a script that ends by SIGKILL, and gives the report."""

    def run_script(command, name, text, **options):
        (tmp_path / name).write_text(text)
        variables = shim_variables(record=tmp_path / "job.rec", **options)
        result = run([*command, name], env=variables, cwd=tmp_path, check=False)
        assert result.returncode == -signal.SIGKILL, result.stderr
        return spillway("report", tmp_path / "job.rec").stdout

    return run_script


def about(mib):
    return pytest.approx(mib * MIB, rel=0.1)


@pytest.mark.parametrize("limit", [None, "200M"])
def test_four_numpy_arrays_have_their_lines(killed, limit):
    """numpy lets go of the interpreter's lock while it allocates zeroes."""
    require(f"{PACKAGES}/numpy")
    script = f"""import numpy
def load(rows):
    return numpy.ones((rows, 4096))
a = load(3200)
b = numpy.zeros((2560, 4096)); b += 1
c = a[:1920] * 2
d = numpy.random.rand(1280, 4096)
{KILL}"""
    text = killed([PYTHON], "job.py", script, limit=limit)
    lines = first_ten_lines(text)
    assert held_by(lines, "job.py:3 in load, from job.py:4") == about(100)
    assert [held_by(lines, f"job.py:{line}") for line in (5, 6, 7)] == [
        about(x) for x in (80, 60, 40)
    ]
    assert "-g" not in text


def test_pandas_is_blamed_on_the_line_that_called_it(killed):
    require(f"{PACKAGES}/pandas")
    script = f"""import numpy, pandas
table = pandas.DataFrame(numpy.ones((1310720, 10)))
twice = pandas.concat([table, table], ignore_index=True)
{KILL}"""
    lines = first_ten_lines(killed([PYTHON], "job.py", script))
    assert (held_by(lines, "job.py:2"), held_by(lines, "job.py:3")) == (about(100), about(200))


@pytest.mark.alone
@pytest.mark.parametrize("mib, least_mib", [(150, 135), (600, 200)])
def test_a_quick_fill_after_a_rest_is_seen(killed, mib, least_mib):
    """Samples are 40 ms apart at rest. With huge pages, these fills may take 10 and 40 ms."""
    require(f"{PACKAGES}/numpy")
    for rest_ms in range(400, 440, 8):
        script = f"import numpy, time; time.sleep({rest_ms / 1000})\na = numpy.ones({mib} << 17)\n{KILL}"
        assert held_by(killed([PYTHON], "job.py", script), "job.py:2") >= least_mib * MIB


@pytest.mark.alone
@pytest.mark.parametrize("step_mib", [4, 6, 8])
def test_the_peak_follows_a_slow_fill_to_its_end(killed, step_mib):
    require(f"{PACKAGES}/numpy")
    script = f"""import numpy, time; time.sleep(0.3)
a = numpy.empty((150, 1 << 17))
for row in range(0, 140, {step_mib}):
    a[row : row + {step_mib}] = 1; time.sleep(0.015)
{KILL}"""
    text = killed([PYTHON], "job.py", script)
    assert float(re.search(r"= +([\d.]+) MiB  resident", text)[1]) >= 140, text


@pytest.mark.alone
@pytest.mark.parametrize(
    "filled_mib, ending, held_mib",
    [
        (140, KILL, 200),
        (60, KILL, 60),
        (140, f"time.sleep(0.6); {KILL}", 140),
        (140, f"time.sleep(0.6); del b; c = numpy.ones(4 << 20); time.sleep(0.05); {KILL}", 140),
        (140, "import os; os._exit(0)", 140),
    ],
    ids=["killed", "mostly_empty", "killed_later", "killed_after_a_free", "finished"],
)
def test_a_fill_that_a_kill_cuts_short_may_have_ended_unseen(tmp_path, filled_mib, ending, held_mib):
    require(f"{PACKAGES}/numpy")
    (tmp_path / "job.py").write_text(f"""import numpy, time
a, b = [numpy.empty((mib, 1 << 17)) for mib in (200, 4)]; time.sleep(0.3)
for row in range(0, {filled_mib}, 4):
    a[row : row + 4] = 1; time.sleep(0.015)
{ending}""")
    variables = shim_variables(record=tmp_path / "job.rec")
    run([PYTHON, "job.py"], env=variables, cwd=tmp_path, check=False)
    text = spillway("report", tmp_path / "job.rec").stdout
    assert held_by(text, "job.py:2") == pytest.approx(held_mib * MIB, abs=29 * MIB), text


VERSIONS = ["3.9", "3.10", "3.12", "3.13", "3.14", "3.15"] if EVERY_FAULT else ["3.9", "3.14"]


@pytest.mark.parametrize("version", [None, *VERSIONS])
def test_small_objects_in_each_python(killed, version):
    """A bytes object of 223 takes 256 bytes, in arenas that Python maps for itself."""
    python = conda(f"python={version}") / "bin/python" if version else PYTHON
    script = f"""def größe(count):
    kept = [None] * count
    for i in range(count):
        kept[i] = b"%223d" % i
    return kept
import threading
def in_thread():
    global block
    block = b"x" * (50 << 20)
thread = threading.Thread(target=in_thread); thread.start(); thread.join()
objects = größe(409600)
{KILL}"""
    lines = first_ten_lines(killed([python], "tâche.py", script))
    assert held_by(lines, "tâche.py:4 in größe, from tâche.py:11") == about(100)
    assert held_by(lines, "tâche.py:9 in in_thread") == about(50) and "(estimated)" in lines


NOTEBOOK = """import os, sys
from jupyter_client import KernelManager
kernel = KernelManager(transport="ipc", ip="kernel", connection_file="kernel.json")
kernel.start_kernel()
client = kernel.client()
client.start_channels()
client.wait_for_ready(100)
for cell in sys.argv[1:]:
    client.execute_interactive(cell)
os.kill(kernel.provisioner.pid, 9)
kernel.provisioner.process.wait()
os._exit(0)"""


def test_a_notebooks_cells_are_named_by_their_text(tmp_path):
    require(f"{PACKAGES}/ipykernel", f"{PACKAGES}/jupyter_client")
    long = "größe = b'y' * (60 << 20)  # " + "é" * 40
    cells = [
        "def load():\n    return b'z' * (40 << 20)",
        "\n \nif True:\n\n    table = b'x' * int((200 << 20) / 2)\nmore = load()",
        long,
    ]
    command = [PYTHON, "-c", NOTEBOOK, *cells]
    text = spillway("run", "--", *command, cwd=tmp_path, env={"HOME": tmp_path}).stderr
    held = holders(text)
    assert held["notebook cell:3 in \"table = b'x' * int((200 << 20) / 2)\""] == about(100)
    assert held['notebook cell:2 in load, from notebook cell:4 in "more = load()"'] == about(40)
    assert held[f'notebook cell:1 in "{long[:43]}..."'] == about(60)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_cells_text_is_found_in_each_python(killed, version):
    """The second cell is run by a function that has no text where IPython's has it."""
    script = f"""def run_cell_async(shell, raw_cell, code):
    exec(compile(code, "/tmp/ipykernel_7/4054076259.py", "exec"), globals())
cell = "a = b'x' * (70 << 20)"
run_cell_async(None, cell, cell)
run_cell_async(None, 12345, "b = b'x' * (50 << 20)")
{KILL}"""
    text = killed([conda(f"python={version}") / "bin/python"], "job.py", script)
    assert held_by(text, 'notebook cell:1 in "a = b') == about(70)
    assert held_by(text, "notebook cell:1 in <module") == about(50)


@pytest.mark.parametrize("kind, has_lock", [("CDLL", False), ("PyDLL", True)])
def test_a_users_library_keeps_its_own_lines(killed, tmp_path, kind, has_lock):
    plugin = program(
        "record/plugin.c", "-shared", "-fPIC", "-DALLOCATE=allocate1", name="plugin1.so"
    )
    script = f"""import ctypes
allocate = ctypes.{kind}("{plugin}").allocate1
allocate.restype = ctypes.c_void_p
ctypes.memset(allocate(80 << 20), 1, 80 << 20)
{KILL}"""
    killed([PYTHON], "job.py", script)
    site = report(tmp_path / "job.rec")["sites"][0]
    assert site["file"].endswith("plugin.c") and site["peak_bytes"] >= 80 * MIB
    assert any(caller["file"].endswith("job.py") for caller in site["callers"]) == has_lock


def test_a_python_that_we_do_not_know_gives_native_frames(tmp_path):
    future = program("record/future_python.c", "-rdynamic")
    run([future], env=shim_variables(record=tmp_path / "job.rec"))
    assert report(tmp_path / "job.rec")["sites"][0]["function"] == "main"


def test_a_python_with_another_layout_gives_native_frames(tmp_path):
    odd = program("record/future_python.c", "-rdynamic")
    for version in ("3.9.1", "3.11.1", "3.13.1"):
        run([odd], env={**shim_variables(record=tmp_path / version), "VERSION": version})
        assert report(tmp_path / version)["sites"][0]["function"] == "main"


R_SCRIPT = """make_grid <- function(n) {
  grid <- matrix(1, n, n)
  grid
}
a <- make_grid(3620)
b <- runif(7864320)
tools::pskill(Sys.getpid(), 9)
"""


def test_r_names_its_functions(killed, tmp_path):
    require("Rscript")
    text = killed(["Rscript"], "a_script_with_a_long_name.R", R_SCRIPT)
    lines = first_ten_lines(text)
    assert held_by(lines, "make_grid of a_script_with_a_long_name.R") == about(100)
    assert held_by(lines, "runif") == about(60) and "-g" not in text
    assert "--file=a_script_with_a_long_name.R" in text.splitlines()[0]


@pytest.mark.parametrize("version", [None, "4.5"])
def test_r_gives_lines_where_it_keeps_them(killed, version):
    """matrix() is a call of its own, rep() is not, and lapply() calls from no line."""
    require("Rscript")
    rscript = conda(f"r-base={version}") / "bin/Rscript" if version else "Rscript"
    command = [rscript, "-e", "source(commandArgs(TRUE), keep.source = TRUE)"]
    script = R_SCRIPT.replace("tools::", """fill <- function(n) {
  n <- n + 0
  rep(1, n)
}
fill_all <- function() {
  n <- 5242880
  lapply(n, fill)
}
d <- fill_all()
tools::""")
    lines = first_ten_lines(killed(command, "job.R", script))
    assert held_by(lines, "job.R:2 in make_grid") == about(100)
    assert held_by(lines, "job.R:6") == about(60)
    assert held_by(lines, "job.R:9 in FUN, from job.R:13 in fill_all") == about(40)


GREENLETS = f"""import ctypes, greenlet, zlib
class Junk(ctypes.Structure):
    _fields_ = [("words", ctypes.c_long * 8192)]
main, held = greenlet.getcurrent(), []
def work():
    main.switch()
    held.append((zlib.compressobj(), b"x" * 500_000))
    held.append(b"x" * (2 << 20))
def start(depth):
    if depth:
        return next(map(start, [depth - 1]))
    worker = greenlet.greenlet(work)
    worker.switch()
    return worker
for worker in [start(depth) for depth in range(20, 60)]:
    ctypes.CDLL(None).getpid(Junk((0x4141414141,) * 8192))
    worker.switch()
{KILL}"""


@pytest.mark.parametrize("start", ["", "import ctypes; ctypes.CDLL('libunwind.so.8'); "])
def test_a_greenlet_is_not_unwound_into_what_others_left_on_the_stack(killed, start):
    """Junk is passed by value, so it overwrites the frames that started each greenlet."""
    require(f"{PACKAGES}/greenlet")
    assert held_by(killed([PYTHON], "job.py", start + GREENLETS), "job.py:8 in work") == about(80)
