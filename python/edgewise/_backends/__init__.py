"""Array back ends: one framework's arrays on one device, as inputs and outputs of the C library."""

from . import registry  # noqa: F401  Registers the optional frameworks.
from .base import (
    HOST,
    NUMPY,
    Array,
    ArrayBackend,
    DeviceBackend,
    NumPyBackend,
    as_array,
    as_numpy,
    check_length,
    check_shape,
    create_type_error,
    format_device,
    get_backend,
    get_backend_resolver,
    parse_device,
    select_backend,
)

__all__ = [
    "HOST",
    "NUMPY",
    "Array",
    "ArrayBackend",
    "DeviceBackend",
    "NumPyBackend",
    "as_array",
    "as_numpy",
    "check_length",
    "check_shape",
    "create_type_error",
    "format_device",
    "get_backend",
    "get_backend_resolver",
    "parse_device",
    "select_backend",
]
