"""Calls LAPACK and the BLAS on awkward matrices in every precision, and saves all the results.

usage: awkward.py FAMILY FILE
"""

import pickle
import sys

import numpy
from scipy.linalg import blas, lapack

N = 48
TYPES = {"s": numpy.float32, "d": numpy.float64, "c": numpy.complex64, "z": numpy.complex128}
HERMITIAN = {"s": "sy", "d": "sy", "c": "he", "z": "he"}


def random(p, rows=N, columns=N, seed=1):
    parts = numpy.random.default_rng(seed).standard_normal((2, rows, columns))
    return (parts[0] + 1j * parts[1] if p in "cz" else parts[0]).astype(TYPES[p], order="F")


def grades(p):
    """Falling by far more than the precision resolves."""
    return numpy.logspace(0, -12 if p in "sc" else -36, N)


def routine(p, name):
    name = p + name.replace("SY", HERMITIAN[p]).replace("OR", "un" if p in "cz" else "or")
    return getattr(lapack, name, None) or getattr(blas, name)


def singular(p):
    falling = grades(p)
    bidiagonal = numpy.diag(falling) + numpy.diag(falling[1:], 1)
    projector = numpy.diag(numpy.arange(N) % 3 == 0)
    matrices = {
        "bidiagonal": bidiagonal,
        "rising": bidiagonal[::-1, ::-1].T,
        "columns": random(p) * falling,
        "tall": random(p, N + 9) * falling,
        "very tall": random(p, 3 * N) * falling,
        "wide": (random(p, N + 9) * falling).T,
        "projector": projector,
        "zero columns": random(p) * (numpy.arange(N) < 30),
    }
    for name, a in matrices.items():
        a = a.astype(TYPES[p])
        for driver in ("gesvd", "gesdd"):
            u, s, vt, info = routine(p, driver)(a, full_matrices=0)
            assert info == 0 and abs(u * s @ vt - a).max() < 100 * N * numpy.finfo(a.dtype).eps
            if driver == "gesvd":  # a projector's vectors are not unique
                vectors = () if name == "projector" else (u[:, s > 0], vt[s > 0].T)
                yield f"{driver} {name}", (s, *vectors)
            yield f"{driver} {name}, values", (routine(p, driver)(a, compute_uv=0)[1],)


def eigen(p):
    root = numpy.sqrt(grades(p))
    signs = (-1) ** numpy.arange(N)
    dense = random(p) + random(p).conj().T
    beside = numpy.diag(0.3 * root[1:] * root[:-1], 1)
    tridiagonal = numpy.diag(signs * root**2) + beside + beside.T
    matrices = {
        "falling": (tridiagonal, 1),
        "rising": (tridiagonal[::-1, ::-1], 0),
        "dense": ((dense / 20 + numpy.diag(signs)) * numpy.outer(root, root), 1),
    }
    for name, (a, lower) in matrices.items():
        a = a.astype(TYPES[p])
        b = numpy.diag(1 + numpy.arange(N) / N).astype(a.dtype)
        for driver in ("SYev", "SYevx"):
            yield f"{driver} {name}", routine(p, driver)(a, lower=lower)[:2]
        for driver in ("SYev", "SYevd", "SYevr", "SYevx"):
            values = routine(p, driver)(a, compute_v=0, lower=lower)[0]
            yield f"{driver} {name}, values", (values,)
        for driver in ("SYgv", "SYgvx"):
            yield f"{driver} {name}", routine(p, driver)(a, b, uplo="UL"[lower])[:2]


def fitting(p):
    for rows in (N, N + 9, 3 * N):
        a, b = (random(p, rows) * grades(p)).astype(TYPES[p]), random(p, rows, 1, seed=2)
        yield f"gels of {rows} rows", (routine(p, "gels")(a, b)[1][:N],)
        mixed = numpy.random.default_rng(4).permutation(N)
        qr, pivots = routine(p, "geqp3")(a[:, mixed])[:2]
        yield f"geqp3 of {rows} rows", (numpy.array([*abs(qr.diagonal()), *mixed[pivots - 1] + 1]),)
        yield f"gelss of {rows} rows", (routine(p, "gelss")(a, b)[2],)
        a = random(p, rows, 30) @ random(p, 30, N, seed=3)
        for name, matrix in (("tall", a), ("wide", a.T)):
            sizes = routine(p, "gelsd_lwork")(*matrix.shape, 1)[:-1]
            sizes = (int(size.real) for size in sizes)
            x, s, rank, _ = routine(p, "gelsd")(matrix, b, *sizes, cond=1e-4)
            norm = numpy.linalg.norm(x[: matrix.shape[1]])
            yield f"gelsd, {name} with {rows}", (numpy.array([rank, norm, *s[:rank]]),)
        _, x, _, rank, _ = routine(p, "gelsy")(a, b, numpy.zeros(N, "i"), 1e-4, 99 * N)
        yield f"gelsy with {rows}", (numpy.array([rank, numpy.linalg.norm(x[:N])]),)
        a, x = random(p, rows), random(p, N, 1, seed=5)
        a[1, :2] = a[0, :2]
        a[:2] *= numpy.finfo(a.dtype).eps ** -0.75
        found = routine(p, "gelsy")(a, a @ x, numpy.zeros(N, "i"), 0, 99 * N)[1][:N]
        yield f"gelsy, weighted with {rows}", (numpy.array([1 + abs(found - x).max()]),)


def calls_on(p, a):
    """Each gives arrays in which every entry has a meaning."""
    b, other = random(p, seed=2), random(p, seed=3)
    nans = numpy.full_like(b, numpy.nan)
    qr, tau = routine(p, "geqrf")(a)[:2]
    yield "geqrf", (qr, tau)
    trivial = routine(p, "geqrf")(numpy.triu(b.real).astype(b.dtype))[:2]
    for side in "LR":
        yield f"ORmqr {side}", routine(p, "ORmqr")(side, "N", *trivial, a, 64 * N)[:1]
    yield "ORgqr", routine(p, "ORgqr")(qr, tau)[:1]
    yield "gemm", (routine(p, "gemm")(1, a, b, 0, nans),)
    yield "gemm by zero", (routine(p, "gemm")(1, b, other, 0, a),)
    yield "gemv", (routine(p, "gemv")(1, a, b[:, 0], 0, nans[:, 0]),)
    yield "symm", (routine(p, "symm")(1, a, b, 0, nans),)
    yield "syrk", (numpy.triu(routine(p, "syrk")(1, a, 0, nans)),)
    yield "syr2k", (numpy.triu(routine(p, "syr2k")(1, a, b, 0, nans)),)
    for name in ("trmm", "trsm"):
        yield name, (routine(p, name)(1, a, b),)
        yield f"{name} of it", (routine(p, name)(1, b + N * numpy.eye(N), a),)
    yield "getrf", routine(p, "getrf")(a)[::2]
    yield "sysv", routine(p, "sysv")(a, b)[2:]
    yield "gesv", routine(p, "gesv")(a, b)[2:]
    yield "getri", routine(p, "getri")(a, numpy.arange(N))
    for name in ("potrf", "trtri", "potri"):
        result, info = routine(p, name)(a)
        yield name, (info,) if info else (result, info)
    if numpy.isfinite(a).all():
        yield "gels", routine(p, "gels")(a, a @ b)[1:]
        yield "gesvd", routine(p, "gesvd")(a)[1::2]
        yield "gesdd", routine(p, "gesdd")(a)[1::2]
        for driver in ("SYev", "SYevd", "SYevr", "SYevx"):
            yield driver, routine(p, driver)(a)[:1]


def extreme(p):
    limits = numpy.finfo(TYPES[p])
    dense = random(p) / N + numpy.eye(N)
    numpy.fill_diagonal(dense, dense.diagonal().real)
    matrices = {"huge": dense * (limits.max / 1e4), "tiny": dense * (limits.tiny * 1e4)}
    for value in (numpy.inf, numpy.nan):
        for name, a in (("dense", dense), ("triangle", numpy.triu(dense))):
            for place in ((3, 29), (20, 20)):
                matrices[f"{value} at {place} of {name}"] = spoilt = a.copy()
                spoilt[place] = value
    for name, a in matrices.items():
        for call, results in calls_on(p, a.astype(TYPES[p], order="F")):
            yield f"{call} {name}", results


numpy.seterr(all="ignore")
family = {"singular": singular, "eigen": eigen, "fitting": fitting, "extreme": extreme}[sys.argv[1]]
with open(sys.argv[2], "wb") as file:
    pickle.dump({f"{p} {name}": results for p in TYPES for name, results in family(p)}, file)
