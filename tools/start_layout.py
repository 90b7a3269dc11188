"""Prints shim/entry/start.ld, for `make start-layout`.

It runs a few small programs under callgrind to learn which of the library's functions they call,
and reads from the object files which variables those functions use.
"""

import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SMALL_PROGRAMS = [["sh", "-c", "/bin/true; :"], ["bash", "-c", "/bin/true; :"], ["cat", "/dev/null"]]

# A larger variable would take most of a page wherever it lay.
MOST_VARIABLE_BYTES = 1100

HEADING = """\
/*
 * Every process pays a page fault for each stretch of our code, and each page of our variables,
 * that it touches. This puts together the ones that a small process does touch. A name that is
 * missing or stale costs only a fault. `make start-layout` writes this file.
 */"""


@dataclass(frozen=True, order=True)
class Section:
    """A function or a variable, each of which the compiler has given a section of its own."""

    file: str
    name: str


def functions_called(command: Path) -> set[str]:
    called = set()
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--compress-strings=no"]
        callgrind.append(f"--callgrind-out-file={folder}/%p")
        for program in SMALL_PROGRAMS:
            subprocess.run([str(command), "run", "--", *callgrind, *program], check=True)
        subprocess.run([str(command), "run", "--", *callgrind, "bash", "-c", "(:); :"], check=True)
        for profile in Path(folder).iterdir():
            is_ours = False
            for line in profile.read_text().splitlines():
                if line.startswith("ob="):
                    is_ours = "libspillway" in line
                elif line.startswith("fn=") and is_ours:
                    called.add(line[len("fn=") :].split("'")[0])
    return called


def dumped(option: str, objects: list[str]) -> Iterator[tuple[str, str]]:
    """Each line that objdump prints, with the name of the object file that it is about."""
    file = ""
    for line in subprocess.check_output(["objdump", option, *objects], text=True).splitlines():
        if heading := re.match(r"(\S+):\s+file format", line):
            file = Path(heading[1]).name
        yield file, line


def sections_used(called: set[str], objects: list[str]) -> tuple[set[Section], set[Section]]:
    functions = set()
    small: dict[tuple[str, str], Section] = {}  # by the file, if it is static, and a name
    for file, line in dumped("--syms", objects):
        symbol = re.match(r"\w+ (.).{5}([FO]) (\S+)\s+(\w+) (?:\.hidden )?(\S+)", line)
        if not symbol:
            continue
        binding, kind, section, size, name = symbol.groups()
        if kind == "F" and name in called:
            functions.add(Section(file, section))
        elif section.startswith((".bss.", ".data.")) and not section.startswith(".data.rel.ro"):
            if int(size, 16) <= MOST_VARIABLE_BYTES:
                small[file, section] = Section(file, section)
                small[file if binding == "l" else "", name] = Section(file, section)
    variables = set()
    user = ""
    for file, line in dumped("--reloc", objects):
        if heading := re.match(r"RELOCATION RECORDS FOR \[(.*)\]", line):
            user = heading[1]
        elif Section(file, user) in functions and (target := re.match(r"\w+ R_\w+ +([\w.]+)", line)):
            if variable := small.get((file, target[1])) or small.get(("", target[1])):
                variables.add(variable)
    return functions, variables


def patterns(sections: set[Section]) -> Iterator[str]:
    """The compiler numbers a function's static variables afresh at each change."""
    for file in sorted({section.file for section in sections}):
        names = {re.sub(r"\.\d+$", ".*", each.name) for each in sections if each.file == file}
        line = f"*{file}({' '.join(sorted(names))})"
        yield textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 12)


def print_gathered(name: str, place: str, lines: list[str]) -> None:
    print("SECTIONS {", f"    {name} : {{", *lines, "    }", f"}} INSERT {place};", sep="\n")


def main() -> None:
    functions, variables = sections_used(functions_called(Path(sys.argv[1])), sys.argv[2:])
    print(HEADING)
    exit_code = "        KEEP(*(SORT_NONE(.fini)))"
    # All other code follows in the same section, since valgrind finds no names outside .text.
    other_code = "        *(.text .text.*)"
    print_gathered(".text", "BEFORE .text", [exit_code, *patterns(functions), other_code])
    # The loader writes to relocated variables, and to the last page of .data, in any case.
    relocated = "        *(.data.rel.local.* .data.rel.symbol.*) *crtbeginS.o(.bss)"
    print_gathered(".data.start", "AFTER .data", [relocated, *patterns(variables)])


if __name__ == "__main__":
    main()
