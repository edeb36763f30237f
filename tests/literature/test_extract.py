"""The sentences are made up, and their right answers are model-labelled."""

import pytest

from labtrio import load_skill
from labtrio.formats.prose import quoted

CAMPAIGN = {
    "factors": {
        "cure_temp": {"low": 60, "high": 120},
        "humidity": {"low": 20, "high": 80},
        "catalyst": {"levels": ["none", "DMP-30"]},
    },
    "responses": {"adhesion": {"goal": "maximize"}, "haze": {"goal": "minimize"}},
    "aliases": {"cure_temp": ["cure temperature", "temperature"]},
}
TRIAL = (
    "BACKGROUND: An earlier trial in 900 patients gave a hazard ratio of 0.95 [4]. "
    "METHODS: We randomly assigned 1,204 adults with type 2 "
    "diabetes to receive exampleline (n = 601) or placebo "
    "(n = 603). The primary outcome was death from any cause. "
    "RESULTS: Death was less common with exampleline (hazard ratio, "
    "0.72; 95% confidence interval [CI], 0.58 to 0.89)."
)


def extract(abstract, model=None, **inputs):
    return load_skill("extract").execute(
        {"papers": [{"title": "T", "abstract": abstract}], **inputs}, model=model
    )


def test_a_trial_needs_no_model():
    result = extract(TRIAL)
    [paper] = result.papers
    assert {part: each.text for part, each in paper.pico.items()} == {
        "population": "adults with type 2 diabetes",
        "intervention": "exampleline (n = 601)",
        "comparator": "placebo",
        "outcome": "death from any cause",
    }
    assert (paper.sample_size.n, paper.effect.value, paper.missing) == (1204, 0.72, [])
    assert [each.origin for each in paper.effects] == ["cited", "first-hand"]
    assert all(each.quote in TRIAL for each in (*paper.pico.values(), *paper.samples, *paper.effects))
    assert "No language model" in result.notes[0]


@pytest.mark.parametrize(
    ("text", "effects"),
    [
        ("HR 0·74, 95% CI 0·60–0·91", [("hazard ratio", 0.74, 0.6, 0.91)]),
        ("aOR=2.1 [95%CI: 1.3, 3.4]", [("odds ratio", 2.1, 1.3, 3.4)]),
        ("a mean difference of −3.2 mm Hg (95% CI −5.1 to −1.3)", [("difference", -3.2, -5.1, -1.3)]),
        ("MD -3.2, 95% CI -5.1--1.3", [("difference", -3.2, -5.1, -1.3)]),
        ("It reduced haze by 12% (95% CI 8% to 16%)", [("change", -12, -16, -8)]),
        ("RR 0.8 (0.7-0.9) and OR 1.5", [("risk ratio", 0.8, 0.7, 0.9), ("odds ratio", 1.5, None, None)]),
        ("The risk was 1,250 (95% CI 1,100-1,400)", [("estimate", 1250, 1100, 1400)]),
        ("HR 0,74 (95% CI 0,60-0,91)", [("hazard ratio", 0.74, 0.6, 0.91)]),
        ("The difference of 2 groups was small, and the HR was 1.5e-3", []),
        ("Doses were 5 or 10 mg for 24 hr 3 times", []),
    ],
)
def test_effects(text, effects):
    assert [(e.measure, e.value, e.low, e.high) for e in extract(text).papers[0].effects] == effects


def test_an_estimate_outside_its_interval_is_not_the_headline():
    [paper] = extract("We found an HR of 0.5 (95% CI 0.6 to 0.9).").papers
    assert paper.effect is None and "outside" in paper.effects[0].problem


@pytest.mark.parametrize(
    ("text", "origins"),
    [
        ("Lee et al. reported an OR of 2, whereas we found an OR of 3.", ["cited", "first-hand"]),
        ("We found an OR of 3, as did Lee et al. (2019).", ["first-hand"]),
        ("We previously found an OR of 3.", ["cited"]),
        ("The OR was 3 (Lee and Diaz, 2019).", ["cited"]),
        ("Lee (2019) ran a trial. They found an OR of 3.", ["cited"]),
        ("Our OR of 3 exceeds the OR of 2 in an earlier trial [7].", ["first-hand", "cited"]),
        ("BACKGROUND: Smoking has an OR of 3.", ["unclear"]),
        ("The effect was large (OR 3 [2-5]).", ["first-hand"]),
    ],
)
def test_whose_result(text, origins):
    assert [each.origin for each in extract(text).papers[0].effects] == origins


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("Raising the cure temperature from 60 to 90 °C increased adhesion.", ["adhesion rises cure_temp"]),
        ("Lower humidity gave significantly higher adhesion.", ["adhesion falls humidity"]),
        ("Adhesion fell as the temperature was lowered.", ["adhesion rises cure_temp"]),
        ("At higher humidity, haze was greater.", ["haze rises humidity"]),
        ("Higher temperature improved haze.", ["haze falls cure_temp"]),
        ("Humidity reduced hardness and increased adhesion.", ["adhesion rises humidity"]),
        ("Changing the temperature from 90 to 60 °C increased adhesion.", ["adhesion falls cure_temp"]),
        ("Adhesion peaked at a cure temperature of 85 °C.", ["adhesion peaks cure_temp"]),
        ("Adhesion first rose and then fell with temperature.", ["adhesion peaks cure_temp"]),
        (
            "Adhesion rose with temperature, but haze fell with humidity.",
            ["adhesion rises cure_temp", "haze falls humidity"],
        ),
        ("Humidity did not increase adhesion.", []),
        ("We tested whether humidity increased adhesion.", []),
        ("Humidity increased the scatter in adhesion.", []),
        ("Humidity increased adhesion loss.", []),
        ("At high humidity, the primer increased adhesion.", []),
        ("Humidity increased adhesion [3].", []),
        ("Humidity increases adhesion.", []),
    ],
)
def test_hypotheses(text, claims):
    assert [f"{h.response} {h.shape} {h.factor}" for h in extract(text, **CAMPAIGN).hypotheses] == claims


def test_levels_are_compared_the_right_way_round_and_retracted_papers_give_nothing():
    text = "Adhesion was lower with DMP-30 than with none."
    [hypothesis] = extract(text, **CAMPAIGN).hypotheses
    assert (hypothesis.shape, hypothesis.between) == (
        "rises",
        ("DMP-30", "none"),
    ) and text in hypothesis.source
    assert not extract("", papers=[{"title": "RETRACTED: T", "abstract": text}], **CAMPAIGN).hypotheses


def test_a_model_fills_gaps_and_cannot_invent(scripted):
    text = "Lee et al. coated 80 plates. We coated steel plates, 120 in all."
    items = [
        {"part": "population", "text": "steel plates", "quote": "We coated steel plates"},
        {"part": "outcome", "text": "rust", "quote": "We measured rust"},
        {"part": "sample size", "text": "in all", "quote": "120 in all", "number": 12},
        {"part": "sample size", "text": "plates", "quote": "coated 80 plates", "number": 80},
        {"part": "sample size", "text": "in all", "quote": "120 in all", "number": 120},
    ]
    [paper] = extract(text, scripted({"items": items})).papers
    assert list(paper.pico) == ["population"] and len(paper.notes) == 2
    assert [(each.n, each.origin) for each in paper.samples] == [(80, "cited"), (120, "first-hand")]


def test_a_quote_cannot_cut_a_number():
    source = "It fell by −0.55 in 120\n well–fed rats."
    assert quoted("120 Well-fed rats", source) == "120\n well–fed rats"
    assert not any(quoted(each, source) for each in ("in 12", "20 well", "0.55 in", "by -0", ""))


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("Thirty-nine elderly patients took part.", 39),
        ("Two hundred and five rats were dosed.", 205),
        ("We screened 900 patients. Of these, 540 patients were randomised.", 540),
        ("They got A (n = 121) or B (n = 120). Two patients left.", None),
        ("In 2019 patients were seen at home (n = 85).", 85),
        ("It was seen in type 2 patients.", None),
    ],
)
def test_the_whole_sample(text, size):
    found = extract(text).papers[0].sample_size
    assert (found and found.n) == size


def test_a_control_arm_named_first_is_still_the_comparator():
    pico = extract("Rats were randomised to placebo or exampleline.").papers[0].pico
    assert (pico["intervention"].text, pico["comparator"].text) == ("exampleline", "placebo")


@pytest.mark.parametrize(
    ("text", "offered", "value"),
    [
        ("In our hands the shift did not exceed -4.5 overall.", 4.5, -4.5),
        ("In our hands the shift did not exceed 4.5 overall.", -4.5, 4.5),
        ("In our hands the shift was perhaps 4.5 lower.", 4.5, -4.5),
    ],
)
def test_a_model_cannot_change_an_effects_sign_or_clip_its_quote(scripted, text, offered, value):
    quote = text.split()[-2]
    model = scripted({"items": [{"part": "effect", "text": quote, "quote": quote, "number": offered}]})
    [effect] = load_skill("extract").execute({"text": text}, model=model).papers[0].effects
    assert (effect.value, effect.quote) == (value, text)
