"""What a worker process does for the screens. Each job takes and gives plain values, and imports no page."""

import gc
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple, TypeVar, cast

import pandas as pd

import labtrio
from labtrio.domain.critic.question import Question
from labtrio.experiments import profiler, real_lab
from labtrio.experiments.campaign import Campaign
from labtrio.experiments.file_design import design_for, for_the_bench, power_for
from labtrio.experiments.receipt import Receipt
from labtrio.experiments.workspace import Workspace, refuse_own_lab
from labtrio.formats.page import Page, Picture
from labtrio.formats.plates.tidying import is_one_grid, lists_wells
from labtrio.formats.reading.exports import USE_READ_PLATE
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.findings import Finding
from labtrio.schema.spec import Spec
from labtrio.skills.allocate import Output as Allocation
from labtrio.skills.design import Output as Design
from labtrio.skills.plate import Output as Readings
from labtrio.skills.power import Output as Power
from labtrio.skills.repair import Output as Repair
from labtrio.skills.review import Output as Review

T = TypeVar("T")
Keys = Mapping[str, Any]
PREVIEW_ROWS = 50


def warm_up() -> None:
    """Load the libraries, and build the types that a first review, plan and picture would wait for."""
    gc.set_threshold(50_000)  # as for a command
    sheet = labtrio.design({"a": {"low": 0, "high": 1}}, runs=8).table
    labtrio.review(sheet)
    labtrio.power(sheet, factors=["a"])
    for module in ("agents.team", "skills.analyze.pictures", "skills.review.pictures"):
        import_module(f"labtrio.{module}")


def with_warnings(job: Callable[[], T]) -> tuple[T, list[str]]:
    """The job's result, and what the command line would have printed beside it."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = job()
    ours = [each for each in caught if each.category is RuntimeWarning and "labtrio" in str(each.message)]
    return result, [str(each.message) for each in ours]


class Source(NamedTuple):
    """A file in the folder, with the `options` of `read_table`."""

    space: Workspace
    file: str
    options: Keys = {}

    def read(self) -> pd.DataFrame:
        return labtrio.read_table(self.space.path(self.file), **self.options)


class Preview(NamedTuple):
    """`lists_wells` is true of a table that could also be read as an instrument's export."""

    first_rows: pd.DataFrame
    rows: int
    notes: list[str]
    roles: dict[str, Any]
    lists_wells: bool


def preview(source: Source, response: str | None = None) -> Preview | Literal["export"]:
    try:
        table = source.read()
    except LabtrioError as error:
        if USE_READ_PLATE in str(error) or source.file.lower().endswith(".rdml"):
            return "export"
        raise
    if is_one_grid(table):
        return "export"
    roles: dict[str, Any] = {"response": response}
    with suppress(LabtrioError):  # the person can still name the roles
        roles |= Question(response=response).guessed_roles(table)
    first_rows = table.head(PREVIEW_ROWS)
    return Preview(first_rows, len(table), list(table.attrs["notes"]), roles, lists_wells(first_rows))


def export(source: Source, layout: str | None) -> Readings:
    paths = {"path": source.space.path(source.file), "layout": layout and source.space.path(layout)}
    return cast("Readings", labtrio.load_skill("plate").execute({**source.options, **paths}))


def allocate(source: Source, inputs: Keys) -> Allocation:
    return labtrio.allocate(source.read(), **inputs)


def review(source: Source, question: Keys) -> Review:
    return labtrio.review(source.read(), **question)


def finding_pictures(findings: list[Finding]) -> list[Picture]:
    from labtrio.skills.review.pictures import picture

    return [picture(each, number) for number, each in enumerate(findings, 1)]


def repair(source: Source, question: Keys) -> Repair:
    return cast("Repair", labtrio.load_skill("repair").execute({"table": source.read(), **question}))


def analysis(source: Source, question: Keys, with_pictures: bool) -> Page:
    from labtrio.skills.analyze import Input
    from labtrio.skills.analyze.page import page
    from labtrio.skills.analyze.pictures import pictures

    request = validated(Input, {"table": source.read(), **question})
    result = labtrio.load_skill("analyze").execute(request)
    return page(result, pictures(request, result) if with_pictures else None)


def design(space: Workspace, keys: Keys, options: Keys) -> tuple[Design, Power]:
    """A run sheet, and its power."""
    spec = space.spec(keys)
    sheet = design_for(spec, space.root, dict(options))
    return sheet, power_for(spec, sheet)


def run_sheet(space: Workspace, keys: Keys, sheet: Design) -> tuple[Design, pd.DataFrame, dict[str, bytes]]:
    """The design with the bench's notes, the table to fill in, and any other files for the bench by name."""
    spec = space.spec(keys)
    if not (spec.bench.needs_layout or spec.bench.amount_columns):
        return sheet, sheet.table.reindex(columns=[*sheet.table.columns, *spec.measured]), {}
    with TemporaryDirectory() as folder:
        laid = for_the_bench(spec, sheet, 0, Path(folder) / "run-sheet.xlsx", overwrite=False)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return laid.but(notes=laid.notes[:-1]), laid.wells, files  # the last note names that folder


def timed_design(space: Workspace, keys: Keys, options: Keys) -> tuple[float, tuple[Design, Power] | None]:
    """The CPU time that it took, and None where there is no design of this size."""
    start, made = time.process_time(), None
    with suppress(LabtrioError):
        made = design(space, keys, options)
    return time.process_time() - start, made


def on_campaign(
    space: Workspace, folder: str, seen: str | None, step: Callable[..., T], *given: Any
) -> list[T]:
    """Take a step, if the record is still as it was `seen`. The list tells success from failure."""
    campaign = real_lab.open_folder(space.vetted(folder))
    if seen not in (None, campaign.record.head.digest):
        raise LabtrioError(
            "this campaign was changed elsewhere meanwhile, so nothing was recorded; look at it again first"
        )
    return [step(campaign, *given)]


def next_batch(
    campaign: Campaign, suffix: str, plan: Source | None = None, relayout: bool = False
) -> real_lab.Sheet:
    return campaign.work_order(suffix, plan.read() if plan else None, relayout)


def amend(campaign: Campaign, space: Workspace, keys: Keys, reason: str) -> None:
    """`keys` are the whole campaign's, of which those that differ are sent."""
    space.spec(keys)  # its files have to be in reach
    old = campaign.spec
    changes = {key: value for key, value in validated(Spec, keys) if value != getattr(old, key)}
    if "factors" in changes:  # or the descriptors of the others would be read again
        changes["factors"] = {
            name: each for name, each in changes["factors"].items() if each != old.factors.get(name)
        }
    if not changes:
        raise LabtrioError("nothing was changed")
    campaign.amend(changes, reason)


def record_file(campaign: Campaign, source: Source) -> Receipt:
    return campaign.tell(source.space.path(source.file), **source.options)


def simulate_batch(campaign: Campaign) -> bool:
    """Whether the campaign is now finished."""
    refuse_own_lab(campaign.spec)
    return campaign.run(batches=1).finished


def profile(
    space: Workspace, folder: str, at: profiler.Settings
) -> tuple[pd.Series, dict[str, pd.DataFrame]]:
    return profiler.slices(space.open(folder), at)


def model_checks(space: Workspace, folder: str) -> tuple[pd.DataFrame | None, pd.DataFrame]:
    """The trade-off, where there is one, and each run's prediction from the others."""
    campaign, options = space.open(folder), None
    with suppress(LabtrioError):
        options = campaign.trade_off()
    return options, campaign.leave_one_out()


def report(space: Workspace, folder: str, overwrite: bool) -> Path:
    return space.open(folder).report(overwrite)
