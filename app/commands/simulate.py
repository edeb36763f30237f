"""`labtrio simulate`."""

from pathlib import Path

import click

from labtrio.commands._campaigns import folder_argument
from labtrio.commands._shared import emit, json_option, overwrite_option


@click.command("simulate")
@folder_argument
@click.argument("export", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--plate", type=int, help="Which of the pending plates.  [default: the first]")
@overwrite_option
@json_option
def command(folder: Path, export: Path, plate: int | None, overwrite: bool, as_json: bool) -> None:
    """Have the campaign's simulator write the instrument's EXPORT of a pending plate."""
    from labtrio.experiments.real_lab import open_folder
    from labtrio.experiments.rehearsal import simulate_export

    result = simulate_export(open_folder(folder), export, plate, overwrite)
    emit(result, as_json, result.page)
