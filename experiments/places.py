"""Where a campaign's lab and notebook are, kept so that a copied or moved folder uses its own."""

import os
from pathlib import Path

from labtrio.experiments.campaign_file import FILE
from labtrio.experiments.record import Record
from labtrio.formats.toml_file import read_toml
from labtrio.schema.spec import Spec


def places(spec: Spec, source_folder: Path, directory: Path) -> dict[str, str]:
    """The journal's facts about them. The paths in `spec` start from `source_folder`."""
    written = {"lab folder": Path(spec.lab or "none").parent}
    if spec.notebook:
        written["notebook"] = Path(spec.notebook)
    return {key: _from(directory.resolve(), path, source_folder) for key, path in written.items()}


def place(directory: Path, fact: str | None) -> Path:
    return Path(os.path.normpath(directory.resolve() / (fact or "")))


def notebook_of(record: Record, directory: Path) -> Path:
    """Where the folder's own campaign file names the notebook, that is where it is."""
    name = record.state.spec.notebook
    written = read_toml(directory / FILE, Spec).notebook if (directory / FILE).is_file() else None
    if written and Path(written).name == name:
        return place(directory, written)
    return place(directory, record.about("notebook") or name)


def _from(directory: Path, written: Path, source_folder: Path) -> str:
    """A path stays absolute only where it was written so and leads out of the campaign's folder."""
    path = (source_folder / written).resolve()
    meant_as_absolute = written.is_absolute() and not path.is_relative_to(directory)
    if meant_as_absolute or path.drive != directory.drive:
        return str(path)
    return Path(os.path.relpath(path, directory)).as_posix()
