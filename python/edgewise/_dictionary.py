"""Integer codes that stand in for dictionary-encoded columns, so that calls need not decode them.

The library processes the dictionary's entries, and each row then gathers its entry's result.
"""

import numpy as np

from . import _core
from ._backends import HOST, NUMPY, Array, ArrayBackend
from ._columns import Column, Dictionary, Field, get_code_dtype
from ._core import TIE_RULES, TYPE_CODES
from ._index_state import FieldState, export_field

INT64 = TYPE_CODES["int64"]


def compute_sort_codes(dictionary: Dictionary) -> Field:
    """Return a field that sorts as the rows do: by position if ordered, and otherwise by value."""
    if dictionary.is_ordered or not dictionary.is_compact:
        return compute_equality_codes(dictionary)
    view = [dictionary.create_entry_field().as_view(NUMPY, dictionary.name)]
    (ranks,) = NUMPY.run(_core.rank, view, None, {"ties": TIE_RULES["dense"]}, output_type=INT64)
    return dictionary.recode(ranks - 1, len(ranks))


def compute_equality_codes(dictionary: Dictionary) -> Field:
    """Return a field whose rows are equal where those of `dictionary` are."""
    if not (dictionary.is_ordered or dictionary.is_compact):
        return dictionary.decode()
    try:
        view = [dictionary.create_entry_field().as_view(NUMPY, dictionary.name)]
    except TypeError:
        if not dictionary.is_ordered:
            raise
        # Such values, like the intervals of pandas.cut, are assumed to be distinct.
        positions = np.arange(len(dictionary.values))
        codes = np.append(-1, np.where(dictionary.values.is_valid(), positions, -1))
    else:
        codes, _ = NUMPY.run(_core.factorize, view, {}, output_type=INT64, return_first_rows=True)
    return dictionary.recode(codes, len(codes))


class DictionaryIndex:
    """Translates values to the first entry of a dictionary that equals each, or to -1."""

    def __init__(self, entries: Field, match_missing: bool) -> None:
        self._key_type, self._entry_count = entries.key_type, entries.length
        view = [entries.as_view(NUMPY, "keys")]
        (self._handle,) = NUMPY.run(_core.index_create, view, {"match_missing": match_missing})

    def export_entries(self) -> FieldState:
        return export_field(self._handle, HOST, 0, self._key_type[0])

    def translate(self, field: Field | Dictionary, name: str) -> Field:
        if isinstance(field, Dictionary):
            if field.is_compact:
                entries = self._find_entries(field.create_entry_field(), name)
                return field.recode(entries, self._entry_count)
            field = field.decode()
        entries = self._find_entries(field, name)
        return Field(entries.astype(get_code_dtype(self._entry_count), copy=False), NUMPY)

    def _find_entries(self, field: Field, name: str) -> Array:
        view = [field.match_key_type(self._key_type).as_view(NUMPY, name)]
        output_type = TYPE_CODES["int32"] if self._entry_count < 2**31 else INT64
        return NUMPY.run(_core.index_find_first, self._handle, view, output_type=output_type)[0]


DictionaryIndexes = dict[int, DictionaryIndex]  # by the position of the field


def encode_keys(keys: Column, backend: ArrayBackend, match_missing: bool) -> DictionaryIndexes:
    """Replace the dictionary-encoded fields of `keys` with codes, if `backend` is on the host."""
    indexes = {
        position: DictionaryIndex(field.create_entry_field(), match_missing)
        for position, field in enumerate(keys.fields)
        if isinstance(field, Dictionary) and field.is_compact and backend.device == HOST
    }
    translate_fields(keys, indexes)
    return indexes


def translate_fields(column: Column, indexes: DictionaryIndexes) -> None:
    """Replace the fields of `column` that have an index with the codes of the keys."""
    for position, index in indexes.items():
        if position < len(column.fields):
            column.fields[position] = index.translate(column.fields[position], column.name)
