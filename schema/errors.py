"""The one error that users see, and the helpers that word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from labtrio.schema.words import first_few, one_line

MOST_LISTED = 12


class LabtrioError(Exception):
    """Bad input or an impossible request. The message is one line that names the cause."""


class Rejected(LabtrioError):
    """The input was well formed, and a check turned it down."""


class Problems(ValueError):
    """For a validator that has found several faults. Its `args` are these, each in words."""

    def __str__(self) -> str:
        return all_together(self.args)


class MissingExtra(LabtrioError):
    """An optional library is not installed. The message has the command that installs it."""


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name that this one may be a slip for."""
    by_folded = {each.casefold(): each for each in known}
    return next((by_folded[each] for each in get_close_matches(str(name).casefold(), by_folded, n=1)), None)


def unknown(kind: str, name: object, known: Iterable[object], otherwise: str = "") -> str:
    """Say that `name` is no known `kind`, with the nearest name or else the choices.

    `otherwise` is a choice that has no name, such as "FILE.toml".
    """
    names = [str(each) for each in known]
    if (meant := nearest(name, names)) is not None:
        return f"no {kind} {name!r}; did you mean {meant!r}?"
    return (
        f"no {kind} {name!r}; choose from {first_few(names, 12) or 'none'}{otherwise and ', or '}{otherwise}"
    )


@contextmanager
def missing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise MissingExtra(f"{error.name} is not installed; in labtrio's folder, run: {command}") from None


def described(error: BaseException) -> str:
    """An error from someone else's code, on one line."""
    return f"{type(error).__name__}: {one_line(error)}"


def all_together(problems: Iterable[str]) -> str:
    """Several problems on one line, so that they can all be mended before the next try."""
    each = list(dict.fromkeys(problems))
    if len(each) == 1:
        return each[0]
    sentences = (text if text.endswith((".", "?")) else f"{text}." for text in each[:MOST_LISTED])
    numbered = " ".join(f"({number}) {text}" for number, text in enumerate(sentences, 1))
    some = f", of which these are the first {MOST_LISTED}" if len(each) > MOST_LISTED else ""
    return f"there are {len(each)} problems{some}: {numbered}"
