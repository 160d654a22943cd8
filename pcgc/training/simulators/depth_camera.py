"""Simulated pieces of depth-camera frames: a grid of pixels whose depths come in steps that grow with distance."""

import numpy as np
from numpy.random import Generator

from pcgc.arrays import Floats
from pcgc.training.simulators.chance import Waves, log_uniform


def simulate_frame(side: int, random: Generator) -> tuple[Floats, float]:
    """The points of `side`² pixels, in metres with z along the view, and the distance between neighbouring pixels."""
    focal, distance = random.uniform(360, 620), log_uniform(random, 0.6, 6)
    pixels = np.indices((side, side, 1)).reshape(3, -1).T - (side / 2, side / 2, 0)
    footprint = distance / focal

    depth = distance + footprint * _surface(pixels, random)
    for _ in range(random.poisson(0.8)):  # things in front, with the shadows that they cast
        outline = Waves(log_uniform(random, 40, 300), random)(pixels) - random.uniform(0, 1)
        depth[outline > -random.uniform(0, 0.3)] = np.nan
        nearer = distance * (1 - log_uniform(random, 0.01, 0.2)) + footprint * _surface(pixels, random)
        depth = np.where(outline > 0, nearer, depth)

    step = 0.00285 * (1 if random.random() < 0.5 else log_uniform(random, 0.1, 1.5))  # of 1 / depth; first, a Kinect's
    noise = Waves(log_uniform(random, 6, 25), random)(pixels) * random.uniform(0.15, 0.6)
    noise += random.normal(size=len(pixels)) * log_uniform(random, 0.03, 0.3)
    seen = depth > 0.3 * distance
    seen[len(seen) // 2] = True
    disparity = np.rint(1 / np.where(depth > 0.3 * distance, depth, distance)[seen] / step + noise[seen])
    depth = (1 / (np.maximum(disparity, 1) * step)).round(3)
    rays = (pixels[seen] + (random.integers(-290, 290) + 0.5, random.integers(-210, 210) + 0.5, focal)) / focal
    return rays * depth[:, None], footprint


def _surface(pixels: Floats, random: Generator) -> Floats:
    """The depth of a tilted, uneven sheet, in pixels."""
    wavelength = log_uniform(random, 25, 200)
    relief = Waves(wavelength, random)(pixels) * wavelength * log_uniform(random, 0.002, 0.15)
    return pixels @ (random.normal(size=3) * log_uniform(random, 0.1, 2)) + relief
