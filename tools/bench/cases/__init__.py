"""Each module here is a group, named after it, and defines `cases(scale) -> list[Case]`."""

import importlib
import pkgutil

from ..model import Case, Scale

OPT_IN_GROUPS = ("huge",)


def all_groups(scale: Scale) -> dict[str, list[Case]]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f".{name}", __name__).cases(scale) for name in names}
