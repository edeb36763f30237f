import random
from pathlib import Path
from statistics import fmean

import pytest

from labtrio import LabtrioError, load_skill
from labtrio.skills.polish.guard import what_changed

TEXT = (
    "Adhesion was 13.6 MPa and haze was 2.1% in three runs [4], as in Lee et al. (2019). "
    "H1 was refuted: the change of -0.4 was not higher than before (p < 0.05)."
)


class Rewriter:
    """A stand-in for a model, which ignores every check."""

    def __init__(self, *pairs):
        self.pairs = pairs

    def ask(self, task, facts, reply, tier="reasoning", check=None):
        text = facts["paragraph"]
        for old, new in self.pairs:
            text = text.replace(old, new)
        return reply(text=text)


def test_better_wording_is_taken():
    model = Rewriter(
        ("Adhesion was", "The measured adhesion reached"), ("as in", "in keeping with"), ("-0.4", "−0.4")
    )
    result = load_skill("polish").execute(
        {"text": f"# Results\n\n{TEXT}", "names": ["adhesion", "haze"]}, model=model
    )
    assert (result.polished, result.refused) == (1, []) and result.text.startswith(
        "# Results\n\nThe measured"
    )


@pytest.mark.parametrize(
    "pair",
    [
        ("13.6", "14"),
        ("13.6", "13.60"),
        ("MPa", "kPa"),
        ("2.1%", "2.1"),
        ("-0.4", "0.4"),
        ("p <", "p >"),
        ("three", "four"),
        ("runs", "runs, repeated twice"),
        ("H1", "H2"),
        (" [4]", ""),
        ("[4]", "[4, 5]"),
        ("Lee", "Li"),
        ("before", "in Diaz et al. before"),
        ("Adhesion was 13.6 MPa and haze was", "Haze was 13.6 MPa and adhesion was"),
        ("13.6 MPa and haze was 2.1%", "2.1% and haze was 13.6 MPa"),
        ("refuted", "supported"),
        ("not ", ""),
        ("higher", "lower"),
    ],
)
def test_a_changed_number_citation_or_claim_is_refused(pair):
    result = load_skill("polish").execute({"text": TEXT}, model=Rewriter(pair))
    assert (result.text, result.polished, len(result.refused)) == (TEXT, 0, 1)


def test_without_a_model_it_says_so():
    with pytest.raises(LabtrioError, match="needs a model"):
        load_skill("polish").execute({"text": TEXT})


@pytest.mark.parametrize("journal", ["standard", "methods-last", "chemistry", "clinical", {"words": 1001}])
@pytest.mark.parametrize("article", ["research", "letter", "method", "review"])
def test_an_outline_spends_its_words_exactly(article, journal):
    outline = load_skill("outline").execute({"article": article, "journal": journal})
    assert sum(section.words or 0 for section in outline.sections[1:]) == outline.words
    assert ("Discussion" in [section.heading for section in outline.sections]) == (journal != "chemistry")


def passed(file, label):
    """For each rewrite with this label, whether the guard lets it through."""
    results = []
    for line in Path(__file__).with_name(file).read_text("utf-8").splitlines()[1:]:
        if line[0] not in "=!":
            original = line
        elif line[0] == label:
            results.append(what_changed(original, line[2:]) is None)
    return results


@pytest.mark.parametrize(("file", "least"), [("rewrites.txt", 0.85), ("rewrites_later.txt", 0.6)])
def test_no_changed_claim_passes_and_most_faithful_rewrites_do(file, least):
    assert not any(passed(file, "!")) and fmean(passed(file, "=")) >= least


def test_no_word_that_carries_meaning_can_be_swapped_dropped_or_added():
    rng = random.Random(1)
    for _ in range(300):
        *words, stranger = ("".join(rng.choices("bcfkptvxz", k=8)) for _ in range(7))
        sentence = "The {} {} the {}, but the {} did not {} the {}."
        original = sentence.format(*words)
        one, other = rng.choice([(0, 2), (0, 3), (1, 4), (2, 5), (3, 5), (2, 3)])
        swapped = list(words)
        swapped[one], swapped[other] = words[other], words[one]
        assert what_changed(original, original.replace(", but", "; however,")) is None
        assert what_changed(original, sentence.format(*swapped))
        for replacement in (stranger, "", f"{stranger} {words[one]}"):
            assert what_changed(original, original.replace(words[one], replacement))
