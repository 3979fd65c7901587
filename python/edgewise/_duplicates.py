"""Value counts and duplicate rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arguments import get_choice
from ._backends import NUMPY, Array
from ._columns import Column, select_column_backend
from ._core import KEEP_RULES
from ._dictionary import compute_equality_codes
from ._hints import explain_keywords
from ._index import factorize_column
from ._typing import ArrayT, ColumnOf

if TYPE_CHECKING:
    from ._core import IndexOptions

KEEP_CHOICES: dict[Any, int] = {
    "first": KEEP_RULES["first"],
    "last": KEEP_RULES["last"],
    False: KEEP_RULES["none"],
}


@overload
def count_values(
    column: ColumnOf[ArrayT],
    match_missing: bool = False,
    *,
    dtype: Any = "int64",
    device: Any = None,
) -> tuple[ArrayT, ArrayT]: ...
@overload
def count_values(
    column: Array, match_missing: bool = False, *, dtype: Any = "int64", device: Any = None
) -> tuple[Array, Array]: ...
@explain_keywords
def count_values(
    column: Array, match_missing: bool = False, *, dtype: Any = "int64", device: Any = None
) -> tuple[Array, Array]:
    """Count the rows of each distinct value.

    Args:
        column: A column, or a tuple of columns.
        match_missing: Whether missing values (NaN or null) form one more distinct value. By default
            they are not counted.
        dtype: The type of the counts, "int64" or "int32".
        device: Where to run: "cpu", "cuda" or "cuda:N". Defaults to the device of `column`.

    Returns:
        (uniques, counts): the distinct values in order of first occurrence, and their row counts.
    """
    values = Column(column, "column")
    backend = select_column_backend(device, values)
    counts, uniques = factorize_column(backend, values, match_missing, dtype, returns_counts=True)
    return uniques, values.wrap(counts)


@overload
def find_duplicates(
    column: ColumnOf[ArrayT],
    keep: Literal["first", "last", False] = "first",
    *,
    match_missing: bool = True,
    device: Any = None,
) -> ArrayT: ...
@overload
def find_duplicates(
    column: Array,
    keep: Literal["first", "last", False] = "first",
    *,
    match_missing: bool = True,
    device: Any = None,
) -> Array: ...
@explain_keywords
def find_duplicates(
    column: Array,
    keep: Literal["first", "last", False] = "first",
    *,
    match_missing: bool = True,
    device: Any = None,
) -> Array:
    """Return whether each row is a duplicate, as `pandas.Series.duplicated` does.

    Args:
        column: A column, or a tuple of columns.
        keep: Which row of each value is not a duplicate: the "first" or the "last". With False, all
            rows of a value are duplicates if it has more than one.
        match_missing: Whether missing values (NaN or null) equal each other, as they do in pandas.
            If not, a missing value is never a duplicate.
        device: Where to run: "cpu", "cuda" or "cuda:N". Defaults to the device of `column`.
    """
    keep_rule = get_choice("keep", keep, KEEP_CHOICES)
    options: IndexOptions = {"match_missing": match_missing}
    if device is None and NUMPY.is_view(column):
        return _core.find_duplicates(NUMPY.execution_context, column, keep_rule, options)[0]
    values = Column(column, "column")
    values.replace_dictionaries(compute_equality_codes)
    backend = select_column_backend(device, values)
    (flags,) = backend.run(_core.find_duplicates, values.as_view(backend), keep_rule, options)
    return values.wrap_aligned(flags)
