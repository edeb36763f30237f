"""What a column's name and words suggest that it is. A role that was given always comes first."""

import re
from typing import Literal

import pandas as pd

Hint = Literal[
    "ignore", "order", "unit", "replicate", "period", "place", "trait", "observed", "label", "response"
]


def _set(words: str) -> set[str]:
    return set(words.split())


_HINTS: dict[Hint, str] = {
    "order": "order run runorder sequence seq timestamp datetime injection",
    "unit": "pair subject subj patient participant volunteer person child boy girl worker animal mouse rat "
    "pig chick dog cow sheep rabbit fish plant tree plot tank pot cage litter brood donor "
    "id unit specimen sample",
    "replicate": "replicate replicates rep repeat repl",
    "period": "block blocks batch day date week month year session period plate shift gel chip flowcell "
    "stratum",
    "place": "operator technician analyst lot blend row col column position rowpos colpos well lane shelf "
    "machine instrument rack tray slot kit location loc latitude longitude",
    "trait": "age sex gender baseline site lab hospital clinic centre center bmi race ethnicity",
    "observed": "diagnosis disease genotype phenotype species strain breed tissue visit timepoint stage "
    "smoker smoking cohort origin",
    "label": "group grp arm treatment treat trt condition label name code level setting recipe formulation",
    "response": "y y1 response resp result outcome yield score signal",
}
_IGNORED = {"std", "standard", "note", "notes", "comment", "comments", "status", "remark", "remarks"}
_NUMBERING = {"no", "nr", "num", "number"}
_BLOCKS = {"block", "blocks", "batch", "day", "plate", "lot", "operator", "machine", "instrument", "session"}
_DATES = {"day", "date", "week", "month", "year"}
_PLOTS = _set("plot wholeplot mainplot strip field tank pot tray run block batch load oven chamber plate")
_PARTS = _set("part parts piece item sample specimen unit component")
_TIMES = _DATES | _set(
    "time timepoint visit period session hour hours minute minutes days weeks months age depth"
)
_MEASURED = _set(
    "weight mass length height width thickness diameter depth temperature temp pressure concentration conc "
    "strength hardness time duration speed voltage ph % percent "
    "mg µg ug ng kg ml µl ul mm cm µm um nm ms ppm ppb"
)
_SCORED = _set("score rating rank test pretest posttest")
_CATEGORIES = _set(
    "group grp arm treatment treat trt condition label code recipe formulation diet variety cultivar expt "
    "experiment type kind class category method protocol race ethnicity species strain breed genotype brand "
    "supplier vendor material machine instrument operator lab site location"
)
_ENDINGS = _set("cens censor censored censoring status event failed died dead observed")
_COUNTED = _set("count counts colonies cfu plaques defects events incidents")
_EQUIPMENT = _set(
    "oven furnace reactor incubator cycler sequencer scanner device station bench hood room array pool "
    "extraction prep assay"
)
_PERSONAL = {"age", "sex", "gender", "baseline", "bmi", "race", "ethnicity"}
_BEFOREHAND = {"humidity", "ambient", "room", "initial", "baseline", "pre"}
_ASSIGNED = _set(
    "treatment treat trt dose dosage drug arm diet intervention therapy vaccine fertilizer fertiliser "
    "temperature temp concentration conc method protocol"
)
_ASSIGNED_WORDS = {"placebo", "vehicle", "treated", "untreated", "sham", "drug"}
_OBSERVED_WORDS = _set(
    "case cases sick healthy patient disease diseased tumor tumour male female wt ko mutant wildtype before "
    "after pre post baseline"
)
_OUTCOME_NAMES = _set(
    "pass passed fail failed failure defect defects grade rating rank quality verdict count survived died "
    "correct successes "
    "death alive admitted present event response outcome result appearance observation observations"
)
_OUTCOME_WORDS = _set(
    "pass passed fail failed ok good bad poor yes no y n true false dead alive positive negative pos neg "
    "success failure accept reject accepted rejected present absent detected"
)
_ORDINAL_WORDS = {"control", "ctrl", "none", "placebo", "vehicle", "low", "lo", "medium", "mid", "high", "hi"}


def words_of(name: str) -> list[str]:
    """The words of a name, without its unit of measurement or a word such as "number"."""
    without_units = re.sub(r"\(.*?\)|\[.*?\]", "", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_units)
    words = [word for word in re.findall(r"[a-z]+\d*", spaced.lower()) if word not in _NUMBERING]
    return words[:-1] if len(words) > 1 and words[-1] == "id" else words  # a batch_id is a batch


def hint(name: str) -> Hint | None:
    """The last word says what a column is: run_time is a time, and plate_row a row."""
    words = words_of(name)
    if re.fullmatch(r"column \d+", name):  # what a column is called that had no name in its file
        return None
    if not words:
        return "label" if name.strip(" .").casefold() in _NUMBERING else None
    if words[0] in _IGNORED:
        return "ignore"
    return next((kind for kind, hints in _HINTS.items() if words[-1] in hints.split()), None)


def names_a_block(name: str) -> bool:
    """Whether numbers under this name are labels."""
    return bool(set(words_of(name)[-1:]) & _BLOCKS)


def names_a_date(name: str) -> bool:
    return bool(set(words_of(name)[-1:]) & _DATES)


def names_a_part(name: str) -> bool:
    """Whether it names the things that a gauge study measures."""
    return bool(set(words_of(name)[-1:]) & _PARTS)


def names_a_time(name: str) -> bool:
    """Whether its levels follow one another, so that nobody could have put them in a random order."""
    return bool(set(words_of(name)) & _TIMES)


def names_a_measurement(name: str) -> bool:
    """Whether whole numbers under this name were rounded, and not counted."""
    return bool(
        set(re.findall(r"[a-zµ%]+", name.casefold())) & _MEASURED or set(words_of(name)[-1:]) & _SCORED
    )


def names_categories(name: str) -> bool:
    """Whether 1, 2 and 3 under this name are labels. A unit in brackets makes them amounts."""
    return bool(set(words_of(name)[-1:]) & _CATEGORIES) and not re.search(r"[(\[]", name)


def names_a_count(name: str) -> bool:
    return bool(set(words_of(name)) & _COUNTED)


def names_an_outcome(name: str) -> bool:
    return hint(name) == "response" or bool(set(words_of(name)) & _OUTCOME_NAMES)


def names_an_ending(name: str) -> bool:
    """Whether it may say which times ended in the event. Its 1 marks that as often as it marks censoring."""
    return bool(set(words_of(name)) & _ENDINGS)


def names_a_plot(name: str) -> bool:
    """Whether it names units that are nothing in particular until they are treated."""
    return bool(set(words_of(name)[-1:]) & _PLOTS)


def names_a_subject(name: str) -> bool:
    return hint(name) == "unit" and not names_a_plot(name)


def names_equipment(name: str) -> bool:
    """Whether a nuisance column of this name says where a row is run. Without a role it may be a factor."""
    return bool(set(words_of(name)[-1:]) & _EQUIPMENT)


def names_a_personal_trait(name: str) -> bool:
    return bool(set(words_of(name)[-1:]) & _PERSONAL)


def names_a_circumstance(name: str) -> bool:
    """Whether the name is of something that no treatment can have changed, such as the room's humidity."""
    return hint(name) not in (None, "ignore", "label", "response") or bool(set(words_of(name)) & _BEFOREHAND)


def looks_observed(cells: pd.Series) -> bool:
    """Whether the column says what a subject or sample is, which nobody can assign."""
    return hint(str(cells.name)) in ("trait", "observed", "unit") or bool(_values(cells) & _OBSERVED_WORDS)


def looks_assigned(cells: pd.Series) -> bool:
    """Whether the column is plainly a treatment, or has the name of a design's factor such as A or x1."""
    name = str(cells.name)
    named = re.fullmatch(r"[A-Z]|[xX]\d+", name) or set(words_of(name)) & _ASSIGNED
    return bool(named or _values(cells) & _ASSIGNED_WORDS)


def looks_like_outcome(cells: pd.Series) -> bool:
    """Whether its name, or words such as pass and fail, mark the column as a result."""
    return names_an_outcome(str(cells.name)) or bool(_values(cells) & _OUTCOME_WORDS)


def looks_like_levels(cells: pd.Series) -> bool:
    """Whether the cells only rank the levels of something else, as low and high do."""
    return bool(_values(cells) & _ORDINAL_WORDS)


def _values(cells: pd.Series) -> set[str]:
    if cells.dtype.kind in "iufM":
        return set()
    return {str(cell).strip().casefold() for cell in cells.dropna().unique()[:50]}
