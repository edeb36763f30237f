"""The page from end to end, in Chromium. Each test waits for what it expects, and never for a time."""

import http.client
import io
import json
import re
import shlex
import sqlite3
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pandas as pd
import pytest
from scipy import stats

import labtrio
from labtrio import Campaign
from labtrio.benchmarks.speed._served import Server, chromium, chromium_path
from labtrio.formats.page import Page
from labtrio.formats.wells import ROW_LETTERS
from labtrio.schema.base import Interval

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("nicegui")
pytestmark = pytest.mark.skipif(not chromium_path(), reason="needs Chromium")

PATIENCE = 90_000  # milliseconds, which only a failing test uses up
NASTY = "<img src=x onerror=alert(1)> {{7*7}} `${alert(2)}` </script>"
SPEC = {
    "budget": 16,
    "batch": 4,
    "factors": {"temp": {"low": 60, "high": 120, "step": 1}, "catalyst": {"levels": ["none", "DMP-30"]}},
    "responses": {"strength": {"goal": "maximize", "unit": "MPa"}},
}
TWICE = "(button) => { button.click(); button.click() }"  # both of which reach the server
PASTE = """(cell, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    cell.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "anyio.py").write_text("open('ran', 'w')")  # what a worker would import first
    running = Server(folder)
    yield running
    running.stop()
    assert "Traceback" not in running.log.read_text()
    assert not (folder / "ran").exists()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as launched:
        yield launched.new_context(viewport={"width": 1200, "height": 800}, reduced_motion="reduce")


class Tab:
    """A tab that notes each script error, alert and request to anywhere but the server."""

    def __init__(self, context, server):
        self.page, self.server, self.mishaps = context.new_page(), server, []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", self.note)
        self.page.on("dialog", self.note)
        self.page.on("request", lambda sent: self.is_local(sent.url) or self.note(sent.url))
        self.page.on("console", lambda said: "Content Security Policy" in said.text and self.note(said.text))

    def note(self, mishap):
        self.mishaps.append(mishap)

    def is_local(self, url):
        return url.startswith((f"{self.server.origin}/", "data:", "blob:"))

    def open(self, path="/", **query):
        self.page.context.request.get(self.server.link, max_redirects=0)
        self.page.goto(f"{self.server.origin}{path}?{urlencode(query)}")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name).last

    def press(self, name):
        self.button(name).click()

    def switch(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, option):
        self.field(label).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def upload(self, name, content):
        file = {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
        self.page.locator("input[type=file]").set_input_files(file)

    def download(self, name):
        with self.page.expect_download() as arriving:
            self.press(name)
        return Path(arriving.value.path()).read_bytes()

    def give_reason(self, reason, button):
        self.field("Reason, which goes on record").fill(reason)
        self.page.get_by_role("dialog").get_by_role("button", name=button, exact=True).evaluate(TWICE)


@pytest.fixture
def tabs(browser, server):
    opened = []

    def new(*path, **query):
        opened.append(Tab(browser, server))
        return opened[-1].open(*path, **query)

    yield new
    for each in opened:
        each.page.close()
    assert [mishap for each in opened for mishap in each.mishaps] == []


def begun(server, folder, **changes):
    campaign = Campaign.create(SPEC | changes, server.folder / folder)
    campaign.ask()
    return campaign


def said(campaign, kind):
    campaign.status()
    return [each for each in campaign.record.messages if each.kind == kind]


def results(campaign):
    return {run: each.values["strength"] for (run, _), each in campaign.record.state.readings.items()}


def test_a_file_is_checked_repaired_and_analysed_as_the_command_line_would(tabs, server, command):
    tab = tabs()
    tab.press("Results with a hidden flaw")
    tab.sees("An effect reverses within groups")
    expect(tab.page.locator(".finding img").first).to_be_visible()
    assert b"reverses" in tab.download("Download the review")

    tab.switch("Analysis")
    tab.sees(re.compile("catalyst .* from new to old"))
    adjusted = labtrio.analyze(
        server.folder / "uploads/catalyst-by-day.csv",
        "yield",
        factors=["catalyst", "temperature"],
        nuisance=["day"],
    )
    tab.sees(adjusted.answer[1])
    tab.choose("Role of day", "No role")
    expect(tab.page.locator("pre").last).not_to_contain_text("--nuisance")
    tab.page.reload()  # which keeps the roles and the tab
    report = tab.download("Download the analysis").decode()
    words = shlex.split(tab.page.locator("pre").last.text_content())
    answer = json.loads(command(words[1], server.folder / words[2], *words[3:], "--json").stdout)["answer"]
    assert answer != adjusted.answer and "Analysis of yield" in report
    tab.sees(answer[0])

    tab.open("/check").press("A plan that needs repair")
    tab.sees("Two things changed together")
    tab.switch("Repaired sheet")
    repaired = pd.read_csv(io.BytesIO(tab.download("as CSV")))
    assert len(repaired) >= 16 and not labtrio.review(repaired).blocked


def test_pasted_cells_stay_text_and_a_bad_file_gets_the_commands_message(tabs, server):
    tab = tabs("/check")
    tab.upload("lab.py", "print(1)")
    tab.sees("lab.py is a program")
    tab.press("Paste cells")
    rows = [f"{NASTY if run % 2 else 'plain'}\t{10 + run % 2 + run * 7 % 5 / 9:.2f}" for run in range(12)]
    tab.field("Cells").fill("\n".join([f"{NASTY}\tyield", *rows]))
    tab.press("Use these cells")
    expect(tab.page.get_by_role("cell", name=NASTY, exact=True)).to_have_count(6)
    tab.switch("Analysis")
    expect(tab.button("Download the analysis")).to_be_visible()
    expect(tab.page.locator("p.answer")).to_contain_text(NASTY)

    tab.press("Another file")
    tab.upload("../../empty.csv", " ")
    with pytest.raises(labtrio.LabtrioError) as refusal:
        tab.sees("it is empty")
        labtrio.read_table(server.folder / "uploads/empty.csv")
    expect(tab.page.get_by_role("alert").first).to_contain_text(
        str(refusal.value).replace(f"{server.folder}/", "")
    )
    tab.open("/check", file=str(server.log)).sees("the only folder in reach")
    tab.open("/campaigns/open", folder="..").sees("the only folder in reach")
    tab.open("/nowhere").sees("No such page")


def test_an_export_is_read_by_well_and_samples_are_dealt(tabs, server):
    tab = tabs("/check")
    grid = [
        ",".join([row, *(f"0.{column:02}{number}" for column in range(1, 13))])
        for number, row in enumerate(ROW_LETTERS[:8])
    ]
    tab.upload("reader.csv", "\n".join(["OD600," + ",".join(map(str, range(1, 13))), *grid]))
    tab.sees("96 readings from 96 wells")
    tab.press("Add a plate map")
    tab.upload(
        "map.csv",
        "well,strain\n" + "".join(f"{row}{at},{'ab'[at > 6]}\n" for row in "ABCDEFGH" for at in range(1, 13)),
    )
    tab.sees("Joined from uploads/map.csv")
    tab.press("Check and analyse it")
    tab.sees(re.compile("strain.*(well|column)"))  # one strain has the left half of the plate

    tab.page.get_by_role("link", name="Plates").click()
    tab.press("A freezer list")
    tab.choose("Keep together", "subject")
    tab.page.keyboard.press("Escape")
    expect(tab.page).to_have_url(re.compile("together.subject"))
    expected = labtrio.allocate(server.folder / "uploads/samples.csv", together="subject", plate=96)
    tab.sees(expected.summary)
    dealt = pd.read_csv(io.BytesIO(tab.download("as CSV")))
    assert (
        dealt[["batch", "well"]].to_numpy().tolist() == expected.table[["batch", "well"]].to_numpy().tolist()
    )
    tab.field("Batches or plates").fill("1")
    tab.sees("180 samples do not fit")


def test_a_plan_shows_its_errors_and_its_power_and_becomes_a_campaign(tabs, server):
    tab = tabs("/plan")
    tab.press("Fill in an example")
    expect(tab.field("Name").first).to_have_value("Primer coat")
    tab.field("High").first.fill("30")
    tab.field("Noise (SD)").fill("some")
    expect(tab.page.locator(".entry").first).to_contain_text("Low = 60 should be below high = 30")
    expect(tab.page.locator(".entry").nth(3)).to_contain_text("Noise (SD) = 'some': should be a valid number")
    tab.page.reload()
    expect(tab.field("High").first).to_have_value("30")
    tab.field("High").first.fill("110")
    tab.field("Noise (SD)").fill("1.2")

    power = stats.nct.sf(stats.t.isf(0.025, 18), 18, 1.5 / 1.2 * 24**0.5 / 2)  # of 24 runs in 3 blocks
    tab.sees(f"Every test has at least {int(100 * power)}% power")
    tab.page.get_by_role("slider").press("ArrowLeft")
    tab.sees("23 runs")
    tab.sees("The weakest test")
    tab.press("Get the run sheet")
    sheet = pd.read_csv(io.BytesIO(tab.download("as CSV")))
    assert len(sheet) == 23 and sheet.temperature.max() == 110 and sheet.adhesion.isna().all()
    tab.press("Close")

    tab.page.get_by_text("The bench: plates").click()
    tab.field("Plate or positions").fill("left, right")
    expect(tab.page.locator(".group", has=tab.field("Plate or positions"))).to_contain_text("has 2 places")
    tab.field("Plate or positions").fill("")
    tab.press("Limit a sum")
    tab.page.locator(".entry").last.get_by_label("× additive").fill("1")
    tab.field("Sum at most").fill("4")
    expect(tab.button("Get the run sheet")).to_be_visible()
    tab.button("Start a campaign").evaluate(TWICE)
    tab.press("Plan batch 1")
    tab.sees("Batch 1: 8 runs to do")
    assert [each.name for each in server.folder.glob("Primer*")] == ["Primer-coat"]
    assert Campaign.open(server.folder / "Primer-coat").ask().additive.max() <= 4


def test_typed_results_outlive_a_reload_a_second_tab_a_cancel_and_a_kill_and_count_once(tabs, server):
    campaign = begun(server, "typing")
    tab, other = (tabs("/campaigns/open", folder="typing") for _ in range(2))
    cell = lambda run, tab=tab: tab.field(f"strength, run {run}")  # noqa: E731
    cell(1).click()
    tab.page.keyboard.type("10.5\nabc\n")
    expect(cell(2, other)).to_have_value("abc")
    tab.page.reload()
    tab.press("Record results")
    tab.sees("run 2, column 'strength': 'abc' is not a usable number")
    cell(2).evaluate(PASTE, "1\n2\n3\n4\n")
    tab.sees("Those 4 rows of 1 cell do not fit")
    cell(2).evaluate(PASTE, "9,4\r\n11\r\n")
    expect(cell(3, other)).to_have_value("11")

    with sqlite3.connect(campaign.directory / "journal.sqlite", isolation_level=None) as writer:
        writer.execute("begin immediate")  # so that recording has to wait
        tab.press("Record results")
        tab.press("Cancel")
        tab.sees("Cancelled")
    assert results(campaign) == {}

    server.stop(at_once=True)
    cell(4).fill("12.25")
    other.page.close()
    server.start()
    tab.sees("Open the start-up link")
    tab.open("/campaigns/open", folder="typing")
    other = tabs("/campaigns/open", folder="typing")
    expect(cell(4, other)).to_have_value("12.25")
    tab.button("Record results").evaluate(TWICE)
    other.button("Record results").evaluate_all(
        "(buttons) => buttons[0]?.click()"
    )  # unless it is gone by now
    for each in (tab, other):
        expect(each.button("Plan batch 2")).to_be_visible()
    assert results(campaign) == {1: 10.5, 2: 9.4, 3: 11, 4: 12.25}
    assert len(said(campaign, "results")) == 1 and not (campaign.directory / "typed.csv").exists()


def test_queries_corrections_and_amendments_go_on_record_once_with_their_reasons(tabs, server):
    campaign = begun(server, "changes", name=NASTY)
    tab = tabs("/campaigns/open", folder="changes")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text(NASTY)
    tab.press("Upload results")
    tab.upload("filled.csv", f"run,strength,note\n1,10,\n2,940,\n3,11,{NASTY}\n4,12,\n")
    tab.sees("Recorded 4 runs as sheet 1")
    tab.page.locator(".notice", has_text="run 3: its note says").get_by_role("button").click()
    tab.give_reason(" ", "It stands")
    tab.sees("give a reason")
    tab.give_reason("only a remark", "It stands")
    tab.sees("Run 3 stands")

    tab.switch("Results")
    tab.press("Change run 2")
    tab.field("strength (MPa)").fill("9.4")
    campaign.withdraw(4, "wrong hardener")  # as from the command line, while the dialog is open
    tab.give_reason("typed 940", "Correct")
    tab.sees("changed elsewhere")
    tab.press("Cancel")
    tab.sees("no: withdrawn")
    tab.press("Change run 2")
    tab.field("strength (MPa)").fill("9.4")
    tab.give_reason("typed 940", "Correct")
    tab.sees("Run 2 is corrected")
    tab.press("Change run 1")
    tab.give_reason("spilt", "Withdraw")
    tab.sees("Run 1 is withdrawn")
    assert [each.reason for each in said(campaign, "correction")] == [
        "only a remark",
        "wrong hardener",
        "typed 940",
        "spilt",
    ]
    assert results(campaign)[2] == 9.4

    tab.switch("Set-up")
    tab.press("Change the campaign")
    tab.field("Runs in all").fill("20")
    tab.field("High").fill("100")
    tab.give_reason("a new oven", "Change it")
    tab.sees("20 runs, in batches of 4")
    tab.press("Overrule the critic")
    tab.give_reason("the rig couples them", "Overrule")
    tab.sees("The critic is overruled")
    tab.switch("Results")
    tab.press("Take back a sheet")
    tab.give_reason("last week's file", "Take it back")
    tab.sees("No result has been recorded yet")
    [amendment], [_], [_] = (said(campaign, kind) for kind in ("amendment", "override", "retraction"))
    assert (amendment.changed, amendment.reason) == (("budget", "factors"), "a new oven")
    tab.switch("The team")
    tab.sees("I take back sheet 1: last week's file")


def test_a_batch_of_ones_own_is_turned_down_until_the_critic_is_overruled(tabs, server):
    campaign = Campaign.create(SPEC, server.folder / "own")
    tab = tabs("/campaigns/open", folder="own")
    tied = "temp,catalyst\n60,none\n120,DMP-30\n120,DMP-30\n60,none\n"
    tab.press("Offer your own")
    tab.upload("mine.csv", tied)
    tab.sees("To go ahead all the same, override confounded")
    tab.press("Overrule the critic")
    tab.give_reason("the rig couples them", "Overrule")
    tab.sees("The critic is overruled")
    tab.press("Offer your own")
    tab.upload("mine.csv", tied)
    tab.sees("Batch 1: 4 runs to do")
    assert campaign.ask().temp.tolist() == [60, 120, 120, 60]


def test_a_plate_is_printed_with_its_map_and_recorded_from_the_instruments_export(tabs, server):
    bench = {"positions": 96, "replicates": 2, "controls": {"blank": {"kind": "blank"}}}
    campaign = Campaign.create(SPEC | {"bench": bench}, server.folder / "plate")
    tab = tabs("/campaigns/open", folder="plate")
    tab.press("Plan batch 1")
    tab.press("Print the work order")
    expect(tab.page.frame_locator("iframe").locator("img").first).to_be_visible()
    tab.page.evaluate("frames[0].addEventListener('beforeprint', () => (document.title = 'printing'))")
    tab.page.get_by_role("dialog").get_by_role("button", name="Print").click()
    expect(tab.page).to_have_title("printing")
    tab.press("Close")
    wells = campaign.work_order().wells
    expect(tab.page.locator("td.result")).to_have_count(len(wells))
    lines = [f"{well},{1 + (run or 0)}" for well, run in zip(wells.position, wells.run, strict=True)]
    tab.press("Upload results")
    tab.upload("export.csv", "\n".join(["Well,Absorbance", *lines]))
    tab.sees("Recorded 4 runs")
    assert results(campaign) == {run: run for run in (1, 2, 3, 4)}  # less the blank of 1


def test_a_simulated_campaign_is_watched_round_by_round_and_understood(tabs, server):
    tab = tabs()
    tab.press("A PCR")
    tab.button("Run batch 1").dblclick()
    expect(tab.button("Run batch 2")).to_be_visible()
    tab.sees("Batch 1 goes to the lab")
    campaign = Campaign.open(server.folder / "pcr-1")
    assert campaign.status().used == 8
    campaign.amend({"budget": 24}, "to be quick")
    tab.sees("8 of 24 runs")
    tab.press("Run to the end")
    tab.sees("The campaign is finished")

    status = campaign.status()
    value, span = status.recommendation.predicted["specific_yield"].digits()
    tab.switch("Answer")
    expect(tab.page.locator(".expected")).to_contain_text(re.compile(f"{value}.*{span}"))
    expect(tab.page.locator(".verdict")).to_have_count(len(status.verdicts))
    tab.switch("Explore")
    expect(tab.page.locator(".expected")).to_contain_text(span)
    tab.page.get_by_role("slider", name="anneal_temp").press("End")
    [hottest] = campaign.predict([status.recommendation.settings | {"anneal_temp": 68}]).to_numpy()[:, -4:-1]
    there = Interval(**dict(zip(("value", "low", "high"), hottest, strict=True))).digits()[1]
    assert there != span
    expect(tab.page.locator(".expected")).to_contain_text(there)
    tab.switch("Report")
    expect(tab.page.frame_locator("iframe").locator("p.answer").first).to_contain_text(span)
    assert tab.download("Download") == (campaign.directory / "report.html").read_bytes()


def test_an_option_of_the_trade_off_moves_the_profiler(tabs, server):
    cost = {"goal": "minimize", "terms": {"temp": 0.5}}
    campaign = begun(server, "priced", batch=8, responses=SPEC["responses"] | {"cost": cost})
    campaign.tell((sheet := campaign.ask()).assign(strength=sheet.temp / 10 + sheet.run % 3 / 10))
    options = campaign.trade_off()
    tab = tabs("/campaigns/open", folder="priced", tab="explore")
    tab.choose("Try an option", str(len(options)))
    tab.sees(f"temp: {options.temp.iloc[-1]:g}")
    expect(tab.page.locator(".expected .figure").last).to_contain_text(f"{options.temp.iloc[-1] / 2:g}")


def test_a_simulator_that_a_file_names_is_never_run(tabs, server):
    (folder := server.folder / "theirs").mkdir()
    (folder / "lab.py").write_text(f"open({str(server.folder / 'ran')!r}, 'w')")
    text = 'budget = 8\nlab = "lab.py:Lab"\n[factors.x]\nlow = 0\nhigh = 1\n[responses.y]\ngoal = "max"\n'
    (folder / "campaign.toml").write_text(text)
    tab = tabs("/campaigns")
    tab.page.get_by_role("link", name="theirs").click()
    tab.press("Start the campaign")
    tab.sees("This page only shows the campaign")
    expect(tab.button("Run batch")).to_have_count(0)

    tab.open("/plan").press("Open a campaign file")
    tab.upload("theirs.toml", text.replace("lab.py", "../theirs/lab.py"))
    tab.sees("kept as they are: lab")
    tab.press("Start a campaign")
    tab.sees("only `labtrio run` may run")
    assert not (server.folder / "ran").exists()


def ask(server, path="/", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request(
        method, path, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )
    reply = connection.getresponse()
    reply.text = "" if reply.status == 101 else reply.read().decode()
    connection.close()
    return reply


def test_only_the_start_up_link_lets_a_browser_in_and_only_from_the_page_itself(server):
    for path in (
        "/",
        "/?token=wrong",
        "/?token=",
        "/view?file=x",
        "/_nicegui_ws/socket.io/?EIO=4&transport=polling",
    ):
        assert ask(server, path).status == 403
    welcome = ask(server, f"/?{urlsplit(server.link).query}")
    cookie, *attributes = welcome.getheader("set-cookie").split("; ")
    assert welcome.status == 303 and "HttpOnly" in attributes and cookie.partition("=")[2] not in server.link
    page = ask(server, Cookie=cookie)
    assert page.status == 200 and "default-src 'self'" in page.getheader("content-security-policy")

    assert ask(server, Cookie=cookie, Host=f"rebound.example:{server.port}").status == 403
    assert ask(server, Cookie=cookie, Origin="http://127.0.0.1:1").status == 403
    assert ask(server, "/check?file=x", Cookie=cookie, Sec_Fetch_Site="same-site").status == 403
    socket = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec_WebSocket_Version": "13",
        "Sec_WebSocket_Key": "A" * 22 + "==",
    }
    path = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    assert ask(server, path, Cookie=cookie, Origin=server.origin, **socket).status == 101
    assert ask(server, path, Cookie=cookie, Origin="null", **socket).status == 403
    assert ask(server, path, Origin=server.origin, **socket).status == 403
    assert (
        ask(server, "/_nicegui/client/1/upload/1", "POST", Cookie=cookie, Content_Length="60000000").status
        == 413
    )

    Page("A page", []).save(inside := server.folder / "page.html")
    (outside := server.folder.parent / "outside.html").write_bytes(inside.read_bytes())
    (server.folder / "link.html").symlink_to(outside)
    shown = ask(server, "/view?file=page.html", Cookie=cookie)
    assert "A page" in shown.text and shown.getheader("content-security-policy").startswith("sandbox")
    for file in ("../outside.html", outside, "link.html", "anyio.py"):
        assert ask(server, f"/view?file={file}", Cookie=cookie).status == 404
    (server.folder / "link.html").unlink()
