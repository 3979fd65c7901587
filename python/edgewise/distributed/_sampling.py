"""Distributed neighbor sampling.

Each hop sends the frontier to the processes that own its nodes, in one request and one response.
The generator is counter-based, so the owners sample the edges that a single process would.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .. import _core
from .._arguments import check_integer, get_type_code, to_integer_array
from .._backends import Array, get_backend
from .._sampling import (
    Neighbors,
    Subgraph,
    SubgraphEdges,
    Window,
    create_sample_options,
    set_filters,
)
from .._times import encode_query_times
from ._communicator import Coroutine
from ._messages import Message
from ._share import Share, register_collective

if TYPE_CHECKING:
    from .._core import SampleOptions, View

# The (offsets, neighbors, edge ids) of each owner, and the router's order and offsets.
Responses: TypeAlias = "tuple[list[tuple[View, ...]], View, View]"


class ExcludedLinks(NamedTuple):
    """The links of a batch. The counts of its sources and targets include the negatives."""

    endpoints: Tensor  # the sources of the links, then their targets
    source_count: int
    target_count: int
    keeps_sources: bool


class Request(NamedTuple):
    """The arguments that all hops of one process's call share."""

    options: SampleOptions
    fanouts: list[int]
    root_times: Tensor | None = None
    exclude: Tensor | None = None
    links: ExcludedLinks | None = None


class AcceptedRequest(NamedTuple):
    """A request as the owner of a shard keeps it between hops."""

    options: SampleOptions
    fanouts: list[int]
    link_exclusions: tuple[View, View]


class HopSampler:
    """Samples the hops of one call. The requests are sent with the first hop."""

    def __init__(self, g: Share, request: Request, *, is_subgraph: bool) -> None:
        self._graph, self._request, self._is_subgraph = g, request, is_subgraph
        self._backend, self.shard = g._local_graph._backend, g._describe()
        self._node_type = get_type_code(g._node_dtype)
        self._edge_id_type = get_type_code(g._edge_ids.dtype)
        self._accepted: list[AcceptedRequest] = []

    def view_tensors(self, *tensors: Tensor | None) -> tuple[View, ...]:
        get_view = self._backend.get_view
        return tuple(None if tensor is None else get_view(tensor, "") for tensor in tensors)

    def sample_hop(self, hop: int, nodes: Tensor, roots: Tensor | None) -> Coroutine[Responses]:
        """`roots` has the root of each of `nodes` if sampling is disjoint."""
        g, router = self._graph, self._graph._create_router(nodes)
        messages = router.create_messages((), nodes.to(g._node_dtype), roots)
        if hop == 0:
            options, fanouts, times, exclude, links = self._request
            scalars, endpoints = [options, fanouts, links and links[1:]], links and links.endpoints
            rank_times = (
                [times] * len(messages) if self._is_subgraph else router.split_column(times)
            )
            messages = [
                (*message, scalars, times, exclude, endpoints)
                for message, times in zip(messages, rank_times, strict=True)
            ]
        received = yield messages
        if hop == 0:
            self._accepted = [self._accept_request(*message[2:]) for message in received]
        samples = yield [
            self._sample_locally(request, hop, message)
            for request, message in zip(self._accepted, received, strict=True)
        ]
        order, offsets = self.view_tensors(router.order, router.offsets)
        return [self.view_tensors(*sample) for sample in samples], order, offsets

    def _accept_request(
        self, scalars: list[Any], times: Array, exclude: Array, endpoints: Tensor | None
    ) -> AcceptedRequest:
        options, fanouts, link_scalars = scalars
        options["without_sources"] = True  # the requester derives them from the offsets
        local_exclude = None if exclude is None else self._graph._edge_id_index.join(exclude)[1]
        set_filters(options, self._backend, None, times=times, exclude=local_exclude)
        if endpoints is None:
            return AcceptedRequest(options, fanouts, (None, None))
        links = ExcludedLinks(endpoints, *link_scalars)
        sources, targets = self.view_tensors(*endpoints.view(2, -1))
        exclusions = self._backend.run(
            _core.shard_exclude_links,
            self.shard,
            {
                "sources": sources,
                "targets": targets,
                "source_count": links.source_count,
                "target_count": links.target_count,
                "keeps_sources": links.keeps_sources,
            },
            options,
        )
        positions, roots = self.view_tensors(*exclusions)
        return AcceptedRequest(options, fanouts, (positions, roots))

    def _sample_locally(self, request: AcceptedRequest, hop: int, message: Message) -> Message:
        nodes, roots = self.view_tensors(*message[:2])
        return self._backend.run(
            _core.shard_sample_neighbors,
            self.shard,
            request.options,
            nodes,
            roots,
            *request.link_exclusions,
            is_subgraph=self._is_subgraph,
            hop=hop,
            fanout=request.fanouts[hop],
            output_type=self._node_type,
            edge_id_type=self._edge_id_type,
        )


def create_request(
    g: Share,
    options: SampleOptions,
    fanouts: Array,
    root_count: int,
    times: Array,
    exclude: Array,
    *,
    is_subgraph: bool,
) -> Request:
    if times is not None:
        times = g._to_tensor(encode_query_times(times, g._header.time_unit), "times")
    checked_options = options.copy()
    set_filters(checked_options, g._local_graph._backend, None, times=times, exclude=None)
    g._check_request(fanouts, checked_options, root_count, is_subgraph=is_subgraph)
    exclude = None if exclude is None else g._to_ids(exclude, "exclude", g._header.id_bound)
    return Request(options, [*map(int, fanouts)], times, exclude)


def expand_roots(g: Share, request: Request, roots: Tensor) -> Coroutine[Subgraph]:
    """Return the subgraph of a valid request. Its tensors have the dtype of `roots`."""
    options, backend = request.options, g._local_graph._backend
    sampler = HopSampler(g, request, is_subgraph=True)
    nodes, dst = roots.clone(), roots.new_empty(0)
    node_roots = torch.arange(len(roots), out=roots.new_empty(0)) if options["disjoint"] else None
    src = None if options.get("without_sources") else roots.new_empty(0)
    edge_ids = None if options.get("without_edge_ids") else roots.new_empty(0)
    node_ends, edge_ends = [0, len(roots)], [0]
    for hop in range(len(request.fanouts)):
        frontier_roots = None if node_roots is None else node_roots[node_ends[-2] :]
        responses = yield from sampler.sample_hop(hop, nodes[node_ends[-2] :], frontier_roots)
        arrays = sampler.view_tensors(nodes, node_roots, src, dst, edge_ids)
        nodes, node_roots, src, dst, edge_ids = backend.run(
            _core.shard_extend_subgraph, sampler.shard, *responses, options, *arrays
        )
        node_ends.append(nodes.shape[0])
        edge_ends.append(dst.shape[0])
    return Subgraph(
        nodes=nodes,
        roots=node_roots,
        src=src,
        dst=dst,
        edge_ids=edge_ids,
        nodes_per_hop=[end - start for start, end in pairwise(node_ends)],
        edges_per_hop=[end - start for start, end in pairwise(edge_ends)],
    )


@register_collective
def sample_neighbors(
    g: Share,
    nodes: Array,
    fanout: int,
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    *,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Coroutine[Neighbors]:
    cast_output, roots = (
        g._create_output_caster(nodes, dtype),
        g._to_ids(nodes, "nodes", g._header.rows),
    )
    options = create_sample_options(
        g._header.time_unit,
        seed=seed,
        weighted=weighted,
        replace=replace,
        disjoint=disjoint,
        before=before,
        latest=latest,
        window=window,
        sources=sources,
        edge_ids=edge_ids,
    )
    fanout = check_integer("fanout", fanout)
    fanouts = to_integer_array("fanout", [fanout])
    request = create_request(g, options, fanouts, len(roots), times, exclude, is_subgraph=False)
    root_indexes = torch.arange(len(roots), device=roots.device) if disjoint else None
    responses = yield from HopSampler(g, request, is_subgraph=False).sample_hop(
        0, roots, root_indexes
    )
    backend = g._local_graph._backend
    offsets, neighbors, source_indexes, ids = backend.run(
        _core.shard_merge_neighbors, *responses, options, output_type=get_type_code(dtype)
    )
    return Neighbors(
        offsets=get_backend(nodes, backend).convert_array(offsets),
        neighbors=cast_output(neighbors, g._header.columns),
        sources=cast_output(source_indexes, len(roots)),
        edge_ids=cast_output(ids, g._header.id_bound),
    )


@register_collective
def sample_subgraph(
    g: Share,
    nodes: Array,
    fanouts: Iterable[int],
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    *,
    edges: SubgraphEdges = "sampled",
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Coroutine[Subgraph]:
    fanouts, header = to_integer_array("fanouts", fanouts), g._header
    if edges != "sampled":
        raise ValueError(f"on a distributed graph, edges must be 'sampled', not {edges!r}")
    cast_output, roots = (
        g._create_output_caster(nodes, dtype),
        g._to_ids(nodes, "nodes", header.rows),
    )
    disjoint = disjoint or times is not None
    options = create_sample_options(
        g._header.time_unit,
        seed=seed,
        weighted=weighted,
        replace=replace,
        disjoint=disjoint,
        before=before,
        latest=latest,
        window=window,
        sources=sources,
        edge_ids=edge_ids,
    )
    request = create_request(g, options, fanouts, len(roots), times, exclude, is_subgraph=True)
    subgraph = yield from expand_roots(
        g, request, g._create_output_caster(None, dtype)(roots, header.rows)
    )
    node_count = len(subgraph.nodes)
    return dataclasses.replace(
        subgraph,
        nodes=cast_output(subgraph.nodes, header.rows),
        roots=cast_output(subgraph.roots, node_count),
        src=cast_output(subgraph.src, node_count),
        dst=cast_output(subgraph.dst, node_count),
        edge_ids=cast_output(subgraph.edge_ids, header.id_bound),
    )
