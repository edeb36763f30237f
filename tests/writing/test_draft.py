import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import labtrio
from labtrio.experiments.writing import draft_units, write_manuscript
from labtrio.schema.consultation import Consultation

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\.\d)")
SPEC = {
    "budget": 16,
    "batch": 8,
    "factors": {"a": {"low": 0, "high": 10}, "b": {"low": 50, "high": 100, "step": 1, "unit": "°C"}},
    "responses": {"y": {"goal": "maximize"}},
}


@pytest.fixture(scope="module")
def coating(tmp_path_factory):
    campaign = labtrio.Campaign.create("coating", tmp_path_factory.mktemp("coating"), seed=7)
    campaign.run()
    return campaign


def texts(campaign):
    return {each.unit: each.text for each in draft_units(campaign.record, []).paragraphs}


def test_every_result_is_a_number_from_the_record(coating):
    drafted, state = texts(coating), coating.record.state
    on_record = np.array(
        NUMBER.findall(f"{state.conclusion.model_dump_json()} {state.anomalies} 95"), dtype=float
    )
    for unit in ("recommendation", "confirmation", "verdicts", "robustness", "limits"):
        for said in NUMBER.findall(drafted[unit]):
            assert np.abs(on_record - float(said)).min() <= 0.501 * 10 ** -len(said.partition(".")[2]), said
    assert coating.recommendation().predicted["adhesion"].spelt("MPa") in drafted["recommendation"]
    for verdict in state.conclusion.verdicts:
        assert f"{verdict.id}, that {verdict.statement}, was {verdict.outcome}" in drafted["verdicts"]


def test_methods_say_what_was_done(coating):
    drafted, state = texts(coating), coating.record.state
    aside = [row.label for row in state.readings.values() if row.values and state.action(row) != "keep"]
    assert f"we set aside {len(aside)}." in drafted["exclusions"] and all(
        x in drafted["exclusions"] for x in aside
    )
    assert (
        f"{state.used} runs in {state.batches} batches" in drafted["design"] and "seed 7" in drafted["design"]
    )
    assert state.plans[0].strategy in drafted["design"] and "simulator" in drafted["conduct"]
    assert f"numpy {np.__version__}" in drafted["software"] and "language model" not in drafted["software"]


def test_a_real_lab_with_its_own_plan_a_correction_and_a_change(tmp_path):
    campaign, rng = labtrio.Campaign.create(SPEC, tmp_path, seed=3), np.random.default_rng(0)
    assert "too few results" in texts(campaign)["recommendation"] and "design" not in texts(campaign)

    def measured(sheet):
        return sheet.assign(
            y=10 - (sheet.a - 3) ** 2 / 9 - (sheet.b - 70) ** 2 / 200 + rng.normal(0, 0.1, len(sheet))
        )

    own = pd.DataFrame({"a": [2, 8, 8, 2, 8, 2, 2, 8], "b": [60, 90, 60, 90, 90, 60, 90, 60]})
    campaign.tell(measured(campaign.ask(own)))
    drafted = texts(campaign)
    assert "not randomised" in drafted["design"] and "seed" not in drafted["design"]
    assert "provisional" in drafted["runs"] and "verdicts" not in drafted
    campaign.withdraw(2, "the tube cracked")
    campaign.amend({"budget": 12}, "short of resin")
    while len(sheet := campaign.ask()):
        campaign.tell(measured(sheet))
    drafted = texts(campaign)
    assert "12 runs in 2 batches" in drafted["design"] and "the tube cracked" in drafted["exclusions"]
    assert "short of resin" in drafted["conduct"] and "simulator" not in drafted["conduct"]
    assert "provisional" not in drafted["runs"]
    campaign.correct(1, {"y": 9.0}, "a slip of the pen")
    assert ("provisional" in texts(campaign)["runs"]) == (campaign.record.state.conclusion is None)


def test_figures_are_numbered_captioned_and_as_wide_as_their_columns(coating, tmp_path):
    (profile := tmp_path / "journal.toml").write_text("single_column_mm = 85\nmethods_last = true\n")
    result = write_manuscript(coating.record, tmp_path, journal=str(profile))
    text = (tmp_path / "manuscript.md").read_text("utf-8")
    assert text.index("## Results") < text.index("## Methods")
    cited = re.findall(r"\d+", " ".join(re.findall(r"\(Figures? [^)]*\)", text)))
    assert cited == [str(each.number) for each in result.figures] == ["1", "2", "3", "4", "5"]
    for figure in result.figures:
        assert figure.caption in text and len(figure.files) == 6
        for width, millimetres in (("single", 85), ("double", 183)):
            pdf = (tmp_path / "figures" / f"figure-{figure.number}-{width}.pdf").read_bytes()
            points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
            assert points / 72 * 25.4 == pytest.approx(millimetres, abs=0.1)


def test_an_edited_manuscript_is_not_written_over(tmp_path, command):
    campaign = labtrio.Campaign.create(SPEC, tmp_path / "run", seed=3)
    write_manuscript(campaign.record, tmp_path)
    (tmp_path / "manuscript.md").write_text("mine")
    with pytest.raises(labtrio.LabtrioError, match="exists and differs"):
        write_manuscript(campaign.record, tmp_path)
    assert (tmp_path / "manuscript.md").read_text() == "mine"
    [paragraph] = json.loads(command("draft", "run", "--unit", "variables", "--json").stdout)["paragraphs"]
    assert "b (50 to 100 °C in steps of 1)" in paragraph["text"]
    refused = command("draft", "run", "--polish")
    assert refused.returncode == 2 and "needs a model" in refused.stderr


def test_a_model_that_advised_is_disclosed(coating):
    advice = Consultation(asker="critic", topic="concerns", model="smol", reply={})
    inputs = {"messages": [*coating.record.messages, advice], "units": ["software"]}
    assert "(smol) advised as critic" in labtrio.load_skill("draft").execute(inputs).paragraphs[0].text


def test_polishing_a_draft_keeps_its_numbers(coating, monkeypatch):
    def ask(task, facts, reply, tier, check):
        return reply(text=facts["paragraph"].replace("We varied", "We altered").replace("seed 7", "seed 8"))

    models = SimpleNamespace(for_skill=lambda name: SimpleNamespace(ask=ask))
    monkeypatch.setattr("labtrio.experiments.writing.configured", lambda: models)
    result = draft_units(coating.record, ["variables", "design"], polish=True)
    assert result.paragraphs[0].text.startswith("We altered") and "seed 7" in result.paragraphs[1].text
    assert result.unpolished == {"design": "the number '7' became '8'"}


def peaked(sheet):
    noise = np.random.default_rng(sheet.run.iloc[0]).normal(0, 0.1, len(sheet))
    return (10 - (sheet.a - 3) ** 2 / 9 - (sheet.b - 70) ** 2 / 200 + noise).round(2)


def test_a_sheet_that_was_taken_back_is_reported_and_counts_for_nothing(tmp_path):
    campaign = labtrio.Campaign.create(SPEC, tmp_path, seed=3)
    sheet = campaign.ask()
    campaign.tell(sheet.assign(y=peaked(sheet) + 500))
    campaign.correct(1, {"y": 505}, "misread")
    campaign.retract("last week's file")
    drafted = texts(campaign)
    assert "took back sheet 1" in drafted["exclusions"] and "misread" not in drafted["exclusions"]
    assert not {"design", "analysis"} & drafted.keys() and "ranged" not in drafted["runs"]
    campaign.tell(sheet.assign(y=peaked(sheet)))
    assert f"to {peaked(sheet).max():g}." in texts(campaign)["runs"]


def test_mishaps_limits_queries_and_kinds_are_described_as_they_were_treated(tmp_path):
    responses = {
        "y": {"goal": "maximize", "bounds": [0, 1000]},
        "pits": {"kind": "count"},
        "sealed": {"kind": "pass-fail"},
    }
    spec = SPEC | {"budget": 24, "responses": responses, "fixed": {"film": 100}}
    campaign = labtrio.Campaign.create(spec, tmp_path, seed=3)
    odd = {2: "<1", 4: "not detected", 20: 400}
    while len(sheet := campaign.ask()):
        campaign.tell(
            sheet.assign(
                y=[odd.get(run, y) for run, y in zip(sheet.run, peaked(sheet), strict=True)],
                pits=sheet.run % 4,
                sealed=sheet.run % 2,
                film=np.where(sheet.run == 7, 103, 100),
                mishap=np.where(sheet.run == 5, "Probe fiel herunter", ""),
            )
        )
    campaign.correct(3, {}, "measured again")
    campaign.correct(6, {"pits": 3}, "miscounted")
    drafted = texts(campaign)
    for unit, words in [
        ("variables", "pits (a count) and sealed (pass or fail)"),
        ("conduct", "In run 7, film departed from its fixed value."),
        ("exclusions", 'Probe fiel herunter"): run 5.'),
        ("exclusions", "Queried and held out (y is 400"),
        ("exclusions", "We checked run 3 and let it stand"),
        ("exclusions", "We corrected pits from 2 to 3 in run 6"),
        ("exclusions", "Of 24 readings with a result, we set aside 2."),
        ("analysis", "wild readings"),
        ("analysis", "Results for y that lay beyond a limit were modelled as censored."),
        ("analysis", "y were kept between 0 and 1000."),
        ("analysis", "sealed as pass or fail, by a probit model"),
        ("runs", "In 2 readings, y was below what could be measured."),
        ("runs", "sealed was a pass in 11."),
    ]:
        assert words in drafted[unit]
    assert "actual ones" not in drafted["conduct"] and "from 1 to" not in drafted["runs"]


def test_a_policy_is_named_and_its_order_is_not_called_random(tmp_path):
    class Mine:
        def decide(self, turn):
            return turn.by_rules

    campaign = labtrio.Campaign.create(SPEC, tmp_path, seed=3, policies={"researcher": Mine()})
    sheet = campaign.ask()
    campaign.tell(sheet.assign(y=peaked(sheet)))
    drafted = texts(campaign)
    assert "our own policy, Mine" in drafted["design"] and "random" not in drafted["design"]
    assert "Mine, acted as researcher" in drafted["software"]


def test_an_unconfirmed_setting_is_called_so_and_an_old_analysis_is_not_called_robust(coating):
    messages = coating.record.messages
    last = max(index for index, each in enumerate(messages) if each.kind == "analysis")
    old = messages[last].but(version=None, best=messages[last].best.but(unconfirmed=True))
    inputs = {"messages": [*messages[:last], old], "units": ["analysis", "recommendation"]}
    analysis, recommendation = labtrio.load_skill("draft").execute(inputs).paragraphs
    assert "wild" not in analysis.text and "unconfirmed" in recommendation.text
