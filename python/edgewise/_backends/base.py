"""The back end interface, the back ends that need no framework, and the lookup by array type."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias

import numpy as np

from .. import _core
from .._core import DLPACK_CUDA, TYPE_CODES, TYPE_WIDTHS
from .driver import get_current_device
from .protocols import LEGACY_STREAM, TYPE_NAMES, ArrowDeviceArray, DeviceMemory, read_protocol

if TYPE_CHECKING:
    from .._core import AddressView, ExecutionContext, Results, View

P = ParamSpec("P")
Array: TypeAlias = Any
CoreFunction: TypeAlias = Callable[Concatenate["ExecutionContext", P], "Results"]
BackendResolver: TypeAlias = Callable[[Array], "ArrayBackend"]

HOST = _core.HOST
CONTIGUOUS_ALIGNED = 0x101  # NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED
# These are converted on the host, and not read through a protocol.
HOST_PACKAGES = frozenset({"numpy", "pandas", "polars", "pyarrow"})
BUILTIN_TYPES = list, tuple, int, float, type(None)


def format_device(device: int) -> str:
    return "cpu" if device == HOST else f"cuda:{device}"


def parse_device(device: Any) -> int:
    """Return HOST or a CUDA ordinal. "cuda" is the calling thread's current CUDA device."""
    match = re.fullmatch(r"(cpu)|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return HOST if match[1] else int(match[2]) if match[2] else get_current_device()


def create_type_error(name: str, dtype: object) -> TypeError:
    return TypeError(f"{name} has the type {dtype}, which is not supported")


def check_shape(array: Array, name: str, max_ndim: int) -> None:
    if not 1 <= array.ndim <= max_ndim:
        allowed = "one dimension" if max_ndim == 1 else f"1 to {max_ndim} dimensions"
        raise ValueError(f"{name} must have {allowed}, not the shape {tuple(array.shape)}")


def check_length(name: str, length: int) -> None:
    """Apply the library's limit before a conversion, which would otherwise copy the input first."""
    if length > _core.MAX_ROWS:
        raise ValueError(f"{name}: {length} is past the limit of {_core.MAX_ROWS}")


class ArrayBackend:
    """Runs library calls on one device, and allocates their outputs as one framework's arrays.

    A view is an object that the extension reads as an array; see read_array in views.h. The `name`
    of an array is that of its parameter, for error messages.
    """

    # Whether the framework computes and frees its arrays in the order of `get_stream`.
    is_stream_ordered = False

    def __init__(self, device: int) -> None:
        self.device = device

    def get_view(self, array: Array, name: str) -> View:
        """Return a contiguous view of an array of this back end."""
        raise NotImplementedError

    def export_view(self, array: Array, name: str) -> View:
        """Return `get_view(array, name)` for a call that runs on another back end."""
        return self.get_view(array, name)

    def allocate(self, length: int, type_code: int) -> tuple[Array, View]:
        """Return an uninitialized array and its view."""
        raise NotImplementedError

    def multiply(self, left: Array, right: Array, previous: Array | None) -> Array:
        """Return `left @ right`. It may overwrite `previous`, a product with at least its rows."""
        return left @ right

    def get_stream(self) -> int:
        return 0

    def synchronize(self) -> None:
        """Wait for the work on this back end's stream, as every library call does."""
        if self.device != HOST:
            _core.array_copy(self.get_execution_context(), np.empty(1))

    def with_device(self, device: int) -> ArrayBackend:
        """Return the back end that runs calls on `device` and returns this framework's arrays."""
        if device == self.device:
            return self
        return NUMPY if device == HOST else HostStagedBackend(device, NUMPY)

    def get_execution_context(self) -> ExecutionContext:
        return self.device, self.get_stream(), self.allocate

    def run(self, function: CoreFunction[P], /, *args: P.args, **kwargs: P.kwargs) -> Results:
        """Call a function of the extension in this back end's execution context."""
        return function(self.get_execution_context(), *args, **kwargs)

    def as_view(self, array: Array, name: str, max_ndim: int = 1) -> View:
        """Return a view, on this back end's device, of any array or sequence."""
        array = as_array(array)
        check_shape(array, name, max_ndim)
        return self.as_view_from(get_backend(array), array, name)

    def as_optional_view(self, array: Array | None, name: str) -> View:
        return None if array is None else self.as_view(array, name)

    def as_view_from(self, source: ArrayBackend, array: Array, name: str) -> View:
        """Return a view of an array of `source`. A host array is uploaded if necessary."""
        if source is self:
            return self.get_view(array, name)
        view = source.export_view(array, name)
        if source.device == HOST and self.device != HOST:
            return DeviceBackend(self.device).upload(view).view
        if source.device != self.device:
            actual, expected = format_device(source.device), format_device(self.device)
            raise ValueError(f"{name} is on {actual}, but the call runs on {expected}")
        self._synchronize_with(source)
        return view

    def convert_array(self, array: Array) -> Array:
        """Return a flat array of any back end in a form that can index this back end's arrays."""
        source = get_backend(array)
        if source is self:
            return array
        view = source.export_view(array, "")
        if self.device == HOST:
            return self.download_view(view, source)
        # The copy is ordered on the destination's stream, where earlier kernels may still be using
        # the memory that a stream-ordered allocator returns.
        self._synchronize_with(source)
        return _core.array_copy(self.get_execution_context(), view)[0]

    def download_view(self, view: View, source: ArrayBackend) -> Array:
        """Copy a view of an array of `source` to a new host array of this back end."""
        _, _, *allocators = self.get_execution_context()
        return _core.array_copy((source.device, source.get_stream(), *allocators), view)[0]

    def _synchronize_with(self, source: ArrayBackend) -> None:
        """Make the work on the stream of `source` visible to this back end's stream."""
        is_same_stream = source.device == self.device and source.get_stream() == self.get_stream()
        if not is_same_stream:
            source.synchronize()


class NumPyBackend(ArrayBackend):
    """NumPy arrays. It has fast paths, because a small call takes only a few microseconds."""

    def __init__(self) -> None:
        super().__init__(HOST)
        names = map(TYPE_NAMES.get, range(max(TYPE_NAMES) + 1))
        dtypes = tuple(None if name in (None, "bfloat16") else np.dtype(name) for name in names)
        self._supported_dtypes = frozenset(dtypes) - {None}
        self.execution_context = HOST, 0, self.allocate, np.empty, dtypes

    def get_execution_context(self) -> ExecutionContext:
        return self.execution_context

    def run(self, function: CoreFunction[P], /, *args: P.args, **kwargs: P.kwargs) -> Results:
        return function(self.execution_context, *args, **kwargs)

    def is_view(self, values: Any) -> bool:
        """Return whether `values` is a flat array that the extension reads without conversion."""
        return (
            type(values) is np.ndarray
            and values.ndim == 1
            and values.dtype in self._supported_dtypes
            and values.flags.num & CONTIGUOUS_ALIGNED == CONTIGUOUS_ALIGNED
        )

    def as_view(self, array: Array, name: str, max_ndim: int = 1) -> View:
        return array if self.is_view(array) else super().as_view(array, name, max_ndim)

    def get_view(self, array: Array, name: str) -> View:
        is_contiguous = array.flags.num & CONTIGUOUS_ALIGNED == CONTIGUOUS_ALIGNED
        if is_contiguous and array.dtype in self._supported_dtypes:
            return array
        if array.dtype.name == "bfloat16":  # from ml_dtypes, which has no buffer format
            array = np.require(array, requirements=["C", "A"])
            return array.ctypes.data, array.size, TYPE_CODES["bfloat16"], array
        native_dtype = array.dtype.newbyteorder("=") if array.dtype.kind in "biuf" else None
        if native_dtype not in self._supported_dtypes:
            raise create_type_error(name, array.dtype)
        check_length(name, max(array.shape, default=0))
        return array.astype(native_dtype, order="C")

    def allocate(self, length: int, type_code: int) -> tuple[Array, View]:
        array = np.empty(length, TYPE_NAMES[type_code])
        return array, self.get_view(array, "")

    def multiply(self, left: Array, right: Array, previous: Array | None) -> Array:
        return np.matmul(left, right, out=None if previous is None else previous[: len(left)])


NUMPY = NumPyBackend()


class DeviceArray:
    """A contiguous GPU array that belongs to no framework.

    Other libraries import it through DLPack or the CUDA array interface, and np.asarray copies it
    to the host. No work is pending on it.
    """

    def __init__(self, view: AddressView, shape: tuple[int, ...], device: int) -> None:
        self.view, self.shape, self.ndim, self.device = view, shape, len(shape), device

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device=cuda:{self.device})"

    def __getitem__(self, rows: Any) -> Array:
        """A range of rows is a view. Any other index is applied to a copy on the host."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            selected = np.asarray(self)[np.asarray(rows) if isinstance(rows, DeviceArray) else rows]
            return DeviceBackend(self.device).upload_array(selected) if selected.ndim else selected
        address, _, type_code, owner = self.view
        start, stop, _ = rows.indices(len(self))
        shape = (max(stop - start, 0), *self.shape[1:])
        address += start * math.prod(self.shape[1:]) * TYPE_WIDTHS[self.dtype]
        return DeviceArray((address, math.prod(shape), type_code, owner), shape, self.device)

    @property
    def dtype(self) -> str:
        return TYPE_NAMES[self.view[2]]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.dtype == "bfloat16":
            raise AttributeError("the CUDA array interface has no bfloat16; use DLPack")
        data, typestr = (self.view[0], False), np.dtype(self.dtype).str
        return {"version": 3, "shape": self.shape, "typestr": typestr, "data": data}

    def __dlpack__(self, *, dl_device: Any = None, copy: bool | None = None, **_: Any) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"cannot export with copy={copy} and dl_device={dl_device}")
        return _core.export_dlpack(self.view, np.array(self.shape, np.int64), device=self.device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.download().reshape(self.shape), dtype)

    def reshape(self, shape: tuple[int, ...]) -> DeviceArray:
        return DeviceArray(self.view, shape, self.device)

    def download(self, backend: ArrayBackend = NUMPY) -> Array:
        return backend.download_view(self.view, DeviceBackend(self.device))


class DeviceBackend(ArrayBackend):
    """Outputs stay on the GPU, as DeviceArrays."""

    def get_view(self, array: Array, name: str) -> View:
        return array.view

    def allocate(self, length: int, type_code: int) -> tuple[Array, View]:
        view = _core.allocate_device_array(device=self.device, length=length, output_type=type_code)
        return DeviceArray(view, (length,), self.device), view

    def upload(self, view: View) -> Array:
        return self.run(_core.array_copy, view)[0]

    def upload_array(self, array: Array) -> Array:
        return self.upload(np.ascontiguousarray(array)).reshape(array.shape)


class HostStagedBackend(DeviceBackend):
    """Inputs are copied to the GPU, and outputs are copied back to arrays of `host_backend`."""

    def __init__(self, device: int, host_backend: ArrayBackend) -> None:
        super().__init__(device)
        self.host_backend = host_backend

    def with_device(self, device: int) -> ArrayBackend:
        return self.host_backend.with_device(device)

    def run(self, function: CoreFunction[P], /, *args: P.args, **kwargs: P.kwargs) -> Results:
        return tuple(
            result.download(self.host_backend) if isinstance(result, DeviceArray) else result
            for result in function(self.get_execution_context(), *args, **kwargs)
        )


_framework_loaders: dict[str, Callable[[type], BackendResolver | None]] = {}


def register_framework(package: str, loader: Callable[[type], BackendResolver | None]) -> None:
    """Make `loader` provide the resolver of each type that has a base class in `package`."""
    _framework_loaders[package] = loader


def _get_packages(array_type: type) -> set[str]:
    return {base.__module__.partition(".")[0] for base in array_type.__mro__}


@functools.cache
def get_backend_resolver(array_type: Any) -> BackendResolver | None:
    """Return the function from an `array_type` instance to its back end, or None if it has none."""
    if issubclass(array_type, np.ndarray):
        is_masked = array_type is not np.ndarray and issubclass(array_type, np.ma.MaskedArray)
        return None if is_masked else lambda array: NUMPY
    if array_type is DeviceArray:
        return lambda array: DeviceBackend(array.device)
    packages = _get_packages(array_type)
    for package, load_resolver in _framework_loaders.items():
        if package in packages:
            return load_resolver(array_type)
    return None


def _copy_strided_memory(memory: DeviceMemory, strides: tuple[int, ...]) -> DeviceArray:
    """Make an array contiguous, through a copy on the host of the bytes that it spans."""
    width, backend = TYPE_WIDTHS[TYPE_NAMES[memory.type_code]], DeviceBackend(memory.device)
    extents = [(length - 1) * stride for length, stride in zip(memory.shape, strides, strict=True)]
    begin, byte_count = sum(min(extent, 0) for extent in extents), sum(map(abs, extents)) + width
    span = memory.address + begin, byte_count, TYPE_CODES["uint8"], memory.owner
    elements = np.ndarray(
        memory.shape, f"u{width}", NUMPY.download_view(span, backend), -begin, strides
    )
    address, length, _, owner = backend.upload_array(elements).view
    return DeviceArray((address, length, memory.type_code, owner), memory.shape, memory.device)


def wrap_device_memory(memory: DeviceMemory) -> DeviceArray:
    if memory.stream not in (None, LEGACY_STREAM):
        context = memory.device, memory.stream or 0, DeviceBackend(memory.device).allocate
        _core.array_copy(context, np.empty(1))  # every library call synchronizes its stream
    shape, width = memory.shape, TYPE_WIDTHS[TYPE_NAMES[memory.type_code]]
    if (length := math.prod(shape)) and memory.byte_strides:
        for axis, stride in enumerate(memory.byte_strides):
            if shape[axis] > 1 and stride != width * math.prod(shape[axis + 1 :]):
                return _copy_strided_memory(memory, memory.byte_strides)
    view = memory.address, length, memory.type_code, memory.owner
    return DeviceArray(view, shape, memory.device)


@functools.cache
def may_be_foreign(array_type: Any) -> bool:
    """Return whether only a protocol could make an array of an instance of `array_type`."""
    is_known = issubclass(array_type, BUILTIN_TYPES) or _get_packages(array_type) & HOST_PACKAGES
    return not (is_known or get_backend_resolver(array_type))


def import_array(values: Any) -> Any:
    """Convert an array of an unknown library, without a copy. Return other values unchanged."""
    if not may_be_foreign(values.__class__):
        return values
    imported = read_protocol(values)
    return wrap_device_memory(imported) if isinstance(imported, DeviceMemory) else imported


def count_rows(values: Any) -> int:
    """Return `len(values)`, which an array of an unknown library need not support."""
    return len(import_array(values))


def as_array(values: Any) -> Array:
    """Return `values` if it has a back end, and otherwise convert it to a NumPy array."""
    if get_backend_resolver(values.__class__):
        return values
    if isinstance(values := import_array(values), DeviceArray):
        return values
    if isinstance(values, ArrowDeviceArray):
        raise TypeError(
            "an Arrow device array is supported only as a column, unless it has numbers without "
            f"nulls; this one has the type {values.type}"
        )
    if np.ma.is_masked(values):
        raise ValueError("a masked array with masked elements is supported only as a column")
    array = np.asarray(values)
    return array if array.size or hasattr(values, "dtype") else array.astype(np.int64)


def get_backend(array: Array, default: ArrayBackend = NUMPY) -> ArrayBackend:
    """Return the back end of `array`, or `default` for a list or another type without one."""
    resolve = get_backend_resolver(array.__class__)
    if not resolve and (imported := import_array(array)) is not array:
        return get_backend(imported, default)
    return resolve(array) if resolve else default


def select_backend(*arrays: Array) -> ArrayBackend:
    """Return the back end of the first array on a GPU, or else that of the first array."""
    first_backend: ArrayBackend | None = None
    for array in arrays:
        resolve = get_backend_resolver(array.__class__)
        if not resolve and array is not None:
            array = import_array(array)
            resolve = get_backend_resolver(array.__class__)
        if resolve:
            backend = resolve(array)
            if backend.device != HOST:
                return backend
            first_backend = first_backend or backend
    return first_backend or NUMPY


def as_numpy(array: Array) -> Array:
    """Return a flat array of any back end as a NumPy array."""
    return NUMPY.convert_array(array)
