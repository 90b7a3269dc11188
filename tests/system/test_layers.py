"""The lint that keeps includes going one way."""

import pytest

from harness import ROOT, run


@pytest.mark.parametrize(
    "source, header, complaint",
    [
        ("shim/pager/a.c", "shim/budget/budget.h", None),
        ("shim/record/a.h", "shim/record/format/format.h", None),
        ("shim/record/format/a.h", "shim/record/record.h", "may not include shim/record/record.h"),
        ("shim/budget/a.c", "shim/pager/pin.h", "may not include shim/pager/pin.h"),
        ("shim/entry/a.c", "tools/cli/flags.h", "may not include tools/cli/flags.h"),
        ("shim/new/a.c", "planner/common/bytes.h", "shim/new is in no layer"),
    ],
)
def test_a_file_may_include_only_what_is_below_it(tmp_path, source, header, complaint):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    result = run([ROOT / "tools/check_layers.sh", source], cwd=tmp_path, check=False)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr if complaint else result.stderr == ""
