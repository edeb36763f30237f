"""The versions and hardware that can change a result's last bits."""

import platform
from functools import cache
from importlib.metadata import version

TOLERANCE = 1e-4  # relative; well above what another processor or BLAS does to a fit's last digits
PACKAGES = (
    "labtrio",
    "autogen-agentchat",
    "numpy",
    "pandas",
    "pydantic",
    "pyDOE3",
    "scipy",
    "simpy",
    "statsmodels",
)


@cache
def environment() -> dict[str, str]:
    import numpy as np
    from threadpoolctl import threadpool_info

    # Both BLAS and numpy's own loops pick their code by processor.
    kernels = {
        str(library.get("architecture")) for library in threadpool_info() if library["user_api"] == "blas"
    }
    vectors = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", [])
    return {name: version(name) for name in PACKAGES} | {
        "python": platform.python_version(),
        "processor": " ".join([platform.system(), platform.machine(), *sorted(kernels), *vectors]),
    }
