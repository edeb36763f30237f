"""A model's concerns about a campaign, in a form that can only ask a question.

The model names a variable and picks a kind of doubt, and code writes the sentence. So whatever the model
puts in its few words, the report asks about it and asserts nothing.
"""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, create_model, field_validator, model_serializer
from pydantic.json_schema import SkipJsonSchema

from labtrio.agents.models.briefing import Why, one_of
from labtrio.schema.base import Frozen

MOST_CONCERNS = 3
MOST_WORDS = 5  # room for "the age of the resin"

_QUESTIONS = {
    "unrecorded": "Could {variable} have varied between runs and affected {response}?",
    "confounded": "Could {variable} change along with the factors, and pass for their effect on {response}?",
    "measurement": "Could {variable} bias the measurement of {response}?",
    "scope": "Would the results for {response} hold after a change in {variable}?",
}
_WORD = r"[^\W\d_]\w*(?:['’/-]\w+)*"  # with no punctuation that could end the question or quote another
_NAME = re.compile(rf"{_WORD}(?: {_WORD}){{0,{MOST_WORDS - 1}}}")
_OF_A_CLAUSE = re.compile(
    r"\b(?:is|are|was|were|has|have|had|does|do|did|that|which|since|because|not)\b", re.I
)


class Doubt(Frozen):
    variable: str = Field(max_length=40, description="What else could matter, such as: room humidity.")
    kind: Literal["unrecorded", "confounded", "measurement", "scope"] = Field(
        description="It varies unseen, goes with a factor, biases the readings, or limits where results hold."
    )
    response: str

    @field_validator("variable")
    @classmethod
    def _only_a_name(cls, variable: str) -> str:
        if not _NAME.fullmatch(variable) or _OF_A_CLAUSE.search(variable):
            raise ValueError(f"should only name a variable, in at most {MOST_WORDS} words")
        return variable

    @model_serializer
    def question(self) -> str:
        """This sentence is what goes on record."""
        return _QUESTIONS[self.kind].format(variable=self.variable, response=self.response)


def concerns_form(responses: Iterable[str]) -> type[Any]:
    """The schema offers only doubts. A sentence in place of one is taken too, if it passes the guard."""
    names = list(responses)
    doubt: Any = create_model("Doubt", __base__=Doubt, response=(one_of(*names), names[0]))
    concerns: Any = list[doubt | SkipJsonSchema[Why]]
    return create_model("Concerns", __base__=Frozen, concerns=(concerns, Field(max_length=MOST_CONCERNS)))
