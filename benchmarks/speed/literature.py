"""Screening and the other literature skills, the data skills, and drafting."""

from pathlib import Path

from labtrio.benchmarks.speed import Case
from labtrio.schema.lab import stream


def made_up_export(path: Path, records: int) -> int:
    """Write RIS or BibTeX with 200-word abstracts, and return how many distinct papers it holds.

    A fifth of the records repeat an earlier one: with its DOI, in capitals without it, or with a typo.
    """
    rng = stream(0, "export")
    vocabulary = ["".join(rng.choice(list("abdeghiklmnoprstu"), size)) for size in rng.integers(3, 11, 8000)]
    vocabulary[:12] = ["epoxy"] * 10 + ["mice", "µm"]

    def text(count: int) -> str:
        return " ".join(vocabulary[each] for each in rng.integers(len(vocabulary), size=count))

    papers = [
        {
            "TI": f"{text(10)} coatings",
            "AU": f"{vocabulary[int(rng.zipf(1.3)) % 8000].title()}, A",
            "PY": str(rng.integers(2000, 2026)),
            "DO": f"10.5555/{number}",
            "AB": " ".join(f"We {text(19)}." for _ in range(10)) + " The OR was 2.1 (95% CI 1.2 to 3.7).",
        }
        for number in range(records * 4 // 5)
    ]
    distinct = len(papers)
    for number, paper in enumerate(papers[: records - distinct]):
        title = (paper["TI"], paper["TI"].upper() + ".", paper["TI"].replace("coatings", "caotings"))[
            number % 3
        ]
        papers.append(paper | {"TI": title, "DO": "" if number % 3 else paper["DO"]})
    bibtex = (
        "@article{{k{n},\ntitle={{{TI}}},\nauthor={{{AU}}},\nyear={PY},\ndoi={{{DO}}},\nabstract={{{AB}}}}}\n"
    )
    ris = "TY  - JOUR\nTI  - {TI}\nAU  - {AU}\nPY  - {PY}\nDO  - {DO}\nAB  - {AB}\nER  - \n"
    form = bibtex if path.suffix == ".bib" else ris
    path.write_text("".join(form.format(n=n, **each) for n, each in enumerate(papers)), encoding="utf-8")
    return distinct


def _on_export(name: str, skill: str, file: str, records: int, inputs: str, note: str = "''") -> Case:
    setup = (
        "from pathlib import Path\nfrom labtrio import load_skill\n"
        "from labtrio.benchmarks.speed.literature import made_up_export\n"
        f"file = Path({file!r}); distinct = made_up_export(file, {records})"
    )
    return Case(
        name=name, setup=setup, code=f"result = load_skill({skill!r}).execute({inputs})\nnote = {note}"
    )


_SCREEN = (
    "dict(papers=file, criteria=dict(topic=dict(any_of=['epoxy', 'pull-off', 'adhes*']), "
    "people=dict(none_of=['mice', 'rat']), recent=dict(from_year=2010)))"
)
_FOUND = "f'{result.prisma.screened} papers; {distinct} were planted'"
_TABLE = """
import numpy as np, pandas as pd
from labtrio import load_skill
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=({0}, 5)), columns=list('abcde')).assign(
    t=rng.exponential(size={0}).round(2), event=rng.integers(2, size={0}), arm=rng.choice(['A', 'B'], {0}))
load_skill('survival').module, load_skill('compare').module
"""
_SURVIVAL = (
    "load_skill('survival').execute(dict(table=table, time='t', "
    "event='event', group='arm', covariates=list('abcde')))"
)
_COMPARE = "load_skill('compare').execute(dict(table=table, metric='a', by='arm'))"

CASES = [
    _on_export("literature: screen 200 RIS records", "screen", "a.ris", 200, _SCREEN, _FOUND),
    _on_export("literature: screen 20,000 RIS records", "screen", "a.ris", 20_000, _SCREEN, _FOUND),
    _on_export("literature: screen 20,000 BibTeX records", "screen", "a.bib", 20_000, _SCREEN, _FOUND),
    _on_export(
        "literature: digest of 5,000 records", "digest", "a.ris", 5000, "dict(current=file, previous=file)"
    ),
    _on_export("literature: extract from 1,000 abstracts", "extract", "a.ris", 1000, "dict(papers=file)"),
    *(
        Case(name=f"data skills: {name}, {rows:,} rows", setup=_TABLE.format(rows), code=code, repeats=3)
        for name, code in (("survival", _SURVIVAL), ("compare", _COMPARE))
        for rows in (100, 100_000)
    ),
    Case(
        name="writing: labtrio draft, coating",
        prepare="labtrio_command('run', 'coating', '--seed', '7', '--out', 'run')",
        code="labtrio_command('draft', 'run')",
    ),
]
