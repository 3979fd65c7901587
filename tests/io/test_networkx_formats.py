"""The formats that NetworkX writes: edge lists with dictionaries, GML, GraphML and Pajek."""

import gzip
import io
import sys

import networkx as nx
import numpy as np
import pytest

from tests.support.edge_files import get_edge_tuples

WRITERS = [nx.write_gml, nx.write_graphml, nx.write_pajek]


def serialize_graph(write, graph, **options):
    file = io.BytesIO()
    write(graph, file, **options)
    return file.getvalue()


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", "|"])
@pytest.mark.parametrize("relabel", [int, "n{}".format])
def test_dictionary_edge_list_matches_networkx(read_edges, small_blocks, delimiter, relabel):
    records = [{}] * 300 + [
        {"weight": 2, "color": "red"},
        {"color": "a, b", "weight": 0.5},
        {"weight": np.float64(-1.5e-7)},
        {"note": "it's, 'weight': 9}", "inner": {"x": [1, 2], "weight": 8}, "weight": 3},
        {"inner": {"x": 1, "weight": 8}, "edge_weight": 7},
    ]
    graph = nx.DiGraph((relabel(u), relabel(u + 1), r) for u, r in enumerate(records))
    content = b"# a comment\n" + serialize_graph(nx.write_edgelist, graph, delimiter=delimiter)
    assert read_edges(content) == list(graph.edges(data="weight", default=1))
    expected = [(v, u) for u, v in graph.edges]
    assert read_edges(content, weight="none", source=1, target=0) == expected


def test_dictionary_keys_are_columns(read_edges):
    assert read_edges("0 1 {}\r\n1 2 {}") == [(0, 1), (1, 2)]
    assert read_edges("0 1 {'weight': 2}\n") == [(0, 1, 2)]
    assert read_edges("0 1 {'weight': 2, 'color': 'red'}\n") == [(0, 1, 2)]
    expected = [(0, 1, 2, 10**6)]
    assert read_edges("0 1 {'km': 2, 'time': '1970-01-01 00:00:01'}\n", weight="km") == expected
    assert read_edges('a b\tc\t{"timestamp": 5}\n') == [("a b", "c", 5)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("0 1 {}\n1 2 {'weight': 'heavy'}\n", {}, "line 2 has a weight that is not a number"),
        (
            "0 1 {}\n1 2 {'weight': 2\n",
            {},
            "line 2 is not two endpoints and an attribute dictionary",
        ),
        ("0 1 {}\n1 2 3 {}\n", {}, "line 2 is not two endpoints and an attribute dictionary"),
        ("0 1 {'time': 1}\n1 2 {}\n", {}, "line 2 has a time"),
        ("0 1 {'weight': 1}\n", {"weight": "km"}, "weight='km'"),
    ],
)
def test_invalid_dictionary_raises(read_edges, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_edges(content, **options)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("graph_type", [nx.MultiGraph, nx.MultiDiGraph])
def test_parallel_edges_and_isolated_nodes_are_kept(read_graph, device, write, graph_type):
    graph = graph_type()
    graph.add_nodes_from(["isolated", "Zoë", "a b", "c"])
    edges = [("Zoë", "a b", 2.5), ("Zoë", "a b", 4.0), ("c", "Zoë", -1.0), ("c", "c", 3.0)]
    graph.add_weighted_edges_from(edges)
    content = gzip.compress(serialize_graph(write, graph))
    g = read_graph(content, device=device)
    assert g.ids.tolist() == list(graph)
    assert sorted(get_edge_tuples(g)) == sorted(graph.to_directed().edges(data="weight"))
    assert read_graph(content, directed=False).num_edges == 4


@pytest.mark.parametrize("write", WRITERS)
def test_integer_ids_are_sorted(read_graph, write):
    g = read_graph(serialize_graph(write, nx.DiGraph([(2, 0), (10, 1)])), weight="none")
    assert (g.ids.tolist(), get_edge_tuples(g)) == ([0, 1, 2, 10], [(2, 0), (10, 1)])
    assert read_graph(serialize_graph(write, nx.Graph())).num_nodes == 0


def test_gml_allows_duplicate_edges_and_labels(read_edges):
    nodes = 'node [ id 5 label "a" ] node [ id 6 label "a" ]'
    edges = "edge [ source 6 target 5 value 3 ] edge [ source 6 target 5 ]"
    content = f'# a comment\nCreator "a graph [x]"\ngraph\n[ directed 1 {nodes} {edges} ]'
    assert read_edges(content, weight="value") == [(6, 5, 3), (6, 5, 1)]


def test_graphml_attributes_are_columns(read_graph):
    graph = nx.DiGraph([("a", "b", {"time": "1970-01-01T00:00:01"})])
    graph.add_edge("b", "c", time="1970-01-01", weight=2)
    graph.graph["edge_default"] = {"weight": 7}
    g = read_graph(serialize_graph(nx.write_graphml, graph))
    assert (g.time_unit, get_edge_tuples(g)) == ("us", [("a", "b", 7, 10**6), ("b", "c", 2, 0)])


def test_pajek_sections(read_edges):
    assert read_edges("*Vertices 3\n*Arcs\n1 2\n% a comment\n3 2\n*Edges\n") == [(1, 2), (3, 2)]
    assert read_edges('*Vertices 2\n1 "a"\n2 "a"\n*Arcs\n*Edges\n1 2\n') == [(1, 2), (2, 1)]
    assert read_edges("*Vertices 2\r\n1 a\r\n2 b\r\n*Matrix\r\n0 3\r\n0 0\r\n") == [("a", "b", 3)]


def test_declared_bipartition_is_used(read_graph):
    g = read_graph("*Vertices 5 2\n*Edges\n1 3\n4 1\n", directed=False)
    assert (g.num_nodes, get_edge_tuples(g)) == ((2, 3), [(1, 3), (1, 4)])
    graph = nx.davis_southern_women_graph()
    graph.graph.clear()
    content = serialize_graph(nx.write_graphml, graph)
    assert repr(read_graph(content)).startswith("Graph(num_nodes=(18, 14), num_edges=89,")
    assert read_graph(content, bipartite=False).num_nodes == 32
    assert read_graph("*Vertices 4\n*Arcs\n1 3\n1 2\n", bipartite=True).num_nodes == (2, 2)
    with pytest.raises(ValueError, match="bipartite=True requires"):
        read_graph("*Vertices 4\n*Edges\n1 3\n", bipartite=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "GML.*undefined target"),
        ("graph [ node [", "GML"),
        (
            "graph [ node [ id 1 ] edge [ source 1 target 1 ] ] edge [ source 1 target 1 ]",
            "GML.*lists 2 edges",
        ),
        (
            "graph [ node [ id 1 ] edge [ source 1 target 1 edge [ source 1 target 1 ] ] ]",
            "GML.*lists 2 edges",
        ),
        ("<graphml><graph>", "GraphML"),
        ('<?xml version="1.0"?><gexf></gexf>', "GraphML"),
        ("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", r"Pajek.*\*arcs and \*edges"),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", r"Pajek.*\*edgeslist"),
        ("*Vertices 3\n*Edges\n1 4\n", "'4' is outside the range 1 to 3"),
        ("*Vertices 3\n*Edges\n1 2\n3\n", "lists 2 edges"),
        ("*Network a\n*Edges\n1 2\n", r"\*Vertices"),
        (b'*Vertices 1\n1 "\xe9"\n', "encoding="),
    ],
)
def test_invalid_file_raises(read_edges, content, message):
    with pytest.raises(ValueError, match=message):
        read_edges(content)


@pytest.mark.parametrize("write", WRITERS)
def test_missing_networkx_raises(read_edges, monkeypatch, write):
    content = serialize_graph(write, nx.path_graph(2))
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install networkx"):
        read_edges(content)
