"""Typed columns: Graph.from_table, Parquet files, and directories of them."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import edgewise as ew
from tests.support.edge_files import STRING_EDGES, get_edge_tuples

NEW_YEAR = 1_577_836_800  # 2020-01-01 as a Unix time


@pytest.fixture(params=["arrow", "batch", "pandas", "polars", "parquet", "directory"])
def build_table_graph(request, tmp_path):
    """Builds a directed graph from columns named source, target, weight and time."""

    def build_graph(bipartite=False, **columns):
        table, options = pa.table(columns), {"directed": True, "bipartite": bipartite}
        if request.param == "parquet":
            pq.write_table(table, tmp_path / "edges", row_group_size=2)
            return ew.read_graph(tmp_path / "edges", **options)
        if request.param == "directory":
            for index, chunk in enumerate([table[:0], table[:2], table[2:]]):
                pq.write_table(chunk, tmp_path / f"part-{index}.parquet")
            return ew.read_graph(tmp_path, **options)
        convert = {
            "arrow": lambda: pa.concat_tables([table[:1], table[1:]]),
            "batch": lambda: pa.record_batch(columns),
            "pandas": table.to_pandas,
            "polars": lambda: pytest.importorskip("polars").from_arrow(table),
        }[request.param]
        return ew.Graph.from_table(convert(), **{role: role for role in columns}, **options)

    return build_graph


@pytest.mark.parametrize(
    "types",
    [
        (pa.int64(), pa.int64()),
        (pa.int8(), pa.uint32()),
        (pa.uint64(), pa.int16()),
        (pa.int32(), pa.float64()),
        (pa.float32(), pa.float64()),
        (pa.decimal128(20), pa.int64()),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_categorical", [False, True])
def test_integral_values_of_any_type_are_integer_ids(build_table_graph, types, is_categorical):
    source, target = pa.array([30, 4, 100]).cast(types[0]), pa.array([4, 100, 9]).cast(types[1])
    g = build_table_graph(
        source=source, target=target.dictionary_encode() if is_categorical else target
    )
    assert (g.ids.dtype.kind, g.ids.tolist()) == ("i", [4, 9, 30, 100])
    assert get_edge_tuples(g) == [(30, 4), (4, 100), (100, 9)]


def test_uint64_ids_are_exact(build_table_graph):
    source = pa.array([2**63 + 1, 2**63], pa.uint64())
    assert build_table_graph(source=source, target=[1, 2]).ids.tolist() == [1, 2, 2**63, 2**63 + 1]
    g = build_table_graph(source=source, target=[-1, 2])
    assert get_edge_tuples(g) == [(str(2**63 + 1), "-1"), (str(2**63), "2")]
    g = build_table_graph(source=source, target=[-1, 2], bipartite=True)
    assert get_edge_tuples(g) == [(2**63 + 1, -1), (2**63, 2)]


def test_string_ids_are_in_occurrence_order(build_table_graph):
    source = pa.DictionaryArray.from_arrays([2, 1, 2], ["unused", "a", "z"])
    g = build_table_graph(source=source, target=["m", "z", "7"], weight=[0.5, 1, 2])
    assert g.ids.tolist() == ["z", "a", "m", "7"]
    assert get_edge_tuples(g) == [("z", "m", 0.5), ("a", "z", 1), ("z", "7", 2)]
    with pytest.warns(UserWarning, match="two nodes"):
        assert build_table_graph(source=["a"], target=["a\xa0"]).num_nodes == 2


def test_bipartite_sides_have_separate_ids(build_table_graph):
    g = build_table_graph(source=[2, 1, 2], target=["b", "2", "a"], bipartite=True)
    assert (g.ids.tolist(), g.target_ids.tolist()) == ([1, 2], ["b", "2", "a"])


def test_empty_table_gives_an_empty_graph(build_table_graph):
    empty = pa.array([], pa.string())
    g = build_table_graph(source=empty, target=empty, weight=pa.array([], pa.float64()))
    assert (g.num_nodes, g.num_edges) == (0, 0)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(("unit", "scale"), [("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_timestamps_keep_their_unit(build_table_graph, zone, unit, scale):
    ticks = [NEW_YEAR * scale + 1, 5]
    g = build_table_graph(
        source=[0, 1], target=[1, 2], time=pa.array(ticks, pa.timestamp(unit, zone))
    )
    assert (g.time_unit, g.times.tolist()) == (unit, ticks)


def test_date_times_and_decimal_weights_are_converted(build_table_graph):
    g = build_table_graph(
        source=[0], target=[1], weight=[decimal.Decimal("1.5")], time=[datetime.date(2020, 1, 1)]
    )
    assert (g.time_unit, get_edge_tuples(g)) == ("s", [(0, 1, 1.5, NEW_YEAR)])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"target": [1, None]}, "row 2 has no target"),
        ({"target": [1.0, np.nan]}, "row 2 has no target"),
        ({"source": pa.array(["a", None]).dictionary_encode()}, "row 2 has no source"),
        ({"weight": [None, 1.5]}, "row 1 has no weight"),
        ({"time": pa.array([1, None], pa.timestamp("ms"))}, "row 2 has no time"),
        ({"time": [datetime.time(9), datetime.time(10)]}, "column 'time'.*time of day"),
        ({"time": pa.array([1, 2], pa.time32("ms"))}, "column 'time'.*time of day"),
        ({"weight": ["a", "b"]}, "column 'weight'.*not numeric"),
        ({"source": [[1], [2]]}, "nested type"),
        ({"target": [1.0, 2.0**60]}, "column 'target'.*rounds"),
    ],
)
def test_invalid_column_raises(build_table_graph, columns, message):
    with pytest.raises(ValueError, match=message):
        build_table_graph(**{"source": [0, 1], "target": [1, 2]} | columns)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_from_table_converts_only_the_selected_columns(library):
    columns = {"a": [5, 6], "b": [6, 7], "weight": [object(), 1]}
    if library == "pandas":
        table = pd.DataFrame(columns, index=[9, 3])
    else:
        pl = pytest.importorskip("polars")
        table = pl.DataFrame(columns, schema_overrides={"weight": pl.Object})
    g = ew.Graph.from_table(table, "a", 1)
    assert (g.ids.tolist(), g.num_edges, g.directed, g.weights) == ([5, 6, 7], 2, False, None)
    with pytest.raises(TypeError, match="column 'weight'"):
        ew.Graph.from_table(table, "a", "b", "weight")


def test_from_table_accepts_any_pandas_label():
    table = pd.DataFrame([[5, 6, 7]], columns=[1, 0, ("w", 1)])
    g = ew.Graph.from_table(table, 0, 1, ("w", 1), directed=True)
    assert get_edge_tuples(g) == [(6, 5, 7)]
    table = pd.DataFrame({"a": pd.array([3, 1], "Int32"), "b": pd.Series([1, 2], dtype=object)})
    assert ew.Graph.from_table(table, "a", "b").ids.tolist() == [1, 2, 3]


def test_from_table_raises_for_invalid_arguments():
    table = pd.DataFrame([[1, 2, 3, 4]], columns=["a", "b", "c", "c"])
    for target in "d", "c", 4, None:
        with pytest.raises(ValueError, match=f"target={target!r} must match exactly one column"):
            ew.Graph.from_table(table, "a", target)
    with pytest.raises(ValueError, match="source= and target= both select column 0"):
        ew.Graph.from_table(table, "a", "a")
    for invalid_table in [(1, 2)], table["a"]:
        with pytest.raises(TypeError, match="table must be"):
            ew.Graph.from_table(invalid_table, "a", "b")


def test_from_table_raises_for_a_lazy_frame():
    pl = pytest.importorskip("polars")
    with pytest.raises(TypeError, match="table must be"):
        ew.Graph.from_table(pl.LazyFrame({"a": [1], "b": [2]}), "a", "b")


def test_parquet_file_is_detected_from_its_content(tmp_path):
    table = pa.table(list(zip(*STRING_EDGES, strict=True)), names=["src", "dst", "weight"])
    pq.write_table(table.set_column(0, "src", table[0].dictionary_encode()), tmp_path / "edges")
    assert get_edge_tuples(ew.read_graph(tmp_path / "edges", directed=True)) == STRING_EDGES
    pq.write_table(pa.table({"a": [1, 2], "b": [3, None]}), tmp_path / "edges")
    with pytest.raises(ValueError, match="row 2 has no target"):
        ew.read_graph(tmp_path / "edges")


def test_parquet_id_that_is_not_utf8_raises(tmp_path):
    ids = pa.array([b"a", b"\xff"]).view(pa.string())
    pq.write_table(pa.table({"src": ids, "dst": ids}), tmp_path / "edges")
    with pytest.raises(ValueError, match=r"cannot be read.*UTF8"):
        ew.read_graph(tmp_path / "edges")


def test_parquet_columns_are_selected_as_in_text(tmp_path):
    def read_columns(**columns):
        pd.DataFrame(columns, index=[7, 3]).to_parquet(tmp_path / "edges")
        return ew.read_graph(tmp_path / "edges")

    assert read_columns(rating=[5, 3], movieId=[1, 2], userId=[1, 1]).num_nodes == (1, 2)
    assert read_columns(caller=[1, 2], callee=[2, 3], cost=[1, 0.5]).num_nodes == 3
    with pytest.raises(ValueError, match="source= and target="):
        read_columns(timestamp=[100, 200], caller=[1, 2], callee=[2.0, 3.0])


def write_parquet_file(path, time, unit, **columns):
    columns = {"src": [1], "dst": [2], "time": pa.array([time], pa.timestamp(unit))} | columns
    pq.write_table(pa.table(columns), path)


def test_directory_uses_the_finest_time_unit(tmp_path, device):
    write_parquet_file(tmp_path / "a.parquet", 7, "us", src=pa.array([9], pa.int8()))
    write_parquet_file(tmp_path / "b.parquet", 5, "ns", dst=[300.0])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".a.parquet.crc").write_text("x")
    g = ew.read_graph(tmp_path, directed=True, device=device)
    assert (g.time_unit, get_edge_tuples(g)) == ("ns", [(9, 2, 7000), (1, 300, 5)])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": pa.array([2**62], pa.timestamp("us"))}, "overflows"),
        ({"time": pa.array([1], pa.timestamp("ns", "UTC"))}, "time zone"),
        ({"time": [1]}, "incompatible types"),
        ({"time": [1], "weight": [1]}, r"b\.parquet, the columns"),
    ],
)
def test_directory_with_inconsistent_schemas_raises(tmp_path, columns, message):
    write_parquet_file(tmp_path / "a.parquet", 5, "ns")
    pq.write_table(pa.table({"src": [1], "dst": [2]} | columns), tmp_path / "b.parquet")
    with pytest.raises(ValueError, match=message):
        ew.read_graph(tmp_path)


def test_partition_directories_are_columns(tmp_path):
    table = pa.table({"src": [1, 2, 1], "dst": [2, 3, 4], "weight": [5, 6, 7]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["src"])
    g = ew.read_graph(tmp_path, directed=True)
    assert sorted(get_edge_tuples(g)) == [(1, 2, 5), (1, 4, 7), (2, 3, 6)]


def test_non_parquet_directory_raises(tmp_path):
    with pytest.raises(ValueError, match=r"graph\.json.*Parquet"):
        ew.read_graph(tmp_path)
    write_parquet_file(tmp_path / "a.parquet", 5, "ns")
    (tmp_path / "b.csv").write_text("src,dst\n3,4\n")
    with pytest.raises(ValueError, match=r"b\.csv"):
        ew.read_graph(tmp_path)
    ew.Graph.from_edges([0], [1]).save(tmp_path / "stored")
    with pytest.raises(ValueError, match="load_graph"):
        ew.read_graph(tmp_path / "stored")
