"""Fails if an include or an import leads to a higher layer or closes a cycle."""

import ast
import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).parents[1]

# A directory may use itself and the layers before its own. "" stands for all unlisted names.
C_LAYERS = [
    {"core"},
    {"cpu", "cuda"},
    {"parallel"},
    {"partition"},
    {"index"},
    {"rank"},
    {"graph"},
    {"sample", "negatives", "forest"},
    {"walk"},
    {"link"},
    {"retrieval"},
    {"pair"},
    {"pipeline", "features"},
    {"shard"},
]
PYTHON_LAYERS = [
    {"_core", "_hints"},
    {"_arguments"},
    {"_torch"},
    {"_backends"},
    {"_columns"},
    {""},
    {"_io"},
    {"_read"},
    {"__init__"},
    {"pyg"},
    {"distributed", "_cli"},
    {"__main__"},
]

Dependency = tuple[Path, Path]


def find_includes(directory: Path) -> Iterator[Dependency]:
    """Pairs of units. A unit is x.c, x.h, x_kernels.h and their CUDA counterparts."""

    def get_unit(path: Path) -> Path:
        return path.with_name(path.stem.removesuffix("_kernels"))

    for path in sorted(directory.rglob("*.[ch]*")):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            if (directory / name).exists():
                yield get_unit(path.relative_to(directory)), get_unit(Path(name))


def find_imports(directory: Path) -> Iterator[Dependency]:
    """Pairs of modules, also for imports inside functions."""

    def find_module(path: Path) -> Path | None:
        if path.is_dir():
            return path.relative_to(directory) / "__init__"
        exists = path.with_suffix(".py").exists() or path.with_suffix(".pyi").exists()
        return path.relative_to(directory) if exists else None

    for path in sorted(directory.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                for alias in node.names:
                    if module := find_module(base / alias.name) or find_module(base):
                        yield path.relative_to(directory).with_suffix(""), module


def find_violations(dependencies: Iterator[Dependency], layers: list[set[str]]) -> Iterator[str]:
    def get_layer(unit: Path) -> tuple[int, str]:
        name = unit.parts[0] if any(unit.parts[0] in layer for layer in layers) else ""
        return next(index for index, layer in enumerate(layers) if name in layer), name

    graph = defaultdict(set)
    for user, used in dependencies:
        if user == used:
            continue
        graph[user].add(used)
        if get_layer(user) != get_layer(used) and get_layer(user)[0] <= get_layer(used)[0]:
            yield f"{user} depends on {used}, which is not in a lower layer"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "cycle: " + " <- ".join(map(str, error.args[1]))


if __name__ == "__main__":
    violations = [
        *find_violations(find_includes(ROOT_DIRECTORY / "src"), C_LAYERS),
        *find_violations(find_includes(ROOT_DIRECTORY / "python/ext"), [{""}]),
        *find_violations(find_imports(ROOT_DIRECTORY / "python/edgewise"), PYTHON_LAYERS),
    ]
    sys.exit("\n".join(violations) or 0)
