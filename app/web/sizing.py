"""How power changes with the number of runs, and the run sheet of the number chosen."""

from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.formats.page import Block, Grid
from labtrio.skills.design import Output as Design
from labtrio.skills.design.page import page as design_page
from labtrio.skills.power import Output as Power
from labtrio.skills.power.page import page as power_page
from labtrio.web import charts, jobs, parts
from labtrio.web.form import Keys
from labtrio.web.parts import button, card, line, small, stack
from labtrio.web.work import Work

_FEWEST_RUNS = 4
_SECONDS_A_POINT = 1.5  # of CPU
_POINTS = 8  # on the curve, beside those that the person tries
_BENCH_FILES = {
    "run-sheet.xlsx": ("Download the sheet", "main"),
    "run-sheet.html": ("The work order, to print", "plain"),
    "run-sheet-transfers.csv": ("For a liquid handler", "quiet"),
}


class Sizing:
    def __init__(self, space: Workspace) -> None:
        self.space, self.sheets = space, dict[int, tuple[Design, Power]]()
        self.keys: Keys | None = None
        self.asked: dict[str, str] = {}
        self.chosen: int | None = None  # until the slider is moved, the design chooses
        with card("How many runs?", "For one run sheet, planned all at once."):
            self.waiting = parts.empty(
                "show_chart",
                "Name a factor and a response, and this shows what each number of runs can detect.",
            )
            with stack() as self.ready:
                parts.options(self.asked, "asking", ["design_model"], lambda: self.update(self.keys))
                self.chart = charts.chart("Power against the number of runs").classes("low")
                with line().classes("slider"):
                    self.count = ui.label().classes("count")
                    self.slider = ui.slider(min=_FEWEST_RUNS, max=_FEWEST_RUNS + 1, value=_FEWEST_RUNS).props(
                        'aria-label="Runs"'
                    )
                    self.slider.on("update:model-value", self._slid, throttle=0.05)
                self.work, self.answer, self.laying = Work(), stack(), Work()
        self.ready.visible = False

    def outdate(self) -> None:
        """The form has changed, so nothing that was worked out for it may be downloaded."""
        self.keys, self.sheets = None, {}
        self.answer.clear()

    async def update(self, keys: Keys | None) -> None:
        self.outdate()
        self.keys, sheets = keys, self.sheets
        self.ready.visible, self.waiting.visible = bool(keys), not keys
        if not keys:
            return
        most = max(int(keys["budget"]), _FEWEST_RUNS + 1)
        self.slider.props["max"] = most
        self.chosen = self.chosen and min(self.chosen, most)
        self._draw()
        await self._show(self.chosen)
        needed = [each.runs_needed or 0 for _, power in sheets.values() for each in power.terms.values()]
        if not self.chosen and self.sheets is sheets and max(needed, default=0) > self.slider.value:
            await self._show(min(max(needed), most))  # the smallest design is seldom enough
        await self._fill_curve(keys, sheets, most)

    async def _fill_curve(self, keys: Keys, sheets: dict[int, tuple[Design, Power]], most: int) -> None:
        """From the fewest runs up, until the form changes or a design takes too long to be worth a point."""
        step = max(most // _POINTS // 2 * 2, 2)  # even, since two levels then share the runs equally
        for runs in sorted(set(range(most, _FEWEST_RUNS - 1, -step)) - set(sheets)):
            if self.sheets is not sheets or self.chart.is_deleted:
                return
            seconds, made = await self.work.aside(jobs.timed_design, self.space, keys, self._options(runs))
            if made and self.sheets is sheets and not self.chart.is_deleted:
                sheets[runs] = made
                self._draw()
            if seconds > _SECONDS_A_POINT:
                return

    def _options(self, runs: int | None) -> Keys:
        return {"model": self.asked.get("design_model", "main")} | ({"runs": runs} if runs else {})

    async def _slid(self, event: Any) -> None:
        self.chosen = int(event.args)
        if self.keys:
            await self._show(self.chosen)

    async def _show(self, runs: int | None) -> None:
        sheets = self.sheets
        self.count.text = f"{runs} runs" if runs else ""
        self.answer.classes("stale")
        made = await self.work.latest("Planning", jobs.design, self.space, self.keys, self._options(runs))
        if sheets is not self.sheets or not (made or self.work.error):
            return
        self.answer.clear().classes(remove="stale")
        if made:
            design, power = sheets[len(made[0].table)] = made
            self.count.text = f"{len(design.table)} runs"
            self.slider.value = self.chosen or len(design.table)
            with self.answer:
                self._answer(design, power)
        self._draw()

    def _answer(self, design: Design, power: Power) -> None:
        if power.effect is None:
            parts.answer(power_page(power), "note")
            small("Give the response's smallest effect and its noise, to see the chance of detecting it.")
        else:
            is_enough = (_weakest(power) or 0) >= 100 * power.target
            parts.answer(power_page(power), "answer" if is_enough else "warning")
        button("Get the run sheet", partial(self._run_sheet, design, power), "table_view")

    async def _run_sheet(self, design: Design, power: Power) -> None:
        if made := await self.laying.run("Laying it out", jobs.run_sheet, self.space, self.keys, design):
            with self.laying:  # the button may be gone by now
                _run_sheet(power, *made)

    def _draw(self) -> None:
        powers = {runs: power for runs, (_, power) in sorted(self.sheets.items())}
        points = [[runs, _weakest(power)] for runs, power in powers.items()]
        here = [each for each in points if each[0] == self.slider.value]
        series = [
            charts.curve(points, showSymbol=True, symbol="circle"),
            charts.dots(here, charts.RED, symbolSize=14, z=5),
        ]
        if all(power.effect is None for power in powers.values()):
            in_sds = not any(each.sd for each in powers.values())
            y = charts.axis("Effect detected (SDs)" if in_sds else "Effect detected", min=0, max=None)
        else:
            y = charts.axis("Power (%)", min=0, max=100)
            series.append(charts.rule("80% is usual", yAxis=80))
        x = charts.axis("Runs", min=0, max=self.slider.props["max"])
        charts.redraw(self.chart, charts.plot(x, y, series))


def _weakest(power: Power) -> float | None:
    """The power of the weakest test, or where no effect was stated, the effect that it would detect."""
    terms = power.terms.values()
    if power.effect is not None:
        return min(100 * (each.power or 0) for each in terms)
    sizes = [each.detectable_effect for each in terms]
    return max(filter(None, sizes)) if all(sizes) else None


def _run_sheet(power: Power, design: Design, sheet: pd.DataFrame, files: dict[str, bytes]) -> None:
    about: list[Block] = [each for each in design_page(design).blocks if not isinstance(each, Grid)]
    about += power_page(power).blocks[1:3]
    with parts.dialog(
        f"A run sheet of {len(design.table)} runs", "Do them in this order, which is random."
    ) as box:
        box.classes("wide")
        with line():
            for name, (label, kind) in _BENCH_FILES.items():
                if name in files:
                    button(label, partial(ui.download.content, files[name], name), "download", kind)
            if not files:
                parts.table_downloads(sheet, "run-sheet", "the sheet", "main")
            ui.space()
            button("Close", box.close, kind="quiet")
        parts.table(sheet)
        parts.blocks(about)
        parts.meanings(about)
