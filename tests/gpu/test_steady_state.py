"""Transfers, the device's own times, and full traces. These want the GPU to themselves."""

import re
import sys
from collections import Counter

import pytest
from harness import TESTS, execute, findings, problems

TORCH = (sys.executable, TESTS / "workloads/torch_cases.py")


def own_seconds(output):
    return float(re.search(r"seconds=(\S+)", output)[1])


@pytest.mark.parametrize("flags", [("-cudart", "shared"), ("-cudart", "static", "--default-stream", "per-thread")])
def test_every_copy_is_counted_once(flags, nvcc, profile):
    _, document = profile(nvcc(TESTS / "gpu/programs/copies.cu", "-arch=native", *flags))
    sums = Counter()
    for row in document["transfers"]:
        sums[row["direction"], row["memory"]] += row["bytes"]
        assert row["site"]["file"].endswith("copies.cu")
    assert sums == {
        ("host-to-device", "pageable"): 1 + 2 + 4 + 8,
        ("host-to-device", "pinned"): 16 + 1024,
        ("host-to-device", "managed"): 512,
        ("device-to-host", "pinned"): 32 + 2048,
        ("device-to-host", "pageable"): 64,
        ("device-to-device", "unknown"): 128 + 256,
    }
    assert "graphs" in [note["topic"] for note in document["notes"]]


def test_which_pageable_uploads_wait_for_earlier_work(nvcc):
    """What the queue's model and the fake driver assume. The kernel before each upload takes some 20 ms."""
    output = execute(nvcc(TESTS / "workloads/uploads.cu", "-arch=native"), "waits").stdout
    print(output)
    rows = [[float(word) for word in line.split()] for line in output.splitlines()]
    assert [size for size, synchronous, _ in rows if synchronous < 10] == []
    assert [size for size, _, queued in rows if queued > 10] == [(2 << 20) + 1]


@pytest.mark.parametrize(
    ("case", "kind"), [("item_each_step", "sync-stall"), ("slow_loader", "host-bound"), ("small_lstm", "launch-bound")]
)
def test_the_device_confirms_the_idle_time(case, kind, profile):
    """What is inferred from the host's calls alone, against another run's own timer and its kernels' times."""
    output, inferred = profile(*TORCH, case)
    (finding,) = findings(inferred, kind)
    share = finding["saving_seconds"] / own_seconds(output)
    output, measured = profile(*TORCH, case, flags=["--gpu-time"])
    idle_share = 1 - measured["processes"][0]["gpu_time"]["steady_busy_seconds"] / own_seconds(output)
    print(f"{case}: saves {share:.3f} of the loop, idle for {idle_share:.3f}")
    assert share == pytest.approx(idle_share, rel=0.25)


@pytest.mark.parametrize(
    ("case", "size", "expected"),
    [
        ("per_sample", "512K", ["launch-bound", "tiny-transfers"]),
        ("small_lstm", "512K", ["launch-bound"]),
        ("resnet", "640K", []),
        ("thread_per_request", "1M", ["per-thread-setup"]),
    ],
)
def test_a_full_trace_gets_the_same_diagnosis(case, size, expected, profile):
    output, document = profile(*TORCH, case, flags=["--max-size", size])
    print(case, output.strip(), [(finding["id"], finding["saving_seconds"]) for finding in document["findings"][:2]])
    assert document["processes"][0]["folded_calls"] > 0
    assert problems(document) == expected


def test_a_hidden_gpu_is_a_failed_start(profile):
    _, document = profile(sys.executable, "-c", "import cupy; cupy.ones(1)", env={"CUDA_VISIBLE_DEVICES": ""}, status=1)
    (finding,) = findings(document, "no-gpu-work")
    assert "error 100" in finding["evidence"]
