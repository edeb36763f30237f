"""Judges one response on one plate by its controls, and says what each well's result is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median, stdev

import numpy as np
from pydantic import JsonValue

from labtrio.domain.bench.signals import Signal
from labtrio.domain.bench.standards import FEWEST_QUANTITIES, quantity, standard_curve
from labtrio.domain.critic.plate_effects import FEWEST_DF, plate_effects
from labtrio.formats.wells import wells_of
from labtrio.schema.bench import ControlKind, Limits
from labtrio.schema.findings import Finding, Severity
from labtrio.schema.plates import Load, Place, PlateResult, StandardCurve
from labtrio.schema.words import counted, joined, listed
from labtrio.stats.matrix import Array
from labtrio.stats.rounding import rough, rounded

NTC_LEAD = 5.0  # cycles; what amplifies so much later is 3% of a well's product
GOOD_Z_PRIME = 0.5  # the usual bar for a screen (Zhang, Chung and Oldenburg 1999)
EFFICIENCY, GOOD_R_SQUARED = (90.0, 110.0), 0.98  # the usual bars for a qPCR standard curve
_STRAY_BLANK = 0.2  # of the samples' typical signal, by which one blank may differ from the others


def blanks_by_well(places: Sequence[Place]) -> dict[str, list[str]]:
    """The blanks that each well is corrected by: its run's own if it has any, or else the plate's."""
    blanks: dict[int | None, list[str]] = {}
    for place in places:
        if place.kind == "blank":
            blanks.setdefault(place.run, []).append(place.position)
    chosen = {place.position: blanks.get(place.run) or blanks.get(None) for place in places}
    return {well: wells for well, wells in chosen.items() if wells}


@dataclass
class Assay:
    """`signals` are by well. `judge` fills in the rest, and gives what goes on record.

    `coded` has each run's factors as a model's columns, where the layout is known to be a shuffled one.
    `results` are on the `scale`. `spoilt` says why a well's result must not be used.
    """

    load: Load
    response: str
    signals: Mapping[str, Signal]
    is_cq: bool
    scale: str = "signal"
    limits: Mapping[str, Limits] = field(default_factory=dict)  # by the control's name
    coded: Mapping[int, Array] = field(default_factory=dict)
    name: str = ""
    replicates: Mapping[str, str] = field(default_factory=dict)  # each well's set, if not by its label
    results: dict[str, Signal] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    spoilt: dict[str, str] = field(default_factory=dict)
    _findings: list[Finding] = field(default_factory=list)
    _checked: list[str] = field(default_factory=list)

    def judge(self) -> PlateResult:
        self.results = dict(self.signals)
        curve = z_prime = None
        if self.is_cq:
            self._judge_no_template()
            self._judge_positive()
            curve = self._standard_curve()
        else:
            self._judge_blanks()
            z_prime = self._z_prime()
        self._rescale(curve)
        self._judge_limits()
        residuals = self._look_for_patterns()
        return PlateResult(
            plate=self.name or self.load.number,
            response=self.response,
            signals={well: each.value for well, each in self.signals.items()},
            residuals=residuals,
            curve=curve,
            z_prime=z_prime,
            findings=tuple(sorted(self._findings, key=lambda each: "bwn".index(each.severity[0]))),
            checked=tuple(self._checked),
        )

    def _of_kind(self, *kinds: ControlKind | None) -> list[Place]:
        return [each for each in self.load.places if each.kind in kinds and each.position in self.signals]

    def _exact(self, places: Sequence[Place]) -> dict[str, float]:
        values = {place.position: self.signals[place.position].exact for place in places}
        return {well: value for well, value in values.items() if value is not None}

    def _found(self, code: str, severity: Severity, message: str, fix: str, **evidence: JsonValue) -> None:
        self._findings.append(
            Finding(
                code=code,
                severity=severity,
                columns=[self.response],
                message=message,
                fix=fix,
                evidence=evidence,
            )
        )

    def _spoil(self, places: Sequence[Place], reason: str) -> None:
        self.spoilt |= {place.position: reason for place in places}

    def _judge_no_template(self) -> None:
        """Whatever amplifies without template adds to the wells near it, whose own Cq is then later."""
        controls = self._of_kind("no-template", "blank")
        if not (amplified := self._exact(controls)):
            self._checked += [f"None of {counted(len(controls), 'no-template well')} amplified."] * bool(
                controls
            )
            return
        earliest: dict[int | None, float] = {}
        for place in (each for each in controls if each.position in amplified):
            earliest[place.run] = min(amplified[place.position], earliest.get(place.run, np.inf))
        near = []
        for place in self._of_kind(None):
            cq, ntc = (
                self.signals[place.position].exact,
                min(earliest.get(key, np.inf) for key in (place.run, None)),
            )
            if cq is not None and ntc - cq < NTC_LEAD:
                near.append(place)
                self.results[place.position] = Signal(cq, "above")
                self.notes[place.position] = f"NTC amplified at cycle {ntc:.0f}"
        self._found_amplified(amplified, near, is_common=None in earliest)

    def _found_amplified(self, amplified: dict[str, float], near: list[Place], is_common: bool) -> None:
        wells = listed(
            f"{well} (Cq {cq:.1f})" for well, cq in sorted(amplified.items(), key=lambda each: each[1])
        )
        sequel = (
            f"The Cq in {listed((each.position for each in near), 8)} is less than {NTC_LEAD:g} cycles "
            "earlier, so it counts only as a lower limit."
            if near
            else f"No sample is within {NTC_LEAD:g} cycles of it, so the results stand."
        )
        self._found(
            "ntc_amplified",
            ("blocker" if is_common else "warning") if near else ("warning" if is_common else "note"),
            f"A no-template control amplified in {wells}. {sequel}",
            "Look at its melt curve: a lower peak is primer dimer, and the product's own is contamination.",
            wells=[*amplified, *(each.position for each in near)],
        )

    def _judge_positive(self) -> None:
        """A well that did not amplify says nothing if the well that had to did not either."""
        controls = self._of_kind("positive")
        failed = [each.position for each in controls if self.signals[each.position].value is None]
        if not failed:
            self._checked += ["The positive control amplified in every well."] * bool(controls)
            return
        is_dead = len(failed) == len(controls)
        silent = [
            each for each in self._of_kind(None) if is_dead and self.signals[each.position].value is None
        ]
        self._spoil(silent, "it did not amplify, and nor did the positive control")
        sequel = f" So {counted(len(silent), 'well')} with no Cq cannot be believed." if silent else ""
        self._found(
            "control_failed",
            "blocker" if is_dead else "warning",
            f"The positive control did not amplify in {listed(failed)}.{sequel}",
            "Check the enzyme, the template and the programme.",
            wells=list(failed),
        )

    def _standard_curve(self) -> StandardCurve | None:
        if not (standards := [each for each in self._of_kind("standard") if each.quantity]):
            return None
        cq = self._exact(standards)
        used = [each for each in standards if each.position in cq]
        curve = standard_curve([each.quantity or 0 for each in used], list(cq.values()))
        fix = (
            "Make a fresh dilution series, and leave out dilutions that are inhibited or too thin to amplify."
        )
        if not curve:
            message = (
                f"There is no standard curve: it needs a Cq that falls over {FEWEST_QUANTITIES} quantities."
            )
            self._found("standard_curve", "blocker", message, fix)
            return None
        said = str(curve)
        if silent := [each.position for each in standards if each not in used]:
            said += f" It leaves out {listed(silent)}, which did not amplify."
        low, high = EFFICIENCY
        if low <= curve.efficiency.value <= high and curve.r_squared >= GOOD_R_SQUARED:
            self._checked.append(said)
        else:
            usual = f"A sound one has {low:g} to {high:g}% and R² of {GOOD_R_SQUARED} or more."
            self._found("standard_curve", "warning", f"{said} {usual}", fix)
        return curve

    def _judge_blanks(self) -> None:
        """One blank that is contaminated or was given sample shifts every well."""
        blanks = self._exact([each for each in self._of_kind("blank") if each.run is None])
        samples = self._exact(self._of_kind(None))
        if len(blanks) < 3 or not samples:
            return
        usual = median(blanks.values())
        gaps = {well: abs(value - usual) for well, value in blanks.items()}
        signal = float(np.quantile(np.abs(np.array(list(samples.values())) - usual), 0.75))
        if stray := [
            well for well, gap in gaps.items() if gap > max(_STRAY_BLANK * signal, 10 * median(gaps.values()))
        ]:
            message = (
                f"The blank in {listed(stray)} is far from the others, and shifts every corrected result."
            )
            self._found(
                "stray_blank", "warning", message, "Take that well out of the export.", wells=list(stray)
            )

    def _ends(self) -> tuple[list[float], list[float]] | None:
        """The negative and the positive control. Of several, those that lie furthest apart."""
        by_label: dict[tuple[bool, str], list[float]] = {}
        low = self._of_kind("negative") or [each for each in self._of_kind("blank") if each.run is None]
        for place in (*low, *self._of_kind("positive")):
            if (value := self.signals[place.position].exact) is not None:
                by_label.setdefault((place.kind == "positive", place.label), []).append(value)
        negative, positive = (
            [v for (is_high, _), v in by_label.items() if is_high == end] for end in (False, True)
        )
        pairs = [(first, second) for first in negative for second in positive]
        return max(pairs, key=lambda pair: abs(fmean(pair[0]) - fmean(pair[1])), default=None)

    def _z_prime(self) -> float | None:
        """One less the share of the controls' window that three SDs of each take up."""
        if not (ends := self._ends()) or min(map(len, ends)) < 2:
            return None
        negative, positive = ends
        window = abs(fmean(positive) - fmean(negative))
        z_prime = rough(1 - 3 * (stdev(positive) + stdev(negative)) / window) if window else None
        said = f"Z' is {z_prime:.2f}" if z_prime is not None else "The controls read alike"
        said += f", from {len(positive)} positive and {len(negative)} negative wells"
        if z_prime is not None and z_prime >= GOOD_Z_PRIME:
            self._checked.append(f"{said}.")
            return z_prime
        overlap = z_prime is None or z_prime < 0
        self._found(
            "z_prime",
            "blocker" if overlap else "warning",
            f"{said}; "
            + ("one well cannot tell them apart." if overlap else f"a good assay has {GOOD_Z_PRIME}."),
            "Widen the window between the controls, lessen their scatter, or use more replicates.",
            z_prime=z_prime,
        )
        return z_prime

    def _rescale(self, curve: StandardCurve | None) -> None:
        ends = self._ends() if self.scale == "percent" else None
        if self.scale == "quantity" and curve:
            self.results = {well: quantity(curve, each) for well, each in self.results.items()}
            self._note_extrapolation(curve)
        elif ends and (window := fmean(ends[1]) - fmean(ends[0])):
            self.results = {
                well: _percent(each, fmean(ends[0]), window) for well, each in self.results.items()
            }
        elif self.scale != "signal":
            self.results = {well: Signal(None) for well in self.results}
            self._spoil(self.load.places, f"the plate's controls give no {self.scale}")

    def _note_extrapolation(self, curve: StandardCurve) -> None:
        amounts = {each.position: self.results[each.position].exact for each in self._of_kind(None)}
        if beyond := [well for well, each in amounts.items() if each and not curve.low <= each <= curve.high]:
            message = f"The quantity in {listed(beyond, 8)} lies beyond the standards."
            self._found("beyond_standards", "note", message, "Widen the dilution series.", wells=list(beyond))

    def _judge_limits(self) -> None:
        for name, limits in self.limits.items():
            wells = [each.position for each in self.load.places if each.control == name]
            if not (read := [self.results[well] for well in wells if well in self.results]):
                self._checked.append(f"{name} was not read, so its limits were not checked.")
                continue
            mean = fmean(map(_extreme, read))
            low, high = (
                (-np.inf if limits.min is None else limits.min),
                (np.inf if limits.max is None else limits.max),
            )
            if low <= mean <= high:
                self._checked.append(f"{name} is within its limits.")
                continue
            span = joined(f"{word} {end:g}" for word, end in limits if end is not None)
            shown = f"{mean:.4g}" if np.isfinite(mean) else "out of range"
            said = f"{name} read {shown}, where its limits are {span}"
            self._spoil(self.load.places, said)
            self._found(
                "control_failed",
                "blocker",
                f"{said}, so the plate is set aside.",
                "Repeat it.",
                wells=list(wells),
            )

    def _look_for_patterns(self) -> dict[str, float]:
        values = self._exact(self._of_kind(None, "positive", "standard", "negative"))
        places = [each for each in self.load.places if each.position in values]
        labels, covariates = [self.replicates.get(each.position, each.label) for each in places], None
        if len(places) - len(set(labels)) < FEWEST_DF + 3 and self.coded:
            labels = [each.label if each.control else "" for each in places]
            zeros = np.zeros_like(next(iter(self.coded.values())))
            covariates = np.array([zeros if each.control else self.coded[each.run or 0] for each in places])
        wells = wells_of(each.position for each in places)
        if not (wells and self.load.size):
            return {}
        y, groups = (
            np.array([values[each.position] for each in places]),
            np.unique(labels, return_inverse=True)[1],
        )
        found = plate_effects(
            wells, self.load.size, y, groups, covariates, "Cq" if self.is_cq else self.response
        )
        self._findings += [each.but(columns=[self.response]) for each in found.findings]
        seen = {each.evidence["pattern"] for each in found.findings}
        if clear := [name for name in found.tested if name not in seen]:
            self._checked.append(f"There is no sign of {_any_of(clear)}.")
        if untested := [name for name in ("edge", "rows", "columns") if name not in found.tested]:
            self._checked.append(f"These wells cannot show {_any_of(untested)}.")
        return found.residuals


def _any_of(patterns: list[str]) -> str:
    axes = " or ".join(name[:-1] for name in patterns if name != "edge")
    return " or ".join(["an edge effect"] * ("edge" in patterns) + [f"a gradient by {axes}"] * bool(axes))


def _percent(signal: Signal, zero: float, window: float) -> Signal:
    value = None if signal.value is None else rounded(100 * (signal.value - zero) / window)
    if signal.side and window < 0:
        return Signal(value, "below" if signal.side == "above" else "above")
    return Signal(value, signal.side)


def _extreme(signal: Signal) -> float:
    """A result with no number lies at the end of the scale."""
    if signal.value is not None:
        return signal.value
    return np.inf if signal.side == "above" else -np.inf
