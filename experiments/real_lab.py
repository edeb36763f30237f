"""A campaign folder at a real bench: its editable campaign file, run sheets and work orders."""

import weakref
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from labtrio.agents.state import State
from labtrio.domain.bench.loads import laid_out
from labtrio.experiments.bench_files import BenchFiles
from labtrio.experiments.campaign import Campaign, TableLike
from labtrio.experiments.campaign_file import FILE
from labtrio.experiments.journal import Journal
from labtrio.experiments.record import Listener, Record
from labtrio.experiments.sheets import rows
from labtrio.experiments.sheets.columns import MISHAP, STAMP
from labtrio.experiments.sheets.origin import refuse_foreign, stamp
from labtrio.experiments.sheets.own_plan import own_place
from labtrio.experiments.sheets.results import results_sheet
from labtrio.formats.page import Block, Grid, Page, Text
from labtrio.formats.saving import write_file
from labtrio.formats.table import Table, as_table
from labtrio.formats.wells import wells_of
from labtrio.schema.base import Frozen
from labtrio.schema.bench import CONTROL
from labtrio.schema.errors import LabtrioError
from labtrio.schema.messages import Amendment, Layout
from labtrio.schema.words import counted, numbered
from labtrio.skills import protocol
from labtrio.skills.protocol.tables import run_sheet

_LAYOUT_KEYS = ("positions", "replicates", "controls", "shared", "gradient", "channels")


class Started(Frozen):
    file: str


class Sheet(Frozen):
    """`runs` is empty, and there are no files, once the campaign is finished.

    `wells` has the run sheet's rows, where runs have places, replicates, controls or amounts.
    """

    finished: bool
    batch: int
    runs: Table
    sheet: str | None = None
    work_order: str | None = None
    wells: Table | None = None
    plates: list[int] = []
    transfers: str | None = None
    cautions: list[str] = []

    def page(self) -> Page:
        if self.finished:
            return Page("The campaign is finished; `labtrio report` writes it up.", [])
        grid = Grid(
            list(self.runs.columns),
            [[str(cell) for cell in row] for row in self.runs.astype(object).to_numpy()],
        )
        files = f"Print {self.work_order}, fill in {self.sheet}, and give it to `labtrio record`."
        if self.plates:
            files = (
                f"Print {self.work_order} for {numbered('plate', self.plates)}. "
                f"Give `labtrio record` the instrument's export, or else fill in {self.sheet}."
            )
        files += f" {self.transfers} is for a liquid handler." if self.transfers else ""
        blocks: list[Block] = [grid, *(Text(each, "warning") for each in self.cautions), Text(files)]
        return Page(f"Batch {self.batch}: {counted(len(self.runs), 'run')} to do", blocks)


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


def next_sheet(
    campaign: Campaign, suffix: str = "csv", plan: TableLike | None = None, relayout: bool = False
) -> Sheet:
    """Write the pending batch's run sheet and work order. A sheet already there is checked, never touched."""
    runs = campaign.ask(plan)
    if runs.empty:
        return Sheet(finished=True, batch=campaign.record.state.batches, runs=runs)
    campaign.record.submit(lambda state: _layout(state, relayout))
    state = campaign.record.state
    block, order = state.due[0].block, pending_protocol(state)
    table = _to_fill_in(order, campaign)
    files = BenchFiles(state.spec, order, table, _sheet_path(campaign, table, suffix))
    if not files.sheet.exists():
        files.write_sheet()
    files.write_the_rest(f"{state.spec.name}: batch {block}", STAMP)
    has_wells = state.loads_of(state.due) or state.spec.bench.amount_columns
    return Sheet(
        finished=False,
        batch=block,
        runs=runs,
        sheet=str(files.sheet),
        work_order=str(files.printed),
        wells=table if has_wells else None,
        plates=[load.number for load in order.loads if load.size],
        transfers=files.transfers and str(files.transfers),
        cautions=[*_outdated_layout(campaign.record), *_superseded(files.sheet), *order.cautions],
    )


def _own_places(state: State) -> dict[int, str]:
    places = {run.run: own_place(state.own_columns.get(run.run, {})) for run in state.due}
    return {run: place for run, place in places.items() if place}


def _layout(state: State, anew: bool) -> Layout | None:
    """For runs that have no places yet. A plate that cannot be pipetted is refused before it is on record."""
    own = _own_places(state)
    is_wanted = state.spec.bench.needs_layout or wells_of(own.values())
    if not state.due or not is_wanted or (state.loads_of(state.due) and not anew):
        return None
    loads = laid_out(state.spec, state.due, state.seed, len(state.loads) + 1, own)
    protocol.run(protocol.Input(campaign=state.spec, runs=tuple(state.due), loads=loads))
    return Layout(loads=loads)


def pending_protocol(state: State) -> protocol.Output:
    """For the runs that are due. Without a layout, their numbers are drawn with the whole batch's."""
    batch = [run for run in state.runs.values() if run.block == state.due[0].block]
    own = _own_places(state)
    request = protocol.Input(
        campaign=state.spec,
        runs=tuple(state.due),
        rules=state.rules,
        positions=own,
        loads=tuple(state.loads_of(state.due)) or laid_out(state.spec, batch, state.seed, own=own),
    )
    return protocol.run(request)


def _outdated_layout(record: Record) -> list[str]:
    """A plate may be half filled by now, so an edit never moves its wells unasked."""
    laid, spec = None, record.brief.spec
    for message in record.messages:
        spec = message.spec if isinstance(message, Amendment) else spec
        laid = spec.bench if isinstance(message, Layout) else laid
    keys = [key for key in _LAYOUT_KEYS if laid and getattr(laid, key) != getattr(spec.bench, key)]
    if not keys or not record.state.loads_of(record.state.due):
        return []
    return [
        f"This batch was laid out before bench.{keys[0]} was changed, and keeps its places. "
        "If you have not begun it, `labtrio next --relayout` lays it out anew."
    ]


def _superseded(sheet: Path) -> list[str]:
    if "-v" not in sheet.stem:
        return []
    return [
        f"An earlier sheet of this batch has other wells or amounts. "
        f"Unless you have begun it, use {sheet.name}."
    ]


def _to_fill_in(order: protocol.Output, campaign: Campaign) -> pd.DataFrame:
    state = campaign.record.state
    own = _own_places(state)
    is_placed = state.spec.bench.needs_layout or state.loads_of(state.due)
    all_own = len(own) == len(order.lines)
    table = run_sheet(state.spec, order, state.own_columns, "position" if is_placed and not all_own else None)
    added = dict.fromkeys(["status", MISHAP, "note"], "")
    added[STAMP] = stamp(campaign.record.origin, state, state.due[0].block)
    return table.assign(**{name: cells for name, cells in added.items() if name not in table})


def _sheet_path(campaign: Campaign, table: pd.DataFrame, suffix: str) -> Path:
    """Once runs are recalled, or wells or amounts have changed, the sheet in use gets a new name."""
    state = campaign.record.state
    block = state.due[0].block
    recalled = sum(state.runs[run].block == block for run in state.recalled)
    stem = f"batch-{block:02}" + (f"-less-{recalled}" if recalled else "")
    names = (f"{stem}-v{version}" if version > 1 else stem for version in count(1))
    paths = (campaign.directory / f"{name}.{suffix}" for name in names)
    return next(path for path in paths if not path.exists() or _is_in_use(path, table, campaign))


def _is_in_use(path: Path, table: pd.DataFrame, campaign: Campaign) -> bool:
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
    columns = [
        name for name in ("position", CONTROL, *state.spec.bench.amount_columns.values()) if name in table
    ]
    return not columns or _at_the_bench(results_sheet(table, state.spec), columns) <= _at_the_bench(
        sheet, columns
    )


def _at_the_bench(sheet: rows.Sheet, columns: list[str]) -> set[tuple[str, ...]]:
    return {tuple(row.text(name) for name in ("run", *columns)) for row in (*sheet.rows, *sheet.controls)}
