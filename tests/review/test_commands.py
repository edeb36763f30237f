import json

import pandas as pd
import pytest

import labtrio
from labtrio.benchmarks.critic import export_cases, run_benchmark
from labtrio.benchmarks.critic.cases import Recipe, make_case
from labtrio.benchmarks.critic.page import page as bench_page
from labtrio.benchmarks.critic.rates import Rate
from labtrio.skills.review.page import page
from labtrio.skills.review.pictures import picture

PLAN = "<b>coat,day\n" + "old,Mon\n" * 4 + "new,Tue\n" * 4
ROLES = ("--factor", "<b>coat", "--nuisance", "day")


def test_review_fix_and_report(command, tmp_path):
    (tmp_path / "plan.csv").write_text(PLAN)
    done = command("review", "plan.csv", *ROLES, "--fix", "new.csv", "--report", "r.html", "--json")
    result = json.loads(done.stdout)
    assert (
        done.returncode == 1 and result["findings"][0]["severity"] == "blocker" and result["repair"]["passes"]
    )
    html = (tmp_path / "r.html").read_text()
    assert html.count("<img") == len(result["findings"]) and "<b>coat" not in html
    again = command("review", "new.csv", *ROLES)
    assert again.returncode == 0 and "No blocker or warning" in again.stdout


@pytest.mark.parametrize(
    "words",
    [
        ("review", "--fix"),
        ("review", "--report"),
        ("power", "--report"),
        ("analyze", "--response=y", "--report"),
    ],
    ids=" ".join,
)
def test_no_output_takes_the_place_of_a_persons_table(command, tmp_path, words):
    results = "coat,day,y\n" + "".join(
        f"{'old,Mon' if run < 4 else 'new,Tue'},{run**0.5}\n" for run in range(8)
    )
    (tmp_path / "results.csv").write_text(results)
    done = command(words[0], "results.csv", "--factor=coat", "--nuisance=day", *words[1:], "./results.csv")
    assert (done.returncode, (tmp_path / "results.csv").read_text()) == (2, results)
    assert "results.csv exists" in done.stderr


def test_a_repaired_sheet_that_was_filled_in_is_replaced_only_on_request(command, tmp_path):
    (tmp_path / "plan.csv").write_text(PLAN)
    (tmp_path / "new.csv").write_text("results")
    words = ("review", "plan.csv", *ROLES, "--fix", "new.csv", "--report", "r.html")
    assert command(*words).returncode == 2 and (tmp_path / "new.csv").read_text() == "results"
    assert command(*words, "--overwrite").returncode == 1 and len(pd.read_csv(tmp_path / "new.csv")) == 8
    assert command(*words).returncode == 1  # the same sheet again, and a page over a page


@pytest.mark.parametrize("kind", ["simpson", "alias", "same_order", "shift", "no_error_df", "overreach"])
def test_every_finding_has_a_picture(kind):
    made = make_case(Recipe(kind=kind, runs=48, strength=0.9, seed=9, repeat=0))
    review = labtrio.review(made.table, effect=0.3, sd=1, **made.roles)
    assert page(review, picture).html().count("<img") == len(review.findings) > 0


def test_the_benchmark_scores_a_users_critic(tmp_path):
    (tmp_path / "mine.py").write_text("def always(table, roles):\n    return [{'columns': ['A', 'B']}]\n")
    name = f"{tmp_path / 'mine.py'}:always"
    results = run_benchmark(3, 1, ["detection"], ["covariate"], [name], workers=1)
    mine, ours = results.critics[name], results.critics["labtrio"]
    assert (mine.recall.value, mine.false_alarms.value, mine.named.value) == (1, 1, 0)
    assert ours.false_alarms.value < 0.2 < ours.recall.value < 1 and ours.named.value == 1
    assert "<img" in bench_page(results, pictures=True).html()
    with pytest.raises(labtrio.LabtrioError, match="did you mean 'always'"):
        run_benchmark(3, 1, critics=[name[:-1]])


def test_the_critic_pays_its_way():
    results = run_benchmark(3, 1, ["power", "worth"], workers=1)
    assert (results.power.under_70.value, results.power.over_90.value) == (1, 0)
    off, on = results.worth["all"].off, results.worth["all"].on
    assert on.wrong.hits < off.wrong.hits and on.right.hits >= off.right.hits and on.mean_runs <= 36


def test_exported_cases_can_be_reviewed(tmp_path):
    export_cases(tmp_path, 3, 1, ["pseudoreplication"])
    entries = json.loads((tmp_path / "cases.json").read_text())
    assert {entry["answer"]["flawed"] for entry in entries} == {True, False}
    for entry in entries:
        codes = [
            each.code
            for each in labtrio.review(pd.read_csv(tmp_path / entry["file"]), **entry["roles"]).findings
        ]
        assert ("pseudoreplication" in codes) == entry["answer"]["flawed"]
    with pytest.raises(labtrio.LabtrioError, match="not empty"):
        export_cases(tmp_path, 3, 1)


def test_wilson_interval():
    rate = Rate.of([True] * 81 + [False] * 182)  # Newcombe's (1998) first example
    assert (rate.low, rate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
