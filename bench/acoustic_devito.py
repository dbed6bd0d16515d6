"""Times Devito on the problem of acoustic.cpp, from the same numbers, and prints a line of JSON.

It takes the arguments of acoustic.cpp, and these:

  levels=2         keep two time levels, not three
  blockinner=1     block the innermost loop too
  blocks=32,16     block sizes; empty for Devito's own
  search=given     instead of one run, time the given and the default blocks, and report the faster
  search=basic     the same with many more blocks, and this level of autotuning (or: aggressive)
"""

import json
import math
import sys
import time

import numpy as np
from devito import Buffer, Eq, Function, Grid, Operator, SparseTimeFunction, TimeFunction, solve

TIME_STEP = 0.5
RECEIVER_COUNT = 1000
DEFAULTS = {
    "shape": "",
    "order": "8",
    "steps": "150",
    "spacing": "",
    "dtype": "float32",
    "extra": "0",
    "samples": "",
    "levels": "3",
    "blockinner": "0",
    "blocks": "",
    "search": "",
}
# The basic autotuner tries only squares.
CANDIDATE_BLOCKS = {
    2: [(16, 4096), (64, 4096), (256, 4096), (32, 256), (128, 256)],
    3: [(8, 64), (16, 32), (32, 16), (32, 32), (32, 64), (64, 16), (64, 32), (128, 16), (128, 32)],
}

Blocks = tuple[int, ...]


def numbers(text: str, kind: type) -> tuple:
    return tuple(kind(word) for word in text.split(",") if word)


def fill_random(targets: list[tuple[np.ndarray, float, float]]) -> None:
    """Stores base + scale * r in each (field, base, scale), where r is the yardstick's field."""
    planes, *plane_shape = targets[0][0].shape
    # The generator's nth value is multipliers[n] * seed + increments[n], modulo 2**32.
    multipliers = np.cumprod(np.full(math.prod(plane_shape), 1664525), dtype=np.uint32)
    sums = np.cumsum(multipliers, dtype=np.uint32) - multipliers + np.uint32(1)
    increments = sums * np.uint32(1013904223)
    for x in range(planes):
        seeds = multipliers * np.uint32(x + 1) + increments
        random = ((seeds >> 8).astype(np.float32) / np.float32(2**24)).reshape(plane_shape)
        for field, base, scale in targets:
            field[x] = np.float32(base) + np.float32(scale) * random


class Problem:
    def __init__(self, options: dict[str, str]) -> None:
        shape = numbers(options["shape"], int)
        spacing = numbers(options["spacing"], float) or (10.0,) * len(shape)
        extent = tuple((nodes - 1) * h for nodes, h in zip(shape, spacing, strict=True))
        self.grid = grid = Grid(shape=shape, extent=extent, dtype=np.dtype(options["dtype"]).type)
        self.steps = int(options["steps"])

        ring = {"save": Buffer(2)} if options["levels"] == "2" else {}
        order = int(options["order"])
        self.u = u = TimeFunction(name="u", grid=grid, time_order=2, space_order=order, **ring)
        m, eta = Function(name="m", grid=grid), Function(name="eta", grid=grid)
        fields = [(u.data[0], 0, 1), (u.data[1], 0, 1), (m.data, 0.2, 0.1), (eta.data, 0, 1e-3)]
        wave = m * u.dt2 + eta * u.dt - u.laplace
        if options["extra"] == "1":
            q = Function(name="q", grid=grid)
            fields.append((q.data, 0, 1e-2))
            wave += q * u
        fill_random([(np.asarray(field), base, scale) for field, base, scale in fields])

        line = [self.position((i + 0.5) / RECEIVER_COUNT, 2.7) for i in range(RECEIVER_COUNT)]
        self.receivers = self.points("rec", line)
        source = self.points("src", [self.position(0.503, 5.4)])
        source.data[:, 0] = np.cos(0.2 * np.arange(self.steps + 2))

        dt = grid.stepping_dim.spacing
        equations = [Eq(u.forward, solve(wave, u.forward))]
        equations += source.inject(field=u.forward, expr=source * dt**2 / m)
        equations += self.receivers.interpolate(expr=u)

        start = time.perf_counter()
        passes = ("advanced", {"blockinner": options["blockinner"] == "1"})
        self.operator = Operator(equations, opt=passes)
        self.operator.cfunction  # noqa: B018 (reading it compiles)
        self.start_seconds = time.perf_counter() - start

        self.bounds = {"time_m": 1, "time_M": self.steps, "dt": TIME_STEP}
        names = self.operator.arguments(**self.bounds)
        self.block_names = sorted(name for name in names if name.endswith("_blk0_size"))

    def position(self, fraction: float, depth: float) -> list[float]:
        x, *y, z = self.grid.extent
        return [fraction * x, *(0.297 * size for size in y), depth * z / (self.grid.shape[-1] - 1)]

    def points(self, name: str, coordinates: list[list[float]]) -> SparseTimeFunction:
        sizes = {"npoint": len(coordinates), "nt": self.steps + 2}
        return SparseTimeFunction(name=name, grid=self.grid, coordinates=coordinates, **sizes)

    def run(self, blocks: Blocks) -> float:
        """GPts/s over the time inside the kernel, which leaves Python's share out."""
        sizes = dict(zip(self.block_names, blocks, strict=False))
        summary = self.operator.apply(**self.bounds, **sizes)
        seconds = sum(section.time for section in summary.values())
        return math.prod(self.grid.shape) * self.steps / seconds / 1e9

    def search(self, given: Blocks, level: str) -> tuple[float, Blocks]:
        candidates = {(), given}
        if level != "given" and self.block_names:
            tuned = self.operator.arguments(**self.bounds, autotune=(level, "destructive"))
            candidates.add(tuple(int(tuned[name]) for name in self.block_names))
            for blocks in CANDIDATE_BLOCKS[self.grid.dim]:
                candidates.add(tuple(map(min, blocks, self.grid.shape)))
        ranking = sorted(((self.run(blocks), blocks) for blocks in candidates), reverse=True)
        # A second run of the leaders keeps one lucky timing from deciding.
        return max(((speed + self.run(blocks)) / 2, blocks) for speed, blocks in ranking[:3])

    def write_samples(self, path: str) -> None:
        last = np.asarray(self.u.data[(self.steps + 1) % self.u.shape[0]])
        if last.ndim == 3:
            x, y = np.indices(last.shape[:2])
            last = last[x, y, (x + y) % last.shape[2]]
        samples = np.concatenate([np.asarray(self.receivers.data).ravel(), last.ravel()])
        samples.astype(np.float64).tofile(path)


def main() -> None:
    options = DEFAULTS | dict(argument.split("=", 1) for argument in sys.argv[1:])
    if options.keys() != DEFAULTS.keys() or not options["shape"]:
        sys.exit(__doc__)
    problem = Problem(options)
    blocks = numbers(options["blocks"], int)
    if options["search"]:
        speed, blocks = problem.search(blocks, options["search"])
    else:
        speed = problem.run(blocks)
    if options["samples"]:
        problem.write_samples(options["samples"])
    result = {"gpoints_per_second": speed, "start_seconds": problem.start_seconds, "blocks": blocks}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
