"""An analysis as a page: the answer, the table behind it, and why this method."""

from collections.abc import Iterator, Mapping

from labtrio.formats.page import Block, Bullets, Code, Grid, Heading, Page, Picture, Text, cell
from labtrio.schema.base import Interval
from labtrio.schema.words import listed
from labtrio.skills.analyze.results import Analysis, Output
from labtrio.skills.analyze.wording import p_text

Pictures = Mapping[str, Picture]

_MOST_ROWS = 50
_INTERVAL = "95% interval"


def page(result: Output, pictures: Mapping[str, Pictures] | None = None) -> Page:
    """`pictures` has those of each response, by its name."""
    analyses = result.responses or {result.response: result}
    blocks: list[Block] = []
    for name, analysis in analyses.items():
        blocks += [Heading(f"Response: {name}")] if result.responses else []
        blocks += _sections(analysis, (pictures or {}).get(name, {}))
    return Page(f"Analysis of {listed(analyses)}", blocks)


def _sections(result: Analysis, pictures: Pictures) -> Iterator[Block]:
    """The answer and its picture come first, and the methods last."""

    def drawn(name: str) -> list[Picture]:
        return [pictures[name]] if name in pictures else []

    yield Text(result.answer[0], "answer")
    yield from (Text(each, "warning" if each in result.questions else "plain") for each in result.answer[1:])
    yield from drawn("fit")
    yield from (Text(note, "note") for note in result.notes if note not in result.questions)
    for heading, blocks in (
        ("Curves", [*_curves(result)]),
        ("Terms", [*_terms(result), *drawn("effects")]),
        ("Adjusted means", [*_means(result)]),
        ("Comparisons", [*_comparisons(result)]),
        ("Variances", [*_variances(result)]),
        ("Stationary point", [*_optimum(result), *drawn("surface")]),
        ("Data", [*_data(result), *drawn("data")]),
        ("Checks", [*_checks(result), *drawn("residuals")]),
        ("Methods", [Text(result.methods), Text("In R, with the table as d:", "small"), Code(result.r_call)]),
    ):
        yield from [Heading(heading), *blocks] if blocks else []


def _grid(header: list[str], rows: list[list[object]]) -> Iterator[Block]:
    if rows:
        yield Grid(header, rows).without_empty_columns()


def _curves(result: Analysis) -> Iterator[Block]:
    rows: list[list[object]] = [
        [
            level,
            *_interval(c.ec50),
            *_interval(c.slope),
            _interval(c.bottom)[0],
            _interval(c.top)[0],
            c.note or None,
        ]
        for level, c in result.curves.items()
    ]
    yield from _grid(["curve", "EC50", _INTERVAL, "Hill slope", _INTERVAL, "bottom", "top", "note"], rows)


def _means(result: Analysis) -> Iterator[Block]:
    rows: list[list[object]] = [
        [name, level, *_interval(mean)]
        for name, levels in result.means.items()
        for level, mean in levels.items()
    ]
    yield from _grid(
        ["factor", "level", "geometric mean" if result.transform == "log" else "mean", _INTERVAL], rows
    )
    uneven = any(len({each.n for each in levels.values()}) > 1 for levels in result.groups.values())
    if rows and uneven and len(result.means) > 1 and result.model != "main":
        yield Text(
            "Every combination of levels counts equally in these means, but by its number of runs in an "
            "effect or a comparison, so the two can differ.",
            "small",
        )


def _comparisons(result: Analysis) -> Iterator[Block]:
    rows: list[list[object]] = [
        [c.factor, f"{c.high} against {c.low}", *_interval(c.difference), *_interval(c.ratio), c.p]
        for c in result.comparisons
    ]
    yield from _grid(["factor", "levels", "difference", _INTERVAL, result.ratio_name, _INTERVAL, "p"], rows)
    if rows:
        yield Text("Intervals and p-values hold for all of a factor's comparisons together.", "small")


def _variances(result: Analysis) -> Iterator[Block]:
    rows: list[list[object]] = [
        [name, *_interval(v), v.sd, f"{v.share:.1%}"] for name, v in result.variances.items()
    ]
    yield from _grid(["source", "variance", _INTERVAL, "SD", "share"], rows)
    if gauge := result.gauge:
        sds = [[name, *_interval(each)] for name, each in gauge if isinstance(each, Interval)]
        yield from _grid(["gauge study", "SD", _INTERVAL], sds)
        yield Text(
            f"The gauge has {gauge.percent:.1f}% of the total SD. Distinct categories: {gauge.categories}."
        )


def _optimum(result: Analysis) -> Iterator[Block]:
    optimum = result.optimum
    if optimum and not (optimum.outside_data and optimum.certainty < 0.95):  # such a point is only noise
        rows = [[name, *_interval(each)] for name, each in optimum.settings.items()]
        rows.append([f"predicted {result.response}", *_interval(optimum.predicted)])
        yield from _grid([f"a {optimum.kind}", "value", _INTERVAL], rows)
        if optimum.outside_data:
            yield Text("It lies outside the data, where the model is untested.", "warning")


def _checks(result: Analysis) -> Iterator[Block]:
    yield Text(_fit(result))
    yield from _grid(["check", "finding", "p"], [[e.check, e.finding, e.p] for e in result.evidence])


def _interval(interval: Interval | None) -> list[object]:
    return [interval.value, f"{cell(interval.low)} to {cell(interval.high)}"] if interval else [None, None]


def _terms(result: Analysis) -> Iterator[Block]:
    """Two tables, tests and then effects, without the columns that no term fills."""
    terms = result.terms.items()
    tests: list[list[object]] = [
        [n, t.df, t.df_error, t.ss, t.F, t.p, t.p_adjusted, None if t.stratum == "rows" else t.stratum]
        for n, t in terms
        if t.estimable
    ]
    effects: list[list[object]] = [
        [
            n,
            t.contrast,
            t.estimate,
            _interval(t.effect)[1],
            t.standardized and t.standardized.value,
            t.size,
            *_interval(t.ratio),
            {True: "yes", False: "not shown", None: None}[t.equivalent],
        ]
        for n, t in terms
        if t.estimate is not None
    ]
    yield from _grid(["term", "df", "error df", "SS", "F", "p", "p, adjusted", "stratum"], tests)
    header = [
        "term",
        "contrast",
        "effect",
        _INTERVAL,
        "in SDs",
        "size",
        result.ratio_name,
        _INTERVAL,
        "equivalent",
    ]
    yield from _grid(header, effects)
    if any(term.ratio for _, term in terms):
        yield Text(
            f"The tests are of the {result.ratio_name}. An effect is the same comparison in the response's "
            "units, averaged over the table's rows, so it need not be the gap between two adjusted means.",
            "small",
        )
    by_note: dict[str, list[str]] = {}
    for name, term in terms:
        by_note.setdefault(term.note, []).append(name)
    if notes := [f"{', '.join(names)}: {note}" for note, names in by_note.items() if note]:
        yield Bullets(notes)


def _fit(result: Analysis) -> str:
    figures = {"residual SD": result.residual_sd, "SD between units": result.unit_sd, "R²": result.r_squared}
    parts = [f"Used {result.n:,} cases from {result.rows:,} rows"]
    parts += [f"{name} {cell(value)}" for name, value in figures.items() if value is not None]
    if misfit := result.lack_of_fit:
        parts.append(f"lack of fit F({misfit.df}, {misfit.df_error}) = {cell(misfit.F)}, {p_text(misfit.p)}")
    return "; ".join(parts) + "."


def _data(result: Analysis) -> Iterator[Block]:
    groups = [("all", "", result.summary)]
    groups += [
        (name, level, each) for name, levels in result.groups.items() for level, each in levels.items()
    ]
    rows: list[list[object]] = [
        [
            name,
            level,
            s.n,
            s.censored if result.censored else None,
            s.shown_mean,
            s.sd,
            s.min,
            s.median,
            s.max,
        ]
        for name, level, s in groups
    ]
    yield from _grid(["factor", "level", "n", "censored", "mean", "SD", "min", "median", "max"], rows)
    if result.dropped:
        more = len(result.dropped) - _MOST_ROWS
        yield Heading("Rows left out", 3)
        yield Bullets([f"{each.row}: {each.reason}" for each in result.dropped[:_MOST_ROWS]])
        if more > 0:
            yield Text(f"And {more:,} more, which --json lists.", "small")
