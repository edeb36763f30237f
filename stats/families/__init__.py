"""Responses that least squares does not suit. A new kind is a module here with a subclass of `Family`."""

import pkgutil
from importlib import import_module

from labtrio.stats.families.base import Family

__all__ = ["FAMILIES", "Family"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

FAMILIES: dict[str, type[Family]] = {family.kind: family for family in Family.__subclasses__() if family.kind}
"""By the `kind` that a user names. A measurement needs no family, unless it is censored."""
