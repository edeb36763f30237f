import itertools
import json
from pathlib import Path

import pandas as pd
import pytest

from labtrio import LabtrioError
from labtrio.formats.references import as_papers, read_references
from labtrio.formats.references.matching import match
from labtrio.formats.writing import write_table

EXPORTS = sorted(Path(__file__).with_name("exports").iterdir())
SAVED = {
    "as it is": lambda text: text.encode(),
    "by Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "from a chat": lambda text: f"```\n{text}```".encode(),
    "by a word processor": lambda text: text.replace(" - ", " – ").replace("AB ", "AB\xa0").encode(),
    "as UTF-16": lambda text: text.encode("utf-16"),
    "with blank lines first and none last": lambda text: ("\n\n" + text.rstrip()).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("export", EXPORTS, ids=lambda path: path.suffix)
def test_every_format_gives_the_same_papers(export, saved, tmp_path):
    (file := tmp_path / "export.txt").write_bytes(SAVED[saved](export.read_text("utf-8")))
    first, second = read_references(file)
    assert (first.title, first.surname, first.year) == ("Curing of epoxy primers at 80 °C", "Müller", 2021)
    assert (first.doi, first.journal) == ("10.5555/ex.1", "Journal of Examples")
    assert first.abstract == "Adhesion rose by 12% in the second lot."
    assert (second.title, second.surname, second.year, second.doi) == (
        "A second made-up paper",
        "Okafor",
        2019,
        "",
    )


def test_no_record_is_lost_to_a_missing_end_tag_or_a_joined_file(tmp_path):
    (file := tmp_path / "a.ris").write_text("TY  - JOUR\nTI  - One\n\ufeffTY  - JOUR\nTI  - Two", "utf-8")
    assert [(p.title, p.source) for p in read_references(file)] == [
        ("One", "a.ris, line 1"),
        ("Two", "a.ris, line 3"),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@article{a, title={One}}\n@article{b, title={Two,\n@article{c, title={Three}}", "line 2"),
        ("TY  - JOUR\nTI  - One\nER  - \nTI  - Two\nER  - ", "line 4 is outside any record"),
        ('[{"title": "One"', "not valid JSON"),
        ("", "empty"),
        ("dose,yield\n1,2\n3,4\n", "no record has a title"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><PubmedArticleSet/>', "entities"),
    ],
)
def test_a_broken_export_is_refused_with_its_place(text, words, tmp_path):
    (file := tmp_path / "export.txt").write_text(text)
    with pytest.raises(LabtrioError, match=words):
        read_references(file)


def test_papers_survive_their_own_json():
    papers = [paper for export in EXPORTS for paper in read_references(export)]
    assert as_papers([paper.model_dump(mode="json") for paper in papers]) == papers


TITLE = "Tumour growth in men with hypertension: part I"


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        ({"title": TITLE.upper() + "."}, True),
        ({"title": TITLE.replace("Tumour", "Tumor")}, True),
        ({"year": 2021, "authors": ["Ann Lée"]}, True),
        ({"authors": [], "year": None, "doi": ""}, True),
        ({"title": "[Croissance des tumeurs]", "doi": "doi:10.5555/A"}, True),
        ({"title": TITLE + "I"}, False),
        ({"title": TITLE.replace("men", "women")}, False),
        ({"title": TITLE.replace("hyper", "hypo")}, False),
        ({"title": "Correction: " + TITLE}, False),
        ({"doi": "10.5555/b"}, False),
        ({"year": 2012}, False),
        ({"authors": ["Diaz C"]}, False),
        ({"title": "Another abstract from that meeting", "authors": ["Diaz C"], "doi": "10.5555/a"}, False),
    ],
)
def test_what_counts_as_the_same_paper(changes, same):
    paper = {"title": TITLE, "authors": ["Lee, Ann"], "year": 2020}
    assert (match(as_papers([paper | {"doi": "10.5555/a"}, paper | changes]))[1].first == 0) == same


def test_a_record_with_no_doi_does_not_join_two_that_differ():
    papers = as_papers([{"title": TITLE, "doi": doi} for doi in ("10.5555/a", "", "10.5555/b")])
    assert [each.first for each in match(papers)] == [0, 0, 2]
    assert [each.first for each in match(as_papers([{"title": "Editorial", "year": 2020}] * 2))] == [0, 1]


PLACE = {"journal": "Journal of Coatings Technology", "volume": "12", "pages": "101-109"}


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ({"journal": "J. Coat. Technol.", "volume": 12.0, "pages": "101-9"}, True),
        ({"journal": "JCT"}, True),
        ({"journal": "The Journal of Coatings Technology: official organ"}, True),
        ({"journal": "Farbe und Lack", "volume": "12", "pages": "101"}, True),
        ({"journal": "Progress in Organic Coatings"}, False),
        ({"volume": "48"}, False),
        ({"pages": "930"}, False),
    ],
)
def test_one_title_in_two_places_is_two_papers(other, same):
    paper = {"title": TITLE, "authors": ["Lee, Ann"], "year": 2020}
    for records in itertools.permutations([paper | PLACE, paper, paper | other]):
        assert len({each.first for each in match(as_papers(records))}) == (1 if same else 2)


@pytest.mark.parametrize(
    ("abstract", "kept"),
    [
        ("[No abstract available]", False),
        ("Abstract not available", False),
        ("N/A", False),
        ("-", False),
        ("Abstract unavailable.", False),
        ("This article does not have an abstract.", False),
        ("<jats:p>No abstract.</jats:p> © 2020 A Publisher. All rights reserved.", False),
        ("An abstract is not available for this content so a preview has been provided.", False),
        ("Resumen no disponible", False),
        ("Primers for steel.", False),
        ("No primer failed.", True),
        ("Abstract art does not fade under this varnish.", True),
    ],
)
def test_a_placeholder_is_no_abstract(abstract, kept):
    [paper] = as_papers([{"title": "Primers for steel", "abstract": abstract}])
    assert paper.abstract == (abstract if kept else "")


@pytest.mark.parametrize(
    ("field", "latex", "text"),
    [
        ("title", r"At {\textless}80 C for {\textgreater}2 h", "At <80 C for >2 h"),
        ("title", r"At \textless{}80$^\circ$C, $p < 0.05$ and $\leq$ 2", "At <80°C, p < 0.05 and ≤ 2"),
        ("title", r"\textit{E. coli} and {\it in vitro} TiO\textsubscript{2}", "E. coli and in vitro TiO2"),
        ("title", r"From \$5 to $6, 1--2 \% \madeup sign", r"From $5 to $6, 1–2 % \madeup sign"),
        ("doi", "10.1234/abc--def", "10.1234/abc--def"),
        ("doi", r"10.1234/a\_1{\textless}45::x$>$3.0.co;2-\#", "10.1234/a_1<45::x>3.0.co;2-#"),
    ],
)
def test_bibtex_keeps_every_sign(field, latex, text, tmp_path):
    (file := tmp_path / "a.bib").write_text(f"@article{{a, {field} = {{{latex}}}}}")
    assert getattr(read_references(file)[0], field) == text


CELLS = ["Curing, 1.234", "It held.", "10.5555/a", "2020", "Coatings"]
COLUMNS = {
    "OpenAlex": (
        "display_name,abstract,doi,publication_year,primary_location.source.display_name",
        {"authorships.author.display_name": "Ann Lee|Cy Diaz"},
    ),
    "Springer": (
        "Item Title,,Item DOI,Publication Year,Publication Title",
        {"Authors": "Ann LeeCy McDiaz", "URL": "https://publisher.test/article/10.5555/a"},
    ),
    "Embase": (
        "Title,Abstract,DOI,Date of Publication,Source title",
        {"Author Names": "Lee A., Diaz C.", "Medline PMID": ""},
    ),
    "Lens": ("Title,Abstract,DOI,Publication Year,Source Title", {"Author/s": "Ann Lee; Cy Diaz"}),
    "EBSCO": (
        "title,abstract,doi,publicationDate,source",
        {"contributors": "Lee, Ann ; Diaz, Cy", "longDBName": "A database"},
    ),
}


def gist(paper):
    return [paper.title, paper.abstract, paper.doi, str(paper.year), paper.journal, paper.surname]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("database", COLUMNS)
def test_each_databases_columns(database, suffix, tmp_path):
    names, more = COLUMNS[database]
    row = {name: cell for name, cell in zip(names.split(","), CELLS, strict=True) if name} | more
    bare = {
        names.split(",")[0]: "Total synthesis"
    }  # a last row that a table's reader could take for a footer
    write_table(pd.DataFrame([row, bare]), file := tmp_path / f"export.{suffix}")
    first, second = read_references(file)
    expected = [cell if name else "" for name, cell in zip(names.split(","), CELLS, strict=True)]
    assert gist(first) == [*expected, "Lee"] and second.title == "Total synthesis"


OPENALEX = {
    "display_name": CELLS[0],
    "abstract_inverted_index": {"held.": [1], "It": [0]},
    "doi": "https://doi.org/10.5555/a",
    "publication_year": 2020,
    "primary_location": {"source": {"display_name": "Coatings"}},
    "authorships": [{"author": {"display_name": "Ann Lee"}}],
    "is_retracted": True,
}
LENS = {
    "title": CELLS[0],
    "abstract": CELLS[1],
    "external_ids": [{"type": "doi", "value": "10.5555/a"}],
    "year_published": 2020,
    "source": {"title": "Coatings"},
    "authors": [{"first_name": "Ann", "last_name": "Lee"}],
}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"meta": {"count": 1}, "results": [OPENALEX], "group_by": []}),
        json.dumps([LENS]),
        '"TITLE","Curing, 1.234"\n"AUTHOR NAMES","Lee A.","Diaz C."\n"SOURCE TITLE","Coatings"\n'
        '"PUBLICATION YEAR","2020"\n"ABSTRACT","It held."\n"DOI","10.5555/a"\n\n',
        "TY  - JOUR\nT1  - Curing, 1.234\nAU  - Lee, Ann\nJO  - Coatings\nY1  - 2020/01//\n"
        "AB  - It held.\nL3  - 10.5555/a\nER  - ",
        "PT\tAU\tTI\tAB\tDI\tPY\tSO\tFX\nJ\tLee, A\t" + "\t".join(CELLS) + '\t"Thanks\t\n',
    ],
    ids=["OpenAlex JSON", "Lens JSON", "Embase by field", "EBSCO RIS", "Web of Science tabs"],
)
def test_each_databases_other_formats(text, tmp_path):
    (file := tmp_path / "export.txt").write_text(text)
    [paper] = read_references(file)
    assert gist(paper) == [*CELLS, "Lee"] and paper.retracted == ("is_retracted" in text)
