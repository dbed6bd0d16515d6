"""The kernels in plain NumPy. They define the results, and Outboard compiles them unchanged."""

import numpy as np
from numpy import ndarray as Array

# Linear algebra.


def gemm(alpha: float, beta: float, c: Array, a: Array, b: Array) -> None:
    c[:] = alpha * a @ b + beta * c


def gemver(
    alpha: float, beta: float, a: Array, u: Array, v: Array, x: Array, y: Array, z: Array
) -> Array:
    """A rank-2 update of a matrix, then products with its transpose and with itself."""
    a += np.outer(u[0], v[0]) + np.outer(u[1], v[1])
    x += beta * a.T @ y + z
    return alpha * a @ x


def gesummv(alpha: float, beta: float, a: Array, b: Array, x: Array) -> Array:
    return alpha * a @ x + beta * b @ x


def atax(a: Array, x: Array) -> Array:
    return a.T @ (a @ x)


def syrk(alpha: float, beta: float, c: Array, a: Array) -> None:
    """The lower triangle of alpha a a' + beta c."""
    for i in range(a.shape[0]):
        c[i, : i + 1] *= beta
        for k in range(a.shape[1]):
            c[i, : i + 1] += alpha * a[i, k] * a[: i + 1, k]


def trmm(alpha: float, a: Array, b: Array) -> None:
    """Multiplies b in place by the transpose of a unit lower triangle."""
    for i in range(b.shape[0]):
        b[i] += a[i + 1 :, i] @ b[i + 1 :]
    b *= alpha


def change_basis(tensor: Array, basis: Array) -> Array:
    return np.einsum("rqs,sp->rqp", tensor, basis)


def correlation(samples: Array) -> Array:
    scores = (samples - samples.mean(axis=0)) / samples.std(axis=0)
    return scores.T @ scores / len(samples)


# Solvers and recurrences.


def cholesky(a: Array) -> None:
    """In place, row by row."""
    for i in range(a.shape[0]):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])


def lu(a: Array) -> None:
    """Gaussian elimination in place, without pivoting."""
    for k in range(a.shape[0] - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


def forward_substitution(lower: Array, b: Array) -> Array:
    x = np.empty_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def gram_schmidt(a: Array) -> tuple[Array, Array]:
    n = a.shape[1]
    q = np.zeros_like(a)
    r = np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = q[:, k] @ a[:, j]
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


def durbin(r: Array) -> Array:
    """Solves the Yule-Walker equations for the autocorrelations r."""
    y = np.empty_like(r)
    y[0] = reflection = -r[0]
    error = 1.0
    for k in range(1, len(r)):
        error *= 1 - reflection**2
        reflection = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / error
        y[:k] += reflection * np.flip(y[:k])
        y[k] = reflection
    return y


def conjugate_gradient(b: Array, steps: int) -> Array:
    """Poisson's equation on a square, with zero on its edge."""
    x = np.zeros_like(b)
    r = b.copy()
    padded = np.pad(r, 1)
    p = padded[1:-1, 1:-1]
    rho = np.sum(r * r)
    for _ in range(steps):
        ap = 4 * p - padded[:-2, 1:-1] - padded[2:, 1:-1] - padded[1:-1, :-2] - padded[1:-1, 2:]
        alpha = rho / np.sum(p * ap)
        x += alpha * p
        r -= alpha * ap
        previous, rho = rho, np.sum(r * r)
        p[:] = r + rho / previous * p
    return x


def floyd_warshall(distance: Array) -> None:
    for k in range(len(distance)):
        np.minimum(distance, distance[:, k, None] + distance[k], out=distance)


# Stencils.


def jacobi_1d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3


def jacobi_2d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a, b = b, a


def heat_3d(u: Array, courant: float, steps: int) -> None:
    for _ in range(steps):
        u[1:-1, 1:-1, 1:-1] += courant * (
            u[:-2, 1:-1, 1:-1]
            + u[2:, 1:-1, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, 1:-1, :-2]
            + u[1:-1, 1:-1, 2:]
            - 6 * u[1:-1, 1:-1, 1:-1]
        )


def gauss_seidel(u: Array, steps: int) -> None:
    """Only the neighbour to the left needs a scalar loop."""
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            rest = u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, 2:]
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (rest[j - 1] + u[i, j - 1])


def implicit_half_step(source: Array, target: Array, r: float) -> None:
    """Explicit along the second axis, and Thomas's algorithm along the first."""
    n = len(source)
    upper = np.zeros(n)
    rhs = np.empty((n, n - 2))
    rhs[0] = target[0, 1:-1]
    for i in range(1, n - 1):
        pivot = 1 + 2 * r - r * upper[i - 1]
        upper[i] = r / pivot
        explicit = r * (source[i, :-2] + source[i, 2:]) + (1 - 2 * r) * source[i, 1:-1]
        rhs[i] = (explicit + r * rhs[i - 1]) / pivot
    for i in range(n - 2, 0, -1):
        target[i, 1:-1] = rhs[i] + upper[i] * target[i + 1, 1:-1]


def adi(u: Array, r: float, steps: int) -> None:
    """Peaceman and Rachford's alternating directions, for heat on a square."""
    half = u.copy()
    for _ in range(steps):
        implicit_half_step(u, half, r)
        implicit_half_step(half.T, u.T, r)


def fdtd_2d(ex: Array, ey: Array, hz: Array, source: Array, courant: float) -> None:
    """Yee's scheme for the transverse electric mode, driven along one edge."""
    for t in range(len(source)):
        ey[0] = source[t]
        ey[1:] -= courant * (hz[1:] - hz[:-1])
        ex[:, 1:] += courant * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] += courant * (ex[:-1, 1:] - ex[:-1, :-1] - ey[1:, :-1] + ey[:-1, :-1])


# Weather and fluids.


def horizontal_diffusion(field: Array, coefficient: Array, out: Array) -> None:
    """Fourth order, with the fluxes that would steepen a gradient set to zero."""
    laplacian = 4 * field[1:-1, 1:-1] - (
        field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]
    )
    flux_x = np.diff(laplacian[:, 1:-1], axis=0)
    flux_x = np.where(flux_x * np.diff(field[1:-1, 2:-2], axis=0) > 0, 0, flux_x)
    flux_y = np.diff(laplacian[1:-1], axis=1)
    flux_y = np.where(flux_y * np.diff(field[2:-2, 1:-1], axis=1) > 0, 0, flux_y)
    divergence = flux_x[1:] - flux_x[:-1] + flux_y[:, 1:] - flux_y[:, :-1]
    out[:] = field[2:-2, 2:-2] - coefficient * divergence


def vertical_advection(q: Array, w: Array, ratio: float) -> None:
    """A Crank-Nicolson step in each column. The wind is on the faces in x and z."""
    levels = q.shape[2]
    upper = np.zeros_like(q)
    rhs = np.empty_like(q)
    rhs[:, :, 0] = q[:, :, 0]
    for k in range(1, levels - 1):
        below = -0.125 * ratio * (w[:-1, :, k] + w[1:, :, k])
        above = 0.125 * ratio * (w[:-1, :, k + 1] + w[1:, :, k + 1])
        here = q[:, :, k]
        explicit = here - below * (q[:, :, k - 1] - here) - above * (q[:, :, k + 1] - here)
        pivot = 1 - below - above - below * upper[:, :, k - 1]
        upper[:, :, k] = above / pivot
        rhs[:, :, k] = (explicit - below * rhs[:, :, k - 1]) / pivot
    for k in range(levels - 2, 0, -1):
        q[:, :, k] = rhs[:, :, k] - upper[:, :, k] * q[:, :, k + 1]


def d_dx(f: Array, h: float) -> Array:
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def d_dy(f: Array, h: float) -> Array:
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def neighbours(f: Array) -> Array:
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def cavity_flow(
    u: Array, v: Array, p: Array, h: float, dt: float, nu: float, steps: int, sweeps: int
) -> None:
    """Navier-Stokes in a box whose lid moves, with Jacobi sweeps for the pressure."""
    for _ in range(steps):
        ux, uy, vx, vy = d_dx(u, h), d_dy(u, h), d_dx(v, h), d_dy(v, h)
        source = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        for _ in range(sweeps):
            p[1:-1, 1:-1] = 0.25 * (neighbours(p) - h**2 * source)
            p[:, 0] = p[:, 1]
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[-1] = 0
        uc, vc = u[1:-1, 1:-1], v[1:-1, 1:-1]
        du = nu * (neighbours(u) - 4 * uc) / h**2 - uc * ux - vc * uy - d_dx(p, h)
        dv = nu * (neighbours(v) - 4 * vc) / h**2 - uc * vx - vc * vy - d_dy(p, h)
        uc += dt * du
        vc += dt * dv
        u[-1] = 1


def split_step(psi: Array, kinetic: Array, dt: float, steps: int) -> Array:
    """The nonlinear Schrödinger equation on a periodic square."""
    drift = np.exp(-1j * dt * kinetic)
    for _ in range(steps):
        psi = psi * np.exp(-1j * dt * np.abs(psi) ** 2)
        psi = np.fft.ifft2(drift * np.fft.fft2(psi))
    return psi


# Learning.


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def convolution(images: Array, weights: Array, bias: Array) -> Array:
    """Images are [image, y, x, channel], and weights [y, x, channel, filter]."""
    size = weights.shape[0]
    height, width = images.shape[1] - size + 1, images.shape[2] - size + 1
    out = np.empty((len(images), height, width, weights.shape[3]), dtype=images.dtype)
    for y in range(height):
        for x in range(width):
            patch = images[:, y : y + size, x : x + size, :, np.newaxis]
            out[:, y, x] = np.sum(patch * weights, axis=(1, 2, 3))
    return np.maximum(out + bias, 0)


# Particles, and irregular work.


def gravity(position: Array, mass: Array, softening: float) -> Array:
    apart = position[np.newaxis] - position[:, np.newaxis]
    pull = mass * (np.sum(apart**2, axis=2) + softening**2) ** -1.5
    return np.sum(apart * pull[:, :, np.newaxis], axis=1)


def nbody(
    position: Array, velocity: Array, mass: Array, softening: float, dt: float, steps: int
) -> None:
    for _ in range(steps):
        position += 0.5 * dt * velocity
        velocity += dt * gravity(position, mass, softening)
        position += 0.5 * dt * velocity


def mandelbrot(x: Array, y: Array, limit: int) -> Array:
    c = x + 1j * y[:, np.newaxis]
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=np.int64)
    for _ in range(limit):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts[inside] += 1
    return counts


def csr_matvec(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty(len(starts) - 1)
    for row in range(len(y)):
        begin, end = starts[row], starts[row + 1]
        y[row] = values[begin:end] @ x[columns[begin:end]]
    return y


def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    """The haversine formula, on a sphere of radius 1."""
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def radial_profile(radius: Array, values: Array, bins: int) -> Array:
    counts, _ = np.histogram(radius, bins)
    totals, _ = np.histogram(radius, bins, weights=values)
    return totals / counts
