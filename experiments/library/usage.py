"""What journals say about the skills: what is called, what fails and what is never used."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from labtrio.experiments.journal import FILE, Head, Journal
from labtrio.formats.page import Grid, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import SkillCall
from labtrio.schema.words import counted
from labtrio.skills import library


class Use(Frozen):
    """`errors` are the commonest, with their counts."""

    calls: int
    failures: int
    errors: dict[str, int]


class Uses(Frozen):
    journals: int
    skills: dict[str, Use]
    never_used: list[str]
    unreadable: list[str]

    def page(self) -> Page:
        rows = [[name, u.calls, u.failures, next(iter(u.errors), "")] for name, u in self.skills.items()]
        return Page(
            f"Skill calls in {counted(self.journals, 'journal')}",
            [
                Grid(["skill", "calls", "failures", "commonest error"], rows),
                Text(f"Never used: {', '.join(self.never_used) or 'none'}."),
                *(Text(f"Left out: {each}", "warning") for each in self.unreadable),
            ],
        )


def skill_usage(folders: Sequence[Path]) -> Uses:
    """Of every campaign and workflow under these folders."""
    files = sorted({file.resolve() for folder in folders for file in folder.rglob(FILE)})
    if not files:
        raise LabtrioError(f"there is no {FILE} under {', '.join(map(str, folders))}")
    calls, errors, unreadable = Counter[str](), defaultdict[str, Counter[str]](Counter), []
    for file in files:
        try:
            with Journal(file.parent).reading() as pages:
                events = (entry.event for entry in pages.since(Head(), calls=True))
                made = [(each.skill, each.error) for each in events if isinstance(each, SkillCall)]
        except LabtrioError as error:
            unreadable.append(str(error))
            continue
        calls.update(name for name, _ in made)
        for name, reason in made:
            errors[name].update([reason] if reason else [])
    return Uses(
        journals=len(files) - len(unreadable),
        skills={
            name: Use(calls=count, failures=errors[name].total(), errors=dict(errors[name].most_common(3)))
            for name, count in calls.most_common()
        },
        never_used=[name for name in library() if name not in calls],
        unreadable=unreadable,
    )
