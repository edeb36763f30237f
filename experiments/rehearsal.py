"""A simulator in place of the instrument, to try a plate campaign before any reagent is spent."""

from pathlib import Path

import pandas as pd

from labtrio.experiments.campaign import Campaign
from labtrio.experiments.places import place
from labtrio.formats.page import Page
from labtrio.formats.saving import save_files
from labtrio.schema.base import Frozen
from labtrio.schema.errors import LabtrioError, described
from labtrio.schema.lab import WELL_COLUMNS, Batch
from labtrio.schema.words import listed
from labtrio.simulators.registry import load_lab


class Rehearsal(Frozen):
    plate: int
    export: str

    def page(self) -> Page:
        return Page(f"Wrote a simulated export of plate {self.plate} to {self.export}.", [])


def simulate_export(
    campaign: Campaign, out: Path, plate: int | None = None, overwrite: bool = False
) -> Rehearsal:
    """The campaign's `lab` reads a pending plate, by default the first. Nothing goes on record."""
    state = campaign.record.state
    if not state.spec.lab:
        raise LabtrioError('this campaign names no lab to simulate it; add one, as in lab = "pcr"')
    lab = load_lab(state.spec.lab, place(campaign.directory, campaign.record.about("lab folder")))
    if not callable(export := getattr(lab, "export", None)):
        raise LabtrioError(
            f"lab {state.spec.lab!r} has no method export(wells, batch), so it reads no plates"
        )
    waiting = {load.number: load for load in state.loads_of(state.pending) if load.size}
    if not waiting:
        raise LabtrioError(
            "no plate is pending; `labtrio next` lays one out, where [bench] has positions = 96"
        )
    if not (load := waiting.get(plate or min(waiting))):
        raise LabtrioError(f"plate {plate} is not pending; choose from {listed(waiting)}")
    rows = []
    for each in load.places:
        about = (load.number, load.size, each.position, each.label, each.kind, each.quantity)
        settings = each.settings if each.run is None else state.runs[each.run].settings
        rows.append(dict(zip(WELL_COLUMNS, about, strict=True)) | state.spec.fixed | settings)
    try:
        content = export(pd.DataFrame(rows), Batch(state.seed, load.block))
        content = content if isinstance(content, bytes) else content.encode()
    except LabtrioError:
        raise
    except Exception as error:  # a user's code can raise anything
        raise LabtrioError(f"lab {state.spec.lab!r} failed on {load.name}: {described(error)}") from error
    save_files({out: content}, overwrite)
    return Rehearsal(plate=load.number, export=str(out))
