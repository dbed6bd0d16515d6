"""What Outboard costs besides the work: a cached call, and compiling ever longer functions."""

import os
import random
import runpy
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

STATEMENTS = [
    "{0}[:] = {k} * {1} + 0.25 * {2}",
    "{0}[1:-1] = {k} * ({1}[:-2] + {2}[2:])",
    "{0}[:] = np.where({1} > {k}, {2}, np.sin({1}))",
    "total += {k} * np.sum({0} * {1})",
    "{0}[{i}] = {k} * {1}[{i} + 1] + np.tanh(total)",
    "for i in range({i}):\n        {0}[i] = {k} * ({1}[i] + {2}[i + 1])",
]


def update(y: np.ndarray, alpha: float, x: np.ndarray) -> None:
    y[0] = alpha * x[0]


def combine(y: np.ndarray, alpha: float, x: np.ndarray) -> np.ndarray:
    return alpha * x + y


def call_seconds(function: Callable[..., object]) -> float:
    """A whole call from Python, with so little work that nearly all of it is overhead."""
    names = {"f": function, "y": np.ones(4), "x": np.ones(4)}
    timer = timeit.Timer("f(y, 2.0, x)", globals=names)
    timer.timeit(1)
    return statistics.median(timer.repeat(5, 20000)) / 20000


def long_function(lines: int) -> str:
    """Seeded, and each statement has a constant of its own."""
    choices = random.Random(lines)
    text = "def generated(a, b, c, d):\n    total = 0.0\n"
    while text.count("\n") < lines - 1:
        details = {"k": round(choices.uniform(0.1, 0.5), 6), "i": choices.randrange(1, 30)}
        text += f"    {choices.choice(STATEMENTS).format(*choices.sample('abcd', 3), **details)}\n"
    return f"import numpy as np\n{text}    return total\n"


def compile_seconds(jit: Callable[..., Callable[..., object]], lines: int, folder: Path) -> float:
    path = folder / f"generated_{lines}.py"
    path.write_text(long_function(lines))
    function = runpy.run_path(str(path))["generated"]
    ours = np.random.default_rng(1).random((4, 100))
    theirs = ours.copy()
    arguments = [row.copy() for row in ours]
    start = time.perf_counter()
    total = jit(function)(*arguments)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(total, function(*theirs), rtol=1e-9)
    np.testing.assert_allclose(arguments, theirs, rtol=1e-9)
    return seconds


def measure(lengths: list[int]) -> tuple[dict[str, float], dict[int, float]]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OUTBOARD_CACHE_DIR"] = f"{folder}/cache"
        from outboard import jit

        calls = {
            "two arrays and a number": call_seconds(jit(update)),
            "the same, returning a new array": call_seconds(jit(combine)),
        }
        return calls, {lines: compile_seconds(jit, lines, Path(folder)) for lines in lengths}
