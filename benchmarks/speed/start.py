"""Start-up, against the imports that any tool of this kind has to pay for."""

from labtrio.benchmarks.speed import Case

CASES = [
    Case(
        name="start: import pandas, scipy.stats",
        setup="import subprocess, sys",
        code="subprocess.run([sys.executable, '-c', 'import pandas, scipy.stats'])",
        repeats=5,
    ),
    Case(name="start: labtrio --help", code="labtrio_command('--help')", repeats=5),
]
