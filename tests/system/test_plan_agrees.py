"""spillway plan and a real run agree on whole or blocked, the tiles, and the bytes moved."""

import json
import random
import re
from dataclasses import dataclass, field

import pytest

from blas_libraries import LIBRARIES, R_LIBRARY, tiling_of
from harness import COMMAND, MIB, ROOT, program, run

ELEMENT_BYTES = {"s": 4, "d": 8, "c": 8, "z": 16}
# The sizes that plan takes, and the arguments of any_call. Matrices come with their LD, unless
# they have an & before them. A word in brackets is for the complex precisions.
SOLVE = "{m} {n} A B INFO"
EIGEN = ":V :A :{uplo} {n} A 0 0 0 0 *0 0 VALUES Z IPIV WORK 65536 %s IWORK 65536 INFO"
IN_PLACE = ":V :{uplo} {n} A VALUES WORK %s INFO"
GENERALISED = "1 :V :{uplo} {n} A B VALUES WORK %s INFO"
SELECTED = "%s :V :A :{uplo} {n} %s 0 0 0 0 *0 0 VALUES Z WORK 65536 %s IWORK IPIV INFO"
AMPLE = 2**31 - 1
SCRATCH = f"ZEROES {2**26}"
FORM_Q = "{m} {n} {k} A ZEROES " + SCRATCH + " INFO"
APPLY_Q = ":{side} :{t} {m} {n} {k} A ZEROES C " + SCRATCH + " INFO"
SYMMETRIC = ":{uplo} {n} *1 A &X 1 *{beta} &Y 1"
ESTIMATE = "*0 ZEROES ZEROES INFO"
ROUTINES = {
    "gemm": ("mnk", ":{t} :{u} {m} {n} {k} *1 A B *{beta} C"),
    "syrk": ("nk", ":{uplo} :{t} {n} {k} *1 A *{beta} C"),
    "herk": ("nk", ":{uplo} :{t} {n} {k} *1 A *{beta} C"),
    "trsm": ("mn", ":{side} :{uplo} :{t} :N {m} {n} *1 A B"),
    "getrf": ("mn", "{m} {n} A IPIV INFO"),
    "getrs": ("mn", ":{t} {m} {n} A IPIV B INFO"),
    "gesv": ("mn", "{m} {n} A IPIV B INFO"),
    "getri": ("n", "{n} A IPIV WORK {n} INFO"),
    "potrf": ("n", ":{uplo} {n} A INFO"),
    "potrs": ("mn", ":{uplo} " + SOLVE),
    "posv": ("mn", ":{uplo} " + SOLVE),
    "trtrs": ("mn", ":{uplo} :{t} :N " + SOLVE),
    "syev": ("n", IN_PLACE % "65536"),
    "heev": ("n", IN_PLACE % "65536 RWORK"),
    "syevd": ("n", IN_PLACE % f"{AMPLE} IWORK 65536"),
    "heevd": ("n", IN_PLACE % f"{AMPLE} RWORK {AMPLE} IWORK 65536"),
    "syevr": ("n", EIGEN % ""),
    "heevr": ("n", EIGEN % "RWORK 65536"),
    "syevx": ("n", SELECTED % ("", "A", "")),
    "heevx": ("n", SELECTED % ("", "A", "RWORK")),
    "sygv": ("n", GENERALISED % "65536"),
    "hegv": ("n", GENERALISED % "65536 RWORK"),
    "sygvd": ("n", GENERALISED % f"{AMPLE} IWORK 65536"),
    "hegvd": ("n", GENERALISED % f"{AMPLE} RWORK {AMPLE} IWORK 65536"),
    "sygvx": ("n", SELECTED % ("1", "A B", "")),
    "hegvx": ("n", SELECTED % ("1", "A B", "RWORK")),
    "geqrf": ("mn", "{m} {n} A ZEROES " + SCRATCH + " INFO"),
    "orgqr": ("mnk", FORM_Q),
    "ungqr": ("mnk", FORM_Q),
    "ormqr": ("mnk", APPLY_Q),
    "unmqr": ("mnk", APPLY_Q),
    "gels": ("mnk", ":{t} {m} {n} {k} A B " + SCRATCH + " INFO"),
    "gelsd": ("mnk", "{m} {n} {k} A B VALUES *0 0 " + SCRATCH + " [ZEROES] ZEROES INFO"),
    "gesdd": ("mn", ":S {m} {n} A VALUES U V " + SCRATCH + " [ZEROES] IWORK INFO"),
    "gesvd": ("mn", ":S :S {m} {n} A VALUES U V " + SCRATCH + " [ZEROES] INFO"),
    "qrdc2": ("mn", "X {m} {n} *1e-7 0 ZEROES ZEROES ZEROES"),
    "qrls": ("mnk", "&X {m} {n} &Y {k} *1e-7 &B &R &Q 0 ZEROES ZEROES ZEROES"),
    "gemv": ("mn", ":{t} {m} {n} *1 A &X 1 *{beta} &Y 1"),
    "symv": ("n", SYMMETRIC),
    "hemv": ("n", SYMMETRIC),
    "symm": ("mn", ":{side} :{uplo} {m} {n} *1 A B *{beta} C"),
    "hemm": ("mn", ":{side} :{uplo} {m} {n} *1 A B *{beta} C"),
    "trmm": ("mn", ":{side} :{uplo} :{t} :N {m} {n} *1 A B"),
    "syr2k": ("nk", ":{uplo} :{t} {n} {k} *1 A B *{beta} C"),
    "her2k": ("nk", ":{uplo} :{t} {n} {k} *1 A B *{beta} C"),
    "trtri": ("n", ":{uplo} :N {n} A INFO"),
    "potri": ("n", ":{uplo} {n} A INFO"),
    "gecon": ("n", ":O {n} A *1 " + ESTIMATE),
    "pocon": ("n", ":{uplo} {n} A *1 " + ESTIMATE),
    "trcon": ("n", ":O :{uplo} :N {n} A " + ESTIMATE),
    **{start + "trf": ("n", ":{uplo} {n} A IPIV WORK 65536 INFO") for start in ("sy", "he")},
    **{start + "trs": ("mn", ":{uplo} {m} {n} A IPIV B INFO") for start in ("sy", "he")},
    **{start + "sv": ("mn", ":{uplo} {m} {n} A IPIV B WORK 65536 INFO") for start in ("sy", "he")},
    **{start + "con": ("n", ":{uplo} {n} A IPIV *1 *0 ZEROES ZEROES INFO") for start in ("sy", "he")},
    "geqp3": ("mn", "{m} {n} A ZEROES ZEROES " + SCRATCH + " [ZEROES] INFO"),
    "gelsy": ("mnk", "{m} {n} {k} A B ZEROES *0 0 " + SCRATCH + " [ZEROES] INFO"),
    "gelss": ("mnk", "{m} {n} {k} A B VALUES *0 0 " + SCRATCH + " [ZEROES] INFO"),
    "matmul": ("mnk", "@C {t}A {u}B NULL NULL NULL"),
}
# Any other routine has all four.
PRECISIONS = {
    **{name: "cz" for name in ROUTINES if name.startswith(("he", "un"))},
    **{name: "sd" for name in ROUTINES if name.startswith(("syev", "sygv", "symv", "or"))},
    **{name: "d" for name in ROUTINES if name.startswith("qr")},
}
R_BYTES = 8 * MIB  # what R's library adds to the program
STREAMING = ("gemv", "symv", "hemv", "gecon", "pocon", "trcon", "sycon", "hecon")  # these write nothing to disk
# These run several loops, and the BLAS's buffers grow from one to the next. That matters at such small
# limits, so their blocks get a width that does not depend on it.
BUFFERED = ("syevx", "heevx", "sygv", "hegv", "gesdd", "gesvd", "qrls")
# A matrix for these is long and thin, since they keep a square of its shorter side.
THIN = ("geqp3", "gelsy", "gelss", "gelsd", "gesdd", "gesvd")


@dataclass
class Call:
    precision: str
    name: str
    sizes: tuple
    options: dict
    flags: dict = field(default_factory=dict)
    threads: int = 2

    def values(self):
        usual = {"t": "N", "u": "N", "uplo": "L", "side": "L", "beta": 0}
        return {**usual, **self.flags, **dict(zip(ROUTINES[self.name][0], self.sizes))}

    def plan(self, held_bytes, promised_bytes=0):
        form, values = ROUTINES[self.name][1], self.values()
        given = {
            **self.options,
            "transpose": "".join(values[x] for x in "tu" if f"{{{x}}}" in form),
            **{x: values[x] for x in ("uplo", "side") if f"{{{x}}}" in form},
            "threads": self.threads,
            "held": f"{held_bytes + R_BYTES * self.name.startswith('qr')}B",
            "promised": f"{promised_bytes}B",
        }
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value]
        flags += ["--accumulate"] if "{beta}" in form and values["beta"] else []
        words = ["plan", "--json", "--headroom=64G", *flags, self.precision + self.name]
        return json.loads(run([COMMAND, *words, *self.sizes]).stdout)

    def command(self, operands):
        """The routine checks the leading dimensions, and the stats give the operands' size."""
        values, symbol = self.values(), f"{self.precision}{self.name}_"
        if self.name == "matmul":
            values.update({x: "@" if values[x] == "N" else "^" for x in "tu"})
            kind = {"s": "r4", "d": "r8", "c": "c4", "z": "c8"}[self.precision]
            symbol = f"_gfortran_matmul_{kind}"
        rows = {operand["name"]: operand["rows"] for operand in operands}
        words = [f"{o['name']}={o['rows']}x{o['columns']}" for o in operands]
        for word in ROUTINES[self.name][1].format(**values).split():
            if not word.startswith("[") or self.precision in "cz":
                words += [word, rows[word]] if word in rows else [word.strip("&[]")]
        libraries = [*LIBRARIES["openblas"].link_flags(), "-lgfortran"]
        binary = program("blas/any_call.c", *libraries, *[R_LIBRARY] * self.name.startswith("qr"))
        return [binary, symbol, self.precision, int(self.name in ("getrf", "gesv")), *words]


def placements(plan):
    return [(operand["placement"], operand["swapped"]) for operand in plan["operands"]]


def draw_call(rng, name, options, matrix_mib):
    precision = rng.choice(PRECISIONS.get(name, "sdcz"))
    side = (matrix_mib * MIB / ELEMENT_BYTES[precision]) ** 0.5
    sizes = [int(side * rng.uniform(0.7, 1.1)) for _ in ROUTINES[name][0]]
    if len(sizes) > 1 and rng.random() < 0.4:
        sizes[rng.randrange(len(sizes))] = rng.choice([3, 40, 300])
    if name == "matmul":  # the library is slow with a transposed argument
        sizes[2] = min(sizes[2], 300)
    if name in THIN or (name.startswith(("geq", "gel", "qr")) and rng.random() < 0.7):
        sizes[:2] = rng.sample([int(side * 5), int(side / 5)], 2)
        sizes[2:] = [rng.choice([1, 30]) for _ in sizes[2:]]
    if name in ("orgqr", "ungqr"):
        sizes.sort(reverse=True)
    if name in ("ormqr", "unmqr"):
        sizes[2] = min(sizes)
    is_conjugated = name in ("herk", "her2k", "unmqr", "gels") and precision in "cz"
    transposed = "C" if is_conjugated else "T"
    flags = {x: rng.choice("N" + transposed) for x in "tu"}
    flags.update(uplo=rng.choice("UL"), side=rng.choice("LR"), beta=rng.choice([0, 2]))
    options = {
        **options,
        "block_columns": rng.choice([None, None, None, 100, 333]),
        "guard": rng.choice([None, None, None, "relaxed", "strict", "3M"]),
        "threshold": rng.choice([None, None, "64K", "8M"]),
        "pause": rng.choice([None, None, "off"]),
    }
    if name.startswith(BUFFERED):
        options["block_columns"] = 64
    if name.startswith("qr"):
        options["limit"] = f"{int(options['limit'][:-1]) + R_BYTES // MIB}M"
    return Call(precision, name, tuple(sizes), options, flags, rng.choice([1, 2]))


def capped(rng):
    limit, cap = rng.choice(["32M", "40M"]), rng.choice(["5M", "9M", "12M", "16M"])
    return {"limit": limit, "workspace_cap": cap}, rng.randint(8, 28)


def limited(rng):
    return {"limit": rng.choice(["24M", "32M", "48M"])}, 44


def swapping(rng):
    """Each matrix could be resident, but not all of them."""
    return {"limit": rng.choice(["40M", "48M"])}, rng.randint(18, 26)


# How to draw the options and a matrix's size, and what the plan has to be like.
KINDS = {
    "staged": (capped, lambda plan: plan["written_bytes"]),
    "whole": (capped, lambda plan: plan["whole"]),
    "any": (capped, lambda _: True),
    "limited": (limited, lambda plan: plan["written_bytes"] and plan["spilled_bytes"]),
    "streamed": (limited, lambda plan: not plan["whole"] and plan["spilled_bytes"]),
    "swapped": (swapping, lambda plan: ("spill", True) in placements(plan)),
}


def is_steady(call):
    """Each loop of a routine that has several is planned afresh, from a budget that has moved.

    So no plan can foresee such a call if a few hundred KiB decide its number of passes.
    """
    if not call.name.startswith(("syev", "heev")):
        return True
    reads = [call.plan(mib * MIB)["read_bytes"] for mib in (5, 8)]
    return reads[0] == pytest.approx(reads[1], 0.05)


def seeded_call(name, kind, seed):
    """One whose operands are placed alike whatever the program holds when it allocates them."""
    rng = random.Random(f"{name} {kind} {seed}")
    draw, is_wanted = KINDS[kind]
    for _ in range(500):
        call = draw_call(rng, name, *draw(rng))
        plan = call.plan(8 * MIB)
        if plan["unmet_bytes"]:  # it would thrash; test_eigen.py has a small one
            continue
        is_placed_alike = is_wanted(plan) and placements(plan) == placements(call.plan(2 * MIB))
        if is_placed_alike and is_steady(call):
            return call
    pytest.fail(f"no call of {name} is {kind}")


def run_on_a_fresh_reading(shim, call, operands):
    """The shim reuses a reading of its memory for 50 ms, or up to a second on a busy machine.

    An old one shows the operands as promised, where plan takes them to be filled.
    """
    for pause_ms in (60, 1100):
        env = {"OPENBLAS_NUM_THREADS": call.threads, "PAUSE_MS": pause_ms}
        result = shim(call.command(operands), env=env, verbose=1, **call.options)
        (dispatch,) = result.stats["threads"][0]["dispatches"]
        if dispatch.get("plan", {}).get("promised_bytes", 0) < MIB / 16:
            break
    return result, dispatch


def plan_for_the_process(call, detail):
    """The stats give what was held during the call, and plan takes what was held before it.

    The difference is the heap's operands, or what the swap leaves resident of them. It depends a
    little on the answer, so that is found in a few rounds.
    """
    held_bytes = 4 * MIB
    for _ in range(12):
        plan = call.plan(held_bytes, detail["promised_bytes"])
        if plan["held_bytes"] == detail["held_bytes"]:
            break
        held_bytes += detail["held_bytes"] - plan["held_bytes"]
        assert MIB <= held_bytes <= 8 * MIB, f"the program is not that size: {call}"
    return plan


def reads_of(plan):
    return plan["read_bytes"] - plan["pinned_bytes"] - plan["paged_bytes"]


def budget_fell(result):
    """By more than a later block may borrow. Plan forecasts a call whose budget is steady."""
    mibs = [float(x) for x in re.findall(r"a block of .*\n +memory +([\d.]+) MiB usable", result.stderr)]
    return any(later < mibs[0] - 1 for later in mibs[1:])


def check_agreement(shim, call, may_narrow=False, may_repeat=True):
    """Plans again with the memory that the run held, compares the two, and returns that plan.

    If `may_narrow`, the process may grow during the call. Its reads then have to lie between those
    of the plans for its first block's budget and for its tightest one.
    """
    operands = call.plan(4 * MIB)["operands"]
    result, real = run_on_a_fresh_reading(shim, call, operands)
    assert real["operand_bytes"] == sum(operand["bytes"] for operand in operands)
    if "plan" not in real:
        plan = call.plan(4 * MIB)
        assert plan["whole"] and real["outcome"] in ("small", "guard_off")
        return plan
    # The stats give the block that was furthest over its budget, and plan gives the first.
    first_held = re.findall(r"The process holds (\d+) bytes", result.stderr)[:1]
    detail = {**real["plan"], **{"held_bytes": int(held) for held in first_held}}
    plan = plan_for_the_process(call, detail)
    assert plan["spilled_bytes"] == detail["spilled_operand_bytes"], call
    assert plan["whole"] == (real["outcome"] != "blocked"), call
    if not plan["whole"]:
        tiling = tiling_of(result)
        assert {name: plan[name] for name in tiling} == tiling, call
    read_bytes = reads_of(plan)
    if may_narrow and real["plan"]["held_bytes"] > detail["held_bytes"]:
        most_bytes = reads_of(plan_for_the_process(call, real["plan"]))
        read_bytes = max(read_bytes, min(detail["read_bytes"], most_bytes))
    written_bytes = plan["written_bytes"] - plan["paged_bytes"]
    # Plan takes a condition estimate to make five solves, but their number depends on the matrix.
    scales = [solves / 5 for solves in range(4, 12)] if call.name.endswith("con") else [1]
    read_bytes = min((read_bytes * x for x in scales), key=lambda x: abs(x - detail["read_bytes"]))
    if may_repeat and detail["read_bytes"] > 1.1 * read_bytes and budget_fell(result):
        return check_agreement(shim, call, may_narrow, may_repeat=False)
    assert read_bytes == pytest.approx(detail["read_bytes"], 0.1), (call, result.stderr)
    assert written_bytes == pytest.approx(detail["written_bytes"], 0.1), call
    return plan


def test_every_routine_that_plan_lists_is_drawn():
    listed = re.findall(r"(?m)^  ([sdcz]+) +(\w+) [MN]", run([COMMAND, "plan", "--help"]).stdout)
    assert listed == [(PRECISIONS.get(name, "sdcz"), name) for name in ROUTINES]


DRAWS = [("staged", 1), ("staged", 2), ("staged", 3), ("whole", 1), ("any", 1), ("limited", 1)]
# These have one matrix. If that is too large for the heap, its triangle is too large for the caps.
NEVER_STAGED = [("syev", "staged"), ("heev", "staged")]
# The routines from syevx on are slower, and share most of their loops with those before them.
FEW_DRAWS = [("limited", 1)]


def draws_of(name):
    names = list(ROUTINES)
    if name in STREAMING:
        return [("streamed", 1), ("any", 1)]
    return DRAWS if names.index(name) < names.index("syevx") or name == "matmul" else FEW_DRAWS


@pytest.mark.parametrize(
    "name, kind, seed",
    [
        (name, *draw)
        for name in ROUTINES
        for draw in draws_of(name)
        if (name, draw[0]) not in NEVER_STAGED
    ],
)
def test_seeded_calls(shim, name, kind, seed):
    check_agreement(shim, seeded_call(name, kind, seed))


@pytest.mark.parametrize("name", "gemm syrk herk trsm getrs gesv potrs posv trtrs".split())
def test_seeded_calls_on_swapped_operands(shim, name):
    call = seeded_call(name, "swapped", 1)
    plan = check_agreement(shim, call, may_narrow=True)
    assert ("spill", True) in placements(plan)


@pytest.mark.parametrize("kind, seed", [("staged", 4), ("limited", 2), ("limited", 3)])
@pytest.mark.parametrize("name", ["gemm", "syrk", "herk", "matmul"])
def test_seeded_products_on_seeded_disks(shim, spill_dir, tmp_path, name, kind, seed):
    """The profile is for three threads, so only its disk applies."""
    rng = random.Random(f"disk {name} {kind} {seed}")
    disk = {
        "folder": str(spill_dir),
        "read_bytes_per_second": int(10 ** rng.uniform(7, 10)),
        "write_bytes_per_second": int(10 ** rng.uniform(7, 10)),
        "request_ns": int(10 ** rng.uniform(4, 6)),
    }
    sample = json.loads((ROOT / "tests/samples/profile-1.json").read_text())
    (tmp_path / "host.json").write_text(json.dumps({**sample, "threads": 3, "disks": [disk]}))
    call = seeded_call(name, kind, seed)
    call.options.update(profile=tmp_path / "host.json", dirs=spill_dir)
    check_agreement(shim, call)


@pytest.mark.parametrize(
    "call, whole",
    [
        (Call("d", "getrs", (500, 20000), {"workspace_cap": "16M"}), True),
        (Call("d", "gemm", (64, 40000, 256), {"workspace_cap": "16M"}), False),
        (Call("d", "gemm", (64, 6000, 256), {"workspace_cap": "8M"}), False),
        (Call("d", "gemm", (64, 3000, 256), {"workspace_cap": "8M"}), True),
        (Call("d", "potrf", (300,), {"block_columns": 7}), False),
        (Call("d", "potrf", (300,), {"block_columns": 7, "guard": "off"}), True),
        (Call("d", "gemm", (99, 99, 99), {"workspace_cap": "4K"}), True),
    ],
    ids=["solve", "wide", "saves enough", "saves little", "asked", "guard off", "small"],
)
def test_calls_on_the_heap(shim, call, whole):
    assert check_agreement(shim, call)["whole"] == whole


@pytest.mark.parametrize(
    "name, sizes, columns",
    [("gemm", (1100, 1500, 60), 7), ("syrk", (1200, 60), 6), ("getrf", (1150, 1100), 4)],
)
def test_loops_that_a_dry_run_shortens(shim, name, sizes, columns):
    options = {"limit": "24M", "workspace_cap": "8M", "block_columns": columns}
    plan = check_agreement(shim, Call("z", name, sizes, options))
    assert plan["written_bytes"] > 0 and plan["blocks"] >= 200
