"""The back end for CuPy arrays."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import cupy

from .base import HOST, NUMPY, Array, ArrayBackend, create_type_error
from .protocols import TYPE_NAMES

if TYPE_CHECKING:
    from .._core import View

DTYPES_BY_CODE = {code: cupy.dtype(name) for code, name in TYPE_NAMES.items() if name != "bfloat16"}
CODES_BY_DTYPE = {dtype: code for code, dtype in DTYPES_BY_CODE.items()}


class CuPyBackend(ArrayBackend):
    is_stream_ordered = True

    def get_view(self, array: Array, name: str) -> View:
        if array.dtype not in CODES_BY_DTYPE:
            raise create_type_error(name, array.dtype)
        if not array.flags.c_contiguous:
            with array.device:
                array = cupy.ascontiguousarray(array)
        return array.data.ptr, array.size, CODES_BY_DTYPE[array.dtype], array

    def allocate(self, length: int, type_code: int) -> tuple[Array, View]:
        # The library has made the device current.
        array = cupy.ndarray((length,), DTYPES_BY_CODE[type_code])
        return array, (array.data.ptr, length, type_code, None)

    def multiply(self, left: Array, right: Array, previous: Array | None) -> Array:
        return cupy.dot(left, right, out=None if previous is None else previous[: len(left)])

    def get_stream(self) -> int:
        return int(cupy.cuda.get_current_stream(self.device).ptr)

    def with_device(self, device: int) -> ArrayBackend:
        return NUMPY if device == HOST else get_backend_for_device(device)


@functools.cache
def get_backend_for_device(device: int) -> ArrayBackend:
    return CuPyBackend(device)


def get_cupy_backend(array: Array) -> ArrayBackend:
    return get_backend_for_device(array.data.device_id)
