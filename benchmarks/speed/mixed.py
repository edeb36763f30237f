"""Mixed models beside lme4 with lmerTest, on the same tables. Both are warmed up, and neither reads a file.

labtrio's time is for the whole of `analyze`, with its Kenward-Roger tests. R's is for `lmer` and `anova` with
Satterthwaite's df, which are far quicker there than Kenward and Roger's. Its figure is in the note.
"""

from labtrio.benchmarks.speed import Case

_TABLE = """
import numpy as np, pandas as pd, labtrio
random = np.random.default_rng(0)
row = np.arange(rows * 10 // 9)
subject, rater = row // 5, random.integers(0, round(rows**0.5 / 2), len(row))
table = pd.DataFrame({"site": subject // 4, "subject": subject, "rater": rater, "time": row % 5})
table = table.assign(arm=np.where(table.site % 2, "new", "old"))
noise = lambda codes: random.normal(size=codes.max() + 1)[codes]
y = noise(table.site) + noise(subject) + noise(rater) + noise(subject) * table.time / 2 + noise(row)
table = table.assign(y=y).iloc[np.sort(random.permutation(len(row))[:rows])]  # a tenth is lost
"""

_IN_R = """
import shutil, subprocess
in_r = "needs Rscript with lmerTest"
if shutil.which("Rscript"):
    table.to_csv("table.csv", index=False)
    program = f'''
    suppressMessages(library(lmerTest)); d <- read.csv("table.csv", stringsAsFactors = TRUE)
    fit <- function(d) anova(lmer({formula}, d, control = lmerControl(calc.derivs = FALSE)))
    invisible(fit(head(d, 100)))
    times <- replicate({repeats}, sum(system.time(found <<- fit(d))[1:2]))
    cat(sprintf("%.3f s, F %.4g", median(times), found["arm", "F value"]))'''
    in_r = subprocess.run(["Rscript", "-e", program], capture_output=True, text=True).stdout or in_r
labtrio.analyze(table.head(100), "y", "main", **roles)
"""

_ANALYZE = """
F = labtrio.analyze(table, "y", "main", **roles).terms["arm"].F
note = f"F {F:.4g}; lmerTest: {in_r}"
"""

_MODELS = {
    "one unit": ("y ~ arm + (1 | site)", {"factors": ["arm"], "unit": "site"}),
    "nested": (
        "y ~ arm + (1 | site) + (1 | subject)",
        {"factors": ["arm"], "unit": ["site", "subject"]},
    ),
    "crossed": (
        "y ~ arm + (1 | subject) + (1 | rater)",
        {"factors": ["arm"], "random": ["subject", "rater"]},
    ),
    "slopes": (
        "y ~ arm + time + (1 | subject) + (0 + I(time - mean(time)) | subject)",
        {"factors": ["arm", "time"], "unit": "subject"},
    ),
}


def _case(name: str, rows: int, repeats: int) -> Case:
    formula, roles = _MODELS[name]
    given = f"rows, repeats, formula, roles = {rows}, {repeats}, {formula!r}, {roles!r}\n"
    setup = given + _TABLE + _IN_R
    return Case(name=f"mixed: {name}, {rows:,} rows", setup=setup, code=_ANALYZE, repeats=repeats)


CASES = [_case(name, rows, repeats) for rows, repeats in ((100, 11), (100_000, 1)) for name in _MODELS]
