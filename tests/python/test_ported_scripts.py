"""The idioms of scripts written for Devito, each run under both packages."""

import numpy as np
import pytest
import sympy
from oracle import assert_agree

SCRIPTS = []


def script(function):
    SCRIPTS.append(function)
    return function


def plane(pde, **options):
    return pde.Grid(shape=(13, 17), extent=(6.0, 12.0), dtype=np.float64, **options)


def filled(field):
    generator = np.random.default_rng(list(field.name.encode()))
    field.data[:] = generator.uniform(0.5, 1.5, field.shape)
    return field


def function(pde, grid, name, **options):
    return filled(pde.Function(name=name, grid=grid, **{"space_order": 4} | options))


def stepping(pde, grid, name, **options):
    return filled(pde.TimeFunction(name=name, grid=grid, **{"space_order": 4} | options))


def points(pde, grid, name, places, nt=9, **options):
    sizes = {"npoint": len(places), "nt": nt}
    return filled(
        pde.SparseTimeFunction(name=name, grid=grid, coordinates=places, **sizes, **options)
    )


def evaluated(pde, grid, formulas):
    results = [pde.Function(name=f"out{k}", grid=grid) for k in range(len(formulas))]
    pde.Operator([pde.Eq(r, f) for r, f in zip(results, formulas, strict=True)]).apply()
    return results


@script
def attributes(pde):
    grid = plane(pde, origin=(1.0, -2.0))
    u = pde.TimeFunction(name="u", grid=grid, time_order=2, space_order=4)
    rec, c = points(pde, grid, "rec", [[2.0, 3.0]]), pde.Constant(name="c", value=2.5)
    tau = pde.TensorFunction(name="tau", grid=grid)
    names = [*u.dimensions, grid.time_dim, *grid.spacing_symbols, tau[1, 0], u.forward]
    return [
        [grid.dim, *grid.shape, *grid.extent, *grid.origin, *grid.spacing, grid.volume_cell],
        [*u.shape, u.ndim, u.time_order, u.space_order, *grid.interior.shape],
        [rec.time_order, *(d.root is grid.time_dim for d in (*u.dimensions, grid.time_dim))],
        [*rec.shape, rec.nt, rec.npoint, *rec.coordinates.data[0], c.data, *tau.shape],
        list(" ".join(item.name for item in names).encode()),
    ]


@script
def named_derivatives(pde):
    grid = plane(pde)
    f, g = function(pde, grid, "f"), function(pde, grid, "g", space_order=2)
    x, y = grid.dimensions
    formulas = [f.dx, f.dyl, f.dxr, f.dyc, f.dx2, f.dy3, f.dxdy, f.dx2dy, f.laplace, f.dx.T]
    formulas += [g.dx, g.dxl, g.dxr, g.dxc, g.dxdy, g.dy.T, (f * g).dx, (f + g).laplace]
    formulas += [pde.Derivative(f, (x, 2), y), pde.Derivative(f, y, deriv_order=2, fd_order=2)]
    formulas += [f.dx(x0={x: x - x.spacing / 2}), f.dy(side=pde.left), f.diff(x), f.dx.evaluate]
    return evaluated(pde, grid, formulas)


@script
def custom_weights(pde):
    grid = plane(pde)
    f, (x, _) = function(pde, grid, "f"), grid.dimensions
    weights = np.array([-0.6, 0.1, 0.2, 0.7, 0.3])
    formulas = [f.dx(weights=weights), f.dy2(weights=list(weights)), f.dx(w=weights / x.spacing)]
    return evaluated(pde, grid, formulas)


@script
def mathematics(pde):
    grid = plane(pde)
    f, g = function(pde, grid, "f"), function(pde, grid, "g")
    names = "sin cos tan exp log sqrt Abs sinh cosh tanh atan asinh erf floor ceiling"
    formulas = [getattr(pde, name)(f) for name in names.split()]
    formulas += [pde.Min(f, g, 1), pde.Max(f, 1), pde.atan2(f, g), f**g, 2**f, f**-2, abs(1 - f)]
    return evaluated(pde, grid, [*formulas, np.float32(0.5) * f, np.int64(2) - f, sum([f, g, 1])])


@script
def sympy_mixed_in(pde):
    grid = plane(pde)
    f, g = function(pde, grid, "f"), function(pde, grid, "g")
    formulas = [sympy.sin(f) * g, sympy.Float(0.3) * f, f * sympy.Rational(1, 3), sympy.sqrt(2) + f]
    formulas += [
        sympy.Max(f, g),
        sympy.exp(-(f**2)) / 2,
        pde.Piecewise((f, sympy.Gt(f, g)), (0, True)),
    ]
    return evaluated(pde, grid, formulas)


@script
def vector_calculus(pde):
    grid = pde.Grid(shape=(7, 8, 9), extent=(3.0, 7.0, 2.0), dtype=np.float64)
    e, h = (pde.VectorFunction(name=name, grid=grid, space_order=2) for name in "EH")
    tau = pde.TensorFunction(name="tau", grid=grid, space_order=2)
    p = function(pde, grid, "p", space_order=2, staggered=pde.NODE)
    for part in e:
        filled(part)
    equations = [
        pde.Eq(tau, pde.grad(e) + pde.grad(e).transpose(inner=False) + pde.diag(p)),
        pde.Eq(h, pde.curl(e) + tau.div() - 2 * p.grad()),
        pde.Eq(p, pde.div(h) + e.dot(e)),
    ]
    pde.Operator(equations).apply()
    return [p, *h, *tau]


@script
def harmonic_means(pde):
    grid = plane(pde)
    mu = function(pde, grid, "mu", avg_mode="harmonic")
    s = function(pde, grid, "s", staggered=grid.dimensions)
    pde.Operator(pde.Eq(s, mu * s, subdomain=grid.interior)).apply()
    return s


@script
def explicit_boundaries(pde):
    grid = plane(pde)
    u, t, (x, y) = stepping(pde, grid, "u", space_order=2), grid.stepping_dim, grid.dimensions
    update = pde.solve(pde.Eq(u.dt + u.dxl, 0.1 * u.laplace), u.forward)
    equations = [pde.Eq(u.forward, update, subdomain=grid.interior)]
    equations += [pde.Eq(u[t + 1, 0, y], 1.0), pde.Eq(u[t + 1, x, 16], u[t + 1, x, 15])]
    equations += [pde.Eq(u.forward.subs(y, 0), pde.sin(x * x.spacing + grid.time_dim))]
    pde.Operator(equations, subs=grid.spacing_map, name="step", opt="advanced")(time=9, dt=0.05)
    return u


@script
def subdomains_given_to_the_grid(pde):
    class Top(pde.SubDomain):
        name = "top"

        def define(self, dimensions):
            x, y = dimensions
            return {x: ("middle", 2, 3), y: ("left", 4)}

    grid = plane(pde, subdomains=(Top(),))
    f = function(pde, grid, "f")
    equations = [pde.Eq(f, 2 * f, subdomain=grid.subdomains["top"])]
    pde.Operator([*equations, pde.Inc(f, 1, subdomain=grid.subdomains["interior"])]).apply()
    return f


@script
def snapshots_and_default_bounds(pde):
    grid = plane(pde)
    u, src = stepping(pde, grid, "u", time_order=2), points(pde, grid, "src", [[2.1, 3.3]], nt=14)
    third = pde.ConditionalDimension("third", parent=grid.time_dim, factor=3)
    saved = pde.TimeFunction(name="saved", grid=grid, save=5, time_dim=third)
    update = pde.Eq(u.forward, pde.solve(u.dt2 - u.laplace, u.forward))
    pde.Operator([update, pde.Eq(saved, u), src.inject(u.forward, src)])(time_M=12, dt=0.1)
    return [u, saved]


@script
def conditions(pde):
    grid = plane(pde)
    f, g, (x, y) = function(pde, grid, "f"), function(pde, grid, "g"), grid.dimensions
    tests = [pde.Gt(f, 1), sympy.And(f < 1, x >= 3), pde.Ne(y, 2) & pde.Le(f, 0.8)]
    where = [pde.ConditionalDimension(f"c{k}", parent=y, condition=c) for k, c in enumerate(tests)]
    equations = [pde.Eq(g, 2 * g + k, implicit_dims=d) for k, d in enumerate(where)]
    pde.Operator(equations).apply()
    return g


@script
def reductions(pde):
    grid = plane(pde)
    u, i = stepping(pde, grid, "u"), pde.Dimension(name="i")
    total = pde.Function(name="total", dimensions=(i,), shape=(1,), dtype=np.float64)
    energy = pde.TimeFunction(
        name="energy", grid=grid, dimensions=(grid.time_dim,), shape=(6,), save=6
    )
    rows = pde.Function(name="rows", grid=grid, dimensions=grid.dimensions[:1], shape=(13,))
    sums = [pde.Inc(total[0], u), pde.Inc(energy, u**2), pde.Inc(rows, u)]
    pde.Operator([pde.Eq(u.forward, 0.9 * u), *sums]).apply(time_M=4)
    return [total, energy, rows, pde.norm(u), pde.norm(rows, order=1)]


@script
def a_dimension_of_the_user(pde):
    grid, band = plane(pde), pde.Dimension(name="band")
    u, time = stepping(pde, grid, "u"), grid.time_dim
    omega = filled(pde.Function(name="omega", dimensions=(band,), shape=(3,), dtype=np.float64))
    modes = pde.Function(
        name="modes", grid=grid, dimensions=(band, *grid.dimensions), shape=(3, *grid.shape)
    )
    transform = pde.Inc(modes, pde.cos(omega * time * time.spacing) * u)
    pde.Operator([pde.Eq(u.forward, 1 - u / 2), transform]).apply(time_M=6, dt=0.25)
    return modes


@script
def replacement_by_name(pde):
    grid = plane(pde)
    u, other = stepping(pde, grid, "u"), stepping(pde, grid, "other")
    m, m2, c = function(pde, grid, "m"), function(pde, grid, "m2"), pde.Constant(name="c", value=1)
    src, src2 = points(pde, grid, "src", [[1.2, 3.4]]), points(pde, grid, "s2", [[4, 5], [2.5, 7]])
    op = pde.Operator([pde.Eq(u.forward, u + c * m)] + src.inject(u.forward, src))
    op.apply(time_M=2, m=m2, c=0.25)
    op.apply(time_m=1, time_M=3, u=other, src=src2, c=pde.Constant(name="d", value=3))
    op.apply(time_m=3, time_M=3)
    return [u, other, c.data]


@script
def a_constant_named_dt(pde):
    grid = plane(pde)
    u, dt = stepping(pde, grid, "u"), pde.Constant(name="dt", value=1)
    pde.Operator(pde.Eq(u.forward, u + dt * u.laplace)).apply(time_M=3, dt=0.015625)
    return u


@script
def a_whole_constant_as_an_index(pde):
    grid = plane(pde)
    f, g, (x, y) = function(pde, grid, "f"), function(pde, grid, "g"), grid.dimensions
    row = pde.Constant(name="row", value=2, dtype=np.int32)
    pde.Operator(pde.Eq(g, f[row + 1, y] + row * x)).apply(row=5)
    return g


@script
def substitution(pde):
    grid = plane(pde)
    f, g, (x, y) = function(pde, grid, "f"), function(pde, grid, "g"), grid.dimensions
    c = pde.Constant(name="c", value=2)
    formulas = [(x * x.spacing).subs(grid.spacing_map), (c * f).subs({c: 3})]
    formulas += [f.dx.subs({f: g}), (f - 2 * g).subs({f: g, g: f}, simultaneous=True)]
    formulas += [f.dx.subs(y, y + y.spacing), (x - 2 * y).xreplace({x: y, y: x}) + 0 * f]
    return evaluated(pde, grid, formulas)


@script
def staggering_copied_from_a_component(pde):
    grid = plane(pde)
    v, f = pde.VectorTimeFunction(name="v", grid=grid), function(pde, grid, "f")
    w = stepping(pde, grid, "w", staggered=v[1].staggered)
    pde.Operator(pde.Eq(w.forward, w + f.dy)).apply(time_M=0)
    return [w, [*w.staggered, len(f.staggered)]]


@script
def a_series_in_time(pde):
    grid = plane(pde)
    series = pde.TimeFunction(name="s", dimensions=(grid.time_dim,), shape=(7,), dtype=np.float64)
    u = stepping(pde, grid, "u")
    pde.Operator(pde.Eq(u.forward, u / 2 + filled(series))).apply()
    return u


@script
def points_without_time(pde):
    grid = plane(pde)
    f, g = function(pde, grid, "f"), function(pde, grid, "g")
    places = np.array([[2.3, 4.1], [3.0, 6.0], [3.7, 8.8]])
    a, b = (
        filled(pde.SparseFunction(name=name, grid=grid, npoint=3, coordinates=places, **options))
        for name, options in [("a", {}), ("b", {"interpolation": "sinc"})]
    )
    pde.Operator(a.interpolate(f.dx) + b.interpolate(f, increment=True) + b.inject(g, b)).apply()
    return [a, b, g]


@script
def substitution_in_solutions(pde):
    grid = plane(pde)
    x, _ = grid.dimensions
    u, w = (stepping(pde, grid, name, time_order=2) for name in "uw")
    m = function(pde, grid, "m")
    step = pde.solve(m * u.dt2 - u.laplace + u.dt, u.forward)
    formulas = [step.subs(u.backward, u), step.subs(u.backward, u.forward), step.subs(u, w)]
    formulas += [step.subs(u.forward, w), step.subs({m: 2, u: w, u.backward: w.backward})]
    formulas += [u.dt2.evaluate.subs(u.backward, u), u.dt2.subs(u.backward, w), u._subs(x, x + 1)]
    formulas += [pde.solve(u.dt2 - u.dx2.dt, u.forward).subs(u.backward, w)]
    formulas += [pde.solve(u.dt2 - w.dt - u.dy, u.backward).subs(w.forward, u)]
    results = [stepping(pde, grid, f"out{k}") for k in range(len(formulas))]
    equations = [pde.Eq(r.forward, f) for r, f in zip(results, formulas, strict=True)]
    pde.Operator(equations).apply(time_m=1, time_M=1, dt=0.5)
    return results


@script
def sweeps_in_place(pde):
    grid = plane(pde)
    x, y = grid.dimensions
    updates = [
        lambda f: pde.Eq(f, pde.solve(f.laplace, f), subdomain=grid.interior),
        lambda f: pde.Eq(f, f + f[x - 1, y] / 2),
        lambda f: pde.Eq(f, f + f[x + 1, y - 1] / 2),
        lambda f: pde.Eq(f, (f[x - 1, y - 1] + f[x, y + 1]) / 2),
        lambda f: pde.Eq(f, (f[x + 1, y + 1] + f[x, y - 1]) / 2),
        lambda f: pde.Eq(f[0, y], f[0, y + 1] + f[1, y - 1]),
        lambda f: pde.Eq(f[x - 1, y], f[x, y] + 1, subdomain=grid.interior),
        lambda f: pde.Eq(f, f[x - 1, 5] + f[x, 5]),
        lambda f: pde.Eq(f, f + f[3, y]),
        lambda f: pde.Inc(f, f[x + 2, y]),
    ]
    fields = [function(pde, grid, f"f{k}", space_order=2) for k in range(len(updates))]
    for update, field in zip(updates, fields, strict=True):
        pde.Operator(update(field), opt="noop").apply()
    return fields


@script
def sweeps_in_place_at_each_step(pde):
    class Edge(pde.SubDomain):
        name = "edge"

        def define(self, dimensions):
            return {dimensions[0]: ("right", 3), dimensions[1]: dimensions[1]}

    grid = plane(pde)
    (x, y), t = grid.dimensions, grid.stepping_dim
    u = stepping(pde, grid, "u")
    mean = (u[t + 1, x - 1, y] + u[t + 1, x, y - 1] + u[t, x + 1, y] + u[t, x, y + 1]) / 4
    outflow = pde.Eq(u.forward, u[t + 1, x - 1, y], subdomain=Edge(grid=grid))
    pde.Operator([pde.Eq(u.forward, mean, subdomain=grid.interior), outflow]).apply(time_M=20)
    return u


@pytest.mark.parametrize("run", SCRIPTS, ids=lambda run: run.__name__)
def test_agrees_with_devito(run):
    assert_agree(run)
