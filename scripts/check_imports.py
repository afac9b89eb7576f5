#!/usr/bin/env python3
"""Fails if sibling modules of a crate import each other, directly or through other siblings.

An import counts for the module that defines the item, whatever re-exports it goes through. A module may use the
items of its ancestors, and tests may import anything.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ModulePath = tuple[str, ...]

USE_DECLARATION = re.compile(r"\buse ([\w:{},\s*]+);")


def expand_use_tree(tree: str) -> Iterator[ModulePath]:
    """Yields each path in a `use` tree such as `a::{b, c::d}`."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        members = (group[1] + member.strip() for member in group[2].split(",") if member.strip())
        tree = tree[: group.start()] + ",".join(members) + tree[group.end() :]
    for path in tree.split(","):
        yield tuple(path.strip().removesuffix("::self").split("::"))


def read_modules(source_directory: Path) -> dict[ModulePath, str]:
    """Returns the code of each module, without comments and tests."""
    modules = {}
    for file in source_directory.rglob("*.rs"):
        path = file.relative_to(source_directory).with_suffix("").parts
        if not re.search(r"tests$|^test_|^main$", path[-1]):
            code = re.sub(r"//.*", "", file.read_text(encoding="utf-8"))
            modules[path[:-1] if path[-1] in ("mod", "lib") else path] = re.split(r"mod tests \{", code)[0]
    return modules


def find_imports(code: str) -> list[ModulePath]:
    return [path for tree in USE_DECLARATION.findall(code) for path in expand_use_tree(tree)]


def find_qualified_paths(code: str) -> list[ModulePath]:
    """Returns the paths outside `use` declarations that start in this crate."""
    paths = re.findall(r"\b(?:crate|super)(?:::\w+)+", USE_DECLARATION.sub("", code))
    return [tuple(path.split("::")) for path in paths]


def find_cycles(modules: dict[ModulePath, str]) -> Iterator[str]:
    imports = {module: find_imports(code) for module, code in modules.items()}

    def resolve(module: ModulePath, path: ModulePath) -> ModulePath:
        """Returns the module that defines `path`, as `module` spells it."""
        if not path:
            return module
        name, rest = path[0], path[1:]
        scopes = {"crate": (), "super": module[:-1], "self": module}
        if (scope := scopes.get(name, (*module, name))) in modules:
            return resolve(scope, rest)
        sources = (other for other in imports[module] if other[-1] == name and len(other) > 1)
        source = next((other for other in sources if other[0] in scopes or (*module, other[0]) in modules), None)
        # A glob names no item, and `use super::Item` in an inline module of the root leads back to itself.
        is_reexport = source and name != "*" and (module or source[0] != "super")
        return resolve(module, source) if source and is_reexport else module

    graphs: dict[ModulePath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for module, code in modules.items():
        paths = imports[module] + find_qualified_paths(code)
        for target in (resolve(module, path) for path in paths if path[0] in ("crate", "super")):
            depth = next((i for i, (a, b) in enumerate(zip(module, target)) if a != b), None)
            if depth is not None:
                graphs[module[:depth]][module[depth]].add(target[depth])
    for parent, graph in graphs.items():
        try:
            TopologicalSorter({name: sorted(targets) for name, targets in sorted(graph.items())}).prepare()
        except CycleError as error:
            yield " -> ".join("::".join((*parent, name)) for name in reversed(error.args[1]))


def main() -> None:
    source_directories = sorted((Path(__file__).resolve().parents[1] / "crates").glob("*/src"))
    cycles = [
        f"import cycle in {directory.parent.name}: {cycle}"
        for directory in source_directories
        for cycle in find_cycles(read_modules(directory))
    ]
    sys.exit("\n".join(cycles) or None)


if __name__ == "__main__":
    main()
