"""Requests that exceed a limit are rejected within a second, in a process with 2 GiB of memory."""

import importlib.util
import json
import re
import subprocess
import sys

import pytest

MAX_COUNT = 2**32 - 2
FROM_EDGES = "ew.Graph.from_edges([0], [1], num_nodes={})"
FROM_IDS = "ew.Graph.from_edges([0], [{}])"
FOREST = "ew.spanning_forest(([0], [1]), num_nodes={})"
NEIGHBORS = "ew.sample_neighbors(g, nodes, {}, replace=True)"
SUBGRAPH = "ew.sample_subgraph(g, nodes, [{0}, {0}], replace=True)"
NEGATIVES = "ew.sample_negatives(g, {})"
NEGATIVES_FOR = "ew.sample_negatives_for(g, nodes, {}, unique=False)"

EXCEEDS_LIMIT = f"{{}} is past the limit of {MAX_COUNT}"
EXCEEDS_INT64 = "is {}, which does not fit in 64 bits"
# The physical memory is machine-dependent, and the `outcomes` fixture replaces it by N.
EXCEEDS_MEMORY = "{}000 elements take 3.44e+04 GB, which does not fit in the host's N GB"
LARGE_SIZES = MAX_COUNT + 1, 2**32 + 1, 2**62

# Each row has a call template, the sizes to format it with, and the expected error.
CASES = [
    (FROM_EDGES, LARGE_SIZES, f"ValueError: the number of nodes: {EXCEEDS_LIMIT}"),
    (FROM_EDGES, [2**70], f"ValueError: num_nodes {EXCEEDS_INT64}"),
    (
        FROM_IDS,
        [MAX_COUNT, *LARGE_SIZES],
        f"IndexError: dst[0] is {{}}, outside the range [0, {MAX_COUNT})",
    ),
    (FROM_IDS, [2**70], "TypeError: dst has the type object, which is not supported"),
    (FOREST, LARGE_SIZES, f"ValueError: the number of nodes: {EXCEEDS_LIMIT}"),
    (FOREST, [2**70], f"ValueError: num_nodes {EXCEEDS_INT64}"),
    (NEIGHBORS, [MAX_COUNT], f"MemoryError: neighbors: {EXCEEDS_MEMORY}"),
    (NEIGHBORS, LARGE_SIZES, f"ValueError: a fanout with replacement: {EXCEEDS_LIMIT}"),
    (NEIGHBORS, [2**70], f"ValueError: fanout {EXCEEDS_INT64}"),
    (
        SUBGRAPH,
        [2**31 - 1, MAX_COUNT],
        f"ValueError: a batch is limited to {2**31 - 1} nodes and edges",
    ),
    (SUBGRAPH, LARGE_SIZES, f"ValueError: a fanout with replacement: {EXCEEDS_LIMIT}"),
    (SUBGRAPH, [2**70], "ValueError: fanouts holds a number that does not fit in 64 bits"),
    (NEGATIVES, LARGE_SIZES, f"ValueError: count: {EXCEEDS_LIMIT}"),
    (NEGATIVES, [2**70], f"ValueError: count {EXCEEDS_INT64}"),
    (NEGATIVES_FOR, [MAX_COUNT], f"MemoryError: dst: {EXCEEDS_MEMORY}"),
    (NEGATIVES_FOR, LARGE_SIZES, f"ValueError: count: {EXCEEDS_LIMIT}"),
    (NEGATIVES_FOR, [2**70], f"ValueError: count {EXCEEDS_INT64}"),
]
EXPECTED_ERRORS = {
    call.format(size): error.format(size) for call, sizes, error in CASES for size in sizes
}

# The calls that each part of an error message applies to. PROGRAM defines their arguments.
CALLS_BY_MESSAGE = {
    EXCEEDS_LIMIT.format(MAX_COUNT + 1): [
        "ew.isin(long_ids, [1])",
        "ew.isin([1], long_ids)",
        "ew.isin(range(TOO_MANY), [1])",
        "ew.isin(map_zeros(TOO_MANY, 'U1'), ['1'])",
        "ew.isin(map_zeros(TOO_MANY, '>i4'), [1])",
        "ew.Index(long_ids)",
        "ew.Index([1]).join(long_ids)",
        "ew.factorize((long_ids, long_ids))",
        "ew.count_values(long_ids)",
        "ew.find_duplicates(long_ids)",
        "ew.rank(strided_ids)",
        "ew.rank(long_ids.reshape(3, -1))",
        "ew.Graph.from_edges(long_ids, long_ids)",
        "ew.Graph.from_edges(strided_ids, strided_ids)",
        "ew.Graph.from_edges([0], [1], num_nodes=(TOO_MANY, 2))",
        "ew.Graph.from_csr([0, TOO_MANY], long_ids)",
        "g.has_edges(long_ids, long_ids)",
        "ew.spanning_forest((long_ids, long_ids))",
        "ew.sample_neighbors(g, long_ids, 1)",
        "ew.sample_negatives_for(g, long_ids, 1)",
        "ew.sample_walks(g, long_ids, 1)",
        "ew.sample_walks(g, nodes, TOO_MANY)",
        "ew.compute_ppr(g, long_ids)",
        "ew.find_common_neighbors(g, long_ids, long_ids)",
        "ew.extract_enclosing_subgraphs(g, long_ids, long_ids)",
        "ew.select_hard_negatives(g, long_ids, long_ids)",
        "ew.select_hard_negatives(g, nodes, nodes + 1, TOO_MANY)",
        "ew.score_links(g, long_ids, long_ids)",
        "ew.predict_links(g, long_ids)",
        "ew.link_metrics(scores[0], long_scores[0])",
        "ew.select_top_k(long_scores, 1)",
        "ew.select_top_k(long_scores.T, 1)",
        "ew.select_top_k(np.broadcast_to(0.0, (1, TOO_MANY)), 1)",
        "ew.select_top_k(scores, TOO_MANY)",
        "ew.rank_targets(long_scores, [0])",
        "ew.recommend_items(scores[:, :1], long_scores.T, 1)",
        "ew.recommend_items(long_scores.T, scores[:, :1], 1)",
        "ew.evaluate_ranking(map_zeros(TOO_MANY, 'i8')[:, None], g, k=[1])",
        "ew.aggregate_neighbors(scores, np.array([0, TOO_MANY]), map_zeros(TOO_MANY, 'i8'))",
    ],
    f"outside the range [0, {2**32}]": ["ew.Graph.from_edges([0], [1], num_nodes=(2, 2**32 + 1))"],
    f"a batch is limited to {2**31 - 1} nodes and edges": [
        "ew.sample_subgraph(g, long_ids[: 2**31], [1])",
        "ew.sample_subgraph(hubs, zeros, [-1], disjoint=True)",
    ],
    "fanouts must have 0 to 32 hops, not 33": [
        "ew.sample_subgraph(g, nodes, [1] * 33)",
        "ew.sample_heterogeneous({('a', 'r', 'a'): g}, {'a': nodes}, [1] * 33)",
    ],
    "must be from 0 to 65536": [
        "ew.sample_heterogeneous({('a', str(i), 'a'): g for i in range(65537)}, {'a': [0]}, [1])",
        "ew.sample_heterogeneous({('0', 'r', '0'): g}, {str(i): nodes for i in range(65537)}, [1])",
    ],
    "has 17 columns, but a tuple must have 1 to 16": [
        "ew.factorize((nodes,) * 17)",
        "ew.rank(nodes, by=(nodes,) * 17)",
    ],
    "must be 0 to 16, not 17": [
        "ew.link_metrics(scores[:, 0], scores, hits=range(1, 18))",
        "ew.evaluate_ranking(np.zeros((2, 20), int), g, k=range(1, 18))",
    ],
    "threads must be from 0 to 1024, not 1025": ["ew.set_num_threads(1025)"],
    "alpha must be between 0.0001 and 1": ["ew.compute_ppr(g, nodes, alpha=9e-5)"],
    "epsilon must be between 1e-12 and 1": ["ew.compute_ppr(g, nodes, epsilon=9e-13)"],
    f"the node count {MAX_COUNT + 1} exceeds the limit of {MAX_COUNT}": [
        "read_lines(MATRIX_BANNER, f'{TOO_MANY} 2 1', '1 1')",
        "read_lines(f'p tw {TOO_MANY} 1', '1 1')",
        "read_lines(f'{TOO_MANY} 0', input_format='metis')",
    ],
    f"exceeds the limit of {2**32}": ["read_lines(MATRIX_BANNER, f'2 {2**32 + 1} 1', '1 1')"],
    "a line exceeds the limit of 16 MiB": ["read_lines('1 2', '1' * (2**24 - 1) + ' 2', '3 4')"],
    "which does not fit in the host's N GB": [
        "ew.Index(zeros).join(zeros)",
        "ew.rank(long_ids[: 10**9 + 1, None])",
        "ew.Graph.from_edges(long_ids[: 2**31], long_ids[: 2**31])",
        "ew.Graph.from_edges([0], [1], num_nodes=10**9)",
        "ew.sample_neighbors(hubs, zeros, -1)",
        "ew.sample_negatives(g, 10**9)",
        "ew.sample_walks(g, nodes, 10**6)",
        "ew.compute_ppr(circulant, zeros, epsilon=1e-6)",
        "ew.find_common_neighbors(hubs, zeros[:20_000], zeros[:20_000] + 1)",
        "ew.extract_enclosing_subgraphs(hubs, zeros, zeros + 1)",
        "ew.select_hard_negatives(g, nodes, nodes + 1, 900_000)",
        "ew.predict_links(hubs, zeros + 2, 10**5)",
        "ew.select_top_k(scores, 10**6)",
        "ew.recommend_items(scores, scores, 10**6)",
    ],
}
if importlib.util.find_spec("networkx"):
    CALLS_BY_MESSAGE["do not fit in memory"] = ["read_lines('*Vertices 1000000000', '*Edges')"]
EXPECTED_MESSAGES = {call: text for text, calls in CALLS_BY_MESSAGE.items() for call in calls}
VALID_CALL = "ew.sample_neighbors(g, [0], 2**62).neighbors.tolist()"

# Read-only mappings do not count toward the memory limit. The time is that of the processor, which
# does not depend on the load of the machine.
PROGRAM = """
import json, mmap, pathlib, resource, sys, time
import numpy as np, edgewise as ew, edgewise._io
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
ew.set_num_threads(1)

def map_zeros(length, dtype):
    size = length * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE, mmap.PROT_READ), dtype)

def read_lines(*lines, **options):
    path = pathlib.Path(sys.argv[1], "edges")
    path.write_text("".join(line + "\\n" for line in lines))
    return ew.read_graph(path, **options)

TOO_MANY, MATRIX_BANNER = 2**32 - 1, "%%MatrixMarket matrix coordinate pattern general"
long_ids, long_scores = map_zeros(TOO_MANY, "i1"), map_zeros(TOO_MANY, "f4")[None]
strided_ids = np.broadcast_to(0, TOO_MANY)
nodes, zeros, scores = np.zeros(1000, int), np.zeros(10**6, int), np.zeros((1000, 4), "f4")
g = ew.Graph.from_edges([0], [1], num_nodes=10**6)
ends = np.arange(2 * 10**5)
hubs = ew.Graph.from_edges(ends % 2, ends // 2 + 2, directed=False)
src = ends[:4000] // 4
circulant = ew.Graph.from_edges(src, (src + 7 ** (ends[:4000] % 4)) % 1000)
outcomes = {}
for call in sys.argv[2:]:
    start = time.process_time()
    try:
        outcome = repr(eval(call))
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    outcomes[call] = outcome, time.process_time() - start
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def get_outcome(tmp_path_factory):
    calls = *EXPECTED_ERRORS, *EXPECTED_MESSAGES, VALID_CALL
    command = [sys.executable, "-c", PROGRAM, tmp_path_factory.mktemp("limits"), *calls]
    output = subprocess.check_output(command, text=True)
    outcomes = json.loads(re.sub(r"host's \S+ GB", "host's N GB", output))

    def get_outcome(call):
        outcome, seconds = outcomes[call]
        assert seconds < 1
        return outcome

    return get_outcome


@pytest.mark.parametrize("call", EXPECTED_ERRORS)
def test_call_raises_above_limit(get_outcome, call):
    assert get_outcome(call) == EXPECTED_ERRORS[call]


@pytest.mark.parametrize("call", EXPECTED_MESSAGES)
def test_call_reports_exceeded_limit(get_outcome, call):
    assert EXPECTED_MESSAGES[call] in get_outcome(call)


def test_sample_neighbors_accepts_huge_fanout_without_replacement(get_outcome):
    assert get_outcome(VALID_CALL) == "[1]"
