"""The paragraph that accounts for every reading: those lost, corrected, queried and set aside."""

from collections.abc import Iterator

from labtrio.schema import messages as m
from labtrio.schema.advice import Ruling
from labtrio.schema.runs import Reading
from labtrio.schema.words import counted, joined, verb
from labtrio.skills.draft.story import Revision, Story, amount, sentence

_FATES = {"lost": "lost", "infeasible": "infeasible at the planned settings"}
_SIGNS = {"above": ">", "below": "<"}


def exclusions(story: Story) -> Iterator[str]:
    for each in story.all(m.Retraction):
        yield f"We took back sheet {each.sheet} (reason: {each.reason}), and report nothing from it."
    if story.readings:
        yield from _without_result(story)
        yield from _revised(story)
        yield from _set_aside(story)


def _without_result(story: Story) -> Iterator[str]:
    for status, fate in _FATES.items():
        if rows := [_with_mishap(row) for row in story.readings if row.status == status]:
            yield f"{verb(rows, 'This was', 'These were')} {fate}: {'; '.join(rows)}."
    if repeats := [run for run in story.runs.values() if run.repeats and run.run in story.done]:
        yield f"We repeated {joined(f'run {run.repeats} as run {run.run}' for run in repeats)}."


def _with_mishap(row: Reading) -> str:
    return f'{row.label} ("{row.mishap}")' if row.mishap else row.label


def _revised(story: Story) -> Iterator[str]:
    for each in story.revisions:
        yield f"We {_what_was_done(each)} (reason: {each.reason})."


def _what_was_done(revision: Revision) -> str:
    before, after, _ = revision
    if after == before:
        return f"checked {after.label} and let it stand"
    if after.status == "withdrawn" != before.status:
        return f"withdrew {after.label}"
    old, new = _cells(before), _cells(after)
    changes = [
        f"{name} from {old.get(name, 'blank')} to {new.get(name, 'blank')}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    return (
        f"corrected {joined(changes)} in {after.label}" if changes else f"revised the entry for {after.label}"
    )


def _cells(row: Reading) -> dict[str, str]:
    """A reading's results as they would stand on a sheet."""
    cells = {name: amount(value) for name, value in row.values.items()}
    for name, side in row.censored.items():
        cells[name] = _SIGNS[side] + cells.get(name, "the limit")
    return cells | {"the status": row.status}


def _set_aside(story: Story) -> Iterator[str]:
    rows = [row for row in story.readings if row.has_result]
    aside = len(rows) - len(story.kept)
    scope = ", the earlier runs' included" if story.brief.runs else ""
    yield f"Of {counted(len(rows), 'reading')} with a result{scope}, we set aside {aside or 'none'}."
    labels: dict[str, list[str]] = {}
    for row in rows:
        if (ruling := story.rulings.get(row.label)) and (outcome := _outcome(ruling)):
            labels.setdefault(outcome, []).append(row.label)
    for outcome, named in labels.items():
        yield sentence(f"{outcome}: {'; '.join(named)}")


def _outcome(ruling: Ruling) -> str | None:
    """None for a reading that nothing cast doubt on."""
    if ruling.action == "query":
        return f"Queried and held out ({ruling.why})"
    if ruling.action != "keep":
        return f"Set aside ({ruling.why})"
    if ruling.needs_review:
        return "Flagged and kept, with the query still open"
    return "Flagged and kept" if ruling.overruled else None
