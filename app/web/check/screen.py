"""A table as it was read, with its roles to correct, and under it the findings, repair and analysis."""

from functools import partial
from html import escape
from pathlib import PurePath
from typing import Any

from nicegui import html, ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.page import Bullets, Code, Fold, Page
from labtrio.schema.words import counted
from labtrio.skills.repair import Output as Repair
from labtrio.skills.review.page import page as review_page
from labtrio.web import files, home, jobs, parts
from labtrio.web.check import export
from labtrio.web.check.findings import finding
from labtrio.web.check.question import NO_ROLE, READING, ROLES, Question, command_line
from labtrio.web.parts import address, blocks, button, card, choice, fold, line, notice, small, stack
from labtrio.web.work import Work

_TABS = {"findings": "Findings", "repair": "Repaired sheet", "analysis": "Analysis"}
_MOST_COLUMNS = 100
_ABOUT_LABELS = "Columns of numbers that are only labels, such as plates 1, 2 and 3."
_ABOUT_ROLES = (
    "A result is what you measured; a plan has none yet. A factor is what you set or compare. A nuisance is "
    "anything else that may matter, such as the day, plate or operator. Name a sample or subject where "
    "several rows come from the same one."
)


async def screen(space: Workspace, query: dict[str, str]) -> None:
    if file := query.get("file"):
        await _Checking(space, file, query).show()
        return
    parts.title("Check and analyse a file", "A run sheet before you start, or the results afterwards.")
    with card():
        files.chooser(space, lambda name: ui.navigate.to(address("/check", file=name)))
        small("Excel, CSV or an instrument's export, with titles, notes and units left as they are.")
    with card("No file to hand?", "These examples are made up, and each shows one thing."):
        home.examples(space, "/check")


class _Checking:
    def __init__(self, space: Workspace, file: str, query: dict[str, str]) -> None:
        self.space, self.file, self.question = space, file, Question.of(query)
        self.stem, self.result = PurePath(file).stem, query.get("result")
        self.tab = query["tab"] if query.get("tab") in _TABS else "findings"
        self._options_for: object = None  # the tab and columns that the fields on show were drawn for
        self.selects: dict[str, ui.select] = {}

    @property
    def source(self) -> jobs.Source:
        return jobs.Source(self.space, self.file, self.question.reading)

    async def show(self) -> None:
        with line().classes("spread"):
            parts.title(PurePath(self.file).name)
            button("Another file", lambda: ui.navigate.to("/check"), "upload_file")
        with card():
            self.reading, self.table = Work(), stack()
            with fold("Read it differently", bool(self.question.reading)) as self.how, line():
                parts.options(self.question.options, "reading", READING, self._read)
                button("Read it by well", self._by_well, "grid_on", "quiet")
        with stack() as self.results:
            parts.tabs(_TABS, self.tab, self._switch)
            self.work, self.answer = Work(), stack()
        await self._read()

    def _by_well(self) -> None:
        ui.navigate.to(address(export.PATH, file=self.file))

    async def _read(self) -> None:
        self.results.visible = False
        seen = await self.reading.latest("Reading the file", jobs.preview, self.source, self.result)
        if seen == "export":
            parts.remember(export.PATH, file=self.file)  # so that Back does not come here again
            self._by_well()
            return
        if not seen:
            if self.reading.error:
                self.table.clear()
                next(self.how.ancestors()).props("open")
            return
        self.columns = list(seen.first_rows.columns)
        if not self.question.roles or self.question.roles.keys() - set(self.columns):
            self.question.roles, self.question.categorical = {}, []
            self.question.start_from(seen.roles)
            if len(self.question.roles) > _MOST_COLUMNS:  # too many to correct, so none is presumed
                self.question.roles = {}
        roles = self.question.roles
        self.question.roles = {name: roles[name] for name in self.columns if name in roles}
        with self.table.clear():
            self._as_read(seen)
        self.results.visible = True
        await self._ask()

    def _as_read(self, seen: jobs.Preview) -> None:
        size = f"{counted(seen.rows, 'row')} and {counted(len(self.columns), 'column')}"
        with line().classes("tight"):
            parts.heading(
                f"{size}, as read", "The roles above the columns are guesses. Correct any that are wrong."
            )
            parts.hint(_ABOUT_ROLES)
        shown = list(dict.fromkeys([*self.columns[:_MOST_COLUMNS], *self.question.roles]))
        with ui.element().classes("scrolls preview").props("tabindex=0"), html.table():
            with html.thead(), html.tr():
                for name in shown:
                    self._heading(name)
            cells = seen.first_rows[shown].to_numpy(dtype=object)
            rows = ("".join(f"<td>{escape(parts.in_full(cell))}</td>" for cell in row) for row in cells)
            ui.html("".join(f"<tr>{row}</tr>" for row in rows), sanitize=False, tag="tbody")
        if seen.rows > len(cells) or len(shown) < len(self.columns):
            small(f"Shown are {len(cells)} rows and {len(shown)} columns. Every row is used.")
        for note in seen.notes:
            notice(note)
        if seen.lists_wells and not self.result:
            with notice(
                "This table lists wells. If it came from an instrument, it can be joined to a plate map."
            ):
                button("Read it by well", self._by_well, kind="quiet")

    def _heading(self, column: str) -> None:
        async def change(event: Any) -> None:
            if self.question.roles.get(column, NO_ROLE) != event.value:
                for loser in self.question.give(column, event.value):
                    self.selects[loser].value = NO_ROLE
                await self._ask()

        with html.th():
            select = ui.select(ROLES, value=self.question.roles.get(column, NO_ROLE), on_change=change)
            select.props("outlined dense options-dense").props["aria-label"] = f"Role of {column}"
            ui.label(column)
        self.selects[column] = select

    async def _switch(self, tab: str) -> None:
        self.tab = tab
        await self._ask()

    async def _ask(self) -> None:
        """The last answer goes at once, so that it never stands under roles that it was not for."""
        parts.remember("/check", file=self.file, tab=self.tab, **self.question.query())
        if self._options_for != (self.tab, self.columns):
            self._options_for = (self.tab, self.columns)
            with self.answer.clear():
                self._asking_options()
                self.body = stack()
        self.body.clear()
        self.work.forget()
        await {"findings": self._findings, "repair": self._repair, "analysis": self._analysis}[self.tab]()

    def _asking_options(self) -> None:
        async def categories(event: Any) -> None:
            self.question.categorical = event.value
            await self._ask()

        keys = ["model", "control", "margin"] if self.tab == "analysis" else ["effect", "sd", "design_model"]
        keys += ["max_runs"] if self.tab == "repair" else []
        keys += ["kind", "grades", "transform"]
        with fold("Say more about the experiment", any(map(self.question.options.get, keys))), line():
            parts.options(self.question.options, "asking", keys, self._ask)
            label, chosen = "Numbers that are labels", self.question.categorical
            choice(label, self.columns, chosen, categories, _ABOUT_LABELS, multiple=True)

    def _same_command(self, command: str, inputs: dict[str, Any]) -> None:
        words = command_line(command, self.file, inputs | self.question.reading)
        blocks([Fold("The same on the command line", [Code(words)])])

    async def _findings(self) -> None:
        inputs = self.question.for_review()
        if not (review := await self.work.latest("Reviewing", jobs.review, self.source, inputs)):
            return
        page = review_page(review)
        with self.body.clear():
            with line().classes("spread") as top:
                parts.answer(page).classes("grow")
            if len(self.question.having("response")) > 1:
                notice(f"These findings are for {inputs['response']}, the first of the results.")
            if review.assumed:
                blocks(page.blocks[1:3])
            places = [finding(each) for each in review.findings]
            with card():
                blocks([Fold("What was not checked", [Bullets(review.unchecked)])])
                parts.meanings(page.blocks)
                self._same_command("review", inputs)
        pictures = await self.work.latest("Drawing", jobs.finding_pictures, review.findings)
        if pictures is None or top.is_deleted:
            return
        for place, picture in zip(places, pictures, strict=True):
            with place:
                blocks([picture])
        with top:
            whole = review_page(review, lambda _, number: pictures[number - 1])
            parts.page_download(whole, f"{self.stem}-review", "the review")

    async def _repair(self) -> None:
        inputs = self.question.for_repair()
        if not (repair := await self.work.latest("Repairing", jobs.repair, self.source, inputs)):
            return
        with self.body.clear(), card():
            notice(*_outcome(repair))
            blocks([Bullets([*repair.actions, *repair.why])])
            if repair.actions:
                with line():
                    parts.table_downloads(repair.table, f"{self.stem}-repaired", "the sheet", "main")
                parts.table(repair.table)
            self._same_command("review", inputs | {"fix": "repaired.csv"})

    async def _analysis(self) -> None:
        inputs = self.question.for_analysis()
        if not inputs["response"]:
            with self.body, card():
                parts.empty("query_stats", "To analyse a column, give it the role Result in the table above.")
            return
        job = partial(jobs.analysis, self.source, inputs)
        for doing, with_pictures in (("Analysing", False), ("Drawing", True)):
            page: Page | None = await self.work.latest(doing, job, with_pictures)
            if not page:
                return
            with self.body.clear(), card():
                with line().classes("spread"):
                    html.h2(page.title)
                    if with_pictures:
                        parts.page_download(page, f"{self.stem}-analysis", "the analysis")
                blocks(page.blocks)
                parts.meanings(page.blocks)
                self._same_command("analyze", inputs)


def _outcome(repair: Repair) -> tuple[str, parts.Tone]:
    if not repair.actions and repair.passes:
        return "This sheet needs no repair.", "answer"
    if not repair.actions:
        return "Other runs would not mend this.", "warning"
    change = f"adds {counted(repair.added, 'run')}" if repair.added else "has the same number of runs"
    if repair.passes:
        return f"The repaired sheet {change}, and leaves no fault that other runs could remove.", "answer"
    return f"The repaired sheet {change}, and still fails review.", "warning"
