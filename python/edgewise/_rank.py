"""Ranking of the values in a column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arguments import ID_TYPES, get_choice, get_type_code
from ._backends import NUMPY, Array
from ._columns import Column, align_groups, is_nested, select_column_backend
from ._core import MISSING_RULES, TIE_RULES, TYPE_CODES
from ._dictionary import compute_equality_codes, compute_sort_codes
from ._hints import explain_keywords
from ._typing import ArrayT, ColumnOf

if TYPE_CHECKING:
    from ._core import RankOptions

MAX_NDIM = 32
RANK_TYPES = {name: TYPE_CODES[name] for name in ("float64", "float32")} | ID_TYPES


@overload
def rank(
    values: ColumnOf[ArrayT],
    method: Literal["average", "first", "min", "max", "dense"] = "average",
    ascending: bool = True,
    na_option: Literal["keep", "top", "bottom"] = "keep",
    pct: bool = False,
    by: Array | None = None,
    dtype: Any = "float64",
    *,
    device: Any = None,
) -> ArrayT: ...
@overload
def rank(
    values: Array,
    method: Literal["average", "first", "min", "max", "dense"] = "average",
    ascending: bool = True,
    na_option: Literal["keep", "top", "bottom"] = "keep",
    pct: bool = False,
    by: Array | None = None,
    dtype: Any = "float64",
    *,
    device: Any = None,
) -> Array: ...
@explain_keywords
def rank(
    values: Array,
    method: Literal["average", "first", "min", "max", "dense"] = "average",
    ascending: bool = True,
    na_option: Literal["keep", "top", "bottom"] = "keep",
    pct: bool = False,
    by: Array | None = None,
    dtype: Any = "float64",
    *,
    device: Any = None,
) -> Array:
    """Rank values from 1, with the options of `pandas.Series.rank`.

    Args:
        values: A column, or a multidimensional array, which is ranked along its last axis.
        method: The rank of tied values: their "average", "min" or "max" rank, their ranks in row
            order ("first"), or consecutive ranks for distinct values ("dense").
        ascending: Whether the smallest value has rank 1.
        na_option: Whether missing values get no rank ("keep"), or the smallest ("top") or largest
            ("bottom") ranks.
        pct: Whether to divide by the number of ranked rows, or with "dense" of distinct values.
        by: A column, or a tuple or list of columns, within whose groups to rank. If `values` is a
            pandas Series, each Series in `by` is aligned on its index.
        dtype: "float64", "float32", "int64" or "int32". Integer types support neither "average"
            nor `pct`.
        device: Where to run: "cpu", "cuda" or "cuda:N". Defaults to the device of the inputs.

    Returns:
        The ranks, in the library and shape of `values`. A row without a rank has NaN, 0 with an
        integer `dtype`, or null in Arrow and Polars.
    """
    if ascending not in (True, False):
        raise TypeError(
            f"ascending must be True or False, not {ascending!r}; it applies to all columns"
        )
    options: RankOptions = {
        "ties": get_choice("method", method, TIE_RULES),
        "missing": get_choice("na_option", na_option, MISSING_RULES),
        "descending": not ascending,
        "percent": pct,
    }
    output_type = get_type_code(dtype, RANK_TYPES)
    if by is None and device is None and NUMPY.is_view(values):
        context = NUMPY.execution_context
        return _core.rank(context, values, None, options, output_type=output_type)[0]

    if isinstance(values, list) and is_nested(values):
        raise TypeError("values is a nested list; pass one column, or a matrix as an array")
    max_ndim = MAX_NDIM if by is None else 1
    column = Column(values, "values", max_ndim=max_ndim)
    column.replace_dictionaries(compute_sort_codes)
    if by is None:
        backend, group_view = select_column_backend(device, column), None
    else:
        if isinstance(by, list) and by and isinstance(by[0], list):
            by = tuple(by)  # pandas' groupby reads nested lists as columns
        groups = Column(align_groups(by, values), "by")
        groups.replace_dictionaries(compute_equality_codes)
        backend = select_column_backend(device, column, groups)
        group_view = groups.as_view(backend)
    values = values if column.is_tuple else column.inputs[0]  # a foreign array has been imported
    if is_matrix := getattr(values, "ndim", 1) > 1:
        options["segment"] = values.shape[-1]
    (ranks,) = backend.run(
        _core.rank, column.as_view(backend), group_view, options, output_type=output_type
    )
    return ranks.reshape(values.shape) if is_matrix else column.adapter.wrap_ranks(values, ranks)
