"""Programs as StableHLO, which XLA's CPU back end runs through `outboard.jax`."""

import dataclasses
import json
import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import test_reference as reference

import outboard as ob
from outboard import pde

os.environ["JAX_PLATFORMS"] = "cpu"
jax = pytest.importorskip("jax", reason="JAX is not installed: see docs/stablehlo.md")

from outboard.jax import function  # noqa: E402

ROOT = Path(__file__).parents[2]
kernels = runpy.run_path(str(ROOT / "bench/arrays/numpy_kernels.py"))
problems = runpy.run_path(str(ROOT / "bench/arrays/problems.py"))


@pytest.fixture(autouse=True)
def with_64_bits():
    with jax.enable_x64(True):
        yield


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def copies(arguments):
    return [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]


def assert_like_numpy(f, *arguments, rtol=1e-12):
    found, expected = function(f)(*arguments), f(*copies(arguments))
    assert isinstance(found, tuple) == isinstance(expected, tuple)
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, np.asarray(b), rtol=rtol, atol=rtol * 1e-2, strict=True)


class Exported:
    """Runs a folder as its description says, with nothing of Outboard's."""

    def __init__(self, program, folder):
        program.export(folder, name="kernel", target="stablehlo")
        self.source = (folder / "kernel.mlir").read_text()
        self.described = json.loads((folder / "kernel.json").read_text())

    def __call__(self, **named):
        def zeros(*lists):
            return [np.zeros(p["shape"], p["dtype"]) for key in lists for p in self.described[key]]

        blank = jax.jit(lambda *_: [*zeros("results", "updates"), np.int32(0)], keep_unused=True)
        artifact = jax.extend.mlir.serialize_portable_artifact(self.source, "1.5.0")
        run = dataclasses.replace(
            jax.export.export(blank)(*zeros("inputs")), mlir_module_serialized=artifact
        )
        given = [np.asarray(named[p["name"]], p["dtype"]) for p in self.described["inputs"]]
        *outputs, status = map(np.asarray, run.call(*given))
        count = len(self.described["results"])
        names = [port["name"] for port in self.described["updates"]]
        return outputs[:count], dict(zip(names, outputs[count:], strict=True)), int(status)


@pytest.mark.parametrize("name", problems["PROBLEMS"])
def test_kernel_agrees_with_numpy(name, tmp_path):
    problem, kernel = problems["PROBLEMS"][name], kernels[name]
    arguments = problem.arguments(problem.tiny)
    named = dict(zip(kernel.__code__.co_varnames, arguments, strict=False))
    results, updates, status = Exported(ob.jit(kernel).program(*arguments), tmp_path)(**named)
    found = problems["outputs"](tuple((named | updates).values()), tuple(results))
    fresh = problem.arguments(problem.tiny)
    assert status == 0
    assert not problems["disagreement"](found, problems["outputs"](fresh, kernel(*fresh)))


class CaseInJax(reference.Case):
    def run(self, equations):
        operator = pde.Operator(equations)
        fields = [f for f in self.made if f.name in ("u", "rec")]
        run = function(
            operator, inputs=fields, outputs=fields, time_m=0, time_M=self.nt - 1, dt=self["dt"]
        )
        results = jax.jit(run)(*(np.array(field.data) for field in fields))
        assert not any(
            np.array_equal(f.data, r) for f, r in zip(fields, jax.tree.leaves(results), strict=True)
        )
        for field, values in zip(fields, jax.tree.leaves(results), strict=True):
            field.data[:] = np.asarray(values)

    made = ()

    def unknown(self, *arguments, **options):
        self.made += (super().unknown(*arguments, **options),)
        return self.made[-1]

    def points(self, *arguments):
        self.made += (super().points(*arguments),)
        return self.made[-1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["acoustic2d", "acoustic3d", "heat2d"])
def test_reference(name, dtype):
    test = getattr(reference, f"test_{name[:-2]}")
    with jax.enable_x64(dtype == np.float64):
        test(lambda case: CaseInJax(case, dtype), *([] if name == "heat2d" else [name]))


def wave(periodic=False, **points):
    grid = pde.Grid(shape=(12, 10), extent=(11, 9), dtype=np.float64, periodic=periodic)
    u = pde.TimeFunction(name="u", grid=grid, time_order=2, space_order=4)
    c = pde.Constant(name="c", value=0.2, dtype=np.float64)
    src = pde.SparseTimeFunction(name="src", grid=grid, npoint=3, nt=6, **points)
    rec = pde.SparseTimeFunction(name="rec", grid=grid, npoint=2, nt=6, **points)
    src.coordinates.data[:] = [(4.5, 4.2), (4.6, 4.1), (0, 9)]
    rec.coordinates.data[:] = [(5.5, 3.3), (0.4, 8.5)]
    src.data[:] = random(6, 3)
    step = pde.Eq(u.forward, 2 * u - u.backward + c * u.laplace)
    return pde.Operator([step, *src.inject(u.forward, src), *rec.interpolate(u)]), u, c, src, rec


@pytest.mark.parametrize("options", [{"periodic": True}, {"interpolation": "sinc"}])
def test_an_operator_agrees_with_apply_and_changes_no_field(options):
    op, u, c, src, rec = wave(**options)
    run = function(op.program(), inputs=[c, src.coordinates], outputs=[rec, u])
    places = np.array(src.coordinates.data) * 0.9
    traces, levels = run(0.1, places)
    assert not u.data.any() and not rec.data.any()
    src.coordinates.data[:] = places
    op.apply(c=0.1)
    assert np.abs(rec.data).max() > 0.01
    np.testing.assert_allclose(traces, rec.data, atol=1e-13)
    np.testing.assert_allclose(levels, u.data, atol=1e-13)
    with pytest.raises(ValueError, match="src.* outside the grid"):
        run(0.1, places + 20)


def test_points_that_replace_others_bring_their_coordinates():
    op, u, c, src, _ = wave()
    shot = pde.SparseTimeFunction(name="shot", grid=u.grid, npoint=3, nt=6)
    shot.coordinates.data[:], shot.data[:] = src.coordinates.data * 0.5, src.data
    levels = function(op, inputs=[c], outputs=[u], src=shot)(0.2)
    op.apply(src=shot)
    assert u.data.any()
    np.testing.assert_allclose(levels, u.data, atol=1e-13)


def test_an_exported_operator_takes_its_steps_at_run_time(tmp_path):
    op, u, _, src, rec = wave()
    run = Exported(op.program(), tmp_path)
    named = {f.name: np.array(f.data) for f in (u, src, rec, src.coordinates, rec.coordinates)}
    _, updates, status = run(**named, c=0.2, time_m=1, time_M=3)
    op.apply(time_m=1, time_M=3)
    assert status == 0 and u.data.any()
    np.testing.assert_allclose(updates["u"], u.data, atol=1e-13)
    status = run(**named, c=0.2, time_m=1, time_M=2**40)[2]
    assert "levels of sparse function" in run.described["failures"][status - 1]["message"]


def explicit_nest(a, b):
    out, total = np.zeros((len(a), b.shape[1])), 0.0
    for i in range(len(a)):
        for j in range(i, b.shape[1]):
            s = 0.0
            for k in range(len(b)):
                if a[i, k] > -0.5:
                    s += a[i, k] * b[k, j]
            out[i, j] = s
            total += s
    return out, total


def test_independent_loops_become_whole_array_operations():
    assert_like_numpy(explicit_nest, random(5, 4), random(4, 7))
    source = ob.jit(explicit_nest).program(random(5, 4), random(4, 7)).source("stablehlo")
    assert not re.search(r"stablehlo\.(while|if)", source)


def test_a_stencil_is_made_of_slices():
    grid = pde.Grid(shape=(9, 8))
    u = pde.TimeFunction(name="u", grid=grid, space_order=4)
    source = pde.Operator([pde.Eq(u.forward, u.laplace)]).program().source("stablehlo")
    assert source.count("stablehlo.while") == 1
    assert not re.search(r"stablehlo\.(gather|scatter)", source)


def compact(x):
    kept, count = np.zeros(len(x)), 0
    for i in range(len(x)):
        if x[i] > 0:
            kept[count] = x[i]
            count += 1
    return kept, count


def test_a_branch_that_writes_little_of_an_array_is_a_mask():
    assert_like_numpy(compact, random(40))
    assert "stablehlo.if" not in ob.jit(compact).program(random(40)).source("stablehlo")
    costly = ob.jit(lambda x: np.sin(x) if x[0] > 0 else np.cos(x))
    assert "stablehlo.if" in costly.program(random(40)).source("stablehlo")


def test_a_division_is_no_product_with_a_reciprocal():
    assert_like_numpy(lambda x: (np.floor(x / 49), np.floor(x / x[1])), np.arange(0.0, 500, 49))


def collatz(starts):
    counts = np.zeros_like(starts)
    for i in range(len(starts)):
        n = starts[i]
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            counts[i] += 1
    return counts


def ragged(x, counts):
    out = np.zeros(len(counts))
    for i in range(len(counts)):
        for k in range(counts[i]):
            out[i] = out[i] / 2 + x[k]
    return out


def scatters(x, places):
    last, sums, odd = np.zeros(6), np.zeros(6), x.copy()
    last[places] = x
    np.add.at(sums, places, x)
    odd[::-2] = x[:4]
    return last, sums, odd, x[places], np.roll(x, 3), np.cumsum(x)


def early_return(x, limit):
    for i in range(len(x)):
        if x[i] > limit:
            return x * i, i
    return x, -1


def library(a, z):
    spectrum = np.fft.rfft(a, 8, axis=0, norm="ortho")
    waves = spectrum, np.fft.irfft(spectrum, 7, axis=0), np.fft.ifft(z, 5, norm="forward")
    factors = (
        np.linalg.cholesky(a @ a.T + np.eye(5)),
        np.linalg.cholesky(z @ z.conj().T + np.eye(3)),
    )
    holed = np.where(a > 0.6, np.nan, np.round(a))
    return *waves, *factors, np.sort(holed, axis=0), np.argsort(holed, kind="stable")


def views(a):
    return (
        a.T,
        a[::-1, 1::2],
        a.reshape(2, -1),
        a[1],
        a[:0],
        a.sum(),
        np.argmax(a),
        2.5,
        1j * a[0, 0],
    )


TABLE, FLAGS = random(4, 3), random(3) > 0


@pytest.mark.parametrize(
    ("f", "arguments"),
    [
        (collatz, [np.arange(1, 12)]),
        (ragged, [random(6), np.array([2, 0, 6, 3])]),
        (scatters, [random(7), np.array([1, 4, 1, -1, 4, 1, 0])]),
        (early_return, [np.arange(5.0), 2.5]),
        (early_return, [np.arange(5.0), 9.5]),
        (library, [random(5, 6), random(3, 4) + 1j * random(3, 4, seed=1)]),
        (views, [random(4, 5)]),
        (lambda x, k: np.where(FLAGS, TABLE.T[:, k], x * (1 + 2j)), [random(3), -1]),
    ],
)
def test_function_agrees_with_numpy(f, arguments):
    assert_like_numpy(f, *arguments)


def real_functions(x, y):
    return (
        np.trunc(x), np.rint(x), np.sign(x), np.copysign(y, x), np.exp2(x), np.log2(x), np.log10(x),
        np.arctan(x), np.arcsin(x), np.arccos(x), np.sinh(x), np.cosh(x), np.arcsinh(x),
        np.arccosh(x), np.arctanh(x), np.hypot(x, y), np.fmod(x, y), np.cbrt(x), np.tan(y),
        np.expm1(x), np.log1p(x), np.minimum(x, y), x.astype(bool), np.floor(np.log10(x)),
    )  # fmt: skip


def integer_functions(a, b):
    return (
        a // b,
        a % b,
        np.fmod(a, b),
        a << b,
        a >> b,
        a ** (b & 70),
        abs(a),
        -a,
        ~a ^ b,
        np.sign(a),
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_operators_agree_with_numpy_at_their_edges():
    sizes = [0, 1e-20, 0.3, 0.5, 1, 1.5, 2.5, 25, 710, 1000, 1e200, np.inf]
    x = np.array([*sizes, *np.negative(sizes), np.nan])
    assert_like_numpy(real_functions, x, np.roll(x, 3).clip(-30, 30), rtol=1e-13)
    for dtype in (np.int8, np.uint8):
        some = np.array([0, 1, 3, 7, 8, 100, -128, -7, -1]).astype(dtype)
        assert_like_numpy(integer_functions, some[:, None], some)


def test_an_export_does_not_depend_on_the_layout_of_its_example(tmp_path):
    def update(a, b, n):
        a[1:] += b[:-1] * np.ones((n, 1, 1)).sum(axis=0)
        return a[2], n, 0.5

    a, b = random(8, 4).T[::-1, ::2], random(4, 4)[:, ::-1]
    run = Exported(ob.jit(update).program(a, b, 3), tmp_path)
    (row, *numbers), updates, status = run(a=a, b=b)
    assert status == 0 and run.described["built_in"] == {"n": 3}
    np.testing.assert_allclose(row, update(a, b, 3)[0])
    assert numbers == [3, 0.5]
    np.testing.assert_allclose(updates["a"], a)


def smooth(u, steps):
    for _ in range(steps):
        u[1:-1] = (u[:-2] + u[2:]) / 2
    return u


def test_the_description_is_the_stored_sample(tmp_path):
    described = Exported(
        ob.jit(lambda x, at, k: smooth(x, k)[at]).program(np.ones(5), np.ones(2, "i4"), 2), tmp_path
    ).described
    for failure in described["failures"]:
        failure["message"] = failure["message"].partition(": ")[2]
    assert described == json.loads((ROOT / "tests/data/stablehlo-v1.json").read_text())


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Model:
    u: np.ndarray
    rates: dict


def test_it_composes_with_jit_vmap_and_pytrees():
    def decay(model, *, steps):
        return smooth(model.u, steps) * model.rates["a"]

    u = random(3, 7).astype(np.float32)
    expected = np.stack([smooth(row.copy(), 4) * 0.5 for row in u])
    run = function(ob.jit(decay).program(Model(u[0], {"a": 1.0}), steps=1))
    with jax.enable_x64(False):
        batch = jax.jit(jax.vmap(lambda row, n: run(Model(row, {"a": 0.5}), steps=n), (0, None)))
        np.testing.assert_allclose(batch(u, 4), expected, rtol=1e-6, strict=True)
    np.testing.assert_array_equal(u, random(3, 7).astype(np.float32))
    with pytest.raises(NotImplementedError, match="cannot differentiate"):
        jax.grad(lambda row: run(Model(row, {"a": 0.5}), steps=1).sum())(u[0])


def doubled(x, k):
    for _ in range(k):
        x = x * 2
    return x[k], x[: k + 1].sum(), np.roll(x, k)


def test_a_traced_number_may_be_unlike_any_example():
    run, x = jax.jit(function(doubled)), random(5)
    for k in (-2, 0, 4):
        for found, expected in zip(run(x, k), doubled(x, k), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-12, strict=True)
    with pytest.raises(ZeroDivisionError):
        function(lambda a: 1 / a)(0.0)
    window = jax.jit(function(lambda x, k: x[k : k + 2]))
    np.testing.assert_array_equal(window(x, 3), x[3:])
    with pytest.raises(Exception, match=r"test_stablehlo.py:\d+: the call is unlike .* 0 <= k"):
        window(x, -3).block_until_ready()


class Loose:
    def __init__(self, rate):
        self.rate = rate


@dataclasses.dataclass(frozen=True)
class Frozen:
    rate: float


def test_an_argument_that_could_change_unseen_is_refused():
    run = function(lambda settings: settings.rate * 2)
    assert [run(Frozen(rate)) for rate in (1.5, 2.5)] == [3, 5]
    for rate in (1.5, True):
        with pytest.raises(TypeError, match="cannot see when 'settings.rate' changes"):
            run(Loose(rate))


def checked(x, places):
    if x[0] > 1:
        raise ValueError("too large")
    return np.linalg.cholesky(np.diag(x[places]))


def test_checks_are_kept():
    run, x = function(checked), np.array([0.5, 4, -1])
    np.testing.assert_allclose(jax.jit(run)(x, np.array([1, -3])), np.diag([2, 0.5**0.5]))
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 3"):
        run(x, np.array([1, 3]))
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        run(x, np.array([1, 2]))
    with pytest.raises(ob.Error, match=r"test_stablehlo.py:\d+: .*ValueError: too large"):
        run(x + 1, np.array([1, 0]))
    with pytest.raises(Exception, match="out of bounds"):
        jax.jit(run)(x, np.array([1, 3])).block_until_ready()


@ob.host
def shown(x):
    print(x)


def with_callback(x):
    shown(x)


def stores_to_global(x):
    TABLE[0, 0] = x[0, 0]


def rebinds_global(x):
    global FLAGS
    FLAGS = x > 0


def overlapping(x, y):
    x += y[0, 0]


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: x[x > 0], "depends on data"),
        (lambda x: np.linalg.solve(x, x), "the library routine solve"),
        (lambda x: np.nextafter(x, 0), "the function nextafter"),
        (lambda x: x if x[0, 0] > 0 else x[1:], "depends on data"),
        (with_callback, "the host function shown"),
        (rebinds_global, "it rebinds .*FLAGS"),
        (stores_to_global, 'a store to "TABLE"'),
        (overlapping, "overlaps itself or another"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(f, cause, tmp_path):
    x = random(3, 3)
    program = ob.jit(f).program(*[x, x[1:]][: f.__code__.co_argcount])
    with pytest.raises(NotImplementedError, match=f"StableHLO cannot express .*{cause}"):
        program.export(tmp_path / "out", name="kernel", target="stablehlo")
    assert not (tmp_path / "out").exists()


def test_bad_calls_are_explained():
    op, u, c, _, rec = wave()
    with pytest.raises(NotImplementedError, match=r"^test_stablehlo.py:\d+: 'n' decides a shape"):
        jax.jit(function(lambda n: np.ones(n)))(3)
    with pytest.raises(TypeError, match="must return an array"):
        function(overlapping)(random(2, 2), random(2, 2))
    with pytest.raises(TypeError, match="float16"):
        function(smooth)(np.ones(3, np.float16), 1)
    with pytest.raises(ValueError, match=r"has the shape \(2,\), and must have \(\)"):
        function(op, inputs=[c], outputs=[u])(np.ones(2))
    with pytest.raises(IndexError, match="needs level 9"):
        function(op, inputs=[c], outputs=[rec], time_M=9)
    with jax.enable_x64(False), pytest.raises(NotImplementedError, match="jax_enable_x64"):
        function(op, inputs=[c], outputs=[u])
