"""What the tests of exports share."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from outboard import pde

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench/export"), str(ROOT / "examples")]

from calling import Exported, build, descriptor, in_c, run  # noqa: E402, F401

BAD_ARGUMENT, FAILED, NO_MEMORY, DEVICE_ERROR = 1, 2, 3, 4
FLAGS = {"c": ["-fopenmp"], "openacc": ["-fopenacc"], "openmp-target": ["-fopenmp"]}
FLAGS["opencl"] = ["-l:libOpenCL.so.1"]
STRICT = "-Wall", "-Wextra", "-Werror"


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


def compiled(program, folder, target="c", libraries=(), compiler="gcc"):
    """Without CMake or optimisation, which take longer than all the rest."""
    program.export(folder / "out", name="f", target=target)
    flags = ["-shared", "-fPIC", "-fwrapv", "-Wno-psabi", "-Wl,--no-undefined", *FLAGS[target]]
    sources = sorted((folder / "out").glob("*.c"))
    run(compiler, *sources, *flags, *STRICT, *libraries, "-lm", "-o", folder / "libf.so")
    return Exported(folder / "libf.so", "f")


def by_cmake(program, folder, target, *options):
    program.export(folder / "out", name="f", target=target)
    build(folder / "out", folder / "build", "-DBUILD_SHARED_LIBS=ON", "-Df_FORTRAN=OFF", *options)
    return Exported(folder / "build/libf.so", "f")


class Acoustic:
    """With a source and receivers, on nodes that are 10 and 12 apart."""

    def __init__(self, shape, steps, receivers):
        random = np.random.default_rng(1)
        self.extent = (10.0 * (shape[0] - 1), 12.0 * (shape[1] - 1))
        grid = pde.Grid(shape=shape, extent=self.extent, origin=(5.0, 0.0), dtype=np.float64)
        m = pde.Function(name="m", grid=grid)
        u = pde.TimeFunction(name="u", grid=grid, time_order=2, space_order=4)
        src = pde.SparseTimeFunction(name="src", grid=grid, npoint=1, nt=steps)
        rec = pde.SparseTimeFunction(name="rec", grid=grid, npoint=receivers, nt=steps)
        m.data[:] = random.uniform(0.3, 0.5, shape)
        u.data[:] = random.uniform(-1, 1, u.data.shape)
        src.data[:] = random.uniform(-1, 1, (steps, 1))
        for points in src, rec:
            places = random.uniform(0, 1, points.coordinates.data.shape)
            points.coordinates.data[:] = places * self.extent + (5.0, 0.0)
        update = pde.Eq(u.forward, pde.solve(m * u.dt2 - u.laplace, u.forward))
        points = [src.inject(field=u.forward, expr=src / m), rec.interpolate(expr=u)]
        self.operator = pde.Operator([update, *points])
        self.fields = m, rec, rec.coordinates, src, src.coordinates, u
        self.geometry = 10.0, 12.0, 5.0, 0.0

    def arrays(self):
        return [np.array(field.data) for field in self.fields]

    def in_process(self, last):
        self.operator.apply(time_m=0, time_M=last, dt=1.5)
        return self.arrays()


def assert_close(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-12 * np.abs(b).max(initial=0))
