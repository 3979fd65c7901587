"""The hash index, and the operations that are built on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from . import _core
from ._arguments import get_choice, get_type_code, resolve_seed
from ._backends import HOST, NUMPY, Array, ArrayBackend, format_device, get_backend, parse_device
from ._columns import NUMERIC_KEY_TYPES, Column, is_column, select_column_backend
from ._core import DEFAULT_TYPE, TYPE_CODES
from ._dictionary import (
    DictionaryIndex,
    DictionaryIndexes,
    compute_equality_codes,
    encode_keys,
    translate_fields,
)
from ._hints import explain_keywords
from ._index_state import VERSION, export_field, restore_field
from ._typing import ArrayT, ColumnOf

if TYPE_CHECKING:
    from ._core import IndexOptions, Results

JOIN_FUNCTIONS: dict[str, Callable[..., Results]] = {
    "inner": _core.index_join,
    "left": _core.index_left_join,
    "outer": _core.index_outer_join,
}


def _unwrap_scalar(value: Any) -> Any:
    """Convert an Arrow scalar or an array without dimensions. NumPy's keep their time unit."""
    if isinstance(value, np.generic | np.ndarray):
        return np.asarray(value)[()]
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.item() if hasattr(value, "item") else value


class Index:
    """An immutable hash index over a column. It keeps no reference to the keys.

    Probes of another numeric type or time unit are compared by exact value. Queries return columns
    of the probes' library. `len(index)` is the number of rows, and `key in index` tests one key.

    Args:
        keys: A column, or a tuple of columns.
        seed: The salt of the hash function, which affects no result. Defaults to a random salt.
        match_missing: Whether missing values (NaN or null) equal each other. By default they equal
            nothing.
        device: Where to build: "cpu", "cuda" or "cuda:N". Defaults to the device of `keys`.
    """

    def __init__(
        self,
        keys: Array,
        seed: int | None = None,
        match_missing: bool = False,
        *,
        device: Any = None,
    ) -> None:
        self._dictionary_indexes: DictionaryIndexes = {}
        self._match_missing = match_missing
        if device is None and NUMPY.is_view(keys):
            self._backend: ArrayBackend = NUMPY
            view, self._key_types, self._row_count = keys, NUMERIC_KEY_TYPES, len(keys)
        else:
            column = Column(keys, "keys")
            self._backend = select_column_backend(device, column)
            self._dictionary_indexes = encode_keys(column, self._backend, match_missing)
            view, self._key_types = column.as_view(self._backend), column.get_key_types()
            self._row_count = column.row_count
        options: IndexOptions = {"match_missing": match_missing}
        if seed is not None:
            options["seed"] = resolve_seed(seed)
        (self._handle,) = self._backend.run(_core.index_create, view, options)

    def __len__(self) -> int:
        return self._row_count

    def __contains__(self, key: Any) -> bool:
        """As in a set, a key of another type is absent. A multicolumn key is a tuple."""
        values = key if isinstance(key, tuple) else (key,)
        if any(map(is_column, values)):
            raise TypeError("`in` tests one key; for a column, write index.contains(probes)")
        if len(values) != len(self._key_types):
            return False
        try:
            probes = Column(tuple([_unwrap_scalar(value)] for value in values), "key")
            self._prepare_probes(probes)
        except TypeError:
            return False
        backend = NUMPY.with_device(self._backend.device)
        view = probes.as_view(backend)
        return bool(
            backend.run(_core.index_contains, self._handle, view, output_type=DEFAULT_TYPE)[0][0]
        )

    def __repr__(self) -> str:
        columns = f", columns={len(self._key_types)}" if len(self._key_types) > 1 else ""
        option = ", match_missing=True" if self._match_missing else ""
        return f"Index(rows={len(self)}{columns}{option}, device={self.device!r})"

    def __getstate__(self) -> dict[str, Any]:
        """`prototype` is an empty array of the library in which a list of probes gets results."""
        return {
            "version": VERSION,
            "match_missing": bool(self._match_missing),
            "device": self.device,
            "prototype": self._backend.with_device(HOST).allocate(0, TYPE_CODES["int64"])[0],
            "fields": [
                export_field(self._handle, self._backend.device, position, type_class)
                for position, (type_class, _) in enumerate(self._key_types)
            ],
            "dictionaries": {
                position: index.export_entries()
                for position, index in self._dictionary_indexes.items()
            },
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != VERSION:
            raise ValueError(
                f"the pickled Index has the version {state['version']}, but this release reads "
                f"version {VERSION}; upgrade edgewise"
            )
        self._match_missing = match_missing = state["match_missing"]
        self._backend = get_backend(state["prototype"]).with_device(parse_device(state["device"]))
        self._dictionary_indexes = {
            position: DictionaryIndex(restore_field(entries), match_missing)
            for position, entries in state["dictionaries"].items()
        }
        fields = [*map(restore_field, state["fields"])]
        self._key_types, self._row_count = [field.key_type for field in fields], fields[0].length
        is_plain = self._backend is NUMPY and not self._dictionary_indexes
        if is_plain and self._key_types == NUMERIC_KEY_TYPES:
            self._key_types = NUMERIC_KEY_TYPES  # enables the fast path
        view = [field.as_view(self._backend, "keys") for field in fields]
        options: IndexOptions = {"match_missing": match_missing}
        (self._handle,) = self._backend.run(_core.index_create, view, options)

    @property
    def device(self) -> str:
        """The device of the index: "cpu" or "cuda:N"."""
        return format_device(self._backend.device)

    @overload
    def contains(self, probes: ColumnOf[ArrayT]) -> ArrayT: ...
    @overload
    def contains(self, probes: Array) -> Array: ...
    def contains(self, probes: Array) -> Array:
        """Return whether each probe is among the keys.

        Args:
            probes: A column, or a tuple with as many columns as the keys have.
        """
        return self._query_elementwise(_core.index_contains, probes, DEFAULT_TYPE)

    @overload
    def count(self, probes: ColumnOf[ArrayT], *, dtype: Any = "int64") -> ArrayT: ...
    @overload
    def count(self, probes: Array, *, dtype: Any = "int64") -> Array: ...
    def count(self, probes: Array, *, dtype: Any = "int64") -> Array:
        """Return the number of keys that equal each probe.

        Args:
            probes: A column, or a tuple with as many columns as the keys have.
            dtype: The type of the counts, "int64" or "int32".
        """
        return self._query_elementwise(_core.index_count, probes, get_type_code(dtype))

    @overload
    def find_first(self, probes: ColumnOf[ArrayT], *, dtype: Any = "int64") -> ArrayT: ...
    @overload
    def find_first(self, probes: Array, *, dtype: Any = "int64") -> Array: ...
    def find_first(self, probes: Array, *, dtype: Any = "int64") -> Array:
        """Return the first row whose key equals each probe, or -1 if there is none.

        Args:
            probes: A column, or a tuple with as many columns as the keys have.
            dtype: The type of the rows, "int64" or "int32".
        """
        return self._query_elementwise(_core.index_find_first, probes, get_type_code(dtype))

    @overload
    def join(
        self,
        probes: ColumnOf[ArrayT],
        *,
        how: Literal["inner", "left", "outer"] = "inner",
        dtype: Any = "int64",
    ) -> tuple[ArrayT, ArrayT]: ...
    @overload
    def join(
        self,
        probes: Array,
        *,
        how: Literal["inner", "left", "outer"] = "inner",
        dtype: Any = "int64",
    ) -> tuple[Array, Array]: ...
    @explain_keywords
    def join(
        self,
        probes: Array,
        *,
        how: Literal["inner", "left", "outer"] = "inner",
        dtype: Any = "int64",
    ) -> tuple[Array, Array]:
        """Return all matches as (probe rows, key rows), sorted by probe row and then by key row.

        Args:
            probes: A column, or a tuple with as many columns as the keys have.
            how: With "left", a probe without a match has one pair, whose key row is -1. "outer"
                also appends (-1, row) for each key without a match, in row order.
            dtype: The type of the rows, "int64" or "int32".
        """
        join, output_type = get_choice("how", how, JOIN_FUNCTIONS), get_type_code(dtype)
        if self._has_fast_path(probes):
            return join(NUMPY.execution_context, self._handle, probes, output_type=output_type)
        column = Column(probes, "probes")
        backend = self._prepare_probes(column)
        probe_rows, key_rows = backend.run(
            join, self._handle, column.as_view(backend), output_type=output_type
        )
        return column.wrap(probe_rows), column.wrap(key_rows)

    def join_size(self, probes: Array) -> int:
        """Return the number of matches that an inner `join` would return.

        Args:
            probes: A column, or a tuple with as many columns as the keys have.
        """
        column = Column(probes, "probes")
        backend = self._prepare_probes(column)
        return int(backend.run(_core.index_join_size, self._handle, column.as_view(backend))[0])

    def _has_fast_path(self, probes: Array) -> bool:
        return self._key_types is NUMERIC_KEY_TYPES and NUMPY.is_view(probes)

    def _prepare_probes(self, probes: Column) -> ArrayBackend:
        """Make `probes` comparable with the keys, and return the back end for the query."""
        translate_fields(probes, self._dictionary_indexes)
        probes.match_key_types(self._key_types)
        return probes.get_result_backend(self._backend)

    def _query_elementwise(
        self, query: Callable[..., Results], probes: Array, output_type: int
    ) -> Array:
        if self._has_fast_path(probes):
            return query(NUMPY.execution_context, self._handle, probes, output_type=output_type)[0]
        column = Column(probes, "probes")
        column.split_dictionary(self._backend)
        backend = self._prepare_probes(column)
        view = column.as_view(backend)
        return column.wrap_aligned(
            backend.run(query, self._handle, view, output_type=output_type)[0]
        )


@overload
def isin(
    probes: ColumnOf[ArrayT], keys: Array, match_missing: bool = False, *, device: Any = None
) -> ArrayT: ...
@overload
def isin(
    probes: Array, keys: Array, match_missing: bool = False, *, device: Any = None
) -> Array: ...
@explain_keywords
def isin(probes: Array, keys: Array, match_missing: bool = False, *, device: Any = None) -> Array:
    """Return whether each probe is among the keys. It is faster than an `Index` that is used once.

    Args:
        probes: A column, or a tuple of columns.
        keys: A column or a set, or a tuple with as many columns as `probes`.
        match_missing: Whether missing values (NaN or null) equal each other.
        device: Where to run: "cpu", "cuda" or "cuda:N". Defaults to the device of the inputs.
    """
    options: IndexOptions = {"match_missing": match_missing}
    if device is None and NUMPY.is_view(probes) and NUMPY.is_view(keys):
        return _core.isin(NUMPY.execution_context, probes, keys, options)[0]
    probe_column = Column(probes, "probes")
    key_column = Column(list(keys) if isinstance(keys, set | frozenset) else keys, "keys")
    backend = select_column_backend(device, probe_column, key_column)
    probe_column.split_dictionary(backend)
    translate_fields(probe_column, encode_keys(key_column, backend, match_missing))
    probe_column.match_key_types(key_column.get_key_types())
    (found,) = backend.run(
        _core.isin, probe_column.as_view(backend), key_column.as_view(backend), options
    )
    return probe_column.wrap_aligned(found)


def factorize_column(
    backend: ArrayBackend,
    column: Column,
    match_missing: bool,
    dtype: Any,
    returns_counts: bool = False,
) -> tuple[Array, Array]:
    """Return the codes as an array of `backend`, and the distinct values in the column's type.

    With `returns_counts`, the row count of each distinct value replaces the codes.
    """
    column.replace_dictionaries(compute_equality_codes)
    return_first_rows = not column.is_numeric_array
    codes, distinct = backend.run(
        _core.count_values if returns_counts else _core.factorize,
        column.as_view(backend),
        {"match_missing": match_missing},
        output_type=get_type_code(dtype),
        return_first_rows=return_first_rows,
    )
    return codes, column.take(distinct) if return_first_rows else distinct


@overload
def factorize(
    values: ColumnOf[ArrayT],
    match_missing: bool = False,
    *,
    dtype: Any = "int64",
    device: Any = None,
) -> tuple[ArrayT, ArrayT]: ...
@overload
def factorize(
    values: Array, match_missing: bool = False, *, dtype: Any = "int64", device: Any = None
) -> tuple[Array, Array]: ...
@explain_keywords
def factorize(
    values: Array, match_missing: bool = False, *, dtype: Any = "int64", device: Any = None
) -> tuple[Array, Array]:
    """Encode the distinct values as consecutive integers, in order of first occurrence.

    Args:
        values: A column, or a tuple of columns.
        match_missing: Whether missing values (NaN or null) form one more distinct value. By default
            their code is -1.
        dtype: The type of the codes, "int64" or "int32".
        device: Where to run: "cpu", "cuda" or "cuda:N". Defaults to the device of `values`.

    Returns:
        (codes, uniques): the code of each row, and the value of each code.
    """
    if device is None and NUMPY.is_view(values):
        return _core.factorize(
            NUMPY.execution_context,
            values,
            {"match_missing": match_missing},
            output_type=get_type_code(dtype),
            return_first_rows=False,
        )
    column = Column(values, "values")
    backend = select_column_backend(device, column)
    codes, uniques = factorize_column(backend, column, match_missing, dtype)
    return column.wrap_aligned(codes), uniques
