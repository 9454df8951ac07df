"""Writes traces with exact times, from docs/trace-format.md alone, so that rules are tested without a clock."""

import struct
from pathlib import Path

US, MS, SECOND = 1_000, 1_000_000, 1_000_000_000
PAGE = 4096
ROLES = [
    *("other", "init", "context", "handle", "release", "module", "function", "compile", "jit", "plan", "search"),
    *("describe", "launch", "work", "graph-build", "graph-launch", "copy", "memset", "alloc", "free", "wait", "poll"),
    *("event-record", "event-wait", "event-time", "stream", "capture", "query", "dlopen", "mark", "overhead"),
]
FLAGS = [
    *("amount", "hash", "stream", "captured", "builds", "waited", "estimated", "repeated", "returned", "generated"),
    *("ptx", "borrowed", "event", "plan", "unhindered"),
]
STRING, FACT, API, SUBJECT, MODULE, PYTHON, NATIVE, KEY, LOAD, START, EXIT, NESTED, USAGE, DEVICE = range(1, 15)
UP, DOWN = 1, 2
PAGEABLE, PINNED = 1, 2
FRAMEWORK_FILES = {"torch": "/env/site-packages/torch/nn/module.py", "jax": "/env/site-packages/jax/_src/pjit.py"}


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def encode(*fields):
    parts = (field.encode(errors="surrogateescape") if isinstance(field, str) else field for field in fields)
    return b"".join(varint(len(part)) + part if isinstance(part, bytes) else varint(part) for part in parts)


def tagged(tag, *fields):
    return encode(tag, encode(*fields))


def chunk(kind, lane, records, base_ns=0, running=(0, 0)):
    size = -(-(40 + len(records)) // PAGE) * PAGE
    header = struct.pack("<4s5I2Q", b"CHNK", size, kind, lane, len(records), *running, base_ns)
    return (header + records).ljust(size, b"\0")


class Process:
    """One process's calls. Each begins at self.now, on self.thread, and moves self.now to its end."""

    def __init__(self, pid=100, run="made-up", framework=None, source="/app/train.py", facts=None):
        self.pid, self.run, self.framework, self.source = pid, run, framework, source
        self.start = self.now = SECOND
        self.origin = None
        self.thread, self.context = 1, 0xC0
        self.definitions, self.device, self.ids, self.counts, self.lanes, self.ends = bytearray(), b"", {}, {}, {}, {}
        for name, value in ({"command": "python train.py", "host": "node0"} | (facts or {})).items():
            self.fact(name, value)

    def define(self, tag, *fields):
        if (tag, fields) not in self.ids:
            self.ids[tag, fields] = self.counts[tag] = self.counts.get(tag, 0) + 1
            self.definitions += tagged(tag, self.counts[tag], *fields)
        return self.ids[tag, fields]

    def fact(self, name, value):
        record = tagged(FACT, self.define(STRING, name), str(value))
        self.definitions += record

    def stack(self, line):
        frames = [(FRAMEWORK_FILES[self.framework], "call", 1)] if self.framework else []
        frames.append((self.source, "step", line))
        fields = [n for file, name, at in frames for n in (self.define(STRING, file), self.define(STRING, name), at)]
        return self.define(PYTHON, len(frames), *fields)

    def key(self, api, role, subject="", line=0, flags=(), status=0, detail=0, stream=0, nvtx="", library=None):
        by_prefix = {"cudnn": "cuDNN", "cublas": "cuBLAS", "cufft": "cuFFT", "nvrtc": "NVRTC", "cuda": "CUDA runtime"}
        library = library or next((name for start, name in by_prefix.items() if api.startswith(start)), "CUDA driver")
        return self.define(
            KEY,
            self.define(API, self.define(STRING, library), api),
            ROLES.index(role),
            sum(1 << FLAGS.index(flag) for flag in set(flags)),
            status,
            self.define(SUBJECT, subject) if subject else 0,
            detail,
            self.stack(line) if line else 0,
            0,
            self.define(STRING, nvtx) if nvtx else 0,
            stream,
            self.context,
        )

    def lane(self):
        if self.thread not in self.lanes:
            self.lanes[self.thread] = bytearray(tagged(START, self.thread, self.now, self.define(STRING, "python")))
            self.ends[self.thread] = self.start
        return self.lanes[self.thread]

    def call(self, api, role, ns, subject="", *, nested=(), amount=None, hashed=None, usage=None, flags=(), **key):
        """nested holds (api, role, ns) or (api, role, ns, subject), which follow each other from the call's start."""
        lane, offset = self.lane(), self.now - self.ends[self.thread]
        self.origin = self.origin or self.now
        at = offset
        for inner_api, inner_role, inner_ns, *inner_subject in nested:
            lane += tagged(NESTED, self.key(inner_api, inner_role, *inner_subject), at, inner_ns, 1, 0)
            at += inner_ns
        if usage:
            lane += tagged(USAGE, *usage)
        extras = {name: value for name, value in (("amount", amount), ("hash", hashed)) if value is not None}
        lane += encode(31 + self.key(api, role, subject, flags=[*flags, *extras], **key), offset, ns, *extras.values())
        self.ends[self.thread] = self.now = self.now + ns
        return self

    def host(self, ns):
        self.now += ns
        return self

    def start_cuda(self, line=1):
        nested = [("cuInit", "init", 100 * MS), ("cuDevicePrimaryCtxRetain", "context", 120 * MS)]
        return self.call("cudaSetDevice", "query", 220 * MS, nested=nested, line=line)

    def launch(self, name="kernel", ns=4 * US, line=10, **options):
        return self.call("cudaLaunchKernel", "launch", ns, name, line=line, flags=["stream"], **options)

    def wait(self, ns=5 * US, line=20, **options):
        return self.call("cudaStreamSynchronize", "wait", ns, line=line, flags=["stream"], **options)

    def copy(self, direction, memory, size, ns, line=30, flags=(), **options):
        detail = direction | memory << 4 | size.bit_length() << 8
        options |= {"amount": size, "detail": detail, "line": line, "flags": ["stream", *flags]}
        return self.call("cudaMemcpyAsync", "copy", ns, **options)

    def build(self, problem, ns, line=40, **options):
        """Plans a problem through cuDNN's backend API."""
        self.call("cudnnBackendFinalize", "plan", US, problem, flags=["builds"], line=line, **options)
        return self.call("cudnnBackendGetAttribute", "plan", ns - US, problem, line=line, **options)

    def execute(self, problem, plan=1, ns=30 * US, line=40, **options):
        options |= {"amount": plan, "flags": ["plan", "stream"], "line": line}
        return self.call("cudnnBackendExecute", "work", ns, problem, **options)

    def mark_warm(self):
        return self.call("cudaProfilerStart", "mark", US, detail=1)

    def kernel_ran(self, name, start_ns, ns):
        self.device += tagged(DEVICE, 1, start_ns - self.origin, ns, self.define(SUBJECT, name), 0)

    def exit_thread(self):
        self.lane().extend(tagged(EXIT, self.now))

    def write(self, directory, complete=True, epoch_ns=1_700_000_000 * SECOND, flags=0, version=1):
        fields = (version, PAGE, self.pid, complete | flags, self.start, self.origin or self.now, self.now, epoch_ns, 0)
        header = struct.pack("<8s4I5Q64s", b"COLDSPOT", *fields, self.run.encode()).ljust(PAGE, b"\0")
        lanes = (chunk(2, number, bytes(lane), self.start) for number, lane in enumerate(self.lanes.values(), 1))
        device = chunk(5, 0, self.device) if self.device else b""
        Path(directory).mkdir(parents=True, exist_ok=True)
        path = Path(directory) / f"{self.run}.{self.pid}.cst"
        path.write_bytes(header + chunk(1, 0, bytes(self.definitions)) + b"".join(lanes) + device)
        return directory
