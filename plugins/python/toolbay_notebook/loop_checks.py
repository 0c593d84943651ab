"""Puts a check of the time into each loop and each recursive function of the model's code.

The check is `None in ROUNDS or CHECK()`. Its first half takes one item from an iterator, which costs little, and the
second half runs only once that is used up.
"""

import ast
from typing import TypeVar

from .stopping import CHECK, ROUNDS

Node = TypeVar("Node", bound=ast.AST)


def placed(node: Node, place: ast.AST) -> Node:
    for part in ast.walk(node):
        ast.copy_location(part, place)
    return node


def condition() -> ast.expr:
    has_rounds_left = ast.Compare(ast.Constant(None), [ast.In()], [ast.Name(ROUNDS, ast.Load())])
    return ast.BoolOp(ast.Or(), [has_rounds_left, ast.Call(ast.Name(CHECK, ast.Load()), [], [])])


def statement(place: ast.AST) -> ast.stmt:
    return placed(ast.If(condition(), [ast.Pass()], []), place)


def mentions_itself(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id == function.name:
            return True
        if isinstance(node, ast.Attribute) and node.attr == function.name and isinstance(node.value, ast.Name):
            return True
    return False


def add(tree: ast.AST) -> None:
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.While):
            node.body.insert(0, statement(node.test))
        elif isinstance(node, ast.For | ast.AsyncFor):
            node.body.insert(0, statement(node.iter))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, placed(condition(), node.iter))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and mentions_itself(node):
            after_docstring = 0 if ast.get_docstring(node, clean=False) is None else 1
            node.body.insert(after_docstring, statement(node.body[0]))
