"""The English words for the numbers below a hundred."""

_BELOW_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

TENS = {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
NUMBER_WORDS = {word: value for value, word in enumerate(_BELOW_TWENTY.split())} | TENS
