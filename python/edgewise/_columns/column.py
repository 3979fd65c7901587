"""A column argument: one column of any library, or a tuple of them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._backends import (
    HOST,
    NUMPY,
    Array,
    ArrayBackend,
    check_length,
    check_shape,
    get_backend_resolver,
    import_array,
    parse_device,
)
from .adapters import ArrowAdapter, SequenceAdapter, get_adapter, is_column, is_nested
from .alignment import check_equal_indexes
from .dictionary import Dictionary
from .field import NUMBERS, Field, KeyType, create_numpy_field

if TYPE_CHECKING:
    from .._core import ColumnView

NUMERIC_KEY_TYPES: list[KeyType] = [(NUMBERS, False)]


def _is_multicolumn(values: tuple[Any, ...] | list[Any], name: str) -> bool:
    """Return whether `values` is a tuple of columns, or a list of them that includes an array."""
    if isinstance(values, tuple):
        return any(map(is_column, values))
    if not is_nested(values):
        return False
    if any(map(_is_array, values)):
        return True
    if isinstance(values[0], list | tuple):
        raise TypeError(
            f"{name} is a list of {type(values[0]).__name__}s, which could be rows or columns; "
            "pass a tuple of columns"
        )
    return False


def _is_array(values: Any) -> bool:
    return (
        is_column(values)
        and type(get_adapter(import_array(values).__class__)) is not SequenceAdapter
    )


def _convert_column(values: Any, name: str, max_ndim: int) -> Field | Dictionary:
    check_length(name, operator.length_hint(values))
    adapter = get_adapter(values.__class__)
    array = adapter.read_directly(values, name) or adapter.to_array(values, name)
    # A failed attribute lookup on a Polars Series takes 10 microseconds.
    if not isinstance(adapter, ArrowAdapter) and getattr(values, "ndim", 1) != 1:
        check_shape(values, name, max_ndim)
    if isinstance(array, np.ndarray):
        return create_numpy_field(array, name)
    if isinstance(array, Field | Dictionary):
        return array
    if resolve := get_backend_resolver(array.__class__):
        return Field(array, resolve(array))
    from .arrow import combine_chunks, create_arrow_field

    array = combine_chunks(array)
    if hasattr(array, "dictionary"):
        return Dictionary(array.dictionary, array.indices, name, array.type.ordered)
    return create_arrow_field(array, name)


class Column:
    """The fields of an argument, and the conversion of results to that argument's library.

    A dictionary-encoded field is decoded when it is first needed, unless it was replaced by then.

    Args:
        values: A column, or a tuple or list of columns.
        name: The name of the parameter, for error messages.
        max_ndim: The maximum number of dimensions of a single column.
    """

    __slots__ = "adapter", "backends", "fields", "gathered", "inputs", "is_tuple", "name"

    def __init__(self, values: Any, name: str, *, max_ndim: int = 1) -> None:
        self.name = name
        self.gathered: Dictionary | None = None
        self.is_tuple = isinstance(values, (tuple, list)) and _is_multicolumn(values, name)
        self.inputs = [*map(import_array, values)] if self.is_tuple else [import_array(values)]
        self.adapter = get_adapter(self.inputs[0].__class__)
        if self.is_tuple:
            check_equal_indexes(values, name)
            max_ndim = 1
        self.fields = [_convert_column(column, name, max_ndim) for column in self.inputs]
        self.backends = [f.backend if isinstance(f, Field) else NUMPY for f in self.fields]

    def replace_dictionaries(self, replace: Callable[[Dictionary], Field]) -> list[Field]:
        """Replace each dictionary-encoded field, and return all fields."""
        fields = [f if isinstance(f, Field) else replace(f) for f in self.fields]
        self.fields = [*fields]
        return fields

    def split_dictionary(self, backend: ArrayBackend) -> None:
        """Make an elementwise call on `backend` run on the entries of a single dictionary.

        `wrap_aligned` then gathers the result of each row.
        """
        field = self.fields[0]
        returns_numpy = backend is NUMPY or type(self.adapter) is not SequenceAdapter
        if (
            isinstance(field, Dictionary)
            and field.is_compact
            and returns_numpy
            and not self.is_tuple
        ):
            self.gathered, self.fields[0] = field, field.create_entry_field()

    @property
    def row_count(self) -> int:
        field = self.fields[0]
        return field.length if isinstance(field, Field) else len(field.codes)

    @property
    def is_numeric_array(self) -> bool:
        """Whether an output array of the library can represent the column's values."""
        field = self.fields[0]
        if self.is_tuple or isinstance(field, Dictionary):
            return False
        return field.values is self.inputs[0] and field.type_class == NUMBERS

    def as_view(self, backend: ArrayBackend) -> ColumnView:
        fields = self.replace_dictionaries(Dictionary.decode)
        if fields[0].is_array and not self.is_tuple:
            return backend.as_view_from(fields[0].backend, fields[0].values, self.name)
        return [field.as_view(backend, self.name) for field in fields]

    def wrap(self, result: Array) -> Any:
        """Convert a result of any length to the column's library."""
        return self.adapter.wrap(self.inputs[0], result)

    def wrap_aligned(self, result: Array) -> Any:
        """Convert a result with one element for each row to the column's library."""
        if self.gathered:
            result = self.adapter.gather_results(self.gathered, result)
        return self.adapter.wrap_aligned(self.inputs[0], result)

    def take(self, rows: Array) -> Any:
        """Return `rows` of the argument, in its original type."""
        columns = tuple(
            get_adapter(column.__class__).take(column, backend.convert_array(rows))
            for column, backend in zip(self.inputs, self.backends, strict=True)
        )
        return columns if self.is_tuple else columns[0]

    def get_result_backend(self, backend: ArrayBackend) -> ArrayBackend:
        """Return the back end for this column's results on the device of `backend`.

        A Python sequence has no framework, and gets that of `backend`.
        """
        if type(self.adapter) is SequenceAdapter:
            return backend
        return self.backends[0].with_device(backend.device)

    def get_key_types(self) -> list[KeyType]:
        return [field.key_type for field in self.replace_dictionaries(Dictionary.decode)]

    def match_key_types(self, key_types: list[KeyType]) -> None:
        """Make this column of probes comparable with keys of `key_types`, or raise TypeError."""
        fields = self.replace_dictionaries(Dictionary.decode)
        for index, (field, key_type) in enumerate(zip(fields, key_types, strict=False)):
            self.fields[index] = field.match_key_type(key_type)


def select_column_backend(device: Any, primary: Column, *others: Column) -> ArrayBackend:
    """Return the back end for the results of `primary`.

    It runs on `device` or, if that is None, on the GPU of any field that is on one.
    """
    backend = (others[0] if others else primary).backends[0]
    for column in primary, *others:
        for field_backend in column.backends:
            if field_backend.device != HOST:
                backend = field_backend
    if device is not None:
        backend = backend.with_device(parse_device(device))
    return primary.get_result_backend(backend)
