"""A disc of stars winds into a spiral: plain NumPy, with one decorator."""

import time
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

import outboard as ob

SOFTENING = 0.05


@dataclass
class Stars:
    position: np.ndarray
    velocity: np.ndarray
    mass: np.ndarray


def separations(stars: Stars) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y = stars.position
    dx, dy = x - x[:, None], y - y[:, None]
    return dx, dy, 1 / np.sqrt(dx**2 + dy**2 + SOFTENING**2)


def energy(stars: Stars) -> float:
    _, _, inverse = separations(stars)
    pairs = np.triu(np.outer(stars.mass, stars.mass) * inverse, 1)
    return np.sum(stars.mass * stars.velocity**2) / 2 - pairs.sum()


@ob.jit
def advance(stars: Stars, dt: float, steps: int) -> None:
    for _ in range(steps):
        stars.position += dt / 2 * stars.velocity
        dx, dy, inverse = separations(stars)
        pull = stars.mass * inverse * inverse * inverse
        stars.velocity[0] += dt * (pull * dx).sum(axis=1)
        stars.velocity[1] += dt * (pull * dy).sum(axis=1)
        stars.position += dt / 2 * stars.velocity


def bar(count: int) -> Stars:
    """Light stars on circular orbits around a heavy one."""
    random = np.random.default_rng(0)
    radius = random.uniform(0.3, 1, count)
    angle = np.pi * random.integers(2, size=count) + random.normal(0, 0.2, count)
    outward = np.array([np.cos(angle), np.sin(angle)])
    stars = Stars(
        radius * outward, outward[::-1] * [[-1], [1]] / np.sqrt(radius), radius * 0 + 1e-5
    )
    stars.position[:, 0], stars.velocity[:, 0], stars.mass[0] = 0, 0, 1
    return stars


ours, theirs = bar(400), bar(400)
advance(ours, 0.005, 5)
advance.__wrapped__(theirs, 0.005, 5)
np.testing.assert_allclose(ours.position, theirs.position, atol=1e-12)

before, start = energy(ours), time.perf_counter()
advance(ours, 0.005, 250)
print(f"250 steps in {time.perf_counter() - start:.2f} s")
assert abs(energy(ours) / before - 1) < 1e-3

plt.figure(figsize=(6, 6))
plt.scatter(*ours.position, s=12, c=np.hypot(*ours.velocity), cmap="plasma")
plt.axis("equal")
plt.savefig("galaxy.png", dpi=100)
