"""Transfers, waits and starved GPUs, on made-up traces with exact times."""

import struct

import folding
import pytest
from harness import findings, problems, report
from madeup import DOWN, MS, PAGEABLE, PINNED, UP, US, Process

MB = 1 << 20


def loop(trace, steps, body, finish_ns=5 * US, **options):
    """A warmed-up program that does body in each step, and waits at its end."""
    process = Process(**options).start_cuda().launch(ns=5 * MS).wait()
    for _ in range(steps):
        body(process)
    return report(process.wait(finish_ns, line=99).write(trace))


def saving(document, kind):
    (finding,) = findings(document, kind)
    return finding["saving_seconds"]


@pytest.mark.parametrize(("host_ns", "wait_ns", "expected"), [(2 * MS, 3 * MS, 0.2), (4 * MS, 3500 * US, 0.35)])
def test_a_stall_saves_the_lesser_of_the_wait_and_the_host_work(host_ns, wait_ns, expected, trace):
    document = loop(trace, 101, lambda p: p.host(host_ns).launch().wait(wait_ns))
    assert problems(document) == ["sync-stall"]
    assert saving(document, "sync-stall") == pytest.approx(expected, abs=1e-5)


def test_a_long_wait_on_a_busy_gpu_saves_nothing(trace):
    document = loop(trace, 40, lambda p: p.host(50 * US).launch().copy(DOWN, PAGEABLE, 4, 40 * MS))
    assert problems(document) == []
    (copies,) = document["transfers"]
    assert copies["seconds"] < 0.001 < 1.59 < copies["waiting_seconds"]
    assert [(note["topic"], note["site"] and note["site"]["line"]) for note in document["notes"]] == [
        ("gpu-bound", None),
        ("timing", 30),
    ]


def test_host_bound_takes_only_what_a_stall_does_not_explain(trace):
    document = loop(trace, 100, lambda p: p.host(20 * MS).launch().wait(5 * MS))
    assert problems(document) == ["host-bound", "sync-stall"]
    assert saving(document, "host-bound") + saving(document, "sync-stall") == pytest.approx(2.0)


@pytest.mark.parametrize(("backlog_ns", "expected"), [(30 * US, ["host-bound"]), (300 * MS, [])])
def test_gaps_are_idle_only_if_the_gpu_keeps_up(backlog_ns, expected, trace):
    assert problems(loop(trace, 100, lambda p: p.host(20 * MS).launch(), backlog_ns)) == expected


def test_a_host_that_waits_for_older_work_is_ahead(trace):
    def step(process):
        process.host(MS).launch().call("cudaEventRecord", "event-record", US, amount=2, flags=["event", "stream"])
        process.call("cudaEventSynchronize", "wait", 2500 * US, amount=1, flags=["event"])

    assert problems(loop(trace, 200, step, 6 * MS)) == []


@pytest.mark.parametrize(
    ("event", "launches_since", "is_idle"),
    [(2, 0, True), (1, 0, False), (2, 1, False)],
    ids=["behind the last kernel", "behind an older one", "a kernel has followed"],
)
def test_a_side_stream_that_waited_for_the_last_kernel_leaves_the_gpu_idle(trace, event, launches_since, is_idle):
    """As gloo's does, which brings the gradients down before it exchanges them."""

    def step(process):
        process.launch().call("cudaEventRecord", "event-record", US, amount=2, flags=["event", "stream"])
        process.call("cudaStreamWaitEvent", "event-wait", US, amount=event, flags=["event", "stream"], stream=7)
        process.call("cudaMemsetAsync", "memset", US, flags=["stream"])
        for _ in range(launches_since):
            process.launch()
        process.wait(4 * MS, stream=7).host(15 * MS)

    assert ("host-bound" in problems(loop(trace, 200, step, 6 * MS))) == is_idle


def test_one_long_pause_is_not_host_bound(trace):
    steps = iter(range(100))
    document = loop(trace, 100, lambda p: p.host(900 * MS if next(steps) == 50 else 0).launch().wait(MS))
    assert problems(document) == []


@pytest.mark.parametrize(("backlog_ns", "expected"), [(8 * US, ["launch-bound"]), (20 * MS, [])])
def test_launch_bound_needs_a_gpu_that_keeps_up(backlog_ns, expected, trace):
    assert problems(loop(trace, 20_000, lambda p: p.host(16 * US).launch(), backlog_ns)) == expected


@pytest.mark.parametrize(("kernel_ns", "expected"), [(2 * US, ["launch-bound"]), (18 * US, [])])
def test_the_devices_own_times_overrule_the_hosts_guess(kernel_ns, expected, trace):
    document = loop(trace, 5000, lambda p: p.host(16 * US).launch().kernel_ran("kernel", p.now, kernel_ns))
    assert problems(document) == expected


def test_tiny_transfers_say_that_they_overlap_and_are_not_told_to_pin(trace):
    document = loop(trace, 3000, lambda p: p.host(20 * US).copy(UP, PAGEABLE, 4, 8 * US).wait().launch())
    assert problems(document) == ["launch-bound", "tiny-transfers"]
    large, small = (finding for finding in document["findings"] if finding["kind"] != "cold-start")
    assert (large["overlaps"], small["overlaps"]) == ([small["id"]], [large["id"]])
    assert small["saving_seconds"] == pytest.approx(3000 * 13e-6, rel=0.01)
    assert "Pinning the memory will not help" in small["fix"]


def test_a_loop_that_is_mostly_tiny_downloads_is_not_told_to_launch_less(trace):
    def step(process):
        for _ in range(4):
            process.host(4 * US).copy(DOWN, PINNED, 8, 3 * US).wait()
        process.host(6 * US).launch()

    document = loop(trace, 3000, step)
    assert problems(document) == ["tiny-transfers"]
    assert saving(document, "tiny-transfers") == pytest.approx(3000 * (4 * 8e-6 + 3 * 4e-6), rel=0.02)


@pytest.mark.parametrize(("ns", "is_launch_bound"), [(25 * US, True), (45 * US, False)])
@pytest.mark.parametrize(
    ("kind", "between"),
    [
        ("slow-query", lambda p, ns: p.call("cudaMemGetInfo", "query", ns, line=8)),
        (
            "allocation-churn",
            lambda p, ns: p.call("cudaMalloc", "alloc", ns // 2, amount=MB, line=3).call("cudaFree", "free", ns // 2),
        ),
    ],
)
def test_kernels_that_may_fill_a_larger_cost_are_not_called_small(kind, between, ns, is_launch_bound, trace):
    def step(process):
        for _ in range(4):
            process.host(5 * US).launch()
        between(process, ns)

    assert problems(loop(trace, 3000, step)) == ["launch-bound"] * is_launch_bound + [kind]


def test_pageable_copies_are_judged_by_their_own_time(trace):
    document = loop(trace, 50, lambda p: p.launch().copy(DOWN, PAGEABLE, 64 * MB, 26 * MS, flags=["unhindered"]))
    assert problems(document) == ["pageable-transfers"]
    assert saving(document, "pageable-transfers") == pytest.approx(50 * (0.026 - 64 * MB / 45e9), rel=0.01)


@pytest.mark.parametrize(
    ("speed", "width", "pinned_rate"),
    [
        ("8.0 GT/s PCIe", 16, 12.3e9),
        ("16.0 GT/s PCIe", 8, 12.3e9),
        ("32.0 GT/s PCIe", 16, 45e9),
        ("Unknown", 0, None),
        ("2.5 GT/s PCIe", 1, None),  # the copies themselves outran it
    ],
)
def test_pinned_memory_is_no_faster_than_the_link(speed, width, pinned_rate, trace):
    facts = {"link-speed": speed, "link-width": width}
    document = loop(
        trace, 50, lambda p: p.launch().copy(DOWN, PAGEABLE, 64 * MB, 8 * MS, flags=["unhindered"]), facts=facts
    )
    (finding,) = findings(document, "pageable-transfers")
    assert finding["saving_seconds"] == pytest.approx(50 * (0.008 - 64 * MB / (pinned_rate or 45e9)), rel=0.02)
    assert ("is between 120 ms, on PCIe 3, and 325 ms" in finding["evidence"]) == (pinned_rate is None)


@pytest.mark.parametrize("fold", [None, folding.after(0)])
@pytest.mark.parametrize(
    ("size", "flags", "waited"),
    [(4, [], True), (MB // 2, [], True), (2 * MB, ["stream"], False), (2 * MB + 1, ["stream"], True)],
)
def test_which_pageable_uploads_wait_for_earlier_work(size, flags, waited, fold, trace):
    """As tests/gpu finds on a real driver."""
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(200):
        detail = UP | PAGEABLE << 4 | size.bit_length() << 8
        process.launch().call("cudaMemcpy", "copy", 5 * MS, amount=size, detail=detail, line=30, flags=flags)
    document = report(process.wait().write(trace, fold=fold))
    (copies,) = document["transfers"]
    assert copies["waiting_seconds"] == pytest.approx(0.975 * waited, abs=0.025)
    assert not waited or not problems(document)


@pytest.mark.parametrize("fold", [None, folding.after(0)])
def test_after_such_an_upload_the_gpu_is_idle(fold, trace):
    process, size = Process().start_cuda().launch(ns=5 * MS).wait(), MB // 2
    for _ in range(100):
        process.launch().call(
            "cudaMemcpy", "copy", 2 * MS, amount=size, detail=UP | PAGEABLE << 4 | size.bit_length() << 8
        )
        process.host(20 * MS)
    document = report(process.launch().wait().write(trace, fold=fold))
    assert saving(document, "host-bound") == pytest.approx(2.0, rel=0.02)


@pytest.mark.parametrize("fold", [None, folding.after(0)])
@pytest.mark.parametrize(
    ("last_wait_ns", "expected"), [(300 * US, ["launch-bound"]), (8 * MS, []), (100 * MS, ["launch-bound"])]
)
def test_one_slow_call_does_not_make_the_gpu_busy_for_a_whole_loop(last_wait_ns, expected, fold, trace):
    """8 ms is what a full queue would hold. 100 ms can only be the last kernel's."""
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(40_000):
        process.launch().host(2 * US)
    document = report(process.host(1400 * US).wait(last_wait_ns).write(trace, fold=fold))
    assert problems(document) == expected


def test_a_copy_of_unknown_speed_is_not_said_to_be_waiting(trace):
    assert loop(trace, 50, lambda p: p.launch().copy(DOWN, PAGEABLE, 64 * MB, 26 * MS))["notes"] == []


def test_loading_weights_is_no_finding(trace):
    assert problems(loop(trace, 200, lambda p: p.copy(UP, PAGEABLE, 64 * MB, 10 * MS).wait())) == []


@pytest.mark.parametrize("memory", [PAGEABLE, PINNED])
def test_a_few_models_in_turn_are_each_uploaded_once(trace, memory):
    def load_and_use(process):
        for _ in range(60):
            process.copy(UP, memory, 64 * MB, 8 * MS).wait()
        for _ in range(20):
            process.launch().wait(MS)

    document = loop(trace, 3, load_and_use)
    assert (problems(document), document["findings"][0]["id"]) == ([], "cold-start/upload@train.py:30")


def test_a_later_loops_copies_do_not_make_the_weights_a_loop(trace):
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(60):
        process.copy(UP, PAGEABLE, 64 * MB, 8 * MS).wait()
    for _ in range(20):
        process.launch().copy(DOWN, PAGEABLE, 4, 5 * MS, line=31)
    assert problems(report(process.write(trace))) == []


def test_an_earlier_loops_copies_do_not_make_the_weights_a_loop(trace):
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(20):
        process.launch().copy(DOWN, PAGEABLE, 4, 5 * MS, line=31)
    for _ in range(60):
        process.host(US).copy(UP, PAGEABLE, 64 * MB, 8 * MS).wait()
    document = report(process.write(trace))
    assert (problems(document), paid_once(document, "upload")) == ([], pytest.approx(0.48, rel=0.02))


def test_the_same_bytes_repeat_though_no_kernel_runs_between_them(trace):
    document = loop(trace, 100, lambda p: p.copy(UP, PAGEABLE, 64 * MB, 8 * MS, flags=["repeated"]))
    assert problems(document) == ["repeated-upload"]


@pytest.mark.parametrize("gpu_churns", [False, True])
def test_giving_back_pinned_memory_is_no_churn_of_the_gpus(gpu_churns, trace):
    def step(process):
        process.call("cudaMalloc", "alloc", MS, amount=MB, line=3).launch().wait()
        process.call("cudaFreeHost", "free", MS, detail=PINNED << 4, line=5)
        if gpu_churns:
            process.call("cudaFree", "free", 10 * US, line=4)

    churn = findings(loop(trace, 200, step), "allocation-churn")
    assert sum(row["cost_seconds"] for row in churn) == pytest.approx(0.2 * gpu_churns, abs=0.01)


def test_a_round_trip_with_no_kernel_between_costs_both_ways(trace):
    def step(process):
        process.copy(DOWN, PAGEABLE, 64 * MB, 8 * MS).copy(UP, PAGEABLE, 64 * MB, 8 * MS, line=31, flags=["returned"])

    assert saving(loop(trace, 100, step), "round-trip") == pytest.approx(1.6, rel=0.02)


def test_tiny_copies_behind_kernels_share_only_their_gaps_with_the_launches(trace):
    def step(process):
        for _ in range(10):
            process.host(8 * US).launch().kernel_ran("kernel", process.now, US)
        for _ in range(2):
            process.host(5 * US).kernel_ran("side", process.now, 11 * US)
            process.copy(UP, PINNED, 4, 20 * US)

    document = loop(trace, 3000, step)
    assert findings(document, "tiny-transfers")[0]["overlaps"] == [findings(document, "launch-bound")[0]["id"]]


def test_the_second_upload_of_each_step_is_not_paid_once(trace):
    def step(process):
        process.copy(UP, PINNED, 64 * MB, 10 * US).wait(2 * MS).copy(UP, PAGEABLE, MB, MS, line=31)
        process.launch().wait(40 * MS)

    assert not [row["id"] for row in loop(trace, 100, step)["findings"] if "upload" in row["id"]]


def test_the_same_size_from_one_line_suggests_hashing(trace):
    document = loop(trace, 100, lambda p: p.copy(UP, PINNED, 64 * MB, 10 * US).wait(1300 * US).launch())
    assert problems(document) == []
    assert [note["topic"] for note in document["notes"]] == ["hash-transfers"]


def test_hashing_is_left_out_of_every_figure(tmp_path):
    def upload(hashing_ns):
        def step(process):
            process.call("hashing", "overhead", hashing_ns, library="coldspot")
            process.copy(UP, PINNED, 64 * MB, 10 * US, flags=["repeated"]).wait(1300 * US).launch()

        document = loop(tmp_path / str(hashing_ns), 100, step)
        assert problems(document) == ["repeated-upload"]
        return document["wall_seconds"], document["processes"][0]["steady_seconds"], saving(document, "repeated-upload")

    assert upload(15 * MS) == pytest.approx(upload(1))


def test_a_round_trip_costs_both_ways(trace):
    def step(process):
        process.copy(DOWN, PINNED, 16 * MB, 10 * US).wait(390 * US)
        process.copy(UP, PINNED, 16 * MB, 10 * US, flags=["returned"]).wait(390 * US).launch()

    document = loop(trace, 100, step)
    assert problems(document) == ["round-trip"]
    assert saving(document, "round-trip") == pytest.approx(0.08)


@pytest.mark.parametrize(("frees", "expected"), [(True, ["allocation-churn"]), (False, [])])
def test_a_growing_pool_is_no_churn(frees, expected, trace):
    def step(process):
        process.call("cudaMalloc", "alloc", 200 * US, amount=MB, line=3).launch()
        if frees:
            process.call("cudaFree", "free", 250 * US, line=4)

    assert problems(loop(trace, 200, step)) == expected


def paid_once(document, topic):
    return sum(row["cost_seconds"] for row in document["findings"] if row["id"].startswith(f"cold-start/{topic}"))


def test_churn_too_small_to_tell_is_no_cold_start(trace):
    def step(process):
        process.call("cudaMalloc", "alloc", 400 * US, amount=MB, line=3).launch().wait(20 * MS)
        process.call("cudaFree", "free", 50 * US, line=4)

    document = loop(trace, 200, step)
    assert (problems(document), paid_once(document, "allocation")) == ([], 0)


def test_a_pool_that_frees_one_block_in_four_churns_with_half_and_grows_with_half(trace):
    def step(process):
        for _ in range(4):
            process.call("cudaMalloc", "alloc", MS, amount=MB, line=3).launch().wait()
        process.call("cudaFree", "free", 10 * US, line=4)

    document = loop(trace, 200, step)
    assert [saving(document, "allocation-churn"), paid_once(document, "allocation")] == pytest.approx([0.4, 0.4], 0.03)


@pytest.mark.parametrize(("times", "expected"), [(2, []), (4, ["pageable-transfers"])])
def test_a_model_that_comes_down_after_each_epoch_is_a_loop(times, expected, trace):
    def epoch(process):
        for _ in range(30):
            process.launch().wait(MS)
        for _ in range(60):
            process.copy(DOWN, PAGEABLE, 4 * MB, MS)

    assert problems(loop(trace, times, epoch)) == expected


def test_a_few_very_slow_calls_of_a_query_do_not_hide_its_others(trace):
    def step(process):
        for number in range(500):
            process.call("cuMemGetInfo", "query", 12 * US if number else 2 * MS, line=8).launch(ns=4 * US)

    document = loop(trace, 40, step)
    assert (problems(document), saving(document, "slow-query")) == (["slow-query"], pytest.approx(0.32, rel=0.03))


def test_a_line_that_copies_on_a_new_stream_in_each_step_is_one_loop(trace):
    streams = iter(range(1, 201))
    document = loop(trace, 200, lambda p: p.copy(UP, PAGEABLE, 64 * MB, 10 * MS, stream=next(streams)).launch().wait())
    assert (problems(document), paid_once(document, "upload")) == (["pageable-transfers"], 0)


def test_rows_that_go_up_again_in_each_epoch_cost_their_loop_too(trace):
    document = loop(trace, 20_000, lambda p: p.host(25 * US).copy(UP, PAGEABLE, 128, 10 * US, flags=["repeated"]))
    assert (problems(document), saving(document, "tiny-transfers")) == (
        ["tiny-transfers"],
        pytest.approx(0.7, rel=0.02),
    )


def test_weights_go_up_once_though_their_line_later_uploads_the_batches(trace):
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(60):
        process.host(US).copy(UP, PAGEABLE, 64 * MB, 8 * MS).wait()
    for _ in range(200):
        process.copy(UP, PAGEABLE, 100_000, 30 * US).launch().wait(5 * MS)
    document = report(process.write(trace))
    assert (problems(document), paid_once(document, "upload")) == ([], pytest.approx(0.48, rel=0.02))


def test_tiny_copies_in_another_loop_than_the_launches_have_their_own_action(trace):
    process = Process().start_cuda().launch(ns=5 * MS).wait()
    for _ in range(40_000):
        process.host(10 * US).launch()
    process.wait()
    for number in range(8000):
        process.copy(UP, PAGEABLE, 64, 20 * US, line=50)
        if number % 20 == 0:
            process.launch("big", line=51).host(300 * US)
    document = report(process.write(trace))
    assert [row["overlaps"] for row in document["findings"] if row["kind"] != "cold-start"] == [[], []]
    assert ["tiny-transfers@train.py:50"] in [action["findings"] for action in document["actions"]]


@pytest.mark.parametrize(("query_ns", "expected"), [(400 * US, ["slow-query"]), (1 * US, [])])
def test_a_cheap_query_made_often_is_no_finding(query_ns, expected, trace):
    def step(process):
        for _ in range(50):
            process.call("cudaDeviceGetAttribute", "query", query_ns, line=8)
        process.launch().wait(800 * US)

    assert problems(loop(trace, 300, step)) == expected


@pytest.mark.parametrize(
    ("program", "topic"),
    [
        (lambda p: p, "untouched"),
        (lambda p: p.call("cudaGetDeviceCount", "query", MS, status=35), "failed"),
        (lambda p: p.start_cuda(), "idle"),
    ],
)
def test_no_gpu_work_says_why(program, topic, trace):
    (finding,) = findings(report(program(Process()).write(trace)), "no-gpu-work")
    assert finding["id"] == f"no-gpu-work/{topic}"


def test_a_run_that_ran_nothing_has_no_action_and_one_reason(trace):
    Process(pid=1).write(trace)
    document = report(Process(pid=2).start_cuda().write(trace))
    assert [row["id"] for row in findings(document, "no-gpu-work")] == ["no-gpu-work/idle"]
    assert (document["actions"], len(findings(document, "cold-start"))) == ([], 1)


@pytest.mark.parametrize("pid", [1, 3])
def test_a_failure_to_start_cuda_is_the_reason_whichever_process_has_it(pid, trace):
    Process(pid=2).start_cuda().write(trace)
    document = report(Process(pid=pid).call("cudaGetDeviceCount", "query", MS, status=3).write(trace))
    assert [row["id"] for row in findings(document, "no-gpu-work")] == ["no-gpu-work/failed"]
    assert document["findings"][0]["processes"] == [pid]


def test_a_probe_that_fails_beside_a_process_that_works_is_no_finding(trace):
    Process(pid=2).call("cuInit", "init", MS, status=100).write(trace)
    assert problems(loop(trace, 10, lambda p: p.launch().wait(MS))) == []


def test_a_quiet_stretch_does_not_show_that_nothing_ran(trace):
    Process().start_cuda().host(1000 * MS).write(trace)
    assert problems(report(trace)) == ["no-gpu-work"]
    assert problems(report("--from", "500ms", trace)) == []


def test_convolutions_without_cudnn_are_noted(trace):
    document = loop(trace, 3, lambda p: p.launch("im2col_kernel").call("cublasSgemm", "work", US, "gemm f32 m=1"))
    assert [note["topic"] for note in document["notes"]] == ["no-cudnn"]


@pytest.mark.parametrize(("gap", "weight", "kinds"), [(80 * US, 40, ["launch-bound"]), (3200 * US, 1, [])])
def test_a_gap_that_light_scaled_up_does_not_make_the_only_wait_late(gap, weight, kinds, trace):
    """A wait that really is late shows too little of the GPU for a finding."""
    process = Process().start_cuda()
    for _ in range(30_000):
        process.host(6 * US).launch()

    def fold(*arguments):
        singles, summaries = folding.after(process.start + 300 * MS)(*arguments)
        scaled = bytearray(summaries)
        struct.pack_into("<Q", scaled, len(scaled) - 224 + 64, gap * weight)
        return singles, bytes(scaled)

    assert problems(report(process.host(gap).wait().write(trace, fold=fold))) == kinds
