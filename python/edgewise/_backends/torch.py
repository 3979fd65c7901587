"""The back end for PyTorch tensors."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

import torch
from torch.compiler import is_dynamo_compiling

from .._torch.compat import get_current_raw_stream
from .._torch.tracing import call_uncompiled, check_eager_mode, create_tracing_error
from .base import (
    HOST,
    Array,
    ArrayBackend,
    CoreFunction,
    HostStagedBackend,
    P,
    check_length,
    create_type_error,
    format_device,
)
from .protocols import TYPE_NAMES

if TYPE_CHECKING:
    from .._core import ExecutionContext, Results, View

DTYPES_BY_CODE = {code: getattr(torch, name) for code, name in TYPE_NAMES.items()}
CODES_BY_DTYPE = {dtype: code for code, dtype in DTYPES_BY_CODE.items()}


def unwrap_pyg_index(value: Any) -> Any:
    """Return the tensor inside PyG's EdgeIndex or Index, and any other value unchanged."""
    pyg = sys.modules.get("torch_geometric")
    wrapper_types = getattr(pyg, "EdgeIndex", ()), getattr(pyg, "Index", ())
    return value.as_tensor() if isinstance(value, wrapper_types) else value


def unwrap_tensor(tensor: Any, name: str) -> Any:
    """Return a tensor whose storage holds the values of `tensor`, or raise TypeError.

    A subclass that overrides __torch_dispatch__ need not have its values in its own storage.
    """
    tensor = unwrap_pyg_index(tensor)
    if type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__:
        return tensor
    check_eager_mode()
    raise TypeError(
        f"{name or 'the input'} is a {type(tensor).__name__}, a tensor subclass whose values "
        "cannot be read from memory; convert it to a torch.Tensor"
    )


class TorchBackend(ArrayBackend):
    is_stream_ordered = True

    def __init__(self, device: int) -> None:
        super().__init__(device)
        self._torch_device = torch.device(format_device(device))

    def get_view(self, array: Array, name: str) -> View:
        if is_dynamo_compiling():
            return call_uncompiled(self.get_view, array, name)
        if type(array) is not torch.Tensor:
            array = unwrap_tensor(array, name)
        type_code = CODES_BY_DTYPE.get(array.dtype)
        if type_code is None:
            raise create_type_error(name, array.dtype)
        if array.layout is not torch.strided:
            raise create_type_error(name, array.layout)
        if array.is_neg() or not array.is_contiguous():
            check_length(name, max(array.shape, default=0))
            array = array.resolve_neg().contiguous()
        try:
            return array.data_ptr(), array.numel(), type_code, array
        except RuntimeError:
            raise create_tracing_error("a torch.func transform") from None

    def as_view(self, array: Array, name: str, max_ndim: int = 1) -> View:
        if type(array) is torch.Tensor and array.ndim == 1 and get_tensor_backend(array) is self:
            return self.get_view(array, name)
        return super().as_view(array, name, max_ndim)

    def export_view(self, array: Array, name: str) -> View:
        check_eager_mode()
        return self.get_view(array, name)

    def get_execution_context(self) -> ExecutionContext:
        check_eager_mode()
        return self.device, self.get_stream(), self.allocate

    def allocate(self, length: int, type_code: int) -> tuple[Array, View]:
        if is_dynamo_compiling():
            return call_uncompiled(self.allocate, length, type_code)  # type: ignore[no-any-return]
        try:
            tensor = torch.empty(length, dtype=DTYPES_BY_CODE[type_code], device=self._torch_device)
        except RuntimeError as error:
            raise MemoryError(str(error)) from None
        return tensor, (tensor.data_ptr(), length, type_code, None)

    def multiply(self, left: Array, right: Array, previous: Array | None) -> Array:
        # Autocast ignores a product with `out`, so the first block has one too.
        output = left.new_empty(len(left), right.shape[1]) if previous is None else previous
        return torch.mm(left.detach(), right.detach(), out=output[: len(left)])

    def with_device(self, device: int) -> ArrayBackend:
        if device == self.device:
            return self
        if device == HOST or torch.cuda.is_available():
            return get_backend_for_device(device)
        return HostStagedBackend(device, get_backend_for_device(HOST))


class TorchCudaBackend(TorchBackend):
    def get_stream(self) -> int:
        # The public torch.cuda.current_stream is slower than a small kernel.
        return int(get_current_raw_stream(self.device))

    def run(self, function: CoreFunction[P], /, *args: P.args, **kwargs: P.kwargs) -> Results:
        try:
            return function(self.get_execution_context(), *args, **kwargs)
        except MemoryError:
            torch.cuda.empty_cache()  # the library's pool cannot use PyTorch's cached blocks
        return function(self.get_execution_context(), *args, **kwargs)


@functools.cache
def get_backend_for_device(device: int) -> ArrayBackend:
    return TorchBackend(device) if device == HOST else TorchCudaBackend(device)


TORCH_HOST = get_backend_for_device(HOST)


def get_tensor_backend(tensor: Array) -> ArrayBackend:
    if tensor.is_cpu:
        return TORCH_HOST
    if not tensor.is_cuda:
        raise ValueError(f"tensors on the device {tensor.device} are not supported")
    return get_backend_for_device(tensor.get_device())
