"""The copies that a framework makes as it writes or reads a file."""

import folding
import pytest
from harness import findings, problems, report
from madeup import DOWN, MS, PAGEABLE, SECOND, UP
from madeup_samples import CALL_LINE, Sampled
from test_host import SAVES, activities, loop, near, on_host, warm


def train(process, steps=100):
    return loop(process, steps, lambda each, _: each.launch().copy(DOWN, PAGEABLE, 4, MS, line=9))


def checkpoint(process, between_ns, direction=DOWN):
    """A second of copies."""
    process.framework = "saving"
    process.became("running", 5, SAVES)
    for _ in range(100):
        process.host(between_ns).copy(direction, PAGEABLE, 1 << 26, 10 * MS, line=5)
    process.framework = "torch"
    return process.became("running", CALL_LINE)


@pytest.mark.parametrize("between_ns", [0, 5 * MS])
@pytest.mark.parametrize("steps_after", [0, 100])
def test_one_checkpoint_is_no_loop_however_many_tensors_it_has(trace, between_ns, steps_after):
    document = report(train(checkpoint(train(warm()), between_ns), steps_after).write(trace))
    (saving,) = [finding for finding in document["findings"] if finding["activity"] == "file"]
    assert (saving["kind"], saving["title"], saving["site"]["line"]) == ("cold-start", "A checkpoint is written", 5)
    assert saving["cost_seconds"] == activities(document)["file"] == near(1 + 100 * between_ns / SECOND)


def test_nor_is_one_file_that_is_read(trace):
    document = report(train(checkpoint(train(warm()), 5 * MS, UP)).write(trace))
    assert (on_host(document, "host-bound"), on_host(document, "cold-start")[("file", 5)]) == ({}, near(0.5))


@pytest.mark.parametrize("between_ns", [0, 5 * MS])
def test_checkpoints_with_work_between_them_are_a_loop(trace, between_ns):
    process = warm()
    for _ in range(3):
        checkpoint(train(process), between_ns)
    document = report(train(process).write(trace))
    assert on_host(document, "host-bound") == near({("file", 5): 3 + 300 * between_ns / SECOND})
    assert document["actions"][0]["title"] == "Save checkpoints less often"
    assert sum(row["seconds"] for row in document["transfers"] if row["site"]["line"] == 5) == near(3)


def test_one_launch_between_checkpoints_makes_a_loop_though_no_tick_sees_it(trace):
    process = warm()
    for _ in range(3):
        checkpoint(process, 0).launch()
    assert on_host(report(process.wait().write(trace)), "host-bound") == near({("file", 5): 3})


@pytest.mark.parametrize(("state", "kind"), [("running", "host-bound"), ("collecting", "cold-start")])
def test_the_programs_own_code_between_checkpoints_makes_a_loop_too(trace, state, kind):
    process = train(warm())
    for _ in range(5):
        checkpoint(process.does(50 * MS, 7, state=state), 0)
    assert on_host(report(train(process).write(trace)), kind)[("file", 5)] == near(5)


def test_a_long_pause_before_one_checkpoint_does_not(trace):
    process = checkpoint(train(warm()).does(SECOND, 7), 0)
    assert on_host(report(train(process).write(trace)), "cold-start")[("file", 5)] == near(1)


@pytest.mark.parametrize("is_full", [False, True])
def test_checkpoints_that_grow_are_one_loop(trace, is_full):
    process = train(warm(), 10)
    fold = folding.after(process.now) if is_full else None
    for bits in range(26, 31):
        process.framework = "saving"
        process.copy(DOWN, PAGEABLE, 1 << bits, (1 << bits) // 8, line=5)
        process.framework = "torch"
        train(process, 10)
    assert list(on_host(report(process.write(trace, fold=fold)), "host-bound")) == [("file", 5)]


def test_checkpoints_with_only_folded_work_between_them_are_a_loop(trace):
    process = checkpoint(Sampled().start_cuda(), 0)
    full_ns = process.now
    for _ in range(4):
        checkpoint(train(process), 0)
    document = report(process.write(trace, fold=folding.after(full_ns)))
    assert on_host(document, "host-bound")[("file", 5)] == near(5)


def test_so_they_are_if_every_copy_was_kept_and_no_launch(trace, monkeypatch):
    process = train(warm(), 10)
    fold = folding.after(process.now)
    for _ in range(5):
        checkpoint(process, 0).launch()
    copies = {id(call) for lane in process.lanes.values() for call in lane.calls if call.role == "copy"}
    monkeypatch.setattr(folding, "cold_calls", lambda _: copies)
    assert list(on_host(report(process.wait().write(trace, fold=fold)), "host-bound")) == [("file", 5)]


def test_a_lines_other_files_recur_though_it_saves_the_model_once(trace):
    process = loop(warm(), 100, lambda each, _: each.does(50 * MS, 5, SAVES))
    document = report(train(checkpoint(process.launch(), 0)).write(trace))
    assert (on_host(document, "host-bound"), on_host(document, "cold-start")[("file", 5)]) == (
        near({("file", 5): 5}),
        near(1),
    )


def test_a_checkpoints_last_long_write_goes_with_its_copies(trace):
    process = checkpoint(train(warm()), 5 * MS).does(SECOND, 5, SAVES)
    document = report(train(process).write(trace))
    assert (problems(document), on_host(document, "cold-start")[("file", 5)]) == ([], near(2.5))


def test_a_round_trip_through_a_file_has_its_downloads(trace):
    process = warm()
    for _ in range(10):
        process.framework = "saving"
        process.copy(DOWN, PAGEABLE, 1 << 30, 100 * MS, line=5)
        process.framework = "torch"
        process.copy(UP, PAGEABLE, 1 << 30, 100 * MS, line=6, flags=["returned"]).launch().wait()
    (trip,) = findings(report(process.write(trace)), "round-trip")
    assert trip["saving_seconds"] == near(2)


def test_two_checkpoints_of_many_tensors_keep_their_copies(trace):
    process = warm()
    for _ in range(2):
        process.framework = "saving"
        for _ in range(100):
            process.copy(DOWN, PAGEABLE, 1 << 26, 10 * MS, line=5).does(5 * MS, 5, SAVES)
        process.framework = "torch"
        loop(process, 100, lambda each, _: each)
    assert on_host(report(process.write(trace)), "host-bound") == near({("file", 5): 3})


@pytest.mark.parametrize(("direction", "expected"), [(UP, ["pageable-transfers"]), (DOWN, ["host-bound"])])
def test_only_what_comes_down_for_a_file_is_part_of_saving(trace, direction, expected):
    process = warm()
    for _ in range(10):
        process.framework = "saving"
        process.copy(direction, PAGEABLE, 1 << 30, 150 * MS, line=5)
        process.framework = "torch"
        loop(process, 5, lambda each, _: each)
    assert problems(report(process.write(trace))) == expected


def test_saving_in_the_start_up_is_no_cost_of_the_loop(trace):
    process = Sampled(framework="saving").start_cuda()
    for _ in range(20):
        process.copy(DOWN, PAGEABLE, 1 << 28, 30 * MS, line=5)
    process.framework = "torch"
    process.build("conv fwd f32 x=8x3x32x32 w=64x3x3x3", SECOND).execute("conv fwd f32 x=8x3x32x32 w=64x3x3x3")
    for _ in range(200):
        process.launch().wait(10 * MS)
    assert "host-bound" not in problems(report(process.write(trace)))


def test_a_checkpoints_own_copies_go_with_it(trace):
    process = warm()
    for _ in range(10):
        process.framework = "saving"
        process.copy(DOWN, PAGEABLE, 1 << 30, 150 * MS, line=5).does(100 * MS, 5, SAVES)
        process.framework = "torch"
        loop(process, 5, lambda each, _: each)
    document = report(process.write(trace))
    assert (problems(document), on_host(document, "host-bound")) == (["host-bound"], near({("file", 5): 2.5}))


def test_a_checkpoints_small_tensors_are_no_tiny_transfers(trace):
    process = warm()
    for _ in range(10):
        process.framework = "saving"
        for _ in range(1000):
            process.copy(DOWN, PAGEABLE, 64, MS // 50, line=5)
        process.does(30 * MS, 5, SAVES)
        process.framework = "torch"
        loop(process, 5, lambda each, _: each)
    document = report(process.write(trace))
    assert (problems(document), on_host(document, "host-bound")) == (["host-bound"], near({("file", 5): 0.5}))


def test_batching_does_not_win_a_checkpoints_copies(trace):
    process = warm()
    for _ in range(20):
        for _ in range(3000):
            process.host(MS // 200).launch()
        process.wait().framework = "saving"
        for _ in range(1000):
            process.copy(DOWN, PAGEABLE, 64, MS // 50, line=5)
        process.framework = "torch"
    (launches,) = findings(report(process.launch().wait().write(trace)), "launch-bound")
    assert launches["cost_seconds"] == near(0.54)
