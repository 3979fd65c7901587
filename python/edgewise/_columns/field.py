"""One field of a column, in the memory layout that the C library reads."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._backends import NUMPY, Array, ArrayBackend, create_type_error, get_backend
from .._core import DEFAULT_TYPE, TYPE_CODES

if TYPE_CHECKING:
    from .._core import FieldView, View

# Type classes. Only fields of one class are comparable, but NULLS is comparable with every class.
# Pickles store these names.
NUMBERS, STRINGS, BYTES, NULLS = "numbers", "strings", "bytes", "nulls"
TIMESTAMPS, DURATIONS = "dates and times without a time zone", "durations"
ZONED_TIMESTAMPS, TIMES_OF_DAY = "times with a time zone", "times of day"
# A time unit is 10**-scale seconds.
SCALES = {"s": 0, "ms": 3, "us": 6, "ns": 9, "ps": 12, "fs": 15, "as": 18}

KeyType = tuple[str, bool]  # a field's type class, and whether it is stored as strings


@dataclass(slots=True)
class Field:
    """An ew_column that is not a tuple.

    If `type_code` is set, `values` is only the storage of `row_count` elements of that type.
    """

    values: Array
    backend: ArrayBackend
    type_class: str = NUMBERS
    type_code: int = DEFAULT_TYPE
    row_count: int = 0
    scale: int = 0
    validity: Array | None = None
    validity_offset: int = 0
    buffers: tuple[Array, ...] = ()

    @property
    def length(self) -> int:
        return self.row_count if self.type_code else len(self.values)

    @property
    def is_array(self) -> bool:
        """Whether `values` alone describes the field."""
        return self.validity is None and not self.type_code and not self.scale

    @property
    def is_string(self) -> bool:
        return self.type_code >= TYPE_CODES["string"]

    @property
    def key_type(self) -> KeyType:
        return self.type_class, self.is_string

    def match_key_type(self, key_type: KeyType) -> Field:
        """Return these probes in a form comparable with keys of `key_type`, or raise TypeError."""
        type_class, is_string = key_type
        if type_class != self.type_class and NULLS not in (type_class, self.type_class):
            raise TypeError(f"the keys are {type_class}, but the probes are {self.type_class}")
        # If the layouts differ, one side is all null, so only validity matters.
        return self if is_string == self.is_string else self._create_placeholder(is_string)

    def as_view(self, backend: ArrayBackend, name: str) -> FieldView:
        def view_buffer(buffer: Array) -> View:
            return backend.as_view_from(get_backend(buffer), buffer, name)

        validity = self.validity
        return {
            "type": self.type_code,
            "row_count": self.row_count,
            "values": backend.as_view_from(self.backend, self.values, name),
            "validity": None if validity is None else view_buffer(validity),
            "validity_offset": self.validity_offset,
            "scale": self.scale,
            "buffers": [*map(view_buffer, self.buffers)],
        }

    def _create_placeholder(self, is_string: bool) -> Field:
        """Return a field of empty strings or of zeros, with the same validity bitmap."""
        row_count = self.length
        return replace(
            self,
            backend=NUMPY,
            values=np.zeros(row_count + 1, np.int32),
            type_code=TYPE_CODES["string" if is_string else "int32"],
            row_count=row_count,
            buffers=(np.empty(0, np.uint8),) * is_string,
        )


def set_validity(field: Field, is_missing: Array) -> Field:
    if is_missing.any():
        field.validity = np.packbits(~is_missing, bitorder="little")
    return field


def _convert_to_decimal_unit(times: Any, name: str) -> Any:
    unit, _ = np.datetime_data(times.dtype)
    if unit in ("Y", "M") and times.dtype.kind == "m":
        raise create_type_error(name, times.dtype)
    return times.astype(f"{times.dtype.kind}8[{unit if unit in SCALES else 's'}]", copy=False)


def create_numpy_field(array: Any, name: str) -> Field:
    """Return the field for an array, or a masked array, of numbers or times."""
    # The first test avoids importing np.ma, which is slow.
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        field, mask = create_numpy_field(array.data, name), np.ma.getmaskarray(array)
        is_missing = mask if field.type_class == NUMBERS else mask | np.isnat(array.data)
        return set_validity(field, is_missing)
    if array.dtype.kind not in "mM":
        return Field(array, NUMPY)
    times = _convert_to_decimal_unit(array, name)
    type_class = TIMESTAMPS if times.dtype.kind == "M" else DURATIONS
    scale = SCALES[np.datetime_data(times.dtype)[0]]
    field = Field(times.view(np.int64), NUMPY, type_class, scale=scale)
    return set_validity(field, np.isnat(times))
