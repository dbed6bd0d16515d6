"""Seeded random operators, under Outboard and under Devito. `SEEDS=100:200` tries others."""

import os
import random

import numpy as np
import pytest
from oracle import assert_agree

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:24").split(":")))
TIME_STEP = 0.125


class RandomOperator:
    """Draws the same fields and equations under either package."""

    def __init__(self, pde, seed):
        self.pde, self.draw, self.values = pde, random.Random(seed), np.random.default_rng(seed)
        draw = self.draw
        shape = tuple(draw.randint(11, 21) for _ in range(draw.choice([1, 2, 2, 3])))
        spacing = np.array([draw.randint(4, 12) / 8 for _ in shape])
        extent = tuple((np.array(shape) - 1) * spacing)
        # Whole cells, because Devito's sinc weights ignore the origin.
        origin = tuple(draw.randint(-9, 9) * h for h in spacing)
        self.grid = pde.Grid(shape=shape, extent=extent, origin=origin, dtype=np.float64)
        self.order, self.steps = draw.choice([2, 4, 6, 8]), draw.choice([1, 3, 11])
        self.time_order, self.is_staggered = draw.choice([1, 2]), draw.random() < 0.5
        self.coefficients = [self.field(pde.Function, name) for name in "ab"]
        save = draw.choice([None, None, pde.Buffer(4), self.steps + 2])
        self.unknowns = [
            self.field(pde.TimeFunction, name, time_order=self.time_order, save=save)
            for name in "uvw"[: draw.randint(1, 3)]
        ]

    def field(self, kind, name, **options):
        if self.is_staggered:
            along = tuple(d for d in self.grid.dimensions if self.draw.random() < 0.4)
            options["staggered"] = along or self.pde.NODE
        field = kind(name=name, grid=self.grid, space_order=self.order, **options)
        field.data[:] = self.values.uniform(0.5, 1.5, field.shape)
        return field

    def term(self, operands):
        pde, draw = self.pde, self.draw
        f, c = draw.choice(operands), draw.choice(self.coefficients)
        x, y = draw.choice(self.grid.dimensions), draw.choice(self.grid.dimensions)
        lower = draw.randrange(2, self.order + 1, 2)

        def d(operand, along, suffix=""):
            return getattr(operand, f"d{along.name}{suffix}")

        forms = [
            lambda: c * d(f, x),
            lambda: d(f, x)(fd_order=lower),
            lambda: d(d(f, x), x),
            lambda: pde.sin(c) * f,
        ]
        # Between staggered fields, Devito makes these zero, or centres them in the wrong place.
        if not self.is_staggered or self.order > 2:
            forms += [lambda: d(f, x, "2"), lambda: c * f.laplace]
        if not self.is_staggered:
            forms += [
                lambda: d(d(f, x), y),
                lambda: d(c * d(f, x), y),
                lambda: d(f, x).T,
                lambda: d(f, x, draw.choice("lcr")),
                lambda: d(f, x)(x0=x + draw.choice([-1, 1]) * x.spacing / 2),
                lambda: pde.Max(f, c) * f.subs(x, x + draw.choice([-2, -1, 1])),
                lambda: x * x.spacing * f / 16,
            ]
        return draw.randint(1, 9) / 16 * draw.choice(forms)()

    def subdomain(self):
        draw = self.draw
        ranges = [
            draw.choice([("middle", draw.randint(0, 3), 2), ("left", 7), ("right", 6), None])
            for _ in self.grid.shape
        ]

        class Box(self.pde.SubDomain):
            name = f"box{draw.randrange(10**6)}"

            def define(self, dimensions):
                return {d: span or d for d, span in zip(dimensions, ranges, strict=True)}

        return draw.choice([None, None, self.grid.interior, Box(grid=self.grid)])

    def points(self, name, may_be_sinc):
        count, grid = self.draw.randint(1, 4), self.grid
        kind = self.draw.choice([{}, {}, {"interpolation": "sinc", "r": 2} if may_be_sinc else {}])
        points = self.pde.SparseTimeFunction(
            name=name, grid=grid, npoint=count, nt=self.steps + 2, **kind
        )
        # Clear of the edges, where Devito writes to its halo and Outboard skips the node.
        cells = self.values.uniform(3, np.array(grid.shape) - 4, (count, grid.dim))
        points.coordinates.data[:] = grid.origin + cells * grid.spacing
        points.data[:] = self.values.uniform(-1, 1, points.shape)
        return points

    def run(self):
        pde, draw = self.pde, self.draw
        equations, operands = [], list(self.unknowns)
        for u in self.unknowns:
            force = sum(self.term(operands) for _ in range(draw.randint(1, 3)))
            inertia = u.dt if self.time_order == 1 else u.dt2 + u.dt / 4
            update = pde.solve(inertia - force, u.forward)
            equations.append(pde.Eq(u.forward, update, subdomain=self.subdomain()))
            operands.append(u.forward)
        # Devito's sinc weights ignore the staggering of the field that they inject into.
        src, rec = self.points("src", not self.is_staggered), self.points("rec", True)
        scale = draw.choice([1, self.coefficients[0]])
        equations += src.inject(field=draw.choice(self.unknowns).forward, expr=scale * src)
        equations += rec.interpolate(expr=draw.choice(self.unknowns))
        run = run_apart if pde.__name__ == "devito" else run_together
        run(pde, equations, self.steps)
        return [*self.unknowns, rec]


def run_together(pde, equations, steps):
    pde.Operator(equations).apply(time_m=1, time_M=steps, dt=TIME_STEP)


def run_apart(pde, equations, steps):
    """In one operator, Devito sometimes injects into a saved field only after it has been read."""
    dt = {equations[0].lhs.grid.time_dim.spacing: TIME_STEP}
    operators = [pde.Operator(equation, subs=dt, opt="noop") for equation in equations]
    for step in range(1, steps + 1):
        for operator in operators:
            operator.apply(time_m=step, time_M=step)


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_devito(seed):
    assert_agree(lambda pde: RandomOperator(pde, seed).run())
