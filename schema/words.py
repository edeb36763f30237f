"""Small pieces of sentences."""

from collections.abc import Iterable
from itertools import groupby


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


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """`run 4`, or `runs 1, 3 and 5 to 8`."""
    ordered = sorted(numbers)
    stretches = [
        [each for _, each in group] for _, group in groupby(enumerate(ordered), lambda x: x[1] - x[0])
    ]
    parts = [part for each in stretches for part in (each if len(each) < 3 else [f"{each[0]} to {each[-1]}"])]
    return f"{plural(len(ordered), noun)} {listed(parts, 9)}"


def first_few(items: Iterable[object], most: int) -> str:
    """`a, b, c`, or `a, b and 7 more`."""
    words = [str(each) for each in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def one_line(text: object) -> str:
    return " ".join(str(text).split())
