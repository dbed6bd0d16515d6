"""Steady flow in a square cavity whose lid slides, at Reynolds number 100. Draws cavity.png.

The vorticity is stepped in time, and the stream function relaxed once a step, until both settle.
"""

import matplotlib.pyplot as plt
import numpy as np

from outboard.pde import Eq, Function, Grid, Operator, TimeFunction, solve

# The horizontal velocity on the vertical centre line, by node of a grid of 129 by 129. From Table I
# of U. Ghia, K. N. Ghia and C. T. Shin, "High-Re solutions for incompressible flow using the
# Navier-Stokes equations and a multigrid method", J. Comput. Phys. 48, 387-411 (1982).
GHIA = {
    7: -0.03717, 8: -0.04192, 9: -0.04775, 13: -0.06434, 22: -0.10150,
    36: -0.15662, 58: -0.21090, 64: -0.20581, 79: -0.13641, 94: 0.00332,
    109: 0.23151, 122: 0.68717, 123: 0.73722, 124: 0.78871, 125: 0.84123,
}  # fmt: skip
REYNOLDS, LAST = 100, 128

grid = Grid(shape=(LAST + 1, LAST + 1), dtype=np.float64)
x, y = grid.dimensions
t, h = grid.stepping_dim, grid.spacing[0]
omega = TimeFunction(name="omega", grid=grid, space_order=2)
psi = TimeFunction(name="psi", grid=grid, space_order=2)

u, v = psi.dyc, -psi.dxc
transport = omega.dt + u * omega.dxc + v * omega.dyc - omega.laplace / REYNOLDS
interior = [
    Eq(omega.forward, solve(transport, omega.forward), subdomain=grid.interior),
    Eq(psi.forward, psi + h**2 / 5 * (psi.laplace + omega.forward), subdomain=grid.interior),
]
# The stream function is zero on the walls, and no slip there sets the vorticity.
walls = [
    Eq(omega[t + 1, 0, y], -2 * psi[t + 1, 1, y] / h**2),
    Eq(omega[t + 1, LAST, y], -2 * psi[t + 1, LAST - 1, y] / h**2),
    Eq(omega[t + 1, x, 0], -2 * psi[t + 1, x, 1] / h**2),
    Eq(omega[t + 1, x, LAST], -2 * psi[t + 1, x, LAST - 1] / h**2 - 2 / h),
]
Operator(interior + walls).apply(time_M=49_999, dt=0.15 * h**2 * REYNOLDS)

velocity = Function(name="velocity", grid=grid)
Operator(Eq(velocity, u, subdomain=grid.interior)).apply(time_M=0)
velocity.data[:, LAST] = 1
profile = velocity.data[LAST // 2]
error = max(abs(profile[node] - expected) for node, expected in GHIA.items())
print(f"The centre line is within {error:.4f} of Ghia, Ghia and Shin's, for a lid of speed 1.")
assert error < 0.01

figure, (flow, line) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
places = np.linspace(0, 1, LAST + 1)
levels = [-0.1, -0.09, -0.07, -0.05, -0.03, -0.01, -1e-3, -1e-4, -1e-5, 1e-7, 1e-6, 5e-6]
colours = ["C0" if level < 0 else "C1" for level in levels]
flow.contour(places, places, psi.data[0].T, levels, colors=colours, linestyles="solid")
flow.set(title="Streamlines", xlabel="x", ylabel="y", aspect="equal")
line.plot(profile, places, label="Outboard")
line.plot(list(GHIA.values()), places[list(GHIA)], "o", label="Ghia, Ghia and Shin (1982)")
line.set(title="On the centre line", xlabel="horizontal velocity", ylabel="y")
line.legend()
figure.savefig("cavity.png")
