"""Finds which modules of a Rust crate use which others. It reads code as rustfmt writes it.

A module is the tuple of its names below the crate's root, and so is any other path once it is absolute.
"""

import re

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}", re.DOTALL | re.MULTILINE)
VISIBILITY = re.compile(r"\bpub\([^)]*\)")
USE = re.compile(r"\b(pub )?use ([\w:{},*\s]+);")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")
# It skips the names of fields and methods, which follow a single dot.
PATH = re.compile(r"(?<![^.]\.)(?<!::)\b\w+(?:::\w+)*")


def imported_paths(tree):
    """Turns `a::{self, b::{c as d}}` into `[("a", ["a"]), ("d", ["a", "b", "c"])]`."""

    def spread(group):
        return ",".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())

    while "{" in tree:
        tree = INNERMOST_GROUP.sub(spread, tree)
    imports = []
    for item in tree.split(","):
        path, _, alias = item.partition(" as ")
        names = path.removesuffix("::self").split("::")
        imports.append((alias or names[-1], names))
    return imports


def bare_code(file):
    """The code without comments, literals and unit tests, and with every visibility as `pub`."""
    code = COMMENT_OR_LITERAL.sub("", file.read_text())
    code = TEST_MODULE.sub("", code)
    return VISIBILITY.sub("pub", code)


class Crate:
    def __init__(self, source_folder):
        self.code = {}
        for file in source_folder.rglob("*.rs"):
            module = file.relative_to(source_folder).with_suffix("").parts
            if module[-1] in ("mod", "lib"):
                module = module[:-1]
            if "tests" not in module:
                self.code[module] = bare_code(file)
        self.imports = {module: self.imports_from_this_crate(module) for module in self.code}

    def imports_from_this_crate(self, module):
        """The path of each name that the module imports or re-exports."""
        imports = {}
        for _, tree in USE.findall(self.code[module]):
            for name, path in imported_paths(tree):
                # A module that is written inside lib.rs may import what lib.rs itself defines.
                if not module and path == ["crate", name]:
                    continue
                if path[0] in ("crate", "super", "self") or (*module, path[0]) in self.code:
                    imports[name] = path
        return imports

    def definer(self, module, path):
        """The module that defines what `path` means in `module`. `None` if it means a module."""
        name, *rest = path
        if name == "crate":
            inner = ()
        elif name == "super":
            inner = module[:-1]
        elif name == "self":
            inner = module
        elif (*module, name) in self.code and (rest or name not in self.imports[module]):
            inner = (*module, name)
        elif name in self.imports[module]:
            return self.definer(module, self.imports[module][name] + rest)
        else:
            return module
        return self.definer(inner, rest) if rest else None

    def dependencies(self, module):
        """The other modules whose items it uses. To re-export an item is not to use it."""
        code = self.code[module]
        paths = [path.split("::") for path in set(PATH.findall(USE.sub("", code)))]
        for is_public, tree in USE.findall(code):
            if not is_public:
                paths += [path for _, path in imported_paths(tree)]
        return {self.definer(module, path) for path in paths} - {module, None}
