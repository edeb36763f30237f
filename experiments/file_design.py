"""A design for a campaign file, inside its safety limits, budget and batch size, and on its plates."""

from pathlib import Path
from typing import Any, cast

from labtrio.agents.batches import in_batches
from labtrio.arbitration.arbiter import arbitrate
from labtrio.arbitration.ranges import range_advice, ruled_factors
from labtrio.experiments.attachments import attached, named_files
from labtrio.experiments.bench_files import BenchFiles
from labtrio.formats.table import Table, to_records
from labtrio.schema.base import validated
from labtrio.schema.bench import CONTROL, CONTROL_KIND
from labtrio.schema.errors import LabtrioError
from labtrio.schema.runs import Run
from labtrio.schema.spec import Spec
from labtrio.skills import load_skill, power, protocol
from labtrio.skills.design import Input, Output
from labtrio.skills.protocol.tables import run_sheet


def design_for(spec: Spec, folder: Path, options: dict[str, Any]) -> Output:
    """Paths start from `folder`. `options` are the skill's inputs, and overrule the file's `[design]`."""
    factors = ruled_factors(spec, arbitrate(range_advice(spec)))
    stated = spec.design.model_dump(exclude_unset=True) if spec.design and "existing" not in options else {}
    plain = spec.but(
        related=(), factors={name: each.but(descriptors=None) for name, each in spec.factors.items()}
    )
    listed = attached(plain, named_files(plain, folder)).constraints
    inputs = {"factors": factors, "constraints": (*spec.constraints, *listed)} | stated | options
    design = _in_batches(inputs, spec)
    if len(design.table) > spec.budget and "runs" not in inputs:
        try:
            design = _in_batches(inputs | {"runs": spec.budget}, spec)
        except LabtrioError as error:
            raise LabtrioError(f"with budget = {spec.budget}, {error}") from None
    notes = [f"{limit.factor} stays within its safety limit: {limit.reason}." for limit in spec.safety]
    if len(design.table) > spec.budget:
        notes.append(f"These {len(design.table)} runs are more than the budget of {spec.budget}.")
    return design.but(notes=design.notes + notes)


def _in_batches(inputs: dict[str, Any], spec: Spec) -> Output:
    request, design = validated(Input, inputs), load_skill("design").execute
    batch = spec.batch if "batch" in spec.model_fields_set else 0
    if spec.bench.places and not spec.bench.shared:
        batch = batch or spec.bench.runs_a_load  # each plate is a block
    return (
        in_batches(design, request, batch)
        if batch and "blocks" not in inputs
        else cast("Output", design(request))
    )


class BenchDesign(Output):
    """`wells` has a row for each replicate and control, with its place and amounts."""

    wells: Table
    sheet: str | None = None
    work_order: str | None = None
    transfers: str | None = None


def for_the_bench(spec: Spec, design: Output, seed: int, out: Path | None, overwrite: bool) -> BenchDesign:
    """Lay the design out as the file's `[bench]` says, and with `out` write the files for the bench."""
    rows = to_records(design.table)
    runs = tuple(
        Run(run=row["run"], block=row.get("block", 1), settings={name: row[name] for name in spec.factors})
        for row in rows
    )
    own = {row["run"]: {k: v for k, v in row.items() if k not in ("run", *spec.factors)} for row in rows}
    order = protocol.run(protocol.Input(campaign=spec, runs=runs, seed=seed))
    place = "well" if order.loads[0].size else "position" if spec.bench.needs_layout else None
    table = run_sheet(spec, order, own, place)
    if spec.bench.controls:
        kinds = [each.kind for load in order.loads for each in load.places]
        table.insert(list(table).index(CONTROL) + 1, CONTROL_KIND, kinds)
    notes = [*design.notes, *order.cautions]
    if spec.bench.replicates > 1:
        notes.append("A run's replicates count as one, so `run` is the unit of the analysis.")
    result = BenchDesign(**dict(design) | {"notes": notes}, wells=table)
    if not out:
        return result
    files = BenchFiles(spec, order, table, out)
    files.write_sheet(overwrite)
    files.write_the_rest(spec.name, overwrite=overwrite)
    transfers = files.transfers and str(files.transfers)
    written = f"Print {files.printed}." + (f" {transfers} is for a liquid handler." if transfers else "")
    return result.but(
        sheet=str(out), work_order=str(files.printed), transfers=transfers, notes=[*notes, written]
    )


def power_for(spec: Spec, design: Output) -> power.Output:
    """The design's power for the main response, by its `smallest_effect` and `noise_sd`.

    Without both, there is no power, and the detectable effects say what the runs can do.
    """
    response = spec.responses[spec.primary]
    inputs = {
        "table": design.table,
        "factors": list(spec.factors),
        "categorical": [name for name, factor in spec.factors.items() if factor.categorical],
        "constraints": spec.constraints,
        "model": design.model,
        "effect": response.smallest_effect if response.noise_sd else None,
        "sd": response.noise_sd,
    }
    return cast("power.Output", load_skill("power").execute(inputs))
