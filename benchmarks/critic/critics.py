"""The critics that are scored. A critic takes a table and its roles, and returns its findings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from runpy import run_path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from labtrio.schema.errors import LabtrioError, described, unknown
from labtrio.skills import load_skill

Critic = Callable[[pd.DataFrame, dict[str, Any]], Iterable[Any]]
"""Each finding is an object or a mapping with `columns`, and optionally `code` and `severity`."""


def labtrio(table: pd.DataFrame, roles: dict[str, Any]) -> Iterable[Any]:
    return list(load_skill("review").execute(roles | {"table": table}).findings)


def textbook(table: pd.DataFrame, roles: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each factor against each other column at p < 0.05, by chi-square, ANOVA or correlation."""
    from scipy.special import chdtrc, fdtrc

    coded, n = _coded(table, roles), len(table)
    for index, factor in enumerate(roles["factors"]):
        for other in list(coded)[index + 1 :]:
            left, right = _basis(coded[factor]), _basis(coded[other])
            share, df = float(((left.T @ right) ** 2).sum()), left.shape[1] * right.shape[1]
            if _is_category(table, roles, factor) and _is_category(table, roles, other):
                p = chdtrc(df, n * share)
            else:
                p = fdtrc(df, n - 1 - df, share / df / max(1 - share, 1e-12) * (n - 1 - df)) if df else 1
            if p < 0.05:
                yield {"columns": [factor, other]}


def vif(table: pd.DataFrame, roles: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A variance inflation factor above 5, blamed on the most correlated column."""
    coded = _coded(table, roles)
    for factor in roles["factors"] if len(coded) > 1 else ():
        own, others = _basis(coded[factor]), [name for name in coded if name != factor]
        explained = _basis(np.hstack([coded[name] for name in others])).T @ own
        if explained.size and np.linalg.norm(explained, 2) ** 2 > 1 - 1 / 5:
            yield {
                "columns": [factor, max(others, key=lambda name: ((_basis(coded[name]).T @ own) ** 2).sum())]
            }


BUILT_IN: dict[str, Critic] = {"labtrio": labtrio, "textbook": textbook, "vif": vif}
MODELS = ("model", "model+skills")


@cache
def load_critic(name: str) -> Critic:
    """A built-in critic, the configured language model, or a user's own as `file.py:function`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in MODELS:
        from labtrio.benchmarks.critic import models

        return models.alone if name == "model" else models.with_skills
    file, _, member = name.rpartition(":")
    if not file.endswith(".py"):
        raise LabtrioError(f"critic {name!r} should be model, model+skills or FILE.py:function")
    try:
        defined = {key: value for key, value in run_path(file).items() if callable(value)}
    except Exception as error:
        raise _failure(name, error) from error
    if member not in defined:
        raise LabtrioError(f"{file} has {unknown('function', member, defined)}")
    critic: Critic = defined[member]
    return critic


class Said(NamedTuple):
    """What is scored of a finding. Anything but a note is an alarm."""

    code: str | None
    columns: set[str]
    is_alarm: bool


def findings(name: str, table: pd.DataFrame, roles: dict[str, Any]) -> list[Said]:
    critic = load_critic(name)
    try:
        found = [
            each if isinstance(each, Mapping) else vars(each) for each in critic(table.copy(), dict(roles))
        ]
        return [
            Said(each.get("code"), set(each["columns"]), each.get("severity") != "note") for each in found
        ]
    except Exception as error:
        raise _failure(name, error) from error


def _failure(name: str, error: Exception) -> LabtrioError:
    """A user's code can raise anything."""
    return LabtrioError(f"critic {name!r} failed: {described(error)}")


def _is_category(table: pd.DataFrame, roles: dict[str, Any], name: str) -> bool:
    declared = name in roles.get("categorical", ()) or name == "block"
    return name != roles.get("order") and (declared or table[name].dtype.kind not in "iuf")


def _coded(table: pd.DataFrame, roles: dict[str, Any]) -> dict[str, np.ndarray]:
    coded = {}
    for name in filter(None, (*roles["factors"], *roles.get("nuisance", ()), roles.get("order"))):
        codes = pd.factorize(table[name], sort=True)[0]
        values = table[name].to_numpy() if table[name].dtype.kind in "iuf" else codes
        coded[name] = np.eye(codes.max() + 1)[codes] if _is_category(table, roles, name) else values[:, None]
    return coded


def _basis(values: np.ndarray) -> np.ndarray:
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    return np.asarray(left[:, sizes > 1e-8])
