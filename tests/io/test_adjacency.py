"""Adjacency lists and METIS."""

import gzip
import io

import networkx as nx
import pytest

from tests.support.edge_files import get_edge_tuples


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("terminator", [b"\n", b"\r\n", b" \n\n"])
@pytest.mark.parametrize("relabel", [int, "n{}".format])
def test_adjacency_list_matches_networkx(
    read_graph, small_blocks, device, delimiter, terminator, relabel
):
    graph = nx.relabel_nodes(nx.gnm_random_graph(300, 400, seed=1, directed=True), relabel)
    file = io.BytesIO()
    nx.write_adjlist(graph, file, delimiter=delimiter)
    content = file.getvalue().replace(b"\n", terminator)
    g = read_graph(gzip.compress(content), input_format="adjacency", device=device)
    assert (g.ids.tolist(), get_edge_tuples(g)) == (list(graph), list(graph.edges))


def test_adjacency_list_keeps_spaces_in_the_ids_of_leaves(read_edges):
    edges = read_edges("Oslo\tNew York\tSan Jose\nNew York\nSan Jose\n", input_format="adjacency")
    assert edges == [("Oslo", "New York"), ("Oslo", "San Jose")]


def test_adjacency_list_keeps_isolated_sources(read_graph, device):
    options = {"input_format": "adjacency", "bipartite": True, "device": device}
    g = read_graph("2: 10 11\n1:\n0: 11\n", **options)
    assert (g.ids.tolist(), g.target_ids.tolist()) == ([0, 1, 2], [10, 11])
    assert get_edge_tuples(g) == [(2, 10), (2, 11), (0, 11)]
    assert read_graph("2 10 11\n1\n0 11\n", source=1, **options).num_nodes == (2, 3)
    assert read_graph("user items\n0 1 2\n", header=True, **options).num_nodes == (1, 2)
    assert read_graph("5\n", **options).num_nodes == (1, 0)
    assert read_graph("", **options).num_nodes == (0, 0)


@pytest.mark.parametrize("format_code", ["", "0", "1", "10", "011 2", "111"])
def test_metis_matches_the_generating_graph(read_graph, small_blocks, device, format_code):
    graph = nx.relabel_nodes(nx.gnm_random_graph(300, 250, seed=1), lambda u: u + 1)
    has_weights = format_code in ("1", "011 2", "111")
    prefix = {"10": "7 ", "011 2": "7 8 ", "111": "7 8 "}.get(format_code, "")
    rows = [
        prefix + " ".join(f"{v} {u + v}" if has_weights else str(v) for v in graph[u])
        for u in graph
    ]
    content = "\n".join(["% a comment", f"300 250 {format_code}", *rows[:9], "%", *rows[9:], ""])
    g = read_graph(content, input_format="metis", device=device)
    expected = [(u, v, u + v)[: 2 + has_weights] for u in graph for v in graph[u]]
    assert (g.num_nodes, get_edge_tuples(g)) == (300, expected)
    undirected = read_graph(content, input_format="metis", directed=False, device=device)
    assert undirected.num_edges == 250
    assert (undirected.to_scipy() != g.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    ("content", "input_format", "message"),
    [
        ("0 10 11 12\n1 11\n", None, "line 2 has 2 fields.*input_format='adjacency'$"),
        ("0 10\n1 11 12\n2 10\n", None, "line 2 has 3 fields.*input_format='adjacency'"),
        ("a b c\nb c\nc a\n", None, "line 1 has 3 fields.*input_format='adjacency'"),
        ("0: 1 2\n1: 2\n2: 0\n", None, "line 1 has 3 fields.*input_format='adjacency'"),
        ("3 2\n2\n1 3\n2\n", None, "input_format='metis'"),
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", None, "input_format='metis'"),
        ("4 6\n2 3 4\n1 3 4\n1 2 4\n1 2 3\n", None, "input_format='metis'$"),
        ("1 2\n", "csv", "input_format='adjacency' or input_format='metis', not 'csv'"),
        ("user items\n0 1\n1 2\n", "adjacency", "line 1 is not a list.*skip_lines=1"),
        ("0 1:5 2:7\n1 2:1\n", "adjacency", "line 1 is not a list"),
        ("1\t2,80\t3,5\n2\t1,80\n", "adjacency", "line 1 is not a list"),
        ("a b c\nb c,d\nc a\n", "adjacency", "some rows contain ',', but most have only spaces"),
        ("a b\n#a #b\n", "adjacency", "line 2 may be a comment"),
        ('a b\n"c d" e\n', "adjacency", "line 2 has a quote"),
        (b"a b\n\xe9 c\n", "adjacency", "line 2 is not UTF-8"),
        ("a b\n", "metis", "node and edge counts"),
        ("2 1\n2\n3\n", "metis", "line 3 has a neighbor.*1 to 2"),
        ("2 1 1\n2 5\n1\n", "metis", "line 3 has a neighbor without a weight"),
        ("3 1\n2\n3\n\n", "metis", "nodes 1 and 2 are not symmetric"),
        ("2 2\n2\n1\n", "metis", "declares 2 edges, but has 1"),
        ("2 1\n2\n1\n1\n", "metis", "more lines"),
    ],
)
def test_invalid_or_undeclared_adjacency_list_raises(read_edges, content, input_format, message):
    with pytest.raises(ValueError, match=message):
        read_edges(content, input_format=input_format)
