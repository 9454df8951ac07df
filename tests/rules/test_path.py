"""The critical path of a tree of processes, its stages, and the run's book, against planted times."""

import json
from collections import Counter

import pytest
from harness import TRACES, coldspot, findings, problems, report
from madeup import MS, SECOND
from madeup_samples import INDUCTOR, PACKAGES, STANDARD
from madeup_trees import EPOCH_NS, SELECTS, Member, app, importing

MAIN = app("<module>")
WAITS = (STANDARD + "threading.py", "wait")
CONV = "conv fwd f32 x=8x3x32x32 w=64x3x3x3"
STARTING_CUDA = 0.22


def near(expected, by=0.04):
    return pytest.approx(expected, abs=by)


def trains(process, steps=100):
    process.start_cuda()
    for _ in range(steps):
        process.launch().wait(10 * MS)
    return process


def job(parent, imports_ns=SECOND, **options):
    return trains(parent.spawn("python train.py", **options).does(imports_ns, MAIN, *importing("torch")))


def held(document):
    """Seconds of the run's book, by pid; without those of a tick or two."""
    seconds = Counter()
    for row in document["accounts"]:
        seconds[row["pid"]] += row["seconds"]
    return {pid: sum_ for pid, sum_ in seconds.items() if sum_ > 0.03}


def stages(document):
    return [(row["name"], near(row["seconds"], 0.06)) for row in document["stages"]]


def savings(document, activity):
    return [row["saving_seconds"] for row in document["findings"] if row["activity"] == activity]


def diff(before, after):
    return json.loads(coldspot("diff", "--format", "json", before, after).stdout)


def pipeline(prepare_ns=3 * SECOND):
    shell = Member("sh job.sh")
    shell.awaits(shell.spawn("python prepare.py").does(prepare_ns, MAIN, app("tokenise"), app("split", 7)))
    return shell.awaits(job(shell))


def test_time_before_the_process_that_uses_cuda_is_in_the_book_the_stages_and_a_finding(trace):
    document = report(pipeline().write(trace))
    assert (document["wall_seconds"], document["ready_seconds"]) == near((5.22, 4.22), 0.01)
    assert held(document) == near({101: 3, 102: 2.22})
    assert [(row["pid"], row["name"]) for row in document["stages"]][:2] == [
        (101, "tokenise"),
        (102, "python train.py > import torch"),
    ]
    assert [row["seconds"] for row in document["stages"]][:2] == near([3, 1])
    largest = document["findings"][0]
    assert (largest["site"]["line"], largest["saving_seconds"]) == (7, near(3))
    assert [process["pid"] for process in document["processes"]] == [102]
    assert {(row["phase"], row["activity"]) for row in document["accounts"] if row["pid"] == 101} == {
        ("before-cuda", "compute")
    }


def test_max_startup_counts_from_the_launch(trace):
    pipeline().write(trace)
    coldspot("check", "--max-startup", "4.3s", trace)
    assert "4.22 s" in coldspot("check", "--max-startup", "4.1s", trace, status=1).stdout


def test_a_budget_for_an_activity_covers_processes_without_cuda(trace):
    shell = Member("sh job.sh")
    shell.awaits(shell.spawn("python prepare.py").does(2 * SECOND, MAIN, *importing("pandas")))
    shell.awaits(job(shell)).write(trace)
    coldspot("check", "--max-activity", "import=3.2s", trace)
    coldspot("check", "--max-activity", "import=2.8s", trace, status=1)


def test_diff_sees_a_parents_time_and_names_the_stage(tmp_path):
    before, after = pipeline().write(tmp_path / "before"), pipeline(SECOND).write(tmp_path / "after")
    changes = diff(before, after)
    assert (changes["change"], changes["saved_seconds"]) == ("better", near(2))
    assert [(row["name"], row["saved_seconds"]) for row in changes["stages"] if row["change"] != "same"] == [
        ("tokenise", near(2))
    ]
    assert (diff(after, before)["change"], diff(before, before)["change"]) == ("worse", "same")


def test_a_saved_report_has_the_same_book_as_its_trace(tmp_path):
    before, after = pipeline().write(tmp_path / "before"), pipeline(SECOND).write(tmp_path / "after")
    coldspot("report", "-o", tmp_path / "before.json", before)
    for field in "saved_seconds", "stages", "accounts", "startup":
        assert diff(tmp_path / "before.json", after)[field] == diff(before, after)[field]


def loads(*parts):
    process = Member()
    for ns, *frames in parts:
        process.does(ns, MAIN, *frames)
    return trains(process)


def test_diff_compares_a_function_whole_where_only_one_run_cut_it(tmp_path):
    first = (2 * SECOND, app("configure"))
    cut = loads(first, (3 * SECOND, app("load", 2), app("download")), (SECOND, app("load", 3), app("unpack")))
    whole = loads(first, (SECOND, app("load", 2)))
    changes = diff(cut.write(tmp_path / "cut"), whole.write(tmp_path / "whole"))
    assert [(row["name"], row["saved_seconds"]) for row in changes["stages"] if row["change"] != "same"] == [
        ("load", near(3))
    ]


@pytest.mark.parametrize("is_saved", [False, True])
def test_diff_compares_a_function_whole_where_one_run_cut_it_again_and_again(tmp_path, is_saved):
    first, read = (2 * SECOND, app("configure")), (app("load", 2), app("read", 4))
    parts = [(SECOND, *read, app("verify"), app(name)) for name in ("hash", "compare")]
    parts = [(SECOND, *read, app("download")), *parts, (SECOND, *read, app("verify"), app("sign"))]
    cut = loads(first, *parts, (SECOND, app("load", 3), app("unpack"))).write(tmp_path / "cut")
    assert "verify > hash" in [row["name"] for row in report(cut)["stages"]]
    if is_saved:
        coldspot("report", "-o", tmp_path / "cut.json", cut)
        cut = tmp_path / "cut.json"
    changes = diff(loads(first, (9 * SECOND, app("load", 2))).write(tmp_path / "whole"), cut)
    assert [(row["name"], row["saved_seconds"]) for row in changes["stages"] if row["change"] != "same"] == [
        ("load", near(4))
    ]


def test_a_first_import_has_its_packages_name_whatever_comes_before_it(trace):
    part = (2 * SECOND, *importing("engine/server"))
    names = [
        row["name"]
        for row in report(loads((SECOND, app("fetch")), part, (SECOND, app("fit")), part).write(trace))["stages"]
    ]
    assert names[:4] == ["fetch", "import engine", "fit", "import engine.server"]


def test_a_short_stage_that_only_the_shorter_start_shows_is_not_new(tmp_path):
    rest = (SECOND, app("build")), (200 * MS, app("check"))
    before, after = loads((30 * SECOND, app("fetch")), *rest), loads((SECOND, app("fetch")), *rest)
    stages = diff(before.write(tmp_path / "before"), after.write(tmp_path / "after"))["stages"]
    assert any(row["after_seconds"] and not row["before_seconds"] for row in stages)
    assert [row["name"] for row in stages if row["change"] != "same"] == ["fetch"]


def test_of_children_side_by_side_the_one_that_ends_last_is_waited_for(trace):
    shell = Member("sh job.sh")
    quick = shell.spawn("python index.py").does(2 * SECOND, MAIN, app("index", 5))
    slow = shell.spawn("python fetch.py").does(3 * SECOND, MAIN, app("fetch", 6))
    document = report(shell.awaits(quick, slow).awaits(job(shell)).write(trace))
    assert held(document) == near({slow.pid: 3, 103: 2.22})
    assert savings(document, "compute") == near([3])


def test_a_helper_that_works_beside_the_job_is_not_on_the_path(trace):
    process = Member()
    helper = process.spawn("python monitor.py")
    trains(process.does(SECOND, MAIN, *importing("torch")))
    helper.does(process.now - helper.now, MAIN, app("watch"))
    document = report(process.write(trace))
    assert (held(document), savings(document, "compute")) == (near({100: 2.22}), [])


@pytest.mark.parametrize(("state", "ns"), [("lock", 20 * MS), ("asleep", 500 * MS), ("child", 500 * MS)])
def test_a_pause_does_not_hand_the_path_to_a_helper_that_works_on(trace, state, ns):
    front = Member("python front.py")
    front.spawn("python monitor.py").does(4 * SECOND, MAIN, app("watch"))
    front.does(2 * SECOND, MAIN, app("prepare")).does(ns, MAIN, state=state).does(3 * SECOND, MAIN, app("prepare"))
    assert held(report(front.awaits(job(front)).write(trace))) == near({100: 5 + ns / SECOND, 102: 2.22})


@pytest.mark.parametrize(("state", "uses_cuda"), [("pipe", False), ("asleep", True)])
def test_a_producer_or_a_server_that_works_on_was_waited_for(trace, state, uses_cuda):
    front = Member("python front.py")
    other = front.spawn("python other.py").does(3 * SECOND, MAIN, app("produce"))
    if uses_cuda:
        other.start_cuda()
    front.does(2 * SECOND, MAIN, state=state).does(3 * SECOND, MAIN, app("prepare"))
    assert held(report(front.awaits(job(front)).write(trace))) == near({101: 2, 100: 3, 102: 2.22})


def test_a_child_that_sleeps_is_waited_for(trace):
    shell = Member("sh job.sh")
    shell.awaits(shell.spawn("sleep 2").does(2 * SECOND, state="asleep"))
    document = report(shell.awaits(job(shell)).write(trace))
    assert stages(document)[0] == ("sleep 2 (sleeping)", 2)
    assert savings(document, "sleep") == near([2])


def test_a_daemon_that_outlives_the_run_is_no_part_of_it(trace):
    process = Member()
    process.spawn("python daemon.py").does(9 * SECOND, MAIN)
    assert report(trains(process).write(trace))["wall_seconds"] == near(1.22)


def test_a_job_that_outlives_its_shell_is(trace):
    shell = Member("sh job.sh").does(SECOND)
    job(shell)
    document = report(shell.does(20 * MS).write(trace))
    assert (document["wall_seconds"], held(document)) == (near(3.22), near({100: 1, 101: 2.22}))


@pytest.mark.parametrize("count", [100, 400])
def test_many_short_commands_are_one_stage_and_their_time_is_in_findings(trace, count):
    shell = Member("sh job.sh")
    for number in range(count):
        shell.awaits(shell.spawn(f"convert {number}.png").does(8 * SECOND // count))
    document = report(shell.awaits(job(shell)).write(trace))
    assert (document["stages"][0]["name"], document["stages"][0]["seconds"]) == ("sh job.sh", near(8, 0.1))
    assert sum(savings(document, "child") + savings(document, "compute")) == near(8, 0.2)


def test_a_pools_workers_are_one_stage(trace):
    parent = Member()
    workers = [parent.spawn("python train.py") for _ in range(4)]
    for turn in range(20):
        for number, worker in enumerate(workers):
            if turn % 4 == number:
                worker.does(100 * MS, MAIN, app("make_pool"), app("encode"))
            else:
                worker.does(100 * MS, MAIN, WAITS, state="lock")
    document = report(parent.awaits(*workers, state="lock", frames=[MAIN, WAITS]).awaits(job(parent)).write(trace))
    assert stages(document)[0] == ("encode", 2)


def test_a_workers_long_wait_for_its_helper_is_the_helpers_in_the_book_and_one_finding(trace):
    process = Member().start_cuda()
    process.awaits(process.spawn("python convert.py").does(2 * SECOND, MAIN, app("convert", 9)))
    document = report(trains(process.launch(ns=5 * MS)).write(trace))
    assert held(document)[101] == near(2, 0.2)
    assert (savings(document, "child"), savings(document, "compute")) == (near([2]), [])


def test_what_a_process_pays_while_the_run_waits_for_another_saves_nothing(trace):
    shell = Member("sh job.sh")
    early = shell.spawn("python3 probe.py").does(SECOND, state="disk").start_cuda().launch().wait()
    document = report(shell.awaits(early, job(shell, 3 * SECOND)).write(trace))
    assert held(document) == near({102: 4.22})
    (reading,) = (row for row in document["findings"] if row["activity"] == "file")
    assert (reading["cost_seconds"], reading["saving_seconds"]) == (near(1), 0)


def test_ranks_side_by_side_save_once_and_the_slowest_makes_the_run_ready(trace):
    launcher = Member("python launch.py").does(SECOND, MAIN, *importing("launcher"))
    ranks = [job(launcher, 3 * SECOND + number * 500 * MS, facts={"rank": number}) for number in range(2)]
    document = report(launcher.awaits(*ranks).write(trace))
    assert document["ready_seconds"] == near(4.5 + STARTING_CUDA, 0.002)
    assert sum(savings(document, "import")) == near(4.5)
    assert [row["saving_seconds"] for row in document["findings"] if row["id"] == "cold-start/cuda"] == near([0.22])


def test_jobs_in_turn_add_up_and_the_first_makes_the_run_ready(trace):
    shell = Member("sh sweep.sh")
    for _ in range(3):
        shell.awaits(job(shell))
    document = report(shell.write(trace))
    assert (document["ready_seconds"], savings(document, "import")) == (near(1.22), near([3]))


def test_without_samples_the_time_around_a_trace_is_still_the_runs(trace):
    shell = pipeline()
    next(shell.does(SECOND).write(trace).glob("*.samples")).unlink()
    document = report(trace)
    assert (document["wall_seconds"], document["ready_seconds"]) == near((6.22, 4.22), 0.002)
    assert held(document) == near({100: 4, 102: 2.22})
    assert [row["seconds"] for row in document["stages"]] == near([3, 1, STARTING_CUDA])


def test_trees_on_two_hosts_share_the_time_in_which_both_ran(trace):
    first, second = trains(Member(), 300), trains(Member(pid=200), 200)
    first.write(trace)
    document = report(second.write(trace, epoch_ns=EPOCH_NS + 2 * SECOND))
    assert (document["wall_seconds"], held(document)) == (near(4.22), near({100: 3.22, 200: 1}))


def test_a_filter_leaves_the_launch_out(trace):
    assert report("--pid", 102, pipeline().write(trace))["wall_seconds"] == near(2.22, 0.002)


def library(package, function):
    return f"{PACKAGES}{package}/core.py", function


def test_stages_are_cut_where_the_time_divides_and_bear_the_applications_names(trace):
    start = app("main"), library("engine", "wrapper"), library("engine", "start")
    process = loads(
        (2 * SECOND, *importing("engine")),
        (3 * SECOND, *start, library("engine", "load_model"), library("safetensors", "read")),
        (4 * SECOND, *start, library("engine", "_profile"), library("engine", "profile_run"), INDUCTOR),
        (SECOND, *start, library("engine", "capture_model"), library("torch", "graph")),
    )
    assert stages(report(process.write(trace)))[:4] == [
        ("import engine", 2),
        ("start > load_model", 3),
        ("start > profile_run (compiling)", 4),
        ("start > capture_model", 1),
    ]


@pytest.mark.parametrize("frames", [(), (INDUCTOR,)], ids=["plain", "compiling"])
@pytest.mark.parametrize(("unit_ns", "is_cut"), [(SECOND, True), (SECOND // 4, False)])
def test_long_imports_do_not_hide_the_parts_of_a_stage_that_takes_seconds(trace, frames, unit_ns, is_cut):
    start, prepare = library("engine", "start"), library("engine", "prepare")
    process = loads(
        (40 * unit_ns, *importing("engine")),
        (2 * unit_ns, start, library("engine", "load_model")),
        (3 * unit_ns, start, prepare, library("engine", "capture_model"), *frames),
        (4 * unit_ns, start, prepare, library("engine", "warm_up"), *frames),
    )
    names = " ".join(row["name"] for row in report(process.write(trace))["stages"])
    assert all(name in names for name in ("load_model", "capture_model", "warm_up")) == is_cut


def test_a_slow_stage_stays_whole_among_ten(trace):
    steps = [(4 * SECOND, app(f"step{number}")) for number in range(9)]
    parts = [(2 * SECOND, app("prepare"), app(name), INDUCTOR) for name in ("trace", "lower")]
    assert stages(report(loads(*steps, *parts).write(trace)))[9] == ("prepare (compiling)", 4 + STARTING_CUDA)


def test_a_helpers_imports_stay_one_stage_however_slow(trace):
    front = Member("python serve.py").does(30 * SECOND, MAIN, app("fetch"))
    helper = front.spawn("python probe.py").does(6 * SECOND, MAIN, *importing("engine")).does(SECOND, MAIN, app("look"))
    document = report(trains(front.awaits(helper)).write(trace))
    assert [row["seconds"] for row in document["stages"] if row["pid"] == helper.pid] == near([7 + STARTING_CUDA])


def test_calls_that_take_turns_in_a_loop_are_one_stage(trace):
    turns = [
        (100 * MS, app("prepare", line), app(name)) for _ in range(30) for line, name in enumerate(["read", "fit"])
    ]
    assert stages(report(loads((2 * SECOND, app("configure")), *turns).write(trace)))[:2] == [
        ("configure", 2),
        ("prepare", 6),
    ]


def test_a_short_step_joins_its_neighbour_and_one_of_two_percent_is_kept(trace):
    steps = [(5 * SECOND, app("read")), (50 * MS, app("log")), (200 * MS, app("check")), (4 * SECOND, app("fit"))]
    assert stages(report(loads(*steps).write(trace)))[:3] == [("read", 5.05), ("check", 0.2), ("fit", 4)]


def test_there_are_sixteen_stages_at_most_and_the_longest_are_kept(trace):
    steps = [((900 if number % 3 else 400) * MS, app(f"step{number}")) for number in range(21)]
    names = [row["name"] for row in report(loads(*steps).write(trace))["stages"]]
    assert len(names) == 16
    assert {f"step{number}" for number in range(21) if number % 3} <= set(names)


def test_a_thread_that_works_for_a_waiting_main_thread_names_the_stage(trace):
    process = Member().became("running", app("load_shard"), thread=7).does(2 * SECOND, MAIN, state="lock")
    assert stages(report(trains(process.became("ended", thread=7)).write(trace)))[0] == ("load_shard", 2)


def test_a_native_program_is_cut_at_its_first_call(trace):
    process = trains(Member("./solver input").does(SECOND))
    assert stages(report(process.write(trace))) == [("solver input, before CUDA", 1), ("solver input", STARTING_CUDA)]


def server(imports_ns=2 * SECOND, last_wait_ns=5 * SECOND, first_wait_ns=3 * SECOND):
    """A front end without CUDA starts an engine, and listens once that is ready. One line compiles in the start, and
    again for the first request."""
    front = Member("python serve.py").does(imports_ns, MAIN, *importing("api"))
    engine = front.spawn("python engine.py").start_cuda()
    for size in range(12):
        engine.build(CONV.replace("32x32", f"{40 + size}x32"), 50 * MS).launch().wait()
    engine.does(SECOND, MAIN, app("run", 4), INDUCTOR).launch().wait()
    front.awaits(engine, state="socket", frames=[MAIN, app("await_engine")])
    for request in range(6):
        engine.does(400 * MS if request else first_wait_ns, MAIN, app("loop"), state="socket")
        if not request:
            engine.does(600 * MS, MAIN, app("run", 4), INDUCTOR)
        engine.launch().wait(10 * MS)
    engine.does(last_wait_ns, MAIN, app("loop"), state="socket").is_stopped()
    return front.awaits(engine, state="listening", frames=[MAIN, app("listen"), SELECTS]).is_stopped()


def test_a_server_is_ready_when_it_first_waits_for_a_request(trace):
    document = report(server().write(trace))
    assert (document["serves"], document["ready_seconds"]) == (True, near(3.82))
    coldspot("check", "--max-startup", "4s", trace)
    coldspot("check", "--max-startup", "3.7s", trace, status=1)


def test_a_servers_warm_up_loop_is_of_its_start_up_and_no_steady_state(trace):
    process = trains(Member(), steps=200).does(SECOND, MAIN, app("listen"), SELECTS, state="listening")
    document = report(process.launch().wait(10 * MS).is_stopped().write(trace))
    assert document["processes"][0]["startup_seconds"] == near(document["ready_seconds"]) == 2.22


def test_a_job_before_a_server_keeps_its_steady_state(trace):
    shell = Member("sh run.sh")
    shell.awaits(job(shell))
    serving = job(shell).does(SECOND, MAIN, app("bind")).does(SECOND, MAIN, app("listen"), SELECTS, state="listening")
    first, second = report(shell.awaits(serving.is_stopped()).write(trace))["processes"]
    assert [first["steady_seconds"], second["steady_seconds"], second["startup_seconds"]] == near([1, 0, 2.22])


def test_a_servers_wait_for_its_signal_is_idle_and_changes_no_finding(tmp_path):
    soon, late = (report(server(last_wait_ns=ns).write(tmp_path / str(ns))) for ns in (SECOND, 60 * SECOND))
    idle = [sum(row["seconds"] for row in each["accounts"] if row["activity"] == "idle") for each in (soon, late)]
    assert idle == near([6, 65], 0.2)
    assert [(row["id"], near(row["cost_seconds"])) for row in soon["findings"]] == [
        (row["id"], row["cost_seconds"]) for row in late["findings"]
    ]
    assert diff(tmp_path / str(SECOND), tmp_path / str(60 * SECOND))["change"] == "same"


def test_no_finding_mixes_a_servers_start_with_its_serving(trace):
    document = report(server().write(trace))
    assert (problems(document), savings(document, "compile")) == ([], near([1, 0.6]))


def test_a_servers_diff_is_that_of_its_start_whenever_its_clients_come(tmp_path):
    before = server(imports_ns=4 * SECOND, first_wait_ns=SECOND).write(tmp_path / "before")
    assert diff(before, server(first_wait_ns=9 * SECOND).write(tmp_path / "after"))["saved_seconds"] == near(2)


def test_a_helper_that_listens_makes_no_server(trace):
    process = Member()
    logger = process.spawn("python logger.py")
    trains(process.does(SECOND, MAIN, state="asleep"))
    logger.does(process.now - logger.now, MAIN, SELECTS, state="listening")
    document = report(process.write(trace))
    assert (document["serves"], document["ready_seconds"]) == (False, near(1.22))


def test_listening_for_other_ranks_before_cuda_makes_no_server(trace):
    document = report(trains(Member().does(SECOND, MAIN, app("rendezvous"), state="listening")).write(trace))
    assert (document["serves"], document["ready_seconds"]) == (False, near(1.22))


def test_a_front_end_that_listens_early_is_ready_only_once_its_engine_rests(trace):
    front = Member("python serve.py")
    engine = front.spawn("python engine.py").does(2 * SECOND, MAIN, app("load")).start_cuda().launch().wait()
    engine.does(3 * SECOND, MAIN, app("loop"), state="socket").is_stopped()
    front.awaits(engine, state="listening", frames=[MAIN, SELECTS]).is_stopped()
    assert report(front.write(trace))["ready_seconds"] == near(2.22)


@pytest.mark.parametrize(
    ("name", "ready", "wall", "words"),
    [
        ("preprocess_then_train", 16.89, 18.98, ["encode_shard", "import torch", "import torch"]),
        ("prepare_then_serve", 17.68, 19.06, ["import torch", "export", "gzip", "gzip -d", "import torch", "load"]),
        ("prepare_then_serve_fixed", 8.38, 9.73, ["import torch", "import torch", "load"]),
    ],
)
def test_real_jobs_against_their_own_clocks(name, ready, wall, words):
    document = report(TRACES / name)
    assert (document["ready_seconds"], document["wall_seconds"]) == pytest.approx((ready, wall), rel=0.01)
    names = (row["name"] for row in document["stages"])
    assert all(any(word in each for each in names) for word in words)
    assert findings(document, "cold-start")


def test_a_real_fix_of_a_start_is_measured_and_its_stage_named():
    changes = diff(TRACES / "prepare_then_serve", TRACES / "prepare_then_serve_fixed")
    assert changes["saved_seconds"] == pytest.approx(17.68 - 8.38, rel=0.03)
    assert (changes["stages"][0]["name"].split()[0], changes["stages"][0]["change"]) == ("gzip", "better")
