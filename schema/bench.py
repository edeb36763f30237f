"""The `[bench]` table of a campaign file."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from labtrio.schema.base import Typed
from labtrio.schema.errors import unknown

if TYPE_CHECKING:
    from labtrio.schema.spec import Spec


class Bench(Typed):
    """What turns settings into a work order. `stocks` are strengths, in their factors' own units."""

    amount: float | None = Field(None, gt=0)
    unit: str = ""
    stocks: dict[str, Annotated[float, Field(gt=0)]] = {}
    positions: tuple[str, ...] | Literal[96, 384] = ()

    def check_against(self, spec: "Spec") -> None:
        settings = [*spec.factors, *spec.fixed]
        for name in self.stocks:
            if name not in settings:
                raise ValueError(f"bench.stocks: {unknown('factor', name, settings)}")
        count = self.positions if isinstance(self.positions, int) else len(self.positions)
        if 0 < count < spec.batch:
            raise ValueError(f"bench.positions has {count} places, and needs at least batch = {spec.batch}")
