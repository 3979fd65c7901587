"""Batch assembly for all loaders: from a sampled subgraph to the Data or HeteroData of PyG.

The result equals that of PyG's `filter_fn`, which on a GPU takes as long as the sampling. Only the
feature lookup differs between the loaders, so it is a parameter.
"""

import copy
from collections.abc import Callable, Iterable, MutableMapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, NegativeSampling, SamplerOutput

from .._sampling import EdgeType
from .._torch.compat import get_attribute_dict, set_original_edge_index

# The attributes that describe a subgraph, by node or edge type, or under None if it has no types.
Fields: TypeAlias = dict[Any, dict[str, Any]]


@dataclass(slots=True)
class PipelineOutput:
    """The counterpart of PyG's sampler outputs, in the layout of a batch."""

    fields: Fields
    metadata: tuple[Any, ...]
    device: torch.device
    is_padded: bool = False


Output: TypeAlias = SamplerOutput | HeteroSamplerOutput | PipelineOutput
# Returns a new Data or HeteroData with the fields and the features of an output's subgraph.
Gather: TypeAlias = Callable[[Output], Any]

ID_ATTRIBUTES = {"n_id", "e_id"}  # gathered attributes with these names take precedence


def get_fields(output: Output) -> Fields:
    if isinstance(output, PipelineOutput):
        return output.fields
    values = {
        "n_id": output.node,
        "e_id": output.edge,
        "batch": output.batch,
        "num_sampled_nodes": output.num_sampled_nodes,
        "num_sampled_edges": output.num_sampled_edges,
    }
    if isinstance(output, SamplerOutput):
        return {None: values | {"edge_index": torch.stack([output.row, output.col])}}
    fields: Fields = {
        key: {"edge_index": torch.stack([row, output.col[key]])} for key, row in output.row.items()
    }
    for name, by_type in values.items():
        for key, value in (by_type or {}).items():
            fields.setdefault(key, {})[name] = value
    return fields


def to_sampler_output(output: PipelineOutput) -> SamplerOutput | HeteroSamplerOutput:
    """The inverse of `get_fields`."""
    fields = output.fields

    def collect(name: str) -> Any:
        if None in fields:
            return fields[None].get(name)
        return {key: values[name] for key, values in fields.items() if name in values} or None

    nodes, edges, edge_ids = collect("n_id"), collect("edge_index"), collect("e_id")
    others = collect("batch"), collect("num_sampled_nodes"), collect("num_sampled_edges")
    if None in fields:
        return SamplerOutput(nodes, *edges, edge_ids, *others, metadata=output.metadata)
    row, col = ({key: index[end] for key, index in (edges or {}).items()} for end in (0, 1))
    return HeteroSamplerOutput(nodes, row, col, edge_ids or {}, *others, metadata=output.metadata)


def assemble_node_batch(output: Output, gather: Gather, node_type: str | None = None) -> Any:
    """Return the batch of a `sample_from_nodes` output whose roots have `node_type`."""
    input_id, seed_time = output.metadata[:2]
    values = {"input_id": input_id, "seed_time": seed_time, "batch_size": input_id.shape[0]}
    return _assemble_batch(output, gather, [(node_type, values)])


def assemble_link_batch(
    output: Output,
    gather: Gather,
    edge_type: EdgeType | None,
    neg_sampling: NegativeSampling | None,
) -> Any:
    """Return the batch of a `sample_from_edges` output whose links have `edge_type`."""
    if neg_sampling is None or neg_sampling.is_binary():
        names = "input_id", "edge_label_index", "edge_label", "edge_label_time"
        values = dict(zip(names, output.metadata, strict=False))
        return _assemble_batch(output, gather, [(edge_type, values)])
    input_id, src_index, dst_pos_index, dst_neg_index, seed_time = output.metadata[:5]
    src_type, _, dst_type = edge_type or (None, None, None)
    input_attributes = [
        (edge_type, {"input_id": input_id, "edge_label_index": None, "edge_label_time": None}),
        (src_type, {"src_index": src_index}),
        (dst_type, {"dst_pos_index": dst_pos_index, "dst_neg_index": dst_neg_index}),
        (src_type, {"seed_time": seed_time}),
        (dst_type, {"seed_time": seed_time}),
    ]
    return _assemble_batch(output, gather, input_attributes)


def append_negative_labels(labels: Tensor | None, link_count: int, pairs: Tensor) -> Tensor:
    """Return the labels of `pairs`: those of its links, by default 1, then 0 for each negative."""
    if labels is not None:
        return torch.cat([labels, labels.new_zeros(pairs.shape[1] - link_count, *labels.shape[1:])])
    labels = torch.zeros(pairs.shape[1], device=pairs.device)
    labels[:link_count].fill_(1)
    return labels


def convert_edge_ids(output: Any, permutation: Any) -> Output:
    """Return `output` with its sampler's edge numbers mapped to indexes into the data's edges."""

    def convert(ids: Tensor | None, permutation: Tensor | None) -> Tensor | None:
        if ids is None:
            return None
        return ids.long() if permutation is None else permutation[ids.long()]

    output = copy.copy(output)
    if isinstance(output, SamplerOutput):
        output.edge = convert(output.edge, permutation)
    elif not isinstance(output, HeteroSamplerOutput):
        raise TypeError(
            "the sampler output must be a SamplerOutput or a HeteroSamplerOutput, "
            f"not {type(output).__name__}"
        )
    elif output.edge is not None:
        permutations = permutation or {}
        output.edge = {key: convert(ids, permutations.get(key)) for key, ids in output.edge.items()}
    return output


def _assemble_batch(
    output: Output, gather: Gather, input_attributes: Iterable[tuple[Any, dict[str, Any]]]
) -> Any:
    """`input_attributes` holds pairs of a node or edge type and attributes to store under it."""
    batch = gather(output)
    for key, values in input_attributes:
        update_attributes(get_attribute_dict(batch, key), values)
    if isinstance(output, SamplerOutput) and output.orig_row is not None:
        set_original_edge_index(batch, None, torch.stack([output.orig_row, output.orig_col]))
    elif isinstance(output, HeteroSamplerOutput):
        for key, row in (output.orig_row or {}).items():
            set_original_edge_index(batch, key, torch.stack([row, output.orig_col[key]]))
    return batch


def update_attributes(attributes: MutableMapping[str, Any], values: dict[str, Any]) -> None:
    """As in a PyG storage, a value of None deletes the attribute."""
    for name, value in values.items():
        if name in ID_ATTRIBUTES and name in attributes:
            continue
        if value is not None:
            attributes[name] = value
        elif name in attributes:
            del attributes[name]
