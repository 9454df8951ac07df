"""Holds PyTorch workloads ready, and runs the one that each request names: worker.py CASE,... PIPES [profiler]."""

import ctypes
import importlib
import os
import sys
from pathlib import Path

# Of each whole workload: about half a second, so that a round is over before the machine's speed has drifted far.
SHARES = {"tiny_ops": 0.25, "per_sample": 0.2, "small_lstm": 0.3}

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/workloads"))
cases = importlib.import_module("torch_cases")
works = {
    name: getattr(cases, name)(False, *[SHARES[name]] if name in SHARES else []) for name in sys.argv[1].split(",")
}


def pass_the_start_up(_: object = None) -> None:
    """--light records a thread's first 16,384 calls in full. These need no GPU, for which many workers would queue."""
    ask = ctypes.CDLL("libcudnn.so.9").cudnnGetVersion
    for _ in range(25_000):
        ask()


if works.keys() & SHARES.keys():
    x = cases.torch.ones(1, device="cuda", requires_grad=True)
    x.register_hook(pass_the_start_up)  # on autograd's thread
    x.sum().backward()
    pass_the_start_up()
cases.torch.cuda.synchronize()
if sys.argv[3:]:
    profiler = cases.torch.profiler.profile()
    profiler.start()  # and never stopped: turning its records into a report is not timed
with open(f"{sys.argv[2]}/requests") as requests, open(f"{sys.argv[2]}/answers", "w") as answers:
    print(os.getpid(), file=answers, flush=True)
    for request in requests:
        print(cases.timed(works[request.strip()]), file=answers, flush=True)
