"""Traces recorded on a GPU, in format 1. They must open, whole, in every release, and keep their diagnoses."""

import pytest
from harness import TRACES, problems, report

# The largest finding other than cold-start, and the seconds that the workload's fix saved on that machine.
DIAGNOSES = {
    "attention_lengths": ("shape-churn", 1.418),
    "busy_then_read": None,
    "cache_churn": ("allocation-churn", 0.208),
    "constant_reupload": ("repeated-upload", 1.060),
    "cpu_only": ("no-gpu-work", None),
    "cupy_downloads": ("pageable-transfers", 0.659),
    "cupy_no_pool": ("allocation-churn", 0.185),
    "cupy_source_constant": ("recompile", 0.934),
    "fft_lengths": ("shape-churn", 2.802),
    "first_conv": None,
    "gpu_time": ("sync-stall", 0.765),
    "handle_per_call": ("repeated-setup", 0.284),
    "inference_loop": None,
    "item_each_step": ("sync-stall", 0.765),
    "jax_shapes": ("recompile", 2.746),
    "loader_with_workers": None,
    "loader_without_workers": ("host-bound", 1.750),
    "numba_round_trip": ("round-trip", None),
    "pageable_uploads": ("pageable-transfers", None),
    "ptx_jit": ("ptx-jit", 1.006),
    "query_per_launch": ("slow-query", 0.757),
    "slow_loader": ("host-bound", None),
    "small_lstm_folded": ("launch-bound", None),
    "torch_compile": None,
    "torch_first_conv": None,
    "torch_graph": None,
    "two_streams": None,
}


@pytest.mark.parametrize("name", sorted(path.name for path in TRACES.iterdir() if path.is_dir()))
def test_diagnosis(name):
    document, expected = report(TRACES / name), DIAGNOSES[name]
    assert all(process["complete"] and not process["lost_events"] for process in document["processes"])
    assert problems(document)[:1] == ([expected[0]] if expected else [])
    if expected and expected[1]:
        (finding,) = (finding for finding in document["findings"] if finding["kind"] == expected[0])
        assert finding["saving_seconds"] == pytest.approx(expected[1], rel=0.15)
    assert sum(document["startup"].values()) == pytest.approx(document["startup_detail"]["seconds"])
    assert all(
        sum(row["causes"].values()) == pytest.approx(row["penalty_seconds"]) for row in document["configurations"]
    )


def test_the_backward_pass_points_to_the_users_line():
    rows = [row for row in report(TRACES / "torch_first_conv")["configurations"] if row["api"] == "cudnnBackendExecute"]
    assert [row["description"].split(" x=")[1] for row in rows] == ["512x10x128x128 w=15x10x3x3 pad=1x1"] * 3
    assert {row["site"]["function"] for row in rows} == {"work"}


def test_a_slow_compiler_whose_kernels_load_quickly_gets_a_note():
    (note,) = (note for note in report(TRACES / "torch_compile")["notes"] if note["topic"] == "compiling")
    assert (note["site"]["line"], note["text"].split(" passed")[0]) == (43, "5.99 s")


def test_no_context_is_claimed_where_none_was_made():
    titles = [finding["title"] for finding in report(TRACES / "cpu_only")["findings"]]
    assert "The first CUDA call starts the driver" in titles


def test_native_lines_come_with_the_trace():
    document = report(TRACES / "first_conv")
    (conv,) = (row for row in document["configurations"] if row["api"] == "cudnnConvolutionForward")
    assert (conv["calls"], conv["site"]["function"], conv["site"]["line"]) == (5, "main", 62)
    assert document["warnings"] == []
