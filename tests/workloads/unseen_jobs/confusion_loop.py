"""Evaluating a timm model fills a confusion matrix on the GPU one sample at a time. The fix adds a batch at once."""

import sys
import time

import timm
import torch

CLASSES, BATCH = 100, 1024
torch.set_num_threads(2)
with torch.device("cuda"):
    model = timm.create_model("resnet18", pretrained=False, num_classes=CLASSES).eval()
    images = torch.randn(16, BATCH, 3, 32, 32)
    labels = torch.randint(CLASSES, (16, BATCH))
    confusion = torch.zeros(CLASSES, CLASSES, dtype=torch.long)


@torch.no_grad()
def evaluate(batch, truth):
    guesses = model(batch).argmax(1)
    if sys.argv[1] == "slow":
        for actual, guess in zip(truth, guesses, strict=True):
            confusion[actual, guess] += 1  # BLAME
    else:
        confusion.view(-1).index_add_(0, truth * CLASSES + guesses, torch.ones_like(truth))


evaluate(images[0], labels[0])
torch.cuda.synchronize()
start = time.perf_counter()
for index in range(1, len(images)):
    evaluate(images[index], labels[index])
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.6f}")
