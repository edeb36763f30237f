"""An analysis as a page: the answer, the table behind it, and why this method."""

from collections.abc import Iterator, Mapping

from labtrio.formats.page import Block, Bullets, Grid, Heading, Page, Picture, Text, cell
from labtrio.schema.base import Interval
from labtrio.skills.analyze.results import Output
from labtrio.skills.analyze.wording import p_text

_METHODS = {
    "classical": "Least squares with type II F tests",
    "welch": "Least squares with standard errors and tests for unequal variances (Welch-James)",
    "huber": "Huber's robust regression, for heavy tails",
    "repeated": "Repeated measures: each term is tested in its own error stratum",
    "lenth": "Lenth's method for an unreplicated design",
    "logistic": "Logistic regression with score tests",
    "counts": "Log-linear regression for counts, with score tests that allow for extra scatter",
    "censored": "Censored (Tobit) regression with score tests",
}
_MOST_ROWS = 50


def page(result: Output, pictures: Mapping[str, Picture] | None = None) -> Page:
    def drawn(name: str) -> list[Picture]:
        return [pictures[name]] if pictures and name in pictures else []

    blocks: list[Block] = [Text(result.answer[0], "answer"), *map(Text, result.answer[1:])]
    blocks += [Text(note, "note") for note in result.notes]
    blocks += [Heading("Terms"), *_terms(result), *drawn("effects")]
    if result.comparisons:
        rows = [
            [c.factor, f"{c.high} minus {c.low}", *_interval(c.difference), c.p] for c in result.comparisons
        ]
        blocks += [
            Heading("Comparisons"),
            Grid(["factor", "levels", "difference", "95% interval", "p"], rows),
        ]
        blocks.append(
            Text("Intervals and p-values hold for all of a factor's comparisons together.", "small")
        )
    if optimum := result.optimum:
        rows = [[name, *_interval(each)] for name, each in optimum.settings.items()]
        rows.append([f"predicted {result.response}", *_interval(optimum.predicted)])
        blocks += [Heading(f"Stationary point: a {optimum.kind}"), Grid(["", "value", "95% interval"], rows)]
        blocks += drawn("surface")
        if optimum.outside_data:
            blocks.append(Text("It lies outside the data, where the model is untested.", "warning"))
    blocks += [
        Heading("Method"),
        Text(f"{_METHODS[result.method]}; model: {result.model}."),
        Text(_fit(result)),
    ]
    if result.evidence:
        blocks.append(Grid(["check", "finding", "p"], [[e.check, e.finding, e.p] for e in result.evidence]))
    blocks += [*drawn("residuals"), Heading("Data"), *_data(result), *drawn("data")]
    return Page(f"Analysis of {result.response}", blocks)


def _interval(interval: Interval | None) -> list[object]:
    return [interval.value, f"{cell(interval.low)} to {cell(interval.high)}"] if interval else [None, None]


def _terms(result: Output) -> Iterator[Block]:
    """Two tables, tests and then effects, without the columns that no term fills."""
    terms = result.terms.items()
    tests = [
        [n, t.df, t.df_error, t.ss, t.F, t.p, t.p_adjusted, None if t.stratum == "rows" else t.stratum]
        for n, t in terms
        if t.estimable
    ]
    effects = [
        [
            n,
            t.contrast,
            t.estimate,
            _interval(t.effect)[1],
            t.standardized and t.standardized.value,
            t.size,
            *_interval(t.ratio),
        ]
        for n, t in terms
        if t.estimate is not None
    ]
    ratio = "odds ratio" if result.method == "logistic" else "rate ratio"
    for header, rows in (
        (["term", "df", "error df", "SS", "F", "p", "p, adjusted", "stratum"], tests),
        (["term", "contrast", "effect", "95% interval", "in SDs", "size", ratio, "its interval"], effects),
    ):
        if rows:
            yield Grid(header, rows).without_empty_columns()
    by_note: dict[str, list[str]] = {}
    for name, term in terms:
        by_note.setdefault(term.note, []).append(name)
    if notes := [f"{', '.join(names)}: {note}" for note, names in by_note.items() if note]:
        yield Bullets(notes)


def _fit(result: Output) -> str:
    figures = {"residual SD": result.residual_sd, "SD between units": result.unit_sd, "R²": result.r_squared}
    parts = [f"Used {result.n:,} of {result.rows:,} rows"]
    parts += [f"{name} {cell(value)}" for name, value in figures.items() if value is not None]
    if misfit := result.lack_of_fit:
        parts.append(f"lack of fit F({misfit.df}, {misfit.df_error}) = {cell(misfit.F)}, {p_text(misfit.p)}")
    return "; ".join(parts) + "."


def _data(result: Output) -> Iterator[Block]:
    groups = [("all", "", result.summary)]
    groups += [
        (name, level, each) for name, levels in result.groups.items() for level, each in levels.items()
    ]
    rows = [[name, level, s.n, s.mean, s.sd, s.min, s.median, s.max] for name, level, s in groups]
    yield Grid(["factor", "level", "n", "mean", "SD", "min", "median", "max"], rows)
    if result.dropped:
        more = len(result.dropped) - _MOST_ROWS
        yield Heading("Rows left out", 3)
        yield Bullets([f"{each.row}: {each.reason}" for each in result.dropped[:_MOST_ROWS]])
        if more > 0:
            yield Text(f"And {more:,} more, which --json lists.", "small")
