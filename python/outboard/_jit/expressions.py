"""Expressions."""

import ast
import copy
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from outboard._jit import calls, objects, operators, sequences, statements
from outboard._jit.faults import native, present
from outboard._jit.flow import Scope, placed
from outboard._jit.frames import Frame
from outboard._jit.names import names_in
from outboard._jit.regions import choose
from outboard._jit.trace import refuse
from outboard._jit.values import Closure, Deferred, Dict, Iterator, List, is_static

# How a builtin takes in a generator, as a function whose loop stays a loop.
_FOLDS: dict[Any, tuple[str, str, str]] = {
    sum: ("total = 0", "total = total + item", "return total"),
    any: ("pass", "if item: return True", "return False"),
    all: ("pass", "if not item: return False", "return True"),
    **{
        builtin: (
            "total = None",
            f"if total is None or item {sign} total: total = item",
            "if total is None: raise empty\nreturn total",
        )
        for builtin, sign in ((min, "<"), (max, ">"))
    },
}

_scopes: WeakKeyDictionary[ast.AST, dict[Any, Scope]] = WeakKeyDictionary()


def evaluate(frame: Frame, node: ast.expr) -> Any:
    return _READERS.get(type(node), _refuse)(frame, node)


def operand(frame: Frame, node: ast.expr) -> Any:
    """The value, for a use that None would not serve."""
    return present(evaluate(frame, node))


def test(frame: Frame, node: ast.expr) -> Any:
    """The truth of the value: Python's own bool, or one of the run."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(frame, node, 0, only_truth=True)
    return operators.truth(evaluate(frame, node))


def _short_circuit(frame: Frame, node: ast.BoolOp, place: int, only_truth: bool) -> Any:
    value = (test if only_truth else evaluate)(frame, node.values[place])
    if place == len(node.values) - 1:
        return value
    is_or = isinstance(node.op, ast.Or)
    rest = partial(_short_circuit, frame, node, place + 1, only_truth)

    def settled() -> Any:
        return is_or if only_truth else present(value) if is_or else value

    arms = (settled, rest) if is_or else (rest, settled)
    return choose(frame, (node, place), operators.truth(value), *arms)


def _compare(frame: Frame, node: ast.Compare, place: int, left: Any) -> Any:
    right = evaluate(frame, node.comparators[place])
    frame.locate(node)
    result = operators.compare(node.ops[place], left, right)
    if place == len(node.ops) - 1:
        return result
    rest = partial(_compare, frame, node, place + 1, right)
    return choose(frame, (node, place), operators.truth(result), rest, lambda: result)


def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    arms = (partial(evaluate, frame, arm) for arm in (node.body, node.orelse))
    return choose(frame, node, test(frame, node.test), *arms)


def _binary(frame: Frame, node: ast.BinOp) -> Any:
    # A long sum is deep only on its left, which needs no recursion.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = operand(frame, chain[-1].left)
    for link in reversed(chain):
        right = operand(frame, link.right)
        frame.locate(link)
        value = operators.binary(link.op, value, right)
    return value


def _unary(frame: Frame, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return operators.negation(test(frame, node.operand))
    return operators.unary(node.op, operand(frame, node.operand))


def _attribute(frame: Frame, node: ast.Attribute) -> Any:
    owner = operand(frame, node.value)
    frame.locate(node)
    return objects.attribute(owner, node.attr)


def _subscript(frame: Frame, node: ast.Subscript) -> Any:
    owner, key = operand(frame, node.value), operand(frame, node.slice)
    frame.locate(node)
    return objects.item(owner, key)


def _slice(frame: Frame, node: ast.Slice) -> slice:
    return slice(*(part and operand(frame, part) for part in (node.lower, node.upper, node.step)))


def _items(frame: Frame, nodes: Iterable[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += sequences.items_of(evaluate(frame, node.value))
        else:
            items.append(evaluate(frame, node))
    return items


def _list(frame: Frame, node: ast.List) -> List:
    items = _items(frame, node.elts)
    frame.locate(node)
    return List(items)


def _mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        refuse(f"'**' on {value!r}", "Use a dictionary.")
    return value


def _dictionary(frame: Frame, node: ast.Dict) -> Dict:
    items = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            items.update(_mapping(operand(frame, value)))
        else:
            name = objects.constant_key(operand(frame, key))
            items[name] = evaluate(frame, value)
    frame.locate(node)
    return Dict(items)


def _call(frame: Frame, node: ast.Call) -> Any:
    function = operand(frame, node.func)
    first = node.args[0] if len(node.args) == 1 and not node.keywords else None
    # `any` and `all` stop early, but a list is made whole first.
    is_whole = isinstance(first, ast.ListComp) and function is not any and function is not all
    if (is_whole or isinstance(first, ast.GeneratorExp)) and any(function is f for f in _FOLDS):
        return _fold(frame, first, function)
    arguments = _items(frame, node.args)
    keywords: dict[str, Any] = {}
    for word in node.keywords:
        value = evaluate(frame, word.value)
        more = _mapping(value) if word.arg is None else {word.arg: value}
        keywords = (
            native(lambda **all_words: all_words, **keywords, **more) if keywords else {**more}
        )
    frame.locate(node)
    return calls.call(function, arguments, keywords)


def _synthetic(node: ast.AST, key: Any, parameters: str, body: Callable[[], list[Any]]) -> Scope:
    """The scope of a function that stands for an expression."""
    scopes = _scopes.setdefault(node, {})
    if key not in scopes:
        definition: Any = placed(ast.parse("def expression(): pass").body[0], node)
        definition.args.args = [ast.arg(name) for name in parameters.split()]
        definition.body = body()
        scopes[key] = Scope(definition)
    return scopes[key]


def _template(text: str, like: ast.AST) -> list[ast.stmt]:
    """Statements whose names cannot clash with the user's."""
    body = ast.parse(text).body
    for part in (part for statement in body for part in ast.walk(statement)):
        ast.copy_location(part, like)
        if isinstance(part, ast.Name):
            part.id = f"%{part.id}"
    return body


def _fold(frame: Frame, node: Any, builtin: Any) -> Any:
    def body() -> list[ast.stmt]:
        before, step, after = (_template(text, node) for text in _FOLDS[builtin])
        block = [placed(ast.Assign([ast.Name("%item", ast.Store())], node.elt), node), *step]
        for clause in reversed(node.generators):
            for condition in reversed(clause.ifs):
                block = [placed(ast.If(condition, block, []), node)]
            source = (
                ast.Name("%source", ast.Load()) if clause is node.generators[0] else clause.iter
            )
            block = [placed(ast.For(clause.target, source, block, []), node)]
        return [*before, *block, *after]

    function = Closure(scope=_synthetic(node, builtin, "%source %empty", body), parent=frame)
    empty = Deferred(ValueError, (f"{builtin.__name__}() of no items",), ValueError)
    source = operand(frame, node.generators[0].iter)
    frame.locate(node)
    return calls.call(function, [source, empty], {})


def _comprehension(frame: Frame, node: Any, item: Callable[[Frame], Any]) -> list[Any]:
    if names_in(*ast.iter_child_nodes(node)).may_write:
        refuse("':=' in a comprehension", "Use a 'for' statement.")
    targets = " ".join(sorted(names_in(*(clause.target for clause in node.generators)).writes))
    scope = _synthetic(node, None, targets, lambda: _template("pass", node))
    inner = Frame(scope, frame, frame.function, frame.file, frame.path)
    items = []

    def read(depth: int) -> None:
        if depth == len(node.generators):
            items.append(item(inner))
            return
        clause = node.generators[depth]
        for value in sequences.items_of(operand(inner if depth else frame, clause.iter)):
            statements.assign(inner, clause.target, value)
            if all(test(inner, condition) for condition in clause.ifs):
                read(depth + 1)

    read(0)
    frame.locate(node)
    return items


def _elements(frame: Frame, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> list[Any]:
    return _comprehension(frame, node, lambda inner: evaluate(inner, node.elt))


def _pairs(frame: Frame, node: ast.DictComp) -> Dict:
    def pair(inner: Frame) -> tuple[Any, Any]:
        return objects.constant_key(operand(inner, node.key)), evaluate(inner, node.value)

    return Dict(_comprehension(frame, node, pair))


def _named(frame: Frame, node: ast.NamedExpr) -> Any:
    value = evaluate(frame, node.value)
    statements.assign(frame, node.target, value)
    return value


def text(function: Callable[..., str], *arguments: Any) -> Any:
    """A string, which is made after the run if it shows numbers of the run."""
    if is_static(arguments):
        return native(function, *arguments)
    return Deferred(function, tuple(copy.copy(a) if type(a) is dict else a for a in arguments))


def _joined(*parts: str) -> str:
    return "".join(parts)


def _shown(value: Any, conversion: int, spec: str) -> str:
    converted = (
        {"r": repr, "s": str, "a": ascii}[chr(conversion)](value) if conversion > 0 else value
    )
    return format(converted, spec)


def _formatted(frame: Frame, node: ast.FormattedValue) -> Any:
    value = evaluate(frame, node.value)
    spec = "" if node.format_spec is None else evaluate(frame, node.format_spec)
    return text(_shown, value, node.conversion, spec)


def _refuse(frame: Frame, node: ast.expr) -> None:
    frame.locate(node)
    if isinstance(node, ast.Yield | ast.YieldFrom):
        refuse("'yield'", "Store the values in an array, and return it.")
    refuse(f"the expression {ast.unparse(node)}", "Move it out of the function.")


_READERS: dict[type, Callable[[Frame, Any], Any]] = {
    ast.Constant: lambda frame, node: node.value,
    ast.Name: lambda frame, node: frame.load(node.id),
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: lambda frame, node: _short_circuit(frame, node, 0, only_truth=False),
    ast.Compare: lambda frame, node: _compare(frame, node, 0, evaluate(frame, node.left)),
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Lambda: lambda frame, node: calls.define(frame, node),
    ast.Tuple: lambda frame, node: tuple(_items(frame, node.elts)),
    ast.List: _list,
    ast.Dict: _dictionary,
    ast.Set: lambda frame, node: frozenset(map(objects.constant_key, _items(frame, node.elts))),
    ast.ListComp: lambda frame, node: List(_elements(frame, node)),
    ast.GeneratorExp: lambda frame, node: Iterator(_elements(frame, node)),
    ast.SetComp: lambda frame, node: frozenset(map(objects.constant_key, _elements(frame, node))),
    ast.DictComp: _pairs,
    ast.JoinedStr: lambda frame, node: text(_joined, *_items(frame, node.values)),
    ast.FormattedValue: _formatted,
}
