"""The sections of the campaign form."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from labtrio.experiments.workspace import Workspace
from labtrio.web import files
from labtrio.web.form import Form, Keys, is_filled, levels, number, spelt
from labtrio.web.parts import button, card, choice, fold, icon_button, line, small, stack, text_field

Row = Callable[[Form, Keys, Callable[[], None]], None]
"""Draws one row of a list. It is given a function that draws the list again."""

_AIMS = {
    "maximize": "As high as possible",
    "minimize": "As low as possible",
    "target": "On a target",
    "": "Only within limits",
}
KINDS = {"measurement": "A measurement", "count": "A count", "pass-fail": "Pass or fail", "grade": "A grade"}
_SHAPES = {
    "rises": "raises the result",
    "falls": "lowers the result",
    "peaks": "has a peak",
    "dips": "has a dip",
    "none": "does not matter",
}
_LIST = "Part them with commas, or with semicolons if a name has a comma in it."


def sections(form: Form, space: Workspace | None) -> None:
    """Without a `space` the campaign has begun, so its names and what it read at the start are fixed."""
    begun = space is None
    with card("The experiment"), form.group(lambda: ""), line():
        form.text(form.draft, "name", "Name").classes("grow")
        form.number(
            form.draft, "budget", "Runs in all", "The most that you can afford, repeats included."
        ).classes("wide")
        form.number(
            form.draft, "batch", "Runs in a batch", "Those done together, as on one day or plate."
        ).classes("wide")
    with card("Factors", "What you will set. Choose ranges that you expect to hold the best setting."):
        _rows(form, "factors", partial(_factor, space=space), {} if begun else {"Add a factor": dict})
    with card("Responses", "What you will measure, and what you want of it."):
        _rows(
            form,
            "responses",
            partial(_response, begun=begun),
            {} if begun else {"Add a response": lambda: {"goal": "maximize"}},
        )
    with card("Limits", "Settings that must not be run. Every sheet and recommendation keeps to them."):
        kinds: dict[str, Callable[[], Keys]] = {
            "Limit a sum": lambda: {"terms": {}},
            "Forbid a combination": lambda: {"forbid": {}},
            "Limit how many are used": lambda: {"of": []},
        }
        _rows(form, "constraints", _constraint, kinds)
        _rows(form, "safety", _safety, {"Add a safety limit": dict})
    with card():
        with fold("The bench: plates, positions and amounts", bool(form.draft.get("bench"))):
            _bench(form)
        if space:
            with fold("What you know already: earlier runs and hunches"):
                _known(form, space)


def _rows(form: Form, section: str, draw: Row, adders: dict[str, Callable[[], Keys]]) -> None:
    rows: list[Keys] = form.draft.setdefault(section, [])

    def path(row: Keys) -> str:
        if section in ("factors", "responses"):
            return f"{section}.{row.get('name', '')}" if is_filled(row) else "-"
        return f"{section}.{next((place for place, each in enumerate(rows) if each is row), '')}"

    def redraw() -> None:
        with listed.clear():
            for place, row in enumerate(rows):
                with ui.element().classes("entry"):
                    with form.group(partial(path, row)):
                        draw(form, row, redraw)
                    if adders:
                        icon_button("close", "Remove", partial(change, partial(rows.pop, place)))

    def change(edit: Callable[[], Any]) -> Any:
        edit()
        redraw()
        _names_changed(form, section)
        return form.changed()

    def add(new: Callable[[], Keys]) -> None:
        rows.append(new())

    listed = stack().classes("entries")
    redraw()
    if section not in ("factors", "responses"):
        form.redrawn_on_new_names.append(redraw)
    with form.group(lambda: section), line():
        for label, new in adders.items():
            button(label, partial(change, partial(add, new)), "add", "quiet")


def _names_changed(form: Form, section: str = "factors") -> None:
    for redraw in form.redrawn_on_new_names if section == "factors" else ():
        redraw()
    form.check()


def _name(form: Form, row: Keys, begun: bool) -> None:
    field = form.text(row, "name", "Name").classes("name")
    field.props.set_bool("readonly", begun)
    field.on_value_change(lambda: _names_changed(form))


def _factor(form: Form, row: Keys, redraw: Callable[[], None], space: Workspace | None) -> None:
    def switch(event: Any) -> Any:
        for key in ("low", "high", "step", "levels", "scale", "descriptors"):
            row.pop(key, None)
        row.update({"levels": []} if event.value == "levels" else {})
        redraw()
        return form.changed()

    with line():
        _name(form, row, space is None)
        choice(
            "Type", {"range": "A range", "levels": "A list"}, "levels" if "levels" in row else "range", switch
        ).classes("type")
        if "levels" in row:
            field = (
                form.text(row, "levels", "Levels", levels, _LIST)
                .classes("grow")
                .props('placeholder="none, DMP-30"')
            )
            field.on_value_change(lambda: _names_changed(form))
        else:
            form.number(row, "low", "From")
            form.number(row, "high", "To")
            form.number(row, "step", "In steps of")
        form.text(row, "unit", "Unit").classes("short")
    with fold("More", any(row.get(key) for key in ("hard_to_change", "per_batch", "descriptors"))), line():
        form.tick(
            row,
            "hard_to_change",
            "Hard to change",
            "Like an oven's temperature: set only a few times in a batch.",
        )
        if "levels" not in row:
            form.tick(
                row, "scale", "Spans decades", "Like 0.1 to 100: settings are spread on a log scale.", "log"
            )


def _response(form: Form, row: Keys, redraw: Callable[[], None], begun: bool) -> None:
    def aim(event: Any) -> Any:
        row.pop("goal", None)
        row.pop("target", None)
        row.update({"target": {"target": 0}, "": {}}.get(event.value, {"goal": event.value}))
        redraw()
        return form.changed()

    current = "target" if row.get("target") is not None else row.get("goal") or ""
    with line():
        _name(form, row, begun)
        choice("Aim", _AIMS, current, aim).classes("grow")
        if current == "target":
            form.number(row, "target", "Target")
        form.text(row, "unit", "Unit").classes("short")
    with line():
        form.number(
            row,
            "smallest_effect",
            "Smallest effect that matters",
            "The least change in the result that you would care about.",
        ).classes("wider")
        form.number(
            row,
            "noise_sd",
            "Noise (SD)",
            "How much repeats of one setting scatter, as a standard deviation. A guess will do.",
        ).classes("wide")
        form.number(row, "min", "Must be at least").classes("wide")
        form.number(row, "max", "Must be at most").classes("wide")
    with fold("More"), line():
        form.choice(row, "kind", "Kind of result", KINDS, default="measurement")
        form.text(
            row,
            "bounds",
            "Possible values",
            _bounds,
            "The least and the most that is physically possible, as in 0, 100. Write inf for an open end.",
        ).value = _spelt_bounds(row)
        form.number(row, "weight", "Weight", "Its share among several aims; 1 by default.").classes("wide")


def _bounds(text: str) -> list[Any]:
    ends = [each.strip() for each in text.split(";" if ";" in text else ",")]
    return [None if end.lstrip("+-") == "inf" else number(end) for end in ends]


def _spelt_bounds(row: Keys) -> str:
    ends = zip(("-inf", "inf"), row.get("bounds") or (), strict=False)
    return ", ".join(open_end if end is None else spelt(end) for open_end, end in ends)


def _constraint(form: Form, row: Keys, redraw: Callable[[], None]) -> None:
    if "terms" in row:
        small(
            "Multiply each factor by its weight and add them up. For a mixture, give weights of 1 "
            "and the total."
        )
        with line():
            _weights(form, row["terms"])
        with line():
            for key, label in (("min", "Sum at least"), ("max", "Sum at most"), ("equals", "Sum exactly")):
                form.number(row, key, label).classes("wide")
    elif "forbid" in row:
        small("No run will have all of these together. Leave the other factors empty.")
        with line():
            _conditions(form, row["forbid"])
    else:
        with line():
            form.choice(row, "of", "Of these factors", form.names(numeric=True), multiple=True).classes(
                "grow"
            )
            form.number(row, "at_most", "Use at most", "How many may be above zero in one run.").classes(
                "wide"
            )


def _weights(form: Form, terms: Keys) -> None:
    for name in dict.fromkeys([*form.names(numeric=True), *terms]):
        form.number(terms, name, f"× {name}").classes("wide")


def _conditions(form: Form, forbid: Keys) -> None:
    def end(name: str, key: str, event: Any) -> Any:
        span = forbid[name] if isinstance(forbid.get(name), dict) else {}
        span = {each: value for each, value in (span | {key: number(event.value)}).items() if value != ""}
        return form.put(forbid, name, span or None)

    listed = {row.get("name"): row["levels"] for row in form.draft["factors"] if row.get("levels")}
    for name in dict.fromkeys([*form.names(), *forbid]):
        condition = forbid.get(name)
        if isinstance(condition, list) or (name in listed and not condition):
            form.choice(forbid, name, name, listed.get(name, []), multiple=True)
            continue
        for key, label in (("min", f"{name} from"), ("max", f"{name} up to")):
            text_field(label, spelt((condition or {}).get(key)), partial(end, name, key)).classes(
                "short wide"
            )


def _safety(form: Form, row: Keys, redraw: Callable[[], None]) -> None:
    with line():
        form.choice(row, "factor", "For safety, keep", form.names(numeric=True))
        form.number(row, "min", "At least")
        form.number(row, "max", "At most")
        form.text(row, "reason", "Because of").classes("grow")


def _bench(form: Form) -> None:
    bench = form.draft.setdefault("bench", {})

    def positions(text: str) -> Any:
        return int(text) if text.isdecimal() else list(map(str, levels(text)))

    def stock(name: str, event: Any) -> Any:
        stocks = bench.get("stocks", {}) | {name: number(event.value)}
        return form.put(bench, "stocks", {key: each for key, each in stocks.items() if each != ""} or None)

    def draw_stocks() -> None:
        with strengths.clear():
            for name in dict.fromkeys([*form.names(numeric=True), *bench.get("stocks", {})]):
                text_field(
                    f"Stock of {name}", spelt(bench.get("stocks", {}).get(name)), partial(stock, name)
                ).classes("short wide")

    with form.group(lambda: "bench"):
        with line():
            explanation = f"96 or 384 for a plate, or a list of places such as top, middle, bottom. {_LIST}"
            form.text(bench, "positions", "Plate or positions", positions, explanation).classes("grow").props(
                'placeholder="96"'
            )
            form.number(bench, "amount", "Amount a run", "How much of each mixture you make.").classes("wide")
            form.text(bench, "unit", "Unit").classes("short")
        small("Give a stock's strength in its factor's unit, and the work order says how much of it to add.")
        strengths = line()
    draw_stocks()
    form.redrawn_on_new_names.append(draw_stocks)


def _known(form: Form, space: Workspace) -> None:
    with form.group(lambda: "history"):
        _file(
            form,
            space,
            form.draft,
            "history",
            "Earlier runs",
            "A column for each factor and response. They count as runs of this very process.",
        )
    _rows(form, "hypotheses", _hypothesis, {"Add a hunch to test": lambda: {"shape": "rises"}})


def _file(
    form: Form, space: Workspace, holder: Keys, key: str, label: str, explanation: str, several: bool = False
) -> None:
    def chosen(name: str) -> None:
        field.set_options({each: each for each in (*field.options, name)})
        field.value = [*field.value, name] if several else name

    with line():
        options = space.files(*files.TABLES)
        field = form.choice(
            holder, key, label, options, explanation=explanation, clearable=True, multiple=several
        ).classes("grow")
        button(
            "Upload",
            lambda: files.choose_in_dialog(space, label, explanation, chosen),
            "upload_file",
            "quiet",
        )


def _hypothesis(form: Form, row: Keys, redraw: Callable[[], None]) -> None:
    with line():
        form.choice(row, "factor", "I think that", form.names()).classes("grow")
        form.choice(row, "shape", "Across its range", _SHAPES).classes("grow")
