"""Feature lookup for the sampled nodes and edges, from a Data, a HeteroData or a feature store."""

from collections.abc import Collection, Mapping, MutableMapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import get_worker_info
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import utils as pyg_utils
from torch_geometric.typing import TensorFrame

from .._row_gather import RowGather, is_row_table
from .._torch.compat import copy_with_attributes, get_attribute_dict, get_tensor_version
from ._adjacency import convert_matrices, has_matrices, restore_matrices
from ._batches import Output, PipelineOutput, get_fields, to_sampler_output, update_attributes
from ._devices import move_attributes
from ._feature_cache import CachedTable, as_host_table

NODE_FEATURES = "x"  # the attribute that gather=False omits


class AttributeSelector:
    """Replaces the attributes in a copy of one PyG storage with their sampled rows.

    The attributes are classified once, which is what makes this faster than PyG's `filter_data`.
    """

    def __init__(
        self,
        data: Any,
        key: Any,
        omitted: Collection[str],
        pinned: Collection[str],
        cached: Mapping[str, CachedTable],
    ) -> None:
        store = _get_store(data, key)
        self.fingerprint = _get_fingerprint(get_attribute_dict(data, key))
        self._omitted, self._pinned, self._cached = omitted, pinned, cached
        self._node_dims: dict[str, int] = {}  # the dimension to index, by attribute name
        self._edge_dims: dict[str, int] = {}
        for name, value in store.items():
            if name in omitted:
                continue
            if store.is_node_attr(name):
                self._node_dims[name] = data.__cat_dim__(name, value, store)
            elif name != "edge_index" and store.is_edge_attr(name):
                self._edge_dims[name] = data.__cat_dim__(name, value, store)
        self._edge_device = store.edge_index.device if "edge_index" in store else None
        # The fields from a pipeline on this device replace all that a subgraph changes.
        has_only_edges = isinstance(key, tuple) and not self._edge_dims and "e_id" not in store
        self.direct_device = self._edge_device if has_only_edges else None

    def select_subgraph(
        self,
        attributes: MutableMapping[str, Any],
        fields: dict[str, Any],
        gather: RowGather,
        is_padded: bool,
    ) -> None:
        if (nodes := fields.get("n_id")) is not None:
            self._select_rows(attributes, self._node_dims, nodes, gather, is_padded)
            for name in self._omitted:
                del attributes[name]
            if self._omitted or "num_nodes" in attributes:
                attributes["num_nodes"] = nodes.numel()
        if self._edge_dims and fields.get("e_id") is None:
            for name in self._edge_dims:
                del attributes[name]
        elif self._edge_dims:
            self._select_rows(attributes, self._edge_dims, fields["e_id"], gather, is_padded)
        update_attributes(attributes, fields)
        if (edge_index := fields.get("edge_index")) is None:
            return
        if self._edge_device is None:
            del attributes["edge_index"]
        elif edge_index.device != self._edge_device:
            attributes["edge_index"] = edge_index.to(self._edge_device)

    def _select_rows(
        self,
        attributes: MutableMapping[str, Any],
        dims: dict[str, int],
        index: Tensor,
        gather: RowGather,
        is_padded: bool,
    ) -> None:
        # In a worker, PyG's function writes to shared memory, which saves a copy.
        prefers_library = is_padded or get_worker_info() is None
        for name, dim in dims.items():
            values = attributes[name]
            if name in self._cached:
                attributes[name] = self._cached[name].select_rows(index, gather)
            elif (
                prefers_library
                and is_row_table(values)
                and dim % values.ndim == 0
                and values.device == index.device
            ):
                options: Any = {"is_pinned": name in self._pinned}
                attributes[name] = gather.add_table(values, index, options)
            else:
                device = values.device if isinstance(values, Tensor | TensorFrame) else "cpu"
                rows = (index.clamp(min=0) if is_padded else index).to(device)
                attributes[name] = pyg_utils.index_select(values, rows, dim)


class FeatureSource:
    """Gathers the features of `data` on `device`, or where they are stored if that is None.

    Attributes:
        cached_tables: With `has_cache`, the attributes that stay on the host, by type and name.
    """

    def __init__(
        self,
        data: Any,
        device: torch.device | None,
        custom_cls: type | None,
        *,
        has_cache: bool = False,
        omits_features: bool = False,
    ) -> None:
        self._original, self._device, self._custom_cls = data, device, custom_cls
        self._has_matrices, self._omits_features = has_matrices(data), omits_features
        self._is_feature_store = not isinstance(data, Data | HeteroData)
        self._selectors: dict[Any, AttributeSelector] = {}  # by type, or None for a Data
        self._data = convert_matrices(data)
        self.cached_tables: dict[Any, dict[str, CachedTable]] = {}
        self._pinned: dict[Any, set[str]] = {}
        if device is not None and not self._is_feature_store:
            self._move_data(device, has_cache)
        values = [] if self._is_feature_store else self._get_gathered_values()
        self._needs_transfer = device is not None and (
            self._is_feature_store or any(isinstance(v, np.ndarray | TensorFrame) for v in values)
        )
        self.is_on_host = not any(isinstance(v, Tensor) and v.is_cuda for v in values)
        self.reads_host_memory = bool(self._needs_transfer or self.cached_tables or self._pinned)
        self.supports_prefetch = all(map(_is_prefetchable, values))
        self.detects_writes = not self._is_feature_store and all(map(_detects_writes, values))

    def get_state(self) -> list[Any]:
        """Return a value that changes with every write to an attribute, if `detects_writes`."""
        stores = [] if self._is_feature_store else self._data.stores
        return [get_write_state(value) for store in stores for value in store.values()]

    def gather(self, output: Output) -> Any:
        """Return a new Data or HeteroData with the fields and the features of `output`."""
        if self._is_feature_store:
            return self._gather_from_store(output)
        fields, gather = get_fields(output), RowGather()
        is_padded, device = False, None
        if isinstance(output, PipelineOutput):
            is_padded, device = output.is_padded, output.device
        batch, attributes_by_key = copy_with_attributes(self._data)
        for key, attributes in attributes_by_key.items():
            values = fields.get(key) or _create_empty_fields(key)
            selector = self._get_selector(key, attributes)
            if device is not None and selector.direct_device == device:
                attributes.update(values)
            else:
                selector.select_subgraph(attributes, values, gather, is_padded)
        gather.enqueue()
        for key in fields.keys() - attributes_by_key.keys():
            update_attributes(get_attribute_dict(batch, key), fields[key] | {"edge_index": None})
        return batch

    def finalize(self, batch: Any) -> Any:
        """Do the conversions that must run on the consumer's stream."""
        if self._needs_transfer:
            batch = batch.to(self._device)
        if self._has_matrices:
            restore_matrices(batch, self._original)
        return batch

    def _move_data(self, device: torch.device, has_cache: bool) -> None:
        data, unmoved = self._data, set()
        for key in _get_keys(data):
            store = _get_store(data, key)
            for name, value in store.items():
                if name in self._get_omitted(store):
                    unmoved.add((key, name))
                elif has_cache and (table := _as_cacheable(data, store, name)) is not None:
                    self.cached_tables.setdefault(key, {})[name] = CachedTable(table, device)
                    unmoved.add((key, name))
                elif device.type == "cuda" and is_row_table(value) and value.is_pinned():
                    self._pinned.setdefault(key, set()).add(name)
        self._data = move_attributes(data, device, unmoved)

    def _get_omitted(self, store: Any) -> list[str]:
        is_omitted = self._omits_features and NODE_FEATURES in store
        return [NODE_FEATURES] if is_omitted and store.is_node_attr(NODE_FEATURES) else []

    def _get_gathered_values(self) -> list[Any]:
        stores = {key: _get_store(self._data, key) for key in _get_keys(self._data)}
        values = [
            value
            for key, store in stores.items()
            for name, value in store.items()
            if name not in self.cached_tables.get(key, ()) and name not in self._get_omitted(store)
        ]
        return values if None in stores else [*values, *self._data.stores[0].values()]

    def _gather_from_store(self, output: Output) -> Any:
        fields = get_fields(output)
        subgraph = to_sampler_output(output) if isinstance(output, PipelineOutput) else output
        # Feature stores expect host indexes, which is what PyG's samplers return.
        if None in fields:
            nodes, filter_store = subgraph.node.cpu(), pyg_utils.filter_custom_store
        else:
            nodes = {key: ids.cpu() for key, ids in subgraph.node.items()}
            filter_store = pyg_utils.filter_custom_hetero_store
        edges = subgraph.row, subgraph.col, subgraph.edge
        batch = filter_store(*self._data, nodes, *edges, self._custom_cls)
        for key, values in fields.items():
            update_attributes(get_attribute_dict(batch, key), values)
        return batch

    def _get_selector(self, key: Any, attributes: Mapping[str, Any]) -> AttributeSelector:
        selector = self._selectors.get(key)
        # Without a device, the data is the user's own object, whose attributes may be replaced.
        if selector is None or (
            self._device is None and selector.fingerprint != _get_fingerprint(attributes)
        ):
            selector = self._selectors[key] = AttributeSelector(
                self._data,
                key,
                omitted=self._get_omitted(_get_store(self._data, key)),
                pinned=self._pinned.get(key, ()),
                cached=self.cached_tables.get(key, {}),
            )
        return selector


def get_write_state(value: Any) -> tuple[int, int | None]:
    return id(value), get_tensor_version(value) if isinstance(value, Tensor) else None


def _get_keys(data: Any) -> list[Any]:
    return [None] if isinstance(data, Data) else [*data.node_types, *data.edge_types]


def _get_store(data: Any, key: Any) -> Any:
    return data.stores[0] if key is None else data[key]


def _as_cacheable(data: Any, store: Any, name: str) -> Tensor | None:
    if store.is_node_attr(name) and data.__cat_dim__(name, store[name], store) == 0:
        return as_host_table(store[name])
    return None


def _create_empty_fields(key: Any) -> dict[str, Any]:
    """For a type that a sampler's output lacks."""
    ids = torch.empty(0, dtype=torch.int64)
    return {"n_id": ids} if isinstance(key, str) else {"e_id": ids, "edge_index": ids.view(2, 0)}


def _get_fingerprint(attributes: Mapping[str, Any]) -> tuple[Any, ...]:
    return *attributes, *map(id, attributes.values())


def _is_prefetchable(value: Any) -> bool:
    """A prefetched parameter would be stale, and only dense tensors support `record_stream`."""
    if isinstance(value, Tensor):
        return value.layout is torch.strided and not value.requires_grad
    return not isinstance(value, TensorFrame)


def _detects_writes(value: Any) -> bool:
    if isinstance(value, Tensor):
        return get_tensor_version(value) is not None
    return not isinstance(value, np.ndarray)
