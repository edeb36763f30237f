"""One cause shows in many tests. This gathers the alarms that have the same one."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from labtrio.domain.critic.overlap import group_means, ranks
from labtrio.domain.critic.probes import TIME_SHAPES, Probe
from labtrio.domain.critic.reviewed import ReviewedStudy
from labtrio.domain.critic.separation import AliasGroup

Kind = Literal["nuisance", "time", "factors", "alias"]
_TELLING = ("sorted", "identical", "trend", "hump", "repeats", "streaks", "waves")


@dataclass
class Cause:
    """`probes[0]` is the clearest sign of it. With a `group`, the effects cannot be separated at all."""

    kind: Kind
    factors: list[str]
    partners: list[str]
    probes: list[Probe] = field(default_factory=list)
    group: AliasGroup | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.factors, *self.partners]))

    def absorb(self, probe: Probe) -> None:
        self.probes.append(probe)
        self.factors += [name for name in dict.fromkeys(probe.subject) if name not in self.columns]
        if not self.group or probe.shape in TIME_SHAPES:
            self.partners += [name for name in probe.partners if name not in self.columns]


def gather(
    study: ReviewedStudy, groups: list[AliasGroup], alarms: list[Probe], aliased: set[str]
) -> list[Cause]:
    """`aliased` are the columns of the exact aliases, which are reported already."""
    causes = [
        Cause("nuisance" if group.partners else "factors", [*group.factors], [*group.partners], group=group)
        for group in groups
    ]
    kinds = [_kind(study, probe) for probe in alarms]
    # Ties to a common third column explain ties between factors, and those explain aliases.
    for stage in (("nuisance", "time"), ("factors",), ("alias",)):
        for probe, kind in zip(alarms, kinds, strict=True):
            if kind not in stage or (kind == "alias" and aliased.issuperset(probe.columns)):
                continue
            if not _is_echo(probe, kind, causes):
                _file(study, probe, kind, causes)
    for cause in causes:
        if cause.kind == "time":
            # A trend also shows as streaks, so lead with the pattern that says most, in the first factor.
            cause.probes.sort(key=lambda probe: study.layout.factors.index(probe.subject[0]))
            cause.probes.sort(key=lambda probe: (*_TELLING, probe.shape).index(probe.shape))
            cause.factors.sort(key=lambda name: name != cause.probes[0].subject[0])
    return causes


def _file(study: ReviewedStudy, probe: Probe, kind: Kind, causes: list[Cause]) -> None:
    """Add the probe to the cause that it belongs to, or start a new one."""
    homes = [each for each in causes if _belongs(study, probe, kind, each)]
    if not homes:
        causes.append(Cause(kind, list(dict.fromkeys(probe.subject)), [*probe.partners], [probe]))
        return
    home, *others = homes
    home.absorb(probe)
    for other in others:  # the probe shows that they were one cause all along
        if other.kind == home.kind and not (other.group or home.group):
            causes.remove(other)
            for each in other.probes:
                home.absorb(each)


def _kind(study: ReviewedStudy, probe: Probe) -> Kind:
    if probe.shape in TIME_SHAPES:
        return "time"
    if probe.shape == "alias":
        return "alias"
    return "factors" if set(probe.partners) & set(study.layout.factors) else "nuisance"


def _is_echo(probe: Probe, kind: Kind, causes: list[Cause]) -> bool:
    """Whether a known cause already accounts for it."""
    for cause in causes:
        shared = set(probe.columns) & set(cause.columns)
        if len(shared) < 2:
            continue
        if kind == "alias" or (probe.shape == "product" and probe.subject[0] in shared):
            return True
        if kind == "factors" and cause.kind != "factors":
            links = [each.strength for each in cause.probes if each.subject[0] in shared]
            if cause.group or len(probe.partners) > 1 or probe.strength <= max(links, default=0) + 0.1:
                return True
    return False


def _belongs(study: ReviewedStudy, probe: Probe, kind: Kind, cause: Cause) -> bool:
    same_factor = probe.subject[0] in cause.factors
    if kind == cause.kind:
        if kind == "nuisance":
            return same_factor or bool(set(probe.partners) & set(cause.partners))
        return kind == "time" or bool(set(probe.columns) & set(cause.columns))
    if {kind, cause.kind} == {"nuisance", "time"} and same_factor:
        timed, others = (probe, cause.partners) if kind == "time" else (cause.probes[0], [*probe.partners])
        return not timed.within and any(_follows_time(study, name) for name in others)
    return kind == "nuisance" and cause.group is not None and same_factor


def _follows_time(study: ReviewedStudy, name: str) -> bool:
    """Whether the column is little more than a clock, as days in sequence are."""
    if not study.timing or name == study.timing.name:
        return False
    time, column = ranks(study.timing.times), study.layout.columns[name]
    fitted = group_means(time, column.codes)[column.codes] if column.categorical else ranks(column)
    return bool(np.ptp(fitted) > 1e-9 and np.corrcoef(time[:, 0], fitted[:, 0])[0, 1] ** 2 > 0.7)
