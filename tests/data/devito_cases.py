"""Writes devito_cases.npz: what Devito makes of the formulas in tests/pde/devito_test.cpp."""

from pathlib import Path

import devito as dv
import numpy as np
from devito import NODE, Eq, Function, Operator, div, grad, left, sin

grid = dv.Grid(shape=(7, 6), extent=(3.0, 4.0), dtype=np.float64)
x, y = grid.dimensions
hx, hy = x.spacing, y.spacing
random = np.random.default_rng(1)
arrays = {}


def filled(function: Function) -> Function:
    function.data[:] = random.integers(1, 64, function.shape) / 32
    arrays[function.name] = np.array(function.data)
    return function


def field(name: str, order: int, staggered: object = None) -> Function:
    """The halo is wide enough for nested derivatives, and holds zeros."""
    return filled(Function(name=name, grid=grid, space_order=(order, 8, 8), staggered=staggered))


m, m0, f1 = field("m", 2), field("m0", 0), field("f1", 1)
f, f3, f4 = field("f", 2), field("f3", 3), field("f4", 4)
n, n4 = field("n", 2, NODE), field("n4", 4, NODE)
a, a4, b, neg = field("a", 2, x), field("a4", 4, x), field("b", 2, y), field("neg", 2, -x)
row = filled(Function(name="row", grid=grid, dimensions=(x,), shape=(7,)))
w = filled(Function(name="w", grid=grid, dimensions=(x, y, dv.Dimension("k")), shape=(7, 6, 3)))
v = filled(dv.TimeFunction(name="v", grid=grid, space_order=2, staggered=x))
vec = dv.VectorFunction(name="vec", grid=grid, space_order=4)
ten = dv.TensorFunction(name="ten", grid=grid, space_order=4, symmetric=False)
for component in (*vec, *ten):
    filled(component)

SITES = {"o": None, "n": NODE, "a": x, "b": y, "c": (x, y), "neg": -x}
CASES = [
    ("o", f.dxl),
    ("o", f4.dxr),
    ("o", f1.dxl),
    ("o", f4.dx3),
    ("o", f4.dxdy),
    ("o", f4.dx2dy),
    ("o", f.dx.T),
    ("o", f4.dxl.T),
    ("o", f.dxdy.T),
    ("o", f.dx.dy.T),
    ("o", (m * f.dx).dx.T),
    ("o", f4.dx2(side=left)),
    ("o", f4.dx(fd_order=2)),
    ("o", f4.dx(x0=x + hx / 2)),
    ("o", f4.dx(x0=x + hx / 4)),
    ("o", f3.dx(x0=x - hx / 2)),
    ("o", f4.dx2(x0=x + hx / 2)),
    ("o", f4.dx(x0=x + hx / 2).T),
    ("o", f4.dx(x0=x + hx / 2, side=left)),
    ("o", f.dx(x0={y: y + hy / 2})),
    ("o", f.dxdy(x0={x: x - hx / 2})),
    ("o", f4.dx(weights=[1, 2, 3, 4, 5])),
    ("o", f4.dx2(weights=[1, -3, 2]).T),
    ("o", f4.dx(weights=[1 / hx, 2, 3])),
    ("o", f.dx(weights=w)),
    ("a", n4.dx(weights=[1, 2, 3, 5])),
    ("o", (m0 * f4).dx),
    ("o", (f1 * f4).dx),
    ("o", (sin(m) * f4.dx).dy),
    ("o", f.subs(x, x + hx / 4)),
    ("o", f.dx.subs(x, x + hx)),
    ("o", a.subs(x, x - hx / 2)),
    ("a", n.subs(x, x + hx)),
    ("a", a.subs(x, x + hx)),
    ("a", m),
    ("c", m * f),
    ("b", a),
    ("o", neg),
    ("a", 1 / (2 + m)),
    ("a", row),
    ("b", row),
    ("a", n[x + 1, y]),
    ("a", x * hx * m),
    ("a", n4.dx),
    ("o", a4.dx),
    ("neg", n4.dx),
    ("a", n4.dy),
    ("b", a4.dx),
    ("c", a4.dy),
    ("a", n4.dx2),
    ("a", n.dxdy),
    ("n", n.dx),
    ("a", a.dy),
    ("a", a4.dx),
    ("a", n.dxc),
    ("n", a4.dxr),
    ("n", a4.dx.T),
    ("c", n.dx(x0=x + hx / 2)),
    ("a", m * n.dx),
    ("n", (m * a).dx),
    ("n", (n * a).dx),
    ("n", (a / (2 + m)).dx),
    ("n", (m + a).dx),
    ("n", (a + b).dx),
    ("n", (b * a).dx),
    ("n", (m * v).dx),
    ("n", (m * n.dx).dx),
    ("a", n4.dx.dx),
    ("n", a4.dx.dx),
    ("n", (m * n.dx(x0=x + hx / 2)).dx(x0=x - hx / 2)),
    ("n", div(m * grad(n4, shift=0.5), shift=-0.5)),
    ("o", div(f4, order=2)),
    ("a", grad(f4, side=left)[0]),
    ("n", div(vec)),
    ("b", div(ten)[1]),
    ("b", ten.laplace[1]),
    ("a", (ten * vec)[0]),
    ("c", (grad(vec) + grad(vec).transpose(inner=False))[0, 1]),
    ("n", vec.dot(vec)),
]
equations = []
for number, (site, formula) in enumerate(CASES):
    out = Function(name=f"out_{number}", grid=grid, staggered=SITES[site])
    equations.append(Eq(out, formula))

for radius in (2, 4, 10):
    wide = dv.Grid(shape=(24, 22), extent=(23.0, 42.0), dtype=np.float64)
    spread = Function(name="spread", grid=wide, space_order=20)
    places = [[11.3, 20.5], [0.4, 41.1], [5.0, 6.0]]
    points = dv.SparseFunction(
        name="points", grid=wide, npoint=3, coordinates=places, interpolation="sinc", r=radius
    )
    points.data[:] = [1, 2, 3]
    Operator(points.inject(spread, points))()
    arrays[f"spread_{radius}"] = np.array(spread.data)
    # Devito has also spread into the halo, which a copy leaves behind.
    copy = Function(name="copy", grid=wide, space_order=20)
    copy.data[:] = spread.data
    Operator(points.interpolate(copy))()
    arrays[f"sampled_{radius}"] = np.array(points.data)

Operator(equations, opt="noop")(time_M=0)
arrays |= {equation.lhs.name: np.array(equation.lhs.data) for equation in equations}
np.savez_compressed(Path(__file__).with_suffix(".npz"), **arrays)
