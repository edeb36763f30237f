"""The skill library, the MCP server and workflows."""

from labtrio.benchmarks.speed import Case

_TABLE = """
import numpy as np, pandas as pd
rng = np.random.default_rng(1)
table = pd.DataFrame(rng.random(({rows}, 3)), columns=["a", "b", "y"]).round({{"a": 0}})
table.to_csv("data.csv", index=False)
"""

# The server's CPU time is not this process's, so the note compares wall times.
_MCP = """
import asyncio, statistics, sys, time, labtrio
from mcp import ClientSession, StdioServerParameters, stdio_client
inputs = {"table": table.to_dict("records"), "response": "y", "factors": ["a", "b"], "model": "main"}
async def compare():
    server = StdioServerParameters(command=sys.executable, args=["-m", "labtrio", "mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as client:
        await client.initialize()
        own, served = [], []
        for _ in range(60):
            start = time.perf_counter()
            labtrio.load_skill("analyze").execute(inputs)
            middle = time.perf_counter()
            assert not (await client.call_tool("analyze", inputs)).is_error
            own.append(middle - start), served.append(time.perf_counter() - middle)
    own, served = (1000 * statistics.median(each[5:]) for each in (own, served))
    return f"a warm call adds {served - own:.1f} ms to the skill's {own:.1f} ms"
"""
_WORKFLOW = (
    "labtrio_command('workflow', 'analysis', '--set=file=data.csv', '--set=response=y', "
    "'--set=factors=a', '--set=factors=b')"
)

CASES = [
    Case(name="library: skills list", code="labtrio_command('skills', 'list')", repeats=5),
    Case(name="library: skills find", code="labtrio_command('skills', 'find', 'how many mice')", repeats=5),
    *(
        Case(
            name=f"library: MCP, {rows:,} rows in the call",
            setup=_TABLE.format(rows=rows) + _MCP,
            code="note = asyncio.run(compare())",
            needs="mcp",
        )
        for rows in (48, 1000)
    ),
    *(
        Case(
            name=f"library: workflow analysis, {rows:,} rows", setup=_TABLE.format(rows=rows), code=_WORKFLOW
        )
        for rows in (48, 100_000)
    ),
    Case(
        name="library: workflow analysis resumed, 100,000 rows",
        prepare=_TABLE.format(rows=100_000) + _WORKFLOW,
        code=_WORKFLOW,
    ),
]
