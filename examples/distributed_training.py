"""Trains GraphSAGE on a graph that is sharded across processes.

    torchrun --standalone --nproc-per-node 2 examples/distributed_training.py DIRECTORY

DIRECTORY must be new, and on a file system that all processes share. Each process writes one edge
file of a generated graph there, in which most edges connect nodes of the same class.
"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch_geometric.nn import GraphSAGE

import edgewise.distributed as ewd

NODE_COUNT, EDGE_COUNT, CLASS_COUNT = 16_000, 160_000, 8

if torch.cuda.is_available():
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
rank, world_size, directory = dist.get_rank(), dist.get_world_size(), Path(sys.argv[1])

rng = np.random.default_rng(rank)
src, random_dst = rng.integers(0, NODE_COUNT, (2, EDGE_COUNT // world_size))
same_class_dst = random_dst - random_dst % CLASS_COUNT + src % CLASS_COUNT
dst = np.where(rng.random(len(src)) < 0.8, same_class_dst, random_dst)
edge_files = [directory / f"edges{k}.txt" for k in range(world_size)]
directory.mkdir(exist_ok=True)
np.savetxt(edge_files[rank], np.column_stack([src, dst]), "%d")

ewd.convert(edge_files, directory / "graph", num_nodes=NODE_COUNT)
g = ewd.load_graph(directory / "graph")

nodes = torch.arange(g.rows.start, g.rows.stop)
y = nodes % CLASS_COUNT
x = torch.eye(CLASS_COUNT)[y] + torch.tensor(rng.normal(size=(len(y), CLASS_COUNT))).float()
features = {"x": ewd.Features(g, x), "y": ewd.Features(g, y)}
options = {"features": features, "batch_size": 256, "shuffle": True, "seed": 1}
train_loader = ewd.NeighborLoader(
    g, [10, 10], nodes[nodes % 5 != 0], cache_bytes=200_000, **options
)
test_loader = ewd.NeighborLoader(g, [10, 10], nodes[nodes % 5 == 0], **options)

model = GraphSAGE(CLASS_COUNT, 32, 2, CLASS_COUNT).to(g.device)
model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(2):
    for batch in train_loader:
        optimizer.zero_grad()
        logits = model(batch.x, batch.edge_index)[: batch.batch_size]
        torch.nn.functional.cross_entropy(logits, batch.y[: batch.batch_size]).backward()
        optimizer.step()

correct_count = torch.zeros((), device=g.device)
with torch.no_grad():
    for batch in test_loader:
        predictions = model(batch.x, batch.edge_index).argmax(1)
        correct_count += (predictions == batch.y)[: batch.batch_size].sum()
dist.all_reduce(correct_count)
if rank == 0:
    print(f"cache hit rate {train_loader.cache_hit_rate or 0:.2f}")
    print(f"test accuracy {correct_count.item() / (NODE_COUNT // 5):.3f}")
del model  # it references the group, whose threads must stop before Python exits
dist.destroy_process_group()
