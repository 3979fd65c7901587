"""A type checker infers the library of a result from that of the input."""

import inspect
import subprocess
import sys
import typing

import pytest

import edgewise as ew

PROGRAM = """
from typing import Any, assert_type

import numpy as np
import polars as pl
from numpy.typing import NDArray

import edgewise as ew


class Tensor:
    def resolve_neg(self) -> "Tensor": ...  # type: ignore[empty-body]
    def size(self) -> int: ...  # type: ignore[empty-body]


def check(g: ew.Graph, array: NDArray[np.int32], series: pl.Series, tensor: Tensor) -> None:
    assert_type(ew.rank(array), NDArray[Any])
    assert_type(ew.rank(series, method="dense"), pl.Series)
    assert_type(ew.rank([1, 2]), Any)
    assert_type(ew.isin(tensor, array), Tensor)
    assert_type(ew.factorize(series), tuple[pl.Series, pl.Series])
    assert_type(ew.Index(array).join(tensor), tuple[Tensor, Tensor])
    assert_type(ew.sample_subgraph(g, tensor, [5]).nodes, Tensor)
    assert_type(ew.sample_neighbors(g, array, 5).edge_ids, NDArray[Any] | None)
    assert_type(ew.score_links(g, series, series), Any)
    assert_type(ew.select_top_k(tensor, 5), tuple[Tensor, Tensor])
    subgraph: ew.Subgraph = ew.sample_subgraph(g, tensor, [5])
    ew.rank(array, method="ordinal")  # type: ignore[call-overload]
    ew.value_counts(array)  # type: ignore[attr-defined]
"""


def test_return_types_follow_the_input(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # Checking PyTorch's annotations would take most of a minute.
    skipped = ",".join(f"{name}.*" for name in ("torch", "torch_geometric", "jax", "scipy"))
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\nfollow_imports = silent\n"
        f"[mypy-{skipped}]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    command = sys.executable, "-m", "mypy", "program.py"
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def describe_parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def test_overloads_have_the_parameters_of_their_function():
    functions = [*map(vars(ew).get, ew.__all__), *vars(ew.Index).values()]
    pairs = [(f, o) for f in functions if inspect.isfunction(f) for o in typing.get_overloads(f)]
    assert pairs
    for function, overload in pairs:
        assert describe_parameters(overload) == describe_parameters(function), function
