"""Simulated pieces of aerial surveys: strips of scan lines over ground, roofs and trees."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcgc.arrays import Floats
from pcgc.geometry.density import spacing_of
from pcgc.training.simulators.chance import Waves, log_uniform


def simulate_survey(side: int, random: Generator) -> tuple[Floats, float]:
    """The returns of about `side`² pulses a strip, in metres on a map, and the spacing between them."""
    pitch = log_uniform(random, 0.2, 1.5)
    land = _Land(side * pitch, random)
    heading, ratio = random.uniform(0, 2 * np.pi), log_uniform(random, 0.5, 2)
    noise = log_uniform(random, 0.005, 0.04)
    strips = []
    for _ in range(random.choice([1, 2, 3], p=[0.6, 0.3, 0.1])):
        turn = Rotation.from_euler("z", heading + random.normal() * 0.05).as_matrix()
        hits = land.returns(_pulses(side, ratio, random) @ turn * pitch, random)
        hits += np.outer(hits[:, 2] - land.ground(hits), turn[0]) * random.uniform(-0.3, 0.3)  # the beam leans
        hits[:, 2] += noise * (random.normal(size=len(hits)) + random.normal())
        strips.append(hits)
    points = np.concatenate(strips)
    origin = random.uniform((2e5, 2e5, 0), (8e5, 5e6, log_uniform(random, 10, 2000)))
    return (points + origin).round(2), spacing_of(points) or pitch


def _pulses(side: int, ratio: float, random: Generator) -> Floats:
    """Where pulses meet z = 0. A mirror sweeps along x while the aircraft moves along y, `ratio` times as far."""
    line, pulse = (np.indices((int(side / ratio**0.5), int(side * ratio**0.5))).reshape(2, -1)).astype(float)
    lines = line.astype(int)
    count = lines[-1] + 1
    phases = np.arange(count) * random.random() + random.normal(size=count) * log_uniform(random, 0.01, 1)
    x = pulse + phases[lines] % 1
    y = line + np.cumsum(random.normal(size=count) * log_uniform(random, 0.005, 0.15))[lines]
    if random.random() < 0.6:  # a swinging mirror's lines pair up towards the edge of the strip
        y += (lines % 2 - 0.5) * (random.uniform(-0.8, 0.8) + (pulse - side / 2) / random.uniform(300, 1500))
    flat = np.column_stack([x / ratio**0.5, y * ratio**0.5]) - side / 2
    flat += random.normal(size=flat.shape) * log_uniform(random, 0.005, 0.08)
    return np.pad(flat, ((0, 0), (0, 1)))


class _Land:
    def __init__(self, width: float, random: Generator) -> None:
        self._slope = random.normal(size=3) * (1, 1, 0) * log_uniform(random, 0.003, 0.25)
        lengths = [log_uniform(random, 30, 200), log_uniform(random, 3, 20)]
        self._relief = [(Waves(length, random), length * log_uniform(random, 0.0003, 0.02)) for length in lengths]
        self._grass = Waves(log_uniform(random, 15, 100), random), log_uniform(random, 0.005, 0.15)
        self._lake = Waves(log_uniform(random, 40, 200), random), random.uniform(0.5, 4)
        self._streets = Rotation.from_euler("z", random.uniform(0, np.pi)).as_matrix()

        def scattered(least: float, most: float) -> Floats:
            """Places, at a random number to the square metre."""
            count = random.poisson(width**2 * log_uniform(random, least, most)) * (random.random() < 0.7)
            return random.uniform(-width / 2, width / 2, (min(count, 150), 3)) * (1, 1, 0)

        self._houses = [
            (at, random.uniform(3, 12, 2), random.uniform(3, 12), random.choice([0, random.uniform(0.2, 1)]))
            for at in scattered(5e-5, 1.5e-3)
        ]
        tallest = log_uniform(random, 3, 30)
        self._trees = [
            (at, tallest * random.uniform(0.3, 1), random.uniform(0.15, 0.5)) for at in scattered(2e-4, 2e-2)
        ]

    def ground(self, points: Floats) -> Floats:
        flat = points * (1, 1, 0)
        return flat @ self._slope + np.sum([waves(flat) * height for waves, height in self._relief], axis=0)

    def returns(self, pulses: Floats, random: Generator) -> Floats:
        count = len(pulses)
        ground = self.ground(pulses)
        solid = ground + np.maximum(self._grass[0](pulses), 0) * random.exponential(self._grass[1], count)
        for at, half, eaves, pitch in self._houses:
            across = abs((pulses - at) @ self._streets)[:, :2]
            roof = self.ground(at[None]) + eaves + pitch * (half[0] - across[:, 0])
            solid = np.where((across < half).all(axis=1), np.maximum(solid, roof), solid)
        crown = np.zeros(count)
        for at, height, breadth in self._trees:
            reach = ((pulses - at) ** 2).sum(axis=1) / (height * breadth) ** 2
            crown = np.maximum(crown, (reach < 1) * height * (1 - 0.6 * reach))

        flying = self._lake[0](pulses) < self._lake[1]  # water sends nothing back
        flying[count // 2] = True
        found, above = [], crown
        depth, passing = log_uniform(random, 0.05, 0.4), random.uniform(0.3, 0.8)
        for _ in range(3):  # leaves, which let part of a pulse through
            above = above - random.exponential(depth, count) * crown
            hit = flying & (crown > 0) & (ground + above > solid)
            found.append(pulses[hit] + np.outer((ground + above)[hit], (0, 0, 1)))
            flying &= ~hit | (random.random(count) < passing)
            above -= 1.5  # the receiver's dead time
        return np.concatenate([*found, pulses[flying] + np.outer(solid[flying], (0, 0, 1))])
