"""Calls the fake driver from each kind of Python frame. It runs on every CPython from 3.8, and ctypes drops the GIL."""

import asyncio
import ctypes
import sys
import threading

cuda = ctypes.CDLL("libcuda.so.1")


def function():
    cuda.cuInit(0)  # in a function


def größe_函数():
    cuda.cuInit(0)  # under a name that is not ASCII


def generator():
    yield
    yield cuda.cuInit(0)  # in a generator


async def coroutine():
    await asyncio.sleep(0)
    cuda.cuInit(0)  # in a coroutine


def worker():
    cuda.cuInit(0)  # in a thread


def thread():
    started = threading.Thread(target=worker)
    started.start()
    started.join()


class Model:
    def __init__(self, last):
        if last:
            cuda.cuInit(0)  # in a constructor that the interpreter has specialised


def hot():
    for step in range(5000):
        Model(step == 4999)


CASES = {
    "function": function,
    "name": größe_函数,
    "generator": lambda: list(generator()),
    "coroutine": lambda: asyncio.run(coroutine()),
    "thread": thread,
    "hot": hot,
}

if sys.argv[1] == "module":
    cuda.cuInit(0)  # at the top
else:
    CASES[sys.argv[1]]()
context = ctypes.c_void_p()
print(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
