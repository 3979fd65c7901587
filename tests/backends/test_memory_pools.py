"""The default allocator of a GPU, against a mock of the CUDA runtime."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import ROOT_DIRECTORY

MOCK_DIRECTORY = Path(__file__).with_name("mock_cuda")


def test_allocator_uses_a_pool_only_if_the_device_has_pools(tmp_path):
    if not shutil.which("cc") or not (ROOT_DIRECTORY / "src").is_dir():
        pytest.skip("needs a C compiler and the C sources")
    program = tmp_path / "allocate"
    sources = MOCK_DIRECTORY / "allocate.c", "src/cuda/memory_pool.c"
    flags = "-pthread", f"-I{MOCK_DIRECTORY}", "-Isrc", "-Iinclude"
    subprocess.run(["cc", *flags, *sources, "-o", program], cwd=ROOT_DIRECTORY, check=True)
    for has_pools, expected in (
        ("0", "cudaMalloc cudaStreamSynchronize cudaFree cudaGetLastError"),
        ("1", "cudaMemPoolCreate cudaMallocFromPoolAsync cudaFreeAsync cudaGetLastError"),
    ):
        assert subprocess.check_output([program, has_pools], text=True).split() == expected.split()
