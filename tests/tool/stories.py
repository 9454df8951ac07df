"""Made-up runs that the tool's tests share, and a terminal to run the tool on."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from harness import COLDSPOT, PROGRAMS, environment
from madeup import MS, PAGEABLE, UP, US, Process

WORK = PROGRAMS / "work_now"
RECORDED = [
    *("first_conv", "torch_first_conv", "attention_lengths", "item_each_step", "jax_shapes", "handle_per_call"),
    "gpu_time",
]


def conv(size):
    return f"conv fwd f32 x=8x3x{size}x{size} w=64x3x3x3"


def training(new_shapes=0, plan_ns=100 * MS, step_ns=MS, imports_ns=0, line=40, **options):
    """Starts CUDA in 220 ms, plans one shape, and takes 20 steps for it and for each new shape."""
    process = Process(**options).host(imports_ns).start_cuda()
    for shape in range(1 + new_shapes):
        process.build(conv(100 + shape), plan_ns, line=line)
        for _ in range(20):
            process.execute(conv(100 + shape), plan=shape + 1, line=line).wait(step_ns)
    return process


def everything(**options):
    """Has a row for each table."""
    process = training(new_shapes=8, **options)
    process.copy(UP, PAGEABLE, 4 << 20, 200 * US)
    name = "_ZN2at6native13reduce_kernelIfEEvv"
    process.launch(name, 5 * MS, nested=[("cuModuleLoadData", "module", 4 * MS)], nvtx="epoch")
    return process.launch(name, nvtx="epoch").wait()


def rank(number, host="node0", **options):
    return training(**{"pid": 100 + number} | options, facts={"rank": number, "host": host})


@contextlib.contextmanager
def on_terminal(*arguments, columns=80, env=None):
    """Starts coldspot with its output on a pty, and gives the process and the pty's other end."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = environment(**{"TERM": "xterm"} | (env or {}))
    with subprocess.Popen([COLDSPOT, *arguments], stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            yield process, ours
        finally:
            process.kill()
            os.close(ours)


def read_terminal(descriptor):
    """Linux ends a pty's output with EIO."""
    data = b""
    with contextlib.suppress(OSError):
        while more := os.read(descriptor, 65536):
            data += more
    return data.decode().replace("\r\n", "\n")


def terminal_output(*arguments, **options):
    with on_terminal(*arguments, **options) as (_, terminal):
        return read_terminal(terminal)


def unwrapped(text):
    return " ".join(text.split())
