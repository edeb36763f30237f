"""Numbers as they are written in text."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from labtrio.formats.number_words import NUMBER_WORDS

_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9}
_ANY_WORD = "|".join(NUMBER_WORDS)
_ONE_TO_NINE = "|".join(word for word, value in NUMBER_WORDS.items() if 1 <= value <= 9)

_NUMBER = re.compile(
    rf"""(?: (?P<sign>(?<![\w)%°])-)?
             (?P<digits> (?<![A-Za-z_\d])(?<!\d\.) (?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+) (?:\.\d+)?
                       | (?<![\d.])\d+\.\d+ | (?<![\w.])\.\d+ )
             (?: (?:e|\s?[x×*]\s?10\^) (?P<exponent>[-+]?\d{{1,3}}) )?
           | \b(?P<word>{_ANY_WORD}) (?:[- ](?P<units>{_ONE_TO_NINE}))? \b
             (?!-(?:level|way|factor|sided|tailed)) )
         (?: \s(?P<scale>{"|".join(_SCALES)})\b )?
         (?P<percent> \s?(?:%|per\s?cent\b|percentage\spoints?) )?""",
    re.VERBOSE | re.IGNORECASE,
)
_MOST_ROUNDING = 0.15  # 0.034 may be written 0.03, and 1.4 may not be written 1


class Written(NamedTuple):
    """`step` is the worth of the last digit that counts."""

    value: float
    step: float
    percent: bool
    start: int
    end: int

    def rounds(self, exact: float) -> bool:
        if abs(exact) < 1 <= self.step:  # 0.9 is no 1
            return self.value == exact
        gap = abs(self.value - exact)
        return gap <= min(self.step / 2, abs(exact) * _MOST_ROUNDING) + abs(exact) * 1e-12


def plain(text: str) -> str:
    """With one way to write a digit, a minus sign and a power."""
    text = re.sub("(?<=\\d)(?=[⁻⁰¹²³⁴-⁹])", "^", text)
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")


def numbers_in(text: str) -> Iterator[Written]:
    """Of `plain` text. Digits in a name, as in H1 or CO2, are no number, and nor is "one" or "zero" alone."""
    for match in _NUMBER.finditer(text):
        if not (digits := _digits(match)):
            continue
        power = int(match["exponent"] or 0) + _SCALES.get((match["scale"] or "").lower(), 0)
        size = float(Decimal(digits).scaleb(power))
        step = float(f"1e{power - _decimal_places(digits)}")
        yield Written(-size if match["sign"] else size, step, bool(match["percent"]), *match.span())


def _digits(match: re.Match[str]) -> str | None:
    if not match["word"]:
        return match["digits"].replace(",", "")
    whole = NUMBER_WORDS[match["word"].lower()] + NUMBER_WORDS.get((match["units"] or "").lower(), 0)
    return str(whole) if whole > 1 or match["scale"] or match["percent"] else None


def _decimal_places(digits: str) -> int:
    """Negative for closing zeros, but two digits always count: 1200 may stand for 1234, and 1000 may not."""
    if "." in digits:
        return len(digits.partition(".")[2])
    zeros = len(digits) - len(digits.rstrip("0"))
    return -max(min(zeros, len(digits) - 2), 0)
