"""Mutants of the reference: each has one small change to the code that a backend stands for."""

import ast
import copy
import inspect
import sys
import types
from collections import Counter
from functools import cache
from typing import NamedTuple

from fastehmm import reference

MODULES = ("logspace", "tree", "transducer", "ehmm")  # each after those that it imports
# Names, labels and leaves are no part of what a backend must have.
UNASKED = {"checked_names", "leaves"}

OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
CONFUSED = [
    *[("phi", "phi_"), ("psi", "psi_"), ("gamma", "gamma_"), ("src", "dst"), ("tau", "upsilon")],
    *[("_tau", "_upsilon"), ("_beta", "_gamma"), ("max", "min"), ("all", "any")],
    *[("before", "after"), ("below", "eclipsed"), ("follow", "emit"), ("matches", "deletes")],
]
SWAPS = dict(CONFUSED) | {new: old for old, new in CONFUSED}
SWAPS |= {"sum": "max", "sorted": "list", "reversed": "list"}
LOOP_CUTS = ("1:", ":-1", ":2", ":7")


class Mutant(NamedTuple):
    module: str
    function: str
    change: str
    place: int
    replacement: ast.AST

    def __str__(self):
        return f"{self.function}: {self.change}"

    def backend(self):
        """A copy of the reference with this change."""
        tree = copy.deepcopy(_source(self.module))
        target = list(ast.walk(tree))[self.place]
        replacement = self.replacement

        class Replacing(ast.NodeTransformer):
            def visit(self, node):
                node = replacement if node is target else self.generic_visit(node)
                return _bounded(node) if isinstance(node, ast.While) else node

        changed = ast.unparse(Replacing().visit(tree))
        sys.modules["mutant"] = package = types.ModuleType("mutant")
        sys.modules["mutant.errors"] = reference.errors
        try:
            for name in MODULES:
                module = sys.modules[f"mutant.{name}"] = types.ModuleType(f"mutant.{name}")
                module.__package__ = "mutant"
                exec(changed if name == self.module else _compiled(name), vars(module))
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "mutant"]:
                del sys.modules[name]
        package.EHMM, package.Transducer, package.Tree = module.EHMM, module.Transducer, module.Tree
        return package


def _bounded(loop):
    """A mutant that would never end raises instead."""
    bounded = ast.parse("for _ in range(1000): pass\nelse: raise TimeoutError").body[0]
    bounded.body = [ast.If(ast.UnaryOp(ast.Not(), loop.test), [ast.Break()]), *loop.body]
    return bounded


@cache
def _source(module):
    return ast.parse(inspect.getsource(getattr(reference, module)))


@cache
def _compiled(module):
    return compile(_source(module), module, "exec")


@cache
def mutants():
    found, seen = [], Counter()
    for module in MODULES:
        places = {id(node): place for place, node in enumerate(ast.walk(_source(module)))}
        for function, parent, node in _sites(_source(module), module, None):
            for replacement in _changes(node, parent):
                change = f"{_brief(node)} => {_brief(replacement)}"
                if isinstance(node, ast.Name | ast.Constant):
                    change += f" in {_brief(parent)}"
                seen[function, change] += 1
                if (count := seen[function, change]) > 1:
                    change += f" #{count}"
                found.append(Mutant(module, function, change, places[id(node)], replacement))
    return found


def _brief(node):
    text = ast.unparse(node).partition("\n")[0].strip()
    return text if len(text) <= 48 else f"{text[:23]}…{text[-24:]}"


def _sites(node, function, parent):
    """Leaves out annotations, messages, and what deals with arguments of the wrong Python type."""
    if isinstance(node, ast.FunctionDef) and isinstance(parent, ast.Module | ast.ClassDef):
        function = f"{parent.name}.__init__" if node.name == "__init__" else node.name
    if function in UNASKED or isinstance(node, ast.Raise | ast.JoinedStr | ast.ExceptHandler):
        return
    first_line = ast.unparse(node).partition("\n")[0] if isinstance(node, ast.stmt) else ""
    if isinstance(node, ast.If | ast.For) and (
        "isinstance" in first_line or "labels" in first_line
    ):
        return
    if isinstance(node, ast.IfExp) and "isinstance" in ast.unparse(node.test):
        return
    if isinstance(node, ast.For) and "isinstance" in ast.unparse(node.body[0]):
        return
    yield function, parent, node
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns", "decorator_list"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and not isinstance(child, ast.TypeAlias):
                    yield from _sites(child, function, node)


def _with(node, **fields):
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def _parsed(text):
    return ast.parse(text, mode="eval").body


def _without(items, n):
    return items[:n] + items[n + 1 :]


def _changes(node, parent):
    if isinstance(parent, ast.For | ast.comprehension) and node is parent.iter:
        yield from (_parsed(f"[*{ast.unparse(node)}][{cut}]") for cut in LOOP_CUTS)
    is_test = isinstance(parent, ast.If | ast.IfExp) and node is parent.test
    if is_test or (isinstance(parent, ast.comprehension) and node in parent.ifs):
        yield from map(ast.Constant, (True, False))
    match node:
        case ast.BinOp(left, op, right):
            yield from (_with(node, op=new()) for new in OPERATORS.get(type(op), ()))
            yield from (left, right)
        case ast.AugAssign(target, op, value):
            yield ast.Assign([target], value, lineno=0)
        case ast.BoolOp(op, values):
            yield _with(node, op=OPERATORS[type(op)][0]())
            yield from (_with(node, values=_without(values, n)) for n in range(len(values)))
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Compare(left, ops, rest):
            for n, op in enumerate(ops):
                for new in OPERATORS[type(op)]:
                    yield _with(node, ops=[*ops[:n], new(), *ops[n + 1 :]])
            if len(ops) == 2:
                yield ast.Compare(left, ops[:1], rest[:1])
                yield ast.Compare(rest[0], ops[1:], rest[1:])
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield from map(ast.Constant, (value + 1, value - 1))
        case ast.Constant(str(value)) if set(value) <= set("SEWMDI"):
            yield from (ast.Constant(_without(value, n)) for n in range(len(value)))
            yield from (ast.Constant(value + new) for new in "WMDI" if new not in value)
        case ast.Name(name, ast.Load()) if name in SWAPS:
            yield ast.Name(SWAPS[name])
        case ast.Attribute(_, name) if name in SWAPS:
            yield _with(node, attr=SWAPS[name])
        case ast.Call(ast.Name("range"), bounds):
            bounds = [ast.unparse(bound) for bound in bounds]
            start, stop = bounds if len(bounds) == 2 else ("0", *bounds)
            for step in ("- 1", "+ 1"):
                yield _parsed(f"range({start} {step}, {stop})")
                yield _parsed(f"range({start}, {stop} {step})")
        case ast.Call(ast.Name("tau") | ast.Attribute(_, "_tau"), [source, destination]):
            yield _with(node, args=[destination, source])
