"""Holds PyTorch workloads ready, and runs the one that each request names:
-m benchmark.worker CASE,... PIPES [profiler]."""

import os
import sys

from .loops import cases, pass_the_start_up

# Of each whole workload: about half a second, so that a round is over before the machine's speed has drifted far.
SHARES = {"tiny_ops": 0.25, "per_sample": 0.2, "small_lstm": 0.3}

works = {
    name: getattr(cases, name)(False, *[SHARES[name]] if name in SHARES else []) for name in sys.argv[1].split(",")
}
if works.keys() & SHARES.keys():
    pass_the_start_up()
cases.torch.cuda.synchronize()
if sys.argv[3:]:
    profiler = cases.torch.profiler.profile()
    profiler.start()  # and never stopped: turning its records into a report is not timed
with open(f"{sys.argv[2]}/requests") as requests, open(f"{sys.argv[2]}/answers", "w") as answers:
    print(os.getpid(), file=answers, flush=True)
    for request in requests:
        print(cases.timed(works[request.strip()]), file=answers, flush=True)
