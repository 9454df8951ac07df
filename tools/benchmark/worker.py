"""Holds one PyTorch workload ready, and times it once for each line of input: worker.py CASE [profiler]."""

import contextlib
import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/workloads"))
cases = importlib.import_module("torch_cases")
work = getattr(cases, sys.argv[1])(False)
cases.torch.cuda.synchronize()
print("ready", flush=True)
for _ in sys.stdin:
    with cases.torch.profiler.profile() if sys.argv[2:] else contextlib.nullcontext():
        print(f"seconds={cases.timed(work)}", flush=True)
        if sys.argv[2:]:
            os._exit(0)  # turning its records into a report takes a minute, and is not timed
