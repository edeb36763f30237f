"""A review for a person to read."""

from collections.abc import Callable
from typing import Any

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Picture, Text
from labtrio.schema.base import Interval
from labtrio.schema.findings import Finding, Severity
from labtrio.schema.words import counted, listed
from labtrio.skills.review import Output

_SEVERITIES = ("blocker", "warning", "note")


def page(review: Output, picture: Callable[[Finding, int], Picture] | None = None) -> Page:
    tally = {severity: sum(each.severity == severity for each in review.findings) for severity in _SEVERITIES}
    alarms = listed(counted(tally[severity], severity) for severity in _SEVERITIES[:2] if tally[severity])
    tone: Severity = "blocker" if review.blocked else "warning"
    summary = f"{alarms or 'No blocker or warning'} in {counted(review.runs, 'run')}."
    blocks: list[Block] = [Text(summary, tone if alarms else "answer")]
    if review.assumed:
        roles = [
            f"{role}: {', '.join(map(str, names)) if isinstance(names, list) else names}"
            for role, names in review.assumed.items()
        ]
        blocks += [Heading("Roles assumed"), Bullets(roles)]
    for number, finding in enumerate(review.findings, 1):
        blocks += [
            Heading(f"{finding.severity.capitalize()}: {finding.code}"),
            Text(finding.message, finding.severity),
        ]
        blocks += [picture(finding, number)] if picture else []
        if finding.severity != "note":
            blocks += _evidence(finding.evidence, tables=picture is None)
        blocks.append(Text(f"Fix: {finding.fix}"))
    return Page("Review", [*blocks, Heading("Not checked"), Bullets(review.unchecked)])


def _evidence(evidence: dict[str, Any], tables: bool) -> list[Block]:
    blocks: list[Block] = []
    if tables and (table := evidence.get("table")):
        header = [" / ".join(filter(None, [table["rows"], table["columns"]])), *table["column_labels"]]
        blocks.append(
            Grid(
                header,
                [[label, *row] for label, row in zip(table["row_labels"], table["counts"], strict=True)],
            )
        )
    if aliases := evidence.get("aliases"):
        blocks.append(Text(f"Aliases: {listed(aliases, 12)}."))
    if "effect_before" in evidence:
        before, after = (Interval(**evidence[key]) for key in ("effect_before", "effect_after"))
        blocks.append(Text(f"Effect ({evidence['comparison']}): {before} before adjusting, {after} after."))
    return blocks
