"""Collective calls, in groups of processes on the loopback interface."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

pytest.importorskip("torch_geometric")

import edgewise as ew
from edgewise.distributed._communicator import select_device
from tests.distributed import collective_cases
from tests.support.paths import ROOT_DIRECTORY

CASE_NAMES = list(collective_cases.CASES)
SHARED_GPU_CASE_NAMES = [
    "shard_sizes-undirected",
    "sampling-undirected",
    "negatives-undirected",
    "forests-undirected",
    "link_loader-directed",
    "features_of_any_type",
    "feature_cache",
    "error_on_one_rank_raises_on_all",
    "shutdown",
]
CHECK_GROUP_RELEASE = Path(__file__).with_name("check_group_release.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
PYTHON_PATH = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(ROOT_DIRECTORY)])
ENVIRONMENT = os.environ | LOOPBACK | {"OMP_NUM_THREADS": "1", "PYTHONPATH": PYTHON_PATH}
TIMEOUT_SECONDS = 300
# (back end, device, world size)
GROUPS = [
    *(("gloo", "cpu", world_size) for world_size in (1, 2, 3, 4)),
    ("nccl", "cuda", 1),
    ("default", "cpu", 1),
    ("default", "cuda", 1),
]


def run_processes(backend, device, world_size, directory, case_names):
    """Run collective_cases.py on every rank, and return the exit codes."""
    is_cpu_default = (backend, device) == ("default", "cpu")
    environment = ENVIRONMENT | ({"CUDA_VISIBLE_DEVICES": ""} if is_cpu_default else {})
    program, processes = [sys.executable, CHECK_GROUP_RELEASE, collective_cases.__file__], []
    try:
        for rank in range(world_size):
            command = [
                *program,
                backend,
                device,
                directory,
                str(rank),
                str(world_size),
                *case_names,
            ]
            with (directory / f"log{rank}").open("w") as log:
                processes.append(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
        return [process.wait(TIMEOUT_SECONDS) for process in processes]
    finally:
        for process in processes:
            process.kill()


def run_group(backend, device, world_size, directory, case_names):
    """Launch a group, and return the number of cases that passed on all ranks and the logs."""
    passed_count, logs = len(case_names), []
    for rank, exit_code in enumerate(
        run_processes(backend, device, world_size, directory, case_names)
    ):
        if exit_code:
            progress = directory / f"progress{rank}"
            passed_count = min(passed_count, int(progress.read_text()) if progress.exists() else 0)
            log = (directory / f"log{rank}").read_text()[-1500:]
            logs.append(f"rank {rank} exited with code {exit_code}:\n{log}")
    return passed_count, "\n".join(logs)


@pytest.fixture(scope="module", params=GROUPS, ids=lambda group: "-".join(map(str, group)))
def group_result(request, tmp_path_factory):
    if request.param[1] == "cuda":
        request.getfixturevalue("gpu")
    return run_group(*request.param, tmp_path_factory.mktemp("group"), CASE_NAMES)


def test_two_processes_share_one_gpu_over_gloo(gpu, tmp_path):
    passed_count, logs = run_group("gloo", "cuda", 2, tmp_path, SHARED_GPU_CASE_NAMES)
    assert passed_count == len(SHARED_GPU_CASE_NAMES), logs


@pytest.mark.parametrize("case_name", CASE_NAMES)
def test_case_passes_on_all_ranks(group_result, case_name):
    passed_count, logs = group_result
    case_index = CASE_NAMES.index(case_name)
    if case_index == passed_count:
        pytest.fail(logs, pytrace=False)
    if case_index > passed_count:
        pytest.fail(f"not run, because {CASE_NAMES[passed_count]} failed", pytrace=False)


@pytest.mark.parametrize(
    ("config", "bound_device", "requested", "expected"),
    [
        ("cpu:gloo", None, None, "cpu"),
        ("cpu:gloo,cuda:gloo", None, None, "cpu"),
        ("cpu:gloo,cuda:gloo", None, "cuda:1", "cuda:1"),
        ("cuda:nccl", None, None, "cuda"),
        ("cuda:nccl", "cuda:3", None, "cuda:3"),
        ("cpu:gloo,cuda:nccl", None, None, "cuda"),
        ("cpu:gloo,cuda:nccl", None, "cpu", "cpu"),
    ],
    ids=["host", "gloo", "gloo on a GPU", "nccl", "bound", "mixed", "mixed on the host"],
)
def test_select_device_follows_the_backend(monkeypatch, config, bound_device, requested, expected):
    monkeypatch.setattr("torch.distributed.get_backend_config", lambda group: config)
    assert str(select_device(SimpleNamespace(bound_device_id=bound_device), requested)) == expected


def test_select_device_raises_without_a_backend(monkeypatch):
    monkeypatch.setattr("torch.distributed.get_backend_config", lambda group: "cuda:nccl")
    with pytest.raises(ValueError, match=r"device is 'cpu', but .* 'cuda:nccl'"):
        select_device(None, "cpu")


def test_example_reaches_its_minimum_accuracy(tmp_path):
    world_size = 1 if ew.cuda_device_count() else 2
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    launcher += ["--local-addr=127.0.0.1", f"--nproc-per-node={world_size}"]
    example = ROOT_DIRECTORY / "examples" / "distributed_training.py"
    command = [*launcher, CHECK_GROUP_RELEASE, example, tmp_path / "run"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=ENVIRONMENT, timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert float(result.stdout.split()[-1]) > 0.9  # a node's own features give about 0.4


def test_group_is_released_if_pyg_is_imported_after_its_creation(tmp_path):
    ew.Graph.from_edges([0, 1, 2], [1, 2, 3]).save(tmp_path / "graph")
    script = tmp_path / "script.py"
    script.write_text("""if True:
        import torch.distributed as dist, edgewise.distributed as ewd
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        loader = ewd.NeighborLoader(ewd.load_graph("graph"), [2], batch_size=4)
        assert next(iter(loader)).num_edges == 3
        dist.destroy_process_group()
    """)
    command = [sys.executable, CHECK_GROUP_RELEASE, script]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=True)
