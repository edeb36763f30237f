"""Between journals and the notebook: what a campaign leaves there, and what the next one takes."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from labtrio.agents.observing import settings_as_done
from labtrio.agents.state import State
from labtrio.experiments.journal import FILE
from labtrio.experiments.notebook import Note, Notebook
from labtrio.experiments.record import Record
from labtrio.formats.page import Bullets, Page
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.hypotheses import Hypothesis, Verdict, verdict
from labtrio.schema.messages import Correction, Override, Retraction
from labtrio.schema.observations import spelt
from labtrio.schema.rules import Case, Settled
from labtrio.schema.runs import Reading
from labtrio.schema.spec import Spec
from labtrio.schema.words import counted


class Added(Frozen):
    campaigns: int
    problems: list[str]

    def page(self) -> Page:
        return Page(
            f"Read {counted(self.campaigns, 'campaign')} into the notebook.", [Bullets(self.problems)]
        )


def add(notebook: Notebook, folders: Iterable[Path]) -> Added:
    """Every campaign in or under these folders. One that cannot be read is named, and its entries stay."""
    count, problems = 0, []
    for folder in folders:
        journals = sorted(folder.rglob(FILE))
        problems += [] if journals else [f"there is no campaign in {folder}"]
        for journal in journals:
            record = Record(journal.parent)
            try:
                record.state  # noqa: B018  (reads and checks the journal)
            except LabtrioError as error:
                problems.append(str(error))
                continue
            remember(notebook, record)
            count += 1
    return Added(campaigns=count, problems=problems)


def remember(notebook: Notebook, record: Record) -> None:
    state, folder = record.state, record.journal.path.parent.resolve()
    cases = list(_cases(state, f"{state.spec.name} ({record.head.digest[:8]})"))
    changes = [each for each in record.messages if isinstance(each, Correction | Override | Retraction)]
    notes = [Note(kind="correction", text=str(each)) for each in changes]
    for case in (each for each in cases if each.anomalies):
        text = f"{case.name} at {spelt(case.settings)}: {'; '.join(case.anomalies)}"
        notes.append(Note(kind="anomaly", text=text))
    notes += [Note(kind="anomaly", text=str(each)) for each in state.anomalies]
    notes += _concluded(state)
    dumped = json.dumps([case.model_dump(mode="json") for case in cases])
    notebook.put(folder, state.spec.name, record.head.digest, notes, dumped)


def _concluded(state: State) -> Iterator[Note]:
    if not (conclusion := state.conclusion):
        return
    yield Note(kind="conclusion", text=" ".join([str(conclusion), *conclusion.limits]))
    for each in conclusion.verdicts:
        if each.effect and not each.runs:
            continue  # it was taken from the notebook, and is there already
        text = f"{each.statement}, at {spelt(each.held)}: effect {each.effect or 'not estimable'}"
        question = _question(state.claims[each.id].hypothesis, state.spec)
        yield Note(kind=each.outcome, text=text, question=question, answer=each.model_dump_json())


def settled(notebook: Notebook, spec: Spec) -> tuple[Settled, ...]:
    """The file's hypotheses that earlier campaigns decided, under the same conditions and all one way."""
    found = []
    for index, claim in enumerate(spec.hypotheses):
        response = claim.response or spec.primary
        asked = claim.but(response=response, between=claim.between or spec.factors[claim.factor].ends)
        decided = []
        for answer, source in notebook.answers(_question(asked, spec)):
            earlier = Verdict.model_validate_json(answer)
            smallest = (
                claim.smallest_effect or spec.responses[response].smallest_effect or earlier.smallest_effect
            )
            if earlier.outcome != "inconclusive" and earlier.effect and smallest:
                again = earlier.about(asked).but(
                    outcome=verdict(earlier.effect, smallest, claim.shape), smallest_effect=smallest
                )
                if again.outcome != "inconclusive":
                    decided.append(Settled(index=index, verdict=again, source=source))
        if len({each.verdict.outcome for each in decided}) == 1:
            found.append(decided[0])
    return tuple(found)


def _question(claim: Hypothesis, spec: Spec) -> str:
    """The claim with its conditions: the lab, what is held, and the ranges of what is not.

    Notebooks hold this hash, so the form of what goes into it must not change.
    """

    def plain(value: object) -> object:
        return float(value) if isinstance(value, int | float) else value

    free = {name: each for name, each in spec.factors.items() if name not in (claim.factor, *claim.held)}
    conditions = [
        [
            spec.lab,
            claim.response,
            spec.responses[claim.response or spec.primary].unit,
            spec.factors[claim.factor].unit,
        ],
        [claim.factor, claim.shape, claim.other, [plain(end) for end in claim.between or ()]],
        {name: plain(value) for name, value in (spec.fixed | claim.held).items()},
        {name: [each.levels, each.low, each.high, each.unit] for name, each in free.items()},
        [str(each) for each in spec.constraints]
        + [[each.factor, each.min, each.max] for each in spec.safety],
        {name: [each.goal, each.target, each.min, each.max] for name, each in spec.responses.items() if free},
    ]
    return hashlib.sha256(json.dumps(conditions, sort_keys=True).encode()).hexdigest()


def _phrases(text: str) -> list[str]:
    """Without their numbers, so that "NTC at cycle 38" and "NTC at cycle 41" count as one thing."""
    return [
        phrase
        for part in text.casefold().split(";")
        if (phrase := " ".join(re.sub(r"\b\d[\d.]*\b", "", part).split()))
    ]


def _anomalies(reading: Reading, state: State) -> list[str]:
    """Whatever was out of the ordinary about one reading."""
    found = _phrases(reading.note) + _phrases(reading.mishap)
    ruling = state.rulings.get(("row", reading.label))
    statistical = (
        [each for each in ruling.advice if each.priority in ("cleaning", "method")] if ruling else []
    )
    if any(each.source != "lab record" for each in statistical):
        found.append("an outlying result")
    found += {"lost": ["a lost run"], "infeasible": ["no result"]}.get(reading.status, [])
    return found + _phrases(state.vouched.get(reading.label, ""))


def _cases(state: State, campaign: str) -> Iterator[Case]:
    for number, readings in state.by_run.items():
        if number < 0:  # earlier runs may be another campaign's, and would count twice
            continue
        run = state.runs[number]
        anomalies = [each for reading in readings for each in _anomalies(reading, state)]
        notes = [each for reading in readings for each in _phrases(reading.note)]
        yield Case(
            name=f"run {number} of {campaign}",
            block=f"{campaign} {run.block}",
            settings=state.spec.fixed | settings_as_done(run, readings),
            anomalies=tuple(dict.fromkeys(anomalies)),
            notes=tuple(dict.fromkeys(notes)),
            withdrawn=any(reading.status == "withdrawn" or reading.mishap for reading in readings),
        )
