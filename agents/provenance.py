"""Code computes and agents decide: each recommendation and effect that an agent states came from a skill."""

from typing import Any

from labtrio.schema.hypotheses import Verdict, verdict
from labtrio.schema.messages import Analysis, Conclusion, Event, Reply, SkillCall
from labtrio.schema.observations import Recommendation


class Provenance:
    """The recommendations and effects that are known to be founded, as JSON."""

    def __init__(self) -> None:
        self._recommendations: list[tuple[Any, Any]] = []
        self._asides: list[Any] = []
        self._effects: list[tuple[Any, Any]] = []

    def add(self, source: Event | None) -> None:
        """Take in a skill's answer, or a message that has already passed."""
        given: dict[str, Any] = {}
        if isinstance(source, SkillCall):
            given = source.output or {}
        elif isinstance(source, Analysis | Conclusion):
            given = source.model_dump(mode="json")
        if isinstance(best := given.get("best"), dict):
            self._recommendations.append((best.get("settings"), best.get("predicted")))
        self._asides += [given.get("outlook"), *given.get("carry_over", ())]
        if isinstance(verdicts := given.get("verdicts"), list):
            self._effects += [
                (each.get("id"), each.get("effect")) for each in verdicts if isinstance(each, dict)
            ]

    def unfounded(self, reply: Reply) -> str | None:
        """The first finding in the reply that no skill call on record gave."""
        if isinstance(reply, Analysis):
            asides = [each.model_dump(mode="json") for each in (reply.outlook, *reply.carry_over) if each]
            if any(each not in self._asides for each in asides):
                return "no skill call on record gave its outlook, or what it says of a related source"
            return self._unfounded_recommendation(reply.best)
        if not isinstance(reply, Conclusion):
            return None
        judged_here = [each for each in reply.verdicts if each.runs]  # the others are the notebook's
        reasons = [self._unfounded_recommendation(reply.recommendation)]
        reasons += map(self._unfounded_verdict, judged_here)
        return next(filter(None, reasons), None)

    def _unfounded_recommendation(self, best: Recommendation | None) -> str | None:
        if best is None:
            return None
        dumped = best.model_dump(mode="json")
        if (dumped["settings"], dumped["predicted"]) in self._recommendations:
            return None
        return "no skill call on record gave its recommendation"

    def _unfounded_verdict(self, each: Verdict) -> str | None:
        if each.effect and (each.id, each.effect.model_dump(mode="json")) not in self._effects:
            return f"no skill call on record gave the effect of {each.id}"
        borne_out = (
            verdict(each.effect, each.smallest_effect or 0, each.shape) if each.effect else "inconclusive"
        )
        if each.outcome not in (borne_out, "inconclusive"):
            return f"{each.id} is called {each.outcome}, which its interval does not bear out"
        return None
