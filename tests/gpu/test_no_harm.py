"""The same results with and without the shim. These can run side by side."""

import socket
import sys

import pytest
from harness import TESTS, execute

SEEDED = TESTS / "gpu/programs/seeded.py"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def launcher(job):
    if job != "ranks":
        return [sys.executable]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]


@pytest.mark.parametrize("job", ["workers", "graph", "compiled", "jax", "ranks"])
def test_results_are_bit_identical(job, profile):
    alone = execute(*launcher(job), SEEDED, job, env=LOOPBACK).stdout.split()[-1]
    output, document = profile(*launcher(job), SEEDED, job, flags=["--hash-transfers"], env=LOOPBACK)
    assert len(alone) == 64
    assert output.split()[-1] == alone
    workers = [process["rank"] for process in document["processes"] if process["work_calls"]]
    assert set(workers) == ({0, 1} if job == "ranks" else {None})


@pytest.mark.parametrize("flags", [[], ["--gpu-time"]])
def test_torch_profiler_still_sees_the_kernels(flags, profile):
    output, _ = profile(sys.executable, SEEDED, "profiled", flags=flags)
    assert output.split()[-1] == "7"
