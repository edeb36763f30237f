"""An instrument's export, or a sheet typed by well, going on record."""

import json

import numpy as np
import pandas as pd
import pytest
from manual import ROOT, fenced

import labtrio
from labtrio import LabtrioError
from labtrio.experiments.library.campaign_tools import InFolder, Tell, _Steps
from labtrio.experiments.library.paths import Fence
from labtrio.experiments.rehearsal import simulate_export
from labtrio.experiments.replay import replay
from labtrio.formats.writing import write_table
from labtrio.simulators.pcr import PcrLab

CQ = {"cq": {"goal": "minimize"}}
QPCR = {"controls": {"NTC": {"kind": "no-template", "wells": 2}, "reference": {"kind": "positive"}}}


def means(campaign, response="rate"):
    return {each.run: each.values[response] for each in campaign.record.state.measured}


def run_means(wells, values):
    runs = wells[wells.run.notna()]
    return values[runs.position].groupby(runs.run.to_numpy()).mean().to_dict()


def readings(values, measure="Cq SYBR"):
    return pd.DataFrame({"well": values.index, "measure": measure, "value": values.to_numpy()})


def codes(findings):
    return [(each.code, each.severity) for each in findings]


def test_a_pcr_optimisation_runs_from_file_to_plate_to_export_to_report(tmp_path, forks, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "amplicon").mkdir()
    (folder / "campaign.toml").write_text(fenced(ROOT / "docs" / "pcr-plate.md", "toml")[0], "utf-8")

    def labtrio_json(*words):
        status, out, errors = forks(*words, "--json")
        assert status == 0, errors
        return json.loads(out)

    from_the_files = {}
    while not (handed := labtrio_json("next", "amplicon", "--format", "xlsx"))["finished"]:
        assert "data:image/svg+xml" in (folder / handed["work_order"]).read_text("utf-8")
        for plate in handed["plates"]:
            labtrio_json("simulate", "amplicon", export := f"plate-{plate}.txt", "--plate", str(plate))
            receipt = labtrio_json("record", "amplicon", export)
            # The wells on the sheet that was handed out, and the Ct that the export has for each.
            results = (tmp_path / export).read_text().partition("[Results]\n")[2].splitlines()[1:]
            ct = {line.split("\t")[1]: line.split("\t")[-1] for line in results}
            for row in handed["wells"]:
                if row["run"] and row.get("plate", plate) == plate:
                    from_the_files[row["run"], row["reading"]] = ct[row["position"]]
        assert receipt["pending"] == []
    campaign = labtrio.Campaign.open(folder)
    state = campaign.record.state
    on_record = {
        key: f"{each.values['cq']:.3f}" if each.values else "Undetermined"
        for key, each in state.readings.items()
    }
    assert on_record == from_the_files
    assert len(state.observations) == state.spec.budget == len(on_record) / 3
    truth = PcrLab().truth(
        pd.DataFrame([campaign.recommendation().settings, *(r.settings for r in state.runs.values())])
    )
    assert truth.cq[0] < truth.cq[1:9].median() and truth.cq[0] < truth.cq.min() + 0.5
    labtrio_json("report", "amplicon")
    assert "Plate 1, of batch 1: cq" in (folder / "report.html").read_text("utf-8")
    assert len(pd.read_csv(folder / "data" / "wells.csv")) == sum(len(load.places) for load in state.loads)
    again = replay(folder)
    assert again.matches and again.digest == campaign.digest and not again.not_rerun


def test_replicate_wells_count_as_one_run_less_the_blank(assay):
    campaign = assay.start({"controls": {"buffer": {"kind": "blank"}}})
    wells = campaign.work_order().wells
    values = assay.rates(wells, buffer=0) + 2
    receipt = assay.tell(campaign, assay.grid(values))
    blank = values[wells.position[wells.control == "buffer"]].mean()
    assert (receipt.recorded, receipt.pending, campaign.status().used) == (list(range(1, 9)), [], 8)
    assert means(campaign) == pytest.approx(run_means(wells, values - blank))


def test_a_kinetic_export_gives_each_response_its_own_reduction(assay):
    responses = {"rate": {"goal": "maximize"}, "peak": {}, "total": {}}
    readouts = {
        "rate": {"reduce": "slope", "window": [0, 300]},
        "peak": {"reduce": "max"},
        "total": {"reduce": "area"},
    }
    campaign = assay.start({"readings": readouts}, responses=responses)
    wells = campaign.work_order().wells
    rates, seconds = assay.rates(wells), np.arange(0, 601, 60)
    curves = np.outer(np.minimum(seconds, 300) / 60, rates)  # each well runs out after five minutes
    pd.DataFrame(curves, pd.Index(seconds, name="Time [s]"), rates.index).to_csv(
        file := assay.folder / "k.csv"
    )
    assay.tell(campaign, file)
    for response, times in (("rate", 1), ("peak", 5), ("total", 37.5)):
        assert means(campaign, response) == pytest.approx(run_means(wells, times * rates))


def test_an_export_is_never_taken_for_the_next_plate(assay):
    campaign = assay.start()
    first = assay.rates(campaign.work_order().wells)
    assay.tell(campaign, assay.grid(first))
    wells = campaign.work_order().wells
    assert assay.tell(campaign, assay.grid(first)).recorded == []
    with pytest.raises(LabtrioError, match="on record as plate 1"):
        campaign.tell(assay.grid(first), plate=2)
    with pytest.raises(LabtrioError, match=r"readings of plate 1|better as plate 1"):
        campaign.tell(assay.grid(first * 1.02))  # the same plate, read again
    second = assay.rates(wells, noise=0.005)
    turned = second.rename(lambda well: f"{chr(ord('A') + ord('H') - ord(well[0]))}{13 - int(well[1:])}")
    with pytest.raises(LabtrioError, match="as plate 2 turned round"):
        campaign.tell(assay.grid(turned))
    with pytest.raises(LabtrioError, match="only 3 of the 24 wells"):
        campaign.tell(readings(second[:3], "OD"))
    with pytest.raises(LabtrioError, match="larger plate"):
        campaign.tell(readings(pd.concat([second, pd.Series({"P24": 1.0})]), "OD"))
    assert campaign.status().pending == list(range(9, 17))
    assert assay.tell(campaign, assay.grid(second)).pending == []


def test_an_export_of_a_layout_that_was_given_up_is_known_by_its_replicates(assay):
    campaign = assay.start(batch=16)
    values = assay.rates(campaign.work_order().wells)
    campaign.amend({"bench": {"positions": 96, "replicates": 2}}, "fewer wells")
    campaign.work_order(relayout=True)
    with pytest.raises(LabtrioError, match="agree far better as plate 1 than as plate 2"):
        campaign.tell(assay.grid(values))
    assert assay.tell(campaign, assay.grid(values), plate=1).pending == []


def test_an_export_of_just_another_plates_wells_is_refused(assay):
    campaign = assay.start({"replicates": 1})
    values = assay.rates(campaign.work_order().wells)
    campaign.amend({"bench": {"positions": 96, "controls": {"b": {"kind": "blank", "wells": 4}}}}, "blanks")
    campaign.work_order(relayout=True)
    with pytest.raises(LabtrioError, match="just the wells of plate 1"):
        campaign.tell(readings(values, "OD"))


def test_of_several_plates_the_export_has_to_say_which(assay):
    factors = assay.spec()["factors"] | {"heat": {"levels": [25, 37], "hard_to_change": True}}
    campaign = assay.start({"shared": ["heat"]}, factors=factors)
    handed = campaign.work_order()
    by_plate = {plate: assay.rates(wells) for plate, wells in handed.wells.groupby("plate")}
    assert handed.plates == [1, 2] and handed.wells.groupby("plate").heat.nunique().max() == 1
    with pytest.raises(LabtrioError, match="plates 1 and 2 are waiting"):
        campaign.tell(assay.grid(by_plate[2]))
    assert assay.tell(campaign, assay.grid(by_plate[2]), plate=2).nuisance == []
    assert assay.tell(campaign, assay.grid(by_plate[1])).pending == []
    whole = means(campaign)
    for _ in range(2):
        campaign.retract("to try one file")
    both = pd.concat(
        readings(by_plate[n], "OD").assign(plate=f"barcode {name}") for n, name in ((2, "x"), (1, "y"))
    )
    with pytest.raises(LabtrioError, match="has 2 plates"):
        campaign.tell(both)
    assay.tell(campaign, both, plate=[2, 1])
    assert means(campaign) == whole


def test_missing_omitted_and_saturated_wells_are_not_passed_over(assay):
    campaign = assay.start()
    wells = campaign.work_order().wells
    table = readings(assay.rates(wells), "OD").astype({"value": object}).assign(omit=False)
    table.loc[3, "value"], table.loc[6, "omit"] = "OVRFLW", True
    receipt = assay.tell(campaign, table[3:])
    assert receipt.pending == [1] and all(well in receipt.not_taken[0] for well in wells.position[:3])
    assert receipt.censored[0].startswith("run 2, reading 1 is rate above")
    assert "run 3, reading 1" in receipt.set_aside[0] and "omitted" in receipt.set_aside[0]


def test_the_empty_wells_of_recalled_and_lost_runs_are_not_taken_for_results(assay):
    campaign = assay.start()
    wells = campaign.work_order().wells
    campaign.tell(pd.DataFrame({"run": [1], "status": ["lost"]}))
    campaign.amend({"budget": 7}, "short of enzyme")
    receipt = assay.tell(campaign, assay.grid(assay.rates(wells[wells.run.isin(range(2, 8))])))
    assert sorted(means(campaign)) == receipt.recorded == list(range(2, 8))
    assert "recalled or lost" in receipt.not_taken[0]


def test_a_negative_control_may_amplify(assay):
    campaign, _, cq = qpcr(assay, {"controls": {"untreated": {"kind": "negative"}}}, untreated=22)
    receipt = assay.tell(campaign, readings(cq))
    assert receipt.findings == receipt.censored == []


def qpcr(assay, bench=QPCR, **controls):
    campaign = assay.start(bench, responses=CQ)
    wells = campaign.work_order().wells
    return campaign, wells, 32 - assay.rates(wells, **{name: 32 - cq for name, cq in controls.items()})


@pytest.mark.parametrize(("ntc", "found"), [(np.nan, []), (38, [("ntc_amplified", "warning")])])
def test_a_late_or_silent_no_template_control_leaves_the_results_standing(assay, ntc, found):
    campaign, wells, cq = qpcr(assay, NTC=ntc, reference=22)
    receipt = assay.tell(campaign, readings(cq))
    assert codes(receipt.findings) == found and receipt.censored == []
    assert means(campaign, "cq") == pytest.approx(run_means(wells, cq))


def test_wells_near_an_amplified_no_template_control_count_as_limits_until_retracted(assay):
    campaign, wells, cq = qpcr(assay, NTC=29, reference=22)
    cq[wells.position[wells.run == 2]] = 26
    cq[wells.position[wells.run.notna() & (wells.run != 2)]] -= 2
    receipt = assay.tell(campaign, readings(cq))
    assert codes(receipt.findings) == [("ntc_amplified", "blocker")]
    assert [each.run for each in campaign.record.state.observations if each.censored] == [2]
    status = campaign.status()
    assert receipt.findings[0] in status.findings and receipt.findings[0].message in status.limits
    campaign.retract("contaminated")
    assert "ntc_amplified" not in [each.code for each in campaign.status().findings]


def test_no_amplification_is_not_believed_where_the_positive_control_failed(assay):
    campaign, wells, cq = qpcr(assay, NTC=np.nan, reference=np.nan)
    cq[wells.position[wells.run == 5]] = np.nan
    receipt = assay.tell(campaign, readings(cq))
    assert codes(receipt.findings) == [("control_failed", "blocker")]
    assert sorted(means(campaign, "cq")) == [1, 2, 3, 4, 6, 7, 8]
    campaign.ask()
    assert 5 in [run.repeats for run in campaign.record.state.pending]


def test_a_control_outside_its_limits_sets_the_plate_aside(assay):
    bench = {"controls": {"reference": {"kind": "positive", "limits": {"cq": {"max": 24}}}}}
    campaign, _, cq = qpcr(assay, bench, reference=27)
    receipt = assay.tell(campaign, readings(cq))
    assert "limits are max 24" in receipt.findings[0].message
    assert len(receipt.set_aside) == 24 and means(campaign, "cq") == {}


def test_a_standard_curve_turns_cq_into_copies(assay):
    curve = {"curve": {"kind": "standard", "quantities": [1e2, 1e4, 1e6], "wells": 2}}
    bench = {"controls": curve, "readings": {"copies": {"scale": "quantity"}}}
    campaign = assay.start(bench, responses={"copies": {"goal": "maximize"}})
    wells = campaign.work_order().wells
    standards = {"curve 100": 0.1, "curve 10000": 10, "curve 1000000": 1000}
    copies = 1000 * assay.rates(wells, noise=0, **standards)
    [plate] = assay.tell(campaign, readings(38 - np.log(copies) / np.log(1.95))).plates
    assert plate.curve.efficiency.value == pytest.approx(95)
    assert means(campaign, "copies") == pytest.approx(run_means(wells, copies))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_typed_by_well_gives_what_the_export_gives(assay, suffix):
    campaign, _, cq = qpcr(assay, NTC=28, reference=22)
    exported = assay.tell(campaign, readings(cq))
    observations = campaign.record.state.observations
    path = campaign.directory / f"typed.{suffix}"
    campaign.retract("to type it")
    sheet = labtrio.read_table(campaign.work_order(suffix).sheet)
    write_table(sheet.assign(cq=cq[sheet.position].to_numpy()), path)
    typed = assay.tell(campaign, path)
    assert typed.findings == exported.findings != [] and campaign.record.state.observations == observations
    assert assay.tell(campaign, path).sheet is None


def test_a_later_part_of_a_typed_sheet_is_judged_by_the_controls_of_an_earlier_one(assay):
    campaign, wells, cq = qpcr(assay, NTC=24, reference=22)
    sheet = wells.assign(cq=cq.to_numpy(), control=wells.control.str.lower())
    sheet.loc[sheet.index[-1], "position"] = "H12"
    first = assay.tell(campaign, sheet[sheet.run != 8])
    assert len(first.not_taken) == 1 and "is not where a control is" in first.not_taken[0]
    second = assay.tell(campaign, sheet[sheet.run == 8])
    assert codes(second.findings) == [("ntc_amplified", "blocker")] and len(second.censored) == 3


def test_a_gradients_own_rows_are_not_held_against_its_factor(assay):
    factors = assay.spec()["factors"] | {"ph": {"levels": [5, 5.5, 6, 6.5, 7, 7.5, 8, 8.5]}}
    bench = {"replicates": 1, "gradient": {"factor": "ph", "along": "rows"}}
    campaign = assay.start(bench, factors=factors)
    assert assay.tell(campaign, assay.grid(assay.rates(campaign.work_order().wells))).nuisance == []


def test_the_critic_shows_an_edge_effect_on_the_plate(assay):
    campaign = assay.start(batch=30, budget=30)
    values = assay.rates(campaign.work_order().wells)
    values[values.index.str.fullmatch(r"[AH]\d+|.1|.12")] -= 0.3
    [finding] = assay.tell(campaign, assay.grid(values)).findings
    assert (finding.code, finding.evidence["effect"]) == ("edge_effect", pytest.approx(-0.3, abs=0.04))
    assert finding.message in campaign.status().limits
    campaign.report()
    assert (campaign.directory / "figures" / "plate-1-response-1-residuals.svg").is_file()


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        (["OD450", "OD600"], "name one as bench.readings.rate.measure"),
        (["Cq FAM"], "none is known to be rate"),
    ],
)
def test_a_measure_is_never_guessed(assay, measures, message):
    campaign = assay.start()
    values = assay.rates(campaign.work_order().wells)
    with pytest.raises(LabtrioError, match=message):
        campaign.tell(pd.concat(readings(values, each) for each in measures))


def test_what_is_neither_sheet_nor_export_or_has_no_plate_is_refused(assay):
    campaign = assay.start({"positions": [], "replicates": 1}, lab="coating")
    campaign.work_order()
    with pytest.raises(LabtrioError, match="has laid out no plate"):
        campaign.tell(readings(pd.Series({"A1": 1.0})))
    campaign.amend({"bench": {"positions": 96}}, "on a plate after all")
    assert campaign.work_order().plates == [1]
    (file := assay.folder / "prices.csv").write_text("item,price\ntips,3\nplates,4\n")
    with pytest.raises(
        LabtrioError, match=r"is no export \(.*\), and no run sheet \(it has no column 'run'\)"
    ):
        campaign.tell(file)
    with pytest.raises(LabtrioError, match="reads no plates"):
        simulate_export(campaign, assay.folder / "out.txt")


def test_a_real_readers_export_goes_on_record_by_well(assay, shared):
    campaign, export = assay.start(), shared / "plates" / "bmg_96.csv"
    wells = campaign.work_order().wells
    assay.tell(campaign, export)
    values = labtrio.read_plate(export).set_index("well").value
    assert means(campaign) == pytest.approx(run_means(wells, values))


def test_ones_own_simulator_writes_an_export_that_an_agent_records(assay, monkeypatch):
    monkeypatch.chdir(assay.folder)
    (assay.folder / "reader.py").write_text(
        "class Lab:\n"
        "    def run(self, sheet, batch): ...\n"
        "    def export(self, wells, batch):\n"
        "        return wells.assign(OD=wells.ph / 10)[['well', 'OD']].to_csv(index=False)\n"
    )
    campaign = assay.start(lab="reader.py:Lab")
    steps = _Steps(Fence(assay.folder))
    handed = steps.campaign_work_order(InFolder(folder="campaign"))
    simulate_export(campaign, assay.folder / "read.csv")
    assert steps.campaign_tell(Tell(folder="campaign", export_file="read.csv")).pending == []
    assert list(means(campaign).values()) == pytest.approx(list(handed.runs.ph / 10))


def test_a_design_goes_from_plates_to_analysis_with_its_own_sheet_as_the_map(assay, forks, monkeypatch):
    monkeypatch.chdir(assay.folder)
    controls = {"medium": {"kind": "blank", "replaces": "enzyme"}, "known": {"kind": "positive"}}
    mix = {"amount": 100, "unit": "uL", "stocks": {"salt": 1000}, "reagents": {"enzyme": 5}}
    spec = assay.file(mix | {"controls": controls}, budget=40)
    spec.write_text(spec.read_text().replace("batch = 8\n", ""))
    status, out, errors = forks(
        "design", str(spec), "--model", "quadratic", "--runs", "36", "--out", "d.xlsx", "--json"
    )
    assert status == 0, errors
    wells = pd.DataFrame(json.loads(out)["wells"])
    assert wells.groupby("plate").block.nunique().tolist() == [1, 1] and len(wells) == 3 * 36 + 12
    assert (assay.folder / "d.html").is_file() and (assay.folder / "d-transfers.csv").is_file()
    values = assay.rates(wells, medium=0, known=10) + wells.plate.to_numpy()
    read = readings(values, "OD").assign(plate=wells.plate.to_numpy())
    result = labtrio.assay(read, "d.xlsx", name="rate")
    assert [each.z_prime > 0.9 for each in result.plates] == [True, True]
    assert result.table.groupby("plate").rate.max().tolist() == pytest.approx([10, 10], abs=0.2)
    fitted = labtrio.analyze(result.table, "rate", "quadratic")  # with no role named
    assert list(fitted.terms) == ["block", "ph", "salt", "ph:salt", "ph^2", "salt^2"]
    assert fitted.stationary_point["ph"] == pytest.approx(7, abs=0.05)
    assert fitted.terms["ph"].df_error == 36 - 6 - 1
    for table in (assay.folder / "d.xlsx", result.table):
        review = labtrio.review(table)
        assert (review.assumed["factors"], review.assumed["unit"]) == (["ph", "salt"], "run")
        assert not review.blocked
