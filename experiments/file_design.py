"""A design for a campaign file, inside its safety limits, budget and batch size."""

from pathlib import Path
from typing import Any, cast

from labtrio.agents.batches import in_batches
from labtrio.arbitration.arbiter import arbitrate
from labtrio.arbitration.ranges import range_advice, ruled_factors
from labtrio.experiments.attachments import attached, named_files
from labtrio.schema.base import validated
from labtrio.schema.errors import LabtrioError
from labtrio.schema.spec import Spec
from labtrio.skills import load_skill
from labtrio.skills.design import Input, Output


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
    as_given = "blocks" in inputs or "batch" not in spec.model_fields_set
    return cast("Output", design(request)) if as_given else in_batches(design, request, spec.batch)
