"""A campaign's report, with its figures, its data and a script that reproduces its analysis."""

from pathlib import Path

from labtrio.agents.write_up import on_record_or_anew
from labtrio.experiments.record import Record
from labtrio.experiments.report.data import script_inputs, tables
from labtrio.experiments.report.files import save_report
from labtrio.experiments.report.page import report_page
from labtrio.experiments.status import Status
from labtrio.formats.page import Picture
from labtrio.formats.writing import csv_bytes


def write_report(record: Record, status: Status, folder: Path, overwrite: bool) -> Path:
    state = record.state
    write_up = on_record_or_anew(state)
    classical = write_up.classical if write_up else None
    page = report_page(state, status, record.messages, write_up)
    html, figures, data = folder / "report.html", folder / "figures", folder / "data"
    pictures = [block for block in page.blocks if isinstance(block, Picture)]
    files = {
        html: page.html().encode(),
        folder / "report.md": page.markdown().encode(),
        folder / "reproduce.py": Path(__file__).with_name("reproduce.py").read_bytes(),
        data / "inputs.json": script_inputs(state, status, classical).encode(),
        **{figures / f"{each.name}.svg": each.svg.encode() for each in pictures},
    }
    for name, table in tables(state, status, record.messages, write_up).items():
        files[data / f"{name}.csv"] = csv_bytes(table)
    save_report(files, folder, overwrite)
    return html
