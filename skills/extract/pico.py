"""Population, intervention, comparator and outcome: from set phrases, and from a model where there is one."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from labtrio.formats.paper_results import Origin, Sentence, numbers_in
from labtrio.formats.prose import quoted
from labtrio.schema.base import Frozen
from labtrio.schema.model import CHECKED, Model

Part = Literal["population", "intervention", "comparator", "outcome"]
MAX_CHARACTERS = 24_000  # of a paper that a model is shown

_TEXT = r"(?:[^.;]|\.(?=\d))"
_ARMS = (
    rf"\b(?:randomi[sz]ed|assigned|allocated)\b{_TEXT}{{0,160}}? to (?:receive )?(?:either )?"
    rf"(?P<intervention>{_TEXT}{{3,120}}?),? (?:or|versus|vs\.?) (?:to )?(?P<comparator>{_TEXT}{{3,120}}?)"
    r"(?= for | \(|[,;]|\.(?!\d)|$)"
)
_PHRASES = [
    re.compile(each, re.IGNORECASE)
    for each in (
        _ARMS,
        r"(?P<population>\b(?:patients|adults|children|infants|women|men|participants|people) "
        rf"(?:with|aged|undergoing|who) {_TEXT}{{3,120}}?)(?= were | to | at | \(|[,;]|\.(?!\d)|$)",
        rf"\b(?:primary|main) (?:\w+ )?(?:outcome|end ?point)s?(?: measure)? (?:was|were) "
        rf"(?P<outcome>{_TEXT}{{3,200}})",
    )
]
_CONTROL = re.compile(
    r"(a |the )?(placebo|sham|control|usual care|standard care|no treatment)", re.IGNORECASE
)
_FELL_BY = re.compile(
    r"\b(?:(?:f[ae]ll|drop|decreas|declin|reduc|lower|los[st]|cut|shorten)\w* "
    r"(?:(?!and |but )[\w-]+ ){0,4}?by"
    r"|(?:fall|drop|decrease|decline|reduction|loss) of) (?:about |nearly )?$",
    re.IGNORECASE,
)
_LESS = re.compile(r"\s?(?:[\w%°]+ )?(?:lower|less|fewer|reduction|decrease|drop)\b", re.IGNORECASE)
_SECTIONS: dict[str, Part] = {
    "participants": "population",
    "patients": "population",
    "population": "population",
    "intervention": "intervention",
    "exposure": "intervention",
    "main outcome": "outcome",
}
_TASK = (
    "From the paper, give its own population (or material), "
    "intervention, comparator and outcome, its sample size "
    "and its main effects. For each, copy the words that state it into quote, "
    "exactly, and the few of those words "
    "that name it into text. Mark what the paper only cites from others. Leave out what it does not state."
)


class Element(Frozen):
    text: str
    quote: str
    origin: Origin
    by: Literal["rule", "model"]


class Item(Frozen):
    part: Part | Literal["sample size", "effect"]
    text: Annotated[str, CHECKED] = Field(max_length=200)
    quote: Annotated[str, CHECKED] = Field(max_length=600)
    number: Annotated[float | None, CHECKED] = None
    cited: bool = False


class Reply(Frozen):
    items: list[Item] = Field(max_length=12)


def by_rules(sentences: Sequence[Sentence]) -> dict[Part, Element]:
    """For each part, the first place where the paper states its own."""
    found: dict[Part, Element] = {}
    for sentence in sentences:
        for part, text, position in _parts_in(sentence):
            if part not in found and sentence.origin(position) == "first-hand":
                found[part] = Element(text=text, quote=sentence.text, origin="first-hand", by="rule")
    return found


def _parts_in(sentence: Sentence) -> Iterator[tuple[Part, str, int]]:
    """Each part with its words and their place: from set phrases, and then from the section's heading."""
    for match in filter(None, (each.search(sentence.text) for each in _PHRASES)):
        named = match.groupdict()
        if _CONTROL.match(named.get("intervention", "")):  # the control arm is often named first
            control = re.split(r",| \(", named["intervention"])[0]
            named = {"comparator": control, "intervention": named["comparator"]}
        yield from ((part, named[part], match.start()) for part in get_args(Part) if part in named)
    for heading, part in _SECTIONS.items():
        if sentence.section.startswith(heading):
            yield part, sentence.text, 0


def problem_with(item: Item, source: str) -> str | None:
    if not quoted(item.quote, source):
        return f"the quote for {item.part} is not in the paper"
    if not quoted(item.text, item.quote):
        return f"the text for {item.part} is not in its quote"
    if item.part in ("sample size", "effect") and (
        item.number is None or abs(item.number) not in numbers_in(item.quote)
    ):
        return f"the number for {item.part} is not in its quote"
    if item.part == "sample size" and (item.number is None or item.number < 1 or item.number % 1):
        return "a sample size should be a whole number"
    return None


def signed(size: float, quote: str) -> float:
    """The number with the sign that the paper gives it, by a minus or by a word such as "fell"."""
    for found in re.finditer(r"(?P<minus>(?<![\w%)])[-−–])?(?P<digits>[\d.,·]*\d)", quote):
        if abs(size) in numbers_in(found["digits"]):
            before, after = quote[: found.start()], quote[found.end() :]
            falls = _FELL_BY.search(before) or _LESS.match(after)
            return -abs(size) if found["minus"] or falls else abs(size)
    return abs(size)


def ask(model: Model, source: str) -> Reply:
    def check(reply: Reply) -> str | None:
        return next(filter(None, (problem_with(item, source) for item in reply.items)), None)

    cut = f" [cut: {len(source) - MAX_CHARACTERS} more characters]" if len(source) > MAX_CHARACTERS else ""
    return model.ask(_TASK, {"paper": source[:MAX_CHARACTERS] + cut}, Reply, check=check)
