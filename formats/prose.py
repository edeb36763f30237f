"""Words, sentences, search terms and quotes in scientific prose."""

import re
import unicodedata
from collections.abc import Iterable

_ALIKE = str.maketrans(
    {**dict.fromkeys("‐‑‒–—−", "-"), **dict.fromkeys("‘’", "'"), **dict.fromkeys("“”", '"')}
)
_END = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["”)\]]))\s+(?=[^a-z\s])|(?<=[。！？])|\n\s*\n""")
_ABBREVIATION = re.compile(r"\b(al|vs|e\.g|i\.e|cf|ca|approx|[Ff]igs?|[Rr]efs?|No|Dr|wt|vol)\.$")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words

CITATION = re.compile(
    r"\[\d{1,3}(?:\s*[,–-]\s*\d{1,3})*\]|\[@[^\]]+\]|\\cite\w*\{[^}]*\}"
    r"|\b[^\W\d_a-z][\w'-]+ (?:et al\b\.?|and colleagues)(?:,? \(?(?:19|20)\d\d[a-z]?\b)?"
    r"|\b[^\W\d_a-z][\w'-]+(?: (?:and|&) [^\W\d_a-z][\w'-]+)?(?:, | \()(?:19|20)\d\d[a-z]?(?=[);])"
    r"|\([^\W\d_a-z][a-z'-]+(?: (?:and|&) [^\W\d_a-z][\w'-]+)? (?:19|20)\d\d[a-z]?(?=[);])"
    r"|(?<=[a-z]{4})[.,]?[⁰¹²³⁴-⁹]+|\b10\.\d{4,9}/\S*\w"
)


def folded(text: str) -> str:
    """Lower case, without accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f\u00ad]", "", unicodedata.normalize("NFKD", text)).casefold()


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


def sentences(text: str) -> list[str]:
    found: list[str] = []
    for part in _END.split(text):
        part = " ".join(part.split())
        if found and len(found[-1]) < 2000 and _ABBREVIATION.search(found[-1][-10:]):
            found[-1] += " " + part
        elif part:
            found.append(part)
    return found


def term_pattern(terms: Iterable[str]) -> re.Pattern[str]:
    """Finds any term in `folded` text: as whole words, plurals too, with `*` for any ending."""
    choices = []
    for term in sorted(terms, key=len, reverse=True):
        if not (parts := re.findall(r"[^\W_]+[*+#]*", folded(term))):
            continue
        body = r"[\W_]{1,3}".join(re.escape(part).replace(r"\*", r"\w*") for part in parts)
        body = re.sub(r"(?<=[^aeiou\W])y$", "(?:y|ies)", body)
        if re.search(f"[{_UNSPACED}]", body):
            choices.append(body)
        else:
            # The first letter comes before the look behind it, which lets the search skip ahead.
            edge = f"[^\\W_{_UNSPACED}]"
            plural = "(?:es)?" if parts[-1].endswith(("s", "x", "z", "ch", "sh")) else "s?"
            choices.append(f"{body[0]}(?<!{edge}.){body[1:]}{plural}(?!{edge})")
    return re.compile("|".join(choices) or "(?!)")


def quoted(quote: str, source: str) -> str | None:
    """The source's own text of a quote, if it is there but for spacing, case and the style of dashes."""
    parts = quote.translate(_ALIKE).strip(" \n\"'").split()
    if len("".join(parts)) < 3:
        return None
    # A quote may not start or stop inside a word or a number: 12 is not in 120, nor 0.5 in -0.5.
    body = r"\s+".join(map(re.escape, parts))
    before = r"(?<![0-9a-z])(?<!\d[.,])" + r"(?<![\s(=]-)" * parts[0][0].isdigit()
    found = re.search(rf"{before}{body}(?![0-9a-z]|(?<=\d)[.,]\d)", source.translate(_ALIKE), re.IGNORECASE)
    return source[found.start() : found.end()] if found else None


def whole_sentences(quote: str, source: str) -> str:
    """The sentences that a quote was cut from, since the cut may have left out a "not" or a "may"."""
    text = " ".join(sentences(source))
    found = quoted(quote, text)
    if not found:
        return ""
    first, start, kept = text.index(found), 0, []
    for sentence in sentences(source):
        if start < first + len(found) and first < start + len(sentence):
            kept.append(sentence)
        start += len(sentence) + 1
    return " ".join(kept)
