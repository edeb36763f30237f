"""Data sets of R's packages, through `analyze` and through R: the printed call, and a statistician's own."""

import json
import re
import shutil
import subprocess
from math import log

import pytest

import labtrio

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")]

PACKAGES = ["boot", "car", "emmeans", "jsonlite", "lme4", "lmerTest", "MASS", "nlme", "ordinal", "pbkrtest"]

# The numbers of a call's last value and of its `fit`, each under its name.
NUMBERS = """
numbers <- function(code, file) {
  d <- read.csv(file, na.strings = "")
  last <- suppressWarnings(suppressMessages(eval(parse(text = code))))
  if (inherits(last, "summary.aovlist")) last <- do.call(rbind, unname(lapply(last, `[[`, 1)))
  column <- function(names) {
    found <- intersect(names, colnames(last))
    if (length(found)) as.list(setNames(last[, found], trimws(rownames(last))))
  }
  if (inherits(last, "htest")) return(list(F = list(all = unname(last$statistic))))
  if (inherits(last, "VarCorr.merMod")) return(list(variances = as.data.frame(last)$vcov))
  if (is.data.frame(last))
    return(list(F = column(c("F value", "F")), df_error = column(c("DenDF", "Df.res"))))
  if (!is.object(fit)) return(list(log_ec50 = lapply(fit, function(each)
    if (inherits(each, "nls")) coef(each)[[".log_ec50"]] else MASS::dose.p(each)[[1]])))
  list(coefficients = as.list(if (isS4(fit)) lme4::fixef(fit) else coef(fit)))
}
"""


def case(data, response, factors, r=None, **roles):
    """`data` is an R expression, and `r` is a fit that was written without looking at labtrio's."""
    return {"data": data, "response": response, "r": r, "roles": {"factors": factors.split(), **roles}}


def mixed(formula):
    return f'fit <- lmerTest::lmer({formula}, d); anova(fit, type = 2, ddf = "Kenward-Roger")'


def times(data, response, factors, **roles):
    data = f"transform({data}, alive = status == min(status))"
    return case(data, response, factors, censored="alive", transform="log", model="main", **roles)


MAIN, BOTH, CURVES = {"model": "main"}, {"model": "interactions"}, {"model": "dose-response"}
CASES = {
    "split plot in random blocks": case(
        "transform(subset(nlme::Alfalfa, Date != 'None'), plot = Variety)", "Yield", "Variety Date",
        mixed("Yield ~ Variety * Date + (1 | Block / Variety)"), unit=["Block", "plot"], **BOTH,
    ),
    "split plot in fixed blocks": case(
        "transform(pbkrtest::beets, plot = paste(block, harvest))", "sugpct", "harvest sow",
        mixed("sugpct ~ block + harvest + sow + (1 | plot)"), nuisance=["block"], unit="plot", **MAIN,
    ),
    "pairs within blocks": case(
        "transform(nlme::Meat, Storage = paste0('s', Storage))", "score", "Storage",
        mixed("score ~ Storage + (1 | Block / Pair)"), unit=["Block", "Pair"], **MAIN,
    ),
    "a covariate of the litter": case(
        "nlme::RatPupWeight", "weight", "Treatment sex",
        mixed("weight ~ Lsize + Treatment + sex + (1 | Litter)"), unit="Litter", nuisance=["Lsize"], **MAIN,
    ),
    "slopes": case(
        "nlme::Oxboys", "height", "age", mixed("height ~ age + (age | Subject)"), unit="Subject", **MAIN
    ),
    "slopes at two levels": case("nlme::Pixel", "pixel", "day", unit=["Dog", "Side"], **MAIN),
    "slopes with dropouts": case("nlme::Milk", "protein", "Diet Time", unit="Cow", **MAIN),
    "two factors within subjects": case(
        "nlme::Tetracycline1", "conc", "Formulation Time", unit="Subject", categorical=["Time"], **BOTH
    ),
    "a stratum that scatters too little": case("nlme::Gun", "rounds", "Method Physique", unit="Team", **BOTH),
    "an interaction confounded with blocks": case("npk", "yield", "N P K", unit="block", model="full"),
    "crossed variances": case("lme4::Penicillin", "diameter", "", random=["plate", "sample"]),
    "nested variances": case("MASS::coop", "Conc", "", random=["Lab", "Lab:Bat"], **MAIN),
    "a variance of zero": case("lme4::Dyestuff2", "Yield", "", random=["Batch"]),
    "covariance": case("MASS::anorexia", "Postwt", "Treat", nuisance=["Prewt"], **MAIN),
    "unequal spreads": case("subset(airquality, Month < 8)", "Wind", "Month", categorical=["Month"]),
    "logs, unasked": case("MASS::leuk", "time", "ag", "fit <- lm(log(time) ~ ag, d); anova(fit)"),
    "a quadratic": case("stackloss", "stack.loss", "Air.Flow Water.Temp", model="quadratic"),
    "exposure": case(
        "boot::breslow", "y", "smoke", "fit <- glm(y ~ factor(age) + smoke, poisson, d, offset = log(n))",
        exposure="n", nuisance=["age"], categorical=["age"], **MAIN,
    ),
    "clumped counts": case("MASS::Traffic", "y", "limit", "fit <- MASS::glm.nb(y ~ limit, d)"),
    "counts in units": case("MASS::epil", "y", "trt", unit="subject", nuisance=["lbase"], kind="count"),
    "passes in units": case(
        "lme4::cbpp", "incidence", "period", unit="herd", trials="size", categorical=["period"]
    ),
    "a block without a death": case(
        "MASS::snails", "Deaths", "Species",
        "fit <- glm(cbind(Deaths, N - Deaths) ~ factor(Exposure) + factor(Temp) + Species, binomial, d)",
        trials="N", nuisance=["Exposure", "Temp"],
    ),
    "pass or fail": case("emmeans::neuralgia", "Pain", "Sex", nuisance=["Age", "Treatment"]),
    "frequencies": case("as.data.frame(UCBAdmissions)", "Admit", "Gender", nuisance=["Dept"]),
    "grades": case("ordinal::wine", "rating", "temp contact", kind="grade", **MAIN),
    "grades in words": case("MASS::housing", "Sat", "Cont"),
    "censored times": times("survival::lung", "time", "sex", nuisance=["age"]),
    "censored pairs": times("survival::diabetic", "time", "trt"),
    "curves with a zero dose": case("nlme::Nitrendipene", "activity", "NIF Tissue", **CURVES),
    "curves": case("nlme::Relaxin", "cAMP", "conc Run", **CURVES),
    "curves in units": case("nlme::PBG", "deltaBP", "dose Treatment", unit="Rabbit", **CURVES),
    "a falling curve": case("boot::nitrofen", "total", "conc", **CURVES),
    "a median age": case("MASS::menarche", "Menarche", "Age", trials="Total", **CURVES),
}  # fmt: skip


def in_r(code):
    done = subprocess.run(["Rscript", "-"], input=code, capture_output=True, encoding="utf-8")
    assert not done.returncode, done.stderr
    return done.stdout


def numbers_from_r(calls):
    """For each pair of R code and a file."""
    each = ",\n".join(f"numbers({json.dumps(code)}, {json.dumps(str(file))})" for code, file in calls)
    return json.loads(in_r(f"{NUMBERS}\ncat(jsonlite::toJSON(list({each}), auto_unbox = TRUE, digits = NA))"))


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """Each case's result, with R's numbers by the printed call and by the case's own."""
    wanted = ", ".join(map(json.dumps, PACKAGES))
    if missing := in_r(f"cat(setdiff(c({wanted}), rownames(installed.packages())))"):
        pytest.skip(f"R lacks {missing}")
    folder = tmp_path_factory.mktemp("r")
    files = {name: folder / f"{place}.csv" for place, name in enumerate(CASES)}
    writing = 'write.csv({}, {}, row.names = FALSE, na = "")\n'
    in_r("".join(writing.format(CASES[name]["data"], json.dumps(str(files[name]))) for name in CASES))
    results = {name: labtrio.analyze(files[name], c["response"], **c["roles"]) for name, c in CASES.items()}
    calls = [(name, code) for name, c in CASES.items() for code in (results[name].r_call, c["r"]) if code]
    found = numbers_from_r([(code, files[name]) for name, code in calls])
    return {
        name: (results[name], [each for (own, _), each in zip(calls, found, strict=True) if own == name])
        for name in CASES
    }


def pairs(result, r):
    """What both give: its name, labtrio's value and R's."""
    terms = {name: term for name, term in result.terms.items() if term.role == "factor"}
    for field in ("F", "df_error"):
        for row, value in (r.get(field) or {}).items():
            name = next(iter(terms)) if row == "all" else re.sub(r"I\(\((\S+) - .*", r"\1^2", row)
            for term in (term for own, term in terms.items() if set(own.split(":")) == set(name.split(":"))):
                yield f"{field} of {name}", getattr(term, field), value
    for name, term in terms.items():
        own = [value for key, value in r.get("coefficients", {}).items() if key.startswith(name)]
        if own and name in result.means and len(result.means[name]) == 2:
            yield f"log ratio of {name}", log(term.ratio.value), own[0]
    for each in result.comparisons:
        value = r.get("coefficients", {}).get(each.factor + each.high)
        if value and each.low == next(iter(result.means[each.factor])):
            yield f"log ratio of {each.high}", log(each.ratio.value), value
    for level, value in r.get("log_ec50", {}).items():
        yield f"log EC50 of {level}", log(result.curves[level].ec50.value), value
    if "variances" in r:
        ours = sorted(each.value for each in result.variances.values())
        yield from (("variance", *each) for each in zip(ours, sorted(r["variances"]), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_r_gives_the_same_numbers(answers, name):
    result, fits = answers[name]
    for r in fits:
        compared = list(pairs(result, r))
        assert compared
        for what, ours, theirs in compared:
            assert ours == pytest.approx(theirs, rel=2e-3, abs=1e-6), what
