"""Queries of the CUDA driver, which is loaded on first use."""

import ctypes
import functools
import sys

POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


def get_current_device() -> int:
    """Return 0 if the thread has selected no device. This does not initialize CUDA."""
    # PyTorch defers a switch to a device that has no context yet, so the driver may lag behind it.
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    driver, device = _load_driver(), ctypes.c_int()
    if driver is None or driver.cuCtxGetDevice(ctypes.byref(device)) != 0:
        return 0
    return device.value


def get_pointer_device(address: int) -> int:
    """Return the device of `address`, or the current one for the null address of an empty array."""
    driver, device = _load_driver(), ctypes.c_int()
    arguments = ctypes.byref(device), POINTER_ATTRIBUTE_DEVICE_ORDINAL, ctypes.c_uint64(address)
    if driver is None or driver.cuPointerGetAttribute(*arguments) != 0:
        return get_current_device()
    return device.value


def wait_for_event(event: int) -> None:
    driver = _load_driver()
    if driver is None or driver.cuEventSynchronize(ctypes.c_void_p(event)) != 0:
        raise OSError(f"cannot wait for the CUDA event {event:#x} of an input")


@functools.cache
def _load_driver() -> ctypes.CDLL | None:
    """Every copy of the CUDA runtime in the process shares the driver's current context."""
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
