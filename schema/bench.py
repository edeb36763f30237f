"""The `[bench]` table of a campaign file: places, controls, mixtures, and how readings become responses."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from labtrio.schema.base import Level, Typed
from labtrio.schema.errors import unknown

if TYPE_CHECKING:
    from labtrio.schema.spec import Spec

PLATES = {96: (8, 12), 384: (16, 24)}
"""The rows and columns of each size of plate."""
MOST_WELLS = max(PLATES)
TEMPLATE = "template"  # the reagent that a no-template control or a standard replaces, unless told another
MAKE_UP = "make up with"
CONTROL, LOAD_COLUMNS = "control", ("plate", "oven load")  # of a run sheet
CONTROL_KIND = "control kind"  # of a design's sheet, which has no campaign to say it

ControlKind = Literal["no-template", "blank", "negative", "positive", "standard"]
Reduction = Literal["slope", "max", "area", "last"]
Axis = Literal["rows", "columns"]
Positive = Annotated[float, Field(gt=0)]


class Limits(Typed):
    min: float | None = None
    max: float | None = None


class Control(Typed):
    """Wells that every plate has besides its runs. They do not count against the budget."""

    kind: ControlKind
    wells: int | None = Field(None, gt=0, le=MOST_WELLS, description="By default, the bench's replicates.")
    each_run: bool = Field(False, description="Each run has this control, made from its own mix.")
    replaces: str | None = Field(None, description="The reagent or stock whose place the control takes.")
    settings: dict[str, Level] = Field({}, description="Any other factor is at the middle of its range.")
    quantities: tuple[Positive, ...] = Field((), max_length=24, description="Of a standard's dilutions.")
    limits: dict[str, Limits] = Field({}, description="By response, where the control's mean has to lie.")

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.kind == "standard" and len(set(self.quantities)) < max(len(self.quantities), 3):
            raise ValueError("a standard needs three or more different quantities, as in [1e5, 1e4, 1e3]")
        if self.quantities and self.kind != "standard":
            raise ValueError(f"quantities belong to kind = 'standard', not {self.kind!r}")
        if self.each_run and self.kind not in ("no-template", "blank"):
            raise ValueError(f"each_run belongs to a no-template control or a blank, not a {self.kind} one")
        if self.each_run and self.settings:
            raise ValueError("a control of each run has that run's settings; leave out settings")
        return self


class Gradient(Typed):
    """A factor that the instrument sets zone by zone across the plate."""

    factor: str
    along: Axis = Field(description="'rows' if the wells of a row share a setting.")
    zones: int | None = Field(None, ge=2, description="By default, each row or column is a zone.")


class Readout(Typed):
    """How an instrument's readings of a well become one number."""

    measure: str | None = Field(None, description="The read, dye or target, where the export has several.")
    reduce: Reduction | None = Field(None, description="For a kinetic read. Slopes and areas use minutes.")
    window: tuple[float, float] | None = Field(None, description="The first and last second that count.")
    scale: Literal["signal", "quantity", "percent"] = Field(
        "signal", description="'quantity' is by the standard curve; 'percent' is from negative to positive."
    )

    @model_validator(mode="after")
    def _window_runs_forward(self) -> Self:
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError(f"window = {list(self.window)} should be the first second, then the last")
        return self


class Bench(Typed):
    """What turns settings into a work order, and an instrument's export into results."""

    amount: float | None = Field(None, gt=0, description="Of each mixture, or in each well.")
    unit: str = ""
    stocks: dict[str, Positive] = Field({}, description="Each stock's strength, in its factor's unit.")
    reagents: dict[str, Positive] = Field({}, description="Amounts that are the same in every well.")
    diluent: str = Field("diluent", min_length=1)
    last: tuple[str, ...] = Field((), description="What stays out of the mixes and goes into each well last.")
    overage: float = Field(0.1, ge=0, le=2, description="The share that a mix has to spare.")
    smallest: float | None = Field(None, ge=0, description="The least that can be measured out.")
    capacity: float | None = Field(None, gt=0, description="The most that a well holds.")
    positions: tuple[str, ...] | Literal[96, 384] = ()
    replicates: int = Field(1, gt=0, le=MOST_WELLS, description="The wells of one run.")
    controls: dict[str, Control] = Field({}, max_length=24)
    shared: tuple[str, ...] = Field((), description="Factors that have one setting in a plate or oven load.")
    gradient: Gradient | None = None
    channels: Literal[8, 12, 16, 24] | None = Field(None, description="Of a multichannel pipette.")
    readings: dict[str, Readout] = Field({}, description="By response.")

    @property
    def plate(self) -> int | None:
        return self.positions if isinstance(self.positions, int) else None

    @property
    def places(self) -> int:
        """How many a load has; 0 if they are not limited."""
        return self.positions if isinstance(self.positions, int) else len(self.positions)

    @property
    def needs_layout(self) -> bool:
        return bool(self.positions or self.controls or self.shared or self.last or self.replicates > 1)

    @property
    def amount_columns(self) -> dict[str, str]:
        """The run sheet's column for each thing that a well holds."""
        if not (self.amount and (self.stocks or self.reagents)):
            return {}
        names = {name: f"{name} stock" for name in self.stocks} | {name: name for name in self.reagents}
        return {name: f"{head} {self.unit}".strip() for name, head in (names | {MAKE_UP: MAKE_UP}).items()}

    def wells_of(self, control: Control) -> int:
        """For each run, each of a standard's quantities, or else each plate."""
        wells = control.wells or (1 if control.each_run else self.replicates)
        # A multichannel pipette fills as many wells from one tube as from the next.
        return -(-wells // self.replicates) * self.replicates if self.channels else wells

    def replaced_by(self, control: Control) -> str | None:
        by_default = control.kind in ("no-template", "standard") and TEMPLATE in self.stocks | self.reagents
        return control.replaces or (TEMPLATE if by_default else None)

    @property
    def wells_a_run(self) -> int:
        """Its replicates, and its own controls."""
        return self.replicates + sum(self.wells_of(each) for each in self.controls.values() if each.each_run)

    @property
    def common_wells(self) -> int:
        """Those of the controls that a plate has once."""
        common = (each for each in self.controls.values() if not each.each_run)
        return sum(self.wells_of(each) * (len(each.quantities) or 1) for each in common)

    @property
    def runs_a_load(self) -> int:
        """How many runs fit beside the controls."""
        return max(self.places - self.common_wells, 0) // self.wells_a_run

    def check_against(self, spec: "Spec") -> None:
        """Raise a ValueError that names the key at fault."""
        self._check_mixture(spec)
        self._check_room(spec)
        self._check_shared(spec)
        self._check_plate(spec)
        for name, control in self.controls.items():
            self._check_control(f"bench.controls.{name}", control, spec)
        _known("bench.readings", "response", self.readings, spec.measured)
        kinds = {each.kind for each in self.controls.values()}
        needs = {"signal": set(), "quantity": {"standard"}, "percent": {"negative", "positive"}}
        for name, readout in self.readings.items():
            if lacking := sorted(needs[readout.scale] - kinds):
                raise ValueError(
                    f"bench.readings.{name}: scale = {readout.scale!r} needs a control of kind {lacking[0]!r}"
                )

    def _check_mixture(self, spec: "Spec") -> None:
        _known("bench.stocks", "factor", self.stocks, [*spec.factors, *spec.fixed])
        _known("bench.last", "reagent or stock", self.last, self.stocks | self.reagents)
        if self.reagents and not (self.amount and self.unit):
            raise ValueError("bench.reagents needs the amount in a well and its unit, as in amount = 20")
        for name in self.reagents.keys() & {*self.stocks, MAKE_UP, self.diluent}:
            raise ValueError(f"bench.reagents.{name}: choose another name; this is a stock or the diluent")

    def _check_room(self, spec: "Spec") -> None:
        has_twins = not isinstance(self.positions, int) and len(set(self.positions)) < self.places
        if (self.controls or self.replicates > 1) and has_twins:
            raise ValueError("bench.positions: replicates and controls are known by place, so name each once")
        needed = 1 if self.shared else spec.batch
        if not self.places or self.runs_a_load >= needed:
            return
        if self.runs_a_load == self.places:
            raise ValueError(f"bench.positions has {self.places} places, and needs at least batch = {needed}")
        raise ValueError(
            f"bench.positions has {self.places} places, which hold {self.runs_a_load} runs with their "
            f"replicates and controls; that is too few for batch = {spec.batch}"
        )

    def _check_shared(self, spec: "Spec") -> None:
        _known("bench.shared", "factor", self.shared, spec.factors)
        for name in self.shared:
            if not (spec.factors[name].hard_to_change or spec.factors[name].per_batch):
                raise ValueError(
                    f"bench.shared: each run would need a load of its own; give {name} "
                    "hard_to_change = true, or per_batch = the number of loads"
                )

    def _check_plate(self, spec: "Spec") -> None:
        if not (self.gradient or self.channels):
            return
        if not self.plate:
            raise ValueError(
                f"bench.{'gradient' if self.gradient else 'channels'} needs positions = 96 or 384"
            )
        lines = PLATES[self.plate][self.along == "columns"]
        if self.channels and lines not in (self.channels, 2 * self.channels):
            raise ValueError(
                f"bench.channels: the tips have to span the {lines} {self.along} of this plate"
                f"{' and its gradient' if self.gradient else ''}, which {self.channels} cannot"
            )
        if self.gradient:
            self._check_gradient(self.gradient, lines, spec)

    def _check_gradient(self, gradient: Gradient, lines: int, spec: "Spec") -> None:
        _known("bench.gradient.factor", "factor", [gradient.factor], spec.factors)
        factor, zones = spec.factors[gradient.factor], gradient.zones or lines
        if lines % zones:
            raise ValueError(f"bench.gradient: {lines} {gradient.along} do not make {zones} equal zones")
        caps = [len(factor.levels or ()), int(factor.per_batch)]
        if min(filter(None, caps), default=spec.batch) > zones:
            raise ValueError(
                f"bench.gradient has {zones} zones; give {gradient.factor} each zone's setting as its "
                f"levels, or per_batch = {zones} or less where the zones are set one by one"
            )
        if gradient.factor in self.shared:
            raise ValueError(f"bench.gradient: {gradient.factor} cannot also be shared by the whole plate")

    @property
    def along(self) -> Axis:
        """The lines that a gradient's zones are made of, and that a pipette's tips lie across."""
        if self.gradient:
            return self.gradient.along
        return "columns" if self.channels in (12, 24) else "rows"

    def _check_control(self, key: str, control: Control, spec: "Spec") -> None:
        _known(f"{key}.settings", "factor", control.settings, spec.factors)
        _known(f"{key}.limits", "response", control.limits, spec.measured)
        _known(
            f"{key}.replaces",
            "reagent or stock",
            filter(None, [control.replaces]),
            self.stocks | self.reagents,
        )
        if self.reagents and control.kind != "positive" and not self.replaced_by(control):
            raise ValueError(f"{key} would be mixed like any run; say which reagent it replaces")
        for name, value in control.settings.items():
            factor = spec.factors[name]
            if name in self.shared or factor.per_batch == 1:
                raise ValueError(f"{key}.settings.{name}: the whole plate shares this setting; leave it out")
            if why := factor.unsettable(value):
                raise ValueError(f"{key}.settings.{name}: {why}")


def _known(key: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = list(known)
    for name in names:
        if name not in choices:
            raise ValueError(f"{key}: {unknown(kind, name, choices)}")
