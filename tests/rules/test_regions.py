"""A region is the book over its stretches. The times here are made up, and so exact."""

import csv
import io
import random

import folding
import pytest
from harness import calls, coldspot, findings, problems, report
from madeup import MS, SECOND, US, Process


def conv(size):
    return f"conv fwd f32 x=8x3x{size}x{size} w=64x3x3x3"


def job():
    process = (
        Process().host(SECOND).enter("load").start_cuda().build(conv(32), 300 * MS).execute(conv(32)).leave("load")
    )
    for step in range(10):
        process.host(5 * MS).enter("step").host(10 * MS)
        for _ in range(20):
            process.launch().execute(conv(32))
        if step >= 2:
            process.build(conv(40 + step), 100 * MS, line=41).execute(conv(40 + step), plan=step, line=41)
        process.wait().leave("step").launch("between", line=12)
        if step == 4:
            process.build(conv(7).replace("fwd", "bwd"), 70 * MS, line=50).execute(
                conv(7).replace("fwd", "bwd"), line=50
            )
    return process.host(SECOND)


def seconds_by_account(document):
    rows = document["processes"][0]["accounts"]
    return {(row["phase"], row["account"], row["activity"]): row["seconds"] for row in rows}


def test_the_table_and_each_regions_report_agree(trace):
    job().write(trace)
    table = report(trace)["regions"]
    assert [(row["name"], row["count"], row["cause"]) for row in table] == [("step", 10, "plan"), ("load", 1, "plan")]
    assert [row["cold_seconds"] for row in table] == pytest.approx([0.8, 0.52])
    for row in table:
        part = report("--region", row["name"], trace)
        assert (part["region"], part["regions"]) == (row["name"], [row])
        assert part["wall_seconds"] == pytest.approx(row["seconds"])
        assert sum(account["seconds"] for account in part["accounts"]) == pytest.approx(row["seconds"])
        assert part["processes"][0]["cold_seconds"] == pytest.approx(row["cold_seconds"])


@pytest.mark.parametrize(("flags", "shown"), [([], 10), (["--all"], 26)])
def test_the_text_lists_only_the_first_of_many(trace, flags, shown):
    process = Process().start_cuda()
    for letter in "abcdefghijklmnopqrstuvwxyz":
        process.enter(f"phase_{letter}").launch().wait().leave(f"phase_{letter}")
    text = coldspot("report", *flags, process.write(trace)).stdout
    assert (text.count("phase_"), "and 16 more" in text) == (shown, not flags)


def test_what_lies_between_its_stretches_is_left_out(trace):
    part = report("--region", "step", job().write(trace))
    assert calls(part)["cudaLaunchKernel"] == 200
    assert {event["site"]["line"] for event in part["cold_events"]} == {41}
    assert [(row["kind"], row["site"]["line"]) for row in part["findings"] if row["causes"]] == [("shape-churn", 41)]


@pytest.mark.parametrize("seed", range(10))
def test_a_region_and_its_complement_add_up_to_the_whole(trace, seed):
    chance, process, names = random.Random(seed), Process(), ["odd", "even"]
    process.enter("odd").start_cuda()
    for _ in range(300):
        process.thread = chance.choice([1, 1, 2])
        action = chance.choice([process.launch, process.launch, process.wait, lambda: process.build(conv(8), 3 * MS)])
        action()
        if chance.random() < 0.2:
            end, process.now = process.now, process.now - chance.randrange(2 * US)
            process.leave(names[0]).enter(names[1])
            process.now = end
            names.reverse()
        process.host(chance.choice([US, 50 * US, 4 * MS]))
    process.write(trace)
    whole, *parts = (seconds_by_account(report(*options, trace)) for options in ([], *(["--region", n] for n in names)))
    assert {name: sum(part.get(name, 0) for part in parts) for name in whole} == pytest.approx(whole)


def test_threads_that_are_in_one_region_count_its_time_once(trace):
    process = Process().start_cuda().launch().enter("a").host(MS).enter("a").host(MS).leave("a").host(MS).leave("a")
    (row,) = report(process.leave("a").leave("b").host(SECOND).write(trace))["regions"]
    assert (row["count"], row["seconds"]) == (2, pytest.approx(0.003))


def test_the_gates_judge_only_the_region(trace):
    job().write(trace)
    coldspot("check", "--region", "load", "--max-cold", "530ms", "--fail-on", "shape-churn", trace)
    coldspot("check", "--region", "load", "--max-cold", "510ms", trace, status=1)
    assert "train.py:41" in coldspot("check", "--region", "step", "--fail-on", "shape-churn", trace, status=1).stdout
    coldspot("check", "--region", "load", "--max-startup", "600ms", trace)


def test_a_run_that_did_nothing_passes_no_gate_in_a_region_either(trace):
    Process().enter("a").start_cuda().leave("a").write(trace)
    assert "nothing to check" in coldspot("check", "--region", "a", "--max-cold", "9s", trace, status=2).stderr


def test_alone_forgets_the_shapes_before_it(trace):
    process = job().enter("last").build(conv(99), 100 * MS, line=41).execute(conv(99), plan=99, line=41).leave("last")
    process.write(trace)
    assert problems(report("--region", "last", trace)) == ["shape-churn"]
    alone = report("--region", "last", "--alone", trace)
    assert [(row["kind"], row["cost_seconds"]) for row in alone["findings"]] == [("cold-start", pytest.approx(0.1))]
    assert alone["wall_seconds"] == pytest.approx(0.10003)


@pytest.mark.parametrize(("kernel", "is_cold"), [("kernel", False), ("new", True)])
def test_alone_knows_that_a_slow_first_run_is_no_first_use(trace, kernel, is_cold):
    process = Process().start_cuda().launch().host(SECOND).enter("again").launch(kernel, ns=5 * MS, line=11)
    alone = report("--region", "again", "--alone", process.launch(kernel, line=11).leave("again").write(trace))
    assert bool(findings(alone, "cold-start")) == is_cold


def test_alone_says_of_an_idle_region_only_that_it_is_idle(trace):
    alone = report("--region", "idle", "--alone", job().enter("idle").host(MS).leave("idle").write(trace))
    assert alone["verdict"] == "Nothing ran on the GPU in this region."


@pytest.mark.parametrize("alone", [[], ["--alone"]])
def test_the_book_of_a_full_trace_balances_over_a_region(trace, alone):
    process = job()
    process.write(trace, fold=folding.after(process.origin + 700 * MS))
    part = report("--region", "step", *alone, trace)
    assert part["wall_seconds"] == pytest.approx(report(trace)["regions"][0]["seconds"])


def test_the_gpus_own_times_are_those_of_the_region(trace):
    process = Process().start_cuda()
    for name in "a", "b", "a":
        process.enter(name).launch().kernel_ran("kernel", process.now, MS)
        process.wait(2 * MS).leave(name).host(MS)
    process.write(trace, flags=8)
    for options, ms in (["a"], 2), (["b"], 1), (["b", "--alone"], 1):
        (row,) = (
            row for row in report("--region", *options, trace)["configurations"] if row["description"] == "kernel"
        )
        assert row["gpu_seconds"] == pytest.approx(ms / 1000)


def test_mistakes_name_the_way_out(trace, tmp_path):
    job().write(trace)
    assert 'no region "lode"; it has "load", "step"' in coldspot("report", "--region", "lode", trace, status=2).stderr
    coldspot("check", "--region", "lode", "--max-cold", "1h", trace, status=2)
    assert "goes with --region" in coldspot("report", "--alone", trace, status=2).stderr
    assert "once" in coldspot("report", "--region=load", "--region=step", trace, status=2).stderr
    bare = Process().start_cuda().launch().write(tmp_path / "bare")
    assert "coldspot.region()" in coldspot("report", "--region", "load", bare, status=2).stderr


def test_a_name_stays_text(trace):
    name = '=1+1, "a"\x1b[2J\n<b>'
    Process().enter(name).start_cuda().launch().leave(name).write(trace)
    for options in [], ["--region", name]:
        assert "\x1b" not in coldspot("report", *options, trace).stdout
    (row,) = csv.DictReader(io.StringIO(coldspot("report", "--table", "regions", trace).stdout))
    assert row["name"].startswith('\'=1+1, "a"')
    assert "<b>" in coldspot("report", trace).stdout.partition("Regions")[2]
