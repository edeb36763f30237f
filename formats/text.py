"""Bytes as text, whichever encoding and line ends they were saved with."""

from labtrio.schema.errors import LabtrioError

_NO_DIGITS = bytes.maketrans(b"0123456789,;.-\x1b", b" " * 15)
_PIECE = 1_000_000  # bytes
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"),
)


def _distinct_words(data: bytes) -> bytes:
    """A piece at a time, since a list of all the words would take ten times the file's size."""
    text = data.translate(_NO_DIGITS) + b" "
    words: dict[bytes, None] = {}
    start = 0
    while start < len(text):
        end = text.find(b" ", min(start + _PIECE, len(text) - 1)) + 1
        words.update(dict.fromkeys(text[start:end].split()))
        start = end
    return b" ".join(words)


def decoded(data: bytes, encoding: str | None = None) -> str:
    import chardet

    # A table is mostly digits, which would drown the few words that tell encodings apart.
    words = _distinct_words(data)
    encoding = (
        encoding or chardet.detect(words, max_bytes=len(words) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise LabtrioError(
            "it is not text in any usual encoding; save it as UTF-8, or for a table give --encoding"
        )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise LabtrioError(f"there is no encoding {encoding!r}; try utf-8, cp1252 or gbk") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise LabtrioError(
            f"line {line} is not {encoding} text; give the right encoding (--encoding)"
        ) from None
    text = text.lstrip("\ufeff").replace("\0", "").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
