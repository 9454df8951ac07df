"""Every epoch collates the same small graphs into the same batches. The fix keeps the batches on the GPU."""

import sys
import time

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import SAGEConv, global_mean_pool

GRAPHS, ATOMS = 4096, 20
torch.set_num_threads(1)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = SAGEConv(8, 256)
        self.second = SAGEConv(256, 256)
        self.head = torch.nn.Linear(256, 1)

    def forward(self, batch):
        hidden = self.first(batch.x, batch.edge_index).relu()
        hidden = self.second(hidden, batch.edge_index).relu()
        return self.head(global_mean_pool(hidden, batch.batch, size=batch.num_graphs)).squeeze(1)


def step(batch):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(batch), batch.y).backward()
    optimizer.step()


columns = torch.randn(GRAPHS, ATOMS, 8), torch.randint(ATOMS, (GRAPHS, 2, 40)), torch.randn(GRAPHS, 1)
molecules = [Data(x=x, edge_index=bonds, y=y) for x, bonds, y in zip(*columns, strict=True)]
loader = DataLoader(molecules, batch_size=2048)
model = Net().to("cuda")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
step(next(iter(loader)).to("cuda"))
torch.cuda.synchronize()

start = time.perf_counter()
if sys.argv[1] == "fixed":
    loader = [batch.to("cuda") for batch in loader]
for _ in range(20):
    for batch in loader:  # BLAME
        step(batch.to("cuda"))
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.6f}")
