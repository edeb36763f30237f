"""The sections of the campaign form."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from labtrio.web import files
from labtrio.web.form import NAMED, Form, Keys, is_filled
from labtrio.web.parts import FIELDS, button, card, choice, fold, icon_button, late_fold, line, small, stack

Redraw = Callable[[], None]
Row = Callable[[Form, Keys, Redraw], None]
"""Draws one row of a list. It is given a function that draws the list again."""

SHOWN = (*FIELDS["top"], *NAMED, "constraints", "safety", "hypotheses", "bench")
"""The keys of a campaign file that have fields."""
_AIMS = {
    "maximize": "As high as possible",
    "minimize": "As low as possible",
    "target": "On a target",
    "": "Only within limits",
}
_MOST_PRICED = 24  # levels of a factor; more are better priced in a campaign file
_CONSTRAINTS: dict[str, Callable[[], Keys]] = {
    "Limit a sum": lambda: {"terms": {}},
    "Forbid a combination": lambda: {"forbid": {}},
    "Limit how many are used": dict,
}


def sections(form: Form) -> None:
    with card("The experiment"), form.group(lambda: ""), line():
        form.fields(form.draft, "top", "name", "budget", "batch")
    with card("Factors", "What you will set. Choose ranges that you expect to hold the best setting."):
        _rows(form, "factors", _factor, {"Add a factor": dict})
    with card("Responses", "What you will measure, and what you want of it."):
        _rows(form, "responses", _response, {"Add a response": lambda: {"goal": "maximize"}})
    with card("Constraints", "Settings that must not be run. Every sheet and recommendation keeps to them."):
        _rows(form, "constraints", _constraint, _CONSTRAINTS)
        _rows(form, "safety", _safety, {"Add a safety limit": dict})
    with card():
        is_set = any(map(form.draft.get, ("bench", "controls")))
        late_fold("The bench: plates, controls and amounts", partial(_bench, form), is_set)
        is_set = any(map(form.draft.get, ("history", "related", "candidates", "observed", "hypotheses")))
        late_fold("What you know already", partial(_known, form), is_set)


def _known(form: Form) -> None:
    """Earlier runs and hunches are read once, at the start."""
    for key in (*["history"] * (not form.begun), "related", "candidates"):
        with form.group(partial(str, key)):
            _file(form, form.draft, "top", key)
    with form.group(lambda: "observed"), line():
        form.field(form.draft, "top", "observed")
    if not form.begun:
        _rows(form, "hypotheses", _hypothesis, {"Add a hunch to test": lambda: {"shape": "rises"}})


def _rows(form: Form, section: str, draw: Row, adders: dict[str, Callable[[], Keys]]) -> None:
    rows: list[Keys] = form.draft.setdefault(section, [])

    def path(row: Keys) -> str:
        if section in NAMED:
            return f"{NAMED[section]}.{row.get('name', '')}" if is_filled(row) else "-"
        return f"{section}.{next((place for place, each in enumerate(rows) if each is row), '')}"

    def redraw() -> None:
        with listed.clear():
            for row in rows:
                with ui.element().classes("entry"):
                    with form.group(partial(path, row)):
                        draw(form, row, redraw)
                    if not form.is_fixed(row):
                        icon_button("close", "Remove", partial(change, None, row))

    def change(new: Callable[[], Keys] | None, gone: Keys | None = None) -> Any:
        rows[:] = [row for row in rows if row is not gone] + ([new()] if new else [])
        redraw()
        form.names_changed()
        return form.changed()

    listed = stack().classes("entries")
    redraw()
    if section not in NAMED:
        form.redrawn_on_new_names.append(redraw)
    with form.group(lambda: NAMED.get(section, section)), line():
        for label, new in adders.items():
            button(label, partial(change, new), "add", "quiet")


def _following_names(form: Form, draw: Callable[[], None]) -> None:
    """A line with a field for each factor."""

    def redraw() -> None:
        if not place.is_deleted:
            with place.clear():
                draw()

    place = line()
    redraw()
    form.redrawn_on_new_names.append(redraw)


def _name(form: Form, row: Keys, section: str) -> None:
    field = form.field(row, section, "name").on_value_change(form.names_changed)
    field.props.set_bool("readonly", form.is_fixed(row))


def _factor(form: Form, row: Keys, redraw: Redraw) -> None:
    def switch(event: Any) -> Any:
        for key in ("low", "high", "step", "levels", "scale", "descriptors"):
            row.pop(key, None)
        row.update({"levels": []} if event.value == "levels" else {})
        redraw()
        return form.changed()

    is_listed = "levels" in row
    with line():
        _name(form, row, "factors")
        types = {"range": "A range", "levels": "A list"}
        choice("Type", types, "levels" if is_listed else "range", switch).classes("type")
        if is_listed:
            form.field(row, "factors", "levels").on_value_change(form.names_changed)
        else:
            form.fields(row, "factors", "low", "high", "step")
        form.fields(row, "factors", "unit", *["earlier"] * (form.begun and not form.is_fixed(row)))
    is_set = any(map(row.get, ("hard_to_change", "per_batch", "scale", "descriptors")))
    late_fold("More", partial(_more_of_factor, form, row, is_listed), is_set)


def _more_of_factor(form: Form, row: Keys, is_listed: bool) -> None:
    with line():
        form.fields(row, "factors", "hard_to_change", *["scale"] * (not is_listed), "per_batch")
    if is_listed:
        _file(form, row, "factors", "descriptors")


def _response(form: Form, row: Keys, redraw: Redraw) -> None:
    def aim(event: Any) -> Any:
        row.pop("goal", None)
        row.pop("target", None)
        row.update({"target": {"target": 0}, "": {}}.get(event.value, {"goal": event.value}))
        redraw()
        return form.changed()

    current = "target" if row.get("target") is not None else row.get("goal") or ""
    with line():
        _name(form, row, "responses")
        choice("Aim", _AIMS, current, aim).classes("grow")
        form.fields(row, "responses", *["target"] * (current == "target"), "unit")
    with line():
        form.fields(row, "responses", "smallest_effect", "noise_sd", "min", "max")
    is_set = any(map(row.get, ("kind", "bounds", "weight", "terms")))
    late_fold("More", partial(_more_of_response, form, row), is_set)


def _more_of_response(form: Form, row: Keys) -> None:
    with line():
        form.fields(row, "responses", "kind", "bounds", "weight")
    small("If it is known and never measured, like a cost, give what each unit or level adds to it.")
    _following_names(form, partial(_prices, form, row))


def _prices(form: Form, row: Keys) -> None:
    terms, numeric, listed = row.get("terms", {}), form.names(numeric=True), form.levels()
    for name in dict.fromkeys([*form.names(), *terms]):
        by_level = terms.get(name, None if name in numeric else {})
        if isinstance(by_level, dict):
            for level in dict.fromkeys([*map(str, listed.get(name, ())[:_MOST_PRICED]), *by_level]):
                form.nested(row, ["terms", name, level], f"{name}: {level}", read="number", width="wide")
        else:
            form.nested(row, ["terms", name], f"× {name}", read="number", width="wide")


def _constraint(form: Form, row: Keys, redraw: Redraw) -> None:
    if "terms" in row:
        small(
            "Multiply each factor by a weight and add them up. For a mixture, give weights of 1 "
            "and the total."
        )
        with line():
            for name in dict.fromkeys([*form.names(numeric=True), *row["terms"]]):
                form.nested(row["terms"], [name], f"× {name}", read="number", width="wide")
        with line():
            form.fields(row, "constraints", "min", "max", "equals")
    elif "forbid" in row:
        small("No run will have all of these together. Leave the other factors empty.")
        with line():
            _conditions(form, row["forbid"])
    else:
        with line():
            form.field(row, "constraints", "of", options=form.names(numeric=True))
            form.field(row, "constraints", "at_most")


def _conditions(form: Form, forbid: Keys) -> None:
    listed = form.levels()
    for name in dict.fromkeys([*form.names(), *forbid]):
        if isinstance(forbid.get(name, [] if name in listed else {}), list):
            form.nested(forbid, [name], name, options=listed.get(name, []), several=True)
        else:
            for key, label in (("min", f"{name} from"), ("max", f"{name} up to")):
                form.nested(forbid, [name, key], label, read="number", width="wide")


def _safety(form: Form, row: Keys, redraw: Redraw) -> None:
    with line():
        form.field(row, "safety", "factor", options=form.names(numeric=True))
        form.fields(row, "safety", "min", "max", "reason")


def _hypothesis(form: Form, row: Keys, redraw: Redraw) -> None:
    with line():
        form.field(row, "hypotheses", "factor", options=form.names())
        form.field(row, "hypotheses", "shape")


def _bench(form: Form) -> None:
    bench = form.draft.setdefault("bench", {})

    def stocks() -> None:
        for name in dict.fromkeys([*form.names(numeric=True), *bench.get("stocks", {})]):
            form.nested(bench, ["stocks", name], f"Stock of {name}", read="number", width="wide")

    def instrument() -> None:
        form.field(bench, "bench", "shared", options=form.names())
        form.field(bench, "bench", "gradient.factor", options=form.names(numeric=True)).props("clearable")
        form.field(bench, "bench", "gradient.along").props("clearable")
        form.field(bench, "bench", "gradient.zones")

    def readings() -> None:
        for name in dict.fromkeys([*form.names("responses"), *bench.get("readings", {})]):
            for key, about in FIELDS["readings"].items():
                field = form.nested(
                    bench, ["readings", name, key], **about | {"label": about["label"].format(name)}
                )
                field.props.set_bool("clearable", key == "reduce")
            ui.element().classes("break")

    with form.group(lambda: "bench"):
        with line():
            form.fields(bench, "bench", "positions", "replicates", "channels")
        with line():
            form.fields(bench, "bench", "amount", "unit", "diluent", "reagents")
        small("Give a stock's strength in its factor's unit, and the work order says how much of it to add.")
        _following_names(form, stocks)
        with fold("The instrument, and how its readings become results"):
            _following_names(form, instrument)
            _following_names(form, readings)
    _rows(form, "controls", _control, {"Add a control": lambda: {"kind": "blank"}})


def _control(form: Form, row: Keys, redraw: Redraw) -> None:
    with line():
        form.fields(row, "controls", *FIELDS["controls"])


def _file(form: Form, holder: Keys, section: str, key: str) -> None:
    about = FIELDS[section][key]

    def chosen(name: str) -> None:
        field.set_options({each: each for each in (*field.options, name)})
        field.value = list(dict.fromkeys([*field.value, name])) if about.get("several") else name

    with line():
        field = form.field(holder, section, key, options=form.tables, width="grow").props("clearable")
        upload = partial(files.choose_in_dialog, form.space, about["label"], about["hint"], chosen)
        button("Upload", upload, "upload_file", "quiet")
