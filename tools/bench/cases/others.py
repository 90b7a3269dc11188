"""What `spillway run` with no option adds to other people's programs, its summary included."""

import functools
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from ..measures import each, wall_ratio
from ..model import BINARIES, BUILD, MIB, PLAIN, ROOT, SPILLWAY
from ..model import BenchError, Case, Run, Scale, Variant
from ..others import PROGRAMS, Program

COMMAND = str(BUILD / "spillway")
NO_OPTION = {SPILLWAY: Variant(preload=False, prefix=[COMMAND, "run", "--"])}
PLAIN_TIME = each("plain time", "s", lambda run, _: run.wall_seconds, variant=PLAIN)
TRUE_LOOP = "for i in $(seq 1500); do /bin/true; done"


def share_of_allowance(run: Run, plain: Run) -> float:
    return run.wall_seconds / (1.1 * plain.wall_seconds + 0.1)


def added_to_call(run: Run, plain: Run) -> float:
    return run.call_seconds - plain.call_seconds


def skip_reason(program: Program) -> str | None:
    if missing := program.missing():
        return f"{', '.join(missing)} is missing. Fix: run tools/setup.sh others."
    if program.conda and not program.conda_folder.exists() and not shutil.which("micromamba"):
        return f"{program.conda} is missing. Fix: install micromamba."
    return None


def case(program: Program) -> Case:
    inputs = BINARIES / "others"

    @functools.cache
    def make_inputs() -> None:
        install = [str(ROOT / "tools/conda_env.sh"), str(program.conda_folder), program.conda]
        try:
            if program.conda:
                subprocess.run(install, check=True)
            program.prepare(inputs)
        except subprocess.SubprocessError as error:
            raise BenchError(f"it could not be set up: {error}") from error

    def prepare(folder: Path) -> None:
        make_inputs()
        shutil.copytree(inputs, folder, dirs_exist_ok=True)

    return Case(
        f"other-{program.name}",
        program.name,
        ["sh", "-c", f"{program.timed_command or program.command}; [ $? = {program.status} ]"],
        NO_OPTION,
        [PLAIN_TIME, wall_ratio(), each("time / (1.1 plain + 0.1 s)", "×", share_of_allowance, 1)],
        data_bytes=program.limit_mib * MIB,
        variables=program.variables,
        prepare=prepare,
        answer=None,
        skip_reason=skip_reason(program),
    )


def summary_case() -> Case:
    """The call runs from the script's last line until `spillway run` has ended."""
    (pytorch,) = [program for program in PROGRAMS if program.name == "pytorch"]
    script = "import training; print('begin', flush=True)"
    return replace(
        case(pytorch),
        name="other-summary",
        title="the summary of PyTorch",
        command=["sh", "-c", f'${{RUN:+"$RUN" run --}} python -c "{script}" && echo end'],
        variants={SPILLWAY: Variant(preload=False, variables={"RUN": COMMAND})},
        measures=[each("added after the last line", "s", added_to_call, 0.5)],
    )


def brief_case(name: str, title: str, *command: object) -> Case:
    measures = [PLAIN_TIME, wall_ratio(1.5)]
    return Case(f"other-{name}", title, command, NO_OPTION, measures, answer=None)


def cases(_scale: Scale) -> list[Case]:
    return [
        *map(case, PROGRAMS),
        summary_case(),
        brief_case("true", "a shell loop of /bin/true", "sh", "-c", TRUE_LOOP),
        brief_case("short-threads", "12,000 short threads", BINARIES / "short_threads"),
    ]
