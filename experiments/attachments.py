"""Reads the candidates, related runs and descriptors that a campaign names."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from labtrio.experiments.sheets.cells import fitting_levels, folded, label
from labtrio.experiments.sheets.columns import column_names, refuse_near_misses
from labtrio.formats.molecules import smiles_descriptors
from labtrio.formats.table import as_table
from labtrio.schema.attachments import Attachments
from labtrio.schema.base import Level
from labtrio.schema.errors import LabtrioError, all_together, unknown
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.schema.spec import MAX_RUNS, Spec
from labtrio.schema.words import first_few
from labtrio.stats.column import row_name

MAX_CANDIDATES, MAX_DESCRIPTORS = 1_000_000, 2000
Files = Mapping[str, Path]
"""Where some of a campaign's tables are, by the keys of `named_files`."""


def named_files(spec: Spec, folder: Path) -> dict[str, Path]:
    names: dict[str, object] = {"candidates": spec.candidates}
    names |= {f"related.{Path(each).name}": each for each in spec.related}
    names |= {f"factors.{name}.descriptors": each.descriptors for name, each in spec.factors.items()}
    return {key: folder / name for key, name in names.items() if isinstance(name, str)}


def checksums(files: Files) -> dict[str, str]:
    """Of the files that are there, to tell when one has been edited."""
    return {
        key: hashlib.sha256(path.read_bytes()).hexdigest() for key, path in files.items() if path.is_file()
    }


def attached(spec: Spec, files: Files, known: Attachments = Attachments()) -> Attachments:  # noqa: B008
    """Read the `files`, and keep what is `known` of any other that the campaign still names."""
    problems: list[str] = []
    by_key = {f"related.{each.name}": each for each in known.related} | {"candidates": known.candidates}
    by_key |= {f"factors.{name}.descriptors": each for name, each in known.descriptors.items()}

    def table(key: str, read: Callable[[pd.DataFrame], pd.DataFrame]) -> Iterator[PackedTable]:
        if key not in files and (kept := by_key.get(key)):
            yield kept
            return
        path = files.get(key) or named_files(spec, Path())[key]
        try:
            if (rows := as_table(path)).empty:
                raise LabtrioError("it has no rows")
            yield PackedTable.of(read(rows), path.name)
        except LabtrioError as error:
            problems.append(f"{key.removesuffix('.' + path.name)} {path.name}: {error}")

    candidates = [*table("candidates", partial(_candidates, spec))] if spec.candidates else []
    related = [
        each for name in spec.related for each in table(f"related.{Path(name).name}", partial(_related, spec))
    ]
    descriptors = {
        name: each
        for name, factor in spec.factors.items()
        if isinstance(factor.descriptors, str)
        for each in table(f"factors.{name}.descriptors", partial(_descriptors, name, factor))
    }
    found = Attachments(
        candidates=next(iter(candidates), None), related=tuple(related), descriptors=descriptors
    )
    problems += _undescribed(found.described(spec.factors))
    if problems:
        raise LabtrioError(all_together(problems))
    return found


def _undescribed(factors: Mapping[str, Factor]) -> Iterator[str]:
    for name, factor in factors.items():
        if isinstance(table := factor.descriptors, PackedTable):
            described = set(map(str, table.column(table.columns[0]).tolist()))
            if missing := [str(level) for level in factor.levels or () if str(level) not in described]:
                yield f"factors.{name}.descriptors {table.name}: it has no row for {first_few(missing, 5)}"


def _candidates(spec: Spec, table: pd.DataFrame) -> pd.DataFrame:
    """Any other column, such as a catalogue number or a result, is left out."""
    if len(table) > MAX_CANDIDATES:
        raise LabtrioError(f"it has {len(table):,} rows, and the limit is {MAX_CANDIDATES:,}")
    settings = _settings(spec, _in_own_names(spec, table))
    for name in settings.columns[settings.isna().any()]:
        raise LabtrioError(f"{row_name(table, int(settings[name].isna().argmax()))}: {name} is empty")
    return settings.drop_duplicates()


def _related(spec: Spec, table: pd.DataFrame) -> pd.DataFrame:
    """A run that lacks a setting or every result is left out."""
    if len(table) > MAX_RUNS:
        raise LabtrioError(f"it has {len(table):,} rows, and the limit is {MAX_RUNS:,}")
    renamed = _in_own_names(spec, table)
    settings = _settings(spec, renamed)
    if not (responses := [name for name in spec.measured if name in renamed]):
        raise LabtrioError(f"it has {unknown('column', spec.primary, table.columns)}")
    results = pd.DataFrame({name: _numbers(renamed, name) for name in responses})
    blocks = renamed[["block"]].astype(str).fillna("") if "block" in renamed else None
    runs = pd.concat([settings, results, blocks], axis=1)
    runs = runs[settings.notna().all(axis=1) & results.notna().any(axis=1)]
    if len(runs) < 2:
        raise LabtrioError("it has fewer than two runs with their settings and a result")
    return runs


def _in_own_names(spec: Spec, table: pd.DataFrame) -> pd.DataFrame:
    names = column_names(list(table.columns), spec)
    refuse_near_misses(names, spec.but(responses={}))
    return table.set_axis(list(names.values()), axis=1)


def _settings(spec: Spec, table: pd.DataFrame) -> pd.DataFrame:
    present = {name: factor for name, factor in spec.factors.items() if name in table}
    if not present:
        raise LabtrioError(f"it has {unknown('column', next(iter(spec.factors)), table.columns)}")
    return pd.DataFrame(
        {
            name: _as_levels(table[name], factor) if factor.categorical else _numbers(table, name)
            for name, factor in present.items()
        }
    )


def _numbers(table: pd.DataFrame, name: str) -> "pd.Series[float]":
    numbers = pd.to_numeric(table[name], errors="coerce").astype(float)
    if (unusable := table[name].notna() & ~(numbers.abs() < float("inf"))).any():
        row = int(unusable.argmax())
        raise LabtrioError(
            f"{row_name(table, row)}, column {name!r}: {str(table[name].iloc[row])!r} is not a number"
        )
    return numbers


def _as_levels(cells: "pd.Series[str]", factor: Factor) -> "pd.Series[str]":
    """Each cell as the campaign spells it. One that is no level of the campaign's stays as it is."""
    levels = factor.levels or ()
    exact = set(map(str, levels))

    def spelt(cell: Level) -> str:
        fitting = [] if str(cell) in exact else fitting_levels(cell, levels)
        return str(fitting[0] if len(fitting) == 1 else cell)

    return cells.map({cell: spelt(label(cell)) for cell in cells.dropna().unique().tolist()})


def _descriptors(name: str, factor: Factor, table: pd.DataFrame) -> pd.DataFrame:
    """The levels are in the column named for the factor, or else the first. SMILES can stand for numbers."""
    naming = next((each for each in table.columns if folded(each) == folded(name)), table.columns[0])
    levels, rest = _as_levels(table[naming], factor), table.drop(columns=naming)
    numbers = rest.select_dtypes(["number", "bool"]).astype(float).dropna(axis=1, how="all")
    if len(numbers.columns) > MAX_DESCRIPTORS:
        raise LabtrioError(
            f"it has {len(numbers.columns):,} descriptors, and the limit is {MAX_DESCRIPTORS:,}"
        )
    if numbers.empty:
        if not (smiles := [each for each in table.columns if folded(each) == "smiles"]):
            raise LabtrioError("after the column of levels it needs columns of numbers, or one named smiles")
        wanted = levels.isin([str(level) for level in factor.levels or ()])
        levels, numbers = levels[wanted], smiles_descriptors(table.loc[wanted, smiles[0]].fillna(""))
    described: pd.DataFrame = pd.concat([levels, numbers], axis=1)[levels.notna()].drop_duplicates()
    if described.empty:
        raise LabtrioError(f"its column {naming!r} names no level")
    if len(twice := described.iloc[:, 0][described.iloc[:, 0].duplicated()]):
        raise LabtrioError(f"it describes {twice.iloc[0]!r} twice, with different numbers")
    return described
