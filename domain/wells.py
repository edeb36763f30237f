"""Wells such as B7."""

import re


def well_of(label: str) -> tuple[int, int] | None:
    """The row and the column, each counted from 1, or None if the label is no well."""
    match = re.fullmatch(r"([A-Pa-p])0?(\d\d?)", label)
    return (ord(match[1].upper()) - ord("A") + 1, int(match[2])) if match else None
