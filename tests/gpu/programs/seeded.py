"""Seeded jobs that print a digest of their results: seeded.py NAME."""

import hashlib
import sys


def digest(*arrays):
    print(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest())


def train(wrap=lambda net: net, workers=0, seed=0):
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    layers = torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.Flatten(), torch.nn.Linear(8 * 14 * 14, 1)
    net = torch.nn.Sequential(*layers).cuda()
    opt, model = torch.optim.SGD(net.parameters(), 1e-3), wrap(net)
    torch.manual_seed(seed)
    for x in torch.utils.data.DataLoader(torch.randn(64, 3, 16, 16), 8, True, num_workers=workers, pin_memory=True):
        opt.zero_grad()
        model(x.cuda()).square().mean().backward()
        opt.step()
    return [parameter.detach().cpu().numpy() for parameter in net.parameters()]


def workers():
    digest(*train(workers=2))


def graph():
    import torch

    torch.manual_seed(0)
    net, x, captured = (
        torch.nn.Conv2d(3, 3, 3, padding=1).cuda(),
        torch.randn(4, 3, 16, 16).cuda(),
        torch.cuda.CUDAGraph(),
    )
    with torch.no_grad():
        net(x)
        with torch.cuda.graph(captured):
            x.copy_(net(x).tanh())
    for _ in range(5):
        captured.replay()
    digest(x.cpu().numpy())


def compiled():
    import torch

    torch.manual_seed(0)
    digest(torch.compile(lambda x: x.sin() * x + 1)(torch.randn(4096).cuda()).cpu().numpy())


def jax():
    import jax
    import numpy

    x = jax.random.normal(jax.random.key(0), (256,))
    digest(numpy.asarray(jax.jit(jax.grad(lambda x: (jax.numpy.tanh(x) * x).sum()))(x)))


def ranks():
    """Gloo, since NCCL wants a GPU for each rank."""
    import torch

    torch.distributed.init_process_group("gloo")
    results = train(torch.nn.parallel.DistributedDataParallel, seed=torch.distributed.get_rank())
    if torch.distributed.get_rank() == 0:
        digest(*results)
    torch.distributed.destroy_process_group()


def profiled():
    import torch

    x = torch.ones(64).cuda()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(7):
            x.add_(1)
        torch.cuda.synchronize()
    print(sum("elementwise_kernel" in event.name for event in profile.events()))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
