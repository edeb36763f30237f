"""A first guess at the columns' roles, for a table that comes with none."""

import re
from typing import Any

import pandas as pd

from labtrio.domain.critic.question import Question
from labtrio.schema.errors import LabtrioError

_HINTS = {
    "ignore": "std standard note notes comment comments status remark remarks",
    "order": "order run runorder sequence seq timestamp datetime injection",
    "unit": "subject patient participant animal mouse rat plant plot tank cage litter donor id unit specimen",
    "period": "block blocks batch day date week month year session period plate shift replicate rep",
    "place": "operator technician analyst lot blend row col column position well lane shelf "
    "machine instrument",
    "trait": "age sex baseline site lab",
    "response": "y y1 response result outcome yield score signal",
}


def propose_roles(table: pd.DataFrame, question: Question) -> dict[str, Any]:
    """Values for the roles that the question leaves open, from the columns' names and how they repeat."""
    taken = {*question.nuisance, *question.after_treatment, question.unit, question.order, question.response}
    free = [name for name in table.columns if name not in taken]
    distinct, n = {name: table[name].nunique() for name in free}, len(table)
    numeric = [name for name in free if table[name].dtype.kind in "iuf"]
    hinted = {name: hint(name) for name in free}
    declared = {*question.hard_to_change, *question.observed, *question.control}
    roles: dict[str, Any] = {}

    def take(role: str, names: list[str]) -> None:
        names = [name for name in names if name in free and name not in declared]
        if names and not getattr(question, role):
            roles[role] = names[0]
            free.remove(names[0])

    def named(*kinds: str) -> list[str]:
        return [name for name in free if hinted[name] in kinds]

    counted = [name for name in named("order") if name in numeric and distinct[name] > 1]
    timed = [name for name in free if table[name].dtype.kind == "M" and distinct[name] > n / 2]
    timed += [name for name in named("period") if name in numeric and distinct[name] == n]
    take("order", sorted(counted, key=lambda name: "order" not in name.casefold()) + timed)
    take("unit", [name for name in named("unit") if 1 < distinct[name] <= n / 2])

    # Settings repeat and results seldom do. An empty column is waiting for them.
    plain = [name for name in free if hinted[name] is None]
    many = min(max(n / 2, 5), 0.7 * n, 20)
    measured = [name for name in reversed(plain) if name in numeric and distinct[name] > many]
    blank = [name for name in plain if not distinct[name]]
    take("response", named("response") + (blank + measured if len(plain) > 1 else []))
    nuisance = [name for name in named("period", "place", "trait") if distinct[name] > 1]
    if nuisance and not question.nuisance:
        roles["nuisance"] = nuisance
    usable = [name for name in free if distinct[name] > 1 and (name in numeric or distinct[name] <= n / 2)]
    usable = [name for name in usable if hinted[name] is None or name in declared]
    roles["factors"] = [name for name in usable if name not in measured or name in declared] or usable
    if not roles["factors"]:
        raise LabtrioError("no column looks like a factor; name one (--factor, or factors= in Python)")
    if roles.get("unit") == "whole_plot":  # as `design` writes it
        changes = table.groupby("whole_plot")[roles["factors"]].nunique().max()
        roles["hard_to_change"] = [name for name in roles["factors"] if changes[name] == 1]
    return roles


def hint(name: str) -> str | None:
    """What a column's name suggests that it is. No finding depends on this."""
    without_units = re.sub(r"\(.*?\)|\[.*?\]", "", name)
    words = re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_units).lower())
    words = [word for word in words if word not in ("no", "nr", "num", "number")]
    if len(words) > 1 and words[-1] == "id":  # a batch_id is a batch
        words.pop()
    for role, hints in _HINTS.items():
        # The last word says what a column is: run_time is a time, and plate_row a row.
        if set(words[:1] if role == "ignore" else words[-1:]) & set(hints.split()):
            return role
    return None
