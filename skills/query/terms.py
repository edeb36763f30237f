"""One search term in a database's own syntax, written so that it can never act as an operator.

Web of Science's rules are from its help pages on search rules and on wildcards.
"""

import itertools
import re

from labtrio.schema.errors import LabtrioError

_PUBMED_STEM, _WEB_OF_SCIENCE_STEM = 4, 3  # characters that each wants beside a wildcard
_OPERATORS = {"and", "or", "not", "near", "same"}
_MOST_DOLLARS = 4  # each doubles the spellings of a phrase


def cleaned(term: str) -> str:
    """Without whatever could end its quotes or name a field."""
    clean = " ".join(re.sub(r'["“”„‟«»＂\[\]()\\=\x00-\x1f]', " ", term).split())
    if not re.search(r"\w", clean):
        raise LabtrioError(f"the term {term!r} has no letter or digit")
    return clean


def for_pubmed(term: str) -> str:
    clean = cleaned(term)
    if re.search("[?$]", clean):
        raise LabtrioError(
            f"the term {term!r} has ? or $, which PubMed does not know; use * or list the spellings"
        )
    if any(len(stem) < _PUBMED_STEM for stem in re.findall(r"(?:^|\s)([^\s*]*)\*", clean)):
        raise LabtrioError(f"the term {term!r} needs at least {_PUBMED_STEM} characters before its *")
    return f'"{clean}"'


def for_web_of_science(term: str) -> list[str]:
    """A single word goes bare, since quotes turn off the search for its plurals and other spellings."""
    clean = cleaned(term)
    for word in clean.split():
        _check_wildcards(word, term)
    wanted_exact = term.strip().startswith('"')
    if re.fullmatch(r"[\w*?$]+", clean) and clean.lower() not in _OPERATORS and not wanted_exact:
        return [clean]
    # $ stands for one character or none, and does not work in quotes, so both cases are written out.
    if clean.count("$") > _MOST_DOLLARS:
        raise LabtrioError(f"the phrase {term!r} has over {_MOST_DOLLARS} $ signs; list its spellings")
    choices = [("", "?") if letter == "$" else (letter,) for letter in clean]
    return [f'"{"".join(letters)}"' for letters in itertools.product(*choices)]


def _check_wildcards(word: str, term: str) -> None:
    least = _WEB_OF_SCIENCE_STEM
    if re.search(r"[/@#.,:;!][*?$]", word):
        raise LabtrioError(
            f"the term {term!r} has a wildcard after punctuation, which Web of Science refuses"
        )
    if word[0] in "*?$":
        if len(word.lstrip("*?$").split("*")[0]) < least:
            raise LabtrioError(f"the term {term!r} needs at least {least} characters after its {word[0]}")
    elif (ending := re.search(r"\*|[?$]+$", word)) and ending.start() < least:
        raise LabtrioError(f"the term {term!r} needs at least {least} characters before its {ending[0][0]}")
