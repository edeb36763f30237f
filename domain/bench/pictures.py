"""A plate's readings, and what is odd about them, drawn on the plate."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from labtrio.formats.page import Block, Bullets, Picture, Text
from labtrio.formats.plate_map import Mark, plate_svg, shade
from labtrio.formats.wells import plate_size, wells_of
from labtrio.schema.bench import PLATES
from labtrio.schema.plates import PlateResult

_DEEPEST_SHARE = (
    0.95  # of the wells lie within the colours' range, so that one wild well leaves the rest visible
)


def plate_blocks(
    result: PlateResult, name: str, size: int | None, controls: Sequence[str]
) -> Iterator[Block]:
    """The findings and checks, the readings on the plate, and the residuals if they show a pattern."""
    yield from (Text(f"{each.message} {each.fix}", each.severity) for each in result.findings)
    if result.checked:
        yield Bullets(result.checked)
    if not size or not wells_of(result.signals):
        return
    yield _signal_map(name, result, size, controls)
    if any("pattern" in each.evidence for each in result.findings):
        yield residual_map(f"{name}-residuals", result.residuals, size)


def _signal_map(name: str, result: PlateResult, size: int, controls: Sequence[str]) -> Picture:
    samples = (value for well, value in result.signals.items() if well not in controls)
    numbers = [value for value in samples if value is not None] or [0.0]
    low, high = np.quantile(numbers, [1 - _DEEPEST_SHARE, _DEEPEST_SHARE])
    marks = {}
    for well, (label, value) in zip(wells_of(result.signals), result.signals.items(), strict=True):
        share = 0 if value is None else np.clip((value - low) / (high - low or 1), 0, 1)
        marks[well] = Mark("none" if value is None else _short(value), shade(-share), label in controls)
    caption = f"The readings for {result.response}, less any blank. Darker is higher."
    caption += " Controls have a heavy outline." if controls else ""
    return Picture(name, plate_svg(PLATES[size], marks), caption)


def residual_map(name: str, residuals: Mapping[str, float], size: int | None = None) -> Picture:
    wells = wells_of(residuals)
    reach = float(np.quantile(np.abs(list(residuals.values())), _DEEPEST_SHARE)) or 1.0
    marks = {
        well: Mark(_short(float(f"{value:.2g}")), shade(value / reach))
        for well, value in zip(wells, residuals.values(), strict=True)
    }
    caption = "How far each well reads above (red) or below (blue) what its contents lead one to expect."
    return Picture(name, plate_svg(PLATES[size or plate_size(wells)], marks), caption)


def _short(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"
