"""The lint that keeps includes going one way, and through public headers."""

import pytest

from harness import ROOT, run


@pytest.mark.parametrize(
    "source, header, complaint",
    [
        ("shim/pager/a.c", "shim/budget/budget.h", None),
        ("shim/record/a.h", "shim/record/format/format.h", None),
        ("shim/record/format/a.h", "shim/record/record.h", "may not include shim/record/record.h"),
        ("shim/budget/a.c", "shim/pager/pager.h", "may not include shim/pager/pager.h"),
        ("shim/entry/a.c", "tools/cli/cli.h", "may not include tools/cli/cli.h"),
        ("shim/pager/a.c", "shim/pager/internal.h", None),
        ("shim/pager/a.c", "shim/budget/internal.h", "shim/budget/internal.h is private"),
        ("shim/swap/a.c", "shim/swap/helper/swap_files.h", "include shim/swap/helper/helper.h"),
        ("shim/pager/pager.h", "shim/pager/internal.h", "may not pass on"),
        ("shim/new/a.c", "planner/common/common.h", "shim/new is in no layer"),
    ],
)
def test_a_file_may_include_only_what_is_below_it(tmp_path, source, header, complaint):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    result = run([ROOT / "tools/check_layers.sh", source], cwd=tmp_path, check=False)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr if complaint else result.stderr == ""
