"""Numbers as people and instruments write them, with either decimal mark."""

import re
from dataclasses import dataclass

from labtrio.formats.reading.grid import LONGEST_VALUE

LARGEST_EXACT = 1e15
"""From here on a float would lose digits, as of a barcode."""

_PLAIN = str.maketrans("０１２３４５６７８９．，＋－％−–\u00a0\u202f\u2009’", "0123456789.,+-%--   '")
_SHAPE = re.compile(
    r"([-+]?) ?[$€£]? ?([\d.,][\d.,' ]*?)"
    r"(?:[eE]([-+]?\d{1,3})|\s*[x×] ?10\^([-+]?\d{1,3}))? ?[%€]?",
    re.ASCII,
)


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    """Digits with this decimal mark, in thousands or in India's lakhs, or not grouped at all."""
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    whole = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|{lakhs}|\d+"
    return re.compile(rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+")


_BY_MARK = {
    ".": (_pattern(".", ","), str.maketrans("", "", ",' ")),
    ",": (_pattern(",", "."), str.maketrans(",", ".", ".' ")),
}


@dataclass(frozen=True)
class Number:
    """What a cell means under each decimal mark that can read it."""

    readings: dict[str, float]

    @property
    def ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    def value(self, mark: str | None) -> float:
        return self.readings.get(mark or "", next(iter(self.readings.values())))


def number(text: str) -> Number | None:
    """A percent or currency sign is left off, and the number stays as written."""
    if len(text) > LONGEST_VALUE:
        return None
    text = text.translate(_PLAIN)
    if text[-1:] in ")-":  # an accountant's minus; on whole numbers these are more often labels
        text = re.sub(r"^\(([\d.,]+[.,]\d+)\)$|^([\d.,]+[.,]\d+)-$", r"-\1\2", text)
    if not (shape := _SHAPE.fullmatch(text)):
        return None
    readings = _readings(sign=shape[1], digits=shape[2], exponent=shape[3] or shape[4])
    return Number(readings) if readings else None


def _readings(sign: str, digits: str, exponent: str | None) -> dict[str, float]:
    readings = {}
    for mark, (pattern, plain) in _BY_MARK.items():
        if pattern.fullmatch(digits):
            readings[mark] = float(f"{sign}{digits.translate(plain)}e{exponent or 0}")
    marks = set(digits) & {".", ","}
    if exponent and marks and len(readings) > 1:  # a mantissa has no thousands
        return {mark: readings[mark] for mark in marks}
    return readings


def is_code(text: str) -> bool:
    """Digits that a number would not keep: 007, or a barcode."""
    return bool(re.fullmatch(r"0\d+|\d{16,}", text))
