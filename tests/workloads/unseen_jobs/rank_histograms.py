"""Rank 0 bins activations with NumPy in every step while rank 1 waits. The fix bins them on the GPU."""

import os
import subprocess
import sys
import tempfile
import time


def launch():
    with tempfile.TemporaryDirectory() as folder:
        shared = os.environ | {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        command = [sys.executable, __file__, sys.argv[1], f"file://{folder}/store"]
        ranks = [subprocess.Popen(command, env=shared | {"RANK": r, "LOCAL_RANK": r}) for r in "01"]
        statuses = [rank.wait() for rank in ranks]
    return int(any(statuses))


def train(slow, store):
    import numpy as np
    import torch
    import torch.distributed as dist

    rank = int(os.environ["RANK"])
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    torch.manual_seed(0)
    weight = (torch.randn(256, 256, device="cuda") / 16).requires_grad_()
    torch.manual_seed(1 + rank)
    inputs = torch.randn(8192, 256, device="cuda")
    staging = torch.empty(8192, 256, pin_memory=True)
    history = []

    def step():
        hidden = torch.tanh(inputs @ weight)
        (gradient,) = torch.autograd.grad((hidden - inputs).square().mean(), weight)
        dist.all_reduce(gradient)
        with torch.no_grad():
            weight.sub_(gradient, alpha=0.05)
            if rank == 0 and slow:
                values = staging.copy_(hidden).numpy()
                history.append(np.histogram(values, bins=64, range=(-1, 1))[0])  # BLAME
            elif rank == 0:
                history.append(torch.histc(hidden, bins=64, min=-1, max=1))

    step()
    torch.cuda.synchronize()
    dist.barrier()
    start = time.perf_counter()
    for _ in range(80):
        step()
    torch.cuda.synchronize()
    dist.barrier()
    if rank == 0:
        print(f"seconds={time.perf_counter() - start:.6f}")
    dist.destroy_process_group()


if len(sys.argv) == 2:
    sys.exit(launch())
train(sys.argv[1] == "slow", sys.argv[2])
