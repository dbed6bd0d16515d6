"""The kernels as DaCe's users write them: NumPy with symbolic sizes, and maps where it has no form.

Each is compiled with and without the auto-optimiser.
"""

import dace
import numpy as np
from dace import complex128, float32, float64, int32, int64

B, C, F, K, L, M, N = (dace.symbol(name, int64) for name in "BCFKLMN")
bins = dace.symbol("bins", int64)


@dace.program
def gemm(alpha: float64, beta: float64, c: float64[M, N], a: float64[M, K], b: float64[K, N]):
    c[:] = alpha * (a @ b) + beta * c


@dace.program
def gemver(
    alpha: float64,
    beta: float64,
    a: float64[N, N],
    u: float64[2, N],
    v: float64[2, N],
    x: float64[N],
    y: float64[N],
    z: float64[N],
):
    for i, j in dace.map[0:N, 0:N]:
        a[i, j] = a[i, j] + u[0, i] * v[0, j] + u[1, i] * v[1, j]
    x += beta * (y @ a) + z
    return alpha * (a @ x)


@dace.program
def gesummv(alpha: float64, beta: float64, a: float64[N, N], b: float64[N, N], x: float64[N]):
    return alpha * (a @ x) + beta * (b @ x)


@dace.program
def atax(a: float64[M, N], x: float64[N]):
    return (a @ x) @ a


@dace.program
def syrk(alpha: float64, beta: float64, c: float64[N, N], a: float64[N, K]):
    for i in dace.map[0:N]:
        for j in range(i + 1):
            total = 0.0
            for k in range(K):
                total += a[i, k] * a[j, k]
            c[i, j] = beta * c[i, j] + alpha * total


@dace.program
def trmm(alpha: float64, a: float64[M, M], b: float64[M, N]):
    for i in range(M - 1):
        b[i] += a[i + 1 :, i] @ b[i + 1 :]
    b *= alpha


@dace.program
def change_basis(tensor: float64[L, M, N], basis: float64[N, N]):
    return np.einsum("rqs,sp->rqp", tensor, basis)


@dace.program
def correlation(samples: float64[M, N]):
    centred = samples - np.mean(samples, axis=0)
    scores = centred / np.sqrt(np.sum(centred * centred, axis=0))
    return scores.T @ scores


@dace.program
def cholesky(a: float64[N, N]):
    for i in range(N):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


@dace.program
def lu(a: float64[N, N]):
    for k in range(N - 1):
        for i in dace.map[k + 1 : N]:
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            for j in range(k + 1, N):
                a[i, j] = a[i, j] - factor * a[k, j]


@dace.program
def forward_substitution(lower: float64[N, N], b: float64[N]):
    x = np.empty_like(b)
    for i in range(N):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@dace.program
def gram_schmidt(a: float64[M, N]):
    q = np.zeros_like(a)
    r = np.zeros((N, N))
    for k in range(N):
        r[k, k] = np.sqrt(np.dot(a[:, k], a[:, k]))
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, N):
            r[k, j] = np.dot(q[:, k], a[:, j])
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


@dace.program
def durbin(r: float64[N]):
    y = np.empty_like(r)
    flipped = np.empty_like(r)
    reflection = -r[0]
    y[0] = reflection
    error = 1.0
    for k in range(1, N):
        error *= 1 - reflection * reflection
        for i in dace.map[0:k]:
            flipped[i] = y[k - 1 - i]
        reflection = -(r[k] + np.dot(r[:k], flipped[:k])) / error
        y[:k] += reflection * flipped[:k]
        y[k] = reflection
    return y


@dace.program
def conjugate_gradient(b: float64[N, N], steps: int64):
    x = np.zeros_like(b)
    r = np.copy(b)
    p = np.zeros((N + 2, N + 2))
    p[1:-1, 1:-1] = r
    rho = np.sum(r * r)
    for _ in range(steps):
        ap = 4 * p[1:-1, 1:-1] - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]
        alpha = rho / np.sum(p[1:-1, 1:-1] * ap)
        x += alpha * p[1:-1, 1:-1]
        r -= alpha * ap
        squares = np.sum(r * r)
        p[1:-1, 1:-1] = r + squares / rho * p[1:-1, 1:-1]
        rho = squares
    return x


@dace.program
def floyd_warshall(distance: int32[N, N]):
    for k in range(N):
        for i, j in dace.map[0:N, 0:N]:
            distance[i, j] = min(distance[i, j], distance[i, k] + distance[k, j])


@dace.program
def jacobi_1d(a: float64[N], b: float64[N], steps: int64):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3


@dace.program
def jacobi_2d(a: float64[N, N], b: float64[N, N], steps: int64):
    for step in range(steps):
        if step % 2 == 0:
            b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        else:
            a[1:-1, 1:-1] = 0.25 * (b[:-2, 1:-1] + b[2:, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:])


@dace.program
def heat_step(old: float64[N, N, N], new: float64[N, N, N], courant: float64):
    new[1:-1, 1:-1, 1:-1] = old[1:-1, 1:-1, 1:-1] + courant * (
        old[:-2, 1:-1, 1:-1]
        + old[2:, 1:-1, 1:-1]
        + old[1:-1, :-2, 1:-1]
        + old[1:-1, 2:, 1:-1]
        + old[1:-1, 1:-1, :-2]
        + old[1:-1, 1:-1, 2:]
        - 6 * old[1:-1, 1:-1, 1:-1]
    )


@dace.program
def heat_3d(u: float64[N, N, N], courant: float64, steps: int64):
    other = np.copy(u)
    for step in range(steps):
        if step % 2 == 0:
            heat_step(u, other, courant)
        else:
            heat_step(other, u, courant)
    if steps % 2 == 1:
        u[:] = other


@dace.program
def gauss_seidel(u: float64[N, N], steps: int64):
    for _ in range(steps):
        for i in range(1, N - 1):
            for j in range(1, N - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j + 1] + u[i, j - 1])


@dace.program
def adi(u: float64[N, N], r: float64, steps: int64):
    half = np.copy(u)
    rhs = np.empty_like(u)
    upper = np.zeros((N,))
    inverse = np.zeros((N,))
    for i in range(1, N - 1):
        inverse[i] = 1 / (1 + 2 * r - r * upper[i - 1])
        upper[i] = r * inverse[i]
    for _ in range(steps):
        rhs[0] = half[0]
        for i in range(1, N - 1):
            rhs[i, 1:-1] = inverse[i] * (
                r * (u[i, :-2] + u[i, 2:] + rhs[i - 1, 1:-1]) + (1 - 2 * r) * u[i, 1:-1]
            )
        for i in range(N - 2, 0, -1):
            half[i, 1:-1] = rhs[i, 1:-1] + upper[i] * half[i + 1, 1:-1]
        for row in dace.map[1 : N - 1]:
            rhs[row, 0] = u[row, 0]
            for j in range(1, N - 1):
                around = half[row - 1, j] + half[row + 1, j] + rhs[row, j - 1]
                rhs[row, j] = inverse[j] * (r * around + (1 - 2 * r) * half[row, j])
            for j in range(N - 2, 0, -1):
                u[row, j] = rhs[row, j] + upper[j] * u[row, j + 1]


@dace.program
def fdtd_2d(
    ex: float64[M, N], ey: float64[M, N], hz: float64[M, N], source: float64[L], courant: float64
):
    for t in range(L):
        ey[0] = source[t]
        ey[1:] -= courant * (hz[1:] - hz[:-1])
        ex[:, 1:] += courant * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] += courant * (ex[:-1, 1:] - ex[:-1, :-1] - ey[1:, :-1] + ey[:-1, :-1])


@dace.program
def horizontal_diffusion(
    field: float64[M + 4, N + 4, K], coefficient: float64[M, N, K], out: float64[M, N, K]
):
    laplacian = 4 * field[1:-1, 1:-1] - (
        field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]
    )
    raw_x = laplacian[1:, 1:-1] - laplacian[:-1, 1:-1]
    flux_x = np.where(raw_x * (field[2:-1, 2:-2] - field[1:-2, 2:-2]) > 0, 0.0, raw_x)
    raw_y = laplacian[1:-1, 1:] - laplacian[1:-1, :-1]
    flux_y = np.where(raw_y * (field[2:-2, 2:-1] - field[2:-2, 1:-2]) > 0, 0.0, raw_y)
    divergence = flux_x[1:] - flux_x[:-1] + flux_y[:, 1:] - flux_y[:, :-1]
    out[:] = field[2:-2, 2:-2] - coefficient * divergence


@dace.program
def vertical_advection(q: float64[M, N, K], w: float64[M + 1, N, K], ratio: float64):
    for i, j in dace.map[0:M, 0:N]:
        upper = np.empty((K,), dtype=np.float64)
        rhs = np.empty((K,), dtype=np.float64)
        upper[0] = 0
        rhs[0] = q[i, j, 0]
        for k in range(1, K - 1):
            below = -0.125 * ratio * (w[i, j, k] + w[i + 1, j, k])
            above = 0.125 * ratio * (w[i, j, k + 1] + w[i + 1, j, k + 1])
            here = q[i, j, k]
            known = here - below * (q[i, j, k - 1] - here) - above * (q[i, j, k + 1] - here)
            pivot = 1 - below - above - below * upper[k - 1]
            upper[k] = above / pivot
            rhs[k] = (known - below * rhs[k - 1]) / pivot
        for k in range(K - 2, 0, -1):
            q[i, j, k] = rhs[k] - upper[k] * q[i, j, k + 1]


@dace.program
def d_dx(f: float64[N, N], h: float64):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


@dace.program
def d_dy(f: float64[N, N], h: float64):
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


@dace.program
def neighbours(f: float64[N, N]):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


@dace.program
def cavity_flow(
    u: float64[N, N],
    v: float64[N, N],
    p: float64[N, N],
    h: float64,
    dt: float64,
    nu: float64,
    steps: int64,
    sweeps: int64,
):
    for _ in range(steps):
        ux = d_dx(u, h)
        uy = d_dy(u, h)
        vx = d_dx(v, h)
        vy = d_dy(v, h)
        source = (ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy
        for _sweep in range(sweeps):
            old = np.copy(p)
            p[1:-1, 1:-1] = 0.25 * (neighbours(old) - h * h * source)
            p[:, 0] = p[:, 1]
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[-1] = 0
        uc = u[1:-1, 1:-1]
        vc = v[1:-1, 1:-1]
        du = nu * (neighbours(u) - 4 * uc) / (h * h) - uc * ux - vc * uy - d_dx(p, h)
        dv = nu * (neighbours(v) - 4 * vc) / (h * h) - uc * vx - vc * vy - d_dy(p, h)
        u[1:-1, 1:-1] += dt * du
        v[1:-1, 1:-1] += dt * dv
        u[-1] = 1


def callback(function):
    """DaCe calls back into Python for what has a decorator that it does not know."""
    return function


@callback
def drifted(kicked, drift):
    """Callbacks cannot take complex arrays, so these have a last axis for the parts."""
    spectrum = drift.view(complex)[..., 0] * np.fft.fft2(kicked.view(complex)[..., 0])
    return np.fft.ifft2(spectrum)[..., np.newaxis].view(float)


#: A compiled program takes its callbacks as arguments.
CALLBACKS = {"split_step": {"drifted": drifted}}


@dace.program
def split_step(psi: complex128[N, N], kinetic: float64[N, N], dt: float64, steps: int64):
    drift = np.empty((N, N, 2), dtype=np.float64)
    kicked = np.empty((N, N, 2), dtype=np.float64)
    wave = np.empty((N, N, 2), dtype=np.float64)
    drift[:, :, 0] = np.cos(dt * kinetic)
    drift[:, :, 1] = -np.sin(dt * kinetic)
    wave[:, :, 0] = np.real(psi)
    wave[:, :, 1] = np.imag(psi)
    for _ in range(steps):
        for i, j in dace.map[0:N, 0:N]:
            angle = dt * (wave[i, j, 0] * wave[i, j, 0] + wave[i, j, 1] * wave[i, j, 1])
            kicked[i, j, 0] = wave[i, j, 0] * np.cos(angle) + wave[i, j, 1] * np.sin(angle)
            kicked[i, j, 1] = wave[i, j, 1] * np.cos(angle) - wave[i, j, 0] * np.sin(angle)
        wave[:] = drifted(kicked, drift)
    return wave[:, :, 0] + 1j * wave[:, :, 1]


@dace.program
def softmax(x: float32[B, L, M, N]):
    out = np.empty_like(x)
    for b, h, i in dace.map[0:B, 0:L, 0:M]:
        largest = x[b, h, i, 0] + np.float32(0)
        for j in range(N):
            largest = max(largest, x[b, h, i, j])
        total = np.float32(0)
        for j in range(N):
            out[b, h, i, j] = np.exp(x[b, h, i, j] - largest)
            total += out[b, h, i, j]
        for j in range(N):
            out[b, h, i, j] = out[b, h, i, j] / total
    return out


@dace.program
def convolution(images: float32[B, M, N, C], weights: float32[K, K, C, F], bias: float32[F]):
    out = np.zeros((B, M - K + 1, N - K + 1, F), dtype=np.float32)
    for n, y, x in dace.map[0:B, 0 : M - K + 1, 0 : N - K + 1]:
        for dy in range(K):
            for dx in range(K):
                for c in range(C):
                    for f in range(F):
                        term = images[n, y + dy, x + dx, c] * weights[dy, dx, c, f]
                        out[n, y, x, f] = out[n, y, x, f] + term
    return np.maximum(out + bias, np.float32(0))


@dace.program
def nbody(
    position: float64[N, 3],
    velocity: float64[N, 3],
    mass: float64[N],
    softening: float64,
    dt: float64,
    steps: int64,
):
    for _ in range(steps):
        position += 0.5 * dt * velocity
        for i in dace.map[0:N]:
            ax, ay, az = 0.0, 0.0, 0.0
            for j in range(N):
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                square = dx * dx + dy * dy + dz * dz + softening * softening
                pull = mass[j] / (square * np.sqrt(square))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            velocity[i, 0] = velocity[i, 0] + dt * ax
            velocity[i, 1] = velocity[i, 1] + dt * ay
            velocity[i, 2] = velocity[i, 2] + dt * az
        position += 0.5 * dt * velocity


@dace.program
def mandelbrot(x: float64[N], y: float64[M], limit: int64):
    counts = np.empty((M, N), dtype=np.int64)
    for i, j in dace.map[0:M, 0:N]:
        with dace.tasklet:
            cx << x[j]
            cy << y[i]
            most << limit
            count >> counts[i, j]
            a = 0.0
            b = 0.0
            taken = 0
            while taken < most and a * a + b * b < 4:
                next_a = a * a - b * b + cx
                b = 2 * a * b + cy
                a = next_a
                taken += 1
            count = taken
    return counts


@dace.program
def csr_matvec(starts: int32[M + 1], columns: int32[K], values: float64[K], x: float64[N]):
    y = np.empty((M,), dtype=np.float64)
    for row in dace.map[0:M]:
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total
    return y


@dace.program
def great_circle(lat1: float64[N], lon1: float64[N], lat2: float64[N], lon2: float64[N]):
    across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    h = np.sin((lat2 - lat1) / 2) ** 2 + across
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


@dace.program
def radial_profile(radius: float64[N], values: float64[N]):
    low, high = np.min(radius), np.max(radius)
    counts, totals = np.zeros((bins,)), np.zeros((bins,))
    for i in range(N):
        k = min(np.int64((radius[i] - low) * (bins / (high - low))), bins - 1)
        counts[k] += 1
        totals[k] += values[i]
    return totals / counts
