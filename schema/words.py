"""Small pieces of sentences."""

from collections.abc import Iterable


def plural(number: int, noun: str) -> str:
    return noun if number == 1 else noun + ("es" if noun.endswith("ch") else "s")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {plural(number, noun)}"


def verb(subjects: Iterable[object], one: str, several: str) -> str:
    return one if len(list(subjects)) == 1 else several


def joined(items: Iterable[object], separator: str = ", ") -> str:
    """`a`, `a and b` or `a, b and c`. A heavier separator also comes before the `and`."""
    words = [str(each) for each in items]
    return f"{separator.strip(', ')} and ".join(filter(None, [separator.join(words[:-1]), *words[-1:]]))


def listed(items: Iterable[object], most: int = 5) -> str:
    """Joined, with the last of `most` places saying how many more there are."""
    words = list(items)
    return joined(words) if len(words) <= most else first_few(words, most - 1)


def first_few(items: Iterable[object], most: int) -> str:
    """`a, b, c`, or `a, b and 7 more`."""
    words = [str(each) for each in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def one_line(text: object) -> str:
    return " ".join(str(text).split())
