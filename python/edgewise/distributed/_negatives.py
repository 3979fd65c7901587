"""Distributed uniform negative sampling, in the steps that src/shard/shard.h describes."""

from __future__ import annotations

import operator
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .. import _core
from .._arguments import check_integer, get_type_code
from .._backends import Array
from .._graph import Graph
from .._negatives import IfShort, create_negative_options
from ._communicator import Coroutine, all_gather
from ._messages import Message
from ._router import Router, concatenate_messages
from ._share import Share, SimplifiedShard, register_collective

if TYPE_CHECKING:
    from .._core import NegativeOptions

TRANSPOSE_ROUNDS = 16  # bounds the memory of routing a shard's edges


def _get_simplified_shard(g: Share) -> Coroutine[SimplifiedShard]:
    if g._simplified_shard is not None:
        return g._simplified_shard
    backend, shard = g._local_graph._backend, g._describe()
    edge_offsets, (handle, *statistics) = backend.run(_core.shard_simplify, shard)
    gathered = yield from all_gather(g._communicator, (int(edge_offsets[-1]), *statistics))
    edge_counts, pair_counts, edge_hashes = zip(*gathered, strict=True)
    *first_edges, edge_count = accumulate(edge_counts, initial=0)
    *non_edge_ends, non_edge_count = accumulate(map(operator.sub, pair_counts, edge_counts))
    boundaries = [max(end - non_edge_count + 1, -edge_count) for end in non_edge_ends]

    if handle is not None:
        shard["graph"] = handle
    edge_offsets = edge_offsets + first_edges[g._communicator.rank]
    shard["edges_before"] = backend.as_view(edge_offsets, "edges_before")
    shard["all_edges"], shard["edge_hash"] = edge_count, sum(edge_hashes)
    simplified = SimplifiedShard(shard, non_edge_count, edge_offsets.new_tensor(boundaries))
    yield from all_gather(g._communicator, None)  # a barrier, so that all ranks cache it or none
    g._simplified_shard = simplified
    return simplified


def create_link_graph(g: Share, links: Tensor) -> Coroutine[Share]:
    """Return the directed graph whose non-edges are the negatives of a link loader.

    It has an edge from each column of `g` to its row, and the `links` of all processes.
    """
    local_graph, first_row = g._local_graph, g.rows.start

    def send_edges(src: Tensor, dst: Tensor) -> Coroutine[Message]:
        src, dst = concatenate_messages((yield g._create_router(src).create_messages((), src, dst)))
        return src - first_row, dst

    edge_lists = [(yield from send_edges(*links.to(g._node_dtype)))]
    if g.directed or not local_graph.has_edges(*edge_lists[0]).all():
        edges = local_graph.get_edges(dtype=g._node_dtype)
        if g.directed:
            for rows, columns in zip(
                *(ends.tensor_split(TRANSPOSE_ROUNDS) for ends in edges), strict=True
            ):
                edge_lists.append((yield from send_edges(columns, rows + first_row)))
        else:
            edge_lists.append(edges)
        src, dst = concatenate_messages(edge_lists)
        del edges, edge_lists  # lowers the peak memory
        local_graph = Graph.from_edges(src, dst, num_nodes=local_graph.num_nodes)
    header = g._header._replace(directed=True)
    return Share(g._communicator, header, g._row_offsets, local_graph, links.new_empty(0))


def _check_uniform(weights: Any, hard: bool = False) -> None:
    if hard or weights is not None:
        name = "hard" if hard else "weights"
        raise ValueError(f"{name} is not supported on a distributed graph")


@register_collective
def sample_negatives(
    g: Share,
    count: int,
    seed: int | None = None,
    unique: bool = True,
    strict: bool = True,
    if_short: IfShort = "error",
    *,
    weights: None = None,
    dtype: Any = "int64",
) -> Coroutine[tuple[Array, Array]]:
    _check_uniform(weights)
    options = create_negative_options(seed=seed, unique=unique, strict=strict, if_short=if_short)
    backend, node_type = g._local_graph._backend, get_type_code(g._node_dtype)
    cast_output, count = g._create_output_caster(None, dtype), check_integer("count", count)
    shard, non_edge_count, replacement_boundaries = yield from _get_simplified_shard(g)

    def find_edges(src: Tensor, dst: Tensor) -> Message:
        views = backend.as_view(src, "src"), backend.as_view(dst, "dst")
        return backend.run(_core.shard_find_edges, shard, *views)

    def find_replacements(edge_indexes: Tensor) -> Message:
        view = backend.as_view(edge_indexes, "edge_indexes")
        return backend.run(_core.shard_find_replacements, shard, view, output_type=node_type)

    src, dst = backend.run(
        _core.shard_propose_pairs, shard, options, count=count, output_type=node_type
    )
    checked_count = count if strict else 0
    if unique or not non_edge_count:  # the pairs that if_short="pad" appends may be edges
        checked_count = min(checked_count, non_edge_count)
    checked_src, checked_dst = src[:checked_count], dst[:checked_count]
    router = g._create_router(checked_src)
    (edge_indexes,) = yield from router.call_owners(find_edges, (), checked_src, checked_dst)

    is_edge = edge_indexes >= 0
    pair_indexes, edge_indexes = router.order[is_edge], edge_indexes[is_edge]
    router = Router(-edge_indexes, replacement_boundaries)
    replaced = pair_indexes[router.order]
    src[replaced], dst[replaced] = yield from router.call_owners(
        find_replacements, (), edge_indexes
    )

    if not g.directed:
        src, dst = backend.run(
            _core.shard_orient_pairs,
            shard,
            backend.as_view(src, "src"),
            backend.as_view(dst, "dst"),
            count=count,
            seed=options["seed"],
            output_type=node_type,
        )
    return cast_output(src, g._header.rows), cast_output(dst, g._header.columns)


@register_collective
def sample_negatives_for(
    g: Share,
    nodes: Array,
    count: int,
    seed: int | None = None,
    unique: bool = True,
    hard: bool = False,
    *,
    strict: bool = True,
    if_short: IfShort = "error",
    weights: None = None,
    times: None = None,
    historical: float = 0.0,
    history: None = None,
    dtype: Any = "int64",
) -> Coroutine[Array]:
    _check_uniform(weights, hard)
    if times is not None or historical or history is not None:
        raise ValueError("a distributed graph does not support times, historical or history")
    options = create_negative_options(seed=seed, unique=unique, strict=strict, if_short=if_short)
    backend, cast_output = g._local_graph._backend, g._create_output_caster(nodes, dtype)
    roots, count = g._to_ids(nodes, "nodes", g._header.rows), check_integer("count", count)
    shard = (yield from _get_simplified_shard(g)).shard

    def sample_locally(
        options: NegativeOptions, node_hash: int, count: int, nodes: Tensor, node_indexes: Tensor
    ) -> Message:
        return backend.run(
            _core.shard_sample_negatives_for,
            shard,
            backend.as_view(nodes, "nodes"),
            backend.as_view(node_indexes, "node_indexes"),
            options,
            node_hash=node_hash,
            count=count,
            output_type=get_type_code(g._node_dtype),
        )

    (node_hash,) = backend.run(_core.shard_hash_nodes, backend.as_view(roots, "nodes"))
    router, node_indexes = g._create_router(roots), torch.arange(len(roots), device=roots.device)
    common = options, node_hash, count
    (dst,) = yield from router.call_owners(
        sample_locally, common, roots.to(g._node_dtype), node_indexes
    )
    shape = len(roots), count
    return cast_output(router.restore_order(dst.view(shape)).view(-1), g._header.columns).reshape(
        shape
    )
