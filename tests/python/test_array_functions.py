"""Each array function against NumPy: values, types, shapes, views, order in memory and errors.

Compiling is what takes time, so the cases of a test are the branches of one compiled function.
"""

import importlib.util
import itertools
import math

import numpy as np
import pytest

import outboard as ob

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = [
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
]
UFUNCS = sorted(
    {value.__name__ for value in vars(np).values() if isinstance(value, np.ufunc)}
    - {"bitwise_count", "divmod", "frexp", "gcd", "isnat", "lcm", "ldexp", "modf", "spacing"}
    - {"matmul", "matvec", "vecdot", "vecmat"}
)
ERRORS = (
    np.exceptions.AxisError,
    ZeroDivisionError,
    OverflowError,
    IndexError,
    TypeError,
    ValueError,
)


def cases(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";") if case.strip()]


def outcome(function, *arguments):
    """The result, or the kind of error."""
    try:
        result = function(*arguments)
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))
    # Plain integers have 64 bits in compiled code.
    return OverflowError if type(result) is int and not -(2**63) <= result < 2**63 else result


def fault(actual, wanted):
    """How an outcome differs from NumPy's, if it does."""
    if isinstance(wanted, (tuple, list)) and isinstance(actual, (tuple, list)):
        faults = (fault(*pair) for pair in zip(actual, wanted, strict=True))
        return next(filter(None, faults), None)
    if type(actual) is not type(wanted) or isinstance(wanted, (type, np.dtype, type(None))):
        return None if actual is wanted else f"{actual!r}, not {wanted!r}"
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
        return f"{actual.dtype}{actual.shape}, not {wanted.dtype}{wanted.shape}"
    same = np.asarray(actual == wanted)
    if wanted.dtype.kind in "fc":
        limits = np.finfo(wanted.dtype)
        same = np.isclose(actual, wanted, 64 * limits.eps, limits.tiny, equal_nan=True)
    if not np.all(same):
        return f"{actual[~same][:3]}, not {wanted[~same][:3]}, at {np.argwhere(~same)[:3].tolist()}"
    return None


def layout(result, inputs):
    """The inputs that a result is a view of, whether it can be written, and its axes' order."""
    if isinstance(result, (tuple, list)):
        return [layout(part, inputs) for part in result]
    if not isinstance(result, np.ndarray) or result.size == 0:
        return None
    steps = [abs(step) for step, size in zip(result.strides, result.shape, strict=True) if size > 1]
    shared = [i for i, given in enumerate(inputs) if np.shares_memory(result, given)]
    return shared, result.flags.writeable, np.argsort(steps, stable=True).tolist()


@pytest.fixture
def agree(tmp_path):
    """Expects the expressions to do what they do in NumPy, for each set of named inputs."""

    def check(expressions, *input_sets, setup="pass"):
        path = tmp_path / "cases.py"
        branches = (f"  if which[0] == {i}: return {text}\n" for i, text in enumerate(expressions))
        path.write_text(
            f"import math\nimport numpy as np\ndef case(which, {', '.join(input_sets[0])}):\n"
            f"  {setup}\n{''.join(branches)}"
        )
        spec = importlib.util.spec_from_file_location("cases", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        compiled = ob.jit(module.case)

        faults = {}
        for inputs, (i, text) in itertools.product(input_sets, enumerate(expressions)):
            ours, theirs = ([given.copy("K") for given in inputs.values()] for _ in range(2))
            wanted = outcome(module.case, np.array([i]), *theirs)
            actual = outcome(compiled, np.array([i]), *ours)
            problem = fault(actual, wanted) or fault(ours, theirs)
            if not problem and layout(actual, ours) != layout(wanted, theirs):
                problem = f"laid out as {layout(actual, ours)}, not {layout(wanted, theirs)}"
            if problem:
                faults.setdefault(text, f"{text}: {problem}, for {str(inputs)[:60]!r}")
        assert not faults, "\n".join(faults.values())

    return check


def sample(shape, dtype="f8", seed=0):
    """Small multiples of a half, so that sums are exact in any order."""
    real, imaginary = np.random.default_rng(seed).integers(-9, 10, (2, *shape))
    kind = np.dtype(dtype).kind
    values = {"b": real > 0, "f": real / 2, "c": real / 2 + 1j * imaginary}.get(kind, real)
    return np.asarray(values).astype(dtype)


def awkward(dtype):
    """Values at which formulas go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, 8, 63, 64, -1, -2, -7]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max], dtype))
    if dtype.kind == "c":
        parts = [0.0, -0.0, 0.25, -0.75, 1.5, -3.0]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    values = np.array([0, 0.1, 0.5, 1, 2.5, 3, 1e-20, 1e20, np.inf], dtype)
    return np.concatenate([values, -values, np.array([np.nan], dtype)])


def result_of(text, inputs):
    return outcome(eval, text, {"np": np, **inputs})


def without_float16(expressions, inputs):
    return [e for e in expressions if getattr(result_of(e, inputs), "dtype", None) != np.float16]


@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
def test_every_ufunc(agree, dtype):
    a = awkward(np.dtype(dtype))
    inputs = {"a": a, "b": a[:, None]}
    calls = [f"np.{name}({'a' if getattr(np, name).nin == 1 else 'a, b'})" for name in UFUNCS]
    if dtype[0] == "i":
        # NumPy leaves the reciprocal of an integer zero to the processor.
        calls = [call.replace("reciprocal(a)", "reciprocal(a | 1)") for call in calls]
    calls += cases("a ** 2; a ** 5; a ** -1; a ** 0.5; a ** -1.5; a ** np.abs(b * 0 + 3)")
    agree(without_float16(calls, inputs), inputs)


def test_promotion_of_all_pairs(agree):
    # Operations on numbers leave no code when only their types are used.
    numbers = {f"x{i}": dtype.type(1) for i, dtype in enumerate(DTYPES)}
    pairs = list(itertools.product([*numbers, "True", "1", "1.0", "1j"], repeat=2))
    groups = []
    for name in ["add", "divide", "floor_divide", "hypot", "bitwise_and", "float_power"]:
        calls = without_float16([f"np.{name}({a}, {b})" for a, b in pairs], numbers)
        valid = [call for call in calls if result_of(call, numbers) is not TypeError]
        groups.append(", ".join(f"{call}.dtype" for call in valid))
    agree(groups, numbers)


def test_ufunc_arguments_and_other_elementwise_functions(agree):
    inputs = {
        "f": sample((3, 4), "f4"),
        "i": sample((4,), "i1"),
        "u": np.array([0, 1, 2**63, 2**64 - 1], "u8"),
        "z": sample((4,), "c8"),
        "x": np.array([np.nan, np.inf, -np.inf, 2.675]),
    }
    text = """
        u < i; i.astype(int) == u; u >= -1; i < 1000; -300 != i; i + 1000; u + -1; i / 1000; f * 0.1
        np.add(i, 1000, dtype='i2'); np.add(i, 1.5, dtype='i1'); np.abs(z, dtype='f8')
        np.add(i, i, out=f); np.add(f, f, out=i); np.add(f, 1, out=x); np.sin(f, out=f, where=i > 0)
        np.add(f[:, ::-1], f, out=f); f.T * f.T[0]; f.T + f.T.copy(); f + f[:2]
        np.subtract.outer(i, f); np.multiply.outer(f, 2.0)
        np.add.at(f, (i % 3, i % 4), 1); np.add.at(f, i % 2, x); np.add.at(z, [0, 0, -1], 1j)
        np.maximum.at(i, [1, 1], [5, 3]); np.subtract.at(f, (slice(None), [1, 1]), 2)
        np.negative.at(i, [0, 0, 1]); np.add.at(i, [4], 1); np.add.at(x, i > 0, 1)
        np.where(f > 0, i, 0.5); np.where(z, 1, u); np.where(True, 1, 2); np.where(f > 0)
        np.clip(i, -1000, 3); np.clip(i, 1000, None); np.clip(x, f, 2); f.clip(max=i); i.clip(2, 1)
        np.round(f); np.round(x, 2); np.round(z / 3, 1); np.round(i * 5, -1)
        z.real; z.imag; f.real; f.imag; np.angle(z, deg=True); np.angle(f); np.sinc(f / 3.3)
        np.nan_to_num(x); np.nan_to_num(x, nan=1, posinf=2, neginf=3)
        np.isclose(x, x[:, None]); np.isclose(x, x, equal_nan=True); np.isclose(i, f, 0.1, 0.5)
        np.allclose(f, f + 1e-9); np.array_equal(i, i + 0.0); np.array_equal(i, i[:3])
        np.abs(z * 1e30); z * 1e30 / (z[::-1] * 1e30); np.sqrt(z * 1e-30); np.result_type(i, f, 1j)
    """
    agree(cases(text), inputs)


def test_python_numbers(agree):
    integers = [0, 1, -1, 2, -7, 62, 63, 2**32 + 1, 2**63 - 1, -(2**63)]
    reals = [0.0, -1.0, 0.5, 2.675, -2.5, 1.0, 800.0, 1e300, math.inf, math.nan]
    pairs = zip(
        itertools.product(integers, repeat=2), itertools.product(reals, repeat=2), strict=True
    )
    text = """
        m + n; m - n; m * n; m // n; m % n; -m; abs(m); m / n; m ** (n % 70); m << n % 70; m >> n
        ~m; m & n; (m > 0) + (n > 0); (m > 0) ^ (n > 0); min(m, n); divmod(m, 3); round(m, -1)
        x / y; x // y; x % y; x ** 2; x ** -1; abs(x) ** y; x < m; x & y; max(x, y); min(x, y)
        int(x); round(x); round(x, 2); float(m); bool(x); complex(x, y); 1 / complex(m, n); 1j < x
        math.log(x, y); math.pow(x, y); math.fmod(x, y); math.atan2(x, y); math.hypot(x, y)
        math.copysign(x, y); math.factorial(m % 24 - 1); math.isqrt(m); math.floor(m)
    """
    unary = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh
        tanh asinh acosh atanh erf erfc gamma lgamma radians degrees fabs floor ceil trunc isnan
        isinf isfinite"""
    calls = cases(text) + [f"math.{name}(x)" for name in unary.split()]
    agree(
        calls,
        *({"i": np.array(i), "r": np.array(r)} for i, r in pairs),
        setup="m, n, x, y = int(i[0]), int(i[1]), float(r[0]), float(r[1])",
    )


def test_making(agree):
    text = """
        np.zeros((n, 2), 'i1', order='F'); np.ones(())
        np.empty(n - 9); np.empty((n, 0)); np.ones(x)
        np.full((2, n), v); np.full(n, 2.5, int); np.full(n, 300, 'i1'); np.full_like(a.T, x)
        np.zeros_like(a, bool, shape=(n,)); np.ones_like(a.T, order='C'); np.zeros_like(x)
        np.copy(a.T); a.T.copy(); np.asarray(a); np.asarray(a, 'f8'); np.ascontiguousarray(a)
        np.ascontiguousarray(a[:, ::2]); np.asfortranarray(a.T); np.array([[n, x], [1, a[0, 0]]])
        np.array([v, v], 'i2'); np.copyto(a, x, where=a > 0); np.copyto(v, x)
        np.arange(n); np.arange(2, n); np.arange(n, -3, -2); np.arange(0, 9, v[0]); np.arange(x)
        np.arange(0, n, 0.3); np.arange(0.5, n, 1.5, dtype=int); np.arange(n, dtype='f4')
        np.arange(1, 2, 0); np.linspace(0, x, n); np.linspace(a[0, 0], 1, n, endpoint=False)
        np.linspace(-5, n, 4, dtype=int); np.linspace(v, 1j, 3, axis=-1); np.linspace(0, 1, n - 3)
        np.linspace(-4.5, n - 0.5, 11); np.arange(-4.5, n, 0.9); np.mgrid[-4.5:n:0.9]
        np.linspace(0, x, n, retstep=True); np.logspace(0, x, n, base=2)
        np.meshgrid(v, a[0], [1, 2]); np.meshgrid(v, a, indexing='ij', sparse=True)
        np.mgrid[0:n, 1:4]; np.mgrid[0:1:0.25, -1:x:3j]; np.mgrid[1:n]; np.ogrid[0:n, 0:1:2j]
        np.indices((n, 2)); np.eye(n); np.eye(2, n, -1, int); np.identity(n, 'c8'); np.tri(n, 3, 1)
        np.triu_indices(n, 1)[0] + 0; np.tril_indices(3, 0, n)[1] + 0
    """
    sets = [{"a": sample((3, n), "f4"), "v": sample((n,), "i4")} for n in (5, 4)]
    agree(cases(text), *sets, setup="n, x = len(v), float(a[0, 0])")


@pytest.mark.parametrize("dtype", ["i1", "c16"])
def test_reductions(agree, dtype):
    text = """
        a.sum(); a.sum((0, -1), keepdims=True); a.sum(1, 'c8', initial=3, where=a != 1)
        a.T.sum(1); a.sum(3); a.sum((1, -2)); a[:0].sum(0); a[0, :2, :2].prod(-1); a[0, 0, 0].sum(0)
        a.min(); a.max((0, 1)); a[:0].max(0); a[:0].max(1); a.min(1, initial=1, where=a != 0)
        a.any(0); a.all((1, 2)); np.count_nonzero(a, 1); np.ptp(a, 0); a.max(0, out=a[0])
        a.mean(); a.mean(1, keepdims=True); a.var((0, 2), ddof=1); a.std(); a.mean(0, where=a != 0)
        a.argmax(); a.T.argmin(); a.argmin(1, keepdims=True); a[:0].argmax(); a.trace(1, 1, 2)
        a.cumsum(); a.cumsum(1); a[:2].cumprod(0); np.minimum.accumulate(a, -1); np.diff(a, 2, 1)
        np.subtract.reduce(a); np.subtract.reduce(a, (0, 1)); np.logical_xor.reduce(a, None)
        np.bitwise_and.reduce(a, 2); np.average(a, 1, [1, 2, 3, 4]); np.flatnonzero(a)
    """
    agree(cases(text), {"a": sample((3, 4, 5), dtype)})


def test_reductions_with_nan(agree):
    a = sample((4, 5))
    a[1, 2] = a[1, 4] = a[3] = np.nan
    names = ["sum", "prod", "min", "max", "mean", "var", "std", "argmin", "argmax"]
    calls = [f"np.{nan}{name}(a, 1)" for nan in ("", "nan") for name in names]
    agree(calls + cases("np.nanargmin(a, 0); np.nanvar(a, 0, ddof=2); np.nanmax(a)"), {"a": a})


def test_neighbours_and_bins(agree):
    text = """
        np.diff(i, prepend=0, append=[1, 2]); np.diff(v[:1], 2); np.gradient(a, 2, x)
        np.gradient(i, edge_order=2); np.gradient(a, x, axis=1, edge_order=2); np.gradient(v[:1])
        np.trapezoid(a, x); np.trapezoid(i, dx=0.5)
        np.cross(a[:, :3], i[:3]); np.polyval([1, 2, 3], a)
        np.convolve(v, i); np.convolve(i[:4], v, 'same'); np.convolve(v, i[:2], 'valid')
        np.correlate(i[:4], v * 1j, 'same'); np.correlate(v, i[:4], 'same'); np.correlate(i[:2], v)
        np.cov(a); np.cov(v, i, bias=True); np.cov(a * 1j + i, rowvar=False, ddof=0); np.cov(v)
        np.cov(a, fweights=i % 3, aweights=x); np.corrcoef(a); np.average(a, weights=a * a)
        np.average(v, weights=v * 0); np.histogram(a); np.histogram(i, 3, (-2, 4), weights=v)
        np.histogram(a, x, density=True); np.histogram(v * 0, 2); np.histogram(v[:0], 2)
        np.histogram(v, v); np.histogram(v / 0); np.bincount(i % 5); np.bincount(i)
        np.bincount(i % 3, v, 6); np.searchsorted(x, a); np.searchsorted(x, x[2], 'right')
        np.searchsorted(x[:0], v); np.digitize(v, x)
        np.digitize(v, x[::-1], True); np.digitize(x, v)
        np.interp(a, x, v); np.interp(i, x, v * 1j, left=-1, right=2); np.argwhere(a > 0)
    """
    inputs = {"a": sample((4, 7)), "v": sample((7,), "f4", 1), "i": sample((7,), "i2", 2)}
    agree(cases(text), inputs | {"x": np.array([0, 0.5, 1, 2, 2.5, 4, 4.25])})


def test_shapes(agree):
    text = """
        a.T; a.transpose(1, -1, 0)
        a.transpose(0, 1); a.swapaxes(0, 3); np.moveaxis(a, (0, 1), (2, 0))
        a[:1].squeeze(); a.squeeze(0)
        np.expand_dims(m, (0, -1)); np.atleast_3d(v); np.flip(a, (0, 2))
        np.fliplr(m); np.flipud(v); np.fliplr(v); np.rot90(m); np.rot90(a, -1, (2, 0))
        a.diagonal(-1, 2, 0); m.diagonal(9); np.diag(m, 1); np.diag(v, -2); np.fill_diagonal(m, 7)
        np.fill_diagonal(m, v[:2]); np.split(m, 2, 1); np.split(v, 3); np.split(v, [1, -1])
        np.array_split(v, 3); a.ravel(); a.T.ravel(); a.T.ravel('F'); a.T.ravel('K'); v[::2].ravel()
        m.flatten('F'); np.triu(a, 1); np.tril(m, -1); np.triu(v)
        np.concatenate([m, a[0]]); np.concatenate([m.T, m.T], 1); np.concatenate([m, v], None)
        np.concatenate([m, m.T]); np.concatenate([v, v], dtype=bool); np.stack([m, a[0]], -1)
        np.stack([v, v[1:]]); np.hstack([v, 1]); np.vstack([v, m]); np.dstack([m, m])
        np.column_stack([v, m.T]); np.append(m, 2); np.roll(a, 1); np.roll(a, (-1, 7), (1, 2))
        np.roll(m.T, v[0], 0); np.roll(v[:0], 1)
        np.repeat(m, 2); a.repeat(2, 1); m.repeat(v % 3, 1)
        v.repeat(v); np.tile(m, 2); np.tile(v, (2, 1, 3)); np.take(a, v % 3 - 1, 1); np.take(m, 12)
        m.take(v * 3, mode='wrap')
        v.take(v, mode='clip'); np.take_along_axis(m, m.argmax(1)[:, None], 1)
        np.unravel_index(m.argmax(), m.shape); np.pad(m, 1); np.pad(m.T, ((1, 0), (0, 2)), 'edge')
        np.pad(m, (1, 2), constant_values=((5, 6), (7, 8))); np.pad(v, -1); np.pad(v[:0], 1, 'wrap')
        np.pad(m, 2, 'linear_ramp', end_values=(1, 9))
        np.pad(m, 1, 'maximum'); np.pad(v, 1, 'mean')
    """
    modes = ("wrap", "reflect", "symmetric")
    calls = cases(text) + [f"np.pad(m, (2, 9), {mode!r})" for mode in modes]
    agree(calls, {"a": sample((2, 3, 4)), "m": sample((3, 4), "f4"), "v": sample((4,), "i2")})
