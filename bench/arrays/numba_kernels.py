"""The kernels as Numba's users write them for speed: explicit loops, and BLAS for matrix products.

Each is compiled with and without `parallel=True`; without it `prange` is `range`.
"""

import numpy as np
from numba import njit, objmode, prange
from numpy import ndarray as Array

helper = njit(fastmath=True, error_model="numpy", inline="always")


def gemm(alpha: float, beta: float, c: Array, a: Array, b: Array) -> None:
    product = a @ b
    for i in prange(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = alpha * product[i, j] + beta * c[i, j]


def gemver(
    alpha: float, beta: float, a: Array, u: Array, v: Array, x: Array, y: Array, z: Array
) -> Array:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += u[0, i] * v[0, j] + u[1, i] * v[1, j]
    x += beta * (y @ a) + z
    return alpha * (a @ x)


def gesummv(alpha: float, beta: float, a: Array, b: Array, x: Array) -> Array:
    y = np.empty(a.shape[0])
    for i in prange(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += (alpha * a[i, j] + beta * b[i, j]) * x[j]
        y[i] = total
    return y


def atax(a: Array, x: Array) -> Array:
    return a.T @ (a @ x)


def syrk(alpha: float, beta: float, c: Array, a: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(i + 1):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * a[j, k]
            c[i, j] = beta * c[i, j] + alpha * total


def trmm(alpha: float, a: Array, b: Array) -> None:
    for i in range(b.shape[0] - 1):
        b[i] += np.ascontiguousarray(a[i + 1 :, i]) @ b[i + 1 :]
    b *= alpha


def change_basis(tensor: Array, basis: Array) -> Array:
    r, q, s = tensor.shape
    return (tensor.reshape(r * q, s) @ basis).reshape(r, q, basis.shape[1])


def correlation(samples: Array) -> Array:
    n, m = samples.shape
    mean = samples.sum(axis=0) / n
    variance = np.zeros(m)
    for i in range(n):
        for j in range(m):
            variance[j] += (samples[i, j] - mean[j]) ** 2
    scale = 1 / np.sqrt(variance)
    scores = np.empty_like(samples)
    for i in prange(n):
        for j in range(m):
            scores[i, j] = (samples[i, j] - mean[j]) * scale[j]
    return scores.T @ scores


def cholesky(a: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = np.sqrt(rest) if i == j else rest / a[j, j]


def lu(a: Array) -> None:
    n = a.shape[0]
    for k in range(n - 1):
        pivot_row = a[k, k + 1 :]
        for i in prange(k + 1, n):
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            row = a[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= factor * pivot_row[j]


def forward_substitution(lower: Array, b: Array) -> Array:
    x = np.empty_like(b)
    for i in range(len(b)):
        total = 0.0
        for j in range(i):
            total += lower[i, j] * x[j]
        x[i] = (b[i] - total) / lower[i, i]
    return x


def gram_schmidt(a: Array) -> tuple[Array, Array]:
    m, n = a.shape
    q = np.zeros_like(a)
    r = np.zeros((n, n))
    for k in range(n):
        squares = 0.0
        for i in range(m):
            squares += a[i, k] ** 2
        r[k, k] = np.sqrt(squares)
        for i in range(m):
            q[i, k] = a[i, k] / r[k, k]
        for j in prange(k + 1, n):
            total = 0.0
            for i in range(m):
                total += q[i, k] * a[i, j]
            r[k, j] = total
            for i in range(m):
                a[i, j] -= total * q[i, k]
    return q, r


def durbin(r: Array) -> Array:
    y = np.empty_like(r)
    updated = np.empty_like(r)
    y[0] = reflection = -r[0]
    error = 1.0
    for k in range(1, len(r)):
        error *= 1 - reflection**2
        total = r[k]
        for i in range(k):
            total += r[k - 1 - i] * y[i]
        reflection = -total / error
        for i in range(k):
            updated[i] = y[i] + reflection * y[k - 1 - i]
        updated[k] = reflection
        y, updated = updated, y
    return y


def conjugate_gradient(b: Array, steps: int) -> Array:
    n, m = b.shape
    x = np.zeros_like(b)
    r = b.copy()
    ap = np.empty_like(b)
    p = np.zeros((n + 2, m + 2))
    p[1:-1, 1:-1] = r
    rho = np.sum(r * r)
    for _ in range(steps):
        curvature = 0.0
        for i in prange(n):
            for j in range(m):
                here = p[i + 1, j + 1]
                ap[i, j] = 4 * here - p[i, j + 1] - p[i + 2, j + 1] - p[i + 1, j] - p[i + 1, j + 2]
                curvature += here * ap[i, j]
        alpha = rho / curvature
        squares = 0.0
        for i in prange(n):
            for j in range(m):
                x[i, j] += alpha * p[i + 1, j + 1]
                r[i, j] -= alpha * ap[i, j]
                squares += r[i, j] ** 2
        beta = squares / rho
        rho = squares
        for i in prange(n):
            for j in range(m):
                p[i + 1, j + 1] = r[i, j] + beta * p[i + 1, j + 1]
    return x


def floyd_warshall(distance: Array) -> None:
    n = len(distance)
    for k in range(n):
        onward = distance[k].copy()
        for i in prange(n):
            first = distance[i, k]
            for j in range(n):
                distance[i, j] = min(distance[i, j], np.int32(first + onward[j]))


# Loops start at 0 so that Numba sees that no index is negative, and can vectorise.


def jacobi_1d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        for i in prange(len(a) - 2):
            b[i + 1] = (a[i] + a[i + 1] + a[i + 2]) / 3
        for i in prange(len(a) - 2):
            a[i + 1] = (b[i] + b[i + 1] + b[i + 2]) / 3


def jacobi_2d(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        for i in prange(a.shape[0] - 2):
            for j in range(a.shape[1] - 2):
                b[i + 1, j + 1] = 0.25 * (
                    a[i, j + 1] + a[i + 2, j + 1] + a[i + 1, j] + a[i + 1, j + 2]
                )
        a, b = b, a


def heat_3d(u: Array, courant: float, steps: int) -> None:
    old, new = u, u.copy()
    for _ in range(steps):
        for i in prange(u.shape[0] - 2):
            for j in range(u.shape[1] - 2):
                for k in range(u.shape[2] - 2):
                    here = old[i + 1, j + 1, k + 1]
                    new[i + 1, j + 1, k + 1] = here + courant * (
                        old[i, j + 1, k + 1]
                        + old[i + 2, j + 1, k + 1]
                        + old[i + 1, j, k + 1]
                        + old[i + 1, j + 2, k + 1]
                        + old[i + 1, j + 1, k]
                        + old[i + 1, j + 1, k + 2]
                        - 6 * here
                    )
        old, new = new, old
    if steps % 2 == 1:
        u[:] = old


def gauss_seidel(u: Array, steps: int) -> None:
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j + 1] + u[i, j - 1])


def adi(u: Array, r: float, steps: int) -> None:
    n = len(u)
    half = u.copy()
    rhs = np.empty_like(u)
    upper, inverse = np.zeros(n), np.zeros(n)
    for i in range(1, n - 1):
        inverse[i] = 1 / (1 + 2 * r - r * upper[i - 1])
        upper[i] = r * inverse[i]
    for _ in range(steps):
        rhs[0] = half[0]
        for i in range(1, n - 1):
            for j in range(n - 2):
                explicit = r * (u[i, j] + u[i, j + 2]) + (1 - 2 * r) * u[i, j + 1]
                rhs[i, j + 1] = (explicit + r * rhs[i - 1, j + 1]) * inverse[i]
        for i in range(n - 2, 0, -1):
            for j in range(n - 2):
                half[i, j + 1] = rhs[i, j + 1] + upper[i] * half[i + 1, j + 1]
        for i in prange(1, n - 1):
            rhs[i, 0] = u[i, 0]
            for j in range(1, n - 1):
                explicit = r * (half[i - 1, j] + half[i + 1, j]) + (1 - 2 * r) * half[i, j]
                rhs[i, j] = (explicit + r * rhs[i, j - 1]) * inverse[j]
            for j in range(n - 2, 0, -1):
                u[i, j] = rhs[i, j] + upper[j] * u[i, j + 1]


def fdtd_2d(ex: Array, ey: Array, hz: Array, source: Array, courant: float) -> None:
    n, m = hz.shape
    for t in range(len(source)):
        for i in prange(n):
            for j in range(m):
                ey[i, j] = source[t] if i == 0 else ey[i, j] - courant * (hz[i, j] - hz[i - 1, j])
            for j in range(m - 1):
                ex[i, j + 1] += courant * (hz[i, j + 1] - hz[i, j])
        for i in prange(n - 1):
            for j in range(m - 1):
                hz[i, j] += courant * (ex[i, j + 1] - ex[i, j] - ey[i + 1, j] + ey[i, j])


@helper
def limited(flux: float, gradient: float) -> float:
    return 0.0 if flux * gradient > 0 else flux


def horizontal_diffusion(field: Array, coefficient: Array, out: Array) -> None:
    n, m, levels = out.shape
    lap = np.empty((n + 2, m + 2, levels))
    for i in prange(n + 2):
        for j in range(m + 2):
            for k in range(levels):
                lap[i, j, k] = 4 * field[i + 1, j + 1, k] - (
                    field[i, j + 1, k]
                    + field[i + 2, j + 1, k]
                    + field[i + 1, j, k]
                    + field[i + 1, j + 2, k]
                )
    for i in prange(n):
        for j in range(m):
            for k in range(levels):
                here, centre = field[i + 2, j + 2, k], lap[i + 1, j + 1, k]
                out[i, j, k] = here - coefficient[i, j, k] * (
                    limited(lap[i + 2, j + 1, k] - centre, field[i + 3, j + 2, k] - here)
                    - limited(centre - lap[i, j + 1, k], here - field[i + 1, j + 2, k])
                    + limited(lap[i + 1, j + 2, k] - centre, field[i + 2, j + 3, k] - here)
                    - limited(centre - lap[i + 1, j, k], here - field[i + 2, j + 1, k])
                )


def vertical_advection(q: Array, w: Array, ratio: float) -> None:
    n, m, levels = q.shape
    for i in prange(n):
        upper, rhs = np.zeros(levels), np.empty(levels)
        for j in range(m):
            rhs[0] = q[i, j, 0]
            for k in range(1, levels - 1):
                below = -0.125 * ratio * (w[i, j, k] + w[i + 1, j, k])
                above = 0.125 * ratio * (w[i, j, k + 1] + w[i + 1, j, k + 1])
                here = q[i, j, k]
                explicit = here - below * (q[i, j, k - 1] - here) - above * (q[i, j, k + 1] - here)
                pivot = 1 - below - above - below * upper[k - 1]
                upper[k] = above / pivot
                rhs[k] = (explicit - below * rhs[k - 1]) / pivot
            for k in range(levels - 2, 0, -1):
                q[i, j, k] = rhs[k] - upper[k] * q[i, j, k + 1]


@helper
def gradient(f: Array, i: int, j: int, h: float) -> tuple[float, float]:
    """At [i + 1, j + 1]."""
    return (f[i + 1, j + 2] - f[i + 1, j]) / (2 * h), (f[i + 2, j + 1] - f[i, j + 1]) / (2 * h)


@helper
def neighbours(f: Array, i: int, j: int) -> float:
    return f[i + 1, j + 2] + f[i + 1, j] + f[i + 2, j + 1] + f[i, j + 1]


def cavity_flow(
    u: Array, v: Array, p: Array, h: float, dt: float, nu: float, steps: int, sweeps: int
) -> None:
    n, m = u.shape[0] - 2, u.shape[1] - 2
    source = np.empty((n, m))
    old, new = p.copy(), p.copy()
    for _ in range(steps):
        for i in prange(n):
            for j in range(m):
                ux, uy = gradient(u, i, j, h)
                vx, vy = gradient(v, i, j, h)
                source[i, j] = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        for _sweep in range(sweeps):
            for i in prange(n):
                for j in range(m):
                    new[i + 1, j + 1] = 0.25 * (neighbours(old, i, j) - h**2 * source[i, j])
                new[i + 1, 0] = new[i + 1, 1]
                new[i + 1, m + 1] = new[i + 1, m]
            for j in range(m + 2):
                new[0, j] = new[1, j]
                new[n + 1, j] = 0
            old, new = new, old
        un, vn = u.copy(), v.copy()
        for i in prange(n):
            for j in range(m):
                ux, uy = gradient(un, i, j, h)
                vx, vy = gradient(vn, i, j, h)
                px, py = gradient(old, i, j, h)
                uc, vc = un[i + 1, j + 1], vn[i + 1, j + 1]
                du = nu * (neighbours(un, i, j) - 4 * uc) / h**2 - uc * ux - vc * uy - px
                dv = nu * (neighbours(vn, i, j) - 4 * vc) / h**2 - uc * vx - vc * vy - py
                u[i + 1, j + 1] = uc + dt * du
                v[i + 1, j + 1] = vc + dt * dv
        u[-1] = 1
    p[:] = old


@njit
def drifted(psi: Array, drift: Array) -> Array:
    """Numba has no FFT of its own."""
    with objmode(result="complex128[:, ::1]"):
        result = np.ascontiguousarray(np.fft.ifft2(drift * np.fft.fft2(psi)))
    return result  # noqa: RET504


def split_step(psi: Array, kinetic: Array, dt: float, steps: int) -> Array:
    drift = np.exp(-1j * dt * kinetic)
    for _ in range(steps):
        psi = drifted(psi * np.exp(-1j * dt * (psi.real**2 + psi.imag**2)), drift)
    return psi


def softmax(x: Array) -> Array:
    rows = x.reshape(-1, x.shape[-1])
    out = np.empty_like(rows)
    for i in prange(rows.shape[0]):
        largest = rows[i, 0]
        for j in range(rows.shape[1]):
            largest = max(largest, rows[i, j])
        total = np.float32(0)
        for j in range(rows.shape[1]):
            out[i, j] = np.exp(rows[i, j] - largest)
            total += out[i, j]
        for j in range(rows.shape[1]):
            out[i, j] /= total
    return out.reshape(x.shape)


def convolution(images: Array, weights: Array, bias: Array) -> Array:
    size, _, channels, filters = weights.shape
    height, width = images.shape[1] - size + 1, images.shape[2] - size + 1
    out = np.zeros((len(images), height, width, filters), dtype=images.dtype)
    for n in prange(len(images)):
        for y in range(height):
            for x in range(width):
                for dy in range(size):
                    for dx in range(size):
                        for c in range(channels):
                            pixel = images[n, y + dy, x + dx, c]
                            for f in range(filters):
                                out[n, y, x, f] += pixel * weights[dy, dx, c, f]
                for f in range(filters):
                    out[n, y, x, f] = max(out[n, y, x, f] + bias[f], np.float32(0))
    return out


def nbody(
    position: Array, velocity: Array, mass: Array, softening: float, dt: float, steps: int
) -> None:
    for _ in range(steps):
        position += 0.5 * dt * velocity
        x, y, z = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
        for i in prange(len(mass)):
            ax = ay = az = 0.0
            for j in range(len(mass)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                square = dx * dx + dy * dy + dz * dz + softening**2
                pull = mass[j] / (square * np.sqrt(square))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            velocity[i, 0] += dt * ax
            velocity[i, 1] += dt * ay
            velocity[i, 2] += dt * az
        position += 0.5 * dt * velocity


def mandelbrot(x: Array, y: Array, limit: int) -> Array:
    counts = np.empty((len(y), len(x)), dtype=np.int64)
    for i in prange(len(y)):
        for j in range(len(x)):
            c = complex(x[j], y[i])
            z = 0j
            count = 0
            while count < limit and z.real**2 + z.imag**2 < 4:
                z = z * z + c
                count += 1
            counts[i, j] = count
    return counts


def csr_matvec(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty(len(starts) - 1)
    for row in prange(len(y)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total
    return y


def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    out = np.empty_like(lat1)
    for i in prange(len(out)):
        h = np.sin((lat2[i] - lat1[i]) / 2) ** 2
        h += np.cos(lat1[i]) * np.cos(lat2[i]) * np.sin((lon2[i] - lon1[i]) / 2) ** 2
        out[i] = 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))
    return out


def radial_profile(radius: Array, values: Array, bins: int) -> Array:
    """Numba's `histogram` takes no weights."""
    low, high = radius.min(), radius.max()
    counts, totals = np.zeros(bins), np.zeros(bins)
    for i in range(len(radius)):
        k = min(int((radius[i] - low) * (bins / (high - low))), bins - 1)
        counts[k] += 1
        totals[k] += values[i]
    return totals / counts
