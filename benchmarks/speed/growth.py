"""Each skill, command and Python call on a small input, and on ones 10 and 100 times larger.

An entry makes its input from `n`, with the functions in `_inputs`. One without `n` has only one size.
"""

import re
from collections.abc import Iterator

from labtrio.benchmarks.speed import Case

SKILLS = {
    "allocate": "dict(table=table(100 * n), plate=96)",
    "analyze": "roles(200 * n)",
    "assay": "dict(path=export(10 * n), reduce='slope')",
    "cite": "dict(references=papers(5 * n), offline=True)",
    "clean": "roles(200 * n)",
    "compare": "dict(table=table(200 * n), metric='y', by='arm')",
    "convert": "dict(table=table(200 * n), out='out.xlsx')",
    "describe": "dict(table=table(200 * n), response='y', factors=['arm'])",
    "design": "dict(factors=RANGES, model='quadratic', runs=20 * n)",
    "digest": "dict(current=papers(20 * n), previous=[])",
    "distill": "dict(cases=lessons(100 * n))",
    "draft": "dict(messages=labtrio.Campaign.open(lab(4 * n)).record.messages)",
    "extract": "dict(papers=papers(10 * n))",
    "falsify": "dict(factors=RANGES, responses=GOAL, hypotheses=CLAIMS * n, runs=48)",
    "fetch": "dict(html='<article><p>Panels were cured.</p>' + table(50 * n).to_html() + '</article>')",
    "forest": "dict(ratio=False, effects=[dict(label='A', value=1, low=0, high=2)] * 2 * n)",
    "hypothesize": "study(20 * n)",
    "investigate": "study(20 * n) | dict(sightings=[dict(column='note', what='haze', runs=[1, 2, 3])])",
    "judge": "study(20 * n) | dict(hypotheses=CLAIMS)",
    "observe": "dict(readings=[each | dict(note='haze') for each in readings(50 * n)])",
    "optimise": "study(20 * n) | dict(size=8)",
    "outline": "{}",
    "plate": "dict(path=export(10 * n))",
    "plot": "roles(200 * n)",
    "polish": "dict(text='Adhesion rose by 2.1 MPa [1] at 90 °C.\\n\\n' * 10 * n)",
    "power": "roles(200 * n) | dict(effect=1, sd=1)",
    "price": "study(20 * n) | dict(hypotheses=CLAIMS, planned=[dict(a=0, b=1, c=0), dict(a=1, b=0, c=1)])",
    "predict": "study(20) | dict(settings=[dict(a=0.5, b=0.5, c=i / (100 * n)) for i in range(100 * n)])",
    "profile": "study(20 * n) | dict(at=dict(a=0.5, b=0.5, c=0.5))",
    "protocol": "dict(campaign=SPEC, runs=runs(8 * n))",
    "query": "dict(concepts=[[f'term{i}' for i in range(n)], ['adhesion']])",
    "read": "dict(path=csv(200 * n))",
    "recommend": "study(20 * n)",
    "repair": "roles(40 * n) | dict(response=None)",
    "report": "dict(out='page.html', title='Runs', sections=[dict(heading='All', records=runs(50 * n))])",
    "review": "roles(200 * n)",
    "scaffold": "dict(kind='simulator', name='reactor', folder='.')",
    "screen": "dict(papers=papers(50 * n), criteria=dict(topic=dict(any_of=['epoxy'])))",
    "sensitivity": "study(20 * n)",
    "size": "dict(effect=1 / n, sd=1)",
    "survival": "dict(table=table(200 * n), time='y', event='event', group='arm')",
    "vet": "dict(readings=readings(50 * n), runs=runs(50 * n))",
}

_ROLES = "{csv(200 * n)} --response y --factor a --factor arm --nuisance block"
COMMANDS = {
    "allocate": "{csv(100 * n)} --plate 96",
    "analyze": _ROLES,
    "arena": "random --worlds 1..{n} --workers 1",
    "assay": "{export(10 * n)} --reduce slope",
    "convert": "{csv(200 * n)} out.xlsx",
    "correct": "{lab(4 * n)} 1 y=5 --reason misread",
    "design": "{campaign_file(4 * n)}",
    "draft": "{lab(4 * n)}",
    "init": "lab",
    "next": "{lab(4 * n, 1)}",
    "notebook add": "{lab(4 * n)}",
    "notebook rebuild": "--notebook {notebook(4 * n)}",
    "notebook search": "recommend --notebook {notebook(4 * n)}",
    "override": "{lab(4 * n)} confounded --reason coupled",
    "plate": "{export(10 * n)}",
    "power": _ROLES + " --effect 1 --sd 1",
    "predict": "{lab(4 * n)} filled.csv",
    "record": "{lab(4 * n, 0)} filled.csv",
    "replay": "{lab(4 * n)}",
    "report": "{lab(4 * n)}",
    "retract": "{lab(4 * n)} --reason misfiled",
    "review": _ROLES,
    "rules approve": "r0 --reason tried --file {rules(10 * n)}",
    "rules copy": "coating",
    "rules distill": "--notebook {notebook(4 * n)}",
    "rules list": "{rules(10 * n)}",
    "rules retire": "r0 --reason tried --file {rules(10 * n)}",
    "run": "{simulated(4 * n)}",
    "simulate": "{pending_plate(n + 3)} export.txt",
    "size": "--effect 1 --sd {n}",
    "skills check": "power",
    "skills export": "exported",
    "skills find": "how many mice",
    "skills list": "",
    "skills run": "describe --set table={csv(200 * n)}",
    "skills show": "power",
    "skills usage": "{lab(4 * n)}",
    "status": "{lab(4 * n)}",
    "withdraw": "{lab(4 * n)} 1 --reason spilt",
    "workflow": "analysis --set file={csv(200 * n)} --set response=y --set factors=a",
}

CALLS = {  # the name, what it is given, and the call
    "Campaign": ("lab(4 * n, 0)", "labtrio.Campaign.open(given).tell('filled.csv')"),
    "allocate": ("table(100 * n)", "labtrio.allocate(given, plate=96)"),
    "analyze": ("roles(1000 * n)", "labtrio.analyze(**given)"),
    "assay": ("export(10 * n)", "labtrio.assay(given, reduce='slope')"),
    "autogen_entrant": ("print", "labtrio.autogen_entrant(given)"),
    "autogen_tools": ("()", "labtrio.autogen_tools(given)"),
    "check_lab": (
        "'coating'",
        "from labtrio.simulators.coating import *; labtrio.check_lab(CoatingLab, given)",
    ),
    "check_planner": ("'optimise'", "labtrio.check_planner(given)"),
    "check_policy": (
        "'critic'",
        "from labtrio.agents.policy import Rules; labtrio.check_policy(Rules, given)",
    ),
    "check_skill": ("'power'", "labtrio.check_skill(given)"),
    "design": ("10 * n", "labtrio.design(RANGES, runs=given)"),
    "function_schemas": ("()", "labtrio.function_schemas(given)"),
    "load_skill": ("'power'", "labtrio.load_skill(given).module"),
    "power": ("roles(1000 * n)", "labtrio.power(effect=1, sd=1, **given)"),
    "read_plate": ("export(10 * n)", "labtrio.read_plate(given)"),
    "read_table": ("csv(1000 * n)", "labtrio.read_table(given)"),
    "review": ("roles(1000 * n)", "labtrio.review(**given)"),
    "run_arena": ("range(n)", "labtrio.run_arena('random', given, workers=1)"),
    "run_workflow": (
        "dict(file=csv(200 * n), response='y', factors='a')",
        "labtrio.run_workflow('analysis', 'out', given)",
    ),
    "sample_size": ("n", "labtrio.sample_size(effect=1, sd=given)"),
}

_IMPORTS, _INPUTS = "import labtrio, pathlib, pickle\n", f"from {__package__}._inputs import *\n"
_FILE = "pathlib.Path('given.pickle')"


def _sizes(name: str, given: str, code: str) -> Iterator[Case]:
    for n in (1, 10, 100) if re.search(r"\bn\b", given) else (1,):
        prepare = f"{_IMPORTS}{_INPUTS}n = {n}\n{_FILE}.write_bytes(pickle.dumps({given}))"
        # A command's peak memory would count this process's, so nothing heavy is imported for one.
        imports = _IMPORTS if name.startswith("command") else _IMPORTS + _INPUTS
        setup = f"{imports}given = pickle.loads({_FILE}.read_bytes())"
        yield Case(name=f"growth: {name}, x{n}", prepare=prepare, setup=setup, code=code)


def _entries() -> Iterator[tuple[str, str, str]]:
    for name, given in SKILLS.items():
        model = ", model=Echo()" if name == "polish" else ""
        yield f"skill {name}", given, f"labtrio.load_skill({name!r}).execute(given{model})"
    for name, words in COMMANDS.items():
        yield f"command {name}", f"f'{name} {words} --json'.split()", "labtrio_command(*given)"
    for name, (given, code) in CALLS.items():
        yield f"Python {name}", given, code


CASES = [case for entry in _entries() for case in _sizes(*entry)]
