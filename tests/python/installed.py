"""Checks an installed package, in an environment that has nothing else but NumPy."""

import sys
from pathlib import Path

import numpy as np

import outboard
from outboard.pde import Eq, Grid, Operator, SparseTimeFunction, TimeFunction, solve

package = Path(outboard.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
assert {file for file in loaded if "liboutboard" in file} == {
    str(package.resolve() / "_native/lib/liboutboard.so")
}

grid = Grid(shape=(161, 161), extent=(1600, 1600))
u = TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
src = SparseTimeFunction(name="src", grid=grid, nt=400, coordinates=[[700, 800]])
rec = SparseTimeFunction(name="rec", grid=grid, nt=400, coordinates=[[900, 800], [1200, 800]])
phase = (np.pi * (0.015 * np.arange(400) - 1)) ** 2
src.data[:, 0] = (1 - 2 * phase) * np.exp(-phase)
update = Eq(u.forward, solve(u.dt2 - 2.0**2 * u.laplace, u.forward))
Operator([update] + src.inject(u.forward, src) + rec.interpolate(u)).apply(dt=1)

near, far = rec.data.argmax(axis=0)
assert abs(far - near - 300 / 2.0) <= 1, (near, far)
assert outboard.counters()["compilations"] == 1
print(f"Outboard {outboard.__version__} ran a shot from {package}")
