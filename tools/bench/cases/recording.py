"""What a record adds to real jobs that fit, beside what heaptrack and memray add."""

import shlex
from dataclasses import replace

from ..applications import calculix, espresso
from ..measures import PLAIN_RUN, wall_ratio
from ..model import CONDA, Case, Scale, Variant
from .jobs import map_job, objects_job

PYTHON = CONDA / "bin/python"
MEMRAY = [str(PYTHON), "-m", "memray", "run", "--quiet", "--output", "memray.bin"]
# memray runs only Python, so it gets the C++ program as a library.
CALL_MAIN = """import ctypes, sys
words = [word.encode() for word in sys.argv[1:]]
ctypes.CDLL(sys.argv[1] + ".so").main(len(words), (ctypes.c_char_p * 3)(*words))"""


def rival(*prefix: str) -> Variant:
    return Variant(preload=False, prefix=prefix, baseline=True)


def recorded(name: str, case: Case, at_most: float, **rivals: Variant) -> Case:
    ours = Variant(variables={"SPILLWAY_RECORD": "job-{pid}.record"})
    rivals = {"heaptrack": rival("heaptrack"), **rivals}
    measures = (PLAIN_RUN, wall_ratio(at_most, "recorded"), *(wall_ratio(None, x) for x in rivals))
    variants = {"recorded": ours, **rivals}
    return replace(case, name=f"record-{name}", variants=variants, measures=measures)


def small_object_cases(scale: Scale) -> list[Case]:
    """Without conda-forge's Python and memray, there is only heaptrack to compare with."""
    tree, objects = map_job(scale), objects_job(scale)
    if not (CONDA / "bin/memray").exists():
        return [recorded("map", tree, 1.03), recorded("objects", objects, 1.03)]
    objects = replace(objects, command=[PYTHON, *objects.command[-2:]])
    in_place_of_python = rival("sh", "-c", f'shift; exec {shlex.join(MEMRAY)} "$@"', "-")
    return [
        recorded("map", tree, 1.03, memray=rival(*MEMRAY, "--native", "-c", CALL_MAIN)),
        recorded("objects", objects, 1.03, memray=in_place_of_python),
    ]


def cases(scale: Scale) -> list[Case]:
    applications = (calculix("hueeber4"), espresso(max(1, round(2 * scale.factor))))
    return [recorded(case.name, case, 1.02) for case in applications] + small_object_cases(scale)
