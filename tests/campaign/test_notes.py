"""Words do not remove data unseen, and a mishap is not missed for the language that it was written in."""

import numpy as np
import pytest

from labtrio import LabtrioError, load_skill


def advice_on(note):
    advice = load_skill("vet").execute({"readings": [{"run": 1, "values": {"y": 1}, "note": note}]}).advice
    return [(each.action, each.priority) for each in advice]


@pytest.mark.parametrize(
    "note",
    [
        "Glue failed",
        "spilled half of it",
        "no bubbles, but the pipette tip leaked",
        "do not use",
        "run 3 spilled",
    ],
)
def test_a_note_that_is_plainly_a_mishap_sets_its_reading_aside(note):
    assert advice_on(note) == [("exclude", "knowledge")]


@pytest.mark.parametrize(
    "note",
    [
        "contamination, none seen",
        "spill tray replaced",
        "deliberately contaminated",
        "contamination 2%",
        "spillover 5",
    ],
)
def test_a_note_that_may_be_a_mishap_holds_its_reading_for_a_person(note):
    assert advice_on(note) == [("query", "knowledge")]


@pytest.mark.parametrize(
    "note",
    [
        "vial cracked",
        "air bubble in well",
        "forgot to add catalyst",
        "样品洒了",
        "移液错误",
        "Probe verschüttet",
        "contaminated?",
        "heating failed",
        "contamination check not passed",
        "forgot to keep cold",
        "❌",
    ],
)
def test_a_note_that_is_not_understood_is_put_to_a_person(note):
    assert advice_on(note) == [("query", "cleaning")]


@pytest.mark.parametrize(
    "note",
    [
        "",
        "-",
        "n/a",
        "coating cracked",
        "coating cracked and failed",
        "viscosity dropped",
        "no contamination seen",
        "the glue didn't fail",
        "contamination check passed",
        "pH dropped on cooling",
    ],
)
def test_an_observation_is_a_result(note):
    assert advice_on(note) == []


def test_harmless_notes_leave_their_results_in(primer):
    notes = ["contamination check passed", "sample mixed up to 2000 rpm", "pH dropped on cooling"]
    receipt = primer.record(primer.filled().assign(note=[*notes, "bonded well cohesive failure", *[""] * 4]))
    assert all(primer.run(number).values for number in range(1, 9))
    assert not receipt.set_aside and [each[:5] for each in receipt.queries] == ["run 2", "run 4"]
    primer.campaign.correct(2, {}, "that is how we mix")
    assert not any("run 2" in each for each in primer.campaign.status().to_check)


def test_any_mark_under_mishap_sets_a_reading_aside_and_its_run_is_repeated(primer):
    sheet = primer.filled().assign(mishap=["样品洒了", "x", "no", "", "0", "Nein", "否", ""])
    receipt = primer.record(sheet.assign(status=[*[""] * 7, "Mishap"]))
    assert receipt.set_aside[0] == 'run 1: it is marked as a mishap: "样品洒了".'
    assert receipt.set_aside == primer.campaign.status().set_aside
    primer.next()
    assert {run.repeats for run in primer.campaign.record.state.pending} == {1, 2, 8, None}


@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_model_does_not_see_is_in_the_receipt_and_the_status(primer, seed):
    rng = np.random.default_rng(seed)
    words = [
        "spilt",
        "glue",
        "failed",
        "not",
        "no",
        "check",
        "passed",
        "sample",
        "dropped",
        "well",
        "cracked",
        "tip",
        "broke",
        "洒了",
        "special",
        ",",
        "?",
    ]
    notes = [" ".join(rng.choice(words, rng.integers(1, 4))) for _ in range(8)]
    receipt = primer.record(primer.filled().assign(note=notes))
    unseen = {f"run {number}" for number in range(1, 9) if not primer.run(number).values}
    assert unseen == {each.partition(":")[0] for each in primer.campaign.status().set_aside}
    assert unseen <= {each.partition(":")[0] for each in (*receipt.set_aside, *receipt.queries)}


def test_a_result_that_can_mean_two_things_is_asked_about(primer):
    sheet = primer.filled().astype({"strength": object})
    sheet.loc[1, "strength"] = "ND"
    with pytest.raises(LabtrioError, match=r"line 3.*can mean two things"):
        primer.record(sheet)
