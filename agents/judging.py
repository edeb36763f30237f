"""The researcher's verdicts, with those taken from the notebook held against this campaign's own runs."""

from collections.abc import Sequence

from labtrio.agents.desk import Desk
from labtrio.agents.state import State
from labtrio.schema.hypotheses import CONTRADICTED, Stated, Verdict
from labtrio.skills import judge


def verdicts(desk: Desk, hypotheses: Sequence[Stated], every_row: bool = False) -> tuple[Verdict, ...]:
    state = desk.state
    if not hypotheses:
        return ()
    request = judge.Input(
        **state.study(every_row).as_fields(), hypotheses=tuple(hypotheses), at=state.best_settings
    )
    return tuple(_weighed(state, each) for each in desk.call(judge.run, request).verdicts)


def _weighed(state: State, own: Verdict) -> Verdict:
    """The notebook's verdict stands only while the campaign's own runs do not contradict it.

    Two materials can share every condition that a campaign file states, and still behave differently.
    """
    taken = next((each for each in state.from_notebook if each.id == own.id), None)
    if not taken or not taken.effect:
        return own
    clash = own.effect and (own.effect.high < taken.effect.low or own.effect.low > taken.effect.high)
    if own.outcome == taken.outcome or (own.outcome == "inconclusive" and not clash):
        return taken
    source = f"The notebook has it {taken.outcome}, from {state.borrowed[own.id].basis}"
    return own.but(limits=(*own.limits, f"{source}, {CONTRADICTED}"))
