"""What the tests of records, stats and reports share."""

import contextlib
import html
import json
import os
import re
import time

from harness import COMMAND, PROGRAMS, program, require, run, shim_variables, started


def actor():
    """tests/programs/record/actor.c, which does what its arguments say."""
    return program("record/actor.c", "-lblas", "-rdynamic")


def act(script, *, cwd=None, env=None, rlimits=None, check=True, **options):
    variables = {**shim_variables(**options), **(env or {})}
    return run([actor(), *script.split()], env=variables, cwd=cwd, rlimits=rlimits, check=check)


@contextlib.contextmanager
def paused(script, *, env=None, **options):
    """The actor, once it has reached the first pause of its script."""
    variables = {**shim_variables(**options), **(env or {})}
    with started([actor(), *script.split()], env=variables) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def go_on(process):
    """Lets a paused actor go on to its next pause, or its end."""
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


def spillway(*words, **how):
    return run([COMMAND, *words], **how)


def processes(*paths):
    return json.loads(spillway("report", "--json", *paths).stdout)["processes"]


def report(path):
    (process,) = processes(path)
    return process


def line_of(source, mark):
    """The number of the line that a comment such as "site: nodes" marks."""
    lines = (PROGRAMS / "record" / source).read_text().splitlines()
    (number,) = [i + 1 for i, line in enumerate(lines) if mark in line]
    return number


def eventually(probe, seconds=60):
    """The first true answer of `probe`."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return answer


def uses(*words):
    """tests/programs/record/memory_uses.c, with its arguments."""
    return [program("record/memory_uses.c", "-Wl,-z,now"), *words]


def size_in(text):
    number, unit = text.split()
    return float(number) * 1024 ** ["B", "KiB", "MiB", "GiB", "TiB"].index(unit)


def holders(text):
    """The sizes in a report's table of holders, by the rest of their lines."""
    rows = re.findall(r"(?m)^ {10}[ +]\s*~?([\d.]+ \w*B)  (.*)$", text)
    return {words: size_in(size) for size, words in reversed(rows)}


def held_by(text, place):
    """What the lines that start with that place hold together."""
    sizes = [size for words, size in holders(text).items() if re.match(rf"{place}\b", words)]
    assert sizes, f"no line for {place} in:\n{text}"
    return sum(sizes)


def first_ten_lines(text):
    return "\n".join(text.splitlines()[:10])


def in_one_line(text):
    return " ".join(text.split())


def probe_page(record, tmp_path, probe, width=1200):
    """What a script finds in the record's page, once a browser has drawn it."""
    require("chromium")
    page = tmp_path / "page.html"
    spillway("report", "--html", page, record)
    assert not re.search(r"\b(src|href)=[\"']|url\(|@import", page.read_text())
    page.write_text(page.read_text().replace("</body>", probe))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += f" disable-component-update disable-sync user-data-dir={tmp_path}/browser dump-dom"
    flags += f" window-size={width},900"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    browser = ["chromium", *(f"--{flag}" for flag in flags.split()), page.as_uri()]
    shown = run(browser, env={"HOME": tmp_path}).stdout
    return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", shown, re.S)[1]))
