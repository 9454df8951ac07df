"""Healthy: two loader workers keep a bfloat16 training loop fed, and the loss is read every 25 steps."""

import time

import torch
from torch import nn

WORDS, BATCH, STEPS = 2048, 16384, 100
torch.set_num_threads(1)


class Pairs(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        words = torch.randint(WORDS, (BATCH,))
        return words, (7 * words + 1) % WORDS


loader = torch.utils.data.DataLoader(
    Pairs(), batch_size=None, num_workers=2, pin_memory=True, multiprocessing_context="fork"
)
with torch.device("cuda"):
    layers = [part for _ in range(4) for part in (nn.Linear(4096, 4096), nn.GELU())]
    model = nn.Sequential(nn.Embedding(WORDS, 4096), *layers, nn.Linear(4096, WORDS)).bfloat16()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
start = time.perf_counter()
for step, (words, targets) in enumerate(loader, 1):
    logits = model(words.to("cuda", non_blocking=True))
    loss = nn.functional.cross_entropy(logits, targets.to("cuda", non_blocking=True))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if step % 25 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
print(f"seconds={time.perf_counter() - start:.6f}")
