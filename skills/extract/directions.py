"""Reads "raising the temperature lowered the yield" as a hypothesis about named factors and responses.

A clause becomes a string with a letter a word: F the factor, R the response, X another of either, U up,
D down, P a peak, w a word such as "with", a "and", o anything else. Only plain patterns count; the rest is
left unread.
"""

import re
from collections.abc import Iterator, Mapping

from labtrio.formats.prose import folded, term_pattern
from labtrio.schema.base import Level
from labtrio.schema.factors import Factor
from labtrio.schema.hypotheses import Hypothesis

_LETTERS = {
    "U": r"increas\w+|rais\w+|ris(e|es|ing)|rose|higher|greater|more|longer|larger|elevated|grew"
    r"|high|doubl\w+",
    "D": r"decreas\w+|reduc\w+|lower\w*|fall\w*|fell|drop\w*|declin\w+|less|shorter|smaller|low|halv\w+|loss",
    # Good and bad become up or down, by the response's goal.
    "G": r"improv\w+|enhanc\w+|better",
    "B": r"worse\w*|impair\w+|poorer",
    "P": r"peak(s|ed)?|maximum",
    "w": r"with|as|at|when|by|after|for",
    "a": r"and",
    "": r"the|an?|in|of|was|were|is|are|mean|average|\w+ly|from|to|\d\w*|c|that|we|found",
}
_WORD = re.compile("|".join(f"(?P<{letter or 'skip'}>{each})" for letter, each in _LETTERS.items()))
_NO_CLAIM = re.compile(
    r"\b(no|not|neither|nor|never|without|little|\w+n.t|fail\w*|non-?significant\w*|insignificant\w*|whether|if|may"
    r"|might|could|would|hypothesi\w+|expect\w*|aim\w*|varia\w+|scatter|spread|despite|regardless)\b"
)
_PATTERNS = [
    re.compile(each)
    for each in (
        # "raising the heat lowered the yield"
        r"(?<![UDw])(?P<cause>[UD]?)F(?!a?X)(?:w?o){0,3}w?(?:[UD][Xo]{1,2}a)?(?P<effect>[UD])(?:Xa)?R(?![UD])",
        # "the yield fell with higher heat"
        r"(?<![UD])Ro{0,2}(?P<effect>[UD])(?:w?o){0,3}w{1,2}(?P<cause>[UD]?)F(?P<after>[UD]?)(?![UD])",
        # "at higher heat, the yield fell"
        r"w(?P<cause>[UD]?)F(?P<after>[UD]?)o{0,2}R(?P<effect>[UD])(?![UD])",
    )
]
_PEAK = re.compile(r"Ro{0,2}Po{0,2}wo?F|Ro?Uo{0,2}a?o?Do?wU?F|Ro?UwU?Fo{0,3}ao?D(?![oXR])")
_RANGE = re.compile(r"from (\d+(?:\.\d+)?)\D{0,8} to (\d+(?:\.\d+)?)")


class Reader:
    """`goals` say whether a response that "improved" went up or down."""

    def __init__(
        self, factors: Mapping[str, Factor], goals: Mapping[str, str | None], aliases: Mapping[str, list[str]]
    ) -> None:
        self.factors, self.goals = factors, goals
        self.names = {name: term_pattern([name, *aliases.get(name, ())]) for name in (*factors, *goals)}

    def hypotheses(self, sentence: str) -> Iterator[tuple[int, Hypothesis]]:
        """Each with the place in the sentence where its response is named."""
        text = re.sub(r"\([^()]*\)|\[[^\]]*\]", lambda aside: " " * len(aside[0]), folded(sentence))
        for clause in re.finditer(r"(?:(?!;|\b(?:but|whereas|while|although)\b).)+", text):
            named = {name: found for name, each in self.names.items() if (found := each.search(clause[0]))}
            if _NO_CLAIM.search(clause[0]):
                continue
            for response in (name for name in self.goals if name in named):
                for factor in self.factors:
                    if claim := self._claim(clause[0], factor, response, factor in named):
                        yield clause.start() + named[response].start(), claim

    def _claim(self, clause: str, factor: str, response: str, named: bool) -> Hypothesis | None:
        if self.factors[factor].categorical:
            return self._between_levels(clause, factor, response)
        if not named:
            return None
        letters = self._letters(clause, self.names[factor], response)
        if _PEAK.search(letters):
            return Hypothesis(factor=factor, response=response, shape="peaks")
        if not (found := next(filter(None, (each.search(letters) for each in _PATTERNS)), None)):
            return None
        moved = found["cause"] + found.groupdict().get("after", "")
        factor_first = letters.index("F") < letters.index("R")
        if not moved and factor_first and self._runs_down(clause, factor, response):
            moved = "D"
        rises = (moved + found["effect"]).count("D") % 2 == 0  # less heat giving less yield is a rise
        return Hypothesis(factor=factor, response=response, shape="rises" if rises else "falls")

    def _runs_down(self, clause: str, factor: str, response: str) -> bool:
        """Whether a range such as "from 80 to 60" stands between the factor and the response."""
        after_factor = next(self.names[factor].finditer(clause)).end()
        before_response = next(self.names[response].finditer(clause)).start()
        span = _RANGE.search(clause, after_factor)
        return span is not None and span.start() < before_response and float(span[1]) > float(span[2])

    def _between_levels(self, clause: str, factor: str, response: str) -> Hypothesis | None:
        """ "A gave higher yield than B", or "yield was higher with A than with B"."""
        first, than, second = clause.partition(" than ")
        levels = {level: term_pattern([str(level)]) for level in self.factors[factor].levels or ()}
        one, other = _named_in(first, levels), _named_in(second, levels)
        if not than or len(one) != 1 or len(other) != 1 or one == other:
            return None
        found = re.search(r"Fo{0,2}w?([UD])R$|R([UD])wF$", self._letters(first, levels[one[0]], response))
        if not found:
            return None
        between = (other[0], one[0]) if "U" in found.groups() else (one[0], other[0])
        return Hypothesis(factor=factor, response=response, shape="rises", between=between)

    def _letters(self, clause: str, factor: re.Pattern[str], response: str) -> str:
        marks = [(factor, "F"), (self.names[response], "R"), *((each, "X") for each in self.names.values())]
        spans = [
            (found.start(), -found.end(), rank, mark)
            for rank, (pattern, mark) in enumerate(marks)
            for found in pattern.finditer(clause)
        ]
        marked, end = "", 0
        for start, negated_end, _, mark in sorted(spans):  # the longest name wins: "cure time" over "time"
            if start >= end:
                marked += f"{clause[end:start]} {mark} "
                end = -negated_end
        letters = "".join(map(_letter, re.findall(r"\w+", marked + clause[end:])))
        good = {"maximize": "UD", "minimize": "DU"}.get(self.goals[response] or "", "oo")
        return letters.translate(str.maketrans("GB", good))


def _named_in(text: str, levels: Mapping[Level, re.Pattern[str]]) -> list[Level]:
    return [level for level, pattern in levels.items() if pattern.search(text)]


def _letter(word: str) -> str:
    if word in ("F", "R", "X"):
        return word
    found = _WORD.fullmatch(word)
    return (found.lastgroup or "").replace("skip", "") if found else "o"
