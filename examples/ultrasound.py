"""Focuses ultrasound through a skull-like layer. Draws the peak pressure in ultrasound.png.

Bone spoils a focus that was planned for water. Playing back, reversed, what the array hears from
the target restores it. Units are millimetres, microseconds and g/cm³.
"""

import matplotlib.pyplot as plt
import numpy as np

from outboard.pde import (
    NODE,
    Abs,
    Eq,
    Function,
    Grid,
    Max,
    Operator,
    SparseTimeFunction,
    TimeFunction,
    VectorTimeFunction,
    div,
    grad,
)

FREQUENCY, STEP, STEPS, TARGET = 0.5, 0.04, 1700, np.array([0.0, 55.0])

grid = Grid(shape=(401, 401), extent=(100, 100), origin=(-50, -10))
x, z = np.indices(grid.shape) * 0.25 + np.reshape(grid.origin, (2, 1, 1))
below_scalp = 80 - np.hypot(x, z - 92)
bone = (below_scalp > 0) & (below_scalp < 6 + 2 * np.sin(x / 5) + x / 25)
speed, density = np.where(bone, 2.8, 1.5), np.where(bone, 1.9, 1.0)
border = np.maximum(np.maximum(abs(x), abs(z - 40)) - 42, 0) / 8

b, kappa, damp = (Function(name=name, grid=grid, space_order=4) for name in ("b", "kappa", "damp"))
b.data[:] = 1 / density
kappa.data[:] = density * speed**2
damp.data[:] = np.exp(-STEP * (2 * border**2 + 0.1 * bone))

p = TimeFunction(name="p", grid=grid, space_order=4, staggered=NODE)
v = VectorTimeFunction(name="v", grid=grid, space_order=4)
peak = Function(name="peak", grid=grid)
elements = np.column_stack([np.linspace(-35, 35, 64), np.zeros(64)])
array = SparseTimeFunction(name="array", grid=grid, npoint=64, nt=STEPS, coordinates=elements)
target = SparseTimeFunction(name="target", grid=grid, npoint=1, nt=STEPS, coordinates=[TARGET])

op = Operator(
    [
        Eq(v.forward, damp * (v - STEP * b * grad(p))),
        Eq(p.forward, damp * (p - STEP * kappa * div(v.forward))),
        array.inject(field=p.forward, expr=array),
        target.interpolate(expr=p),
        Eq(peak, Max(peak, Abs(p))),
    ]
)


def burst(time: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * FREQUENCY * time) * np.exp(-((time / 3 - 2.5) ** 2))


def transmit(signals: np.ndarray, **points: SparseTimeFunction) -> np.ndarray:
    """Sends signals of unit energy into a body at rest, and returns the peak pressure."""
    for field in (p, *v, peak):
        field.data[:] = 0
    points.get("array", array).data[:] = signals / np.linalg.norm(signals)
    op.apply(time_M=STEPS - 1, **points)
    return peak.data.copy()


time = STEP * np.arange(STEPS)[:, None]
flight = np.linalg.norm(elements - TARGET, axis=1) / 1.5
planned = transmit(burst(time - (flight.max() - flight)))
transmit(burst(time), array=target, target=array)  # The same operator, with the roles exchanged.
restored = transmit(array.data[::-1])

on_target = np.hypot(x - TARGET[0], z - TARGET[1]).argmin()
gain = restored.flat[on_target] / planned.flat[on_target]
focus = np.where(z > 30, restored, 0).argmax()
miss = np.hypot(x.flat[focus] - TARGET[0], z.flat[focus] - TARGET[1])
print(f"Time reversal gives {gain:.1f} times the pressure, and misses by {miss:.1f} mm.")
assert gain > 1.5 and miss < 1.5

figure, axes = plt.subplots(1, 2, figsize=(10, 4.6), sharey=True, layout="constrained")
pictures = {"Planned for water": planned, "Time reversal": restored}
for ax, (title, pressure) in zip(axes, pictures.items(), strict=True):
    image = ax.pcolormesh(x, z, pressure / restored.flat[focus], cmap="inferno", vmin=0, vmax=1)
    ax.contour(x, z, bone, levels=[0.5], colors="white", linewidths=0.7)
    ax.plot(*TARGET, "c+")
    ax.set(title=title, xlabel="x (mm)", xlim=(-42, 42), ylim=(82, -2), aspect="equal")
axes[0].set_ylabel("depth (mm)")
figure.colorbar(image, label="peak pressure")
figure.savefig("ultrasound.png")
