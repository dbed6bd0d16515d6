"""Random shapes, strides, types, slices and overlap, against NumPy.

Each new kind of arguments costs a run of the C compiler, so each function does much at once.
"""

import numpy as np
from agreement import agree, numbers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

DTYPES = [np.dtype(code) for code in "?bhilBHILfdFD"]


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def strided(draw, shape):
    """In C or Fortran order, reversed, or with gaps."""
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    whole = numbers(*(size * abs(step) for size, step in zip(shape, steps, strict=True)))
    whole = whole.copy(order=draw(st.sampled_from("CF")))
    return whole[(*(slice(None, None, step) for step in steps), ...)]


@st.composite
def broadcastable(draw):
    """Mostly."""
    shape = draw(st.lists(st.sampled_from([3, 2, 5, 17, 1, 0]), max_size=3))
    other = [draw(st.sampled_from([size, size, size, 1, 4])) for size in shape]
    return draw(strided(shape)), draw(strided(other[draw(st.integers(0, len(shape))) :]))


def combine(a, b):
    result = np.where(a > b, a * b, b.sum()), a.T.sum(axis=-1 if a.ndim else None)
    a -= b
    return result


@examples(12)
@given(broadcastable())
def test_shapes_and_strides(arrays):
    agree(combine, *arrays)


def mix(a, b, x):
    results = a + b, a * b, a / b, a == b, np.maximum(a, b), a + x, a[0] * b, a.sum(), b.mean()
    a[1:] *= b[1:]
    return results


@examples(14)
@given(st.sampled_from(DTYPES), st.sampled_from(DTYPES), st.sampled_from([3, -300, 0.5, 2j, True]))
def test_pairs_of_types(first, second, x):
    agree(mix, numbers(9, dtype=first), numbers(9, dtype=second, seed=1), x)


def bits(a, b):
    return a & b, a | b, a ^ b, ~a, a << (b & 3), a >> (b & 3), a // b, a % b


@examples(5)
@given(st.sampled_from(DTYPES[:10]), st.sampled_from(DTYPES[:10]))
def test_integer_operators(first, second):
    agree(bits, numbers(9, dtype=first), numbers(9, dtype=second, seed=1))


def copy_slices(a, bounds):
    """The bounds are loaded, so that one kernel serves them all."""
    source = a[bounds[0] : bounds[1] : bounds[2]]
    seen = source.copy(), a[bounds[0] :: bounds[2]].copy(), a[: bounds[1] : bounds[2]].copy()
    a[bounds[3] : bounds[4] : bounds[5]] += source
    return seen, a[bounds[3]]


BOUNDS = st.tuples(st.integers(-12, 12), st.integers(-12, 12), st.integers(-3, 3))


@examples(400)
@given(st.integers(2, 10), BOUNDS, BOUNDS | st.none(), st.integers(-2, 2))
def test_slices(size, source, target, shift):
    target = target or (source[0] + shift, source[1] + shift, source[2])
    agree(copy_slices, numbers(size), np.array([*source, *target]))


def window(a, start, stop):
    a[start:stop] *= 2
    return a[start:stop], a[start:stop:-1].sum()


@examples(25)
@given(st.integers(2, 9), st.integers(-11, 11), st.integers(-11, 11))
def test_slices_whose_bounds_are_arguments(size, start, stop):
    agree(window, numbers(size), start, stop)


def update(a, b, c):
    a[...] = b + c
    b[1:] += a[:-1]
    for i in range(len(a)):
        c[i] -= a[-1 - i]


@examples(25)
@given(
    st.integers(2, 6),
    st.lists(st.tuples(st.integers(0, 8), st.sampled_from([1, -1, 2])), min_size=3, max_size=3),
)
def test_overlap(size, places):
    memory = numbers(24)
    agree(update, *(memory[start:][: size * abs(step)][::step] for start, step in places))
