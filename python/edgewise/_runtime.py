"""Process-wide settings and resources."""

import os

from . import _core


def set_num_threads(count: int) -> None:
    """Set the number of threads that a CPU call uses. It affects no result.

    Args:
        count: The number of threads, or 0 for the least of the available cores, the cgroup's CPU
            quota and OMP_NUM_THREADS.
    """
    _core.set_num_threads(count)


def release_memory() -> None:
    """Release the cached memory and the idle threads that are retained between calls."""
    _core.release_memory()


def cuda_device_count() -> int:
    """Return the number of usable GPUs.

    This initializes CUDA, which a child process that is forked later cannot use.
    """
    return _core.cuda_device_count()


if _setting := os.environ.get("EDGEWISE_NUM_THREADS"):
    if not _setting.isdecimal():
        raise ValueError(f"EDGEWISE_NUM_THREADS must be a non-negative integer, not {_setting!r}")
    set_num_threads(int(_setting))
