"""Searching a notebook. Its campaigns are copies of one real one, under other names and digests."""

from labtrio.benchmarks.speed import Case

_FILLED = """
import labtrio, pathlib, sqlite3
from labtrio.experiments import lessons, notebook
labtrio.Campaign.create("coating", "one").run()
book = notebook.Notebook(pathlib.Path("notebook.sqlite"))
lessons.add(book, [pathlib.Path("one")])
with sqlite3.connect(book.path) as database:
    database.executescript('''
        create temp table copies as
            with recursive n(i) as (select 2 union all select i + 1 from n where i < COUNT) select i from n;
        insert into campaigns select i, 'folder ' || i, 'campaign ' || i, 'digest ' || i, '[]' from copies;
        insert into entries
            select null, i, kind, text, question, answer from copies, entries where campaign = 1;
        insert into words (rowid, name, kind, text)
            select id, 'campaign ' || campaign, kind, text from entries where campaign > 1;
    ''')
"""
_OPENED = """
import pathlib
from labtrio.experiments.notebook import Notebook
book = Notebook(pathlib.Path("notebook.sqlite"))
"""

CASES = [
    Case(
        name=f"notebook search of {count:,} campaigns: {how}",
        prepare=_FILLED.replace("COUNT", str(count)),
        setup=_OPENED,
        code=code,
        repeats=5,
    )
    for count, how, code in (
        (100, "Python", "book.search('glue failed')"),
        (10_000, "Python", "book.search('glue failed')"),
        (10_000, "command", "labtrio_command('notebook', 'search', 'adhesion', 'refuted')"),
    )
]
