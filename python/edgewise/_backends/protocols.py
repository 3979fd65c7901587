"""The protocols through which arrays of any other library are read.

They are DLPack, the CUDA array interface and the Arrow C device data interface.
"""

from __future__ import annotations

import ctypes
from array import array
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import DLPACK_CUDA, TYPE_CODES, TYPE_WIDTHS
from .driver import get_pointer_device, wait_for_event

# The types of arrays. The remaining type codes describe only columns.
TYPE_NAMES = {code: name for name, code in TYPE_CODES.items() if code <= TYPE_CODES["float64"]}
# Arrow has the device types of DLPack. Pinned memory is on the host, and managed memory on a GPU.
HOST_DEVICE_TYPES, GPU_DEVICE_TYPES = (1, 3), (DLPACK_CUDA, 13)
LEGACY_STREAM = 1


class DeviceMemory(NamedTuple):
    """An array on a GPU, which `owner` keeps alive."""

    address: int
    type_code: int
    shape: tuple[int, ...]
    device: int
    owner: object
    byte_strides: tuple[int, ...] | None = None  # None if it is contiguous
    stream: int | None = None  # on which its producer may still be writing


class ArrowDeviceArrayStruct(ctypes.Structure):
    """ArrowDeviceArray, which begins with the members of ArrowArray."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("length", "null_count", "offset")),
        *((name, ctypes.c_int64) for name in ("n_buffers", "n_children")),
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        *(
            (name, ctypes.c_void_p)
            for name in ("children", "dictionary", "release", "private_data")
        ),
        ("device_id", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
        ("sync_event", ctypes.POINTER(ctypes.c_void_p)),
    )


_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ArrowDeviceArray:
    """An Arrow array on a GPU. Its capsule stays unconsumed, and so releases the array."""

    def __init__(self, schema: object, capsule: object, struct: ArrowDeviceArrayStruct) -> None:
        import pyarrow as pa

        self._schema, self._capsule, self._struct = schema, capsule, struct
        self.type, self.offset = pa.field(self).type, int(struct.offset)
        self.is_nullable = bool(struct.null_count and struct.n_buffers and struct.buffers[0])

    def __arrow_c_schema__(self) -> object:
        return self._schema

    def __len__(self) -> int:
        return int(self._struct.length)

    def get_buffer(self, index: int, type_name: str, start: int, length: int) -> DeviceMemory:
        """Return `length` elements of a buffer, from the element `start`."""
        address = (self._struct.buffers[index] or 0) + start * TYPE_WIDTHS[type_name]
        return DeviceMemory(address, TYPE_CODES[type_name], (length,), self._struct.device_id, self)

    def get_numbers(self) -> DeviceMemory | None:
        """Return the values if they are integers or floats without nulls."""
        from pyarrow import types

        if self.is_nullable or not (types.is_integer(self.type) or types.is_floating(self.type)):
            return None
        return self.get_buffer(
            1, np.dtype(self.type.to_pandas_dtype()).name, self.offset, len(self)
        )


def _is_on_gpu(values: Any, device_type: int) -> bool:
    if device_type not in HOST_DEVICE_TYPES + GPU_DEVICE_TYPES:
        raise ValueError(
            f"a {type(values).__name__} is on the DLPack device type {device_type}, "
            "but only the CPU and CUDA are supported"
        )
    return device_type in GPU_DEVICE_TYPES


def _read_arrow_device_array(values: Any) -> Any:
    schema, capsule = values.__arrow_c_device_array__()
    address = _get_capsule_pointer(capsule, b"arrow_device_array")
    struct = ArrowDeviceArrayStruct.from_address(address)
    if not _is_on_gpu(values, struct.device_type):
        import pyarrow as pa

        return pa.array(values)
    if struct.sync_event:
        wait_for_event(struct.sync_event[0])
    device_array = ArrowDeviceArray(schema, capsule, struct)
    return device_array.get_numbers() or device_array


def _read_dlpack(values: Any) -> Any:
    device_type, device = values.__dlpack_device__()
    if not _is_on_gpu(values, device_type):
        return np.from_dlpack(values)
    try:
        capsule = values.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        capsule = values.__dlpack__(stream=LEGACY_STREAM)
    address, type_code, shape, strides = _core.describe_dlpack(capsule)
    width = TYPE_WIDTHS[TYPE_NAMES[type_code]]
    byte_strides = tuple(width * stride for stride in array("q", strides)) if strides else None
    lengths = tuple(array("q", shape or b""))
    return DeviceMemory(address, type_code, lengths, device, capsule, byte_strides)


def _read_cuda_array_interface(values: Any, interface: dict[str, Any]) -> DeviceMemory:
    dtype, (address, _) = np.dtype(interface["typestr"]), interface["data"]
    if interface.get("mask") is not None:
        raise ValueError(
            f"a {type(values).__name__} has a mask; pass a column with nulls as an Arrow array"
        )
    if dtype.name not in TYPE_NAMES.values() or not dtype.isnative:
        raise TypeError(f"a {type(values).__name__} has the type {dtype}, which is not supported")
    return DeviceMemory(
        address,
        TYPE_CODES[dtype.name],
        tuple(interface["shape"]),
        get_pointer_device(address),
        values,
        interface.get("strides"),
        interface.get("stream"),
    )


def has_protocol(values: Any) -> bool:
    names = "__arrow_c_device_array__", "__dlpack__", "__cuda_array_interface__"
    return any(hasattr(values, name) for name in names)


def read_protocol(values: Any) -> Any:
    """Return a DeviceMemory, an ArrowDeviceArray, a NumPy or PyArrow array, or else `values`.

    Arrow comes first, because only it describes nulls and strings.
    """
    if hasattr(values, "__arrow_c_device_array__"):
        return _read_arrow_device_array(values)
    is_arrow = hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__")
    if hasattr(values, "__dlpack__") and not is_arrow:
        return _read_dlpack(values)
    interface = getattr(values, "__cuda_array_interface__", None)
    if interface is None or (is_arrow and interface.get("mask") is not None):
        return values
    return _read_cuda_array_interface(values, interface)
