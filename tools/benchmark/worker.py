"""Holds one PyTorch workload ready, and times it once for each line of input: worker.py CASE [profiler]."""

import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/workloads"))
cases = importlib.import_module("torch_cases")
work = getattr(cases, sys.argv[1])(False)
cases.torch.cuda.synchronize()
if sys.argv[2:]:
    profiler = cases.torch.profiler.profile()
    profiler.start()  # and never stopped: turning its records into a report is not timed
print("ready", os.getpid(), flush=True)
for _ in sys.stdin:
    print(f"seconds={cases.timed(work)}", flush=True)
