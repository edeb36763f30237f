"""labtrio's own team as an entrant: an ordinary campaign, made from the brief and nothing else."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labtrio.agents.policy import Turn
from labtrio.agents.team import Policies
from labtrio.experiments.arena.episode import Episode
from labtrio.experiments.campaign import Campaign
from labtrio.schema.messages import Reply, Review


class Nodding:
    """A critic that passes everything without looking."""

    def decide(self, turn: Turn) -> Reply:
        return Review.model_validate({"subject": turn.task.removeprefix("review_")})


def play(episode: Episode, policies: Policies | None = None) -> None:
    brief = episode.brief
    spec: dict[str, Any] = brief.model_dump(include={"goal", "budget", "batch", "factors", "responses"})
    spec |= {"constraints": brief.constraints, "hypotheses": brief.beliefs, "observed": brief.observed}
    # The team's queries about odd readings are for a person, and there is none here.
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=UserWarning):
        if brief.history is not None:
            spec["history"] = Path(folder, "history.csv")
            brief.history.to_csv(spec["history"], index=False)
        campaign = Campaign.create(spec, Path(folder, "campaign"), brief.seed, policies=policies)
        while len(sheet := campaign.ask()):
            campaign.tell(episode.run(sheet).drop(columns="day"))  # a campaign has each batch as a block
        verdicts = [each.model_dump() for each in campaign.status().verdicts if each.outcome == "supported"]
        claims = [
            {key: each.get(key) for key in ("factor", "other", "shape")}
            for each in verdicts
            if "factor" in each
        ]
        episode.submit(campaign.recommendation().settings, claims)


def play_without_critic(episode: Episode) -> None:
    play(episode, {"critic": Nodding()})
