"""Methods and results from a campaign's record, one paragraph for each logical unit, with no model."""

from typing import Literal, get_args

from pydantic import Field

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.messages import Event
from labtrio.skills.draft import analysis, exclusions, methods, results
from labtrio.skills.draft.story import Story

Section = Literal["methods", "results"]
MethodsUnit = Literal["variables", "hypotheses", "design", "conduct", "exclusions", "analysis", "software"]
ResultsUnit = Literal["runs", "recommendation", "confirmation", "verdicts", "robustness", "limits"]

_WRITERS = {
    "variables": methods.variables,
    "hypotheses": methods.hypotheses,
    "design": methods.design,
    "conduct": methods.conduct,
    "exclusions": exclusions.exclusions,
    "analysis": analysis.analysis,
    "software": methods.software,
    "runs": results.runs,
    "recommendation": results.recommendation,
    "confirmation": results.confirmation,
    "verdicts": results.verdicts,
    "robustness": results.robustness,
    "limits": results.limits,
}


class Input(Typed):
    messages: list[Event] = Field(min_length=1, description="A campaign's journal, from its brief on.")
    versions: list[dict[str, str]] = Field([], description="Each set of package versions that wrote it.")
    units: list[Literal[MethodsUnit, ResultsUnit]] = Field([], description="Which to write; by default all.")
    figures: dict[str, int] = Field({}, description="Each figure's number, by its name, to refer to.")


class Paragraph(Frozen):
    unit: str
    section: Section
    text: str


class Output(Frozen):
    """A unit with nothing to report is in `empty`."""

    paragraphs: list[Paragraph]
    empty: list[str]
    finished: bool


def run(request: Input) -> Output:
    story = Story(request.messages, request.versions, request.figures)
    paragraphs, empty = [], []
    for unit in request.units or _WRITERS:
        if text := " ".join(_WRITERS[unit](story)):
            section: Section = "methods" if unit in get_args(MethodsUnit) else "results"
            paragraphs.append(Paragraph(unit=unit, section=section, text=text))
        else:
            empty.append(unit)
    return Output(paragraphs=paragraphs, empty=empty, finished=story.conclusion is not None)
