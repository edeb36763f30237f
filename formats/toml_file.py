"""TOML files that people write, read into a model."""

import os
import re
import tomllib
import unicodedata
from pathlib import Path

from labtrio.formats.text import decoded
from labtrio.schema.base import ModelT, validated
from labtrio.schema.errors import LabtrioError, unknown

MAX_LETTERS = 5_000_000
_MAX_BYTES = 4 * MAX_LETTERS
# The parser's memory grows with the square of a dotted key's length.
_DEEP_KEY = re.compile(r"""(?<![\w-])(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){100}""")


def read_toml(path: str | os.PathLike[str], model: type[ModelT]) -> ModelT:
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES or len(text := decoded(data)) > MAX_LETTERS:
            raise LabtrioError(f"it is longer than the limit of {MAX_LETTERS:,} characters")
        if _DEEP_KEY.search(text):
            raise RecursionError
        return validated(model, tomllib.loads(text))
    except OSError as error:
        raise LabtrioError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise LabtrioError(f"{path.name}: its keys or brackets are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise LabtrioError(f"{path.name}: {error}{_lookalike(text, error)}") from None
    except (ValueError, LabtrioError) as error:
        raise LabtrioError(f"{path.name}: {error}") from None


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Names a character that only looks like a space or a quote, as those from a web page do."""
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return ""
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return "" if found.isascii() else f", where there is a {unicodedata.name(found, repr(found)).lower()}"


def shipped(folder: Path) -> dict[str, Path]:
    """The TOML files that come with labtrio in this folder, by name."""
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def shipped_or_own(kind: str, source: str | os.PathLike[str], folder: Path) -> Path:
    """The shipped file of that name, or else the user's own at that path."""
    names = shipped(folder)
    path = names.get(source, Path(source)) if isinstance(source, str) else Path(source)
    if not path.suffix and not path.exists():
        raise LabtrioError(unknown(kind, os.fspath(source), names, "FILE.toml"))
    return path
