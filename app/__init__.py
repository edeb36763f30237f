"""labtrio: a researcher, a critic and an executor that plan, check and analyse experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labtrio.schema.errors import LabtrioError

if TYPE_CHECKING:
    from labtrio.experiments.arena.chat import autogen_entrant
    from labtrio.experiments.arena.episode import Episode
    from labtrio.experiments.arena.tournament import run_arena
    from labtrio.experiments.campaign import Campaign
    from labtrio.experiments.conformance import check_lab, check_planner, check_policy, check_skill
    from labtrio.experiments.library.exporting import function_schemas
    from labtrio.experiments.library.tools import autogen_tools
    from labtrio.experiments.workflows.engine import run_workflow
    from labtrio.formats.plates import read_plate
    from labtrio.formats.reading import read_table
    from labtrio.functions import allocate, analyze, assay, design, power, review, sample_size
    from labtrio.schema.lab import Batch, Lab, LabResult
    from labtrio.skills import load_skill

__all__ = [
    "Batch",
    "Campaign",
    "Episode",
    "Lab",
    "LabResult",
    "LabtrioError",
    "allocate",
    "analyze",
    "assay",
    "autogen_entrant",
    "autogen_tools",
    "check_lab",
    "check_planner",
    "check_policy",
    "check_skill",
    "design",
    "function_schemas",
    "load_skill",
    "power",
    "read_plate",
    "read_table",
    "review",
    "run_arena",
    "run_workflow",
    "sample_size",
]

# Names load on first use, so that `labtrio --help` does not wait for numpy.
_HOMES = {
    "experiments.arena.chat": ("autogen_entrant",),
    "experiments.arena.episode": ("Episode",),
    "experiments.arena.tournament": ("run_arena",),
    "experiments.campaign": ("Campaign",),
    "experiments.conformance": ("check_lab", "check_planner", "check_policy", "check_skill"),
    "experiments.library.exporting": ("function_schemas",),
    "experiments.library.tools": ("autogen_tools",),
    "experiments.workflows.engine": ("run_workflow",),
    "formats.plates": ("read_plate",),
    "formats.reading": ("read_table",),
    "functions": ("allocate", "analyze", "assay", "design", "power", "review", "sample_size"),
    "schema.lab": ("Batch", "Lab", "LabResult"),
    "skills": ("load_skill",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"labtrio.{module}"), name)
    raise AttributeError(f"module 'labtrio' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
