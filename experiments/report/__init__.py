"""A campaign's report, with its figures, its data and a script that reproduces its analysis."""

from pathlib import Path

from labtrio.experiments.record import Record
from labtrio.experiments.report.data import classical_analysis, script_inputs, tables
from labtrio.experiments.report.page import report_page
from labtrio.experiments.status import Status
from labtrio.formats.page import Picture, is_page
from labtrio.formats.saving import in_the_way, save_files
from labtrio.formats.writing import csv_bytes
from labtrio.schema.errors import LabtrioError


def write_report(record: Record, folder: Path) -> Path:
    """It takes the place of an earlier report. Before the first, a file of the same name is the user's."""
    state = record.state
    status, classical = Status.of(state, record.head.digest), classical_analysis(state)
    page = report_page(state, status, record.messages, classical)
    html, figures, data = folder / "report.html", folder / "figures", folder / "data"
    pictures = [block for block in page.blocks if isinstance(block, Picture)]
    files = {
        html: page.html().encode(),  # first, as it marks the others as the report's
        folder / "report.md": page.markdown().encode(),
        folder / "reproduce.py": Path(__file__).with_name("reproduce.py").read_bytes(),
        data / "inputs.json": script_inputs(state, status, classical).encode(),
        **{figures / f"{each.name}.svg": each.svg.encode() for each in pictures},
    }
    for name, table in tables(state, status, record.messages, classical).items():
        files[data / f"{name}.csv"] = csv_bytes(table)
    if links := [each for each in (figures, data, *files) if each.is_symlink()]:
        raise LabtrioError(f"cannot write the report: {links[0]} is a link")
    if not is_page(html) and (own := in_the_way(files)):
        raise LabtrioError(f"the report would replace {own}; move that file, and ask for the report again")
    save_files(files, overwrite=True)
    return html
