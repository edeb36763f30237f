from pathlib import Path

import pytest

from labtrio import LabtrioError, load_skill
from labtrio.benchmarks.speed.literature import made_up_export
from labtrio.experiments.workflows.engine import run_workflow
from labtrio.schema.model import NoReply

EXPORTS = sorted(map(str, Path(__file__).with_name("exports").iterdir()))


def screen(papers, model=None, **criteria):
    return load_skill("screen").execute({"papers": papers, "criteria": criteria}, model=model)


def test_a_term_cannot_become_an_operator():
    inputs = {"concepts": ['x"[tiab] OR ("y', "AND"], "exclude": ["mice"]}
    assert (
        load_skill("query").execute(inputs).query
        == '(("x tiab OR y"[tiab]) AND ("AND"[tiab])) NOT ("mice"[tiab])'
    )
    inputs = {"concepts": [{"terms": ["cur*"], "mesh": ["Epoxy Resins"]}], "to_year": 2020}
    assert load_skill("query").execute(inputs | {"database": "wos"}).query == (
        'TS=(cur* OR "Epoxy Resins") AND PY=(1500-2020)'
    )
    with pytest.raises(LabtrioError, match="at least 4 characters"):
        load_skill("query").execute(inputs)


def test_exports_of_every_format_merge():
    prisma = screen(EXPORTS, recent={"from_year": 2020}).prisma
    assert (prisma.identified, prisma.duplicates, prisma.excluded_by, prisma.included) == (
        14,
        12,
        {"recent": 1},
        1,
    )


def test_planted_duplicates_are_found_and_the_counts_add_up(tmp_path):
    distinct = made_up_export(tmp_path / "big.ris", 1000)
    result = screen(tmp_path / "big.ris", topic={"any_of": ["epoxy"]}, recent={"from_year": 2010})
    prisma = result.prisma
    assert prisma.screened == distinct == len(result.decisions) == 1000 - len(result.duplicates)
    assert prisma.screened == sum(prisma.excluded_by.values()) + len(result.included)
    assert min(prisma.excluded_by.values()) > 0 < prisma.included


@pytest.mark.parametrize(
    ("criterion", "paper", "answer", "confidence"),
    [
        ({"any_of": ["rat"]}, {"title": "Rats and doses", "abstract": "x"}, "met", "high"),
        ({"any_of": ["rat"]}, {"title": "Rates of separation", "abstract": "x"}, "unmet", "medium"),
        ({"any_of": ["pull off"]}, {"title": "A", "abstract": "By pull-off tests."}, "met", "medium"),
        ({"any_of": ["random*"]}, {"title": "A", "types": ["Randomized Controlled Trial"]}, "met", "high"),
        ({"any_of": ["Sjögren"]}, {"title": "SJOGREN syndrome"}, "met", "high"),
        ({"any_of": ["C++"]}, {"title": "Vitamin C", "abstract": "x"}, "unmet", "medium"),
        ({"any_of": ["环氧"]}, {"title": "水性环氧涂料"}, "met", "high"),
        ({"any_of": ["epoxy"]}, {"title": "A coating"}, "unclear", "low"),
        ({"none_of": ["mice"]}, {"title": "A", "abstract": "We dosed mice."}, "unmet", "medium"),
        ({"none_of": ["diabetes"]}, {"title": "Adults without diabetes"}, "unclear", "low"),
        ({"none_of": ["children"]}, {"title": "A", "abstract": "Children were excluded."}, "unclear", "low"),
        ({"from_year": 2020}, {"title": "A"}, "unclear", "low"),
        ({"from_year": 2020, "to_year": 2020}, {"title": "A", "year": 2020}, "met", "high"),
    ],
)
def test_rules(criterion, paper, answer, confidence):
    [decision] = screen([paper], c=criterion).decisions
    assert (decision.criteria["c"].answer, decision.criteria["c"].confidence) == (answer, confidence)
    assert (decision.included, decision.check) == (answer != "unmet", answer == "unclear")


def test_a_model_excludes_only_with_a_real_quote(scripted):
    papers = [{"title": f"Paper {n}", "abstract": "A cohort was followed.", "year": 2020} for n in range(4)]
    papers[3]["year"] = 1990
    no = {"answer": "unmet", "confidence": "high", "reason": "not a trial"}
    model = scripted(
        no | {"quote": "a cohort was followed"}, no | {"quote": "a survey"}, NoReply("cap reached")
    )
    result = screen(papers, model, trial={"question": "It is a trial."}, recent={"from_year": 2000})
    assert [(each.included, each.check) for each in result.decisions] == [(0, 0), (1, 1), (1, 1), (0, 0)]
    assert len(model.asked) == 3 and result.prisma.excluded_by == {"trial": 1, "recent": 1}


def nbib(*records):
    return "\n".join(
        f"PMID- {n}\nTI  - {title}\nAB  - {abstract}\n{more}" for n, title, abstract, more in records
    )


def test_the_weekly_digest(tmp_path):
    old = [(n, f"Epoxy paper {n}", "We found a change of 2.5 MPa. It held.", "") for n in range(1, 6)]
    new = [
        (1, "EPOXY PAPER 1.", old[0][2], ""),
        (2, old[1][1], old[1][2].replace("2.5", "-2.5"), ""),
        (3, *old[2][1:3], "RIN - J Ex. 2024;2:1\n"),
        (4, *old[3][1:]),
        (
            6,
            "Epoxy <script>x</script>",
            "Lee et al. found an OR of 9. We found an OR of 2.1 (95% CI 1.2-3.7).",
            "",
        ),
        (7, "Bees", "On bees.", ""),
    ]
    for name, records in (("old", old), ("new", new)):
        (tmp_path / name).write_text(nbib(*records))
    inputs = {
        "current": tmp_path / "new",
        "previous": tmp_path / "old",
        "criteria": {"c": {"any_of": ["epoxy"]}},
    }
    outcome = run_workflow("digest", tmp_path / "out", inputs)
    digest = outcome.steps["digest"].output
    assert outcome.ok and (digest["unchanged"], digest["new_not_relevant"], len(digest["gone"])) == (2, 1, 1)
    assert [[change["field"] for change in each["changes"]] for each in digest["changed"]] == [
        ["status", "notices"],
        ["abstract"],
    ]
    assert digest["new"][0]["quotes"] == ["We found an OR of 2.1 (95% CI 1.2-3.7)."]
    page = (tmp_path / "out" / "digest.html").read_text("utf-8")
    assert "new, line 18" in page and "-2.5 MPa" in page and "<script>x" not in page


def test_the_literature_workflow_ends_in_hypotheses(tmp_path):
    (tmp_path / "found").write_text(
        nbib((1, "Primers", "Adhesion fell with increasing humidity.", "DP  - 2020\n"))
    )
    inputs = {
        "papers": tmp_path / "found",
        "concepts": "primer",
        "factors": {"humidity": {"low": 20, "high": 80}},
        "responses": {"adhesion": {"goal": "maximize"}},
    }
    outcome = run_workflow("literature", tmp_path / "out", inputs)
    [proposal] = outcome.steps["hypothesize"].output["proposals"]
    assert outcome.ok and proposal["hypothesis"]["shape"] == "falls" and "Adhesion fell" in proposal["basis"]
    assert "offline" in outcome.steps["cite"].output["checks"][0]["reason"]
    assert run_workflow("literature", tmp_path / "bare", {"papers": tmp_path / "found", "concepts": "x"}).ok


def test_a_bare_record_is_not_news_every_week():
    old, new = {"title": "Editorial"}, {"title": "Reply"}
    digest = load_skill("digest").execute({"previous": [old], "current": [new, old], "relevant": [new]})
    assert ([each.citation for each in digest.new], digest.unchanged, digest.gone) == (["Reply"], 1, [])


@pytest.mark.parametrize(
    ("term", "searched"),
    [
        ("mouse", "mouse"),
        ('"mouse"', '"mouse"'),
        ("near", '"near"'),
        ("NEAR/3", '"NEAR/3"'),
        ("pull-off", '"pull-off"'),
        ("*oxide", "*oxide"),
        ("sul*ur", "sul*ur"),
        ("l?chee$", "l?chee$"),
        ("odo$r control", '"odor control" OR "odo?r control"'),
    ],
)
def test_web_of_science_quotes_and_wildcards(term, searched):
    assert load_skill("query").execute({"concepts": [term], "database": "wos"}).query == f"TS=({searched})"


@pytest.mark.parametrize(
    ("term", "database"),
    [("ze*", "wos"), ("*ze", "wos"), ("ze?", "wos"), ("and/*", "wos"), ("wom?n", "pubmed")],
)
def test_a_wildcard_that_the_database_would_not_take_is_refused(term, database):
    with pytest.raises(LabtrioError, match="the term"):
        load_skill("query").execute({"concepts": [term], "database": database})
