"""A campaign's steps as tools."""

import warnings
from pathlib import Path

from pydantic import Field

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.library.paths import Fence, map_paths
from labtrio.experiments.library.schemas import Shape
from labtrio.experiments.library.tools import Tool
from labtrio.experiments.real_lab import Sheet
from labtrio.experiments.receipt import Receipt
from labtrio.experiments.sources import Source, load_spec, runnable
from labtrio.experiments.status import Status
from labtrio.formats.table import Table
from labtrio.formats.toml_file import shipped
from labtrio.schema.base import Frozen, Level, Typed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import CAMPAIGNS


class InFolder(Typed):
    folder: str = Field(min_length=1, description="The campaign's folder.")


class Create(InFolder):
    spec: Spec | None = Field(None, description="The keys of a campaign file.")
    file: str | None = Field(None, description="A campaign file, in place of `spec`.")
    seed: int = 0


class Simulate(Create):
    campaign: str | None = Field(None, description="A built-in campaign, in place of `spec`.")


class Tell(InFolder):
    results: Table | None = Field(
        None, description="Rows with `run` and the responses. All null marks a lost run."
    )
    export_file: str | None = Field(None, description="Or else an instrument's export of a plate.")
    plate: list[int] = Field([], description="Which plates it is of, where several are waiting.")


class Withdraw(InFolder):
    run: int
    reason: str = Field(description="It goes on record.")
    reading: int | None = Field(None, description="One of the run's readings, where it has several.")


class Correct(Withdraw):
    values: dict[str, Level] = Field(
        {}, description="New cells by column. None vouches for the run as it is."
    )


class Report(InFolder):
    overwrite: bool = Field(False, description="Also replace files that were edited since the last report.")


class Batch(Frozen):
    finished: bool
    runs: Table


class Written(Frozen):
    report: str


def campaign_tools(fence: Fence) -> list[Tool]:
    steps = _Steps(fence)
    adding = (
        steps.campaign_create,
        steps.campaign_tell,
        steps.campaign_work_order,
        steps.campaign_run,
        steps.campaign_correct,
        steps.campaign_withdraw,
    )
    return [
        *(Tool.of(step, fence, "adds") for step in adding),
        Tool.of(steps.campaign_ask, fence, "adds", whole=True),
        Tool.of(steps.campaign_status, fence, "reads"),
        Tool.of(steps.campaign_report, fence, "may replace"),
    ]


class _Steps:
    def __init__(self, fence: Fence) -> None:
        self._fence = fence

    def campaign_create(self, request: Create) -> Status:
        """Start a campaign that searches for the best settings within a budget of runs.

        `spec` needs `budget`, `factors` and `responses`. Its `lab` is not loaded: the caller does the runs.
        """
        return Campaign.create(self._source(request), request.folder, request.seed).status()

    def campaign_ask(self, request: InFolder) -> Batch:
        """The runs to do now, in order, as the critic approved them. None once finished."""
        runs = self._opened(request.folder).ask()
        return Batch(finished=runs.empty, runs=runs)

    def campaign_tell(self, request: Tell) -> Receipt:
        """Record the results of runs, in any order and any number of parts."""
        given = [each for each in (request.results, request.export_file) if each is not None]
        if len(given) != 1:
            raise LabtrioError("give results or export_file, and not both")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the receipt has the queries
            return self._opened(request.folder).tell(given[0], request.plate)

    def campaign_work_order(self, request: InFolder) -> Sheet:
        """Write the pending batch's run sheet and printable work order, with its plate map and amounts."""
        return self._opened(request.folder).work_order()

    def campaign_status(self, request: InFolder) -> Status:
        """Progress, the best settings so far, verdicts and limits."""
        return Campaign.open(request.folder).status()

    def campaign_run(self, request: Simulate) -> Status:
        """Run a whole simulated campaign, such as campaign="coating" or "pcr", or resume one.

        With only `folder`, it finishes the campaign that is there. The lab has to be built in or installed.
        """
        if request.campaign or request.spec or request.file:
            source = self._built_in(request) if request.campaign else self._source(request)
            _refuse_own_code(load_spec(source)[0])
            runnable(source)
            Campaign.create(source, request.folder, request.seed)
        campaign = self._opened(request.folder)
        campaign.take_in_edits()
        _refuse_own_code(campaign.spec)
        return campaign.run()

    def campaign_report(self, request: Report) -> Written:
        """Write a campaign's HTML and Markdown report, with figures and data, into its folder."""
        return Written(report=str(self._opened(request.folder).report(request.overwrite)))

    def campaign_correct(self, request: Correct) -> Status:
        """Change a recorded result or setting. The old value stays on record."""
        campaign = self._opened(request.folder)
        campaign.correct(request.run, request.values, request.reason, request.reading)
        return campaign.status()

    def campaign_withdraw(self, request: Withdraw) -> Status:
        """Take a recorded run out of the analysis. It stays on record."""
        campaign = self._opened(request.folder)
        campaign.withdraw(request.run, request.reason, request.reading)
        return campaign.status()

    def _built_in(self, request: Simulate) -> Source:
        if request.spec or request.file:
            raise LabtrioError("give only one of campaign, spec and file")
        if request.campaign not in shipped(CAMPAIGNS):
            raise LabtrioError(unknown("built-in campaign", request.campaign, shipped(CAMPAIGNS)))
        return str(request.campaign)

    def _source(self, request: Create) -> Source:
        """The campaign, with each file that it names known to be inside the folder."""
        if not (source := request.spec or request.file) or (request.spec and request.file):
            raise LabtrioError("give spec or file, and not both")
        spec, start = load_spec(source)
        keys = spec.model_dump(mode="json", exclude_unset=True)
        return dict(
            map_paths(keys, Shape.of(Spec.model_json_schema()), lambda path: self._fence.path(start / path))
        )

    def _opened(self, folder: str) -> Campaign:
        """A campaign begun elsewhere may have a notebook anywhere, and would write to it."""
        campaign = Campaign.open(folder)
        with campaign.record.journal.reading() as pages:
            noted = pages.about("notebook")
        if notebook := campaign.spec.notebook:
            self._fence.path(Path(noted or campaign.directory / notebook))
        return campaign


def _refuse_own_code(spec: Spec) -> None:
    if spec.lab and ".py" in spec.lab:
        raise LabtrioError(f"lab {spec.lab!r} is code in a file, which only a person's own command may run")
