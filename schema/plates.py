"""Plates and oven loads as they were laid out, and plates as they were read."""

from labtrio.schema.base import Frozen, Interval, Level
from labtrio.schema.bench import ControlKind
from labtrio.schema.findings import Finding


class Place(Frozen):
    """One well, or one place in an oven. A control has a `run` only if it is made from that run's mix."""

    position: str = ""
    run: int | None = None
    reading: int = 1  # which of the replicates it is
    control: str = ""
    kind: ControlKind | None = None
    quantity: float | None = None  # of a standard
    replaces: str | None = None
    settings: dict[str, Level] = {}  # of a control that belongs to no run

    @property
    def label(self) -> str:
        """The same for all replicates."""
        if not self.control:
            return f"run {self.run}"
        if self.run is not None:
            return f"{self.control} of run {self.run}"
        return self.control if self.quantity is None else f"{self.control} {self.quantity:.12g}"


class Load(Frozen):
    """What goes through the instrument together. Loads are numbered through the whole campaign.

    `size` is a plate's number of wells. `zones` has a gradient's setting for each row or column in use.
    `strips` are for a multichannel pipette: for each strip of tubes and each time that it is dispensed,
    the well under each tip.
    """

    number: int
    block: int
    size: int | None = None
    places: tuple[Place, ...]
    shared: dict[str, Level] = {}
    zones: dict[str, dict[str, Level]] = {}  # by the factor
    strips: tuple[tuple[tuple[str, ...], ...], ...] = ()

    @property
    def name(self) -> str:
        return f"{'plate' if self.size else 'load'} {self.number}"

    @property
    def runs(self) -> list[int]:
        return list(dict.fromkeys(each.run for each in self.places if each.run is not None))


class StandardCurve(Frozen):
    """Cq against the logarithm of the quantity. `efficiency` is in percent, and 100 is a doubling."""

    slope: float
    intercept: float
    r_squared: float
    efficiency: Interval
    wells: int
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"The standard curve has slope {self.slope:.3f}, R² {self.r_squared:.4f} and efficiency "
            f"{self.efficiency.spelt('%')}, from {self.wells} wells of {self.low:g} to {self.high:g}."
        )


class PlateResult(Frozen):
    """One response on one plate, controls included.

    `signals` are by well, less any blank, and None where a well never amplified. `residuals` are what
    the wells' contents leave unexplained. `source` is a digest of the instrument's readings, by which
    the same export is known again; it is empty for typed results.
    """

    plate: int | str
    response: str
    signals: dict[str, float | None]
    residuals: dict[str, float] = {}
    curve: StandardCurve | None = None
    z_prime: float | None = None
    findings: tuple[Finding, ...] = ()
    checked: tuple[str, ...] = ()  # a sentence for each check that passed or could not be made
    source: str = ""
