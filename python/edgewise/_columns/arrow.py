"""Arrow arrays, which also represent strings and Python objects. Imported on first use."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from .._backends import NUMPY, Array, create_type_error
from .._core import TYPE_CODES, TYPE_WIDTHS
from .field import (
    BYTES,
    DURATIONS,
    NULLS,
    NUMBERS,
    SCALES,
    STRINGS,
    TIMES_OF_DAY,
    TIMESTAMPS,
    ZONED_TIMESTAMPS,
    Field,
)
from .objects import convert_objects

# The type class of each Arrow type, and the library's name for its layout.
STRING_TYPES = {
    pa.string(): (STRINGS, "string"),
    pa.large_string(): (STRINGS, "large_string"),
    pa.string_view(): (STRINGS, "string_view"),
    pa.binary(): (BYTES, "string"),
    pa.large_binary(): (BYTES, "large_string"),
    pa.binary_view(): (BYTES, "string_view"),
}
LARGE_TYPES = {STRINGS: pa.large_string(), BYTES: pa.large_binary()}


def _pack_bits(flags: Array) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def to_arrow(array: Array, is_valid: Array | None = None) -> Any:
    """Like pa.array, but without its slow import of pandas and its slow packing of bits."""
    if array.dtype.kind not in "biuf":
        return pa.array(array)
    is_mask = array.dtype.kind == "b"
    values = _pack_bits(array) if is_mask else pa.py_buffer(np.ascontiguousarray(array))
    validity = None if is_valid is None or is_valid.all() else _pack_bits(is_valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [validity, values])


def create_large_strings(offsets: Array, chars: Array) -> Any:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(chars)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def convert_to_arrow(values: Any, name: str) -> Any:
    """Convert a list, a NumPy object array or a pandas extension array without loss."""
    if isinstance(values, list | np.ndarray):
        return convert_objects(values, name)
    dtype = values.dtype
    if not hasattr(dtype, "categories"):
        if dtype.kind in "OSU" and not hasattr(values, "__arrow_array__"):
            return convert_objects(np.asarray(values, object), name)
    elif dtype.categories.dtype == object:
        indices = pa.array(values.codes, mask=values.codes < 0)
        dictionary = combine_chunks(convert_objects(np.asarray(dtype.categories), name))
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=bool(dtype.ordered))
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException as error:
        raise TypeError(f"{name} has the type {dtype}, which is not supported: {error}") from None


def _get_large_type(data_type: Any) -> Any:
    """32-bit offsets can overflow, and PyArrow implements few functions for string views."""
    return LARGE_TYPES[STRING_TYPES[data_type][0]] if data_type in STRING_TYPES else data_type


def _cast_to_large(array: Any) -> Any:
    return array.cast(_get_large_type(array.type)) if array.type in STRING_TYPES else array


def combine_chunks(array: Any) -> Any:
    """Return a chunked array as a single array, and any other array unchanged."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    if array.type in (pa.string(), pa.binary()) and array.nbytes >= 2**31:
        array = _cast_to_large(array)
    if not types.is_dictionary(array.type):
        return array.combine_chunks()
    if any(chunk.dictionary.null_count for chunk in array.chunks):  # PyArrow cannot unify these
        return pa.concat_arrays([decode_dictionary(chunk) for chunk in array.chunks])
    wide_type = pa.dictionary(
        pa.int32(), _get_large_type(array.type.value_type), array.type.ordered
    )
    return array.cast(wide_type).combine_chunks()


def take_values(values: Any, codes: Any) -> Any:
    """Return `values[codes]`. In a NumPy array of codes, -1 is null."""
    indices = to_arrow(codes, codes >= 0) if isinstance(codes, np.ndarray) else codes
    return _cast_to_large(values).take(indices)


def decode_dictionary(array: Any) -> Any:
    """Return the values of a dictionary array."""
    return take_values(array.dictionary, array.indices)


def prepend_null(array: Any) -> Any:
    return pa.concat_arrays([pa.nulls(1, array.type), array])


def take_rows(array: Any, rows: Array) -> Any:
    if array.type in (pa.string_view(), pa.binary_view()):
        return _cast_to_large(array).take(rows).cast(array.type)
    return array.take(rows)


def create_nullable_ranks(ranks: Array) -> Any:
    """Return an Arrow array that is null where `ranks` is NaN or 0."""
    return to_arrow(ranks, ranks > 0)


def _view_bytes(buffer: Any) -> Array:
    return np.frombuffer(b"" if buffer is None else buffer, np.uint8)


class HostBuffers:
    """The buffers of a PyArrow array, as NumPy arrays."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def view_values(self, dtype: Any, width: int, has_offsets: bool = False) -> Array:
        """Return the range of the value buffer, with `width` bytes a row, that the array covers."""
        array = self.array
        if not len(array):
            return np.empty(0, dtype)
        buffer = array.buffers()[1].slice(array.offset * width, (len(array) + has_offsets) * width)
        return np.frombuffer(buffer, dtype)

    def view_chars(self, offsets: Array) -> tuple[Array, ...]:
        return tuple(map(_view_bytes, self.array.buffers()[2:]))


def _create_scaled_field(buffers: Any, width: int, type_class: str, scale: int) -> Field:
    return Field(buffers.view_values(f"i{width}", width), NUMPY, type_class, scale=scale)


def _create_string_field(array: Any, buffers: Any) -> Field:
    type_class, layout = STRING_TYPES[array.type]
    width = TYPE_WIDTHS[layout]
    values = buffers.view_values("i8" if width == 8 else "i4", width, layout != "string_view")
    chars = buffers.view_chars(values)
    return Field(values, NUMPY, type_class, TYPE_CODES[layout], len(array), buffers=chars)


def create_field_of_type(array: Any, buffers: Any, name: str) -> Field:
    """Return a field without validity. `buffers` is the HostBuffers or DeviceBuffers of `array`."""
    data_type = array.type
    if (is_float := types.is_floating(data_type)) or types.is_integer(data_type):
        kind = "f" if is_float else "i" if types.is_signed_integer(data_type) else "u"
        width = data_type.byte_width
        return Field(buffers.view_values(f"{kind}{width}", width), NUMPY)
    if data_type in STRING_TYPES:
        return _create_string_field(array, buffers)
    if types.is_decimal128(data_type):
        values = buffers.view_values(np.uint64, data_type.byte_width)
        return Field(values, NUMPY, NUMBERS, TYPE_CODES["decimal128"], len(array), data_type.scale)
    if types.is_decimal(data_type) and data_type.byte_width < 16:
        return _create_scaled_field(buffers, data_type.byte_width, NUMBERS, data_type.scale)
    if types.is_timestamp(data_type):
        type_class = ZONED_TIMESTAMPS if data_type.tz else TIMESTAMPS
    elif types.is_duration(data_type) or types.is_time(data_type):
        type_class = DURATIONS if types.is_duration(data_type) else TIMES_OF_DAY
    else:
        raise create_type_error(name, data_type)
    return _create_scaled_field(buffers, data_type.byte_width, type_class, SCALES[data_type.unit])


def create_arrow_field(array: Any, name: str) -> Field:
    data_type = array.type
    if types.is_null(data_type):
        validity = np.zeros(len(array) // 8 + 1, np.uint8)
        return Field(np.zeros(len(array), np.int8), NUMPY, NULLS, validity=validity)
    if isinstance(data_type, pa.BaseExtensionType):
        field = create_arrow_field(array.storage, name)
        # The names of pandas' period types omit their frequency.
        field.type_class = f"{data_type} {getattr(data_type, 'freq', '')}".strip()
        return field
    if types.is_dictionary(data_type):
        return create_arrow_field(decode_dictionary(array), name)
    if types.is_boolean(data_type):
        array = array.cast(pa.uint8())
    elif types.is_date(data_type):
        array = array.cast(pa.timestamp("ms"))
    elif types.is_fixed_size_binary(data_type) and not types.is_decimal(data_type):
        array = array.cast(pa.large_binary())
    field = create_field_of_type(array, HostBuffers(array), name)
    if array.null_count:
        field.validity = _view_bytes(array.buffers()[0])[array.offset // 8 :]
        field.validity_offset = array.offset % 8
    return field
