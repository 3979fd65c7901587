"""Columns that are Arrow arrays on a GPU. Imported on first use."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from .._backends import Array, DeviceArray, get_backend
from .._backends.base import wrap_device_memory
from .._backends.protocols import ArrowDeviceArray
from .arrow import create_field_of_type
from .field import Field


class DeviceBuffers:
    """The counterpart of HostBuffers."""

    def __init__(self, array: ArrowDeviceArray) -> None:
        self.array = array

    def view(self, index: int, type_name: str, start: int, length: int) -> DeviceArray:
        return wrap_device_memory(self.array.get_buffer(index, type_name, start, length))

    def view_values(self, dtype: Any, width: int, has_offsets: bool = False) -> Array:
        """Return the range of the value buffer, with `width` bytes a row, that the array covers."""
        dtype, row_count = np.dtype(dtype), len(self.array)
        start, length = self.array.offset, row_count and row_count + has_offsets
        factor = width // dtype.itemsize
        return self.view(1, dtype.name, start * factor, length * factor)

    def view_chars(self, offsets: Array) -> tuple[Array, ...]:
        """The interface omits the size of the buffer, so it is read from the last offset."""
        return (self.view(2, "uint8", 0, int(offsets[-1:][0]) if len(offsets) else 0),)


def create_device_field(array: ArrowDeviceArray, name: str) -> Field:
    if array.type in (pa.string_view(), pa.binary_view()):
        raise TypeError(f"{name} has the type {array.type}, which is supported only on the host")
    buffers = DeviceBuffers(array)
    field = create_field_of_type(array, buffers, name)
    field.backend = get_backend(field.values)
    if array.is_nullable:
        field.validity_offset = array.offset % 8
        byte_count = (field.validity_offset + len(array) + 7) // 8
        field.validity = buffers.view(0, "uint8", array.offset // 8, byte_count)
    return field


def copy_to_host(array: ArrowDeviceArray) -> Any:
    """Return `array` as a PyArrow array."""
    field = create_device_field(array, "")
    buffers = [pa.py_buffer(np.asarray(buffer)) for buffer in (field.values, *field.buffers)]
    validity = None
    if field.validity is not None:
        bits = np.unpackbits(np.asarray(field.validity), bitorder="little")
        validity = pa.py_buffer(np.packbits(bits[field.validity_offset :], bitorder="little"))
    return pa.Array.from_buffers(array.type, len(array), [validity, *buffers])
