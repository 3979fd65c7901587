import os
from pathlib import Path

import numpy as np
import pytest

import edgewise as ew
from edgewise._backends import DeviceBackend

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX preallocates 75% by default


def pytest_itemcollected(item):
    """Mark the tests that need a GPU, so that `pytest -m gpu` selects them."""
    if "gpu" in item.fixturenames or "cuda" in item.name:
        item.add_marker("gpu")


@pytest.fixture(scope="session")
def gpu():
    """A function that copies values to GPU 0. Skips the test if there is no GPU."""
    if not ew.cuda_device_count():
        pytest.skip("no GPU")
    return lambda values: DeviceBackend(0).upload_array(np.asarray(values))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def to_device(device, request):
    """A function that copies values to the device under test. np.asarray copies them back."""
    return np.asarray if device == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def build_graph(to_device):
    """A function that builds a graph from (src, dst) or (src, dst, weight) tuples."""

    def build(edges, **options):
        src, dst = (np.array([edge[end] for edge in edges], np.int64) for end in (0, 1))
        weights = to_device([edge[2] for edge in edges]) if edges and len(edges[0]) > 2 else None
        return ew.Graph.from_edges(to_device(src), to_device(dst), weights, **options)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(20270105)


@pytest.fixture(scope="session")
def data():
    """The directory of the public data sets."""
    directory = os.environ.get("EDGEWISE_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("EDGEWISE_DATA is not set to the directory of the public data sets")
    return Path(directory)


@pytest.fixture
def set_num_threads():
    """ew.set_num_threads, with the default restored after the test."""
    yield ew.set_num_threads
    ew.set_num_threads(0)
