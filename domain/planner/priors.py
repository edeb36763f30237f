"""Priors on the model's variances, as normal distributions of their logs.

The variances are shares of the readings' own. The figures were chosen on the benchmark's tuning set,
and on processes in which no factor matters.
"""

from dataclasses import dataclass

import numpy as np

from labtrio.domain.planner.data import Data
from labtrio.domain.planner.kernel import PARTS, Regressor, aspects
from labtrio.domain.planner.links import IDENTITY, Link
from labtrio.stats.matrix import Array

TYPICAL_FACTORS = 4  # with more factors, each part is expected to be smaller, so that their sum is not larger
CURVED_LINK_SHIFT = -0.5  # an exponential magnifies the latent function, so less of it is needed
BESIDE_SOURCES_SHIFT = -1.0  # related runs are expected to explain much, and leave less to the rest
# The measured tuning tables are rougher than the tuning functions, and less often best in the middle.
TABULAR_SHIFTS = {"roughness": 1.2, "hill": -1.5}
SWITCHED_OFF = (-20.0, 0.1)
STATED_NOISE_SD = 0.8  # a stated noise SD is believed to within a factor of about two

# Each is a mean and an SD.
NOISE = (-4.0, 1.3)
BLOCK = (-4.0, 2.5)
DRIFT = (-4.5, 2.5)
WHOLE_PLOT = (-2.0, 2.0)  # large, since a few plots cannot show it and leaving it out makes false effects
RECORDED_NUISANCE = (-4.5, 2.5)
CARRIED = (-0.3, 1.0)
SLOPES = (-0.3, 1.5)

# Most processes have far more signal than noise, but some have none at all. So above its mean the noise
# has Student's tail, with this many degrees of freedom, in place of the normal one.
NOISE_TAIL_DF = 2.0


@dataclass(frozen=True)
class Assumptions:
    """What is taken for granted before the runs are seen.

    `hill` expects the ranges to hold a peak; leave it out to test whether they do. `tabular` is for
    numbers that are set to a few levels, or come from a list.
    """

    bends: tuple[int, ...]
    hill: bool = False
    noise_sd: float | None = None
    sources: tuple[Regressor, ...] = ()
    tabular: bool = False


class Prior:
    """Covers the kernel's parts, each factor's relevance, and then the variances of `Data.nuisance`."""

    def __init__(self, data: Data, link: Link, assumptions: Assumptions) -> None:
        factors = aspects(data.space)
        self.relevances = slice(len(PARTS), len(PARTS) + factors)
        self.heavy_tailed = [] if assumptions.noise_sd else [len(PARTS) + factors]
        noise = NOISE
        if assumptions.noise_sd:
            noise = (2 * np.log(assumptions.noise_sd / link.scale), STATED_NOISE_SD)
        rows = [*_kernel_priors(len(data.space.names), link, assumptions), *[(0.0, 1.0)] * factors]
        rows += [noise, BLOCK, DRIFT]
        rows += [WHOLE_PLOT] if data.plots is not None else []
        rows += [RECORDED_NUISANCE] * (len(data.groups) + len(data.covariates))
        self.mean, self.sd = np.array(rows).T

    def log_density(self, logs: Array) -> tuple[float, Array, Array]:
        """Return the log density with its gradient and curvature.

        A relevance has an exponential prior instead, which lets it fall to nothing.
        """
        z = (logs - self.mean) / self.sd
        density = -(z**2) / 2
        gradient = -z / self.sd
        curvature = self.sd**-2
        for index in self.heavy_tailed:
            if z[index] > 0:
                stretch = 1 + z[index] ** 2 / NOISE_TAIL_DF
                density[index] = -NOISE_TAIL_DF / 2 * np.log(stretch)
                gradient[index] /= stretch
                curvature[index] /= stretch
        relevance = np.exp(logs[self.relevances])
        density[self.relevances] = logs[self.relevances] - relevance
        gradient[self.relevances] = 1 - relevance
        curvature[self.relevances] = np.maximum(relevance, 0.5)
        return float(density.sum()), gradient, curvature


def _kernel_priors(factors: int, link: Link, assumptions: Assumptions) -> list[tuple[float, float]]:
    hill, sources = assumptions.hill and not assumptions.sources, len(assumptions.sources)
    share = np.log(TYPICAL_FACTORS / factors)
    shift = 0.0 if link.bend == IDENTITY else CURVED_LINK_SHIFT
    shift += BESIDE_SOURCES_SHIFT * bool(sources)
    priors = {
        "carried": CARRIED if sources else SWITCHED_OFF,
        "slopes": (SLOPES[0] + np.log(sources), SLOPES[1]) if sources else SWITCHED_OFF,
        "hill": (0.7 + (share + shift) / 2, 1.5) if hill else SWITCHED_OFF,
        "main": (0.7 + share + shift, 2.0),
        # With no hill, the bends have to carry all the curvature.
        "bends": ((-0.5 if hill else 1.5) + share + shift, 2.0),
        "pairs": (-2.8 + 1.5 * share + shift, 2.4),
        "rest": (0.2 + shift, 2.6),
        "roughness": (share / 2, 0.8),
    }
    shifts = TABULAR_SHIFTS if assumptions.tabular else {}
    return [(priors[part][0] + shifts.get(part, 0.0), priors[part][1]) for part in PARTS]
