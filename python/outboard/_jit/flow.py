"""A function's statements, arranged for structured control flow, and which names are live at each.

What follows a statement that may jump is folded into the arm that does not, or else put under a
guard, which runs only if no jump is pending. A set of names is an integer, with a bit for each.
"""

import ast
import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from outboard._jit.names import body_of, names_in, parameters_of
from outboard._jit.source import Definition

# Folding nests the rest of a block, so a long run of early exits uses guards, which stay flat.
_DEEPEST_FOLD = 6

Node = TypeVar("Node", bound=ast.AST)


class Jump(enum.Flag):
    NONE = 0
    CONTINUE = enum.auto()
    BREAK = enum.auto()
    RETURN = enum.auto()


_JUMPS = {ast.Continue: Jump.CONTINUE, ast.Break: Jump.BREAK, ast.Return: Jump.RETURN}


class Guard(ast.stmt):
    """The node of a statement whose body is skipped while a jump is pending."""


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    body: list["Statement"] = field(default_factory=list)
    orelse: list["Statement"] = field(default_factory=list)
    # These three leave out the bodies.
    reads: int = 0
    kills: int = 0
    target: int = 0
    # These include them.
    assigned: int = 0
    rebound: int = 0
    """The assigned names, but for those that only augmented assignments change."""
    mentioned: int = 0
    jumps: Jump = Jump.NONE
    """Those that may leave the statement."""
    always_jumps: bool = False

    is_followed: bool = False
    """Whether a later guard needs to know of its jumps."""
    loop: "Statement | None" = None
    """The innermost loop around it."""
    live_before: int = 0
    live_after: int = 0
    live_within: int = 0
    """On entering either arm of a branch, or between the iterations of a loop."""
    exposed: int | None = None
    """What an iteration of a loop may read before it writes."""


def placed(node: Node, like: ast.AST) -> Node:
    return ast.fix_missing_locations(ast.copy_location(node, like))


def _assignment(name: str, value: bool, like: ast.stmt) -> ast.stmt:
    return placed(ast.Assign([ast.Name(name, ast.Store())], ast.Constant(value)), like)


def _jumps_of(block: list[Statement]) -> Jump:
    jumps = Jump.NONE
    for statement in block:
        jumps |= statement.jumps
    return jumps


def _always_jumps(block: list[Statement]) -> bool:
    return any(statement.always_jumps for statement in block)


class Scope:
    """What is known of a function from its syntax alone."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.name = getattr(definition, "name", "<lambda>")
        body = body_of(definition)
        used = names_in(*body)
        parameters = parameters_of(definition.args)
        self.names = list(dict.fromkeys([*parameters, *sorted(used.bound())]))
        self.bits = {name: 1 << place for place, name in enumerate(self.names)}
        self.globals = used.globals
        # A bare super() reads the first parameter without naming it.
        self.captured = self.set_of(used.captured) | ("super" in used.reads and bool(parameters))
        end = placed(ast.Return(None), body[-1])
        self.body = self._arrange(self._convert([*body, end], ""), 0)
        self._place(self.body, None, False)
        self.live_on_entry = self._live(self.body, 0, None)

    def set_of(self, names: Iterable[str]) -> int:
        return sum(self.bits.get(name, 0) for name in names)

    def names_of(self, bits: int) -> Iterator[str]:
        while bits:
            lowest = bits & -bits
            yield self.names[lowest.bit_length() - 1]
            bits ^= lowest

    def _convert(self, block: list[ast.stmt], completed: str) -> list[Statement]:
        """`completed` names the variable, if any, that says that the loop around has not broken."""
        statements = []
        for node in block:
            if isinstance(node, ast.For | ast.While):
                statements += self._convert_loop(node, completed)
            elif isinstance(node, ast.If):
                arms = self._convert(node.body, completed), self._convert(node.orelse, completed)
                statements.append(self._statement(node, [node.test], *arms))
            elif isinstance(node, ast.With):
                statements.append(self._statement(node, list(node.items)))
                statements += self._convert(node.body, completed)
            else:
                if isinstance(node, ast.Break) and completed:
                    statements += self._convert([_assignment(completed, False, node)], "")
                statements.append(self._statement(node, [node]))
            if statements[-1].always_jumps:
                break
        return statements

    def _convert_loop(self, node: ast.For | ast.While, completed: str) -> list[Statement]:
        flag = f"%completed{len(self.names)}" if node.orelse else ""
        if flag:
            self.bits[flag] = 1 << len(self.names)
            self.names.append(flag)
        head: list[ast.AST] = [node.iter, node.target] if isinstance(node, ast.For) else [node.test]
        loop = self._statement(node, head, self._convert(node.body, flag))
        loop.target, loop.kills = loop.kills, 0
        if not flag:
            return [loop]
        test = placed(ast.Name(flag, ast.Load()), node)
        otherwise = ast.copy_location(ast.If(test, node.orelse, []), node)
        before = self._convert([_assignment(flag, True, node)], "")
        return [*before, loop, *self._convert([otherwise], completed)]

    def _statement(
        self, node: ast.stmt, head: list[ast.AST], *blocks: list[Statement]
    ) -> Statement:
        used = names_in(*head)
        statement = Statement(node, *blocks)  # type: ignore[arg-type]
        statement.reads = self.set_of(used.reads)
        statement.kills = self.set_of(used.writes)
        statement.rebound = statement.kills | self.set_of(used.may_write)
        statement.assigned = statement.rebound | self.set_of(used.updates)
        statement.mentioned = statement.assigned | statement.reads
        statement.jumps = _JUMPS.get(type(node), Jump.NONE)
        statement.always_jumps = bool(statement.jumps)
        return self._summarise(statement)

    @staticmethod
    def _summarise(statement: Statement) -> Statement:
        for inner in (*statement.body, *statement.orelse):
            statement.assigned |= inner.assigned
            statement.rebound |= inner.rebound
            statement.mentioned |= inner.mentioned
        statement.jumps |= _jumps_of(statement.body) | _jumps_of(statement.orelse)
        if isinstance(statement.node, ast.For | ast.While):
            statement.jumps &= Jump.RETURN
        elif isinstance(statement.node, ast.If):
            statement.always_jumps = all(map(_always_jumps, (statement.body, statement.orelse)))
        elif isinstance(statement.node, Guard):
            statement.always_jumps = _always_jumps(statement.body)
        return statement

    def _arrange(self, block: list[Statement], depth: int) -> list[Statement]:
        segments: list[list[Statement]] = [[]]
        for place, statement in enumerate(block):
            segments[-1].append(statement)
            arms = [statement.body, statement.orelse]
            open_arms = [arm for arm in arms if not _always_jumps(arm)]
            folds = isinstance(statement.node, ast.If) and len(open_arms) == 1
            folds = folds and depth < _DEEPEST_FOLD
            if folds:
                open_arms[0] += block[place + 1 :]
            statement.body, statement.orelse = (self._arrange(arm, depth + folds) for arm in arms)
            self._summarise(statement)
            if folds or statement.always_jumps:
                break
            if statement.jumps:
                segments.append([])
        guards = [
            self._summarise(Statement(ast.copy_location(Guard(), segment[0].node), segment))
            for segment in segments[1:]
            if segment
        ]
        return segments[0] + guards

    def _place(self, block: list[Statement], loop: Statement | None, is_followed: bool) -> None:
        for statement in block:
            statement.loop = loop
            statement.is_followed = is_followed or statement is not block[-1]
            if isinstance(statement.node, ast.For | ast.While):
                self._place(statement.body, statement, False)
            else:
                self._place(statement.body, loop, statement.is_followed)
                self._place(statement.orelse, loop, statement.is_followed)

    def _live(self, block: list[Statement], live: int, targets: tuple[int, int] | None) -> int:
        """Goes back from the names that are live after the block to those before it.

        `targets` are those that are live where `continue` and `break` lead.
        """
        for statement in reversed(block):
            statement.live_after = live
            node = statement.node
            if isinstance(node, ast.For | ast.While):
                live = self._live_in_loop(statement, live)
            elif isinstance(node, ast.If | Guard):
                then = self._live(statement.body, live, targets)
                otherwise = self._live(statement.orelse, live, targets)
                live = statement.live_within = then if isinstance(node, Guard) else then | otherwise
            elif isinstance(node, ast.Continue | ast.Break) and targets:
                live = targets[isinstance(node, ast.Break)]
            elif isinstance(node, ast.Return | ast.Raise):
                live = 0
            live = statement.live_before = (live & ~statement.kills) | statement.reads
        return live

    def _live_in_loop(self, loop: Statement, after: int) -> int:
        if loop.exposed is None:
            loop.exposed = self._live(loop.body, 0, (0, 0)) & ~loop.target
        tested = loop.reads if isinstance(loop.node, ast.While) else 0
        head = loop.live_within = after | loop.exposed | tested
        self._live(loop.body, head, (head, after))
        return head
