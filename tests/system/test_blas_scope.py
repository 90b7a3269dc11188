"""Among plugins and symbol versions, a call reaches what the loader would have bound it to."""

import shutil

import pytest

from harness import cached, program, run
from test_blas_lookup import mock, plugin

SHARED = ("-shared", "-fPIC", "-Wl,--no-as-needed")
MATMUL = "_gfortran_matmul_r8"


def bundle(*libraries, name="bundle.so"):
    return program("blas/bundle.c", *SHARED, *libraries, name=name)


@pytest.fixture
def reached(shim):
    """Runs the steps of loads.c plainly and under the shim, and names the mocks that both reach."""

    def compare(*steps, linked=(), env=None):
        words = [word for step in steps for word in step]
        command = [program("blas/loads.c", "-Wl,--no-as-needed", *linked), *words]
        plain = run(command, env=env).stdout
        assert shim(command, env=env).stdout == plain
        return [line.split()[0] for line in plain.splitlines()]

    return compare


@pytest.mark.parametrize("how", ["now", "lazy"])
def test_a_dependency_gets_its_plugins_library(reached, how):
    user = plugin(mock("own"))
    assert reached(("open", how, bundle(mock("fast"), user)), ("run", 0)) == ["fast"]


def test_a_plugins_scope_is_searched_breadth_first(reached):
    root = bundle(bundle(mock("deep")), bundle(bundle(plugin(mock("own")))), mock("shallow"))
    assert reached(("open", "now", root), ("run", 0)) == ["shallow"]


@pytest.mark.parametrize("how", ["now", "lazy"])
def test_a_shared_dependency_stays_with_the_plugin_that_brought_it_in(reached, how):
    user = plugin(mock("own"))
    one, two = bundle(mock("one"), user), bundle(mock("two"), user)
    assert reached(("open", how, one), ("open", how, two), ("run", 1)) == ["one"]


def test_a_lazy_dependency_can_take_a_library_from_a_later_plugin(reached):
    stranger, first, later = mock("stranger"), bundle(plugin()), bundle(plugin(), mock("later"))
    opened = [("open", "lazy", library) for library in (stranger, first, later)]
    assert reached(*opened, ("run", 1)) == ["later"]


@pytest.mark.parametrize("how, wanted", [("now", "one"), ("lazy", "own")])
def test_the_plugin_that_brought_a_dependency_in_is_closed(reached, how, wanted):
    user = plugin(mock("own"))
    one, two = bundle(mock("one"), user), bundle(mock("two"), user)
    assert reached(("open", how, one), ("open", how, two), ("close", 0), ("run", 1)) == [wanted]


def test_a_closed_library_lasts_as_long_as_what_is_bound_to_it(reached):
    blas = mock("global")
    start = [("open", "now global", blas), ("open", "now", plugin()), ("close", 0)]
    assert reached(*start, ("run", 1)) == ["global"]
    assert reached(*start, ("close", 1), ("gone", blas)) == []


@pytest.mark.parametrize("opener", ["open", "aside"])
@pytest.mark.parametrize(
    "how, flags, env, wanted",
    [
        ("lazy", [], {}, "global"),
        ("now", [], {}, "own"),
        ("lazy", ["-Wl,-z,now"], {}, "own"),
        ("lazy", ["-fno-plt"], {}, "own"),
        ("lazy", [], {"LD_BIND_NOW": 1}, "own"),
    ],
)
def test_a_later_global_library_serves_only_lazy_calls(reached, opener, how, flags, env, wanted):
    steps = [(opener, how, plugin(mock("own"), *flags)), (opener, "now global", mock("global"))]
    assert reached(*steps, ("run", 0), env=env) == [wanted]


def test_a_lazy_call_is_bound_once(reached):
    steps = [("open", "lazy", plugin(mock("own"))), ("run", 0)]
    steps += [("open", "now global", mock("global")), ("open", "now", bundle()), ("close", 2)]
    assert reached(*steps, ("run", 0)) == ["own", "own"]


def test_a_library_counts_as_global_from_when_it_is_made_so(reached):
    early, late = plugin(mock("own"), name="early"), plugin(mock("own"), name="late")
    steps = [("open", "now", library) for library in (mock("one"), mock("two"), early)]
    steps += [("open", "now noload global", mock(name)) for name in ("two", "one")]
    assert reached(*steps, ("open", "now", late), ("run", 2), ("run", 5)) == ["own", "two"]


def test_a_failed_open_makes_nothing_global(reached):
    steps = [("fail", "now noload global", mock("other")), ("open", "now", mock("other"))]
    assert reached(*steps, ("open", "now", plugin(mock("own"))), ("run", 1)) == ["own"]


@pytest.mark.parametrize("own, wanted", [(["own"], "own"), ([], "global")])
def test_deep_binding_puts_the_plugins_scope_first(reached, own, wanted):
    steps = [("open", "now deep", plugin(*map(mock, own))), ("run", 0)]
    assert reached(*steps, linked=[mock("global")]) == [wanted]


def test_a_library_that_is_needed_under_another_name(reached, tmp_path):
    (tmp_path / "libalias.so").symlink_to(mock("fast"))
    root = bundle(f"-L{tmp_path}", "-lalias", f"-Wl,-rpath,{tmp_path}", plugin(mock("own")))
    assert reached(("open", "now", mock("fast")), ("open", "now", root), ("run", 1)) == ["fast"]


def test_two_libraries_with_one_file_name(reached, tmp_path):
    namesake = shutil.copy(mock("namesake"), tmp_path / "libfast.so")
    folder = mock("fast").parent
    root = bundle(f"-L{folder}", "-lfast", f"-Wl,-rpath,{folder}", plugin(mock("own")))
    assert reached(("open", "now", namesake), ("open", "now", root), ("run", 1)) == ["fast"]


@pytest.mark.parametrize("starved", [False, True])
def test_hundreds_of_libraries(reached, tmp_path, starved):
    copies = [shutil.copy(bundle(), tmp_path / f"lib{i}.so") for i in range(300)]
    root = bundle(plugin(mock("own")), *copies, mock("fast"))
    assert reached(("open", "now", root), ("starve",) * starved, ("run", 0)) == ["fast"]


@pytest.mark.parametrize("table", ["aliases", "openings", "bonds"])
def test_a_table_that_cannot_grow(shim, tmp_path, table):
    stingy = program("blas/stingy.c", *SHARED)
    needed = []
    if table == "aliases":
        for i in range(20):
            (tmp_path / f"libalias{i}.so").symlink_to(bundle())
            needed.append(bundle(f"-L{tmp_path}", f"-lalias{i}", f"-Wl,-rpath,{tmp_path}"))
    if table == "bonds":
        needed = [shutil.copy(plugin(), tmp_path / f"lib{i}.so") for i in range(70)]
    root = bundle(*needed, plugin(mock("own")), mock("fast"))
    steps = ["open", "now", stingy, "open", "now", bundle(), "run", 0]
    steps += ["open", "now", root, "close", 1, "run", 2, "close", 2]
    command = [program("blas/loads.c", "-Wl,--no-as-needed", stingy), *steps]
    env = {"FAILED_OPENS": 3 if table == "openings" else 0}
    result = shim(command, env=env)
    assert result.stdout == run(command, env=env).stdout and result.stdout.startswith("fast ")
    assert "mmap refused" in result.stderr


@pytest.mark.parametrize("kind", ["filter", "auxiliary"])
@pytest.mark.parametrize("how", ["linked", "global", "local"])
def test_a_filter_stands_for_the_library_that_it_names(reached, kind, how):
    stub = program("blas/mock.c", *SHARED, f"-Wl,--{kind}={mock('real')}")
    steps = [("open", "now global", stub if how == "global" else bundle())]
    steps += [("open", "now", plugin(stub if how == "local" else mock("own"))), ("run", 1)]
    assert reached(*steps, linked=[stub] * (how == "linked")) == ["real"]


def constructor(*libraries):
    return program("blas/constructor.c", *SHARED, "-D_GNU_SOURCE", *libraries)


def test_a_library_does_not_inherit_the_place_of_one_that_left(reached):
    early = bundle(bundle(bundle(bundle())))
    steps = [("open", "now", early), ("close", 0), ("close", 0), ("gone", early)]
    steps += [("open", "now", mock("stranger")), ("open", "now", plugin(mock("own"))), ("run", 2)]
    assert reached(*steps, linked=[constructor()], env={"UNSEEN": early}) == ["own"]


@pytest.mark.parametrize("versioned", [False, True])
def test_a_bound_call_does_not_wait_for_another_threads_dlopen(shim, tmp_path, versioned):
    blas = provider("new", "dgemm_", "NEW") if versioned else mock("own")
    user = caller("dgemm_", blas) if versioned else plugin(blas)
    (tmp_path / "libalias.so").symlink_to(blas)
    waiter = constructor(f"-L{tmp_path}", "-lalias", f"-Wl,-rpath,{tmp_path}")
    host = program("blas/loads.c", "-Wl,--no-as-needed", *[blas] * versioned)
    command = [host, "open", "now", user, "run", 0, "open", "now", waiter]
    env = {"AWAITED": user}
    assert shim(command, env=env, timeout=10).stdout == run(command, env=env).stdout


def test_a_thread_with_the_smallest_stack_closes_a_plugin(shim, tmp_path):
    (tmp_path / "libalias.so").symlink_to(mock("fast"))
    aliased = bundle(f"-L{tmp_path}", "-lalias", f"-Wl,-rpath,{tmp_path}")
    command = [program("blas/cramped.c"), bundle(mock("fast"), plugin(mock("own")), aliased)]
    assert shim(command).stdout == run(command).stdout


def test_libraries_with_long_paths(reached, tmp_path):
    folder = tmp_path.joinpath(*["f" * 200] * 4)
    folder.mkdir(parents=True)
    blas, alias = shutil.copy(mock("global"), folder), folder / "libalias.so"
    alias.symlink_to(blas)
    steps = [("open", "now", blas), ("open", "now global", alias)]
    steps += [("open", "now", plugin(mock("own"))), ("close", 0), ("close", 1), ("run", 2)]
    assert reached(*steps) == ["global"]


def test_threads_that_open_and_close_plugins_at_once(shim):
    names = ["one", "two", "three", "four"]
    roots = [bundle(mock(name), plugin(mock("own"), name=name)) for name in names]
    lines = shim([program("blas/churn.c"), *roots]).stdout.splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(names * 200)


def provider(name, routine, *versions, flags=(), soname=None):
    """A library in which the routine has the last of the versions, if there are any."""
    nodes = "".join(f"{version} {{ }};" for version in versions[:-1])
    nodes += f"{versions[-1]} {{ {routine}; }};" if versions else "{ *; };"
    script = cached("versions.map", nodes, [__file__], lambda path: path.write_text(nodes))
    defines = [f"-DROUTINE={routine}", f'-DNAME="{name}"', *flags]
    linking = [f"-Wl,--version-script={script}", *([f"-Wl,-soname,{soname}"] if soname else [])]
    return program("blas/versions.c", *SHARED, *defines, *linking, name=soname or f"lib{name}.so")


def caller(routine, *libraries):
    return program("blas/versions.c", *SHARED, "-DCALLER", f"-DROUTINE={routine}", *libraries)


@pytest.mark.parametrize("routine", ["dgemm_", MATMUL])
@pytest.mark.parametrize("linked", [False, True])
def test_each_caller_gets_the_version_that_it_asked_for(reached, routine, linked):
    old, new = provider("old", routine, "OLD"), provider("new", routine, "NEW")
    callers = [caller(routine, old), caller(routine, new)]
    steps = [("open", "now", callers[0]), ("run", 0), ("open", "now", callers[1]), ("run", 1)]
    libraries = [old, *callers] if linked else [old]
    assert reached(*steps, ("run", 0), linked=libraries) == ["old", "new", "old"]


def test_matmul_passes_over_another_libgfortran(shim):
    binary = program("blas/matmul.f90", "-cpp", "-DWP=8", "-finline-matmul-limit=0")
    other = provider("other", MATMUL, "GFORTRAN_7")
    result = shim(["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {other}" exec {binary} 70 90 110'])
    assert result.stdout == "all agree\n"


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("built_for, wanted", [([], "old"), (["OLD"], "old"), (["NEW"], "new")])
def test_one_library_with_two_versions(reached, style, built_for, wanted):
    flags = ["-DBOTH", f"-Wl,--hash-style={style}"]
    both = provider("both", "dgemm_", "OLD", "NEW", flags=flags, soname="libboth.so")
    user = caller("dgemm_", provider("stub", "dgemm_", *built_for, soname="libboth.so"))
    found = {"LD_LIBRARY_PATH": both.parent}
    assert reached(("open", "now", user), ("run", 0), linked=[both], env=found) == [wanted]


def test_a_symbol_with_no_version_satisfies_any(reached):
    user = caller("dgemm_", provider("new", "dgemm_", "NEW"))
    plain = provider("plain", "dgemm_")
    assert reached(("open", "now", user), ("run", 0), linked=[plain]) == ["plain"]


@pytest.mark.parametrize("versions", [[], ["NEW"]])
def test_a_routine_that_the_loader_chooses(reached, versions):
    user = caller("dgemm_", provider("chosen", "dgemm_", *versions, flags=["-DINDIRECT"]))
    assert reached(("open", "now", user), ("run", 0)) == ["chosen"]
