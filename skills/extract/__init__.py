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
    reader = Reader(request.factors, {name: r.goal for name, r in request.responses.items()}, request.aliases)
    sources = [(paper, paper.abstract, True) for paper in request.papers]
    if request.text is not None:
        sources.append((Paper(title=request.title or "the text"), request.text, False))
    papers = [_extract(*source, reader, model) for source in sources]
    support: dict[str, tuple[Hypothesis, list[str]]] = {}
    for (paper, *_), found in zip(sources, papers, strict=True):
        for claim in found.claims:
            if claim.origin == "first-hand" and not paper.retracted:
                name = paper.label + (f", doi:{paper.doi}" if paper.doi else "")
                quotes = support.setdefault(str(claim.hypothesis), (claim.hypothesis, []))[1]
                quotes.append(f'{name}: "{claim.quote[:300]}"' if not quotes else name)
    hypotheses = [each.but(source="; ".join(quotes[:4])) for each, quotes in support.values()]
    unaided = (
        "No language model is configured, so only what rules recognise was read; "
        "the rest is listed as missing."
    )
    return Output(papers=papers, hypotheses=hypotheses, notes=[] if model else [unaided])


def _extract(paper: Paper, text: str, abstract: bool, reader: Reader, model: Model | None) -> Extraction:
    sentences = [each for each in read_sentences(text, abstract) if len(each.text) <= LONGEST_SENTENCE]
    numeric = [each for each in sentences if any(map(each.text.__contains__, "0123456789"))]
    found = Extraction(
        paper=paper.label,
        citation=paper.citation,
        pico=pico.by_rules(sentences),
        sample_size=None,
        effect=None,
        samples=[sample for each in sentences for sample in samples(each)],
        effects=[effect for each in numeric for effect in effects(each)],
        claims=[
            Claim(hypothesis=hypothesis, quote=each.text, origin=each.origin(position))
            for each in (sentences if reader.factors else ())
            for position, hypothesis in reader.hypotheses(each.text)
        ],
        missing=[],
        notes=(["It has been retracted, so it gives no hypothesis."] if paper.retracted else [])
        + (["There is no text to read."] if not sentences else []),
    )
    if model and sentences:
        found = _with_model(found, sentences, text, model)
    size = _whole_sample(found.samples)
    own = [each for each in found.effects if each.origin == "first-hand" and not each.problem]
    effect = min(own, key=lambda each: (each.measure == "estimate", each.low is None), default=None)
    present = {part: part in found.pico for part in get_args(Part)} | {
        "sample size": size is not None,
        "effect": effect is not None,
    }
    return found.but(
        sample_size=size, effect=effect, missing=[name for name, there in present.items() if not there]
    )


def _whole_sample(samples: list[Sample]) -> Sample | None:
    """Those randomised, or else those said to be studied, or else the most; never one arm's size."""
    own = [each for each in samples if each.origin == "first-hand"]
    bare = Counter(each.quote for each in own if not each.of)
    wholes = [each for each in own if each.of or bare[each.quote] == 1]
    for cue in (r"random|assigned|allocated", r"\b(total|included|enrolled|recruited|analy[sz]ed)\b", ""):
        if said := [each for each in wholes if re.search(cue, each.quote, re.IGNORECASE)]:
            largest = max(said, key=lambda each: each.n)
            if all(largest.n >= each.n for each in own if not each.of):
                return largest
    return None


def _with_model(found: Extraction, sentences: list[Sentence], text: str, model: Model) -> Extraction:
    """A model fills gaps. It cannot overrule the rules, nor claim a cited result."""
    try:
        items = pico.ask(model, text).items
    except NoReply as error:
        return found.but(notes=[*found.notes, f"The model gave no usable reply: {error}"])
    parts, sizes, sized, notes = dict(found.pico), list(found.samples), list(found.effects), list(found.notes)
    if len(text) > pico.MAX_CHARACTERS:
        notes.append(
            f"The model saw only the first {pico.MAX_CHARACTERS:,} characters; the rules read them all."
        )
    for item in items:
        if problem := pico.problem_with(item, text):
            notes.append(f"Dropped from the model's reply: {problem}.")
            continue
        quote = " ".join((quoted(item.quote, text) or "").split())
        ruled = [s.origin(s.text.find(quote) + len(quote)) for s in sentences if quote in s.text]
        ruled += [s.origin(len(s.text)) for s in sentences if s.text in quote]
        origin: Origin = "cited" if item.cited or "cited" in ruled else "first-hand" if ruled else "unclear"
        quote = whole_sentences(quote, text)
        number = item.number or 0.0
        if item.part == "sample size":
            if all(each.n != number for each in sizes):
                sizes.append(Sample(n=int(number), of=item.text, quote=quote, origin=origin))
        elif item.part == "effect":
            if not any(_holds(each, number) for each in sized):
                sized.append(
                    Effect(measure=item.text, value=pico.signed(number, quote), quote=quote, origin=origin)
                )
        else:
            parts.setdefault(item.part, Element(text=item.text, quote=quote, origin=origin, by="model"))
    return found.but(pico=parts, samples=sizes, effects=sized, notes=notes)


def _holds(effect: Effect, number: float) -> bool:
    """Whether the rules already read this number, as the estimate or as a part of its interval."""
    parts = (effect.value, effect.low, effect.high, effect.level)
    return any(part is not None and abs(part) == abs(number) for part in parts)
