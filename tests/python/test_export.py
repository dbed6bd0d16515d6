"""The target `c`, and what all targets share."""

import ctypes
import re
from dataclasses import dataclass

import numpy as np
import pytest
from exports import (
    BAD_ARGUMENT,
    FAILED,
    NO_MEMORY,
    Acoustic,
    assert_close,
    by_cmake,
    compiled,
    descriptor,
    in_c,
    needs,
)

import outboard as ob
from outboard import pde

WEIGHTS = np.array([[1.0, -2.0, np.inf], [0.5, 0.25, 3.0]]).T
SHIFT = 0.5


@ob.jit
def scale(a, factor):
    a *= factor


def small():
    return scale.program(np.ones(4), 2.0)


def test_arrays_of_any_layout_and_size(tmp_path):
    @ob.jit
    def blend(a, b, out):
        out[...] = a + 2 * b[::-1] + WEIGHTS[1, 1] + SHIFT
        return out.sum(axis=0)

    random = np.random.default_rng(0)
    example = np.ones((6, 10))[:, ::2], np.ones((6, 5))[::-1], np.ones((5, 6)).T
    f = compiled(blend.program(*example).optimize(), tmp_path)
    layouts = [lambda x: x[:, :7].copy(), lambda x: x[::-1, ::2], lambda x: x.T.copy().T[:, 7:]]
    for rows in 9, 1, 0:
        for turn in range(3):
            a, b, out = (layouts[(turn + i) % 3](random.random((rows, 14))) for i in range(3))
            sums = np.zeros(14)
            result = descriptor(sums.ctypes.data, (7,), (16,))
            assert f(a, b, out, ctypes.pointer(result)) == 0, f.message()
            np.testing.assert_allclose(out, a + 2 * b[::-1] + 0.75)
            np.testing.assert_allclose(sums[::2], out.sum(axis=0))
            assert not sums[1::2].any()

    a, out = np.ones((3, 4)), np.zeros((3, 4))
    result = ctypes.pointer(descriptor(None, (0,), (0,)))
    for arguments, words in [
        ((a, a[:2], out, result), "it needs .*_n0"),
        ((descriptor(a.ctypes.data, (3, 4), (4, 1)), a, out, result), "a has a stride of 4 bytes"),
        ((a, a, descriptor(out.ctypes.data, (3, 4), (0, 8)), result), "out has a stride of 0"),
        ((a, a, out, ctypes.pointer(descriptor(a.ctypes.data, (4,), (0,)))), "result .* overlaps"),
        ((a, out, out, result), "out is written, and overlaps b"),
        ((a, descriptor(None, (3, 4), (0, 0)), out, result), "b is not associated"),
        ((a, descriptor(a.ctypes.data, (3, -4), (0, 0)), out, result), "impossible size"),
        ((a, a, out, None), "null"),
    ]:
        assert f(*arguments) == BAD_ARGUMENT
        with pytest.raises(ValueError, match=words):
            raise ValueError(f.message())
        assert not out.any()
    assert f(a, descriptor(a.ctypes.data, (3, 4), (0, 0)), out, result) == 0
    assert f.message() == "" and list(result[0].member1) == [4]
    assert ctypes.cast(result[0].member0, ctypes.POINTER(ctypes.c_double))[:4] == [11.25] * 4
    ctypes.CDLL(None).free(ctypes.c_void_p(result[0].member0))
    header = (tmp_path / "out/f.h").read_text()
    assert "SHIFT = " in header and "WEIGHTS, an array" in header
    assert header.count("a_n0 == b_n0") == 1 and "- b_n0 == 0" not in header


@dataclass
class Options:
    mode: int
    negate: bool


def test_specialised_variants_and_the_general_path_come_along(tmp_path):
    @ob.jit(specialize={"mode": (1, 2), "negate": (False,)})
    def gather(values, table, weights, out, options):
        for k in range(len(out)):
            for i in range(out.shape[1]):
                term = weights[i] * values[k, table[i]] * options.mode
                out[k, i] = -term if options.negate else term

    random = np.random.default_rng(0)
    values, table = random.random((64, 50)), random.integers(0, 50, 1100, np.int32)
    uniform, out = np.full(1100, 0.5), np.zeros((64, 1100))
    f = compiled(
        gather.program(values, table, uniform, out, Options(1, False)).optimize(), tmp_path
    )
    source = (tmp_path / "out/f_kernel.c").read_text()
    assert "weights_value" in source and "ob_min_i64" in source
    for weights, indices, options in [
        (uniform, table, Options(1, False)),
        (3 * uniform, table, Options(2, False)),
        (uniform, table, Options(3, True)),
        (random.random(1100), table, Options(1, False)),
        (uniform, table - 50, Options(1, False)),
    ]:
        assert f(values, indices, weights, out, options) == 0, f.message()
        sign = -1 if options.negate else 1
        np.testing.assert_allclose(out, sign * weights * values[:, indices] * options.mode)
    table[700] = 50
    assert f(values, table, uniform, out, Options(1, False)) == FAILED
    assert "index 50" in f.message()


def test_returns_exceptions_and_callbacks(tmp_path):
    report = ob.host(lambda i, x: (True, 0), returns=(bool, int))

    @ob.jit
    def search(a, limit, spare):
        if limit < 0:
            raise ValueError(f"the limit is {limit}")
        for i in range(len(a)):
            if a[i] > limit:
                keep, count = report(i, a[i])
                return i + count, keep, a[i]
        return -1, False, np.ones(spare).cumsum()[-1] if spare > 0 else limit

    f = compiled(search.program(np.ones(3), 1.0, 1), tmp_path)
    pointers = ctypes.POINTER(ctypes.c_bool), ctypes.POINTER(ctypes.c_int64)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_double, *pointers)
    def callback(i, x, keep, count):
        keep[0], count[0] = True, 100 * i
        return x > 5

    a, results = np.array([1.0, 3.0, 9.0]), [np.zeros((), kind) for kind in (int, bool, float)]
    assert f(a, 2.0, 0, callback, *results) == 0 and results == [101, True, 3.0]
    assert f(a, 9.5, 0, callback, *results) == 0 and results == [-1, False, 9.5]
    assert f(a, 4.0, 0, callback, *results) == FAILED and "stopped the run" in f.message()
    assert f(a, -1.0, 0, callback, *results) == FAILED
    assert "ValueError: the limit is ..." in f.message()
    assert f(a, 9.5, 2**50, callback, *results) == NO_MEMORY


@needs("cmake", "ninja", "clang-19")
def test_products_and_sorting_with_clang(tmp_path):
    @ob.jit
    def mix(a, b, z, out, order):
        out[...] = np.sort(a @ b[:, ::2], axis=1) + (z @ z.T).imag[0, 1]
        order[...] = np.argsort(a[0].astype(np.int16), kind="stable")

    random = np.random.default_rng(0)
    a, b = random.uniform(-9, 9, (70, 60)), random.random((60, 100))
    z, out, order = a[:, :50] + 1j * a[:, 10:], np.zeros((70, 50)), np.zeros(60, int)
    program = mix.program(a, b, z, out, order).optimize()
    f = by_cmake(program, tmp_path, "c", "-DCMAKE_C_COMPILER=clang-19")
    assert "dgemm_" in (tmp_path / "out/f_support.h").read_text()
    assert f(a, b, z, out, order) == 0, f.message()
    expected = np.zeros_like(out), np.zeros_like(order)
    mix.__wrapped__(a, b, z, *expected)
    assert_close((out, order), expected)


def results_of(f, arguments, expected):
    results = [np.zeros_like(each) for each in expected]
    given = [ctypes.pointer(in_c(each)) if each.ndim else each for each in results]
    assert f(*arguments, *given) == 0, f.message()
    return results


@needs("cmake", "ninja")
def test_factorisations_and_transforms(tmp_path):
    def analyse(a, z, narrow):
        linalg, fft = np.linalg, np.fft
        return (
            *(linalg.solve(a, z.real), linalg.inv(z.T), linalg.cholesky(a)),
            *(linalg.det(a[:, ::-1]), linalg.det(z), linalg.norm(z[1:], 2), linalg.norm(a[0], -2)),
            *(fft.rfft(a, 7), fft.irfft(z, 40, axis=0, norm="ortho"), fft.ifft2(z)),
            fft.fft(narrow),
        )

    def arguments(size):
        random = np.random.default_rng(size)
        a, z = random.random((2, size, size)), random.random((size, 2 * size)).view(complex)
        return a @ a.swapaxes(1, 2) / size + np.eye(size), z + 3 * np.eye(size), np.float32(a[0, 0])

    f = by_cmake(ob.jit(analyse).program(*arguments(9)), tmp_path, "c")
    for size in 3, 130, 3:
        *wide, narrow = analyse(*arguments(size))
        *ours, last = results_of(f, arguments(size), [*wide, narrow])
        for got, expected in zip(ours, wide, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-11)
        np.testing.assert_allclose(last, narrow, atol=1e-4)
    f.library.f_release()
    a, z, narrow = arguments(3)
    for matrices, words in (0 * a, "ingular"), (-a, "positive definite"):
        with pytest.raises(AssertionError, match=words):
            results_of(f, (matrices, z, narrow), analyse(a, z, narrow))


def test_an_operator_from_a_large_grid_serves_others(tmp_path):
    f = compiled(Acoustic((520, 520), 4, 2).operator.program().optimize(), tmp_path)
    assert len(list((tmp_path / "out").glob("f_kernel?.c"))) == 3
    for shape, last in ((520, 520), 14), ((150, 131), 70), ((5, 6), 3):
        waves = Acoustic(shape, 80, 4)
        arrays = waves.arrays()
        arrays[-1] = np.pad(arrays[-1], 2, constant_values=np.nan)[2:-2, 2:-2, 2:-2]
        assert f(*arrays, *waves.geometry, 0, last, 1.5) == 0, f.message()
        assert_close(arrays, waves.in_process(last))

    assert f(*arrays, *waves.geometry, 0, 80, 1.5) == BAD_ARGUMENT and "level" in f.message()
    assert f(arrays[0][1:], *arrays[1:], *waves.geometry, 0, 1, 1.5) == BAD_ARGUMENT
    assert f(arrays[0], arrays[1][:, 1:], *arrays[2:], *waves.geometry, 0, 1, 1.5) == BAD_ARGUMENT
    tiny = Acoustic((3, 9), 4, 2)
    assert f(*tiny.arrays(), *waves.geometry, 0, 1, 1.5) == BAD_ARGUMENT and "n_x" in f.message()
    arrays[2][3, 1] = 1e4
    assert f(*arrays, *waves.geometry, 0, 1, 1.5) == FAILED
    assert 'point 3 of sparse function "rec" lies outside' in f.message()


def test_a_step_in_place_tests_indices_only_at_the_edges(tmp_path):
    def mixed(shape):
        grid = pde.Grid(shape=shape, extent=[n - 1.0 for n in shape], dtype=np.float64)
        u = pde.TimeFunction(name="u", grid=grid, space_order=4)
        u.data[:] = np.random.default_rng(0).random(u.data.shape)
        return u, pde.Operator([pde.Eq(u.forward, u + 0.1 * (u.laplace + u.dx.dz))])

    f = compiled(mixed((20, 20, 20))[1].program().optimize(), tmp_path)
    for shape in (9, 9, 9), (10, 11, 30):
        u, operator = mixed(shape)
        given = np.array(u.data)
        assert f(given, 1.0, 1.0, 1.0, 0, 0) == 0, f.message()
        operator.apply(time_M=0)
        assert_close([given], [u.data])

    source = max((tmp_path / "out").glob("f_kernel?.c")).read_text()
    assert "__builtin_prefetch" in source and "--fuel" not in source
    assert max(len(line) for line in source.splitlines() if line.startswith("    ")) <= 120


def test_sizes_that_a_proof_needs_are_guarded(tmp_path):
    grid = pde.Grid(shape=(12, 12), periodic=(True, False), dtype=np.float64)
    x, y = grid.dimensions
    a, b = (pde.Function(name=name, grid=grid) for name in "ab")
    c = pde.Constant(name="c", value=1.0)
    f = compiled(pde.Operator([pde.Eq(a, c * b[y, x] + b[x + 1, y - 1])]).program(), tmp_path)
    out, given = np.zeros((12, 12)), np.random.default_rng(0).random((12, 12))
    assert f(out, given, 2.0) == 0, f.message()
    np.testing.assert_allclose(
        out, 2 * given.T + np.pad(np.roll(given, -1, 0), (0, 1))[:-1, range(-1, 11)]
    )
    assert f(np.zeros((12, 40)), np.zeros((12, 40)), 2.0) == BAD_ARGUMENT


def test_a_table_bounds_the_grid_but_a_sweep_in_place_does_not(tmp_path):
    grid = pde.Grid(shape=(6, 6), dtype=np.float64)
    x, y = grid.dimensions
    a = pde.Function(name="a", grid=grid)
    table = pde.Function(name="t", dimensions=(pde.Dimension("i"),), shape=(3000,), dtype=float)
    f = compiled(pde.Operator(pde.Eq(a, a[x - 1, y] + a[x, y - 1] + table[x])).program(), tmp_path)
    out = np.zeros((2, 3))
    assert f(out, np.arange(1.0, 3001)) == 0, f.message()
    assert out.tolist() == [[1, 2, 3], [3, 7, 12]]
    assert f(np.zeros((3001, 3)), np.ones(3000)) == BAD_ARGUMENT and "n_x" in f.message()


@pytest.mark.parametrize(("target", "example"), [("c", 1), ("openacc", 0)])
def test_each_sparse_function_has_any_number_of_points(tmp_path, target, example):
    f = compiled(Acoustic((9, 9), 4, example).operator.program().optimize(), tmp_path, target)
    for receivers, last in (3, 2), (0, 2), (0, 14):
        waves = Acoustic((9, 11), 15, receivers)
        arrays = waves.arrays()
        assert f(*arrays, *waves.geometry, 0, last, 1.5) == 0, f.message()
        assert_close(arrays, waves.in_process(last))


def test_host_functions_of_one_name_stay_apart(tmp_path):
    less, more = (ob.host(lambda x, by=by: x + by, returns=float) for by in (-1, 1))
    f = compiled(ob.jit(lambda x: less(x) * more(x) + less(2 * x)).program(1.0), tmp_path)
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_double, ctypes.POINTER(ctypes.c_double))
    both = [kind(lambda x, out, by=by: out.__setitem__(0, x + by) or 0) for by in (-1, 1)]
    result = np.zeros(())
    assert f(5.0, *both, result) == 0 and result == 4 * 6 + 9


def test_the_header_names_returned_fields_and_an_object_given_twice(tmp_path):
    options, points = Options(1, True), np.zeros(2, [("k", "i4"), ("x", "f8")])
    program = ob.jit(lambda p, a, b: (p.copy(), a.mode + b.mode)).program(points, options, options)
    program.export(tmp_path, name="f")
    header = (tmp_path / "f.h").read_text()
    assert re.findall(r"\*(result\w*)", header) == ["result_0_k", "result_0_x", "result_1"]
    assert "b is a" in header


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    log, a = ob.host(print), np.ones((3, 3))
    usual = Options(1, True)

    def rebind(options):
        options.mode += 1

    def write_global(x):
        WEIGHTS[0, 0] = x

    def add(x, y):
        x += y

    for function, arguments, words in [
        (lambda x: log(x), [a], '"print" is given an array'),
        (lambda x: log("x", x), [1.0], "print a constant"),
        (lambda x: None if x[0, 0] > 0 else 2 * x, [a], "returns differ"),
        (rebind, [Options(1, True)], "rebinds options.mode"),
        (lambda given: given.mode - usual.mode, [usual], "usual is given"),
        (write_global, [1.0], 'writes "WEIGHTS"'),
        (add, [a[1:], a[:-1]], "share their memory"),
        (add, [a, np.broadcast_to(1.0, (3, 3))], 'elements of "y" share'),
    ]:
        program = ob.jit(function).program(*arguments)
        with pytest.raises(ob.Error, match=words):
            program.export(tmp_path / "out", name="f")
    with pytest.raises(ob.Error, match='no target "fpga"'):
        small().export(tmp_path / "out", name="f", target="fpga")
    assert not list(tmp_path.iterdir())


def test_bad_names_are_refused_before_anything_is_written(tmp_path):
    names = ["", "2d", "_f", "a-b", "a b", "../f", "f\0", "é", "x" * 41, "int", "class", "NULL"]
    names += ["Subroutine", "SIZE", "main", "free", "sin", "install", "m", "ob_run", "int64_t"]
    names += ["math", "features"]
    for name in names:
        with pytest.raises(ob.Error, match="the name cannot be"):
            small().export(tmp_path / "out", name=name)
    assert not list(tmp_path.iterdir())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_only_an_earlier_export_is_replaced(tmp_path):
    folder = tmp_path / "deep/out"
    small().export(folder, name="first", target="opencl")
    small().export(folder, name="second")
    small().export(tmp_path / "fresh", name="second")
    before = contents(folder)
    assert before == contents(tmp_path / "fresh")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(ob.Error, match='holds "notes.txt"'):
        small().export(folder, name="third")
    with pytest.raises(ob.Error, match="not a folder"):
        small().export(folder / "notes.txt", name="third")
    assert contents(folder) == before | {"notes.txt": b"mine"}


def test_the_first_version_of_the_list_of_files(tmp_path):
    (tmp_path / "kept").write_text("")
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "old.c").write_text("")
    (folder / "EXPORTED.txt").write_text("outboard export 2\nold.c\n")
    with pytest.raises(ob.Error, match="no part of an earlier export"):
        small().export(folder, name="f")
    (folder / "EXPORTED.txt").write_text("outboard export 1\n../kept\nold.c\n")
    small().export(folder, name="f")
    assert not (folder / "old.c").exists() and (tmp_path / "kept").exists()
