"""The model behind the answer: a profiler with sliders, the trade-off, and how well the model predicts."""

from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from labtrio.experiments.profiler import Settings, moved, settings_along
from labtrio.formats.page import Grid
from labtrio.schema.base import Interval, Level
from labtrio.web import charts, jobs, parts
from labtrio.web.campaign.answer import expected
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, choice, line, small, stack
from labtrio.web.work import Work

_SLIDER_STOPS = 201
_MOST_LEVELS_DRAWN = 24


async def tab(view: View) -> None:
    if not (best := view.status.recommendation):
        with card():
            parts.empty("tune", "There is no model yet. It appears once the first results are recorded.")
        return
    profiler = _Profiler(view, dict(best.settings), list(best.predicted))
    work, below = Work(), stack()
    await profiler.predict()
    if checks := await work.run("Checking the model", jobs.model_checks, view.space, view.folder):
        with below:
            _trade_off(view, checks[0], profiler)
            _left_out(view, checks[1])


def _interval(row: Any, name: str) -> Interval:
    return Interval(value=row[name], low=row[f"{name} low"], high=row[f"{name} high"])


class _Profiler:
    def __init__(self, view: View, best: Settings, responses: list[str]) -> None:
        self.view, self.at, self.responses = view, best, responses
        self.shown = view.spec.primary if view.spec.primary in responses else responses[0]
        self.panels: dict[str, tuple[ui.label, ui.echart, Any, list[Level]]] = {}
        self.reach: list[float] = []  # of the axis, which only ever grows, so that curves are seen to move
        with card() as self.box:
            with line().classes("spread"):
                lead = "Move a slider. Each curve shows one factor, with the others where they are now."
                parts.heading("What if?", lead)
                with line():
                    if len(responses) > 1:
                        choice("Curves of", responses, self.shown, self._show)
                    button("Back to the best", partial(self.go_to, best), "restart_alt", "quiet")
            self.figures, self.work = ui.element().classes("figures expected"), Work()
            with ui.element().classes("panels"):
                for name in view.spec.factors:
                    self._panel(name)
            small(
                "The shading is the 95% interval. Where a curve is dashed, a constraint rules it out. "
                "If a setting looks better than the recommended one, run it before you rely on it."
            )

    def _panel(self, name: str) -> None:
        stops = settings_along(self.view.state, name, _SLIDER_STOPS)
        with ui.element().classes("panel"):
            label, chart = ui.label().classes("count"), charts.chart(f"The prediction along {name}")
            control: Any
            if self.view.spec.factors[name].categorical:
                control = choice(None, stops, self.at[name], lambda event: self._move(name, event.value))
            else:
                stops = sorted({*stops, self.at[name]}, key=float)
                control = ui.slider(min=0, max=len(stops) - 1, value=stops.index(self.at[name]))
                control.on(
                    "update:model-value", lambda event: self._move(name, stops[event.args]), throttle=0.05
                )
            control.props["aria-label"] = name
        self.panels[name] = label, chart, control, stops

    async def _show(self, event: Any) -> None:
        self.shown, self.reach = event.value, []
        await self.predict()

    async def _move(self, name: str, value: Level) -> None:
        if value != self.at[name]:
            await self.go_to(moved(self.view.state, self.at, name, [value])[0], name)

    async def go_to(self, settings: Settings, held: str | None = None) -> None:
        """The slider that is `held` is left where the hand has it."""
        self.at = settings
        for name, (_, _, control, stops) in self.panels.items():
            if isinstance(control, ui.select):
                control.value = settings[name]
            elif name != held:
                distances = [abs(float(each) - float(settings[name])) for each in stops]
                control.value = distances.index(min(distances))
        await self.predict()

    async def predict(self) -> None:
        """What comes back is shown though the slider has moved on, so that the curves follow a drag."""
        job = partial(jobs.profile, self.view.space, self.view.folder)
        if not (found := await self.work.latest("Predicting", job, self.at, or_earlier=True)):
            return
        here, slices = found
        with self.figures.clear():
            for name in self.responses:
                expected(self.view, name, _interval(here, name))
            if not here["allowed"]:
                parts.badge("A constraint rules these settings out", "blocker")
        self.reach += [
            end
            for rows in slices.values()
            for end in (rows[f"{self.shown} low"].min(), rows[f"{self.shown} high"].max())
        ]
        self.reach = [min(self.reach), max(self.reach)]
        for name, (label, chart, _, _) in self.panels.items():
            label.text = f"{name}: {parts.in_full(here[name])} {self.view.spec.factors[name].unit}"
            charts.redraw(chart, self._slice(name, slices[name], here))

    def _slice(self, name: str, rows: pd.DataFrame, here: Any) -> charts.Options:
        factor, shown = self.view.spec.factors[name], self.shown
        if factor.categorical:
            distances = (rows[shown] - here[shown]).abs()
            rows = rows.loc[distances.nsmallest(_MOST_LEVELS_DRAWN).index.sort_values()]
            rows = rows.assign(**{name: rows[name].map(str)})
        points, ends = (
            rows[[name, *each]].to_numpy().tolist() for each in ([shown], [f"{shown} low", f"{shown} high"])
        )
        if factor.categorical:
            x = charts.axis("", type="category", data=rows[name].tolist())
            series, spot = [*charts.whiskers(ends), charts.dots(points, charts.BLUE)], str(here[name])
        else:
            x = charts.axis(
                "",
                type="log" if factor.scale == "log" else "value",
                min=points[0][0],
                max=points[-1][0],
                splitNumber=3,
            )
            allowed = [
                [at, value if is_allowed else None]
                for (at, value), is_allowed in zip(points, rows["allowed"], strict=True)
            ]
            series = [
                *charts.band(ends),
                charts.curve(points, lineStyle={"type": "dashed", "width": 1}),
                charts.curve(allowed),
            ]
            spot = here[name]
        y = charts.axis("", min=self.reach[0], max=self.reach[1], splitNumber=4)
        y["axisLabel"] |= charts.INNER_LABELS
        return charts.plot(
            x, y, [*series, charts.dots([[spot, here[shown]]], charts.RED, symbolSize=12, z=5)]
        )


def _trade_off(view: View, options: pd.DataFrame | None, profiler: _Profiler) -> None:
    async def go_to(event: Any) -> None:
        if event.value is not None:
            ui.run_javascript(f"getHtmlElement({profiler.box.id}).scrollIntoView({{behavior: 'smooth'}})")
            await profiler.go_to({name: records[event.value - 1][name] for name in view.spec.factors})

    if options is None or len(options) < 2:
        return
    records: list[Any] = options.to_dict("records")
    up, *others = sorted(profiler.responses, key=lambda name: name != view.spec.primary)
    with card():
        with line().classes("spread"):
            parts.heading("The trade-off", "At each option, one response can gain only if another loses.")
            choice("Try an option", range(1, len(records) + 1), None, go_to)
        with ui.element().classes("panels wide"):
            for across in others:
                points = [
                    {"value": [row[across], row[up]], "name": str(number)}
                    for number, row in enumerate(records, 1)
                ]
                numbered = {"show": True, "formatter": "{b}", "position": "top"}
                draw = (
                    partial(charts.curve, showSymbol=True, symbol="circle")
                    if len(others) == 1
                    else charts.dots
                )
                series = [draw(points, charts.BLUE, symbolSize=9, label=numbered)]
                axes = (charts.axis(view.labelled(each)) for each in (across, up))
                charts.chart(f"{up} against {across}", charts.plot(next(axes), next(axes), series))
        rows = [
            [
                number,
                *(parts.in_full(row[name]) for name in view.spec.factors),
                *(_interval(row, name).in_brief() for name in (up, *others)),
            ]
            for number, row in enumerate(records, 1)
        ]
        parts.blocks([Grid(["option", *map(view.labelled, (*view.spec.factors, up, *others))], rows)])
        small(
            "These are predictions with 95% intervals, so run the one that you choose before relying on it."
        )


def _left_out(view: View, runs: pd.DataFrame) -> None:
    if runs.empty:
        return
    name = view.labelled(view.spec.primary)
    ends = runs[["result", "predicted low", "predicted high"]].to_numpy().tolist()
    diagonal = [[each, each] for each in (runs["result"].min(), runs["result"].max())]
    series = [
        charts.curve(diagonal, charts.GREY, lineStyle={"type": "dashed", "width": 1}),
        *charts.whiskers(ends),
        charts.dots(runs[["result", "predicted"]].to_numpy().tolist(), charts.BLUE),
    ]
    lead = "Each result against what the other runs predict for it. The nearer the dashed line, the better."
    with card("How well the model predicts", lead):
        axes = charts.axis(f"Measured {name}"), charts.axis("Predicted without that run")
        charts.chart("Predicted against measured", charts.plot(*axes, series)).classes("square")
