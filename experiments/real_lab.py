"""A campaign folder at a real bench: its editable campaign file, run sheets and work orders."""

import weakref
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from labtrio.agents.state import State
from labtrio.experiments.campaign import Campaign, TableLike
from labtrio.experiments.campaign_file import FILE
from labtrio.experiments.journal import Journal
from labtrio.experiments.record import Listener, Record
from labtrio.experiments.sheets.columns import MISHAP, STAMP
from labtrio.experiments.sheets.origin import refuse_foreign, stamp
from labtrio.experiments.sheets.own_plan import own_place
from labtrio.experiments.sheets.results import results_sheet
from labtrio.formats.page import Grid, Page, Text
from labtrio.formats.saving import write_file
from labtrio.formats.table import Table, as_table
from labtrio.formats.writing import write_table
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.runs import Run
from labtrio.schema.words import counted
from labtrio.skills import protocol
from labtrio.skills.protocol.page import work_order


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
    if Record(folder).begun:
        return Campaign.open(folder)
    with ExitStack() as until_dropped:
        scratch = until_dropped.enter_context(TemporaryDirectory())
        campaign = Campaign.create(_file_to_start_from(folder), scratch)
        weakref.finalize(campaign.record, until_dropped.pop_all().close)
    campaign.directory = folder.absolute()
    return campaign


def open_folder(folder: Path, seed: int | None = None, listener: Listener | None = None) -> Campaign:
    """Start the campaign of the folder's file, or open it and take in what was edited since."""
    if not Record(folder).begun:
        return Campaign.create(_file_to_start_from(folder), folder, seed or 0, listener)
    campaign = Campaign.open(folder, listener)
    held = campaign.record.brief.seed
    if seed not in (None, held):
        raise LabtrioError(
            f"{folder} holds this campaign with seed {held}, not {seed}; choose another folder"
        )
    campaign.take_in_edits()
    return campaign


def next_sheet(campaign: Campaign, suffix: str = "csv", plan: TableLike | None = None) -> Sheet:
    """Write the pending batch's run sheet and work order. A sheet already there is checked, never touched."""
    runs, state = campaign.ask(plan), campaign.record.state
    if runs.empty:
        return Sheet(finished=True, batch=state.batches, runs=runs)
    block = state.due[0].block
    batch = [run for run in state.runs.values() if run.block == block]
    order = _protocol(state, batch)
    recalled = sum(run.run in state.recalled for run in batch)  # these must not stay on the sheet in use
    stem = f"batch-{block:02}" + (f"-less-{recalled}" if recalled else "")
    sheet, printed = campaign.directory / f"{stem}.{suffix}", campaign.directory / f"{stem}.html"
    if sheet.exists():
        _refuse_another_sheet(sheet, campaign)
    else:
        write_table(_to_fill_in(runs, order, campaign), sheet)
    work_order(state.spec, block, order).save(printed)
    return Sheet(finished=False, batch=block, runs=runs, sheet=str(sheet), work_order=str(printed))


def _protocol(state: State, batch: list[Run]) -> protocol.Output:
    """For the runs that are due. Positions are drawn for the whole batch, so that none moves later."""
    own_places = {run.run: own_place(state.own_columns.get(run.run, {})) for run in batch}
    request = protocol.Input(
        campaign=state.spec,
        runs=tuple(batch),
        rules=state.rules,
        seed=state.seed,
        positions={run: place for run, place in own_places.items() if place},
    )
    order, due = protocol.run(request), {run.run for run in state.due}
    return order.but(lines=[line for line in order.lines if line.run in due])


def _to_fill_in(runs: pd.DataFrame, order: protocol.Output, campaign: Campaign) -> pd.DataFrame:
    state = campaign.record.state
    first = state.due[0]
    added: dict[str, str | list[str]] = {}
    if state.spec.bench.positions and not own_place(state.own_columns.get(first.run, {})):
        added["position"] = [line.position for line in order.lines]
    added |= dict.fromkeys([*state.spec.measured, "status", MISHAP, "note"], "")
    added[STAMP] = stamp(campaign.record.origin, state, first.block)
    return runs.assign(**{name: cells for name, cells in added.items() if name not in runs})


def _refuse_another_sheet(path: Path, campaign: Campaign) -> None:
    """A file of the right name may be a copy of another, or left from a plan that is no longer on record."""
    state = campaign.record.state
    try:
        sheet = results_sheet(as_table(path), state.spec)
        refuse_foreign(sheet, campaign.record.origin, state)
        listed = {row.whole("run") for row in sheet.rows}
        if missing := [run.run for run in state.due if run.run not in listed]:
            raise LabtrioError(f"it has no row for run {missing[0]}")
    except LabtrioError as error:
        raise LabtrioError(
            f"{path} is not the sheet of batch {state.due[0].block}; move it away, and ask again ({error})"
        ) from None
