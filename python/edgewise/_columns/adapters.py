"""Column adapters, which convert each library's columns to arrays and results back to columns."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._backends import NUMPY, Array, get_backend_resolver, may_be_foreign
from .._backends.protocols import ArrowDeviceArray, has_protocol
from .dictionary import Dictionary
from .direct import read_numbers, read_objects, view_padded_strings
from .field import Field, set_validity

MIN_ROWS_PER_CATEGORY = 16
OBJECT_DTYPE_KINDS = "OSTU"  # NumPy's objects and its three string types


class ColumnAdapter:
    """The adapter for arrays that have a back end, which also allocates their results."""

    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        """Convert `values` faster than through `to_array`, or return None."""
        return None

    def to_array(self, values: Any, name: str) -> Any:
        """Return `values` as an array with a back end, a masked array or an Arrow array."""
        return values

    def gather_results(self, dictionary: Dictionary, table: Array) -> Any:
        """Return each row's result for `wrap_aligned`, from those of the dictionary's entries."""
        return dictionary.gather(table)

    def wrap_aligned(self, values: Any, result: Array) -> Any:
        """Convert a result with one element for each row of `values` to the type of `values`."""
        return self.wrap(values, result)

    def wrap(self, values: Any, result: Array) -> Any:
        """Convert a result of any length to the type of `values`."""
        return result

    def wrap_ranks(self, values: Any, result: Array) -> Any:
        """Convert ranks, in which NaN or 0 denotes a row without a rank."""
        return self.wrap_aligned(values, result)

    def take(self, values: Any, rows: Array) -> Any:
        return values[rows]


class NumPyAdapter(ColumnAdapter):
    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        if values.dtype.kind not in "OSU" or type(values) is not np.ndarray:
            return None
        flat = np.require(values, requirements=["C", "A"]).reshape(-1)
        return read_objects(flat, name) if flat.dtype.kind == "O" else view_padded_strings(flat)

    def to_array(self, values: Any, name: str) -> Any:
        if values.dtype.kind not in OBJECT_DTYPE_KINDS or values.ndim == 0:
            return values
        from .arrow import convert_to_arrow

        # Convert through objects, because PyArrow truncates NumPy's strings at a zero byte.
        objects = np.ma.getdata(values).astype(object).ravel()
        objects[np.ma.getmaskarray(values).ravel()] = None
        return convert_to_arrow(objects, name)


def _advise_on_non_column(values: Any, name: str) -> str:
    if type(values).__name__.endswith("GroupBy"):
        return "; to rank within groups, write rank(frame['value'], by=frame['group'])"
    if isinstance(values, str) and name == "by":
        return f"; pass the column and not its name, as in by=frame[{values!r}]"
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return f"; pass list({name})"
    return f"; for one value, pass [{values!r}]" if np.isscalar(values) else ""


class SequenceAdapter(ColumnAdapter):
    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        if type(values) not in (list, tuple):
            return None
        return read_objects(values if type(values) is list else list(values), name)

    def to_array(self, values: Any, name: str) -> Any:
        if not isinstance(values, Sequence) or isinstance(values, str | bytes):
            advice = _advise_on_non_column(values, name)
            raise TypeError(f"{name} must be a column, not {type(values).__name__}{advice}")
        objects = list(values)
        if (field := read_numbers(objects)) and field.validity is None:
            return field.values
        from .arrow import convert_to_arrow

        return convert_to_arrow(objects, name)

    def take(self, values: Any, rows: Array) -> Any:
        elements = [values[row] for row in rows.tolist()]
        field = read_numbers(elements)
        return field.values if field and field.validity is None else np.array(elements, object)


class ArrowAdapter(ColumnAdapter):
    def to_array(self, values: Any, name: str) -> Any:
        import pyarrow as pa

        if isinstance(values, pa.Array | pa.ChunkedArray):
            return values
        return (pa.array if hasattr(values, "__arrow_c_array__") else pa.chunked_array)(values)

    def gather_results(self, dictionary: Dictionary, table: Array) -> Any:
        if table.dtype.kind != "b":
            return dictionary.gather(table)
        import pyarrow as pa

        bitmap = pa.py_buffer(dictionary.gather(table, packs_bits=True))
        return pa.Array.from_buffers(pa.bool_(), len(dictionary.codes), [None, bitmap])

    def wrap(self, values: Any, result: Array) -> Any:
        import pyarrow as pa

        from .arrow import to_arrow

        array = to_arrow(result) if isinstance(result, np.ndarray) else result
        return pa.chunked_array([array]) if isinstance(values, pa.ChunkedArray) else array

    def wrap_ranks(self, values: Any, result: Array) -> Any:
        from .arrow import create_nullable_ranks

        return self.wrap(values, create_nullable_ranks(result))

    def take(self, values: Any, rows: Array) -> Any:
        from .arrow import take_rows

        return take_rows(self.to_array(values, ""), rows)


class ArrowDeviceAdapter(ColumnAdapter):
    """Results are DeviceArrays, which cannot hold the distinct values of a column of any type."""

    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        from .arrow_device import create_device_field

        return create_device_field(values, name)

    def take(self, values: Any, rows: Array) -> Any:
        from .arrow_device import copy_to_host

        return copy_to_host(values).take(np.asarray(rows))


class PolarsAdapter(ArrowAdapter):
    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        """Exporting a Categorical renumbers every row, because its categories are shared."""
        categories: Any = getattr(values.dtype, "categories", None)
        if not hasattr(categories, "to_series"):
            return None
        with contextlib.suppress(IndexError):  # the categories have no length
            if categories[len(values) // MIN_ROWS_PER_CATEGORY] is not None:
                return None
        import pyarrow as pa

        from .arrow import combine_chunks

        columns = categories.to_series(), values.to_physical()
        dictionary, codes = (combine_chunks(pa.chunked_array(column)) for column in columns)
        return Dictionary(dictionary, codes, name)

    def to_array(self, values: Any, name: str) -> Any:
        if values.dtype.is_object() or str(values.dtype).endswith("Int128"):
            raise TypeError(f"{name} has the type {values.dtype}, which is not supported")
        return super().to_array(values, name)

    def wrap(self, values: Any, result: Array) -> Any:
        from .arrow import to_arrow

        is_mask = isinstance(result, np.ndarray) and result.dtype.kind == "b"
        return type(values)(values.name, to_arrow(result) if is_mask else result)

    def take(self, values: Any, rows: Array) -> Any:
        return values.gather(rows)


class PandasAdapter(ColumnAdapter):
    """An Index or an extension array. As in pandas, the results are NumPy arrays."""

    def read_directly(self, values: Any, name: str) -> Field | Dictionary | None:
        if isinstance(values.dtype, np.dtype):
            return NumPyAdapter().read_directly(np.asarray(values), name)
        array = getattr(values, "array", values)
        if hasattr(array.dtype, "categories"):
            from .arrow import convert_to_arrow

            empty = convert_to_arrow(array[:0], name)
            return Dictionary(empty.dictionary, array.codes, name, empty.type.ordered)
        # pandas has no public access to the arrays of its nullable types without a copy.
        data, mask = getattr(array, "_data", None), getattr(array, "_mask", None)
        if array.dtype.kind in "biuf" and type(data) is type(mask) is np.ndarray:
            return set_validity(Field(data, NUMPY), mask)
        return None

    def to_array(self, values: Any, name: str) -> Any:
        if isinstance(values.dtype, np.dtype):
            return NumPyAdapter().to_array(np.asarray(values), name)
        from .arrow import convert_to_arrow

        return convert_to_arrow(getattr(values, "array", values), name)

    def take(self, values: Any, rows: Array) -> Any:
        return values.take(rows)


class PandasSeriesAdapter(PandasAdapter):
    def wrap_aligned(self, values: Any, result: Array) -> Any:
        return values._constructor(result, values.index, name=values.name, copy=False)

    def wrap(self, values: Any, result: Array) -> Any:
        return values._constructor(result, name=values.name, copy=False)

    def take(self, values: Any, rows: Array) -> Any:
        array = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
        return values._constructor(
            array.take(rows), dtype=values.dtype, name=values.name, copy=False
        )


class TableAdapter(ColumnAdapter):
    """Rejects data frames, tables and multi-indexes."""

    def to_array(self, values: Any, name: str) -> Any:
        if hasattr(values, "levels"):
            columns = [f"{name}.get_level_values({level})" for level in range(values.nlevels)]
        else:
            labels = getattr(type(values), "column_names", None) and values.column_names
            columns = [f"{name}[{label!r}]" for label in labels or values.columns]
        message = f"{name} is a {type(values).__name__}; pass one column, or a tuple of them"
        if len(columns) > 1:
            message += f", as in {columns[0]} or ({columns[0]}, {columns[1]})"
        raise TypeError(f"{message}, as in {columns[0]}" if len(columns) == 1 else message)


def is_column(values: Any) -> bool:
    if isinstance(values, str | bytes):
        return False
    if not hasattr(values, "__len__"):
        return may_be_foreign(values.__class__) and has_protocol(values)
    return getattr(values, "ndim", 1) != 0


def is_nested(values: Any) -> bool:
    """Return whether `values` is a list or a tuple whose first element is a column."""
    return isinstance(values, list | tuple) and bool(values) and is_column(values[0])


@functools.cache
def get_adapter(column_type: Any) -> ColumnAdapter:
    """Return the adapter for instances of `column_type`, without importing their library."""
    if issubclass(column_type, np.ndarray):
        return NumPyAdapter()
    if get_backend_resolver(column_type):
        return ColumnAdapter()
    if column_type is ArrowDeviceArray:
        return ArrowDeviceAdapter()
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in column_type.__mro__}
    if hasattr(column_type, "columns") or hasattr(column_type, "levels"):
        return TableAdapter()
    if ("polars", "Series") in bases:
        return PolarsAdapter()
    if ("pandas", "Series") in bases:
        return PandasSeriesAdapter()
    if bases & {("pandas", "Index"), ("pandas", "ExtensionArray")}:
        return PandasAdapter()
    if hasattr(column_type, "__arrow_c_array__") or hasattr(column_type, "__arrow_c_stream__"):
        return ArrowAdapter()
    return SequenceAdapter()
