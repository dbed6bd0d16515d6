"""The equations that are timed. `pde` is either `devito` or `outboard.pde`."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

TIME_STEP = 0.5
RECEIVER_COUNT = 1000


@dataclass
class Problem:
    """What the physics share: a grid, random fields, one source and a line of receivers."""

    pde: ModuleType
    grid: Any
    order: int
    steps: int
    short_ring: bool
    extra_term: bool

    def __post_init__(self) -> None:
        self.fields: list[Any] = []
        self.dt = self.grid.stepping_dim.spacing
        line = [self.position((i + 0.5) / RECEIVER_COUNT, 2.7) for i in range(RECEIVER_COUNT)]
        self.receivers = self.points("rec", line)
        self.source = self.points("src", [self.position(0.503, 5.4)])
        self.source.data[:, 0] = np.cos(0.2 * np.arange(self.steps + 2))

    def position(self, fraction: float, depth: float) -> list[float]:
        x, *y, z = self.grid.extent
        return [fraction * x, *(0.297 * size for size in y), depth * z / (self.grid.shape[-1] - 1)]

    def points(self, name: str, coordinates: list[list[float]]) -> Any:
        sizes = {"npoint": len(coordinates), "nt": self.steps + 2}
        return self.pde.SparseTimeFunction(
            name=name, grid=self.grid, coordinates=coordinates, **sizes
        )

    def coefficient(self, name: str, base: float, scale: float, order: int = 1) -> Any:
        field = self.pde.Function(name=name, grid=self.grid, space_order=order)
        fill_random([field.data], base, scale)
        self.fields.append(field)
        return field

    def unknown(self, kind: type, name: str, time_order: int) -> Any:
        """A scalar, vector or tensor field, of which every level but the last is random."""
        ring = {"save": self.pde.Buffer(time_order)} if self.short_ring else {}
        field = kind(
            name=name, grid=self.grid, time_order=time_order, space_order=self.order, **ring
        )
        for part in [field] if kind is self.pde.TimeFunction else dict.fromkeys(field):
            # The first step, 1, reads level 1, and for a wave level 0 too.
            levels = [(1 - back) % part.shape[0] for back in range(time_order)]
            fill_random([part.data[level] for level in levels], 0, 1)
            self.fields.append(part)
        return field


def fill_random(targets: list[np.ndarray], base: float, scale: float) -> None:
    """Stores base + scale * r in each target, where r is the yardstick's field."""
    planes, *plane_shape = targets[0].shape
    # The generator's nth value is multipliers[n] * seed + increments[n], modulo 2**32.
    multipliers = np.cumprod(np.full(math.prod(plane_shape), 1664525), dtype=np.uint32)
    sums = np.cumsum(multipliers, dtype=np.uint32) - multipliers + np.uint32(1)
    increments = sums * np.uint32(1013904223)
    for x in range(planes):
        seeds = multipliers * np.uint32(x + 1) + increments
        random = ((seeds >> 8).astype(np.float32) / np.float32(2**24)).reshape(plane_shape)
        for target in targets:
            np.asarray(target)[x] = np.float32(base) + np.float32(scale) * random


# Each physics returns its equations, and the field that is compared afterwards.


def acoustic(problem: Problem) -> tuple[list[Any], Any]:
    """The problem of acoustic.cpp, from the same numbers."""
    pde, source, dt = problem.pde, problem.source, problem.dt
    u = problem.unknown(pde.TimeFunction, "u", time_order=2)
    m, eta = problem.coefficient("m", 0.2, 0.1), problem.coefficient("eta", 0, 1e-3)
    wave = m * u.dt2 + eta * u.dt - u.laplace
    if problem.extra_term:
        wave += problem.coefficient("q", 0, 1e-2) * u

    equations = [pde.Eq(u.forward, pde.solve(wave, u.forward))]
    equations += source.inject(field=u.forward, expr=source * dt**2 / m)
    return equations + problem.receivers.interpolate(expr=u), u


def elastic(problem: Problem) -> tuple[list[Any], Any]:
    """Velocity and stress on a staggered grid."""
    pde, source, dt, order = problem.pde, problem.source, problem.dt, problem.order
    v = problem.unknown(pde.VectorTimeFunction, "v", time_order=1)
    tau = problem.unknown(pde.TensorTimeFunction, "tau", time_order=1)
    b = problem.coefficient("b", 0.4, 0.1, order)
    lam, mu = problem.coefficient("lam", 4, 1, order), problem.coefficient("mu", 2, 1, order)

    strain = pde.grad(v.forward) + pde.grad(v.forward).transpose(inner=False)
    velocity = v + dt * b * pde.div(tau)
    stress = tau + dt * (lam * pde.diag(pde.div(v.forward)) + mu * strain)
    if problem.extra_term:
        damp = problem.coefficient("damp", 0.99, 0.01, order)
        velocity, stress = damp * velocity, damp * stress

    equations = [pde.Eq(v.forward, velocity), pde.Eq(tau.forward, stress)]
    normal = tuple(tau[axis, axis].forward for axis in range(problem.grid.dim))
    equations += source.inject(field=normal, expr=source * dt)
    # Taken after the update, since with one level the stress from before it is gone.
    return equations + problem.receivers.interpolate(expr=sum(normal)), v[0]


def tti(problem: Problem) -> tuple[list[Any], Any]:
    """Waves in a tilted transversely isotropic medium. Nested derivatives have half the order."""
    pde, source, dt, order = problem.pde, problem.source, problem.dt, problem.order
    p, q = (problem.unknown(pde.TimeFunction, name, time_order=2) for name in "pq")
    m, eta = problem.coefficient("m", 0.2, 0.1), problem.coefficient("eta", 0, 1e-3)
    epsilon, delta = problem.coefficient("epsilon", 0.2, 0.1), problem.coefficient("delta", 0, 0.1)
    theta = problem.coefficient("theta", 0.4, 0.2, order)
    phi = problem.coefficient("phi", 0.7, 0.3, order)
    sin, cos = pde.sin, pde.cos
    axis = {"dx": sin(theta) * cos(phi), "dy": sin(theta) * sin(phi), "dz": cos(theta)}

    def along_axis(f: Any) -> Any:
        slope = sum(e * getattr(f, d)(fd_order=order // 2) for d, e in axis.items())
        return -sum(getattr(e * slope, d)(fd_order=order // 2).T for d, e in axis.items())

    across, along = p.laplace - along_axis(p), along_axis(q)
    coupling = pde.sqrt(1 + 2 * delta)
    forces = {p: (1 + 2 * epsilon) * across + coupling * along, q: coupling * across + along}
    if problem.extra_term:
        loss = problem.coefficient("loss", 0, 1e-2)
        forces = {f: force - loss * f for f, force in forces.items()}

    equations = [
        pde.Eq(f.forward, pde.solve(m * f.dt2 + eta * f.dt - force, f.forward))
        for f, force in forces.items()
    ]
    equations += source.inject(field=(p.forward, q.forward), expr=source * dt**2 / m)
    return equations + problem.receivers.interpolate(expr=p + q), p


PHYSICS = {"acoustic": acoustic, "elastic": elastic, "tti": tti}
