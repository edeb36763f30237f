"""Whether settings that came from a user's planner or policy can go to the lab."""

from collections.abc import Mapping

from labtrio.domain.space import Space
from labtrio.schema.base import Level


def unrunnable(settings: Mapping[str, Level], space: Space) -> str | None:
    """What is wrong with them, as the rest of a sentence that begins with the run."""
    if settings.keys() != space.factors.keys():
        return f"should set {', '.join(space.factors)}, and nothing else"
    for name, factor in space.factors.items():
        if not factor.categorical and not isinstance(settings[name], int | float):
            return f"gives text for a factor that takes a number, {name}"
    if not space.allows(settings):
        return "is outside the campaign's levels, ranges, constraints or safety limits"
    return None
