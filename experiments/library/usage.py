"""What journals say about the skills: what is called, what fails and what is never used."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from labtrio.experiments.journal import FILE, Head, Journal
from labtrio.formats.page import Grid, Page, Text
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import SkillCall
from labtrio.schema.words import counted
from labtrio.skills import library

_MOST_ERRORS = 3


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
    calls: list[tuple[str, str | None]] = []
    unreadable = []
    for file in files:
        try:
            calls += _calls_in(file.parent)
        except LabtrioError as error:
            unreadable.append(str(error))
    skills = _tallied(calls)
    never_used = [name for name in library() if name not in skills]
    return Uses(
        journals=len(files) - len(unreadable), skills=skills, never_used=never_used, unreadable=unreadable
    )


def _calls_in(folder: Path) -> list[tuple[str, str | None]]:
    """Each call's skill, with its error if it failed."""
    with Journal(folder).reading() as pages:
        events = (entry.event for entry in pages.since(Head(), calls=True))
        return [(each.skill, each.error) for each in events if isinstance(each, SkillCall)]


def _tallied(calls: list[tuple[str, str | None]]) -> dict[str, Use]:
    """The most used skill comes first."""
    uses = {}
    for name, count in Counter(skill for skill, _ in calls).most_common():
        errors = Counter(error for skill, error in calls if skill == name and error)
        uses[name] = Use(calls=count, failures=errors.total(), errors=dict(errors.most_common(_MOST_ERRORS)))
    return uses
