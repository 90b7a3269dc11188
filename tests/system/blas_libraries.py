"""The BLAS libraries that the tests run over. None is chosen through the system's alternatives."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import SYSTEM_LIBRARIES, cached, require, run

LEVEL_3 = [p + name for p in "sdcz" for name in ("gemm", "syrk", "trsm")] + ["cherk", "zherk"]
SOLVERS = ("getrf", "getrs", "gesv", "getri", "potrf", "potrs", "posv", "trtrs")
LAPACK = [p + name for p in "sdcz" for name in SOLVERS]
EIGEN = [
    start + end
    for start in ("ssy", "dsy", "che", "zhe")
    for end in ("ev", "evd", "evr", "evx", "gv", "gvd", "gvx")
]


def in_each_precision(names):
    """A name such as "orgqr/ungqr" is the real one and the complex one. Either may be missing."""
    pairs = [(name.split("/") * 2)[:2] for name in names.split()]
    return [p + pair[p in "cz"] for p in "sdcz" for pair in pairs if pair[p in "cz"]]


QR = in_each_precision("geqrf orgqr/ungqr ormqr/unmqr gels gelsd geqp3 gelsy gelss")
INDEFINITE = in_each_precision("sytrf sytrs sysv sycon /hetrf /hetrs /hesv /hecon")
SVD = in_each_precision("gesdd gesvd")
LEVEL_2 = in_each_precision("gemv symv/hemv")
MORE_LEVEL_3 = in_each_precision("symm /hemm trmm syr2k /her2k")
AFTER_FACTORS = in_each_precision("trtri potri gecon pocon trcon")
LINPACK = ["dqrdc2", "dqrls"]
# What the property program runs for each value of FAMILY, beside its products and solvers.
FAMILIES = {
    "eigen": EIGEN,
    "orthogonal": QR + SVD,
    "companions": LEVEL_2 + MORE_LEVEL_3 + AFTER_FACTORS,
    "indefinite": INDEFINITE,
}
R_LIBRARY = Path("/usr/lib/R/lib/libR.so")


@dataclass(frozen=True)
class Library:
    files: tuple  # under SYSTEM_LIBRARIES; a static archive is renamed into a shared library
    wide: bool = False  # 64-bit integers
    prefix: str = ""
    suffix: str = ""

    def paths(self):
        paths = [SYSTEM_LIBRARIES / file for file in self.files]
        require(*paths)
        return [self.renamed(path) if path.suffix == ".a" else path for path in paths]

    def search_path(self):
        return ":".join(str(path.parent) for path in self.paths())

    def link_flags(self):
        """An old-style run path, which also holds for the libraries' own dependencies."""
        run_path = f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,{self.search_path()}"
        return [run_path, *self.paths()]

    def variables(self):
        return {"BLAS_PREFIX": self.prefix, "BLAS_SUFFIX": self.suffix}

    def renamed(self, archive):
        """OpenBLAS with its public names decorated, as in numpy's and scipy's wheels."""
        name = f"lib{self.prefix}openblas{self.suffix}.so"

        def make(output):
            merged, names = output.with_name("merged.o"), output.with_name("names")
            run(["ld", "-r", "--whole-archive", archive, "-o", merged], timeout=600)
            symbols = run(["nm", "--defined-only", "-gj", merged]).stdout.split()
            public = [s for s in symbols if re.fullmatch(r"[a-z0-9]+_|(cblas|openblas)_\w+", s)]
            names.write_text("".join(f"{s} {self.prefix}{s}{self.suffix}\n" for s in public))
            run(["objcopy", f"--redefine-syms={names}", merged], timeout=600)
            link = ["gfortran", "-shared", "-pthread", f"-Wl,-soname,{name}", merged, "-o", output]
            run(link, timeout=600)
            merged.unlink()

        return cached(name, self, [archive, Path(__file__)], make)


LIBRARIES = {
    "openblas": Library(("openblas-pthread/libopenblas.so.0",)),
    "openblas-openmp": Library(("openblas-openmp/libopenblas.so.0",)),
    "blis": Library(("lapack/liblapack.so.3", "blis-pthread/libblas.so.3")),
    "reference": Library(("lapack/liblapack.so.3", "blas/libblas.so.3")),
    "openblas64": Library(("openblas64-pthread/libopenblas64.so.0",), True),
    "renamed-64_": Library(("openblas64-pthread/libopenblas64.a",), True, "", "64_"),
    "renamed-scipy-64_": Library(("openblas64-pthread/libopenblas64.a",), True, "scipy_", "64_"),
    "renamed-scipy": Library(("openblas-pthread/libopenblas.a",), False, "scipy_"),
}


def blocked_calls(stats, routine):
    return stats["routines"].get(routine, {}).get("blocked_calls", 0)


def tiling_of(result):
    """How a run with verbose=1 cut its first blocked call, in the names that spillway plan uses."""
    line = r"tiles of (\d+) rows and (\d+) columns, panels (\d+) deep, slicing (\w+)\."
    rows, columns, depth, slicing = re.findall(line, result.stderr)[0]
    sizes = {"tile_rows": int(rows), "block_columns": int(columns), "panel_depth": int(depth)}
    return {**sizes, "slicing": slicing}


def never_blocked(stats, routines):
    return [routine for routine in routines if not blocked_calls(stats, routine)]
