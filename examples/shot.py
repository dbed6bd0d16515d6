"""A seismic shot over a layered earth. Draws the model, the wave and the record in shot.png.

Units are metres and milliseconds, so speeds are in km/s and frequencies in kHz.
"""

import matplotlib.pyplot as plt
import numpy as np

from outboard.pde import (
    ConditionalDimension,
    Eq,
    Function,
    Grid,
    Operator,
    SparseTimeFunction,
    TimeFunction,
    solve,
)

WIDTH, DEPTH, BORDER, FREQUENCY, STEP, STEPS = 3000, 1500, 400, 0.015, 1.0, 1801

# The grid is the model and a border that absorbs the wave.
grid = Grid(
    shape=(381, 231), extent=(WIDTH + 2 * BORDER, DEPTH + 2 * BORDER), origin=(-BORDER, -BORDER)
)
x, z = np.indices(grid.shape) * 10.0 - BORDER
speed = np.select([z < 400, z < 750 + 0.1 * x], [1.5, 2.2], 3.0)
speed[np.hypot((x - 2100) / 2, z - 650) < 150] = 4.0
outside = np.hypot(x - x.clip(0, WIDTH), z - z.clip(0, DEPTH)) / BORDER

m, eta = Function(name="m", grid=grid), Function(name="eta", grid=grid)
m.data[:] = 1 / speed**2
eta.data[:] = 0.04 * outside**2 / speed
u = TimeFunction(name="u", grid=grid, time_order=2, space_order=8)

time = STEP * np.arange(STEPS)
phase = (np.pi * (FREQUENCY * time - 1)) ** 2
src = SparseTimeFunction(name="src", grid=grid, npoint=1, nt=STEPS, coordinates=[[1200, 20]])
src.data[:, 0] = (1 - 2 * phase) * np.exp(-phase)
rec = SparseTimeFunction(name="rec", grid=grid, npoint=301, nt=STEPS)
rec.coordinates.data[:, 0] = np.linspace(0, WIDTH, rec.npoint)
rec.coordinates.data[:, 1] = 20

sometimes = ConditionalDimension("sometimes", parent=grid.time_dim, factor=100)
snapshots = TimeFunction(name="snapshots", grid=grid, time_dim=sometimes, save=STEPS // 100 + 1)

dt = grid.stepping_dim.spacing
update = Eq(u.forward, solve(m * u.dt2 + eta * u.dt - u.laplace, u.forward))
points = src.inject(field=u.forward, expr=src * dt**2 / m) + rec.interpolate(expr=u)
Operator([update, Eq(snapshots, u)] + points).apply(time_M=STEPS - 1, dt=STEP)

# The direct wave travels at the speed of the top layer.
near, far = time[rec.data[:, [100, 60]].argmax(axis=0)]
print(f"The direct wave covers 400 m in {far - near:.0f} ms, at {400 / (far - near):.3f} km/s.")
assert abs(400 / (far - near) - 1.5) < 0.015

figure, (above, below) = plt.subplots(2, figsize=(8, 8), sharex=True, layout="constrained")
box = (-BORDER, WIDTH + BORDER, DEPTH + BORDER, -BORDER)
model = above.imshow(speed.T, extent=box, cmap="YlGnBu", vmin=1, vmax=5, aspect="auto")
wave = snapshots.data[7].T / np.abs(snapshots.data[7]).max()
above.imshow(wave, extent=box, cmap="gray", alpha=np.minimum(3 * abs(wave), 1), aspect="auto")
above.set(title="The wave after 700 ms", ylabel="depth (m)", ylim=(DEPTH, 0))
figure.colorbar(model, label="speed (km/s)")
limit = 0.02 * np.abs(rec.data).max()
box = (0, WIDTH, time[-1], 0)
below.imshow(rec.data, extent=box, cmap="gray", vmin=-limit, vmax=limit, aspect="auto")
below.set(title="The record", xlabel="position (m)", ylabel="time (ms)", xlim=(0, WIDTH))
figure.savefig("shot.png")
