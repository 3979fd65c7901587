"""Arrays of unknown libraries, which have only one protocol."""

import ctypes
import gc
import weakref
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import edgewise as ew
from edgewise._backends.protocols import ArrowDeviceArrayStruct
from tests.support.oracles import assert_equal


class DLPackProducer:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class UnversionedDLPackProducer(DLPackProducer):
    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


class InterfaceProducer:
    def __init__(self, array, **overrides):
        self._array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | overrides


create_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class ArrowDeviceProducer:
    """Copies the buffers of a PyArrow array with `upload`. It must outlive the call."""

    CAPSULE_NAME = b"arrow_device_array"

    def __init__(self, array, upload, event=None):
        self._type = array.type
        self._buffers = [b and upload(np.frombuffer(b, np.uint8)) for b in array.buffers()]
        addresses = [
            None if not hasattr(b, "shape") else b.__cuda_array_interface__["data"][0]
            for b in self._buffers
        ]
        self._struct = ArrowDeviceArrayStruct(
            length=len(array),
            null_count=array.null_count,
            offset=array.offset,
            n_buffers=len(addresses),
            buffers=(ctypes.c_void_p * len(addresses))(*addresses),
            device_type=2,
            sync_event=event and ctypes.pointer(ctypes.c_void_p(event)),
        )

    def __arrow_c_device_array__(self, requested_schema=None):
        capsule = create_capsule(ctypes.addressof(self._struct), self.CAPSULE_NAME, None)
        return self._type.__arrow_c_schema__(), capsule


class HostArrowProducer:
    def __init__(self, array):
        self.__arrow_c_device_array__ = array.__arrow_c_device_array__


@pytest.fixture(params=["DLPack", "old DLPack", "cuda DLPack", "cuda old DLPack", "cuda interface"])
def to_producer(request):
    upload = request.getfixturevalue("gpu") if "cuda" in request.param else np.array
    dlpack = UnversionedDLPackProducer if "old" in request.param else DLPackProducer
    producer = dlpack if "DLPack" in request.param else InterfaceProducer
    return lambda values: producer(upload(values))


def run_calls(convert):
    src, dst = convert([0, 1, 2, 2]), convert([1, 2, 0, 3])
    matrix = convert(np.array([[3, 1, 2], [0, 5, 4]], np.float32))
    g = ew.Graph.from_edges(src, dst, convert([4.0, 3, 2, 1]), convert([1, 2, 3, 4]))
    index = ew.Index((src, dst))
    codes, uniques = ew.factorize((src, src))
    return [
        ew.rank(matrix),
        ew.rank(dst, by=src),
        ew.isin(dst, src),
        ew.find_duplicates([src, src]),
        *ew.count_values(src),
        codes,
        *uniques,
        *index.join((src, dst)),
        [len(index)],
        g.has_edges(dst, src),
        ew.spanning_forest((src, dst)).labels,
        ew.sample_subgraph(g, src, [2], seed=1, times=convert([3, 3, 3, 9])).nodes,
        ew.sample_negatives_for(g, src, 1, seed=1),
        ew.sample_walks(g, src, 2, seed=1),
        ew.score_links(g, src, convert([[1, 2]] * 4)),
        ew.select_hard_negatives(g, convert([3]), convert([0]), 1, seed=1),
        *ew.select_top_k(matrix, 2),
        ew.rank_targets(matrix, convert([1, 1])),
        [ew.link_metrics(convert(np.float32([2.5, 2.5])), matrix).mrr],
        ew.aggregate_neighbors(matrix, convert([0, 2]), convert([0, 1])),
    ]


def test_calls_accept_a_producer(to_producer):
    for actual, expected in zip(run_calls(to_producer), run_calls(np.array), strict=True):
        assert_equal(np.asarray(actual), expected)


@pytest.mark.parametrize("rows", [np.s_[:, ::2], np.s_[::-1, 1], np.s_[:1, :], np.s_[:0, 0]])
def test_strided_interface_is_copied(gpu, rng, rows):
    matrix = rng.random((5, 6))
    array, view = gpu(matrix), matrix[rows]
    address = array.view[0] + view.ctypes.data - matrix.ctypes.data
    producer = InterfaceProducer(
        array, shape=view.shape, strides=view.strides, data=(address, True), stream=2
    )
    assert_equal(np.asarray(ew.rank(producer)), ew.rank(view))


def test_unsupported_producers_raise(gpu):
    array = gpu([1, 2])
    with pytest.raises(ValueError, match="has a mask"):
        ew.rank(InterfaceProducer(array, mask=array))
    with pytest.raises(TypeError, match="complex64"):
        ew.rank(InterfaceProducer(array, typestr="<c8"))
    with pytest.raises(TypeError, match="bool, which is not supported"):
        ew.rank(ArrowDeviceProducer(pa.array([True]), gpu))
    with pytest.raises(TypeError, match="supported only as a column"):
        ew.Graph.from_edges(ArrowDeviceProducer(pa.array([0, None]), gpu), array)


def test_other_device_type_raises():
    producer = DLPackProducer(np.arange(2))
    producer.__dlpack_device__ = lambda: (10, 0)
    with pytest.raises(ValueError, match="device type 10"):
        ew.rank(producer)


def test_exported_capsule_keeps_its_array_alive(gpu):
    producer = InterfaceProducer(gpu([1, 2]))
    reference = weakref.ref(producer)
    capsule = ew._backends.import_array(producer).__dlpack__()
    del producer
    gc.collect()
    assert reference() is not None
    del capsule
    assert reference() is None


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_frameworks_exchange_arrays_through_each_protocol(gpu, library):
    library = pytest.importorskip(library)
    options = {"device": "cuda"} if library.__name__ == "torch" else {}
    matrix = library.asarray([[3.0, 9], [1, 7], [2, 8]], **options)
    for producer in DLPackProducer, InterfaceProducer:
        ranks = ew.rank(producer(matrix.T))
        for imported in library.from_dlpack(ranks), library.asarray(ranks, **options):
            assert imported.tolist() == [[3, 1, 2]] * 2


ARROW_COLUMNS = {
    "numbers": pa.array([5, 3, 5, 9] * 5, pa.int32()),
    "nulls": pa.array([5.5, None, 3, 5.5] * 5),
    "strings": pa.array(["b", None, "", "a long string of over 16 bytes"] * 5),
    "large strings": pa.array(["b", "a"] * 10, pa.large_string()),
    "timestamps": pa.array([7, None, 3, 3] * 5, pa.timestamp("us")),
    "decimals": pa.array([Decimal("1.5"), None, Decimal("-2.5"), Decimal(0)] * 5),
}


def check_arrow_producer(producer, array):
    assert_equal(np.asarray(ew.rank(producer)), np.asarray(ew.rank(array)))
    assert_equal(np.asarray(ew.isin(producer, array[:2])), np.asarray(ew.isin(array, array[:2])))
    assert_equal(*(np.asarray(ew.factorize(column)[1]) for column in (producer, array)))


@pytest.mark.parametrize("name", ARROW_COLUMNS)
@pytest.mark.parametrize("start", [0, 9, 20])
def test_arrow_device_array_matches_its_host_array(device, request, name, start):
    array = ARROW_COLUMNS[name][start:]
    if device == "cpu":
        check_arrow_producer(HostArrowProducer(array), array)
    else:
        check_arrow_producer(ArrowDeviceProducer(array, request.getfixturevalue("gpu")), array)


def test_calls_wait_for_the_producer(gpu):
    cupy = pytest.importorskip("cupy")
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() { for (long long t = clock64(); '
        "clock64() - t < 50000000;); }",
        "spin",
    )
    array, stream = pa.array(np.arange(64)), cupy.cuda.Stream(non_blocking=True)
    event, values = cupy.cuda.Event(), cupy.arange(64)
    arrow = ArrowDeviceProducer(array, cupy.asarray, event.ptr)
    buffer = arrow._buffers[1].view(cupy.int64)
    for producer in arrow, InterfaceProducer(buffer, stream=stream.ptr):
        buffer.fill(0)
        cupy.cuda.Device().synchronize()
        with stream:
            spin((1,), (1,), ())
            buffer[:] = values
            event.record()
        assert_equal(np.asarray(ew.rank(producer)), np.arange(1, 65))
