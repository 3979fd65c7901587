"""The default thread count, and the limits of cgroups in mock directories."""

import ctypes
import os
import shutil
import subprocess
from math import inf

import pytest

from edgewise import _core
from tests.support.paths import ROOT_DIRECTORY

V2_MOUNT = "30 20 0:26 {root} {directory}/unified rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1_MOUNTS = """\
31 20 0:27 {root} {directory}/cpuset rw - cgroup cgroup rw,cpuset
32 20 0:28 {root} {directory}/cpu,cpuacct rw shared:5 - cgroup cgroup rw,cpu,cpuacct
33 20 0:29 {root} {directory}/memory rw - cgroup cgroup rw,memory"""
V1_CGROUPS = "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n3:memory:/a/c\n0::/"


class Limits(ctypes.Structure):
    _fields_ = ("cores", ctypes.c_double), ("bytes", ctypes.c_double)


@pytest.fixture(scope="module")
def read_cgroup_limits(tmp_path_factory):
    source_directory = ROOT_DIRECTORY / "src"
    if not shutil.which("cc") or not source_directory.is_dir():
        pytest.skip("needs a C compiler and the C sources")
    library = tmp_path_factory.mktemp("cgroup") / "cgroup.so"
    command = "cc", "-shared", "-fPIC", f"-I{source_directory}", source_directory / "cpu/cgroup.c"
    subprocess.run([*command, "-lm", "-o", library], check=True)
    function = ctypes.CDLL(library).ew_read_cgroup_limits
    function.restype = Limits
    return function


CASES = {
    "no files": ("", "", "/", {}, (inf, inf)),
    "v2 without limits": (
        "0::/a",
        V2_MOUNT,
        "/",
        {"unified/a/cpu.max": "max 100000", "unified/a/memory.max": "max"},
        (inf, inf),
    ),
    "v2 namespace": (
        "0::/",
        V2_MOUNT,
        "/",
        {"unified/cpu.max": "150000 100000", "unified/memory.max": "4096", "memory.max": "1"},
        (1.5, 4096),
    ),
    "v2 nested": (
        "0::/a/b:1/c",
        V2_MOUNT,
        "/",
        {
            "unified/a/cpu.max": "200000 100000",
            "unified/a/b:1/c/cpu.max": "200000 50000",
            "unified/a/memory.max": "8192",
            "unified/a/b:1/memory.max": "4096",
            "unified/a/b:1/c/memory.max": "max",
            "unified/a/sibling/memory.max": "1",
        },
        (2, 4096),
    ),
    "v2 mounted subtree": (
        "0::/pod one/b",
        V2_MOUNT,
        r"/pod\040one",
        {"unified/cpu.max": "300000 100000", "unified/b/memory.max": "4096"},
        (3, 4096),
    ),
    "v2 unrelated subtree": ("0::/ab", V2_MOUNT, "/a", {"unified/memory.max": "1"}, (inf, inf)),
    "v1 nested": (
        V1_CGROUPS,
        V1_MOUNTS + "\n" + V2_MOUNT,
        "/",
        {
            "cpu,cpuacct/a/cpu.cfs_quota_us": "50000",
            "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            "cpu,cpuacct/a/b/cpu.cfs_quota_us": "-1",
            "cpu,cpuacct/a/b/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "9223372036854771712",
            "memory/a/b/memory.limit_in_bytes": "1",
            "memory/a/c/memory.limit_in_bytes": "4096",
        },
        (0.5, 4096),
    ),
    "v1 container": (
        "4:cpu,cpuacct:/docker/1\n3:memory:/docker/1",
        V1_MOUNTS,
        "/docker/1",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "400000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "4096",
        },
        (4, 4096),
    ),
    "malformed": (
        "no colon\n0::/",
        f" - cgroup2 \n{V2_MOUNT}",
        "/",
        {"unified/cpu.max": "100000", "unified/memory.max": ""},
        (inf, inf),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_cgroup_limits_are_the_least_of_all_ancestors(read_cgroup_limits, tmp_path, name):
    cgroups, mounts, root, files, expected = CASES[name]
    if cgroups:
        mountinfo = mounts.format(root=root, directory=tmp_path)
        files = files | {"cgroup": cgroups, "mountinfo": mountinfo}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
    limits = read_cgroup_limits(bytes(tmp_path))
    assert (limits.cores, limits.bytes) == expected


@pytest.mark.parametrize(
    ("value", "limit"),
    [("1", 1), ("1,4", 1), (" 1 , 2", 1), ("2,1", 2), ("4096", inf)]
    + [(invalid, inf) for invalid in ("", "0", "-1", "1x", "all")],
)
def test_omp_num_threads_limits_only_the_default(monkeypatch, set_num_threads, value, limit):
    set_num_threads(0)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    core_count = _core.get_thread_count()
    assert 1 <= core_count <= len(os.sched_getaffinity(0))
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert _core.get_thread_count() == min(core_count, limit)
    set_num_threads(5)
    assert _core.get_thread_count() == 5
