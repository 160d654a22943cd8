"""Random sizes and random fields, which every simulator draws on."""

import numpy as np
from numpy.random import Generator

from pcgc.arrays import Floats


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


class Waves:
    """A smooth random field of unit variance."""

    def __init__(self, wavelength: float, random: Generator) -> None:
        self.frequencies = random.normal(size=(3, 12)) * 2 * np.pi / wavelength / 3**0.5
        self.phases = random.uniform(0, 2 * np.pi, 12)

    def __call__(self, points: Floats) -> Floats:
        return np.sin((points @ self.frequencies + self.phases).astype(np.float32)).sum(axis=1) / 6**0.5
