"""What `make install` and `make deb` deliver, used from where it lands."""

import json
import re
import shlex
import stat

import pytest

from harness import BUILD, COMMAND, ROOT, require, run, started

MODULES = "/usr/share/modules/init/bash"
VERSION = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]


def make(target, env=None, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    # A strict umask must not lock other users out.
    command = ["sh", "-c", 'umask 077; exec "$@"', "sh", "make", "-s", "-o", "all"]
    return run([*command, f"BUILD={build}", target, *settings], cwd=ROOT, env=env)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def loaded_library(command):
    maps = run([command, "run", "cat", "/proc/self/maps"]).stdout
    (path,) = set(re.findall(r" (/.*libspillway.so)$", maps, re.MULTILINE))
    return path


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", PREFIX=folder)
    return folder


def subcommands():
    table = (ROOT / "tools/cli/main.c").read_text()
    names = re.findall(r'\{"(\w+)", command_', table)
    assert {"run", "doctor"} <= set(names)
    return [name for name in names if name != "help"]


def flags_of(subcommand):
    return re.findall(r"^  (--[a-z-]+)", run([COMMAND, subcommand, "--help"]).stdout, re.MULTILINE)


@pytest.mark.parametrize("name, libdir", [("opt", "lib"), ("my tools: it's \"new\"", "libexec/x")])
def test_a_staged_install_runs_and_uninstalls(tmp_path, name, libdir):
    places = {"DESTDIR": tmp_path, "PREFIX": f"/{name}", "LIBDIR": f"/{name}/{libdir}"}
    installed = tmp_path / name
    make("install", **places)
    make("install", **places)
    assert loaded_library(installed / "bin/spillway") == f"{installed}/{libdir}/libspillway.so"
    assert all(path.stat().st_mode & stat.S_IROTH for path in installed.rglob("*"))
    assert (installed / "share/spillway/demo/demo.sh").stat().st_mode & stat.S_IXOTH
    assert str(tmp_path) not in (installed / "share/modulefiles/spillway" / VERSION).read_text()

    (installed / "bin/other").touch()
    make("uninstall", **places)
    assert files_in(installed) == ["bin/other"] and not list(installed.rglob("spillway"))


@pytest.mark.parametrize("goals, stops", [([], False), (["test-unit"], True)])
def test_a_warning_stops_only_the_projects_own_checks(tmp_path, goals, stops):
    one_object = tmp_path / "obj/config/ini_lines.o"
    command = ["make", f"BUILD={tmp_path}", "CFLAGS=-Wtraditional", one_object, *goals]
    result = run(command, cwd=ROOT, check=False)
    assert "traditional]" in result.stderr
    assert (result.returncode != 0, one_object.exists()) == (stops, not stops)


def test_a_tilde_that_the_shell_left_means_home(tmp_path):
    make("install", env={"HOME": tmp_path}, PREFIX="~/local")
    assert (tmp_path / "local/bin/spillway").exists()


def test_the_deb_holds_a_working_install(tmp_path):
    require("dpkg-deb", "dpkg-shlibdeps")
    make("deb", env={"DEBFULLNAME": "Packager", "DEBEMAIL": "packager@example.org"})
    (package,) = BUILD.glob(f"spillway_{VERSION}_*.deb")
    try:
        run(["dpkg-deb", "--extract", package, tmp_path])
        depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
        listing = run(["dpkg-deb", "--contents", package]).stdout.splitlines()
    finally:
        package.unlink()
    assert all(name in depends for name in ("libc6", "libelf1", "libjansson4"))
    assert all(line.split()[1] == "root/root" and line[7] == "r" for line in listing)
    assert loaded_library(tmp_path / "usr/bin/spillway").startswith(f"{tmp_path}/usr/lib/")
    assert "usr/share/man/man1/spillway.1.gz" in files_in(tmp_path)


def test_the_manual_covers_every_subcommand_and_flag(prefix):
    require("man")
    page = run(["man", "--warnings", "-l", prefix / "share/man/man1/spillway.1"], env={"LC_ALL": "C"})
    assert page.stderr == ""
    options = page.stdout.split("\nOPTIONS\n")[1].split("\nFILES\n")[0]
    for name in subcommands():
        section = re.search(rf"^   {name}\n(.*?)^ {{0,3}}\S", page.stdout, re.MULTILINE | re.DOTALL)[1]
        assert f"spillway {name} [flags]" in section
        listed = re.findall(r"^ {7}(--[a-z-]+)", section + options, re.MULTILINE)
        assert set(flags_of(name)) - set(listed) == {"--help", "--version"}


def completions(prefix, *words):
    script = f"""source share/bash-completion/completions/spillway
        COMP_WORDS=(bin/spillway {shlex.join(words)}) COMP_CWORD={len(words)}
        _spillway bin/spillway; printf '%s\\n' "${{COMPREPLY[@]}}" """
    result = run(["bash", "-c", script], cwd=prefix)
    assert result.stderr == ""
    return set(result.stdout.split())


def test_completion_covers_every_subcommand_and_flag(prefix):
    assert completions(prefix, "") >= set(subcommands())
    for name in subcommands():
        assert completions(prefix, name, "--") == set(flags_of(name))


def test_completion_knows_values_and_where_the_program_starts(prefix):
    assert completions(prefix, "run", "--guard", "") == {"relaxed", "balanced", "strict", "off"}
    assert completions(prefix, "run", "--when-full", "=", "f") == {"fail"}
    assert completions(prefix, "run", "--dirs", "lib", ":", "sh") == {"share"}
    assert completions(prefix, "run", "--config", "bin/") == {"bin/spillway"}
    assert "printenv" in completions(prefix, "run", "--limit", "4G", "--", "printen")
    assert completions(prefix, "run", "cat", "--lim") == set()


def test_completion_offers_running_jobs(prefix):
    with started([prefix / "bin/spillway", "run", "sh", "-c", "echo ready; read x"]) as job:
        assert job.stdout.readline() == "ready\n"
        for name in ("limit", "report", "watch"):
            assert str(job.pid) in completions(prefix, name, "")
        assert completions(prefix, "limit", str(job.pid), "") == set()


def with_module(prefix, script):
    require(MODULES)
    load = f"source {MODULES}; module use {prefix}/share/modulefiles; module load spillway"
    return run(["bash", "-ec", f"{load}; {script}"], env={"LD_PRELOAD": "libm.so.6"}, cwd=prefix)


def test_the_module_preloads_quietly_and_unloads(prefix):
    show = "echo $LD_PRELOAD ${SPILLWAY_STATS-unset} $(type -p spillway)"
    result = with_module(prefix, f"{show}; module unload spillway; PATH=/none; {show}")
    loaded = f"{prefix}/lib/libspillway.so:libm.so.6 off {prefix}/bin/spillway"
    assert (result.stdout, result.stderr) == (f"{loaded}\nlibm.so.6 unset\n", "")


def test_under_the_module_the_options_are_the_programs_and_not_the_commands(prefix, tmp_path):
    record = tmp_path / "run.rec"
    with_module(prefix, f"SPILLWAY_LIMIT=malformed SPILLWAY_RECORD={record} spillway run --limit 1G true")
    (process,) = json.loads(run([COMMAND, "report", "--json", record]).stdout)["processes"]
    assert process["command"] == "true"
