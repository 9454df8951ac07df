"""Made-up samples beside made-up traces: what the host did, and the findings that follow."""

import json
import random
import re
import sqlite3
from collections import Counter

import folding
import pytest
from harness import coldspot, findings, problems, report
from madeup import LOAD, MS, PINNED, SECOND, UP, US, Process, tagged
from madeup_samples import DYNAMO, IMPORTING, INDUCTOR, LOADER, PACKAGES, STANDARD, Sampled

WAITING = (STANDARD + "threading.py", "wait")
CONNECTION = (STANDARD + "multiprocessing/connection.py", "_recv")
DATALOADER = LOADER[0]
SAVES = (PACKAGES + "torch/serialization.py", "save")


def warm(**options):
    return Sampled(framework="torch", **options).start_cuda().launch().wait()


def loop(process, steps, body):
    for step in range(steps):
        body(process, step)
        process.launch().wait()
    return process


def activities(document):
    seconds = Counter()
    for row in document["processes"][0]["accounts"]:
        seconds[row["activity"]] += row["seconds"]
    return seconds


def on_host(document, kind):
    """The saving of each finding with an activity, by that and by its line."""
    return {
        (row["activity"], row["site"]["line"]): row["saving_seconds"]
        for row in findings(document, kind)
        if row["activity"]
    }


def near(expected):
    return pytest.approx(expected, rel=0.1)


def only(document, kind):
    (finding,) = (row for row in findings(document, kind) if row["activity"])
    return finding


@pytest.mark.parametrize("seed", range(10))
def test_samples_divide_the_hosts_time_and_add_none(trace, seed):
    chance, process = random.Random(seed), warm()
    states = ["running", "asleep", "socket", "collecting", "torn", "disk", "lock"]
    for _ in range(150):
        frames = chance.choice([(), (IMPORTING,), (DYNAMO,), (LOADER, 7)])
        process.does(int(10 ** chance.uniform(4, 8)), chance.randrange(1, 5), *frames, state=chance.choice(states))
        if chance.random() < 0.7:
            process.launch().wait(chance.choice([5 * US, 3 * MS]))

    def by_account(document):
        seconds = Counter()
        for row in document["processes"][0]["accounts"]:
            for field in "seconds", "gpu_busy_seconds", "gpu_unknown_seconds":
                seconds[row["account"], row["phase"], field] += row[field]
        return seconds

    sampled = report(process.write(trace))
    next(trace.glob("*.samples")).unlink()
    assert len(activities(sampled)) > 5
    assert by_account(sampled) == pytest.approx(by_account(report(trace)), abs=1e-8)


def test_gaps_far_shorter_than_a_tick_are_divided_and_ticks_in_calls_count_for_nothing(trace):
    process = warm()
    for _ in range(10_000):
        process.does(1500 * US, 5).does(500 * US, 6, LOADER).launch().call("cudaMemGetInfo", "query", 3 * MS).wait()
    seconds = activities(report(process.write(trace)))
    assert (seconds["compute"], seconds["data-loader"]) == near((15, 5))


def test_plain_launches_are_divided_as_any_other_call(tmp_path):
    """Anything nested, however short, keeps a launch from the quick way."""

    def divided(nested):
        process = warm()
        for number in range(30_000):
            process.does(60 * US, 5, LOADER).launch(ns=40 * US, nested=nested)
            if number % 100 == 99:
                process.does(2 * MS, 6, IMPORTING).wait()
        return activities(report(process.write(tmp_path / str(len(nested)))))

    seconds = divided([])
    assert (seconds["data-loader"], seconds["import"], seconds["compute"]) == near((1.8, 0.6, 0))
    assert seconds == divided([("cuCtxGetCurrent", "other", 0)])


def test_small_entries_that_no_tick_hit_are_divided_like_the_others(trace):
    process = warm()
    for line in range(100, 600):
        process.does(MS, 5, IMPORTING).launch(line=line).wait()
    assert activities(report(process.write(trace)))["import"] == near(0.5)


@pytest.mark.parametrize(
    ("frames", "state", "activity"),
    [
        ((IMPORTING, (STANDARD + "json/__init__.py", "load")), "disk", "import"),
        ((DYNAMO, IMPORTING), "running", "compile"),
        ((LOADER, (PACKAGES + "torch/serialization.py", "load")), "running", "data-loader"),
        ((LOADER,), "collecting", "gc"),
        ((IMPORTING,), "collecting", "import"),
        ((DYNAMO,), "collecting", "compile"),
        (((PACKAGES + "torch/nn/init.py", "normal_"), IMPORTING), "running", "import"),
        (((PACKAGES + "ujson/json/x.py", "f"),), "running", "compute"),
        ((), "disk", "file"),
        ((), "kernel", "compute"),
        ((), "terminal", "idle"),
        (((STANDARD + "subprocess.py", "_wait"),), "asleep", "child"),
        (((STANDARD + "subprocess.py", "communicate"), (STANDARD + "selectors.py", "select")), "events", "child"),
        (((STANDARD + "selectors.py", "select"),), "blocked", "idle"),
        ((), "blocked", "unsampled"),
        ((IMPORTING,), "torn", "unsampled"),
    ],
)
def test_which_activity_wins(trace, frames, state, activity):
    process = warm().does(SECOND, 5, *frames, state=state).launch().wait()
    assert activities(report(process.write(trace)))[activity] == near(1)


def test_torn_samples_are_counted(trace):
    document = report(warm().does(SECOND, state="torn").launch().wait().write(trace))
    assert document["processes"][0]["torn_samples"] == near(100)


def test_each_line_and_activity_has_its_own_finding_where_the_thread_stood(trace):
    process = Sampled().does(2 * SECOND, 1, IMPORTING).does(SECOND, 2, IMPORTING).does(SECOND, 2).start_cuda(line=3)
    loop(
        process.launch().wait(),
        100,
        lambda each, _: each.does(30 * MS, 7).does(20 * MS, 8).does(20 * MS, 8, state="collecting"),
    )
    document = report(process.write(trace))
    assert on_host(document, "cold-start") == near({("import", 1): 2, ("import", 2): 1, ("compute", 2): 1})
    assert on_host(document, "host-bound") == near({("compute", 7): 3, ("compute", 8): 2, ("gc", 8): 2})


def test_many_short_lines_are_one_finding(trace):
    process = Sampled()
    for line in range(1, 41):
        process.does(30 * MS, line, IMPORTING)
    finding = only(report(process.start_cuda().launch().wait().write(trace)), "cold-start")
    assert finding["cost_seconds"] == near(1.2)


def test_a_loaders_lesser_lines_go_with_its_largest_and_plain_codes_do_not(trace):
    def body(process, _):
        process.does(50 * MS, 5, LOADER, 7).does(4 * MS, 5, LOADER, 8).does(4 * MS, 5, LOADER, 9).does(4 * MS, 6)

    assert on_host(report(loop(warm(), 40, body).write(trace)), "host-bound") == pytest.approx(
        {("data-loader", 7): 2.32}, rel=0.04
    )


def test_plain_codes_lesser_lines_are_no_part_of_its_largest(trace):
    process = loop(warm(), 200, lambda each, _: each.does(50 * MS, 5).does(4 * MS, 6))
    assert on_host(report(process.write(trace)), "host-bound") == pytest.approx({("compute", 5): 10}, rel=0.03)


def test_small_pauses_of_many_kinds_that_are_large_together_are_not_passed_over(trace):
    process = warm()
    for _ in range(400):
        process.does(4 * MS, 5, LOADER).does(3 * MS, 6).does(3 * MS, 7, state="collecting")
        process.does(3 * MS, 8, state="disk").does(3 * MS, 9, state="asleep").launch().wait()
    document = report(process.launch().wait(14 * SECOND, line=21).write(trace))
    assert on_host(document, "host-bound") == near({("data-loader", 5): 1.6})


@pytest.mark.parametrize(("frames", "expected"), [((IMPORTING,), {("import", 5): 1}), ((), {})])
def test_with_the_gpus_state_unknown_only_what_cannot_be_a_wait_is_a_cold_start(trace, frames, expected):
    process = warm().launch("long").call("cudaLaunchHostFunc", "other", US).does(SECOND, 5, *frames)
    assert on_host(report(process.wait().launch().write(trace)), "cold-start") == near(expected)


def test_pauses_before_ever_other_calls_repeat_if_their_own_line_does(trace):
    process = warm()
    for line in range(100, 110):
        process.does(200 * MS, 5, state="collecting").launch(line=line).wait()
    assert on_host(report(process.write(trace)), "host-bound") == near({("gc", 5): 2})


def test_different_things_before_one_call_do_not_repeat(trace):
    document = report(loop(warm(), 4, lambda each, step: each.does(SECOND, 5 + step)).write(trace))
    assert (problems(document), len(on_host(document, "cold-start"))) == ([], 4)


def test_a_stray_tick_does_not_make_a_one_off_repeat(trace):
    process = warm().does(SECOND, 5).launch().wait()
    for line in 6, 7, 8:
        process.does(20 * MS, 5).does(SECOND, line, state="asleep").launch().wait()
    document = report(process.write(trace))
    assert (problems(document), on_host(document, "cold-start")["compute", 5]) == ([], near(1))


@pytest.mark.parametrize(
    ("frames", "state"), [((), "socket"), (((PACKAGES + "torch/distributed/distributed_c10d.py", "barrier"),), "lock")]
)
def test_waiting_for_the_outside_or_a_rank_is_no_finding(trace, frames, state):
    process = warm()
    for _ in range(20):
        process.does(200 * MS, 5, *frames, state=state).launch().wait(20 * MS)
    document = report(process.write(trace))
    assert (problems(document), on_host(document, "cold-start")) == ([], {})


@pytest.mark.parametrize(
    ("state", "other", "activity"),
    [
        ("lock", {"state": "running", "thread": 7}, "child"),
        ("lock", {"state": "asleep", "thread": 7}, "child"),
        ("lock", {"state": "socket", "thread": 7}, "idle"),
        ("lock", {"state": "connections", "thread": 7}, "idle"),
        ("lock", {"state": "collecting", "thread": 7}, "gc"),
        ("lock", {"state": "running", "thread": 7, "frames": ()}, "child"),
        ("lock", {"state": "running", "thread": 7, "frames": (8, INDUCTOR)}, "compile"),
        ("lock", {"state": "running", "thread": 7, "frames": (8, LOADER)}, "data-loader"),
        ("socket", {"state": "running", "thread": 7}, "idle"),
        ("pipe", {"state": "running", "pid": 200}, "child"),
        ("pipe", {"state": "running", "pid": 201, "frames": ()}, "compile"),
        ("pipe", {"state": "pipe", "pid": 200}, "idle"),
        ("terminal", {"state": "running", "pid": 200}, "idle"),
    ],
)
def test_a_wait_is_named_by_what_the_others_do(trace, state, other, activity):
    process = warm().child(200, "python").child(201, "ptxas")
    process.became(other["state"], *other.get("frames", [8]), thread=other.get("thread"), pid=other.get("pid"))
    process.does(SECOND, 5, WAITING, state=state).launch().wait()
    assert activities(report(process.write(trace)))[activity] == near(1)


@pytest.mark.parametrize("ns", [40 * MS, 400 * MS])
def test_a_wait_on_a_librarys_lock_is_for_its_threads(trace, ns):
    process = loop(warm(), 25, lambda each, _: each.does(ns, 5, state="lock").does(20 * MS, 6))
    assert activities(report(process.write(trace)))["child"] == near(25 * ns / SECOND)


@pytest.mark.parametrize(
    ("acceptor", "state", "activity"),
    [(CONNECTION, "socket", "idle"), (CONNECTION, "pipe", "child"), (8, "socket", "child"), (None, "socket", "child")],
)
def test_a_listeners_client_is_the_outside_though_the_program_started_it(trace, acceptor, state, activity):
    process = warm().child(200, "python").became("asleep", 8, pid=200)
    if acceptor:
        process.does(30 * MS, 4, acceptor, (STANDARD + "socket.py", "accept"), state="listening")
    loop(process, 20, lambda each, _: each.does(100 * MS, 5, CONNECTION, state=state))
    document = report(process.write(trace))
    assert activities(document)[activity] == near(2)
    told = [note["site"]["line"] for note in document["notes"] if note["topic"] == "own-client"]
    assert told == [5] * (activity == "idle")


@pytest.mark.parametrize(("child", "frames"), [("pipe", [CONNECTION]), ("asleep", [])])
def test_any_other_server_with_a_child_is_simply_idle(trace, child, frames):
    process = warm().child(200, "python").became(child, 8, pid=200)
    process.does(30 * MS, 4, *frames, (STANDARD + "socket.py", "accept"), state="listening")
    document = report(loop(process, 20, lambda each, _: each.does(100 * MS, 5, *frames, state="socket")).write(trace))
    assert activities(document)["idle"] == near(2)
    assert "own-client" not in [note["topic"] for note in document["notes"]]


def test_a_heartbeat_does_not_make_an_idle_server_busy(trace):
    process = warm().became("asleep", 8, thread=7).became("socket", 9, thread=8)
    assert activities(report(process.does(SECOND, 5, WAITING, state="lock").launch().wait().write(trace)))[
        "idle"
    ] == near(1)


def test_a_frameworks_own_wait_for_the_gpu_is_not_idleness(trace):
    process = warm()
    for _ in range(50):
        process.launch("long").call("cudaLaunchHostFunc", "other", US).does(20 * MS, 5, state="lock")
    document = report(process.wait().launch().write(trace))
    assert (activities(document)["child"], problems(document)) == (near(1), [])


@pytest.mark.parametrize(("waiting", "expected"), [(0, {("compute", 6): 1}), (10 * MS, {})])
def test_a_host_that_is_called_back_but_never_waits_sets_the_pace(trace, waiting, expected):
    process = warm()
    for _ in range(50):
        process.launch("long").call("cudaLaunchHostFunc", "other", US).does(waiting, 5, state="lock").does(20 * MS, 6)
    document = report(process.wait().launch().write(trace))
    assert on_host(document, "host-bound") == near(expected)
    assert all("That is the most" in finding["evidence"] for finding in findings(document, "host-bound"))


@pytest.mark.parametrize(("line", "expected"), [(0, ["repeated-upload"]), (30, ["host-bound"])])
def test_a_frameworks_staging_goes_with_a_repeated_upload(trace, line, expected):
    process = warm()
    for _ in range(100):
        process.does(10 * MS, 5).copy(UP, PINNED, 1 << 26, 30 * US, line=line, flags=["repeated"]).launch().wait()
    document = report(process.write(trace))
    assert problems(document) == expected
    assert [(row["site"]["line"], row["saving_seconds"]) for row in findings(document, expected[0])] == [(5, near(1))]


def test_without_a_framework_the_time_before_a_repeated_upload_is_the_programs(trace):
    process = Sampled(framework=None).start_cuda().launch().wait()
    for _ in range(100):
        process.does(10 * MS, 5).copy(UP, PINNED, 1 << 26, 30 * US, line=0, flags=["repeated"]).launch().wait()
    assert problems(report(process.write(trace))) == ["host-bound"]


def test_a_thread_with_none_of_the_users_code_works_for_the_main_one(trace):
    process = warm()
    for _ in range(20):
        process.became("lock", thread=7).does(100 * MS, 5, LOADER)
        process.thread = 7
        process.launch(line=0).wait(line=0)
        process.thread = process.pid
    assert on_host(report(process.write(trace)), "host-bound") == near({("data-loader", 5): 2})


def test_the_main_thread_is_not_idle_while_such_a_thread_works(trace):
    process = warm()
    for _ in range(10):
        process.became("running", thread=7).does(200 * MS, 5, WAITING, state="lock")
        process.thread = 7
        process.launch(line=0).wait(line=0)
        process.thread = process.pid
    assert on_host(report(process.write(trace)), "host-bound") == near({("compute", 5): 2})


@pytest.mark.parametrize(("count", "activity"), [(1 << 30, "file"), (1 << 16, "compute")])
def test_time_in_the_kernel_is_a_files_if_the_calls_bytes_explain_it(trace, count, activity):
    process = warm()
    for _ in range(5):
        process.does(400 * MS, 5, state="kernel").does(16 * MS, 5)
    process.does(400 * MS, 5, state="kernel").has_moved(count).does(50 * MS, 5, state="socket")
    assert activities(report(process.launch().wait().write(trace)))[activity] == near(2.4)


def compile_shapes(shapes, steps, line=lambda shape: 5):
    process = warm()
    for shape in range(shapes):
        process.does(300 * MS, line(shape), DYNAMO, 6).does(700 * MS, line(shape), DYNAMO, INDUCTOR)
        loop(process, steps, lambda each, _: each.does(100 * US, 9))
    return process


def test_compiling_that_comes_back_needs_no_load_to_show(trace):
    document = report(compile_shapes(4, 30).write(trace))
    assert (on_host(document, "recompile"), on_host(document, "cold-start")) == (
        near({("compile", 5): 3}),
        near({("compile", 5): 1}),
    )
    assert problems(document) == ["recompile"]
    first = only(document, "cold-start")
    assert [float(ms) for ms in re.findall(r"(\d+) ms is", first["evidence"])] == near([700, 300])


def test_compiling_once_more_or_on_other_lines_or_only_at_the_start_is_a_cold_start(trace):
    early = loop(compile_shapes(4, 5), 1000, lambda each, _: each)
    for number, process in enumerate([compile_shapes(2, 30), compile_shapes(4, 30, lambda shape: 50 + shape), early]):
        assert "recompile" not in problems(report(process.write(trace / str(number))))


@pytest.mark.parametrize(("kernels", "expected"), [(5, []), (14, ["recompile"])])
def test_one_line_may_use_several_kernels_for_the_first_time(trace, kernels, expected):
    process = warm()
    for number in range(kernels):
        process.does(200 * MS, 5, DYNAMO).launch(f"kernel{number}").wait()
    assert problems(report(process.write(trace))) == expected


@pytest.mark.parametrize(("shapes", "expected"), [(1, {}), (3, {("compile", 5): 3.2})])
def test_tuning_each_kernel_at_its_first_run_goes_with_the_compile_before_it(trace, shapes, expected):
    process = warm()
    for _ in range(shapes):
        process.does(SECOND, 5, DYNAMO)
        for _ in range(6):
            process.launch().wait().does(
                100 * MS, 5, (PACKAGES + "torch/_inductor/runtime/triton_heuristics.py", "precompile")
            )
        process.launch().wait()
    assert on_host(report(process.write(trace)), "recompile") == near(expected)


def test_an_autotuners_trials_do_not_make_its_compiling_come_back(trace):
    process = warm()
    for _ in range(20):
        process.does(100 * MS, 5, INDUCTOR)
        process.framework = "inductor"
        process.launch().launch().wait()
    assert problems(report(process.write(trace))) == []


@pytest.mark.parametrize(("leaves", "expected"), [(True, ["recompile"]), (False, [])])
def test_work_without_a_stack_is_the_programs_only_if_the_thread_left_the_compiler(trace, leaves, expected):
    process = warm()
    for _ in range(5):
        process.became("running", 5, DYNAMO).host(500 * MS)
        process.became("running", 6) if leaves else None
        for _ in range(8):
            process.launch(line=0).wait(5 * MS, line=0)
    assert problems(report(process.write(trace))) == expected


def test_the_many_loads_of_one_first_compile_do_not_come_back(trace):
    process = warm().became("running", 5, DYNAMO)
    for number in range(20):
        process.host(50 * MS).call(
            "cuModuleLoadData", "module", 20 * MS, "module from memory", hashed=number + 1, line=5
        )
        process.launch(f"kernel{number}", line=0).wait(line=0)
    assert problems(report(process.write(trace))) == []


def test_without_a_python_stack_code_that_runs_before_a_load_may_be_a_compiler(trace):
    process = warm()
    for number in range(20):
        process.does(100 * MS).call("cuModuleLoadData", "module", MS, "module from memory", hashed=number + 1, line=6)
        process.launch(line=6).wait()
    document = report(process.write(trace))
    assert (problems(document), document["findings"][0]["saving_seconds"]) == (["recompile"], near(1.9))


def test_a_compilers_own_graphs_and_loads_go_with_it_and_do_not_prolong_the_start_up(trace):
    process, ends = warm(), []
    for _ in range(5):
        process.does(500 * MS, 5, DYNAMO).became("running", 5, DYNAMO)
        process.call("cuGraphInstantiate", "graph-build", 100 * MS, line=5).does(50 * MS, 5, DYNAMO)
        ends.append(process.now)
        loop(process, 8, lambda each, _: each)
    document = report(process.write(trace))
    assert on_host(document, "recompile") == near({("compile", 5): 2.6})
    assert "graph" not in only(document, "recompile")["fix"]
    assert document["startup_detail"]["seconds"] <= (ends[0] - process.start) / SECOND


def test_time_before_a_load_is_not_compiling_if_samples_say_otherwise(trace):
    process = warm()
    for step in range(20):
        process.does(100 * MS, 5, LOADER).does(30 * MS, 6, (PACKAGES + "cupy/cuda/compiler.py", "compile"))
        process.call("cuModuleLoadData", "module", MS, "module from memory", hashed=step + 1, line=6).launch(
            line=6
        ).wait()
    document = report(process.write(trace))
    assert on_host(document, "recompile") == pytest.approx({("compile", 6): 0.59}, rel=0.15)
    assert on_host(document, "host-bound") == near({("data-loader", 5): 2})
    assert sum(event["seconds"] for event in document["cold_events"]) < 1


@pytest.mark.parametrize(
    ("frames", "says", "never"),
    [
        (
            (LOADER, (PACKAGES + "torch/utils/data/_utils/fetch.py", "fetch"), 7),
            "DataLoader(num_workers=N)",
            "persistent",
        ),
        ((LOADER, (DATALOADER, "_get_data")), "Raise the DataLoader's num_workers", "persistent"),
        ((LOADER, (DATALOADER, "_shutdown_workers")), "persistent_workers=True", "Raise"),
        (((PACKAGES + "grain/python/loader.py", "__next__"),), "other cores", "DataLoader"),
        (((PACKAGES + "torch/serialization.py", "save"),), "Save less often", "DataLoader"),
        (((PACKAGES + "torch/serialization.py", "load"),), "Read each file once", "DataLoader"),
        (((PACKAGES + "torch/nn/init.py", "uniform_"),), "Build the model once", "DataLoader"),
        ((), "The time is in train.py:5, on the CPU", "DataLoader"),
    ],
)
def test_the_advice_suits_what_the_host_did(trace, frames, says, never):
    fix = only(report(loop(warm(), 20, lambda each, _: each.does(50 * MS, 5, *frames)).write(trace)), "host-bound")[
        "fix"
    ]
    assert says in fix
    assert never not in fix


def test_a_loaders_workers_show_their_hottest_lines(trace):
    process = warm()
    for pid, line in enumerate([7, 7, 7, 8], 200):
        process.child(pid, "python").became("running", 5, LOADER, line, pid=pid)
    process.child(300, "python").became("running", 5, LOADER, pid=300)
    loop(process, 100, lambda each, _: each.does(50 * MS, 5, LOADER, (DATALOADER, "_get_data"), state="lock"))
    shares = re.findall(r"train.py:(\d+) \((\d+)%\)", only(report(process.write(trace)), "host-bound")["evidence"])
    assert {int(line): int(share) for line, share in shares} == pytest.approx({7: 75, 8: 25}, abs=6)


@pytest.mark.parametrize(("facts", "says"), [({}, "If the next run"), ({"env.PYTHONDONTWRITEBYTECODE": 1}, "unset it")])
def test_an_import_says_which_packages_and_whether_bytecode_was_compiled(trace, facts, says):
    package = (5, IMPORTING, (PACKAGES + "big/__init__.py", "<module>"), IMPORTING)
    process = Sampled(facts=facts).does(SECOND, *package, ("<frozen importlib._bootstrap_external>", "source_to_code"))
    process.does(2 * SECOND, *package, (PACKAGES + "bigger.py", "<module>")).start_cuda().launch().wait()
    finding = only(report(process.write(trace)), "cold-start")
    assert re.search(
        r"bigger (2\.0|1\.9)\d s, big (1\.0\d s|9\d\d ms)\. (1\.0\d s|9\d\d ms) of it is Python compiling",
        finding["evidence"],
    )
    assert says in finding["fix"]


def test_imports_with_no_line_of_the_users_are_not_laid_on_one(trace):
    process = (
        Sampled()
        .does(SECOND, ("<frozen site>", "main"), IMPORTING, (PACKAGES + "big.py", "<module>"))
        .start_cuda()
        .launch()
    )
    assert "-X importtime" in only(report(process.write(trace)), "cold-start")["fix"]


def test_a_librarys_own_late_import_is_not_to_be_put_off(trace):
    process = warm().does(SECOND, 5, (PACKAGES + "torch/__init__.py", "compile"), IMPORTING).launch().wait()
    assert "where it is used" not in only(report(process.write(trace)), "cold-start")["fix"]


def test_an_import_in_a_module_that_a_server_loads_is_the_users_own(trace):
    loading = (PACKAGES + "uvicorn/importer.py", "load"), IMPORTING, 2, IMPORTING
    process = Sampled().does(SECOND, *loading).start_cuda().launch().wait()
    assert only(report(process.write(trace)), "cold-start")["title"] == "An import is slow"


def test_slow_code_names_the_librarys_function(trace):
    process = warm().does(SECOND, 5, (PACKAGES + "numpy/linalg.py", "svd")).launch().wait()
    assert "inside svd (numpy/linalg.py)" in only(report(process.write(trace)), "cold-start")["evidence"]


def test_a_generated_file_is_not_the_users(trace):
    process = warm().does(SECOND, 5, ("/cache/ab/" + "c7" * 26 + ".py", "call")).launch().wait()
    assert on_host(report(process.write(trace)), "cold-start") == near({("compute", 5): 1})


def test_a_full_trace_is_divided_too(trace):
    process = warm()
    process.framework = None
    for _ in range(200):
        process.does(20 * MS, 5, LOADER).launch().became("running", 20).wait(10 * MS, line=20)
    document = report(process.write(trace, fold=folding.after(process.start + 220 * MS + 50 * US)))
    assert document["processes"][0]["accounts_estimated"]
    assert activities(document)["data-loader"] == near(4)


def test_in_a_full_trace_only_ticks_at_a_line_that_waits_are_taken_to_be_in_its_call(trace):
    process = warm()
    process.framework = None
    fold = folding.after(process.now)
    for _ in range(100):
        process.does(20 * MS, 10, state="asleep").launch(line=10).became("disk", 20).wait(60 * MS, line=20)
    seconds = activities(report(process.write(trace, fold=fold)))
    assert (seconds["sleep"], seconds.get("file", 0)) == pytest.approx((2, 0), abs=0.1)


@pytest.mark.parametrize("is_sampled", [False, True])
def test_a_librarys_load_is_an_import_with_or_without_samples(trace, is_sampled):
    process = (Sampled if is_sampled else Process)().host(SECOND)
    process.definitions = tagged(LOAD, process.start + 100 * MS, 400 * MS, 0, "libbig.so")
    seconds = activities(report(process.start_cuda().launch().wait().write(trace)))
    assert (seconds["import"], seconds["compute" if is_sampled else "unsampled"]) == near((0.4, 0.6))


def test_what_came_after_the_sampler_is_unsampled(trace):
    process = warm().does(4 * SECOND, 5).launch().wait()
    seconds = activities(report(process.write(trace, sampled_until=process.now - 3 * SECOND)))
    assert (seconds["compute"], seconds["unsampled"]) == near((1, 3))


def test_from_and_to_choose_the_activities_too(trace):
    process = Sampled().does(SECOND, 1, IMPORTING).does(SECOND, 2).start_cuda().launch().wait()
    seconds = activities(report("--from", "0.5s", "--to", "1.25s", process.write(trace)))
    assert (seconds["import"], seconds["compute"]) == near((0.5, 0.25))


def test_another_runs_samples_are_not_taken(trace):
    warm(run="other").does(SECOND, 5).launch().wait().write(trace)
    next(trace.glob("*.cst")).unlink()
    assert activities(report(Process().start_cuda().host(SECOND).launch().write(trace)))["unsampled"] == near(1)


def test_another_hosts_samples_are_not_taken(trace):
    process = warm().does(SECOND, 5).launch().wait()
    process.sampler_host = "node1"
    assert activities(report(process.write(trace)))["unsampled"] == near(1)


def test_an_earlier_process_with_the_same_pid_is_not_taken(trace):
    process = warm().does(SECOND, 5).launch().wait()
    process.pid_was_used = True
    assert activities(report(process.write(trace)))["compute"] == near(1)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda data: data[:-1], None),
        (lambda data: data + bytes([7, 4, 99, 0, 3, 0]), "is damaged"),
        (lambda data: data + bytes([99, 1, 0]), None),
        (lambda data: b"", "cannot be read as samples"),
        (lambda data: data[:8] + b"\2" + data[9:], "upgrade coldspot"),
    ],
)
def test_a_spoilt_file_is_told_and_the_report_still_comes(trace, spoil, says):
    path = next(warm().does(SECOND, 5).launch().wait().write(trace).glob("*.samples"))
    path.write_bytes(spoil(path.read_bytes()))
    document = report(trace)
    assert [says in warning for warning in document["warnings"]] == [True] * bool(says)
    assert activities(document)["compute" if says in (None, "is damaged") else "unsampled"] == near(1)


def story(trace):
    process = (
        Sampled()
        .child(200, "helper")
        .became("disk", pid=200)
        .does(SECOND, 1, IMPORTING, (PACKAGES + "big.py", "<module>"))
    )
    return process.does(2 * SECOND, 2).start_cuda().launch().wait().write(trace)


def test_the_overview_the_flames_and_the_timeline(trace):
    document = report(story(trace))
    assert [(row["name"], row["depth"], row["seconds"]) for row in document["overview"]["flames"]] == [
        ("compute", 0, near(2)),
        ("step (train.py:2)", 1, near(2)),
        ("import", 0, near(1)),
        ("step (train.py:1)", 1, near(1)),
        ("<module> (big.py)", 2, near(1)),
    ]
    timeline = [(row["activity"], row["seconds"]) for row in document["startup_detail"]["timeline"]]
    assert timeline == [("import", near(1)), ("compute", near(2)), (None, near(0.22))]
    assert re.search(r"importing +(1\.0\d s|9\d\d ms) .*\n +other code on the host", coldspot("report", trace).stdout)


def test_the_exports_carry_the_samples(trace, tmp_path):
    stacks = dict(
        line.rsplit(" ", 1) for line in coldspot("export", "--format", "host", story(trace)).stdout.splitlines()
    )
    assert int(stacks["import;step (train.py:1);<module> (big.py)"]) == near(1e6)
    events = json.loads(coldspot("export", "--format", "chrome", trace).stdout)["traceEvents"]
    slices = {event["name"]: event["dur"] for event in events if event.get("cat") in ("sample", "host")}
    assert [slices["import"], slices["running in step (train.py:2)"], slices["disk"]] == near([1e6, 2e6, 3.22e6])
    coldspot("export", "--format", "sqlite", "-o", tmp_path / "run.db", trace)
    database = sqlite3.connect(tmp_path / "run.db")
    rows = database.execute("SELECT duration_ns FROM samples JOIN frames USING (process, frame) WHERE line = 2")
    assert rows.fetchall() == [(near(2e9),)]
    assert database.execute("SELECT line, duration_ns FROM host_time WHERE activity = 'import'").fetchall() == [
        (1, near(1e9))
    ]
    database.close()


def test_beginning_to_record_is_no_finding(trace):
    starting = (PACKAGES + "coldspot/__init__.py", "start"), (PACKAGES + "coldspot/_shim.py", "start")
    document = report(Sampled().does(SECOND, 1, *starting).start_cuda().launch().wait().write(trace))
    assert [finding["id"] for finding in document["findings"]] == ["cold-start/cuda"]
