"""The Python protocols of an Index: len, `in`, repr and pickling."""

import copy
import pickle
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import edgewise as ew
from tests.support.algorithms import force_algorithms
from tests.support.oracles import assert_equal
from tests.support.paths import SAMPLE_DIRECTORY

SAMPLE = SAMPLE_DIRECTORY / "index-version-1.pickle"
SAMPLE_KEYS = (
    np.array([1.5, np.nan, 1.5], np.float32),
    pa.array(["Zoë", None, "Zoë"]),
    pd.Categorical(["b", "a", "b"]),
    pa.array([3, 4, 3], pa.timestamp("ms", "UTC")),
    pa.array([Decimal("0.25"), None, Decimal("0.25")]),
)


def test_len_counts_rows_and_repr_is_short(to_device, device):
    keys, name = to_device([5, 9, 5]), {"cpu": "cpu", "cuda": "cuda:0"}[device]
    assert (len(ew.Index(keys)), len(ew.Index([]))) == (3, 0)
    assert repr(ew.Index(keys)) == f"Index(rows=3, device={name!r})"
    assert repr(ew.Index((keys, keys), match_missing=True)) == (
        f"Index(rows=3, columns=2, match_missing=True, device={name!r})"
    )


@pytest.mark.parametrize(
    ("keys", "present", "absent"),
    [
        (
            np.array([5, 2**53 + 1]),
            [5, 5.0, np.int8(5), np.array(5), pa.scalar(5), 2**53 + 1],
            [4, 5.5, float(2**53), 2**200, "5", None, np.nan, (5, 5), object()],
        ),
        (["a", None], ["a", np.str_("a")], ["", None, b"a", 1]),
        (pd.Categorical(["a", "a", "a"], ["a", "b"]), ["a"], ["b", "c", 0]),
        (np.array(["2020-01-01"], "M8[D]"), [datetime(2020, 1, 1)], [np.datetime64(1, "ns"), 0]),
        (([1, 2], ["a", "b"]), [(1, "a")], [(1, "b"), ("a", 1), 1, (1, "a", 0)]),
    ],
)
def test_in_tests_one_key(device, keys, present, absent):
    index = ew.Index(keys, device=device)
    assert [key for key in present + absent if key in index] == present


def test_in_matches_missing_on_request_and_rejects_a_column():
    assert None in ew.Index([1.0, np.nan], match_missing=True)
    with pytest.raises(TypeError, match=r"index\.contains\(probes\)"):
        _ = np.array([1]) in ew.Index([1])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("algorithm", ["", "direct", "consecutive", "merge"])
def test_pickle_recovers_distinct_keys_from_each_table(to_device, rng, dtype, algorithm):
    keys = np.arange(-60, 60) if dtype[0] != "u" else np.arange(120)
    keys = (keys if algorithm in ("consecutive", "merge") else rng.permutation(keys)[:99]).astype(
        dtype
    )
    with force_algorithms(algorithm, is_required=False):
        index = ew.Index(to_device(keys))
    restored = pickle.loads(pickle.dumps(index))
    assert restored.device == index.device
    assert_equal(np.asarray(restored.find_first(to_device(keys))), np.arange(len(keys)))


def test_pickle_is_independent_of_the_salt_and_keeps_the_framework(rng):
    torch = pytest.importorskip("torch")
    keys = rng.integers(-(2**63), 2**63, 10**5)
    assert pickle.dumps(ew.Index(keys)) == pickle.dumps(ew.Index(keys))
    restored = copy.deepcopy(ew.Index(torch.tensor([1.5, 2], dtype=torch.bfloat16)))
    assert torch.equal(restored.find_first([2, 3]), torch.tensor([1, -1]))


def test_pickle_version_1_is_readable():
    index = pickle.loads(SAMPLE.read_bytes())
    assert index.find_first(SAMPLE_KEYS).tolist() == [0, 1, 0]
    assert index.count(SAMPLE_KEYS).tolist() == [2, 1, 2]


def test_later_pickle_version_raises():
    state = ew.Index([1]).__getstate__() | {"version": 2}
    with pytest.raises(ValueError, match="version 2"):
        ew.Index.__new__(ew.Index).__setstate__(state)
