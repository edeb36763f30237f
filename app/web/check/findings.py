"""The critic's findings, as a person reads them."""

from nicegui import html, ui

from labtrio.schema.findings import Finding
from labtrio.web.parts import badge, line, small, stack

_HEADLINES = {
    "after_treatment": "A column was measured after the treatment",
    "aliased": "Two effects share one pattern",
    "confounded": "Two things changed together",
    "constant": "A factor never changes",
    "effect_changed": "An effect changed along the way",
    "inestimable": "An effect cannot be estimated",
    "interactions_limited": "Some interactions cannot be estimated",
    "lost_runs": "The missing results follow a factor",
    "no_control": "There is no control",
    "no_error_df": "Nothing is left to measure the noise",
    "off_total": "A mixture misses its total",
    "power": "What these runs can detect",
    "pseudoreplication": "Repeated readings are not separate runs",
    "residual_shift": "The results shifted partway",
    "ruled_out": "A run breaks a constraint",
    "run_order": "The runs were not in random order",
    "simpson": "An effect reverses within groups",
    "underpowered": "There are too few runs",
}


def headline(code: str) -> str:
    return _HEADLINES.get(code, code.replace("_", " ").capitalize())


def finding(first: Finding, *alike: Finding) -> ui.element:
    """One finding, or several of one kind. More can be put beside the words."""
    with ui.element().classes(f"finding {first.severity}") as box, stack():
        with line():
            badge(first.severity.capitalize(), first.severity)
            html.h3(headline(first.code))
        for each in (first, *alike):
            ui.label(each.message)
        if fixes := " ".join(dict.fromkeys(each.fix for each in (first, *alike))).strip():
            with html.p():
                html.b("What to do: ")
                html.span(fixes)
        if first.code == "power":
            small('The effect and the noise (sd) go under "Say more about the experiment".')
    return box
