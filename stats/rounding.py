"""Rounding to significant digits, so that the last bits of a sum never show in a result."""


def rounded(value: float, digits: int = 9) -> float:
    return float(f"{value:.{digits}g}")


def rough(value: float, digits: int = 4) -> float:
    """For a figure that people read."""
    return rounded(value, digits)
