"""A Numba heat solver passes NumPy arrays to its kernel, so each launch copies them both ways. The fix uploads once."""

import sys
import time

import numpy as np

np.row_stack = np.vstack  # numba-cuda still names it; NumPy 2.5 dropped it.
from numba import cuda  # noqa: E402

SIDE = 4096
GRID, BLOCK = (SIDE // 32, SIDE // 8), (32, 8)


@cuda.jit
def diffuse(old, new):
    x, y = cuda.grid(2)
    if 0 < x < SIDE - 1 and 0 < y < SIDE - 1:
        new[y, x] = 0.25 * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


def solve(plate, steps):
    old, new = plate.copy(), plate.copy()
    if sys.argv[1] == "fixed":
        old, new = cuda.to_device(old), cuda.to_device(new)
    for _ in range(steps):
        diffuse[GRID, BLOCK](old, new)  # BLAME
        old, new = new, old
    return old.copy_to_host() if sys.argv[1] == "fixed" else old


plate = np.random.default_rng(0).random((SIDE, SIDE), dtype=np.float32)
solve(plate, 1)
start = time.perf_counter()
solve(plate, 50)
print(f"seconds={time.perf_counter() - start:.6f}")
