"""The one error that users see, and the helpers that word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from labtrio.schema.words import first_few, one_line


class LabtrioError(Exception):
    """Bad input or an impossible request. The message is one line that names the cause."""


class Rejected(LabtrioError):
    """The input was well formed, and a check turned it down."""


class MissingExtra(LabtrioError):
    """An optional library is not installed. The message has the command that installs it."""


def unknown(kind: str, name: object, known: Iterable[object], otherwise: str = "") -> str:
    """Say that `name` is no known `kind`, with the nearest name or else the choices.

    `otherwise` is a choice that has no name, such as "FILE.toml".
    """
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"no {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?"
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
