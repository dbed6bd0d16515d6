"""Which names a piece of syntax reads, writes and captures."""

import ast
from dataclasses import dataclass, field

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Names:
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    updates: set[str] = field(default_factory=set)
    """Those of augmented assignments, which do not rebind an array."""
    may_write: set[str] = field(default_factory=set)
    captured: set[str] = field(default_factory=set)
    """Those that an inner function may use at any later time."""
    nonlocals: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)

    def bound(self) -> set[str]:
        return (self.writes | self.updates | self.may_write) - self.nonlocals - self.globals


def parameters_of(arguments: ast.arguments) -> list[str]:
    listed = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    return [p.arg for p in (*listed, arguments.vararg, arguments.kwarg) if p is not None]


def body_of(definition: ast.FunctionDef | ast.Lambda) -> list[ast.stmt]:
    if isinstance(definition, ast.FunctionDef):
        return definition.body
    return [ast.copy_location(ast.Return(definition.body), definition.body)]


def _add_function(names: Names, node: ast.FunctionDef | ast.Lambda) -> list[ast.AST]:
    """Returns the parts that are evaluated where it is defined."""
    inner = names_in(*body_of(node))
    own = inner.bound() | inner.globals | set(parameters_of(node.args))
    names.captured |= (inner.reads | inner.captured | inner.nonlocals) - own
    if isinstance(node, ast.FunctionDef):
        names.writes.add(node.name)
    defaults = [value for value in (*node.args.defaults, *node.args.kw_defaults) if value]
    return [*defaults, *getattr(node, "decorator_list", [])]


def names_in(*nodes: ast.AST | None) -> Names:
    names = Names()
    pending = [node for node in nodes if node is not None]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                names.reads.add(node.id)
            if not isinstance(node.ctx, ast.Load):
                names.writes.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.reads.add(node.target.id)
            names.updates.add(node.target.id)
            pending.append(node.value)
        elif isinstance(node, ast.AnnAssign):
            if node.value is not None:
                pending += [node.target, node.value]
        elif isinstance(node, ast.NamedExpr):
            names.may_write.add(node.target.id)
            pending.append(node.value)
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            pending += _add_function(names, node)
        elif isinstance(node, COMPREHENSIONS):
            inner = names_in(*ast.iter_child_nodes(node))
            names.reads |= inner.reads - inner.writes
            names.captured |= inner.captured - inner.writes
            pending.append(node.generators[0].iter)
        elif isinstance(node, ast.alias):
            names.writes.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Nonlocal):
            names.nonlocals.update(node.names)
        elif isinstance(node, ast.Global):
            names.globals.update(node.names)
        else:
            pending.extend(ast.iter_child_nodes(node))
    return names
