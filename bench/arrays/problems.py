"""Each kernel's arguments, at the size that is timed and at a tiny one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Random = Callable[..., np.ndarray]
Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Problem:
    size: int
    tiny: int
    #: Given a size, and a source of arrays of any shape that are uniform in [0, 1).
    make: Callable[[int, Random], Arguments]

    def arguments(self, size: int) -> Arguments:
        generator = np.random.default_rng(1)
        return self.make(size, lambda *shape: generator.random(shape))


def positive_definite(n: int, random: Random) -> Arguments:
    a = random(n, n)
    return (a + a.T + 2 * n * np.eye(n),)


def triangular_system(n: int, random: Random) -> Arguments:
    lower = random(n, n)
    np.fill_diagonal(lower, n)
    return lower, random(n)


def autocorrelations(n: int, random: Random) -> Arguments:
    return (0.4 * random(n) / np.arange(1, n + 1) ** 2,)


def cavity(n: int, random: Random) -> Arguments:
    u, v, p = (0.01 * random(n, n) for _ in range(3))
    return u, v, p, 1 / n, 1 / n**2, 0.1, 10, n // 5


def wave_function(n: int, random: Random) -> Arguments:
    k = np.fft.fftfreq(n, 1 / n)
    return random(n, n) + 1j * random(n, n), (k**2 + k[:, None] ** 2) / 2, 0.01, 10


def images_and_filters(n: int, random: Random) -> Arguments:
    arrays = random(8, n, n, 8), random(3, 3, 8, 32) - 0.5, random(32)
    return tuple(array.astype(np.float32) for array in arrays)


def complex_plane(n: int, random: Random) -> Arguments:
    return -2 + 2.6 * np.arange(n) / n, -1.2 + 2.4 * np.arange(n - 3) / (n - 3), 60


def sparse_matrix(n: int, random: Random) -> Arguments:
    starts = np.concatenate(([0], np.cumsum((40 * random(n)).astype(np.int32)))).astype(np.int32)
    return starts, (n * random(starts[-1])).astype(np.int32), random(starts[-1]), random(n)


def places(n: int, random: Random) -> Arguments:
    return tuple(span * (random(n) - 0.5) for span in (np.pi, 2 * np.pi) * 2)


PROBLEMS = {
    "gemm": Problem(1500, 19, lambda n, r: (1.5, 1.2, r(n, n + 3), r(n, n - 2), r(n - 2, n + 3))),
    "gemver": Problem(
        2500, 19, lambda n, r: (1.5, 1.2, r(n, n), r(2, n), r(2, n), r(n), r(n), r(n))
    ),
    "gesummv": Problem(4000, 19, lambda n, r: (1.5, 1.2, r(n, n), r(n, n), r(n))),
    "atax": Problem(8000, 19, lambda n, r: (r(n + 5, n), r(n))),
    "syrk": Problem(250, 19, lambda n, r: (1.5, 1.2, r(n, n), r(n, n - 5))),
    "trmm": Problem(1000, 19, lambda n, r: (1.5, r(n, n), r(n, n + 5))),
    "change_basis": Problem(150, 11, lambda n, r: (r(n - 2, n + 3, n), r(n, n))),
    "correlation": Problem(1000, 19, lambda n, r: (r(5 * n, n),)),
    "cholesky": Problem(500, 19, positive_definite),
    "lu": Problem(600, 19, positive_definite),
    "forward_substitution": Problem(10000, 19, triangular_system),
    "gram_schmidt": Problem(250, 13, lambda n, r: (r(2 * n, n),)),
    "durbin": Problem(10000, 29, autocorrelations),
    "conjugate_gradient": Problem(500, 19, lambda n, r: (r(n, n), n // 5)),
    "floyd_warshall": Problem(700, 19, lambda n, r: ((1 + 999 * r(n, n)).astype(np.int32),)),
    "jacobi_1d": Problem(30000, 90, lambda n, r: (r(n), r(n), n // 20)),
    "jacobi_2d": Problem(700, 29, lambda n, r: (r(n, n), r(n, n), n // 5)),
    "heat_3d": Problem(100, 13, lambda n, r: (r(n, n, n), 0.1, n // 4)),
    "gauss_seidel": Problem(200, 19, lambda n, r: (r(n, n), 10)),
    "adi": Problem(400, 19, lambda n, r: (r(n, n), 0.8, 20)),
    "fdtd_2d": Problem(500, 29, lambda n, r: (*(r(n, n + 9) for _ in range(3)), r(n // 5), 0.5)),
    "horizontal_diffusion": Problem(
        256, 9, lambda n, r: (r(n + 4, n + 4, 80), r(n, n, 80), r(n, n, 80))
    ),
    "vertical_advection": Problem(192, 7, lambda n, r: (r(n, n, 80), r(n + 1, n, 80) - 0.5, 0.8)),
    "cavity_flow": Problem(250, 19, cavity),
    "split_step": Problem(400, 12, wave_function),
    "softmax": Problem(512, 19, lambda n, r: ((10 * r(8, 12, n, n)).astype(np.float32),)),
    "convolution": Problem(64, 7, images_and_filters),
    "nbody": Problem(600, 19, lambda n, r: (r(n, 3), r(n, 3) - 0.5, r(n) / n, 0.1, 0.01, 10)),
    "mandelbrot": Problem(500, 19, complex_plane),
    "csr_matvec": Problem(50000, 29, sparse_matrix),
    "great_circle": Problem(2000000, 99, places),
    "radial_profile": Problem(5000000, 999, lambda n, r: (np.sqrt(r(n)), r(n), 4 + n // 5000)),
}


def copies(arguments: Arguments) -> Arguments:
    return tuple(a.copy() if isinstance(a, np.ndarray) else a for a in arguments)


def outputs(arguments: Arguments, result: Any) -> list[np.ndarray]:
    """All that a call can have affected: its array arguments, and what it returned."""
    results = () if result is None else result if isinstance(result, tuple) else (result,)
    return [a for a in arguments if isinstance(a, np.ndarray)] + list(results)


def disagreement(found: list[np.ndarray], expected: list[np.ndarray]) -> str:
    """How two lists of outputs differ by more than rounding; empty if they do not."""
    if len(found) != len(expected):
        return f"{len(found)} outputs instead of {len(expected)}"
    for number, (a, b) in enumerate(zip(found, expected, strict=True)):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return f"output {number} is {a.dtype} {a.shape} instead of {b.dtype} {b.shape}"
        if np.array_equal(a, b):
            continue
        error = np.abs(a - b).max() / np.abs(b).max()
        if not error <= {"float32": 1e-4, "float64": 1e-9, "complex128": 1e-9}.get(b.dtype.name, 0):
            return f"output {number} is off by {error:.0e} of its largest value"
    return ""
