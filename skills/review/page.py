"""A review for a person to read."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from labtrio.domain.critic import alarming
from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Picture, Text
from labtrio.schema.base import Interval
from labtrio.schema.findings import Finding
from labtrio.schema.words import counted, listed
from labtrio.skills.review import Output


def page(review: Output, picture: Callable[[Finding, int], Picture] | None = None) -> Page:
    blocks: list[Block] = [_summary(review)]
    if review.assumed:
        roles = [_role(role, names) for role, names in review.assumed.items()]
        blocks += [Heading("Roles assumed"), Bullets(roles)]
    for number, finding in enumerate(review.findings, 1):
        blocks.append(Heading(f"{finding.severity.capitalize()}: {finding.code}"))
        blocks.append(Text(finding.message, finding.severity))
        if picture:
            blocks.append(picture(finding, number))
        if finding.severity != "note":
            blocks += _evidence(finding.evidence, tables=picture is None)
        blocks.append(Text(f"Fix: {finding.fix}"))
    return Page("Review", [*blocks, Heading("Not checked"), Bullets(review.unchecked)])


def _summary(review: Output) -> Text:
    tally = Counter(finding.severity for finding in alarming(review.findings))
    runs = counted(review.runs, "run")
    if not tally:
        return Text(f"No blocker or warning in {runs}.", "answer")
    alarms = listed(counted(count, severity) for severity, count in tally.items())
    return Text(f"{alarms} in {runs}.", "blocker" if review.blocked else "warning")


def _role(role: str, names: object) -> str:
    return f"{role}: {', '.join(map(str, names)) if isinstance(names, list) else names}"


def _evidence(evidence: dict[str, Any], tables: bool) -> list[Block]:
    blocks: list[Block] = []
    if tables and (table := evidence.get("table")):
        header = [" / ".join(filter(None, [table["rows"], table["columns"]])), *table["column_labels"]]
        rows = [[label, *row] for label, row in zip(table["row_labels"], table["counts"], strict=True)]
        blocks.append(Grid(header, rows))
    if aliases := evidence.get("aliases"):
        blocks.append(Text(f"Aliases: {listed(aliases, 12)}."))
    if "effect_before" in evidence:
        before, after = (Interval(**evidence[key]) for key in ("effect_before", "effect_after"))
        blocks.append(Text(f"Effect ({evidence['comparison']}): {before} before adjusting, {after} after."))
    return blocks
