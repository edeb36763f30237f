"""A campaign as a manuscript: the outline, with drafted methods and results, and numbered figures."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from labtrio.agents.models import configured
from labtrio.agents.state import State
from labtrio.agents.write_up import on_record_or_anew
from labtrio.experiments.record import Record
from labtrio.experiments.report import plots
from labtrio.formats.figures import Column
from labtrio.formats.forest import Line, draw_forest, forest_height
from labtrio.formats.page import Block, Bullets, Heading, Page, Picture, Text
from labtrio.formats.saving import save_files
from labtrio.formats.toml_file import read_toml
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError
from labtrio.schema.model import Model
from labtrio.schema.words import counted
from labtrio.skills import load_skill
from labtrio.skills.draft import Paragraph
from labtrio.skills.outline import Journal, Section


class Exported(Frozen):
    number: int
    caption: str
    files: list[str]


class Manuscript(Frozen):
    """`unpolished` says why a unit kept its drafted wording."""

    paragraphs: list[Paragraph]
    figures: list[Exported] = []
    files: list[str] = []
    unpolished: dict[str, str] = {}

    def page(self) -> Page:
        refusals = [
            Text(f"{unit} was not polished: {why}", "warning") for unit, why in self.unpolished.items()
        ]
        if not self.files:
            return Page("Draft", [*(Text(each.text) for each in self.paragraphs), *refusals])
        done = (
            f"Drafted {counted(len(self.paragraphs), 'paragraph')} "
            f"and {counted(len(self.figures), 'figure')}."
        )
        return Page(done, [Bullets(self.files), *refusals])


def draft_units(record: Record, units: Sequence[str], polish: bool = False) -> Manuscript:
    """Some paragraphs, with no files."""
    return _drafted(record, units, {}, _polisher() if polish else None)


def write_manuscript(
    record: Record,
    out: Path,
    article: str = "research",
    journal: str = "standard",
    polish: bool = False,
    overwrite: bool = False,
) -> Manuscript:
    """`journal` is a profile's name or a TOML file. A manuscript edited since is not written over."""
    model = _polisher() if polish else None
    profile = read_toml(Path(journal), Journal) if journal.endswith(".toml") else journal
    outline = load_skill("outline").execute({"article": article, "journal": profile})
    if not (units := [unit for section in outline.sections for unit in section.units]):
        raise LabtrioError(f"a {article} article has no section that a campaign's record can fill")
    columns = {
        "single": Column(outline.journal.single_column_mm),
        "double": Column(outline.journal.double_column_mm),
    }
    pictures = _pictures(record, list(columns.values()))
    result = _drafted(record, units, {each.name: number for number, each in enumerate(pictures, 1)}, model)
    files: dict[Path, bytes] = {}
    figures = []
    blocks = list(_body(outline.sections, result.paragraphs))
    if pictures:
        blocks.append(Heading("Figures"))
    for number, picture in enumerate(pictures, start=1):
        own = _figure_files(out / "figures", number, picture, columns)
        files |= own
        caption = f"Figure {number}. {picture.caption}"
        figures.append(Exported(number=number, caption=caption, files=list(map(str, own))))
        blocks.append(Picture(f"figure-{number}-double", picture.svg, caption))
    page = Page(record.state.spec.name, blocks)
    texts = {out / "manuscript.md": page.markdown().encode(), out / "manuscript.html": page.html().encode()}
    save_files(texts | files, overwrite)
    written = [*texts, out / "figures"] if files else list(texts)
    return result.but(figures=figures, files=list(map(str, written)))


def _figure_files(
    folder: Path, number: int, picture: Picture, columns: dict[str, Column]
) -> dict[Path, bytes]:
    """One figure at each width and in each format."""
    files = {}
    for width, column in columns.items():
        for suffix, content in column.files[picture.name].items():
            files[folder / f"figure-{number}-{width}.{suffix}"] = content
    return files


def _polisher() -> Model:
    models = configured()
    model = models.for_skill("polish") if models else None
    if not model:
        raise LabtrioError("polish needs a model, and none is configured for it; the draft itself needs none")
    return model


def _drafted(
    record: Record, units: Sequence[str], figures: dict[str, int], model: Model | None
) -> Manuscript:
    spec = record.state.spec  # this also brings the messages up to date
    with record.journal.reading() as pages:
        versions = pages.environments()
    inputs = {"messages": record.messages, "versions": versions, "units": units, "figures": figures}
    paragraphs, unpolished = load_skill("draft").execute(inputs).paragraphs, {}
    for index, each in enumerate(paragraphs if model else ()):
        polished = load_skill("polish").execute(
            {"text": each.text, "names": [*spec.factors, *spec.responses]}, model=model
        )
        paragraphs[index] = each.but(text=polished.text)
        if polished.refused:
            unpolished[each.unit] = polished.refused[0].reason
    return Manuscript(paragraphs=paragraphs, unpolished=unpolished)


def _body(sections: Sequence[Section], paragraphs: Sequence[Paragraph]) -> Iterator[Block]:
    for section in sections:
        yield Heading(section.heading)
        yield from (Text(each.text) for each in paragraphs if each.unit in section.units)
        if section.points:
            budget = f" (the section has {section.words} words)" if section.words else ""
            yield Text(f"To write{budget}: {'; '.join(section.points)}.", "note")


def _pictures(record: Record, columns: Sequence[Column]) -> list[Picture]:
    """Drawn for every column, in the order that the results refer to them. The last column's are returned."""
    state = record.state
    write_up = on_record_or_anew(state)
    if not (write_up and state.analysis and (best := state.analysis.best)):
        return []
    profile = write_up.profile
    for column in columns:
        pictures = [
            plots.progress(state, record.messages, column),
            plots.residuals(state, profile, column),
            *plots.effects(state, best, profile, column),
            *plots.contours(state, best, profile, column),
            *plots.trade_offs(state, best, profile, column),
            *_verdicts(state, column),
        ]
    return pictures


def _verdicts(state: State, column: Column) -> Iterator[Picture]:
    """One forest plot for each response, as their units differ."""
    for index, (name, response) in enumerate(state.spec.responses.items(), start=1):
        lines = [
            Line(f"{each.id} {each.outcome}", each.effect)
            for each in (state.conclusion.verdicts if state.conclusion else ())
            if each.effect
            and each.id in state.hypotheses
            and state.hypotheses[each.id].hypothesis.response == name
        ]
        if lines:
            draw = partial(draw_forest, lines=lines, measure=response.unit or name, ratio=False)
            caption = (
                f"Each hypothesis's effect on {name}, "
                "positive in the stated direction, with its 95% interval."
            )
            yield column.picture(f"verdicts-{index}", draw, 7, forest_height(lines), caption)
