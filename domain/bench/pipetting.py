"""Every transfer that fills a load: weaker stocks, a master mix, a mix for each recipe, and the wells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from labtrio.domain.bench.layout import Settings, settings_of
from labtrio.domain.bench.mixtures import MADE_WITH_DILUENT, microlitres, recipe, smallest
from labtrio.schema.base import Frozen, Level
from labtrio.schema.bench import MAKE_UP
from labtrio.schema.errors import LabtrioError
from labtrio.schema.plates import Load, Place
from labtrio.schema.spec import Spec

MASTER_MIX = "master mix"
_DILUTIONS = (10, 100, 1000, 2, 5, 20, 50, 200, 500)  # powers of ten first, so that there are few tubes
_DUST = 1e-9

Stage = Literal["dilution", "master mix", "mix", "well", "last"]


class Transfer(Frozen):
    """`destination` is a tube, or else a plate or load with the `position` in it and what that `holds`."""

    load: int
    stage: Stage
    source: str
    destination: str
    position: str = ""
    holds: str = ""
    amount: float


def measured(amount: float) -> float:
    """To four digits, which is more than a pipette or a balance keeps."""
    return float(f"{amount:.4g}")


@dataclass
class _Tube:
    """One recipe, with its amounts for a single well. `scale` is how many wells' worth is mixed."""

    label: str
    settings: Mapping[str, Level]
    amounts: dict[str, float]
    places: list[Place] = field(default_factory=list)
    scale: float = 1.0
    is_mixed: bool = False
    diluted: dict[str, int] = field(default_factory=dict)


class Pipetting:
    """`transfers` are in the order of work. `cautions` say what was too small to measure out."""

    def __init__(self, spec: Spec, load: Load, settings: Settings) -> None:
        self.spec, self.bench, self.load = spec, spec.bench, load
        self.least = smallest(spec.bench)
        self.cautions: list[str] = []
        self.transfers: list[Transfer] = []
        if not self.bench.amount_columns:
            return
        self.last = {*self.bench.last, *(place.replaces for place in load.places if place.replaces)}
        self.tubes = self._tubes(settings)
        self.master_scale = sum(tube.scale for tube in self.tubes) * (1 + self.bench.overage)
        self.common = self._common()
        self._weaken_stocks()
        self.master = self._master_mix()
        mixing = [*self._into_master_mix(), *self._into_mixes(), *self._into_wells()]
        self.transfers = [*self._dilutions(mixing), *mixing]
        self._caution_on_diluent()

    def _tubes(self, settings: Settings) -> list[_Tube]:
        tubes: dict[str, _Tube] = {}
        for place in self.load.places:
            label = place.control if place.run is None else f"run {place.run}"
            if label not in tubes:
                own = settings_of(place, settings)
                tubes[label] = _Tube(label, own, recipe(self.spec, own, label))
            tubes[label].places.append(place)
        for tube in tubes.values():
            tube.is_mixed = len(tube.places) > 1 or bool(self.load.strips)
            tube.scale = len(tube.places) * (1 + self.bench.overage * tube.is_mixed)
        return list(tubes.values())

    def _common(self) -> list[str]:
        """What every tube has alike. Solids and resins are not mixed ahead, as they may react or settle."""
        first = self.tubes[0]
        if len(self.tubes) == 1 or not (microlitres(self.bench) or self.load.size):
            return []
        return [
            name
            for name, amount in first.amounts.items()
            if amount and name not in (MAKE_UP, *self.last)
            if len({(tube.amounts[name], self._source(tube, name)) for tube in self.tubes}) == 1
        ]

    def _source(self, tube: _Tube, name: str, place: Place | None = None) -> str:
        """A reagent that is named after a factor comes from the tube of that factor's level."""
        if name == MAKE_UP or (place and place.replaces == name and place.kind in MADE_WITH_DILUENT):
            return self.bench.diluent
        source = f"{name} stock" if name in self.bench.stocks else name
        if place and place.replaces == name:
            source = place.label
        elif name in self.bench.reagents and name in tube.settings:
            source = f"{name} {tube.settings[name]}"
        return f"{source} 1 in {tube.diluted[name]}" if name in tube.diluted else source

    def _weaken_stocks(self) -> None:
        """An amount that is too small to pipette becomes a larger one of a diluted stock."""
        for name in self.common:
            self._weaken(self.tubes, name, self.master_scale)
        for tube in self.tubes:
            for name in [each for each in tube.amounts if each not in (MAKE_UP, *self.common)]:
                self._weaken([tube], name, 1.0 if name in self.last else tube.scale)

    def _weaken(self, tubes: list[_Tube], name: str, scale: float) -> None:
        amount, room = tubes[0].amounts[name], min(tube.amounts[MAKE_UP] for tube in tubes)
        if not _DUST < amount * scale < self.least - _DUST:
            return
        enough = (times for times in _DILUTIONS if times * amount * scale >= self.least - _DUST)
        if not (times := next((each for each in enough if (each - 1) * amount <= room + _DUST), None)):
            unit = self.bench.unit
            raise LabtrioError(
                f"{tubes[0].label} takes {amount * scale:.2g} {unit} of {name}, under bench.smallest = "
                f"{self.least:g} {unit}, and no dilution of it fits; use a larger amount or other stocks"
            )
        for tube in tubes:
            tube.amounts[name] = times * amount
            tube.amounts[MAKE_UP] -= (times - 1) * amount
            tube.diluted[name] = times * tube.diluted.get(name, 1)

    def _master_mix(self) -> dict[str, float]:
        """One well's share. It takes all the diluent that leaves each tube enough to pipette, or none."""
        if not self.common:
            return {}
        diluent = min(tube.amounts[MAKE_UP] for tube in self.tubes)
        if any(_DUST < (tube.amounts[MAKE_UP] - diluent) * tube.scale < self.least for tube in self.tubes):
            diluent = min(tube.amounts[MAKE_UP] - self.least / tube.scale for tube in self.tubes)
        share = {name: self.tubes[0].amounts[name] for name in self.common}
        if diluent * self.master_scale >= max(self.least, _DUST):
            share = {MAKE_UP: diluent} | share
        if len(share) > 1 and sum(share.values()) * min(tube.scale for tube in self.tubes) >= self.least:
            return share
        for name in self.common:  # each tube takes its own after all, in smaller amounts
            for tube in self.tubes:
                self._weaken([tube], name, tube.scale)
        return {}

    def _parts(self, tube: _Tube) -> list[tuple[str, float]]:
        """The sources of one well's worth of a tube's mix: the diluent first, as it is the safest start."""
        parts = [(self.bench.diluent, tube.amounts[MAKE_UP] - self.master.get(MAKE_UP, 0))]
        parts += [(MASTER_MIX, sum(self.master.values()))]
        others = (name for name in tube.amounts if name not in (MAKE_UP, *self.master, *self.last))
        parts += [(self._source(tube, name), tube.amounts[name]) for name in others]
        return [(source, amount) for source, amount in parts if amount > _DUST]

    def _transfer(self, stage: Stage, source: str, destination: str | Place, amount: float) -> Transfer:
        made = Transfer(
            load=self.load.number, stage=stage, source=source, destination="", amount=measured(amount)
        )
        if isinstance(destination, str):
            return made.but(destination=destination)
        return made.but(destination=self.load.name, position=destination.position, holds=destination.label)

    def _into_master_mix(self) -> Iterator[Transfer]:
        for name, amount in self.master.items():
            source = self._source(self.tubes[0], name)
            yield self._transfer("master mix", source, MASTER_MIX, amount * self.master_scale)

    def _into_mixes(self) -> Iterator[Transfer]:
        for tube in self.tubes:
            for source, amount in self._parts(tube) if tube.is_mixed else ():
                yield self._transfer("mix", source, f"{tube.label} mix", amount * tube.scale)

    def _into_wells(self) -> Iterator[Transfer]:
        for tube in self.tubes:
            parts = self._parts(tube)
            if tube.is_mixed and parts:
                parts = [(f"{tube.label} mix", sum(amount for _, amount in parts))]
            for place in tube.places:
                yield from (self._transfer("well", source, place, amount) for source, amount in parts)
        # Controls without template are closed before any template is opened.
        filled = [(tube, place) for tube in self.tubes for place in tube.places]
        filled.sort(key=lambda each: each[1].kind not in MADE_WITH_DILUENT)
        for name in (each for each in self.tubes[0].amounts if each in self.last):
            for tube, place in filled:
                if amount := tube.amounts[name]:
                    yield self._transfer("last", self._source(tube, name, place), place, amount)

    def _dilutions(self, mixing: list[Transfer]) -> Iterator[Transfer]:
        """Enough of each weaker stock for all that is drawn from it, and for a drop that can be measured."""
        drawn: dict[str, float] = defaultdict(float)
        for transfer in mixing:
            drawn[transfer.source] += transfer.amount
        weakened = {
            self._source(tube, name, place): times
            for tube in self.tubes
            for name, times in tube.diluted.items()
            for place in tube.places
        }
        for source, times in weakened.items():
            if source == self.bench.diluent:
                continue
            stock = source.rpartition(" 1 in ")[0]
            drop = max(drawn[source] * (1 + self.bench.overage) / times, 2 * self.least)
            self.cautions.append(
                f"Some amounts of {stock} are under {self.least:g} {self.bench.unit}, too little to measure "
                f"out, so {self.load.name} takes it diluted 1 in {times}."
            )
            yield self._transfer("dilution", self.bench.diluent, source, drop * (times - 1))
            yield self._transfer("dilution", stock, source, drop)

    def _caution_on_diluent(self) -> None:
        """Diluent cannot be diluted, and so little of it hardly changes a strength."""
        for each in self.transfers:
            if each.amount < measured(self.least):
                self.cautions.append(
                    f"{each.amount:g} {self.bench.unit} of {each.source} for "
                    f"{each.position or each.destination} is too little to measure out exactly."
                )
