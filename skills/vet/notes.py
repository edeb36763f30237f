"""Reads a lab note, as far as that can be done safely.

No list of phrases can know every mishap, so the lists here decide only the plainest notes. A note with any
word that they do not know is put to a person. A coating that cracked or a reaction that failed is a result.
"""

import re
from typing import Literal

Meaning = Literal["mishap", "possible mishap", "treatment", "observation", "not understood"]

_EQUIPMENT = (
    "glue dolly well tube vial pipette tip seal sensor probe balance instrument oven cycler tester power"
)
_GEAR = f"(?:{'|'.join(_EQUIPMENT.split())})"
_MISHAP = re.compile(
    rf"\b(?:{_GEAR} (?:has |had |was )?(?:fail|fault|broke|break|error|malfunction|leak|cut|outage)\w*"
    rf"|(?:failed|faulty|broken|bad|leaking|leaky) {_GEAR}"
    r"|spill\w*|spilt|contaminat\w*|mislabel\w*|mix-up|mixed up(?! to)|mispipett\w*"
    r"|pipetting (?:error|mistake)|wrong (?:sample|reagent|tube|buffer|panel)"
    r"|(?:sample|panel|plate|tube|vial) (?:was )?dropped|dropped (?:the )?(?:it|sample|panel|plate|tube|vial)"
    r"|invalid (?:reading|result|run)|do not use)\b"
)
_TREATMENT = re.compile(
    r"\b(?:special\w*|deliberate\w*|intentional\w*|on purpose|by design|\w*-?treated|as planned"
    r"|^keep$|genuine|verified|re-?checked|double-checked)\b"
)
_DENIAL = re.compile(
    r"(?<!do )\bnot\b|\b(?:no|never|none|without|free|avoid\w*|prevent\w*|ruled out|negative|passed"
    r"|\w+n't|untreated)\b"
)

_SMALL_WORDS = "a an the and of it its in on at was were is has had all some half very slightly bit"
_STAGES = "cooling heating curing"
_OBJECTS = "sample samples panel plate reagent buffer reading result run"
# What was made, how it looked and how it behaved. None of these words can name a mishap.
_OBSERVATIONS = """
    coating film reaction surface colour color viscosity ph yield precipitate crystals gel band bands
    by-product by-products dimer smear ntc amplified cycle cohesive adhesive failure
    cracked crazed peeled wrinkled blistered blisters pinholes tacky sticky brittle soft hard smooth rough
    glossy matt hazy cloudy clear turbid dark darkened yellow yellowed brown white viscous foamed bonded
    faint strong weak ok okay fine good normal nominal looks looked seen
"""
_OUTCOME_VERBS = "failed dropped rose fell"  # results only when said of a word above
_BESIDE_A_MISHAP = frozenset(f"{_SMALL_WORDS} {_OBJECTS} {_EQUIPMENT}".split())
_HARMLESS = frozenset(f"{_SMALL_WORDS} {_STAGES} {_OBSERVATIONS} {_OUTCOME_VERBS}".split())
_NOTHING_TO_SAY = ("-", "--", "–", "—", "/", "n/a", "na", "none", "nothing", "无")
# "Contamination 2%" and "balance error 0.1" may be measurements, where "tube 3 broke" only names the tube.
_AMOUNT = re.compile(r"\d\s*%|\d[.,]\d|\b0\b|(?:contamination|error|spill\w*)\W+\d")
_DENIABLE = re.compile(r"\b(?:bubbles?|problems?|issues?|fail|leaks?|check|observed|found|detected)\b")


def meaning(note: str) -> Meaning:
    """The gravest thing that any clause of the note says."""
    clauses = [] if note.strip().casefold() in _NOTHING_TO_SAY else _clauses(note)
    mishaps = [clause for clause in clauses if _affirms(_MISHAP, clause)]
    if mishaps:
        # Other words, or a later clause, may take it back: "contamination, none seen".
        plain = mishaps[-1] == clauses[-1] and _words(_MISHAP.sub(" ", clauses[-1])) <= _BESIDE_A_MISHAP
        plain = plain and not _AMOUNT.search(clauses[-1])
        deliberate = any(_affirms(_TREATMENT, clause) for clause in clauses)
        return "mishap" if plain and not deliberate else "possible mishap"
    if any(_affirms(_TREATMENT, clause) for clause in clauses):
        return "treatment"
    return "observation" if all(map(_is_harmless, clauses)) else "not understood"


def says(words: str, note: str) -> bool:
    """Whether the note holds these words, with anything but other words between them."""
    spelt = re.findall(r"[^\W\d]+", words.casefold())
    phrase = re.compile(r"\b" + r"[\W\d]+".join(map(re.escape, spelt)) + r"\b")
    if _DENIAL.search(words.casefold()) or "," in words:
        return bool(phrase.search(note.casefold()))
    return any(_affirms(phrase, clause) for clause in _clauses(note))


def _clauses(note: str) -> list[str]:
    parts = re.split(r"[;,]|\.(?!\d)|\bbut\b", note.casefold().replace("’", "'"))
    return [part.strip() for part in parts if part.strip()]


def _words(clause: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+(?:['-][^\W\d]+)*", clause))


def _affirms(pattern: re.Pattern[str], clause: str) -> bool:
    """A clause that denies it, or only asks, does not count."""
    return bool(pattern.search(clause)) and not _DENIAL.search(clause) and "?" not in clause


def _is_harmless(clause: str) -> bool:
    """Whether it only denies a mishap, or only describes the product."""
    if "?" in clause or len(_DENIAL.findall(clause)) > 1:  # "the check was not passed"
        return False
    if _DENIAL.search(clause) and (_MISHAP.search(clause) or _DENIABLE.search(clause)):
        rest = _DENIABLE.sub(" ", _DENIAL.sub(" ", _MISHAP.sub(" ", clause)))
        return _words(rest) <= _BESIDE_A_MISHAP | {"seen"}
    words = _words(clause)
    return words <= _HARMLESS and not words.isdisjoint(_OBSERVATIONS.split())
