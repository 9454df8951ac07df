"""A server is judged by its busy stretches, and those are shown as requests."""

import pytest
from harness import TRACES, coldspot, problems, report
from madeup import MS, SECOND, US
from madeup_samples import IMPORTING, PACKAGES, STANDARD, Sampled
from madeup_trees import Member

SELECT = (STANDARD + "selectors.py", "select")
CONV = "conv fwd f32 x=8x3x32x32 w=64x3x3x3"


def server(**options):
    return Sampled(**options).does(SECOND, 1, IMPORTING).start_cuda().launch(ns=5 * MS).wait()


def serve(process, count, handle=lambda process, number: process, apart_ns=300 * MS, gpu_ns=8 * MS):
    for number in range(1, count + 1):
        process.does(apart_ns, 90, SELECT, state="events").launch()
        handle(process, number).wait(gpu_ns)
    return process


def requests_of(process, trace, *arguments, **options):
    return report(*arguments, process.write(trace, **options))["processes"][0]["requests"]


def thread_per_request(idles, plan_ns=20 * MS):
    process = server()
    for thread in range(200, 225):
        idles(process).thread = thread
        process.build(CONV, plan_ns).execute(CONV, plan=thread).wait(2 * MS).exit_thread()
        process.thread = process.pid
    return process


def test_a_server_is_told_to_warm_up_however_long_it_then_idles(trace):
    document = report(serve(server(), 20).write(trace))
    assert (document["serves"], any(action["only_moves"] for action in document["actions"])) == (True, True)


def test_thresholds_are_shares_of_the_time_that_it_worked(trace):
    document = report(thread_per_request(lambda each: each.does(4 * SECOND, 90, SELECT, state="events")).write(trace))
    assert problems(document) == ["per-thread-setup"]
    assert next(row for row in document["findings"] if row["kind"] != "cold-start")["saving_seconds"] == pytest.approx(
        0.48, rel=0.01
    )
    assert "at work" in coldspot("report", trace).stdout


def test_a_large_cost_is_a_tenth_of_the_work_not_of_the_run(trace):
    process = serve(
        server(), 20, lambda each, _: each.wait().call("cudaIpcOpenMemHandle", "other", 30 * MS).launch(), 2 * SECOND
    )
    assert problems(report(process.write(trace))) == ["unexplained"]


@pytest.mark.parametrize(("listens", "expected"), [(True, []), (False, ["host-bound"])])
def test_a_main_thread_that_sleeps_while_another_listens_is_idle(trace, listens, expected):
    def idles(process):
        process.became("events" if listens else "lock", 80, SELECT, thread=7)
        return process.does(300 * MS, 90, state="asleep")

    assert problems(report(thread_per_request(idles, 2 * US).write(trace))) == expected


@pytest.mark.parametrize(("has_pool", "expected"), [(False, []), (True, ["host-bound"])])
def test_a_queue_that_a_listener_fills_is_not_a_wait_for_a_sleeping_child(trace, has_pool, expected):
    process = server().child(200, "python").became("asleep", 5, pid=200).became("listening", 80, SELECT, thread=7)
    if has_pool:
        process.became("pipe", (STANDARD + "multiprocessing/connection.py", "_recv"), thread=8)
    for _ in range(20):
        process.does(100 * MS, 90, (STANDARD + "queue.py", "get"), state="lock").launch().wait(8 * MS)
    assert problems(report(process.write(trace))) == expected


@pytest.mark.parametrize(
    ("is_own", "in_requests", "has_action"), [(False, False, False), (True, False, True), (False, True, True)]
)
def test_the_warm_up_loop_of_someone_elses_server_is_no_action(trace, is_own, in_requests, has_action):
    line = 10 if is_own else [(PACKAGES + "engine/run.py", "step", 7), (PACKAGES + "engine/__main__.py", "<module>", 3)]

    def loop(process):
        for _ in range(20_000):
            process.host(30 * US).launch(line=line)
        return process

    process = Member(source="/app/train.py" if is_own else PACKAGES + "engine/__main__.py").start_cuda()
    if not in_requests:
        loop(process).wait()
    for _ in range(3):
        process.does(300 * MS, 90, SELECT, state="listening").launch()
        (loop(process) if in_requests else process).wait()
    document = report(process.is_stopped().write(trace))
    assert problems(document) == ["launch-bound"]
    assert any("launch-bound" in name for action in document["actions"] for name in action["findings"]) == has_action


def test_a_client_that_is_busy_now_and_then_is_not_waited_for(trace):
    process = server().child(200, "python")
    for _ in range(40):
        process.became("asleep", 5, pid=200).became("running", 6, pid=200, at=process.now + 280 * MS)
        serve(process, 1, gpu_ns=MS)
    assert problems(report(process.write(trace))) == []


def test_the_first_request_against_the_median_and_the_slowest(trace):
    def handle(process, number):
        if number == 1:
            process.build(CONV, 200 * MS, line=41).execute(CONV, line=41)
        if number == 9:
            process.does(400 * MS, 7, state="collecting").launch()
        return process.wait(90 * MS, line=21).launch() if number == 15 else process

    requests = requests_of(serve(server(), 20, handle), trace)
    figures = [requests[f"{name}_seconds"] for name in ("first", "median", "slowest")]
    assert (requests["count"], figures) == (20, pytest.approx([0.208, 0.008, 0.408], rel=0.06))
    assert [(row["number"], row["part"], row["site"]["line"], row["part_seconds"]) for row in requests["slow"]] == [
        (1, "setup", 41, pytest.approx(0.2, rel=0.02)),
        (9, "gc", 7, pytest.approx(0.4, rel=0.05)),
        (15, "gpu", 21, pytest.approx(0.09, rel=0.02)),
    ]
    text = " ".join(coldspot("report", trace).stdout.split())
    assert "The first took 208 ms" in text
    assert "train.py:41 200 ms more of set-up for a first use (conv fwd)" in text


def test_the_hosts_work_before_and_after_the_calls_counts(trace):
    process = server()
    for _ in range(30):
        process.does(300 * MS, 90, SELECT, state="events").does(100 * MS, 5).launch().wait(MS).does(200 * MS, 6)
    assert requests_of(process.does(SECOND, 90, SELECT, state="events"), trace)["median_seconds"] == pytest.approx(
        0.301, rel=0.08
    )


def test_single_ticks_neither_lengthen_a_request_nor_split_it(trace):
    process = server()
    for _ in range(100):
        process.does(300 * MS, 90, SELECT, state="events").does(4 * MS, 5).launch(line=11)
        process.does(300 * US, 90, state="socket").launch().wait(2 * MS)
    requests = requests_of(process, trace)
    assert (requests["count"], requests["slow"]) == (100, [])


def test_a_download_in_the_start_up_is_not_the_wait_for_the_first_request(trace):
    process = server().does(SECOND, 2, state="socket").launch().wait(SECOND)
    requests = requests_of(serve(process, 10), trace)
    assert (requests["count"], requests["first_seconds"]) == (10, pytest.approx(0.008, rel=0.01))


def test_requests_that_come_quicker_than_ticks_are_still_told_apart(trace):
    requests = requests_of(serve(serve(server(), 5), 3000, apart_ns=2 * MS, gpu_ns=MS), trace)
    assert (requests["count"], requests["median_seconds"]) == (3005, pytest.approx(0.001, rel=0.07))
    assert len(requests["series"]) <= 512


def test_the_one_slow_request_among_thousands_is_kept(trace):
    process = serve(
        server(), 2000, lambda each, number: each.wait(50 * MS).launch() if number == 1234 else each, 20 * MS
    )
    requests = requests_of(process, trace)
    assert [row["number"] for row in requests["slow"]] == [1234]
    assert max(point["seconds"] for point in requests["series"]) == requests["slowest_seconds"]


def test_a_loop_that_does_not_wait_for_the_outside_has_no_requests(trace):
    process = server()
    for _ in range(20):
        process.does(100 * MS, 5).launch().wait()
    assert requests_of(process, trace) is None


def test_the_wait_for_a_first_request_is_not_held_against_the_start_up(trace):
    process = serve(server(), 4, lambda each, number: each.launch(f"new{number}", 50 * MS), 10 * SECOND)
    assert report(process.write(trace))["processes"][0]["startup_seconds"] > 40
    coldspot("check", "--max-startup", "1.5s", trace)
    coldspot("check", "--max-startup", "1.3s", trace, status=1)


def test_a_servers_diff_leaves_out_its_clients_pace(tmp_path):
    for name, apart_ns in ("rare", SECOND), ("frequent", 100 * MS):
        serve(server(), 20, apart_ns=apart_ns).write(tmp_path / name)
    assert "faster" not in coldspot("diff", tmp_path / "rare", tmp_path / "frequent").stdout


def test_a_real_server():
    """Its client sent 15 requests."""
    document = report(TRACES / "idle_server")
    assert (problems(document), document["processes"][0]["requests"]["count"]) == ([], 15)
