"""A campaign folder at a real bench: its editable campaign file, run sheets and work orders."""

import weakref
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.journal import Journal
from labtrio.experiments.record import Listener
from labtrio.experiments.rulebook import DOMAINS
from labtrio.experiments.sources import checked
from labtrio.formats.page import Grid, Page, Text
from labtrio.formats.saving import write_file
from labtrio.formats.table import Table
from labtrio.formats.toml_file import read_toml
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Brief
from labtrio.schema.spec import Spec
from labtrio.schema.words import counted
from labtrio.skills import load_skill
from labtrio.skills.protocol.page import work_order

FILE = "campaign.toml"


class Started(Frozen):
    file: str


class Sheet(Frozen):
    """`runs` is empty, and there are no files, once the campaign is finished."""

    finished: bool
    batch: int
    runs: Table
    sheet: str | None = None
    work_order: str | None = None

    def page(self) -> Page:
        if self.finished:
            return Page("The campaign is finished; `labtrio report` writes it up.", [])
        grid = Grid(
            list(self.runs.columns),
            [[str(cell) for cell in row] for row in self.runs.astype(object).to_numpy()],
        )
        files = Text(f"Print {self.work_order}, fill in {self.sheet}, and give it to `labtrio record`.")
        return Page(f"Batch {self.batch}: {counted(len(self.runs), 'run')} to do", [grid, files])


def init(target: Path) -> Started:
    path = target if target.suffix == ".toml" else target / FILE
    if path.exists():
        raise LabtrioError(f"{path} is already there; edit it, or name another folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, Path(__file__).with_name("campaign_template.toml").read_bytes())
    return Started(file=str(path))


def _begun(folder: Path) -> bool:
    """A start that was cut short leaves a journal with nothing in it."""
    if not (journal := Journal(folder)).path.is_file():
        return False
    with journal.reading() as pages:
        return not pages.blank


def _file_to_start_from(folder: Path) -> Path:
    if not (folder / FILE).is_file():
        raise LabtrioError(
            f"there is no campaign in {folder}; `labtrio init {folder}` writes a {FILE} to start from"
        )
    # A new campaign would hand such a sheet out as its own.
    if sheets := [each for end in ("csv", "xlsx") for each in sorted(folder.glob(f"batch-[0-9][0-9].{end}"))]:
        raise LabtrioError(
            f"{folder} has the run sheet {sheets[0].name} but no record of it; "
            f"restore {Journal(folder).path.name}, or move the old sheets away to start anew"
        )
    return folder / FILE


def look_into(folder: Path) -> Campaign:
    """Looking changes nothing: a campaign that has yet to begin does so in a scratch folder."""
    if _begun(folder):
        return Campaign.open(folder)
    with ExitStack() as until_dropped:
        scratch = until_dropped.enter_context(TemporaryDirectory())
        campaign = Campaign.create(_file_to_start_from(folder), scratch)
        weakref.finalize(campaign.record, until_dropped.pop_all().close)
    campaign.directory = folder.absolute()
    return campaign


def open_folder(folder: Path, seed: int | None = None, listener: Listener | None = None) -> Campaign:
    """Start the campaign of the folder's file, or open it and take in what was edited since."""
    if not _begun(folder):
        return Campaign.create(_file_to_start_from(folder), folder, seed or 0, listener)
    path, campaign = folder / FILE, Campaign.open(folder, listener)
    first = campaign.record.messages[0]
    assert isinstance(first, Brief)
    if seed not in (None, first.seed):
        raise LabtrioError(
            f"{folder} holds this campaign with seed {first.seed}, not {seed}; choose another folder"
        )
    if path.is_file():
        # Only what changed in the file counts, so that it does not undo an amendment made from Python.
        with campaign.record.journal.reading() as pages:
            seen = pages.about(FILE)
        written = read_toml(path, Spec)
        before, now = Spec.model_validate_json(seen) if seen else first.spec, checked(written)
        for key in ("factors", "responses"):
            if gone := [name for name in getattr(before, key) if name not in getattr(now, key)]:
                raise LabtrioError(
                    f"{FILE}: {key}.{gone[0]} cannot be removed or renamed once the campaign has begun; "
                    "put it back, or start anew in another folder"
                )
        edits = {key: value for key, value in now if getattr(before, key) != value}
        rules = {"rules": [name if name in DOMAINS else str(folder / name) for name in written.rules]}
        campaign.amend(edits | rules, f"{FILE} or its rules were edited")
        if edits:
            with campaign.record.journal.writing() as pages:
                pages.note(FILE, now.model_dump_json())
    return campaign


def next_sheet(campaign: Campaign, suffix: str = "csv", plan: Path | None = None) -> Sheet:
    """Write the pending batch's run sheet and work order. A sheet already there is never touched."""
    runs, state = campaign.ask(plan), campaign.record.state
    if runs.empty:
        return Sheet(finished=True, batch=state.batches, runs=runs)
    spec, block = state.spec, state.pending[0].block
    whole = [run for run in state.runs.values() if run.block == block]
    inputs = {"campaign": spec, "runs": whole, "rules": state.rules, "seed": state.seed}
    order = load_skill("protocol").execute(inputs)
    lines = [line for line in order.lines if line.run in set(runs["run"])]
    recalled = sum(run.run in state.recalled for run in whole)  # these must not stay on the sheet in use
    stem = f"batch-{block:02}" + (f"-less-{recalled}" if recalled else "")
    sheet, printed = (campaign.directory / f"{stem}.{end}" for end in (suffix, "html"))
    if not sheet.exists():
        where = {"position": [line.position for line in lines]} if spec.bench.positions else {}
        write_table(runs.assign(**where | dict.fromkeys([*spec.responses, "status", "note"], "")), sheet)
    work_order(spec, block, order.but(lines=lines)).save(printed)
    return Sheet(finished=False, batch=block, runs=runs, sheet=str(sheet), work_order=str(printed))
