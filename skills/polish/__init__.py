"""Better wording from a language model, refused wherever a claim could have changed."""

import re
from typing import Annotated

from pydantic import Field

from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError
from labtrio.schema.model import CHECKED, Model, NoReply
from labtrio.skills.polish.guard import what_changed

LONGEST_PARAGRAPH = 8000
_TASK = (
    "Edit the paragraph so that it reads clearly, in the given style. You may mend grammar and punctuation, "
    "cut filler, join or split sentences and change the voice. Keep the author's own nouns, verbs, "
    "adjectives, hedges and denials, and add none. "
    "Keep every number, unit and citation as written and in the same order."
)


class Input(Typed):
    text: str = Field(min_length=1, max_length=200_000, description="Paragraphs, with blank lines between.")
    style: str = Field("plain scientific English", max_length=200)
    names: list[str] = Field([], description="Quantities that have to keep these very names.")


class Rewrite(Frozen):
    text: Annotated[str, CHECKED] = Field(min_length=1, max_length=2 * LONGEST_PARAGRAPH)


class Refusal(Frozen):
    paragraph: int
    reason: str


class Output(Frozen):
    """A paragraph whose rewrite was refused stands in `text` as it was."""

    text: str
    polished: int
    refused: list[Refusal]


def run(request: Input, model: Model) -> Output:
    paragraphs = re.split(r"\n\s*\n", request.text.strip())
    if max(map(len, paragraphs)) > LONGEST_PARAGRAPH:
        raise LabtrioError(
            f"a paragraph is over {LONGEST_PARAGRAPH:,} characters; split it with a blank line"
        )
    written, refused, polished = [], [], 0
    for number, paragraph in enumerate(paragraphs, start=1):
        try:
            prose = paragraph and not paragraph.startswith(("#", "|", "![", "```"))
            written.append(_rewritten(paragraph, request, model) if prose else paragraph)
            polished += written[-1] != paragraph
        except NoReply as error:
            written.append(paragraph)
            refused.append(Refusal(paragraph=number, reason=str(error)))
    return Output(text="\n\n".join(written), polished=polished, refused=refused)


def _rewritten(paragraph: str, request: Input, model: Model) -> str:
    def check(reply: Rewrite) -> str | None:
        if not len(paragraph) / 3 <= len(reply.text.strip()) <= 2 * len(paragraph) + 40:
            return "its length is too far from the original's"
        return what_changed(paragraph, reply.text, request.names)

    reply = model.ask(_TASK, {"paragraph": paragraph, "style": request.style}, Rewrite, "writing", check)
    if problem := check(reply):  # the guarantee is this skill's, whichever model is passed in
        raise NoReply(problem)
    return " ".join(reply.text.split())
