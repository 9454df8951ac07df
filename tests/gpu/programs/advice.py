"""Tries the advice that no workload's own fix covers: advice.py NAME... prints the seconds without it and with it."""

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

GPU = "cuda"


def timed(step, steps):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def warm(step, steps):
    step()
    return timed(step, steps)


def with_benchmark(on, step, steps):
    torch.backends.cudnn.benchmark = on
    return warm(step, steps)


def benchmark_off_for_changing_shapes():
    net, sizes = nn.Conv2d(16, 16, 3, device=GPU).requires_grad_(False), itertools.count(100)
    return [with_benchmark(on, lambda: net(torch.ones(8, 16, next(sizes), 64, device=GPU)), 8) for on in (True, False)]


def benchmark_on_for_steady_shapes():
    net = nn.Conv2d(3, 64, 7, device=GPU)

    def steps(on):
        x = torch.ones(128 + on, 3, 128, 128, device=GPU, requires_grad=True)  # a new size, or the plan is cached
        return with_benchmark(on, lambda: net(x).sum().backward(), 50)

    return steps(False), steps(True)


def attend(length):
    q = torch.ones(4, 8, length, 64, device=GPU, dtype=torch.bfloat16)
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.CUDNN_ATTENTION):
        nn.functional.scaled_dot_product_attention(q, q, q)


def benchmark_off_for_attention():
    lengths = itertools.count(130)
    attend(129)
    return [with_benchmark(on, lambda: attend(next(lengths)), 8) for on in (True, False)]


def pad_attention():
    lengths = itertools.count(170)
    attend(129)
    return warm(lambda: attend(next(lengths)), 8), warm(lambda: attend(256), 8)


def cudnn_attention_off():
    """As in generate(): one new token, a mask, and a cache that grows."""
    lengths = itertools.count(300)

    def step():
        length = next(lengths)
        q, cache = (torch.ones(2, 8, each, 64, device=GPU, dtype=torch.bfloat16) for each in (1, length))
        mask = torch.ones(2, 1, 1, length, device=GPU, dtype=torch.bool)
        nn.functional.scaled_dot_product_attention(q, cache, cache, attn_mask=mask)

    def steps(on):
        torch.backends.cuda.enable_cudnn_sdp(on)
        return warm(step, 20)

    return steps(True), steps(False)


def dynamic_compile():
    def steps(dynamic):
        torch.compiler.reset()
        sizes, function = itertools.count(1000 + time.time_ns() % 999), torch.compile(torch.sin, dynamic=dynamic)
        return warm(lambda: function(torch.ones(next(sizes), device=GPU)), 5)

    return steps(False), steps(True)


def thread_pool():
    torch.backends.cudnn.benchmark = True
    net, x = nn.Conv2d(16, 32, 3, device=GPU).requires_grad_(False), torch.ones(8, 16, 96, 96, device=GPU)

    def on_new_thread():
        with ThreadPoolExecutor(1) as short_lived:
            short_lived.submit(net, x).result()

    with ThreadPoolExecutor(1) as pool:
        return warm(on_new_thread, 10), warm(lambda: pool.submit(net, x).result(), 10)


def fft_plan_cache():
    xs = [torch.ones(8, length, device=GPU) for length in (1000, 2000, 3000)]

    def steps(size):
        torch.backends.cuda.cufft_plan_cache.max_size = size
        return warm(lambda: [torch.fft.rfft(x) for x in xs], 50)

    return steps(1), steps(16)


def keep_graph():
    x = torch.ones(64, device=GPU)

    def capture():
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(50):
                x.add_(1)
        return graph

    return warm(lambda: capture().replay(), 20), warm(capture().replay, 20)


def upload_once():
    xs = torch.ones(5000, 1)
    return warm(lambda: [x.to(GPU) for x in xs], 1), warm(lambda: list(xs.to(GPU)), 1)


def pin_tiny_uploads():
    pageable, pinned = list(torch.ones(5000, 1)), list(torch.ones(5000, 1).pin_memory())
    return [warm(lambda xs=xs: [x.to(GPU) for x in xs], 1) for xs in (pageable, pinned)]


def download_once():
    xs = torch.ones(5000, device=GPU)
    return warm(lambda: [x.item() for x in xs], 1), warm(xs.tolist, 1)


def pin_downloads():
    x, out = torch.ones(1 << 24, device=GPU), torch.empty(1 << 24, pin_memory=True)
    return warm(x.cpu, 10), warm(lambda: out.copy_(x), 10)


def stay_on_cpu():
    def steps(device):
        net = nn.Sequential(nn.Linear(1, 150), nn.Tanh(), nn.Linear(150, 1)).to(device).requires_grad_(False)
        return warm(lambda: net(torch.ones(1).to(device)), 2000)

    return steps(GPU), steps("cpu")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        without, with_it = globals()[name]()
        print(f"{name} {without:.6f} {with_it:.6f}", flush=True)
