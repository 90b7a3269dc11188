"""Options as a preloaded process meets them, and the pages that describe them."""

import os
import re

import pytest

from harness import COMMAND, PYTHON, ROOT, run


def options_in_help():
    """(name, values, default, meaning) of each option."""
    text = run([COMMAND, "run", "--help"]).stdout.split("\nOptions")[1].split("\n\n")[0]
    entries = [" ".join(entry.split()) for entry in text.split("\n  --")[1:]]
    found = [re.fullmatch(r"(\S+) (\S+) (.*) \(default: (\S+)\)", e).groups() for e in entries]
    return [(flag.replace("-", "_"), values, default, text) for flag, values, text, default in found]


def test_the_reference_page_matches_the_table():
    page = (ROOT / "docs/options.md").read_text().split("## Reference")[1].split("\n## ")[0]
    rows = [line.replace("`", "")[2:-2].split(" | ") for line in page.split("\n") if line[:3] == "| `"]
    documented = [(name, values.replace(", ", "|"), *rest) for name, values, *rest in rows]
    assert len(documented) >= 15
    assert documented == options_in_help()


@pytest.mark.parametrize(
    "name, value",
    [("limit", "4X"), ("limit", "4096"), ("threshold", "0"), ("guard", "lax"), ("verbose", "-1")],
)
def test_a_bad_value_stops_the_program_before_main(shim, name, value):
    result = shim(["echo", "started"], check=False, **{name: value})
    assert (result.returncode, result.stdout) == (2, "")
    assert f'SPILLWAY_{name.upper()}="{value}"' in result.stderr and "Fix: " in result.stderr

    result = run([COMMAND, "run", f"--{name}", value, "echo", "started"], check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert f'--{name} "{value}"' in result.stderr and "Fix: " in result.stderr


def test_an_empty_variable_is_unset(shim):
    assert shim(["echo", "started"], limit="").stdout == "started\n"


def test_an_unknown_name_is_warned_of_once_for_the_job(shim):
    result = shim(["bash", "-c", "env true; sh -c 'env true'; echo done"], limt="1G", device="auto")
    assert result.stdout == "done\n"
    assert result.stderr.count("SPILLWAY_LIMT") == result.stderr.count("SPILLWAY_DEVICE") == 1
    assert "Did you mean SPILLWAY_LIMIT?" in result.stderr


CHANGERS_OF_FOLDER = {
    "bash": ["bash", "-c", "cd / && env; true"],
    "dash": ["dash", "-c", "cd / && env; true"],
    "perl": ["perl", "-e", "chdir '/'; system 'env'"],
    "python": [PYTHON, "-c", "import subprocess, os; subprocess.run('env', cwd='/', env=os.environ)"],
}


@pytest.mark.parametrize("command", CHANGERS_OF_FOLDER.values(), ids=CHANGERS_OF_FOLDER)
def test_relative_paths_survive_a_change_of_folder(shim, tmp_path, command):
    (tmp_path / "job.ini").write_text("[program env]\nstats = env.json\n")
    result = shim(command, cwd=tmp_path, config="job.ini", dirs="a:/var/tmp", stats=None)
    assert f"SPILLWAY_DIRS={tmp_path}/a:/var/tmp\n" in result.stdout
    assert sorted(os.listdir(tmp_path)) == ["env.json", "job.ini"]
    assert result.stderr == ""


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path):
    (tmp_path / "job.ini").write_text("[program true]\nstats = file.json\n")

    def stats_made(*flags, **variables):
        run([COMMAND, "run", "--config=job.ini", *flags, "true"], env=variables, cwd=tmp_path)
        (made,) = tmp_path.glob("*.json")
        made.unlink()
        return made.name

    assert stats_made() == "file.json"
    assert stats_made(SPILLWAY_STATS="variable.json") == "variable.json"
    assert stats_made("--stats", "flag.json", SPILLWAY_STATS="{malformed}") == "flag.json"


def test_a_section_may_name_a_script(shim, tmp_path):
    script = tmp_path / "analyse"
    script.write_text("#!/usr/bin/perl\n")
    script.chmod(0o755)
    (tmp_path / "job.ini").write_text("[program analyse]\nstats = script.json\n")
    shim([script], cwd=tmp_path, config="job.ini", stats=None)
    assert (tmp_path / "script.json").exists()


def test_a_config_that_cannot_be_used_is_refused_with_its_cause(shim, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "largest").write_text("#" * 63 + "\n" * (256 * 1024 - 63))
    (tmp_path / "larger").write_text("\n" * (256 * 1024 + 1))
    (tmp_path / "faulty").write_text("[spillway]\nlimit = 4X\n")
    assert shim(["true"], config=tmp_path / "largest").stderr == ""
    causes = {
        tmp_path / "absent": "No such file",
        tmp_path: "Is a directory",
        tmp_path / "pipe": "it is a pipe",
        tmp_path / "larger": "larger than 256 KiB",
        "/dev/zero": "larger than 256 KiB",
        tmp_path / "faulty": 'faulty:2: limit = "4X"',
    }
    for path, cause in causes.items():
        result = shim(["echo", "started"], config=path, check=False)
        assert (result.returncode, result.stdout) == (2, "")
        assert str(path) in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    "arguments, said",
    [
        ([], "Usage:"),
        (["rnu"], "Did you mean run?"),
        (["./solver"], "spillway run"),
        (["run"], "needs a program"),
        (["run", "--limt", "1G", "true"], "Did you mean --limit?"),
        (["run", "-limit", "1G", "true"], "Did you mean --limit?"),
        (["run", "--limit", "--", "true"], "--limit needs a value"),
    ],
)
def test_a_bad_command_line_gets_a_way_out(arguments, said):
    result = run([COMMAND, *arguments], check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr
