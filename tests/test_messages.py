"""The reprs of results, and the errors for the habits of pandas."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import edgewise as ew

pl = pytest.importorskip("polars")

FRAME = pd.DataFrame({"a": [0, 1], "b": [1, 2]})
NAMES = {"ew": ew, "frame": FRAME, "column": FRAME["a"], "pa": pa, "pl": pl, "pd": pd}


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("ew.rank(frame)", "values['a'] or (values['a'], values['b'])"),
        ("ew.Index(pl.from_pandas(frame[['b']]))", "as in keys['b']"),
        ("ew.isin(column, pa.table(frame))", "keys['a'] or"),
        ("ew.Index(pd.MultiIndex.from_frame(frame))", "keys.get_level_values(0)"),
        ("ew.rank(frame.groupby('a')['b'])", "by=frame['group']"),
        ("ew.rank(column, by='b')", "by=frame['b']"),
        ("ew.rank(column, axis=0)", "rank(values.T).T"),
        ("ew.rank(column, descending=True)", "ascending=False"),
        ("ew.rank(column, ascending=[True, False])", "must be True or False"),
        ("ew.rank(column, method='ordinal')", "method='first'"),
        ("ew.rank(column, na_option='last')", "na_option='bottom'"),
        ("ew.factorize(column, sort=True)", "rank(values, method='dense', dtype='int64') - 1"),
        ("ew.factorize(column, method='dense')", "pass it to rank"),
        ("ew.factorize(column, use_na_sentinel=False)", "match_missing=True"),
        ("ew.count_values(column, sort=True)", "counts.argsort()"),
        ("ew.count_values(column, dropna=False)", "match_missing=True"),
        ("ew.find_duplicates(frame, subset=['a'])", "(frame['a'], frame['b'])"),
        ("ew.isin(column, values=[1])", "isin(probes, keys)"),
        ("ew.Index(column).join(column, how='right')", "Index(probes).join(keys, how='left')"),
        ("ew.Index(column).join(frame, on='a')", "Index(right['key']).join(left['key'])"),
        ("ew.Index(column).contains(5)", "pass [5]"),
        ("ew.value_counts(column)", "count_values(column)"),
        ("ew.Graph.from_edges(frame, 'a', 'b')", "Graph.from_table(table, source, target)"),
        ("ew.split_edges(frame)", "Graph.from_table(table, source, target)"),
    ],
)
def test_error_says_what_to_write(expression, advice):
    with pytest.raises((TypeError, ValueError, AttributeError), match=re.escape(advice)):
        eval(expression, dict(NAMES))


def test_results_have_short_reprs():
    nodes = np.arange(1000)
    g = ew.Graph.from_edges(nodes, (nodes + 1) % 1000, directed=False)
    assert repr(ew.sample_neighbors(g, nodes, 2, sources=False, dtype="int32")) == (
        "Neighbors(offsets=int64[1001], neighbors=int32[2000], sources=None, edge_ids=int32[2000])"
    )
    assert repr(ew.link_metrics([1.0], [[2.0, 3.0]], hits=[1])) == (
        "Metrics(mrr=0.3333, hits={1: 0}, auc=0, ap=0.3333)"
    )
    for result in (
        ew.sample_subgraph(g, nodes, [1] * 30),
        ew.sample_heterogeneous({("a", "to", "a"): g}, {"a": nodes}, [1]),
        ew.spanning_forest(g),
        ew.split_edges(g),
        ew.compute_ppr(g, nodes[:9]),
        ew.find_common_neighbors(g, nodes, nodes),
        ew.extract_enclosing_subgraphs(g, nodes[1:], nodes[:-1]),
        ew.evaluate_ranking(nodes.reshape(10, 100), g),
    ):
        assert re.fullmatch(rf"{type(result).__name__}\(.{{20,280}}\)", repr(result))


def test_repr_names_the_gpu(gpu):
    g = ew.Graph.from_edges(gpu([0]), gpu([1]))
    assert "nodes=int64[0] on cuda:0" in repr(ew.find_common_neighbors(g, gpu([0]), gpu([1])))
