"""The kinds of program that other compilers of NumPy have silently got wrong."""

import numpy as np
from agreement import agree, compilations, compiled, numbers


def overlapping_statements(a, m, x, k):
    a[1:] += a[:-1]
    a[:-2] = a[2:] * a[1:-1]
    m += m.T
    m[1:] = m[:-1] - m[0]
    x[:] = x[::-1]
    x[:k] += 0.5 * np.flip(x[:k])
    x[0], x[1] = x[1], x[0]
    m[0], m[1] = m[1], m[0]


def test_the_right_side_is_read_first():
    for n in (4, 37):
        agree(overlapping_statements, numbers(n), numbers(n, n), numbers(n + 1), n - 1)


def smooth_into(out, a):
    out[1:-1] = a[:-2] + a[2:]
    for i in range(1, len(a)):
        out[i] += a[i - 1]
    return a.sum()


def test_arguments_that_overlap():
    a = numbers(40)
    for pair in [(a[:20], a[20:]), (a, a), (a[1:], a[:-1]), (a[::-1], a), (a[::2], a[1::2])]:
        agree(smooth_into, *pair)


def swapping(a, b, steps):
    for _ in range(steps):
        b[1:-1] = 0.5 * (a[:-2] + a[2:])
        a, b = b, a
    return a


def rebinding_views(a, b):
    alias = a
    view = a[::2]
    for i in range(3):
        if a[i] > 0:
            view = b[i:]
        view[0] += 1
        old = alias
        alias = alias + 1
        old[-1] = i
    return view, alias


def test_names_are_references():
    for steps in (0, 1, 2, 7):
        agree(swapping, numbers(9), numbers(9, seed=1), steps)
        a, b = numbers(9), numbers(9)
        assert compiled(swapping)(a, b, steps) is (b if steps % 2 else a)
    for seed in range(6):
        agree(rebinding_views, numbers(8, seed=seed), numbers(8, seed=9))


def indexing(a, i, ix):
    a[0] = 1
    a[i] += a[ix].sum()
    a[ix] = a[-1]
    for j in ix:
        a[j - 1] -= 1


def test_negative_indices_wrap_and_others_raise():
    for i, ix in [(-1, [0, -3]), (-6, [5, -5]), (2, [1, 1])]:
        assert agree(indexing, numbers(6), i, np.array(ix)) is None
    for i, ix in [(6, [0, 1]), (-7, [0, 1]), (0, [1, 6]), (0, [-7, 1]), (0, [2, -6])]:
        assert isinstance(agree(indexing, numbers(6), i, np.array(ix)), IndexError)


def dividing(a, b, m, n):
    a[0] = 5
    return a // b, a % b, a[1] // b[1], (a * 1.0) // b, (a * 1.0) % b, m // n, m % n


def test_division_floors_and_never_crashes():
    low = np.iinfo(np.int64).min
    a, b = np.array([-7, 7, -7, 7, low, 0]), np.array([2, 0, 3, -2, -1, 0])
    for m, n in [(-7, 2), (-7, 3), (7, -3)]:
        agree(dividing, a, b, m, n)
    assert isinstance(agree(dividing, a, b, 1, 0), ZeroDivisionError)


def weak(f, i, x, n):
    return f * 0.1, f * x, f[0] * x, f * np.float64(x), i + 100, i * x, i[0] + 1, n * 2, i + n


def test_python_numbers_are_weak():
    f, i = numbers(5, dtype=np.float32), numbers(5, dtype=np.int8)
    agree(weak, f, i, 0.1, 100)
    agree(weak, f, i, np.float64(0.1), np.int16(100))
    assert isinstance(agree(weak, f, i, 0.1, 300), OverflowError)


def with_nan(a):
    x = a[1]
    reductions = a.max(), a.min(), a.argmax(), np.maximum(a, 0), max(a), min(a[1:])
    return np.isnan(a), a != a, a * 0, reductions, x == x, not x < 1, max(x, a[0]), max(a[0], x)


def test_nan_is_not_optimised_away():
    a = numbers(40)
    a[[1, 30]] = np.nan
    a[5] = np.inf
    agree(with_nan, a)


def dependent(a, b):
    a /= a.max()
    a[...] = a / a[0, 0]
    t = a * 2
    a[1:] = t[:-1] + a[:-1]
    b[...] = a + 1
    a[:, :-1] = b[:, 1:]
    a -= a.mean(axis=0)
    return t


def test_fusion_respects_dependences():
    for shape in [(3, 4), (50, 70)]:
        agree(dependent, numbers(*shape), numbers(*shape))
    assert compilations(compiled(dependent)) == 1


def test_long_sums_keep_their_accuracy():
    a = np.full(10_000_000, 0.1, np.float32)
    total, mean, rows = compiled(lambda a: (a.sum(), a.mean(), a.reshape(2, -1).sum(axis=1)))(a)
    assert total.dtype == np.float32
    np.testing.assert_allclose([total, mean * a.size, 2 * rows[1]], a.size * float(a[0]), rtol=1e-5)


def test_a_histogram_of_a_tiny_range_fills_every_bin():
    values = np.random.default_rng(0).random(99)
    for tiny in (values * 1e-310, (values * 1e-39).astype(np.float32)):
        agree(lambda x: np.histogram(x, 7)[0], tiny)


def doubled_index(x, k):
    n = int(k[0])
    return x[n + n] if n + n < 6 else 7.0


def counted_stores(x):
    out, count = np.zeros(8), 0
    for i in range(8):
        if x[i] > 0:
            out[count] = x[i]
            count += 1
    return out


def test_the_limits_of_integers_prove_nothing_about_indices():
    agree(doubled_index, np.arange(20.0)[10:16], np.array([-1]))
    for _ in range(2):
        agree(counted_stores, np.arange(8.0))
    assert compilations(compiled(counted_stores)) == 1


def neighbours_beyond(a, k):
    i = np.arange(len(a))
    return np.where(i > k, np.take(a, i + 1, mode="clip"), 0.0)


def turned_below(a, k):
    i = np.arange(len(a))
    return np.take(a, np.where(i - 2 < k, i + 1, i), mode="clip")


def test_a_bound_at_the_limits_of_integers_splits_no_loop_wrongly():
    for k in 3, 2**63 - 1, -(2**63):
        agree(neighbours_beyond, np.arange(1.0, 9), k)
        agree(turned_below, np.arange(1.0, 9), k)
