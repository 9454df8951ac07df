"""More programs with a known problem and its fix, or with none: more_cases.py CASE [slow|fixed].

Each case builds its data, then returns the work to time, which ends with a wait. The last line printed is seconds=N.
"""

import itertools
import sys
import time

GPU = "cuda"


def cupy_downloads(fixed):
    """Each frame comes down into fresh pageable memory; the fix reuses one pinned buffer."""
    import cupy as cp
    import cupyx

    frame = cp.ones((4096, 4096), dtype=cp.float32)
    out = cupyx.empty_pinned(frame.shape, frame.dtype) if fixed else None

    def step():
        return (frame * 2).get(out=out)

    step()
    return lambda: [step()[0, 0] for _ in range(25)]


def cupy_elements(fixed):
    """An array is read one element at a time; the fix brings it down whole."""
    import cupy as cp

    values = cp.arange(20_000, dtype=cp.float32) * 2
    float(values[0])
    return lambda: sum(values.get().tolist()) if fixed else sum(float(value) for value in values)


def cupy_source_constant(fixed):
    """A constant is pasted into a kernel's source, so each value compiles; the fix passes it as an argument."""
    import cupy as cp

    x, salt = cp.ones(1024, dtype=cp.float32), time.time_ns()

    def step(factor):
        source = f'extern "C" __global__ void scale(float *x, float f) {{ x[threadIdx.x] *= {factor}; }} // {salt}'
        cp.RawKernel(source, "scale")((1,), (1024,), (x, cp.float32(1)))
        return float(x[0])

    step("f")
    return lambda: [step("f" if fixed else 1 + i / 100) for i in range(20)]


def cupy_no_pool(fixed):
    """With its pool off, CuPy allocates and frees for every temporary."""
    import cupy as cp

    if not fixed:
        cp.cuda.set_allocator(None)
    x = cp.ones(1 << 22, dtype=cp.float32)

    def work(steps=600):
        for _ in range(steps):
            y = (x + x) * x
        return float(y[0])

    work(1)
    return work


def numba_round_trip(fixed):
    """Given a NumPy array, Numba copies it up and back around every kernel; the fix keeps it on the device."""
    import numpy as np

    np.row_stack = np.vstack  # numba-cuda still names it; NumPy 2.5 dropped it.
    from numba import cuda

    @cuda.jit
    def increment(a):
        i = cuda.grid(1)
        if i < a.size:
            a[i] += 1

    data = np.zeros(1 << 22, dtype=np.float32)
    data = cuda.to_device(data) if fixed else data

    def work(steps=60):
        for _ in range(steps):
            increment[16384, 256](data)
        cuda.synchronize()

    work(1)
    return work


def jax_training(_fixed):
    """Healthy: a jitted training step that keeps the GPU busy."""
    import jax
    import jax.numpy as jnp

    x, w = jnp.ones((8192, 4096)), jnp.eye(4096)
    step = jax.jit(lambda w: w - 1e-6 * jax.grad(lambda w: jnp.tanh(jnp.tanh(x @ w) @ w).sum())(w))
    step(w).block_until_ready()

    def work():
        weights = w
        for _ in range(150):
            weights = step(weights)
        weights.block_until_ready()

    return work


def on_torch(step, steps):
    import torch

    step()
    torch.cuda.synchronize()
    return lambda: ([step() for _ in range(steps)], torch.cuda.synchronize())


def two_streams(_fixed):
    """Healthy: uploads run on a stream of their own, and the host waits only for the step before the last."""
    import torch

    batch, w = torch.randn(2048, 4096).pin_memory(), torch.randn(4096, 4096, device=GPU)
    copying, done = torch.cuda.Stream(), []

    def step():
        time.sleep(0.001)
        with torch.cuda.stream(copying):
            x = batch.to(GPU, non_blocking=True)
        torch.cuda.current_stream().wait_stream(copying)
        x.record_stream(torch.cuda.current_stream())
        (x @ w @ w @ w).sum()
        done.append(torch.cuda.current_stream().record_event())
        if len(done) > 2:
            done.pop(0).synchronize()

    return on_torch(step, 200)


def training_on(loader):
    import torch

    w, batches = torch.randn(8192, 8192, device=GPU), iter(loader)
    return on_torch(lambda: (next(batches).to(GPU, non_blocking=True).repeat(32, 1) @ w).mean(), 100)


class SlowSamples:
    def __init__(self, seconds):
        self.seconds = seconds

    def __len__(self):
        return 64 * 120

    def __getitem__(self, index):
        import torch

        time.sleep(self.seconds)
        return torch.full((8192,), float(index))


def loader_without_workers(fixed):
    """Samples are decoded between the steps; the fix gives the DataLoader workers."""
    from torch.utils.data import DataLoader

    return training_on(DataLoader(SlowSamples(0.0002), 64, num_workers=8 if fixed else 0, pin_memory=True))


def loader_with_workers(_fixed):
    """Healthy: the same, with its workers."""
    return loader_without_workers(True)


def transformer(_fixed):
    """Healthy: training a transformer, reading the loss now and then."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, device=GPU)
    net = torch.nn.TransformerEncoder(layer, 6)
    opt, x, steps = torch.optim.AdamW(net.parameters()), torch.randn(32, 512, 1024, device=GPU), iter(range(1000))

    def step():
        with torch.autocast(GPU, torch.bfloat16):
            loss = net(x).float().square().mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
        if next(steps) % 10 == 0:
            loss.item()

    return on_torch(step, 30)


def inference_loop(_fixed):
    """Healthy: pinned batches go up, and the labels come down after each."""
    import torch

    channels = [3, 64, 128, 256, 256, 512]
    convs = [torch.nn.Conv2d(a, b, 3, stride=1 + i % 2) for i, (a, b) in enumerate(itertools.pairwise(channels))]
    net = torch.nn.Sequential(*convs, torch.nn.AdaptiveAvgPool2d(1)).to(GPU).requires_grad_(False)
    batch = torch.randint(255, (128, 3, 224, 224), dtype=torch.uint8).pin_memory()
    return on_torch(lambda: net(batch.to(GPU, non_blocking=True).float()).argmax(1).cpu(), 60)


def tiny_transformer(fixed):
    """One short sequence at a time through a small transformer; the fix replays a CUDA graph."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True, device=GPU)
    net, x = torch.nn.TransformerEncoder(layer, 6).eval().requires_grad_(False), torch.randn(1, 16, 64, device=GPU)
    net(x)
    if not fixed:
        return on_torch(lambda: net(x), 600)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        net(x)
    return on_torch(graph.replay, 600)


def fft_lengths(fixed):
    """cuFFT plans for each new length; the fix pads to one."""
    import torch

    lengths = iter(range(1000, 100_000, 7))
    return on_torch(lambda: torch.fft.rfft(torch.ones(8, 2048 if fixed else next(lengths), device=GPU)), 40)


if __name__ == "__main__":
    work = globals()[sys.argv[1]](sys.argv[2:] == ["fixed"])
    start = time.perf_counter()
    work()
    print(f"seconds={time.perf_counter() - start:.6f}")
