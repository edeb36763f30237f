"""How papers write an estimate with its interval."""

import re

NUMBER = r"[-−–+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:[.·]\d+|,\d+(?![\d.]))?|\.\d+)"
UNIT = r"%|percentage points|(?!(?:to|and|with|in|for|at|CI)\b)[A-Za-zµμ°][\w/°²-]{0,11}(?: Hg)?"
MEASURES = {
    "hazard ratio": r"(?i:hazard ratios?)|[aAs]?HR",
    "odds ratio": r"(?i:odds ratios?)|[aAc]?OR",
    "risk ratio": r"(?i:risk ratios?|relative risks?)|a?RR",
    "rate ratio": r"(?i:rate ratios?)|a?IRR",
    "standardised mean difference": r"(?i:standardi[sz]ed mean difference|cohen.s d|hedges.? g)|SMD",
    "difference": r"(?i:difference)|W?MD",
}
MEASURE = re.compile("|".join(rf"\b({each})\b" for each in MEASURES.values()))
# "0.74 (95% CI 0.65 to 0.85)"
WITH_INTERVAL = re.compile(
    rf"(?<![\w.·,])(?P<value>{NUMBER})\s?(?P<unit>{UNIT})?[\s,;(\[]+"
    rf"(?:with an? )?(?P<level>\d\d(?:\.\d+)?)\s?%\s?"
    rf"(?:CI|CrI|(?i:(?:confidence |credible )?interval))(?: [\[(]CI[\])])?(?: of)?[\s,:=(\[]*"
    rf"(?P<low>{NUMBER})\s?(?:{UNIT})??\s?(?:to|[-–—,;])\s?(?P<high>{NUMBER})"
)
# "OR = 2.1" or "odds ratio 2.1 [1.2-3.5]"
AFTER_MEASURE = re.compile(
    rf"(?:{MEASURE.pattern})(?: [\[(]\w+[\])])?(?:\s?[=:,]| of| was)?\s?(?P<value>{NUMBER})"
    r"(?![.·]?\d|[eE][-−]?\d|\s?% ?C)"
    rf"(?:\s?(?P<unit>{UNIT})?\s?[\[(](?P<low>{NUMBER})\s?(?:to|[-–,])\s?(?P<high>{NUMBER})[\])])?"
)
# "reduced the pressure by 5 mm Hg"
CHANGE = re.compile(
    r"\b(?:(?P<down>reduced|decreased|lowered|fell|dropped|cut)|increased|raised|rose)\b"
    rf"(?:(?! and | but )[^.;,()]){{0,50}}? by (?:about )?(?P<value>{NUMBER})\s?(?P<unit>{UNIT})?"
)


def number(text: str) -> float:
    """A comma before three digits groups thousands, unless it follows a lone 0. Any other is decimal."""
    if not re.match(r"\D?0,", text):
        text = re.sub(r",(?=\d{3}(?!\d))", "", text)
    return float(text.translate(str.maketrans(",·−–", "..--")))


def numbers_in(text: str) -> set[float]:
    """Without signs, since a dash may be a minus or a range."""
    return {abs(number(each)) for each in re.findall(NUMBER, text)}
