"""Finds the modules that a project imports, and stops the build at one that no plugin can use."""

import ast
import sys
import warnings
from collections.abc import Iterator

UNAVAILABLE = {
    "threading.Thread": "a plugin has no threads; use asyncio, or a ThreadPoolExecutor, which runs each job at once",
    "threading.Timer": "a plugin has no threads",
    "multiprocessing": "a plugin cannot start processes",
    "subprocess": "a plugin cannot start processes",
    "ssl": "the host does TLS; use urllib, requests or httpx",
}


def mentions(tree: ast.AST) -> Iterator[tuple[ast.AST, str, bool]]:
    """Each import and dotted name, in order, and whether it is under a `try` or an `if`."""
    pending = [(tree, False)]
    while pending:
        node, is_guarded = pending.pop()
        if isinstance(node, ast.Import):
            yield from ((node, alias.name, is_guarded) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node, node.module, is_guarded
            yield from ((node, f"{node.module}.{alias.name}", True) for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield node, f"{node.value.id}.{node.attr}", is_guarded
        guards_children = is_guarded or isinstance(node, ast.Try | ast.If)
        pending += [(child, guards_children) for child in reversed(list(ast.iter_child_nodes(node)))]


def scan(sources: dict[str, bytes]) -> dict[str, bool]:
    """Every other module that these import anywhere, and whether it must exist. The plugin loads them as it starts."""
    importable = [*sources, *(path.removeprefix("src/") for path in sources)]
    own = {path.split("/")[0].removesuffix(".py") for path in importable}
    imports: dict[str, bool] = {}
    for path, source in sources.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
        except (SyntaxError, ValueError):
            # The plugin's Python may be newer than this one, and will say if it is really wrong.
            continue
        for node, name, is_guarded in mentions(tree):
            if name in UNAVAILABLE and (not is_guarded or "." in name):
                sys.exit(f"{path}, line {getattr(node, 'lineno', 0)}: {name}: {UNAVAILABLE[name]}")
            if not isinstance(node, ast.Attribute) and name.split(".")[0] not in own:
                imports[name] = imports.get(name, False) or not is_guarded
    return imports
