"""Overrides the library's choice of algorithm; see src/core/algorithm.h."""

import ctypes
import functools
import os
from contextlib import contextmanager

from edgewise import _core, cuda_device_count

MAX_SHARED_MEMORY_ATTRIBUTE = 97  # CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
# The tests' inputs select these only on a GPU with the shared memory of Hopper.
SHARED_MEMORY_ALGORITHMS, HOPPER_SHARED_BYTES = (
    {"hot_keys", "local_totals", "radix_sort", "reserved_capacity"},
    227 << 10,
)


@functools.cache
def has_less_shared_memory_than_hopper():
    if not cuda_device_count():
        return False
    size = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDeviceGetAttribute(
        ctypes.byref(size), MAX_SHARED_MEMORY_ATTRIBUTE, 0
    )
    return int(os.environ.get("EDGEWISE_SHIM_SHARED_BYTES", size.value)) < HOPPER_SHARED_BYTES


@contextmanager
def force_algorithms(names, is_required=True):
    """Use the algorithms `names`, separated by spaces, wherever they apply, and disable all others.

    With `is_required`, fail unless one of them was selected.
    """
    _core.force_algorithms(names)
    try:
        yield
    finally:
        selection_count = _core.force_algorithms(None)
    if names and is_required and not selection_count:
        needs_shared_memory = SHARED_MEMORY_ALGORITHMS & {*names.split()}
        is_unavailable = needs_shared_memory and has_less_shared_memory_than_hopper()
        assert is_unavailable, f"{names} was not selected"
