"""PICO, sample sizes and effects from papers, each with its quote, and the hypotheses that they suggest."""

import re
from collections import Counter
from typing import Self, get_args

from pydantic import Field, model_validator

from labtrio.formats.paper_results import (
    Effect,
    Origin,
    Sample,
    Sentence,
    effects,
    read_sentences,
    samples,
)
from labtrio.formats.prose import quoted, whole_sentences
from labtrio.formats.references import Papers
from labtrio.formats.references.paper import Paper
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import unknown
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Hypothesis
from labtrio.schema.model import Model, NoReply
from labtrio.schema.responses import Response
from labtrio.skills.extract import pico
from labtrio.skills.extract.directions import Reader
from labtrio.skills.extract.pico import Element, Part

LONGEST_SENTENCE = 3000  # anything longer is a table or a list that lost its layout
_MOST_SOURCES, _LONGEST_QUOTE = 4, 300  # for one hypothesis, whose source is printed in reports
_UNAIDED = (
    "No language model is configured, so only what rules recognise was read; the rest is listed as missing."
)
# The words beside a whole study's size, the surest first. The last cue fits any sentence.
_WHOLE_STUDY_CUES = (r"random|assigned|allocated", r"\b(total|included|enrolled|recruited|analy[sz]ed)\b", "")


class Input(Typed):
    papers: Papers = Field([], description="Records with abstracts, or an export's path.")
    text: str | None = Field(None, max_length=2_000_000, description="One paper's full text.")
    title: str = Field("", description="What to call that text.")
    factors: dict[str, Factor] = Field({}, description="Look for hypotheses about these, as in a campaign.")
    responses: dict[str, Response] = {}
    aliases: dict[str, list[str]] = Field({}, description="What papers call each factor or response.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.text is None and "papers" not in self.model_fields_set:
            raise ValueError("give papers or text")
        if bool(self.factors) != bool(self.responses):
            raise ValueError("hypotheses need both factors and responses")
        for name in self.aliases:
            if name not in (known := [*self.factors, *self.responses]):
                raise ValueError(f"aliases: {unknown('factor or response', name, known)}")
        return self


class Claim(Frozen):
    hypothesis: Hypothesis
    quote: str
    origin: Origin


class Extraction(Frozen):
    """`sample_size` and `effect` are the best first-hand ones of `samples` and `effects`."""

    paper: str
    citation: str
    pico: dict[Part, Element]
    sample_size: Sample | None
    effect: Effect | None
    samples: list[Sample]
    effects: list[Effect]
    claims: list[Claim]
    missing: list[str]
    notes: list[str]


class Output(Frozen):
    """`hypotheses` come from first-hand claims alone, and fit `hypothesize`'s `given`."""

    papers: list[Extraction]
    hypotheses: list[Hypothesis]
    notes: list[str]


def run(request: Input, model: Model | None = None) -> Output:
    goals = {name: response.goal for name, response in request.responses.items()}
    reader = Reader(request.factors, goals, request.aliases)
    read = [(paper, _extract(paper, paper.abstract, True, reader, model)) for paper in request.papers]
    if request.text is not None:
        paper = Paper(title=request.title or "the text")
        read.append((paper, _extract(paper, request.text, False, reader, model)))
    return Output(
        papers=[found for _, found in read], hypotheses=_hypotheses(read), notes=[] if model else [_UNAIDED]
    )


def _hypotheses(read: list[tuple[Paper, Extraction]]) -> list[Hypothesis]:
    """Each first-hand claim once, with the papers that make it as its source."""
    support: dict[str, list[tuple[Paper, Claim]]] = {}
    for paper, found in read:
        for claim in found.claims:
            if claim.origin == "first-hand" and not paper.retracted:
                support.setdefault(str(claim.hypothesis), []).append((paper, claim))
    return [_with_source(claims) for claims in support.values()]


def _with_source(claims: list[tuple[Paper, Claim]]) -> Hypothesis:
    """The first paper is quoted, and the next few are only named."""
    names = [f"{paper.label}, doi:{paper.doi}" if paper.doi else paper.label for paper, _ in claims]
    _, first = claims[0]
    names[0] += f': "{first.quote[:_LONGEST_QUOTE]}"'
    return first.hypothesis.but(source="; ".join(names[:_MOST_SOURCES]))


def _extract(paper: Paper, text: str, abstract: bool, reader: Reader, model: Model | None) -> Extraction:
    sentences = [each for each in read_sentences(text, abstract) if len(each.text) <= LONGEST_SENTENCE]
    found = _by_rules(paper, sentences, reader)
    if model and sentences:
        found = _with_model(found, sentences, text, model)
    best = {"sample size": _whole_sample(found.samples), "effect": _main_effect(found.effects)}
    missing = [part for part in get_args(Part) if part not in found.pico]
    missing += [name for name, each in best.items() if each is None]
    return found.but(sample_size=best["sample size"], effect=best["effect"], missing=missing)


def _by_rules(paper: Paper, sentences: list[Sentence], reader: Reader) -> Extraction:
    sizes: list[Sample] = []
    estimates: list[Effect] = []
    claims = []
    for sentence in sentences:
        sizes += samples(sentence)
        if re.search("[0-9]", sentence.text):  # the patterns for effects are slow
            estimates += effects(sentence)
        for position, hypothesis in reader.hypotheses(sentence.text) if reader.factors else ():
            claims.append(Claim(hypothesis=hypothesis, quote=sentence.text, origin=sentence.origin(position)))
    notes = []
    if paper.retracted:
        notes.append("It has been retracted, so it gives no hypothesis.")
    if not sentences:
        notes.append("There is no text to read.")
    return Extraction(
        paper=paper.label,
        citation=paper.citation,
        pico=pico.by_rules(sentences),
        sample_size=None,
        effect=None,
        samples=sizes,
        effects=estimates,
        claims=claims,
        missing=[],
        notes=notes,
    )


def _main_effect(estimates: list[Effect]) -> Effect | None:
    """The first of the paper's own, preferring one with a named measure, and then one with an interval."""
    own = [each for each in estimates if each.origin == "first-hand" and not each.problem]
    return min(own, key=lambda each: (each.measure == "estimate", each.low is None), default=None)


def _whole_sample(sizes: list[Sample]) -> Sample | None:
    """Those randomised, or else those said to be studied, or else the most; never one arm's size."""
    own = [each for each in sizes if each.origin == "first-hand"]
    least = max((each.n for each in own if not each.of), default=0)  # no "n = 40" can exceed the whole
    wholes = _without_arms(own)
    for cue in _WHOLE_STUDY_CUES:
        said = [each for each in wholes if re.search(cue, each.quote, re.IGNORECASE)]
        largest = max(said, key=lambda each: each.n, default=None)
        if largest and largest.n >= least:
            return largest
    return None


def _without_arms(sizes: list[Sample]) -> list[Sample]:
    """A sentence with several of the form "n = 40" gives the sizes of arms."""
    bare = Counter(each.quote for each in sizes if not each.of)
    return [each for each in sizes if each.of or bare[each.quote] == 1]


def _with_model(found: Extraction, sentences: list[Sentence], text: str, model: Model) -> Extraction:
    """A model fills gaps. It cannot overrule the rules, nor claim a cited result."""
    try:
        items = pico.ask(model, text).items
    except NoReply as error:
        return found.but(notes=[*found.notes, f"The model gave no usable reply: {error}"])
    notes = list(found.notes)
    if len(text) > pico.MAX_CHARACTERS:
        notes.append(
            f"The model saw only the first {pico.MAX_CHARACTERS:,} characters; the rules read them all."
        )
    for item in items:
        if problem := pico.problem_with(item, text):
            notes.append(f"Dropped from the model's reply: {problem}.")
            continue
        quote = " ".join((quoted(item.quote, text) or "").split())
        origin = "cited" if item.cited else _origin_of(quote, sentences)
        found = _with_item(found, item, whole_sentences(quote, text), origin)
    return found.but(notes=notes)


def _origin_of(quote: str, sentences: list[Sentence]) -> Origin:
    """Whose result the rules find at the quote's end, and at the end of each sentence within it."""
    origins = [each.last_origin for each in sentences if each.text in quote]
    origins += [each.origin(each.text.find(quote) + len(quote)) for each in sentences if quote in each.text]
    if not origins:
        return "unclear"
    return "cited" if "cited" in origins else "first-hand"


def _with_item(found: Extraction, item: pico.Item, quote: str, origin: Origin) -> Extraction:
    """With one item of the model's, unless the rules have read it already."""
    number = item.number or 0.0
    if item.part == "sample size":
        if any(each.n == number for each in found.samples):
            return found
        sample = Sample(n=int(number), of=item.text, quote=quote, origin=origin)
        return found.but(samples=[*found.samples, sample])
    if item.part == "effect":
        if any(_holds(each, number) for each in found.effects):
            return found
        effect = Effect(measure=item.text, value=pico.signed(number, quote), quote=quote, origin=origin)
        return found.but(effects=[*found.effects, effect])
    if item.part in found.pico:
        return found
    element = Element(text=item.text, quote=quote, origin=origin, by="model")
    return found.but(pico=found.pico | {item.part: element})


def _holds(effect: Effect, number: float) -> bool:
    """Whether the rules already read this number, as the estimate or as a part of its interval."""
    parts = (effect.value, effect.low, effect.high, effect.level)
    return any(part is not None and abs(part) == abs(number) for part in parts)
