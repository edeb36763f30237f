"""The numbers behind a report's figures and tables, which go on record after the last batch."""

from collections.abc import Mapping

from labtrio.agents.desk import Desk
from labtrio.agents.frames import WHOLE_PLOT, analysis_input, slopes
from labtrio.agents.state import State
from labtrio.domain.planner.screening import coefficients
from labtrio.schema.errors import LabtrioError
from labtrio.schema.factors import Factor
from labtrio.schema.messages import WriteUp
from labtrio.schema.observations import Recommendation
from labtrio.schema.profiles import Classical, TestedTerm
from labtrio.schema.roles import ModelName
from labtrio.skills import analyze, profile, recommend

SPARE_RUNS = 3  # left for the error, before a quadratic model is fitted


def write_up(desk: Desk, best: Recommendation) -> WriteUp:
    state = desk.state
    every_row = (
        recommend.Input(**state.study(every_row=True).as_fields(), look_ahead=False)
        if state.sets_aside
        else None
    )
    return WriteUp(
        profile=desk.call(profile.run, profile.Input(**state.study().as_fields(), at=best.settings)),
        classical=_classical(desk),
        with_every_row=desk.call(recommend.run, every_row).best if every_row else None,
    )


def on_record_or_anew(state: State) -> WriteUp | None:
    """A campaign that is under way, or that an earlier release ended, has none on record."""
    if state.write_up or not (state.analysis and state.analysis.best):
        return state.write_up
    desk = Desk(state)
    desk.role = "executor"
    return write_up(desk, state.analysis.best)


def _classical(desk: Desk) -> Classical | None:
    for model in _models(desk.state):
        try:
            terms = desk.call(analyze.run, analysis_input(desk.state).but(model=model)).terms
        except LabtrioError:  # such as a response that never varies; the refusal is on record
            continue
        tested = {
            name: TestedTerm(**{field: getattr(term, field) for field in TestedTerm.model_fields})
            for name, term in terms.items()
            if term.estimable and term.role != "unit"
        }
        return Classical(model=model, terms=tested)
    return None


def _models(state: State) -> list[ModelName]:
    """Those that leave runs, and whole plots, over for the error; the richest first."""
    blocks = len({each.block for each in state.measured})
    spare = len(state.measured) - blocks
    if spare <= slopes(state):
        return []
    has_room = spare > _quadratic_size(state.spec.factors) + SPARE_RUNS
    if state.is_split_plot:
        hard = {name: each for name, each in state.spec.factors.items() if each.is_whole_plot}
        has_room &= analysis_input(state).table[WHOLE_PLOT].nunique() - blocks > _quadratic_size(hard)
    return ["quadratic", "main"] if has_room else ["main"]


def _quadratic_size(factors: Mapping[str, Factor]) -> int:
    """At most this many coefficients: the main effects, and their squares and products."""
    count = coefficients(factors)
    return count + count * (count + 1) // 2
