"""The arena's own cost, with an agent that spends nothing on thinking."""

from labtrio.benchmarks.speed import Case

_AGENT = """
def play(episode):
    run = {name: f["levels"][0] if "levels" in f else f["low"] for name, f in episode.brief.factors.items()}
    while episode.left:
        episode.run([run] * episode.brief.batch)
    episode.submit(run, [])
"""
_FILE = f"open('mine.py', 'w').write({_AGENT!r})"

CASES = [
    Case(
        name="arena: 100 trivial episodes in Python",
        setup="import labtrio" + _AGENT,
        code="for world in range(100): play(labtrio.Episode(world))",
    ),
    Case(
        name="arena: 100 trivial episodes by command, with journals and page",
        prepare=_FILE,
        code="labtrio_command('arena', 'mine.py:play', '--worlds', '0..99', '--workers', '1')",
    ),
]
