"""One cause shows in many tests. This gathers the significant associations that have the same one."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from labtrio.domain.critic.associations import SLIGHT, TIME_PATTERNS, Association
from labtrio.domain.critic.coding import group_means, ranks
from labtrio.domain.critic.reviewed import ReviewedStudy

Kind = Literal["nuisance", "time", "factors", "alias"]
# Ties to a common third column explain ties between factors, and those explain aliases.
_DEPTH: dict[Kind, int] = {"nuisance": 0, "time": 0, "factors": 1, "alias": 2}
_CLOCK_R_SQUARED = 0.7  # two days in sequence explain 0.75 of the run order, and more days explain more


@dataclass(frozen=True)
class AliasGroup:
    """Factors that lose `lost` degrees of freedom to one another or to the `partners`."""

    factors: list[str]
    partners: list[str]
    lost: int


@dataclass
class Cause:
    """`ties[0]` is the clearest sign of it. With `aliased`, the effects cannot be separated at all."""

    kind: Kind
    factors: list[str]
    partners: list[str]
    ties: list[Association] = field(default_factory=list)
    aliased: AliasGroup | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.factors, *self.partners]))

    def add(self, tie: Association) -> None:
        self.ties.append(tie)
        self.factors += [name for name in dict.fromkeys(tie.term) if name not in self.columns]
        if not self.aliased or tie.pattern in TIME_PATTERNS:
            self.partners += [name for name in tie.partners if name not in self.columns]


def gather(study: ReviewedStudy, groups: list[AliasGroup], ties: list[Association]) -> list[Cause]:
    causes = [
        Cause("nuisance" if group.partners else "factors", [*group.factors], [*group.partners], aliased=group)
        for group in groups
    ]
    for tie in sorted(ties, key=lambda tie: _DEPTH[_kind(study, tie)]):
        kind = _kind(study, tie)
        if not any(_explains(cause, tie, kind) for cause in causes):
            _add_to_its_cause(study, tie, kind, causes)
    for cause in causes:
        if cause.kind == "time":
            _lead_with_plainest(study, cause)
    return causes


def _kind(study: ReviewedStudy, tie: Association) -> Kind:
    if tie.pattern in TIME_PATTERNS:
        return "time"
    if tie.pattern == "alias":
        return "alias"
    return "factors" if set(tie.partners) & set(study.layout.factors) else "nuisance"


def _explains(cause: Cause, tie: Association, kind: Kind) -> bool:
    """Whether the tie is only a side effect of this cause."""
    shared = set(tie.columns) & set(cause.columns)
    if len(shared) < 2:
        return False
    if kind == "alias" or (tie.pattern == "product" and tie.factor in shared):
        return True
    if kind != "factors" or cause.kind == "factors":
        return False
    # Two factors that follow one nuisance follow each other, but no more closely than they follow it.
    closest = max((each.correlation for each in cause.ties if each.factor in shared), default=0)
    return bool(cause.aliased) or len(tie.partners) > 1 or tie.correlation <= closest + SLIGHT


def _add_to_its_cause(study: ReviewedStudy, tie: Association, kind: Kind, causes: list[Cause]) -> None:
    matching = [cause for cause in causes if _belongs(study, tie, kind, cause)]
    if not matching:
        causes.append(Cause(kind, list(dict.fromkeys(tie.term)), [*tie.partners], [tie]))
        return
    first, *others = matching
    first.add(tie)
    for other in others:  # the tie shows that they were one cause all along
        if other.kind == first.kind and not (other.aliased or first.aliased):
            causes.remove(other)
            for each in other.ties:
                first.add(each)


def _belongs(study: ReviewedStudy, tie: Association, kind: Kind, cause: Cause) -> bool:
    same_factor = tie.factor in cause.factors
    match kind, cause.kind:
        case "time", "time":
            return True
        case "nuisance", "nuisance":
            return same_factor or bool(set(tie.partners) & set(cause.partners))
        case ("factors", "factors") | ("alias", "alias"):
            return bool(set(tie.columns) & set(cause.columns))
        case "time", "nuisance":
            return same_factor and _is_one_drift(study, tie, cause.partners)
        case "nuisance", "time":
            return same_factor and _is_one_drift(study, cause.ties[0], [*tie.partners])
    return kind == "nuisance" and cause.aliased is not None and same_factor


def _is_one_drift(study: ReviewedStudy, timed: Association, nuisance: list[str]) -> bool:
    return not timed.within_blocks and any(_follows_time(study, name) for name in nuisance)


def _follows_time(study: ReviewedStudy, name: str) -> bool:
    """Whether the column is little more than a clock, as days in sequence are."""
    if not study.timing or name == study.timing.name:
        return False
    time, column = ranks(study.timing.times), study.layout.columns[name]
    fitted = group_means(time, column.codes)[column.codes] if column.categorical else ranks(column)
    return bool(np.ptp(fitted) > 1e-9 and np.corrcoef(time[:, 0], fitted[:, 0])[0, 1] ** 2 > _CLOCK_R_SQUARED)


def _lead_with_plainest(study: ReviewedStudy, cause: Cause) -> None:
    """Put first the pattern that says most, in the first factor that shows it."""
    cause.ties.sort(key=lambda tie: study.layout.factors.index(tie.factor))
    cause.ties.sort(key=lambda tie: (*TIME_PATTERNS, tie.pattern).index(tie.pattern))
    cause.factors.sort(key=lambda name: name != cause.ties[0].factor)
