"""The PyTorch workloads, as a worker holds them."""

import ctypes
import importlib
import sys

from .common import ROOT

sys.path.insert(0, str(ROOT / "tests/workloads"))
cases = importlib.import_module("torch_cases")


def pass_the_start_up() -> None:
    """--light records a thread's first 16,384 calls in full, and its windows reach their full distance after 1.4
    million. These calls need no GPU, for which many workers would queue."""
    ask = ctypes.CDLL("libcudnn.so.9").cudnnGetVersion

    def make_calls(_: object = None) -> None:
        for _ in range(1_500_000):
            ask()

    x = cases.torch.ones(1, device="cuda", requires_grad=True)
    x.register_hook(make_calls)  # on autograd's thread
    x.sum().backward()
    make_calls()
