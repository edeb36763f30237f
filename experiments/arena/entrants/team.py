"""labtrio's own team as an entrant: an ordinary campaign, made from the brief and nothing else."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labtrio.agents.policy import Turn
from labtrio.agents.team import Policies
from labtrio.domain.planner.screening import coefficients
from labtrio.experiments.arena.brief import Brief
from labtrio.experiments.arena.episode import Episode
from labtrio.experiments.campaign import Campaign
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Verdict
from labtrio.schema.messages import Reply, Review

DESIGNED_SHARE = 0.5  # of the budget, at least; three quarters did no better on the practice worlds
WORTH_CLAIMING = 0.5  # the chance at which a claim breaks even: silence costs 1, and a false answer 2


class Nodding:
    """A critic that passes everything without looking."""

    def decide(self, turn: Turn) -> Reply:
        return Review.model_validate({"subject": turn.task.removeprefix("review_")})


def play(episode: Episode, policies: Policies | None = None) -> None:
    brief = episode.brief
    spec: dict[str, Any] = brief.model_dump(include={"goal", "budget", "batch", "factors", "responses"})
    spec |= {"constraints": brief.constraints, "hypotheses": brief.beliefs, "observed": brief.observed}
    spec["design"] = _opening_design(brief)
    # The team's queries about odd readings are for a person, and there is none here.
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=UserWarning):
        if brief.history is not None:
            spec["history"] = Path(folder, "history.csv")
            brief.history.to_csv(spec["history"], index=False)
        campaign = Campaign.create(spec, Path(folder, "campaign"), brief.seed, policies=policies)
        while len(sheet := campaign.ask()):
            campaign.tell(episode.run(sheet).drop(columns="day"))  # a campaign has each batch as a block
        episode.submit(campaign.recommendation().settings, claims(campaign.status().verdicts))


def _opening_design(brief: Brief) -> dict[str, Any] | None:
    """The brief asks what every factor does, so the campaign opens as the manual advises for that."""
    factors = {name: Factor(**each) for name, each in brief.factors.items()}
    slopes = coefficients(factors)
    terms = slopes * (slopes + 1) // 2 + sum(not each.categorical for each in factors.values())
    batches = max(math.ceil(terms / (brief.batch - 1)), int(DESIGNED_SHARE * brief.budget / brief.batch))
    runs = batches * brief.batch
    return {"strategy": "d-optimal", "model": "quadratic", "runs": runs} if runs < brief.budget else None


def claims(verdicts: Sequence[Verdict]) -> list[dict[str, Any]]:
    """Every supported verdict, and for a factor that has none, a shape that is likelier than not.

    The other entrants also answer where they are unsure: their `none` is only a test that found nothing.
    """
    supported = [each for each in verdicts if each.outcome == "supported"]
    found = [each.model_dump(include={"factor", "other", "shape", "between"}) for each in supported]
    settled = {each.factor for each in supported if not each.other}
    latest = {each.factor: each for each in verdicts if each.rivals and each.factor not in settled}
    for verdict in latest.values():
        found += [
            {"factor": verdict.factor, "shape": shape, "between": verdict.between}
            for shape, chance in verdict.rivals.items()
            if chance > WORTH_CLAIMING
        ]
    return found


def play_without_critic(episode: Episode) -> None:
    play(episode, {"critic": Nodding()})
