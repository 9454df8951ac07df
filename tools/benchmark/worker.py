"""Holds one PyTorch workload ready, and runs it once for each request: worker.py CASE PIPES [profiler]."""

import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/workloads"))
cases = importlib.import_module("torch_cases")
work = getattr(cases, sys.argv[1])(False)
cases.torch.cuda.synchronize()
if sys.argv[3:]:
    profiler = cases.torch.profiler.profile()
    profiler.start()  # and never stopped: turning its records into a report is not timed
with open(f"{sys.argv[2]}/requests") as requests, open(f"{sys.argv[2]}/answers", "w") as answers:
    print(os.getpid(), file=answers, flush=True)
    for _ in requests:
        print(cases.timed(work), file=answers, flush=True)
