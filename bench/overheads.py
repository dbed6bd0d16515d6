"""Times what Python adds: importing a module, or a cached `apply` on a tiny grid.

overheads.py import MODULE
overheads.py apply MODULE
"""

import importlib
import statistics
import sys
import time
import timeit


def seconds_to_import(module: str) -> float:
    start = time.perf_counter()
    importlib.import_module(module)
    return time.perf_counter() - start


def seconds_to_apply(module: str) -> float:
    """One step of a wave on 8 by 8 nodes, with a source and a receiver."""
    pde = importlib.import_module(module)
    grid = pde.Grid(shape=(8, 8), extent=(70.0, 70.0))
    u = pde.TimeFunction(name="u", grid=grid, time_order=2, space_order=4)
    m = pde.Function(name="m", grid=grid)
    m.data[:] = 0.25
    src, rec = (
        pde.SparseTimeFunction(name=name, grid=grid, npoint=1, nt=4, coordinates=[[31.0, 42.0]])
        for name in ("src", "rec")
    )
    src.data[:] = 1
    update = pde.Eq(u.forward, pde.solve(m * u.dt2 - u.laplace, u.forward))
    op = pde.Operator([update] + src.inject(field=u.forward, expr=src) + rec.interpolate(expr=u))
    op.apply(time_m=1, time_M=1, dt=1.0)
    calls = 100
    batches = timeit.repeat(lambda: op.apply(time_m=1, time_M=1, dt=1.0), number=calls, repeat=9)
    return statistics.median(batches) / calls


if __name__ == "__main__":
    measures = {"import": seconds_to_import, "apply": seconds_to_apply}
    if len(sys.argv) != 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    print(measures[sys.argv[1]](sys.argv[2]))
