"""An effect, an interval and a verdict for each hypothesis, from draws of the fitted surface."""

from collections.abc import Mapping, Sequence

import numpy as np

from labtrio.domain.designs.region import middle
from labtrio.domain.planner.landscape import Landscape
from labtrio.schema.base import Interval, Level
from labtrio.schema.hypotheses import Hypothesis, Stated, Verdict, verdict
from labtrio.schema.lab import stream
from labtrio.schema.observations import CampaignData, Observation
from labtrio.schema.responses import objectives
from labtrio.stats.matrix import Array, Codes, Mask
from labtrio.stats.rounding import rounded

FEWEST_RUNS = 4
DRAWS = 1000
PEAK_GRID = 41  # finer than most factors' steps, since a peak can lie between two of them
DEFAULT_SMALLEST_EFFECT = 0.1  # of the range of the results
EXTRAPOLATION = 0.1  # how far a comparison may reach past the runs, as a share of its own width

Settings = dict[str, Level]


class _Untestable(Exception):
    """The runs cannot test a hypothesis, for the reason given."""


def judge(study: CampaignData, hypotheses: Sequence[Stated], at: Mapping[str, Level]) -> list[Verdict]:
    """Judge each hypothesis on the runs that may test it, with the factors that it leaves open held `at`."""
    primary = next(iter(objectives(study.responses) or study.responses))
    landscapes: dict[tuple[str, int | None], Landscape] = {}
    verdicts = []
    for stated in hypotheses:
        name = stated.hypothesis.response or primary
        claim = stated.hypothesis.but(response=name)
        runs = _fresh_runs(study, name, stated.fresh_from)
        unjudged = Verdict(
            id=stated.id,
            statement=str(claim),
            outcome="inconclusive",
            effect=None,
            smallest_effect=claim.smallest_effect or study.responses[name].smallest_effect,
            runs=len(runs),
        )
        try:
            _require_variation(runs, name)
            key = name, stated.fresh_from
            if key not in landscapes:
                # No hill is built in here: whether there is one is among the questions.
                landscapes[key] = Landscape(study.but(observations=runs), hill=False, only=[name])
            test = _Test(landscapes[key], name, claim, at, stream(study.seed, "judge", stated.id))
            verdicts.append(test.completed(unjudged))
        except _Untestable as reason:
            verdicts.append(unjudged.but(limits=(str(reason),)))
    return verdicts


def _fresh_runs(study: CampaignData, name: str, first_block: int | None) -> tuple[Observation, ...]:
    measured = (each for each in study.observations if name in each.values)
    return tuple(each for each in measured if first_block is None or each.block >= first_block)


def _require_variation(runs: Sequence[Observation], name: str) -> None:
    results = {(each.values[name], each.censored.get(name)) for each in runs}
    if len(runs) < FEWEST_RUNS or len(results) < 2:
        raise _Untestable("There are too few runs, or too little difference between them, to test it.")


class _Test:
    """One hypothesis against one surrogate. Each effect is positive in the stated direction."""

    def __init__(
        self,
        landscape: Landscape,
        response: str,
        claim: Hypothesis,
        at: Mapping[str, Level],
        rng: np.random.Generator,
    ) -> None:
        self.landscape = landscape
        self.space = landscape.space
        self.surrogate = landscape.surrogates[response]
        self.claim = claim
        self.rng = rng
        self.direction = 1 if claim.shape in ("rises", "peaks", "interacts") else -1
        self.limits: list[str] = []
        settings = {**at, **claim.held}
        if settings.keys() < set(self.space.names):
            settings = self.space.records(middle(self.space, rng)[None])[0] | settings
        self.held = {name: settings[name] for name in self.space.names if name not in claim.varied}
        self.ends = self._ends(claim.factor, claim.between)

    def completed(self, unjudged: Verdict) -> Verdict:
        peak = None
        if self.claim.shape in ("peaks", "dips"):
            effects, peak = self._peak()
        elif self.claim.other:
            effects = self._interaction(self.claim.other)
        else:
            first, last = self._draws([{self.claim.factor: end} for end in self.ends])
            effects = last - first
        effect = _interval(effects)
        believed = self.surrogate.results[~self.surrogate.data.ignored]
        default = rounded(DEFAULT_SMALLEST_EFFECT * float(np.ptp(believed)), 2)
        smallest = unjudged.smallest_effect or default
        return unjudged.but(
            statement=str(self.claim.but(between=self.ends)),
            beyond_runs=self._reaches_beyond_runs(),
            outcome=verdict(effect, smallest),
            effect=effect,
            smallest_effect=smallest,
            held=self.held,
            peak=peak,
            limits=tuple(self.limits),
        )

    def _interaction(self, other: str) -> Array:
        other_ends = self._ends(other)
        self.limits.append(f"{other} is compared at {other_ends[0]} and {other_ends[1]}.")
        corners = [
            {self.claim.factor: end, other: other_end} for other_end in other_ends for end in self.ends
        ]
        low_low, high_low, low_high, high_high = self._draws(corners)
        return np.asarray((high_high - low_high) - (high_low - low_low))

    def _peak(self) -> tuple[Array, Interval]:
        """Return draws of the peak's height, and an interval for where the highest value lies."""
        name = self.claim.factor
        spacing = np.geomspace if self.space.factors[name].scale == "log" else np.linspace
        low, high = map(float, self._ends(name))
        grid = spacing(low, high, PEAK_GRID)
        curves = self._draws([{name: value} for value in grid.tolist()])
        first, last = sorted(map(float, self.ends))
        inside = (grid >= first - 1e-9) & (grid <= last + 1e-9)
        inside[[0, -1]] = False
        if not inside.any():
            raise _Untestable("The range that it speaks of is too narrow, or lies outside the runs.")
        return _peak_heights(curves, inside), _interval(grid[_highest(curves)])

    def _draws(self, changes: list[Settings]) -> Array:
        """Draw the response, in the stated direction, at each of these changes to the held settings."""
        space = self.space
        points = space.encode([self.held | each for each in changes])
        if not space.feasible(points).all():
            fixed = [space.names.index(name) for name in (*changes[0], *self.claim.held)]
            moved = space.repair(points, self.rng, fixed)
            if not space.feasible(moved).all():
                raise _Untestable("The constraints rule out some of the settings that it compares.")
            moved[:, fixed] = points[:, fixed]
            points = moved
            self.limits.append(
                "Where a constraint demanded it, the other factors moved as little as they could."
            )
        across_plots = all(space.factors[name].hard_to_change for name in self.claim.varied)
        draws = self.surrogate.sample(self.landscape.features(points), DRAWS, self.rng, across_plots)
        return self.direction * draws

    def _ends(self, name: str, stated: tuple[Level, Level] | None = None) -> tuple[Level, Level]:
        """Return the two settings compared: as stated, or else the lowest and highest that were run."""
        factor = self.space.factors[name]
        # An amount as weighed can stray past what the constraints allow, where the planned one cannot.
        is_tied = any(name in constraint.names for constraint in self.space.constraints)
        runs = self.surrogate.runs
        seen = {(each.settings | each.planned if is_tied else each.settings)[name] for each in runs}
        if len(seen) < 2 or (factor.categorical and not seen.issuperset(stated or factor.ends)):
            raise _Untestable(
                f"The runs that may test it do not cover the settings of {name} that it compares."
            )
        if factor.categorical:
            return stated or factor.ends
        return stated or (min(seen, key=float), max(seen, key=float))

    def _reaches_beyond_runs(self) -> bool:
        if self.space.factors[self.claim.factor].categorical:
            return False
        lowest, highest = map(float, self._ends(self.claim.factor))
        first, last = sorted(map(float, self.ends))
        slack = EXTRAPOLATION * (last - first)
        return first < lowest - slack or last > highest + slack


def _peak_heights(curves: Array, inside: Mask) -> Array:
    """Measure how far the highest value inside the stated range stands over both ends of the runs.

    It is zero or less whenever the highest value of all lies outside the range or at an end.
    """
    top = curves[inside].max(axis=0)
    elsewhere = curves[~inside].max(axis=0)
    higher_end = np.maximum(curves[0], curves[-1])
    return np.asarray(top - np.where(top > elsewhere, higher_end, elsewhere))


def _highest(curves: Array) -> Codes:
    """Find each curve's highest point, or the middle of its top where a bound flattens it."""
    at_top = curves == curves.max(axis=0)
    rank_among_them = at_top.cumsum(axis=0)
    return np.asarray((2 * rank_among_them >= rank_among_them[-1]).argmax(axis=0))


def _interval(samples: Array) -> Interval:
    low, value, high = map(rounded, np.quantile(samples, [0.025, 0.5, 0.975]))
    return Interval(value=value, low=low, high=high)
