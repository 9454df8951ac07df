"""CuPy solves one 6 x 6 system for each cell of a mesh, in a Python loop. The fix solves the whole stack at once."""

import sys
import time

import cupy as cp
import numpy as np

CELLS = 2000
random = np.random.default_rng(0)
stiffness = cp.asarray(random.random((CELLS, 6, 6)) + 6 * np.eye(6))
loads = cp.asarray(random.random((6, CELLS, 6, 1)))


def strains(load):
    if sys.argv[1] == "fixed":
        return cp.linalg.solve(stiffness, load)
    result = cp.empty_like(load)
    for cell in range(CELLS):
        result[cell] = cp.linalg.solve(stiffness[cell], load[cell])  # BLAME
    return result


# One small call of each form loads the libraries.
cp.linalg.solve(stiffness[0], loads[0, 0])
cp.linalg.solve(stiffness, loads[0])
cp.cuda.Device().synchronize()
start = time.perf_counter()
results = [strains(load) for load in loads]
cp.cuda.Device().synchronize()
print(f"seconds={time.perf_counter() - start:.6f}")
