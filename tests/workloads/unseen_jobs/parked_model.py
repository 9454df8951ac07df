"""A job worker parks its model in host memory between jobs. The fix leaves it on the GPU."""

import subprocess
import sys
from multiprocessing.connection import Listener

import torch
from torch import nn

CLIENT = """
import sys, time
from multiprocessing.connection import Client
total = 0
with Client(("127.0.0.1", int(sys.argv[1]))) as jobs:
    for job in range(12):
        time.sleep(0.08)
        start = time.perf_counter()
        jobs.send([(job + 7 * i) % 25 for i in range(256)])
        jobs.recv()
        total += time.perf_counter() - start
    jobs.send(None)
print(f"seconds={total:.6f}")
"""
SLOW = sys.argv[1] == "slow"
torch.set_num_threads(2)
with torch.device("cuda"):
    layers = [part for _ in range(6) for part in (nn.Linear(4096, 4096), nn.GELU())]
    model = nn.Sequential(nn.Embedding(25, 4096), *layers).half().eval()


@torch.no_grad()
def classify(residues):
    if SLOW:
        model.to("cuda")  # BLAME
    label = model(torch.tensor(residues, device="cuda")).mean(0).argmax().item()
    if SLOW:
        model.to("cpu")  # BLAME
    return label


classify([0] * 256)
with Listener(("127.0.0.1", 0)) as listener:
    client = subprocess.Popen([sys.executable, "-c", CLIENT, str(listener.address[1])])
    with listener.accept() as jobs:
        while (job := jobs.recv()) is not None:
            jobs.send(classify(job))
sys.exit(client.wait())
