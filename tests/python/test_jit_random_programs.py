"""Random nests of loops, branches and jumps, which rebind numbers, arrays and attributes."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from agreement import agree


class Writer:
    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def number(self):
        name = self.choose(["x", "y", "z", "o.n", "items[0]", "a[1]", "b[2]", "data[y % 5]"])
        return f"int({name})"

    def condition(self):
        test = f"({self.number()} + data[{self.choose(range(5))}]) % {self.choose([2, 3])} == 0"
        return self.choose([test, test, f"{test} or x > y", f"m is None and {test}"])

    def simple(self, may_call):
        value = f"({self.number()} * 3 + {self.number()} + 1) % 101"
        target = self.choose(["x", "y", "z", "o.n", "items[x % 2]", "a[y % 3]", "b[2]"])
        return self.choose(
            [f"{target} = {value}"] * 12
            + [f"{target} += {value}", "x, y = y, x", "a, b = b, a", "a = (a + b[::-1]) % 97"]
            + ["b = a", "b += 1", "o.u, a = a, o.u", f"m = {value}", "m = None", f"late = {value}"]
            + ["z = z + 1 if m is None else m"]
            + ["x = helper(data, a, b, o, items, y)"] * may_call
        )

    def block(self, depth, in_loop, may_call):
        lines = []
        for _ in range(self.choose([1, 2, 3]) + (depth == 0)):
            kind = self.choose(["simple"] * (1 + 2 * depth) + ["if", "if", "for", "while", "jump"])
            if kind == "simple" or depth == 3:
                lines.append(self.simple(may_call))
            elif kind == "jump":
                jumps = [f"return {self.number()}", *["break", "continue"] * 2 * in_loop]
                lines += [f"if {self.condition()}:", f"    {self.choose(jumps)}"]
            else:
                lines += self.compound(kind, depth, in_loop, may_call)
        if depth > 1 and in_loop and self.choose([True, False, False]):
            lines.append(self.choose(["break", "continue", "return -1"]))
        return lines

    def compound(self, kind, depth, in_loop, may_call):
        count = self.choose([f"range({self.number()} % 4)", "range(3)", "(0, 1)"])
        lines = {
            "if": [f"if {self.condition()}:"],
            "for": [f"for z in {count}:"],
            "while": [f"k{depth} = 0", f"while k{depth} < y % 4:", f"    k{depth} += 1"],
        }[kind]
        lines += indented(self.block(depth + 1, in_loop or kind != "if", may_call))
        if self.choose([True, False, False]):
            lines += ["else:", *indented(self.block(depth + 1, in_loop, may_call))]
        return lines

    def module(self):
        start = ["y, z, m = 1, 2, None"]
        helper = [*start, *self.block(1, False, False), "return x + y"]
        last = "return x, y, z, m, a + b, late if data[0] % 2 else 0"
        main = [*start, *self.block(0, False, True), "if x % 3 == 0:", "    late = 5", last]
        head = "(data, a, b, o, items, x):"
        return "\n".join([f"def helper{head}", *indented(helper), f"def f{head}", *indented(main)])


def indented(lines):
    return [f"    {line}" for line in lines]


@pytest.mark.parametrize("seed", range(6))
def test_random_program(seed, tmp_path):
    path, module = tmp_path / "program.py", {}
    path.write_text(Writer(seed).module())
    print(path.read_text())
    exec(compile(path.read_text(), str(path), "exec"), module)
    draw = np.random.default_rng(seed).integers
    for _ in range(30):
        data, a, b, u = (draw(100, size=size) for size in (5, 3, 3, 3))
        agree(module["f"], data, a, b, SimpleNamespace(n=1, u=u), [3, 4], 7)
