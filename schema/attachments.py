"""What the files that a campaign names held when they were read."""

from collections.abc import Mapping

from labtrio.schema.base import Frozen
from labtrio.schema.constraints import Constraint, Listed
from labtrio.schema.factors import Factor
from labtrio.schema.packed import PackedTable
from labtrio.schema.words import counted


class Attachments(Frozen):
    """`descriptors` are by factor."""

    candidates: PackedTable | None = None
    related: tuple[PackedTable, ...] = ()
    descriptors: dict[str, PackedTable] = {}

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return (Listed.model_construct(candidates=self.candidates),) if self.candidates else ()

    def described(self, factors: Mapping[str, Factor]) -> dict[str, Factor]:
        """These factors, each with its descriptors in place of their file's name."""
        tables = self.descriptors
        return {
            name: each.but(descriptors=tables[name]) if name in tables else each
            for name, each in factors.items()
        }

    def __str__(self) -> str:
        said = [f"Each run has to be {each}." for each in self.constraints]
        said += [
            f"{each.name} has {counted(len(each), 'run')} of a related process." for each in self.related
        ]
        said += [f"{each.name} describes the levels of {name}." for name, each in self.descriptors.items()]
        return " ".join(said)
