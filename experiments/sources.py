"""Where a campaign comes from: a built-in name, a file or a dict."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labtrio.arbitration.arbiter import arbitrate
from labtrio.arbitration.ranges import range_advice, ruled_factors
from labtrio.domain.bench.mixtures import refuse_overfull
from labtrio.domain.space import Space
from labtrio.experiments.attachments import attached, named_files
from labtrio.experiments.lessons import settled
from labtrio.experiments.notebook import Notebook
from labtrio.experiments.rulebook import approved
from labtrio.experiments.sheets.history import read_history
from labtrio.formats.table import as_table
from labtrio.formats.toml_file import read_toml, shipped_or_own
from labtrio.schema.attachments import Attachments
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.lab import stream
from labtrio.schema.messages import Brief
from labtrio.schema.spec import Spec
from labtrio.simulators.registry import CAMPAIGNS, load_lab
from labtrio.skills import load_skill

NO_LAB = "this campaign names no lab; for a real one use ask and tell, or `labtrio next` and `record`"
Source = Spec | Mapping[str, Any] | str | os.PathLike[str]


def load_spec(source: Source) -> tuple[Spec, Path]:
    """The campaign, and the folder that its paths start from."""
    if isinstance(source, Spec):
        return source, Path.cwd()
    if isinstance(source, Mapping):
        plain = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in source.items()}
        return validated(Spec, plain), Path.cwd()
    if not isinstance(source, str | os.PathLike):
        raise LabtrioError(
            f"a campaign should be a dict, a file's path or a built-in name, not {type(source).__name__}"
        )
    path = shipped_or_own("campaign", source, CAMPAIGNS)
    return read_toml(path, Spec), path.resolve().parent


def runnable(source: Source) -> None:
    """Refuse a campaign whose lab cannot start, before a folder is given over to it."""
    spec, folder = load_spec(source)
    if not spec.lab:
        raise LabtrioError(NO_LAB)
    load_lab(spec.lab, folder)


def refuse_impossible(spec: Spec, attachments: Attachments) -> None:
    """Raise if the limits leave nothing to run, a well would overfill, or there is no such planner."""
    factors = ruled_factors(spec, arbitrate(range_advice(spec)))
    space = Space(factors, (*spec.constraints, *attachments.constraints))
    space.sample(1, stream(0, "possible"))
    refuse_overfull(spec, space)
    load_skill(spec.planner)


def without_folders(spec: Spec) -> Spec:
    """The campaign as the journal holds it."""
    single = ("lab", "history", "notebook", "candidates")
    names = {key: Path(path).name for key in single if (path := getattr(spec, key))}
    lists = {key: tuple(Path(each).name for each in getattr(spec, key)) for key in ("rules", "related")}
    factors = {
        name: each.but(descriptors=Path(each.descriptors).name) if isinstance(each.descriptors, str) else each
        for name, each in spec.factors.items()
    }
    return spec.but(**names, **lists, factors=factors)


def brief(spec: Spec, folder: Path, seed: int) -> Brief:
    runs, readings = read_history(as_table(folder / spec.history), spec) if spec.history else ((), ())
    plain, attachments = without_folders(spec), attached(spec, named_files(spec, folder))
    refuse_impossible(plain, attachments)
    taken = {
        "rules": approved(spec.rules, folder),
        "settled": settled(Notebook(folder / spec.notebook), plain) if spec.notebook else (),
        "attachments": attachments,
    }
    return validated(Brief, {"spec": plain, "seed": seed, "runs": runs, "readings": readings} | taken)


def refuse_another_campaign(held: Brief, wanted: Brief, source_folder: Path, directory: Path) -> None:
    """A campaign goes on with the rules and notebook that it began with, though they may have moved on.

    So it does with a built-in campaign's file, which a later release may improve.
    """
    built_in = source_folder == CAMPAIGNS.resolve()
    keys = ("name", "lab") if built_in else Spec.model_fields
    if changed := [key for key in keys if getattr(held.spec, key) != getattr(wanted.spec, key)]:
        difference = f"a different campaign, {held.spec.name!r}, with other {', '.join(changed)}"
    elif held.seed != wanted.seed:
        difference = f"this campaign with seed {held.seed}, not {wanted.seed}"
    elif not built_in and _earlier_results(held) != _earlier_results(wanted):
        difference = "this campaign with other earlier runs"
    elif held.attachments != wanted.attachments:
        difference = "this campaign with other candidates, descriptors or related runs"
    else:
        return
    raise LabtrioError(f"{directory} holds {difference}; choose another folder")


def _earlier_results(first: Brief) -> object:
    return first.runs, [(each.values, each.status, each.nuisance, each.note) for each in first.readings]
