import gzip
import json
import time
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from labtrio import LabtrioError, load_skill
from labtrio.experiments.workflows.engine import run_workflow
from labtrio.formats.web import is_public

PAGE = """<html><head><title>Cure study</title><script>var secret = 1</script></head><body>
<nav><a href="/">Home</a> <a href="/in">Sign in</a></nav><article><h1>Cure study</h1>
<p>We coated 48 panels and cured them at 80 °C for an hour, then pulled each one off after a day at rest.</p>
<p>We found a difference of 2.1 MPa (95% CI 1.2 to 3.0) between the two primers, which held in every lot.</p>
<p>The oven was checked with a reference probe before each batch, and their order was drawn by lot.</p>
<table><tr><th>temp</th><th>adhesion</th></tr><tr><td>70</td><td>8.1</td></tr>
<tr><td>90</td><td>9.4</td></tr></table>
</article><footer>Cookie settings</footer></body></html>"""


def fetch(url, **limits):
    return load_skill("fetch").execute({"url": url, **limits})


@pytest.fixture
def allowed(server, monkeypatch):
    monkeypatch.setenv("LABTRIO_PRIVATE_HOSTS", "127.0.0.1")
    return server


def test_main_text_and_tables_after_a_redirect(allowed, tmp_path):
    def answer(request):
        if request.path == "/":
            return request.reply(status=302, Location="/paper")
        body = gzip.compress(PAGE.encode("cp1252"))
        return request.reply(body, Content_Type="text/html; charset=windows-1252", Content_Encoding="gzip")

    allowed.answer = answer
    page = fetch(allowed.url)
    assert (page.url, page.title, page.tables[0]["adhesion"].tolist()) == (
        allowed.url + "/paper",
        "Cure study",
        [8.1, 9.4],
    )
    assert "80 °C" in page.text and not any(each in page.text for each in ("Sign in", "Cookie", "secret"))
    outcome = run_workflow("page", tmp_path, {"url": allowed.url})
    assert outcome.ok and outcome.steps["extract"].output["papers"][0]["effect"]["high"] == 3


def test_a_private_address_is_refused_before_any_request(server):
    with pytest.raises(LabtrioError, match="private address"):
        fetch(server.url)
    assert not server.seen


def test_a_redirect_is_checked_again(allowed):
    allowed.answer = lambda request: request.reply(
        status=302, Location=f"http://localhost:{allowed.server_port}/"
    )
    with pytest.raises(LabtrioError, match="localhost is a private address"):
        fetch(allowed.url)
    assert len(allowed.seen) == 1


def test_which_addresses_are_public():
    private = (
        "10.1.2.3 172.16.0.1 192.168.1.1 127.0.0.1 0.0.0.0 169.254.0.1 100.64.0.1 224.0.0.1 ::1 :: fe80::1"
    )
    private += " fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"
    assert not any(map(is_public, private.split()))
    assert all(map(is_public, ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]))


def drip(request):
    request.reply()
    for _ in range(100):
        request.wfile.write(b"x")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda request: request.reply(b"x" * 20_000), "larger than"),
        (lambda request: request.reply(gzip.compress(b"x" * 10**6), Content_Encoding="gzip"), "larger than"),
        (lambda request: request.reply(status=301, Location="/"), "redirects more than 5"),
        (lambda request: request.reply(status=302, Location="file:///notes.txt"), "only http"),
        (lambda request: request.reply(status=404), "status 404"),
        (lambda request: request.reply(b"%PDF", Content_Type="application/pdf"), "application/pdf"),
        (drip, "within 1.5 s"),
    ],
)
def test_limits(allowed, answer, words):
    allowed.answer = answer
    with pytest.raises(LabtrioError, match=words):
        fetch(allowed.url, max_bytes=10_000, timeout=1.5)


TITLE = "Curing of epoxy primers on steel"
WORK = {
    "DOI": "10.5555/a#1",
    "title": ["Curing of <i>epoxy</i> primers on steel"],
    "subtitle": ["a study"],
    "author": [{"family": "Lee", "given": "Ann"}],
    "issued": {"date-parts": [[2020, 12]]},
    "published-print": {"date-parts": [[2021]]},
}
WORKS = {"10.5555/a#1": WORK, "10.5555/r": WORK | {"updated-by": [{"type": "retraction"}]}}
FAST = {"x_rate_limit_limit": "50", "x_rate_limit_interval": "1s"}


def as_crossref(request):
    url = urlsplit(request.path)
    message = {"items": [WORK]} if url.query else WORKS.get(unquote(url.path).removeprefix("/works/"))
    request.reply(
        json.dumps({"message": message}) if message else "Resource not found.",
        200 if message else 404,
        **FAST,
    )


@pytest.fixture
def crossref(server, monkeypatch):
    monkeypatch.setenv("LABTRIO_CROSSREF_URL", server.url)
    server.answer = as_crossref
    return server


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("labtrio.skills.cite.crossref.time.sleep", (asked := []).append)
    return asked


def cite(*references, **inputs):
    return load_skill("cite").execute({"references": list(references), **inputs}).checks


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, "verified"),
        ({"year": 2021, "title": TITLE.upper() + ": a study."}, "verified"),
        ({"doi": ""}, "verified"),
        ({"year": 2019}, "mismatch"),
        ({"title": "Curing of epoxy primers on glass"}, "mismatch"),
        ({"doi": "10.5555/none"}, "unverified"),
        ({"title": ""}, "unverified"),
        ({"doi": "", "title": "Curing of epoxy primers on glass"}, "unverified"),
        ({"doi": "", "authors": ["Diaz, C"]}, "unverified"),
        ({"doi": "10.55/broken"}, "unverified"),
    ],
)
def test_cite(crossref, changes, status):
    [check] = cite({"doi": "10.5555/a#1", "title": TITLE, "year": 2020, "authors": ["Lee A"]} | changes)
    assert check.status == status
    assert check.registered is None or status != "unverified" or changes == {"title": ""}


def test_cite_is_polite(crossref, waits):
    retracted, *_ = cite(
        *[{"doi": "10.5555/r", "title": TITLE}] * 2, {"title": "A&rows=9", "year": 2020}, mailto="a@b.test"
    )
    assert retracted.retracted and len(crossref.seen) == 2 and waits[1] <= 0.02
    assert "mailto:a@b.test" in crossref.seen[0].headers["User-Agent"]
    assert parse_qs(urlsplit(crossref.seen[1].path).query)["rows"] == ["5"]


def test_cite_waits_when_told_to(crossref, waits):
    crossref.answer = lambda r: (
        as_crossref(r) if len(crossref.seen) > 1 else r.reply(status=429, Retry_After="20")
    )
    assert cite({"doi": "10.5555/r", "title": TITLE})[0].status == "verified" and 15 < waits[1] <= 20


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (lambda request: request.reply(status=403), 1),
        (lambda request: request.reply(status=429, Retry_After="3600"), 1),
        (lambda request: request.reply(status=503, **FAST), 9),
        (lambda request: request.reply("<html>Sign in to the network</html>"), 3),
        (lambda request: None, 3),
    ],
)
def test_a_failing_service_gives_unverified_and_is_left_alone(crossref, waits, answer, requests):
    crossref.answer = answer
    checks = cite(*({"doi": f"10.5555/{n}", "title": TITLE} for n in range(6)))
    assert {each.status for each in checks} == {"unverified"} and len(crossref.seen) == requests


@pytest.mark.parametrize(
    ("kind", "words", "retracted"),
    [
        ("expression_of_concern", "an expression of concern", False),
        ("partial_retraction", "a partial retraction", False),
        ("corrigendum", "updated (corrigendum)", False),
        ("new_version", "updated (new version)", False),
        ("withdrawal", "retracted", True),
        ("removal", "retracted", True),
    ],
)
@pytest.mark.parametrize("key", ["updated-by", "update-to"])
def test_cite_reports_every_kind_of_update(crossref, key, kind, words, retracted):
    work = {"DOI": "10.5555/a", "title": [TITLE], key: [{"type": kind, "DOI": "10.5555/a"}]}
    crossref.answer = lambda request: request.reply(json.dumps({"message": work}), **FAST)
    [check] = cite({"doi": "10.5555/a", "title": TITLE})
    assert words in check.reason and check.retracted == retracted and len(check.notices) == 1
    [decision] = load_skill("screen").execute({"papers": [work]}).decisions
    assert decision.check == ("updated" not in words)


def test_the_page_workflow_reads_the_page_again(server, monkeypatch, tmp_path):
    monkeypatch.setenv("LABTRIO_PRIVATE_HOSTS", "127.0.0.1")
    for ratio, resumed in ((2.1, False), (2.1, True), (3.4, False)):
        text = f"We found an OR of {ratio} (95% CI 1.2 to 3.7)."
        server.answer = lambda request, text=text: request.reply(text, Content_Type="text/plain")
        extract = run_workflow("page", tmp_path, {"url": server.url}).steps["extract"]
        assert (extract.output["papers"][0]["effect"]["value"], extract.resumed) == (ratio, resumed)
        assert text in (tmp_path / "report.html").read_text()
