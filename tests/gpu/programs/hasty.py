"""Gets to the GPU, to a fork or to its exit while warm's thread is at work.

Its late variable holds that thread back until the imports are done. PAUSE says how long it then has.
"""

import hashlib
import os
import sys
import time

import torch

torch.manual_seed(0)
convolutions = (torch.nn.Conv2d(16, 16, size, padding="same") for size in (1, 3, 5, 7))
others = torch.nn.BatchNorm2d(16), torch.nn.Linear(64, 64), torch.nn.Linear(64, 48, bias=False)
net, x = torch.nn.Sequential(*convolutions, *others).requires_grad_(False), torch.randn(8, 16, 64, 64)
os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "8"
time.sleep(float(os.environ["PAUSE"]))
if os.environ["THEN"] == "exit":
    sys.exit()
if os.environ["THEN"] == "fork":
    if not os.fork():
        os._exit(0)
    os.wait()
x = x.cuda()
for _ in range(30):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.neg_()
        time.sleep(0.01)
    graph.replay()
print(hashlib.sha256(net.cuda()(x).cpu().numpy().tobytes()).hexdigest())
