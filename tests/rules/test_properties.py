"""What must hold of any run, on seeded random programs."""

import random
from collections import Counter

import folding
import pytest
from harness import accounts, report
from madeup import DOWN, MS, PAGEABLE, PINNED, SECOND, UP, US, Process

MB = 1 << 20
STEPS = 300


# Each habit returns one step of a loop, and what that step plants in each account.
def healthy(chance):
    host, wait = chance.randrange(20, 100) * US, chance.randrange(5, 20) * MS
    return lambda p, _: p.host(host).launch().wait(wait), {"host": host, "wait": wait}


def host_bound(chance):
    host = chance.randrange(5, 40) * MS
    return lambda p, _: p.host(host).launch().wait(30 * US), {"host": host, "wait": 30 * US}


def sync_stall(chance):
    host, wait = chance.randrange(2, 5) * MS, chance.randrange(6, 9) * MS
    return lambda p, _: p.host(host).launch().wait(wait), {"host": host, "wait": wait}


def launch_bound(chance):
    host = chance.randrange(10, 40) * US

    def step(process, _):
        for _ in range(40):
            process.host(host).launch()
        process.wait(12 * US)

    return step, {"host": 40 * host, "submit": 160 * US}


def slow_query(chance):
    query = chance.randrange(1, 9) * MS
    return lambda p, _: p.call("cudaMemGetInfo", "query", query, line=8).launch().wait(), {"query": query}


def allocation_churn(chance):
    alloc, free = chance.randrange(2, 9) * MS, chance.randrange(1, 4) * MS

    def step(process, _):
        process.call("cudaMalloc", "alloc", alloc, amount=MB, line=3).launch().wait()
        process.call("cudaFree", "free", free, line=4)

    return step, {"allocation": alloc + free}


def pageable_transfers(chance):
    copy = chance.randrange(6, 12) * MS
    return lambda p, _: p.copy(UP, PAGEABLE, 2 * MB, copy).launch().wait(), {"copy": copy}


def round_trip(chance):
    copy = chance.randrange(1, 4) * MS

    def step(process, _):
        process.copy(DOWN, PINNED, 64 * MB, 10 * US).wait(copy)
        process.copy(UP, PINNED, 64 * MB, 10 * US, flags=["returned"]).wait(copy).launch().wait(line=21)

    return step, {"copy": 2 * (copy + 10 * US)}


def managed_migration(chance):
    faults = chance.randrange(10, 30)

    def step(process, _):
        process.host(faults * 100 * US).launch(faults=faults).wait(faults * 120 * US)

    return step, {"host": faults * 100 * US}


def shape_churn(chance):
    plan = chance.randrange(5, 50) * MS

    def step(process, number):
        problem = f"conv fwd f32 x=8x3x{100 + number}x100 w=64x3x3x3"
        process.build(problem, plan).execute(problem, plan=number + 1).launch().wait()

    return step, {"setup": plan}


def repeated_setup(chance):
    create, destroy = chance.randrange(2, 9) * MS, chance.randrange(1, 4) * MS

    def step(process, _):
        process.call("cublasCreate", "handle", create, flags=["builds"], line=7).launch().wait()
        process.call("cublasDestroy", "release", destroy, line=9)

    return step, {"setup": create, "teardown": destroy}


def recompile(chance):
    host = chance.randrange(10, 90) * MS

    def step(process, number):
        process.host(host).call("cuModuleLoadData", "module", MS, "module from memory", hashed=number + 1, line=10)
        process.launch().wait()

    return step, {"host": host, "setup": MS}


HABITS = [
    *(healthy, host_bound, sync_stall, launch_bound, slow_query, allocation_churn, pageable_transfers, round_trip),
    *(managed_migration, shape_churn, repeated_setup, recompile),
]


def program(habit, seed, before_step=lambda process, number: None, threads=1):
    chance = random.Random(f"{habit.__name__} {seed}")
    process = Process().host(chance.randrange(SECOND)).start_cuda().launch(ns=5 * MS).wait()
    step, planted = habit(chance)
    process.loop_start = process.now
    for process.thread in range(1, threads + 1):
        process.now = process.loop_start
        for number in range(STEPS):
            before_step(process, number)
            step(process, number)
    return process, planted


def with_a_polling_thread(habit, seed):
    process, _ = program(habit, seed)
    end, chance = process.now, random.Random(seed)
    process.thread, process.now = 9, process.loop_start
    while process.host(chance.randrange(300 * US, 3 * MS)).now < end - MS:
        if chance.random() < 0.5:
            process.call("cudaEventQuery", "poll", US, amount=1, flags=["event"], status=chance.choice([0, 600]))
        else:
            process.call("cudaMemGetInfo", "query", 200 * US, line=90)
    process.now = end
    return process, {}


def with_late_first_uses(habit, seed):
    late = set(random.Random(seed).sample(range(STEPS), 6))
    return program(habit, seed, lambda p, n: n in late and p.launch(f"late{n}", ns=600 * US, line=11).wait(line=12))[
        0
    ], {}


def on_a_pool_of_threads(habit, seed):
    chance = random.Random(seed)
    return program(habit, seed, lambda p, _: setattr(p, "thread", chance.randrange(1, 5)))[0], {}


def on_threads_side_by_side(habit, seed):
    return program(habit, seed, threads=4)[0], {}


def in_a_full_trace(habit, seed):
    process, _ = program(habit, seed)
    full = random.Random(seed).randrange(process.loop_start, (process.loop_start + process.now) // 2)
    return process, {"fold": folding.after(full)}


def diagnosis(document):
    found = (row for row in document["findings"] if row["kind"] != "cold-start")
    return {row["kind"]: (row["site"]["line"], pytest.approx(row["saving_seconds"], rel=0.05)) for row in found}


def check_balance(document, process):
    (row,) = document["processes"]
    booked = sum(account["seconds"] for account in row["accounts"])
    ends = [call.start + call.ns for lane in process.lanes.values() for call in lane.calls]
    assert booked == pytest.approx((max(process.now, *ends) - process.start) / SECOND, abs=1e-9)
    assert booked - accounts(document)["recorder"] == pytest.approx(row["wall_seconds"], abs=1e-9)
    assert row["cold_seconds"] <= row["wall_seconds"]
    for finding in document["findings"]:
        assert finding["saving_seconds"] <= finding["cost_seconds"] <= row["wall_seconds"]
    alone = sum(finding["cost_seconds"] for finding in document["findings"] if not finding["overlaps"])
    assert alone <= row["covered_seconds"] + 1e-9 <= row["wall_seconds"] + 2e-9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("habit", HABITS)
def test_the_accounts_hold_what_was_planted_and_the_habit_is_named(habit, seed, trace):
    process, planted = program(habit, seed)
    document = report(process.write(trace))
    check_balance(document, process)
    booked = accounts(document, "start-up") + accounts(document, "steady")
    booked["setup"] -= 0.225
    assert {name: booked[name] for name in planted} == pytest.approx(
        {name: STEPS * ns / SECOND for name, ns in planted.items()}, rel=0.005
    )
    assert list(diagnosis(document)) == ([] if habit is healthy else [habit.__name__.replace("_", "-")])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "change",
    [with_a_polling_thread, with_late_first_uses, on_a_pool_of_threads, on_threads_side_by_side, in_a_full_trace],
)
@pytest.mark.parametrize("habit", HABITS)
def test_what_does_not_change_the_cause_changes_no_diagnosis(habit, change, seed, tmp_path):
    process, options = change(habit, seed)
    changed = report(process.write(tmp_path / "changed", **options))
    check_balance(changed, process)
    assert changed["processes"][0]["accounts_estimated"] == (change is in_a_full_trace)
    assert diagnosis(changed) == diagnosis(report(program(habit, seed)[0].write(tmp_path / "plain")))


def any_call(process, chance):
    ns, line = int(10 ** chance.uniform(2, 7.5)), chance.randrange(1, 6)
    problem = f"conv fwd f32 x=8x3x{chance.randrange(9)}x100 w=64x3x3x3"
    nested = [("inner", chance.choice(["module", "alloc", "wait", "launch", "overhead"]), ns // 3)] * chance.randrange(
        3
    )
    flags = chance.choice([[], [], ["repeated"], ["returned"], ["unhindered"]])
    calls = [
        lambda: process.launch(f"k{chance.randrange(4)}", ns, line, faults=chance.choice([0, 0, 3])),
        lambda: process.wait(ns, line, stream=chance.randrange(2)),
        lambda: process.copy(
            chance.choice([UP, DOWN]), chance.choice([PAGEABLE, PINNED]), 1 << chance.randrange(28), ns, line, flags
        ),
        lambda: process.build(problem, ns + US, line),
        lambda: process.execute(problem, chance.randrange(1, 4), ns, line, nested=nested),
        lambda: process.call("cuModuleLoadData", "module", ns, "module from memory", hashed=chance.randrange(1, 30)),
        lambda: process.call("cudaEventQuery", "poll", ns, amount=1, flags=["event"], status=chance.choice([0, 600])),
        lambda: process.call("hashing", "overhead", ns, library="coldspot"),
        lambda: process.call(
            role := chance.choice(["alloc", "free", "release", "query", "event-time"]), role, ns, line=line
        ),
    ]
    chance.choice(calls)().host(int(10 ** chance.uniform(0, 7.5)))


@pytest.mark.parametrize("seed", range(30))
def test_the_books_balance_whatever_the_calls(seed, trace):
    chance, process = random.Random(seed), Process().start_cuda()
    began = process.now
    for process.thread in range(1, chance.randrange(2, 7)):
        process.use_gpu(chance.randrange(2)).now = began + chance.randrange(SECOND)
        for _ in range(chance.randrange(1, 400)):
            any_call(process, chance)
    fold = folding.after(began + chance.randrange(SECOND)) if seed % 2 else None
    document = report(process.write(trace, fold=fold))
    check_balance(document, process)
    made = Counter(call.role != "overhead" for lane in process.lanes.values() for call in lane.calls)
    assert sum(row["calls"] for row in document["calls"]) == made[True]


def any_loop(seed):
    """Small calls in a random step, with the GPU's own times for some."""
    chance, process = random.Random(seed), Process().start_cuda().launch(ns=5 * MS).wait()

    def any_piece():
        gap_ns, ns, kernel_ns = (int(10 ** chance.uniform(3, top)) for top in (4.7, 4.7, 5))
        line, flags = chance.randrange(1, 6), chance.choice([[], [], [], ["repeated"], ["returned"]])
        copy = chance.choice([UP, DOWN]), chance.choice([PAGEABLE, PINNED]), chance.choice([4, 4, 1 << 20])
        call = chance.choice(
            [
                *[lambda: process.launch(line=line)] * 4,
                *[lambda: process.copy(*copy, ns, line, flags)] * 2,
                lambda: process.wait(ns, line),
                lambda: process.call("cudaMemGetInfo", "query", ns, line=line),
            ]
        )
        return gap_ns, kernel_ns * (seed % 2), call

    step = [any_piece() for _ in range(chance.randrange(2, 10))]
    for gap_ns, kernel_ns, call in step * 600:
        process.host(gap_ns)
        if kernel_ns:
            process.kernel_ran("kernel", process.now, kernel_ns // 10)
        call()
    return process.wait(line=99)


@pytest.mark.parametrize("seed", range(40))
def test_findings_that_name_no_overlap_fit_into_the_run(seed, trace):
    process = any_loop(seed)
    document = report(process.write(trace))
    check_balance(document, process)
    separate = [row for row in document["findings"] if row["kind"] != "tiny-transfers" or not row["overlaps"]]
    assert sum(row["cost_seconds"] for row in separate) <= document["wall_seconds"] + 1e-6
