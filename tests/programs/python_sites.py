"""One kernel, launched again and again from places that only their Python stacks tell apart."""

import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")
LIBRARY = 'lambda: driver.cuLaunchKernel(b"kernel", 1, 2, 3, 4, 5, 6, 7, None, None, None)'
launch = eval(compile(LIBRARY, "/lib/site-packages/library.py", "eval"))


def callers():
    for _ in range(3):
        launch()  # one caller
        launch()  # another caller


def cells():
    """As in a notebook, each is freed before the next is compiled, and so may get its address."""
    for name in [f"/notebook/cell{number}.py" for number in range(20)]:
        exec(compile("for _ in range(3): launch()", name, "exec"))


def backward(binding):
    torch = ctypes.CDLL(f"libtorch_python_{binding}.so")
    launch()
    for _ in range(2):
        assert torch.fake_backward() == 127  # one loss
        assert torch.fake_backward() == 127  # another loss


globals()[sys.argv[1]](*sys.argv[2:])
