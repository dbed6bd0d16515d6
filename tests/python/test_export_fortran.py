"""Fortran programs that call exports."""

import re

import numpy as np
from exports import ROOT, Acoustic, assert_close, build, needs, run
from numpy.lib.recfunctions import repack_fields

import outboard as ob

pytestmark = needs("gfortran", "cmake", "ninja")


def test_a_model_gets_the_results_of_the_dycore_step_and_of_an_operator(tmp_path):
    import dycore

    example, flags = dycore.make_mesh(4, 6), dycore.Flags()
    program = ob.jit(dycore.advance).program(example, dycore.make_state(example), 1.0, flags)
    program.optimize().export(tmp_path / "advance", name="advance")
    waves = Acoustic((30, 40), 10, 3).operator.program().optimize()
    waves.export(tmp_path / "acoustic", name="acoustic")
    # Both run on other sizes than their examples'.
    mesh, waves = dycore.make_mesh(5, 7), Acoustic((23, 37), 40, 5)
    state = dycore.make_state(mesh)
    parts = [np.array([*state.u.shape, len(mesh.cells.edges), len(mesh.vertices.edges)])]
    for owner in *vars(mesh).values(), state:
        parts += map(repack_fields, vars(owner).values())
    parts += [np.array([23, 37, 40, 5]), *waves.arrays()]
    (tmp_path / "input").write_bytes(b"".join(part.tobytes() for part in parts))

    options = f"-DEXPORTS={tmp_path}", "-DCMAKE_Fortran_FLAGS=-std=f2018 -fcheck=all"
    build(ROOT / "tests/python/export", tmp_path / "build", *options)
    printed = run(tmp_path / "build/model", tmp_path / "input", tmp_path / "output")

    courant = [dycore.advance(mesh, state, 20.0, flags) for _ in range(3)][-1]
    _, rec, *_, u = waves.in_process(39)
    expected = [state.u, np.pad(state.w, ((0, 0), (2, 2)), constant_values=7), courant, u, rec]
    expected = [np.ravel(part) for part in expected]
    ends = np.cumsum([len(part) for part in expected])
    assert_close(np.split(np.fromfile(tmp_path / "output"), ends[:-1]), expected)
    assert re.search(r"index 100000 .*\n.*mesh.cells.edges is not associated", printed, re.DOTALL)
    assert (tmp_path / "build/advance/libadvance.a").exists()
    assert "flags.clip = True" in (tmp_path / "advance/advance.h").read_text()


def check_with_gfortran(tmp_path, program, main):
    program.export(tmp_path / "out", name="f")
    (tmp_path / "main.f90").write_text(main)
    run("gcc", "-r", "-fopenmp", *(tmp_path / "out").glob("*.c"), "-o", tmp_path / "f.o")
    files = tmp_path / "out/f_mod.f90", tmp_path / "main.f90", tmp_path / "f.o"
    flags = "-std=f2018", "-fcheck=all", "-Wall", "-Werror", "-fopenmp", "-J", tmp_path
    run("gfortran", *flags, *files, "-o", tmp_path / "main")
    return run(tmp_path / "main").split()


def test_sections_results_and_a_callback(tmp_path):
    halve = ob.host(lambda x: x / 2, returns=float)

    @ob.jit
    def pick(a, b, z):
        b += a
        return a[a > halve(a.sum() / 2)], z * z

    main = """
        module mine
          use iso_c_binding
        contains
          integer(c_int) function halve(x, half) bind(c)
            real(c_double), value :: x
            real(c_double), intent(out) :: half
            half = x / 2
            halve = 0
          end function
        end module
        use f_mod
        use mine
        real(c_double) :: both(2, 4) = reshape([1, 0, 2, 0, 3, 0, 4, 0], [2, 4])
        real(c_double), allocatable :: picked(:)
        complex(c_double_complex) :: square
        print *, f(both(1, 4:1:-1), both(2, :), (1d0, 2d0), halve, picked, square)
        print *, int(both(2, :)), int(picked), int(square%re), int(square%im)
        print *, f(both(1, :), both(1, 4:1:-1), (1d0, 2d0), halve, picked, square), f_message()
        both(1, :) = 1
        print *, f(both(1, :), both(2, :), (1d0, 2d0), halve, picked, square), size(picked)
        print *, f(both(1, :3), both(2, :3), (1d0, 2d0), halve, picked, square), int(picked)
        print *, f(both(2, :3), both(1, :3), (1d0, 2d0), halve, picked, square), int(picked)
        print *, f(both(1, :3), both(2, :3), (1d0, 2d0), halve, picked, square), int(picked)
        end
    """
    printed = check_with_gfortran(tmp_path, pick.program(np.ones(5), np.ones(5), 1j), main)
    first, _, later = " ".join(printed).partition(". ")
    assert first == "0 4 3 2 1 4 3 -3 4 1 b is written, and overlaps a"
    # The result takes each new shape.
    assert later == "0 0 0 1 1 1 0 6 5 4 0 7 6 5"


def test_any_names_give_legal_source(tmp_path):
    keys = [
        "int",
        "a",
        "A",
        "*/ x\n#error",
        '"%s\\',
        "é",
        "1",
        "",
        "long" * 40,
        "long" * 41,
        "NULL",
    ]

    @ob.jit
    def total(f, ob_all, transfer, F_message, double):  # noqa: N803
        for key in keys:
            double += f[key]
        return ob_all + transfer + F_message

    program = total.program({key: np.ones(2) for key in keys}, 1.0, 2.0, 3.0, np.ones(2))
    assert check_with_gfortran(tmp_path, program, "use f_mod\nprint *, f_success\nend") == ["0"]
    run("g++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++", tmp_path / "out/f.h")
    lines = (tmp_path / "out/f_mod.f90").read_text().splitlines()
    assert max(map(len, lines)) <= 132
