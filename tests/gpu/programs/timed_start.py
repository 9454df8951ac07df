"""PyTorch's first convolution, with timers around the imports, the first CUDA call and the first step."""

import itertools
import time

marks = [time.perf_counter()]
import torch  # noqa: E402

marks.append(time.perf_counter())
torch.cuda.synchronize()
marks.append(time.perf_counter())
with torch.cuda.nvtx.range("step 1"):
    x = torch.rand(512, 10, 128, 128, device="cuda", requires_grad=True)
    y = torch.nn.Conv2d(10, 15, 3, padding=1, bias=False).cuda()(x)
    gradient = torch.ones_like(y)
    y.backward(gradient)
torch.cuda.synchronize()
marks.append(time.perf_counter())
print(*(end - start for start, end in itertools.pairwise(marks)))
