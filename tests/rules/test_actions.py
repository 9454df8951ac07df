"""What the report tells people to do, and that the evidence chooses it."""

import os

import pytest
from harness import TRACES, coldspot, report
from madeup import DOWN, MS, PAGEABLE, SECOND, UP, US, Process
from madeup_samples import IMPORTING, LOADER, PACKAGES, STANDARD, Sampled

DATA = PACKAGES + "torch/utils/data/"
FETCH = (LOADER, (DATA + "_utils/fetch.py", "fetch"))
AWAIT = (LOADER, (DATA + "dataloader.py", "_get_data"))
SPAWN = (("<string>", "<module>"), (STANDARD + "multiprocessing/spawn.py", "_main"))


def warm(kind=Sampled, **options):
    return kind(framework="torch", **options).start_cuda().launch().wait()


def steps(process, count, body):
    for _ in range(count):
        body(process)
        process.launch().wait()
    return process


def actions(process, trace):
    return [action for action in report(process.write(trace))["actions"] if not action["only_moves"]]


def titles(process, trace):
    return [action["title"] for action in actions(process, trace)]


def near(seconds):
    return pytest.approx(seconds, rel=0.1)


def small_steps(blocks, reads_back=True, product=None, line=10):
    process = warm(Process)
    for _ in range(1000):
        for _ in range(5):
            process.launch(detail=blocks.bit_length() << 8, line=line).host(30 * US)
        if product:
            process.call("cublasSgemm", "work", 5 * US, product, flags=["stream"], line=line)
        if reads_back:
            process.copy(DOWN, PAGEABLE, 4, 20 * US, line=line)
    return process.wait()


@pytest.mark.parametrize(
    ("options", "is_cpus"),
    [
        ({"blocks": 1}, True),
        ({"blocks": 1, "product": "gemm f32 m=8 n=8 k=8"}, True),
        ({"blocks": 1, "product": "gemm f32 m=4096 n=1 k=4096"}, False),
        ({"blocks": 1, "product": "matmul f32 a=4096x4096 b=4096x1 d=4096x1"}, False),
        ({"blocks": 1000}, False),
        ({"blocks": 0}, False),
        ({"blocks": 1, "reads_back": False}, False),
    ],
    ids=["tiny", "a tiny product", "a large one", "large operands", "large kernels", "sizes unknown", "nothing waits"],
)
def test_the_cpu_is_advised_only_for_tiny_steps_that_wait(trace, options, is_cpus):
    document = report(small_steps(**options).write(trace))
    assert document["verdict"].startswith("This job is faster on the CPU") == is_cpus
    (action,) = (action for action in document["actions"] if not action["only_moves"])
    assert action["title"] == ("Run this on the CPU" if is_cpus else "Do more in each call")
    assert ('device="cpu"' in action["fix"] and "coldspot diff" in action["fix"]) == is_cpus


def test_the_cpu_also_spares_the_start_of_cuda(trace):
    (action,) = report(small_steps(1).write(trace))["actions"]
    assert {name.split("@")[0] for name in action["findings"]} == {"launch-bound", "tiny-transfers", "cold-start/cuda"}


def test_a_librarys_launches_and_copies_are_not_the_users_to_remove(trace):
    line = [
        (PACKAGES + "solver/loop.py", "iterate", 7),
        (PACKAGES + "solver/api.py", "solve", 3),
        ("/app/train.py", "step", 10),
    ]
    document = report(small_steps(1000, line=line).write(trace))
    fixes = [finding["fix"] for finding in document["findings"] if finding["kind"] != "cold-start"]
    assert len(fixes) == 2 and all("inside solve (solver)" in fix and ".item()" not in fix for fix in fixes)


@pytest.mark.parametrize(
    ("frame", "framework", "title"),
    [
        ((PACKAGES + "jax/_src/numpy/ufunc_api.py", "__call__"), "jax", "Compile the whole step"),
        ((PACKAGES + "torch/optim/adam.py", "_single_tensor_adam"), "torch", "Fuse the optimizer's step"),
        ((PACKAGES + "transformers/generation/utils.py", "_sample"), "torch", "Generate for many prompts at once"),
    ],
)
def test_small_launches_are_cured_by_what_makes_them(trace, frame, framework, title):
    process = Sampled(framework=framework).start_cuda().launch().wait()
    for _ in range(10_000):
        process.does(50 * US, 10, frame).launch()
    assert titles(process.wait(), trace) == [title]


def test_printing_tensors_is_one_action_with_all_that_its_line_costs(trace):
    process, printing = warm(), (PACKAGES + "torch/_tensor_str.py", "_str")
    for _ in range(300):
        for _ in range(500):
            process.does(8 * US, 30, printing).copy(DOWN, PAGEABLE, 4, 8 * US)
        for _ in range(8):
            process.does(150 * US, 30, printing).launch(line=30).wait(line=30)
    document = report(process.write(trace))
    (action,) = (action for action in document["actions"] if not action["only_moves"])
    assert action["title"] == "Keep tensors out of the loop's messages"
    assert {name.split("@")[0] for name in action["findings"]} == {"tiny-transfers", "unexplained"}
    assert "None is known" not in coldspot("report", trace).stdout


@pytest.mark.parametrize(
    ("frames", "title"),
    [
        ((*FETCH, 7), "Make the batches on other cores"),
        ((*FETCH, (DATA + "dataset.py", "__getitems__"), 7), "Make the batches on other cores"),
        ((*FETCH, (DATA + "dataset.py", "__getitem__")), "Index a whole batch at once"),
        (AWAIT, "Make the batches faster"),
        (
            (*AWAIT, (PACKAGES + "torch/multiprocessing/reductions.py", "rebuild_storage_fd")),
            "Receive fewer tensors from the loader's workers",
        ),
        (((PACKAGES + "transformers/tokenization_utils_base.py", "__call__"),), "Tokenise less, or ahead of time"),
        (
            ((PACKAGES + "sklearn/metrics/_ranking.py", "roc_auc_score"),),
            "Speed up roc_auc_score (sklearn)",
        ),
    ],
)
def test_the_host_is_cured_by_what_it_does(trace, frames, title):
    (action,) = actions(steps(warm(), 40, lambda each: each.does(50 * MS, 5, *frames)), trace)
    assert (action["title"], action["saving_seconds"]) == (title, near(2))


def test_a_thread_that_receives_for_the_loader_is_looked_at_too(trace):
    process = warm().became(
        "socket", (PACKAGES + "torch/multiprocessing/reductions.py", "rebuild_storage_fd"), thread=7
    )
    steps(process, 40, lambda each: each.does(50 * MS, 5, *AWAIT, state="lock"))
    assert titles(process, trace) == ["Receive fewer tensors from the loader's workers"]


def test_workers_cannot_help_with_data_on_the_gpu(trace):
    stack = [(*frame, 1) for frame in reversed(FETCH)] + [("/app/train.py", "step", 5)]
    (action,) = actions(steps(warm(), 40, lambda each: each.does(50 * MS, 5, *FETCH, 7).launch(line=stack)), trace)
    assert "on the GPU already, so workers cannot help" in action["fix"]


def test_workers_that_import_are_to_be_forked(trace):
    process = warm().child(200, "python").became("running", 2, IMPORTING, pid=200)
    process.does(2 * SECOND, 5, LOADER, (DATA + "dataloader.py", "_get_iterator"), state="pipe").launch().wait()
    (action,) = actions(process, trace)
    assert "set_forkserver_preload" in action["fix"] and action["saving_seconds"] == near(2)


def test_the_collections_that_a_loader_sets_off_go_with_it(trace):
    def body(each):
        each.does(50 * MS, 5, *FETCH, 7).does(30 * MS, 5, *FETCH, 7, state="collecting")

    (action,) = actions(steps(warm(), 40, body), trace)
    assert (len(action["findings"]), action["saving_seconds"]) == (2, near(3.2))


@pytest.mark.parametrize(
    ("code", "says"), [("gc.collect()", "Remove this call"), ("rows = parse()", "Call gc.freeze()")]
)
def test_an_explicit_collection_is_told_apart(trace, tmp_path, code, says):
    source = tmp_path / "train.py"
    source.write_text(code + "\n")
    os.utime(source, (1, 1))
    (action,) = actions(
        steps(warm(source=str(source)), 40, lambda each: each.does(50 * MS, 1, state="collecting")), trace
    )
    assert action["fix"].startswith(says)


@pytest.mark.parametrize(
    ("package", "is_used", "expected"),
    [("torch", False, []), ("plots", True, []), ("plots", False, ["Import plots only where it is needed"])],
)
def test_an_import_is_an_action_only_if_nothing_uses_it(trace, package, is_used, expected):
    module = PACKAGES + package + "/__init__.py"
    process = Sampled().does(2 * SECOND, 1, IMPORTING, (module, "<module>")).start_cuda().launch().wait()
    assert titles(process.does(30 * MS, 5, *[(module, "draw")] * is_used), trace) == expected


def test_a_spawned_child_is_to_be_forked(trace):
    process = Sampled().does(2 * SECOND, *SPAWN, 1, IMPORTING, (PACKAGES + "torch/__init__.py", "<module>"))
    (action,) = actions(process.start_cuda().launch().wait(), trace)
    assert action["title"].startswith("Fork the children") and action["saving_seconds"] == near(2)


def test_processes_in_turn_get_one_action_that_spares_all_but_the_first(trace):
    for number in range(4):
        process = Process(pid=100 + number).host(SECOND).start_cuda().launch(ns=300 * MS).wait()
        process.write(trace, epoch_ns=10**18 + number * 2 * SECOND)
    (action,) = report(trace)["actions"]
    assert (action["title"], action["saving_seconds"]) == ("Do the jobs in one long-lived process", near(3 * 1.52))


@pytest.mark.parametrize(
    ("state", "says"),
    [
        (None, "is off: set JAX_COMPILATION_CACHE_DIR"),
        ("unwritable", "cannot be written"),
        ("new", "did not exist yet"),
        ("present", "under a second"),
    ],
)
def test_it_says_why_a_cache_missed(trace, state, says):
    process = Sampled(facts={"cache.JAX_COMPILATION_CACHE_DIR": state} if state else {}).start_cuda()
    process.does(SECOND, 4, (PACKAGES + "jax/_src/compiler.py", "backend_compile")).launch().wait()
    assert says in actions(process, trace)[0]["fix"]


def test_copies_in_both_directions_are_not_called_uploads(trace):
    process = warm(Process)
    for _ in range(2000):
        process.copy(UP, PAGEABLE, 4, 30 * US, line=5).copy(DOWN, PAGEABLE, 4, 9 * US, line=6).copy(
            DOWN, PAGEABLE, 4, 9 * US, line=7
        )
    (finding,) = (row for row in report(process.write(trace))["findings"] if row["kind"] == "tiny-transfers")
    assert "tiny copies" in finding["title"] and "2,000 go up, and 4,000 come down" in finding["evidence"]


@pytest.mark.parametrize(("wait_line", "only_queues"), [(40, False), (20, True)])
def test_a_timer_reads_only_the_queueing_unless_the_line_waits(trace, wait_line, only_queues):
    process = Process().start_cuda().build("conv", 100 * MS).execute("conv").wait(line=wait_line)
    (timing,) = (row["timing"] for row in report(process.write(trace))["findings"] if row["timing"])
    assert ("time to queue" in timing) == only_queues


@pytest.mark.parametrize("name", sorted(path.name for path in TRACES.iterdir() if path.is_dir()))
def test_no_second_is_counted_twice_and_each_action_saves_something(name):
    document = report(TRACES / name)
    costs = {finding["id"]: finding["cost_seconds"] for finding in document["findings"]}
    savings = [action["saving_seconds"] for action in document["actions"]]
    assert savings == sorted(savings, reverse=True) and all(savings) and sum(savings) <= document["wall_seconds"]
    for action in document["actions"]:
        assert action["saving_seconds"] <= 1.001 * sum(costs[name] for name in action["findings"])


@pytest.mark.parametrize(
    ("code", "times", "title"),
    [
        ("x = torch.tensor(frames)", 40, "Make the tensor from one array"),
        ("x = torch.randn(n, n).cuda()", 40, "Make the tensor on the GPU"),
        ("x = torch.randn(n, device=gpu) * sum(weights)", 40, "Speed up train.py:1"),
        ("rows = np.vstack([rows, row])", 40, "Join the arrays once"),
        ("table = np.vstack(rows)", 1, "Keep the result of train.py:1"),
    ],
)
def test_a_slow_call_is_known_by_its_line_unless_that_follows_the_remedy(code, times, title, trace, tmp_path):
    (source := tmp_path / "train.py").write_text(f"{code}\n")
    os.utime(source, (1, 1))
    assert titles(steps(warm(source=str(source)), times, lambda each: each.does(2000 * MS // times, 1)), trace) == [
        title
    ]


def test_a_stack_recorded_for_each_operation_is_a_mode_for_debugging(trace):
    process = warm()
    for _ in range(10_000):
        process.does(50 * US, 10, (STANDARD + "traceback.py", "extract_stack")).launch()
    assert "detect_anomaly" in actions(process.wait(), trace)[0]["fix"]


@pytest.mark.parametrize(
    ("inner", "title"), [(1000, "Replace the inner loop of train.py:7"), (50, "Do more in each call")]
)
def test_a_line_that_loops_by_itself_is_not_to_be_batched(trace, inner, title):
    process = warm(Process)
    for _ in range(20):
        for _ in range(inner):
            process.launch("piece", line=7).host(20 * US)
        process.launch().wait()
    assert titles(process, trace) == [title]


def test_a_busy_gpu_is_the_verdict(trace):
    process = warm(Process)
    for _ in range(100):
        process.launch().wait(20 * MS)
    assert (
        "the GPU itself sets the loop's pace, with 2.00 s of work; --gpu-time"
        in report(process.write(trace))["verdict"]
    )


@pytest.mark.parametrize(("steps_in_all", "is_told"), [(5, True), (40, False)])
def test_a_warm_up_is_left_out_beside_a_much_slower_loop(trace, steps_in_all, is_told):
    document = report(steps(warm(), steps_in_all, lambda each: each.does(50 * MS, 5)).write(trace))
    assert any(action["only_moves"] for action in document["actions"]) == is_told


@pytest.mark.parametrize(
    "step",
    [
        lambda each, _: each.launch().wait(50 * MS),
        lambda each, _: each.launch().host(45 * MS).wait(5 * MS),
        lambda each, _: each.launch().wait(45 * MS).host(5 * MS),
        lambda each, number: each.launch().wait(50 * MS).host(9 * SECOND * (number == 100)),
        lambda each, _: each.launch().does(50 * MS, 5, state="lock"),
        lambda each, _: each.launch().wait(40 * MS).call("coldspot", "overhead", 15 * MS),
    ],
    ids=["busy", "overlapped", "mostly-busy", "one-pause", "hidden-waits", "recorder"],
)
def test_a_warm_up_is_told_beside_a_long_loop_that_does_not_starve_the_gpu(trace, step):
    conv = "conv fwd f32 x=8x3x32x32 w=64x3x3x3"
    process = warm().build(conv, 800 * MS).execute(conv)
    for number in range(400):
        step(process, number)
    assert any(action["only_moves"] for action in report(process.write(trace))["actions"])


def test_a_tool_that_the_start_waits_for_is_to_run_ahead_of_time():
    """The fixed form of this job leaves out its two calls of gzip, which took 7.8 s."""
    document = report(TRACES / "prepare_then_serve")
    action = document["actions"][0]
    assert (action["title"], action["saving_seconds"]) == ("Run gzip ahead of time", near(7.8))
    assert document["verdict"].endswith("the start waits for gzip.")


@pytest.mark.parametrize(
    ("frames", "times", "titles"),
    [
        ([], 1, ["Do not sleep"]),
        ([(PACKAGES + "tracker/client.py", "flush")], 1, []),
        ([(PACKAGES + "tracker/client.py", "flush")], 40, ["Keep flush (tracker) out of the loop"]),
    ],
)
def test_a_librarys_sleep_is_not_the_users_to_remove(trace, frames, times, titles):
    process = Sampled()
    for _ in range(times):
        process.does(2 * SECOND // times, 7, *frames, state="asleep").launch().wait()
    assert [action["title"] for action in report(process.write(trace))["actions"]] == titles


@pytest.mark.parametrize(
    ("fetching", "named"),
    [
        ((PACKAGES + "huggingface_hub/file_download.py", "http_get"), ["HF_HUB_OFFLINE"]),
        ((PACKAGES + "torch/hub.py", "download_url_to_file"), ["TORCH_HOME"]),
        ((PACKAGES + "torchvision/datasets/utils.py", "download_url"), ["root"]),
        ((STANDARD + "urllib/request.py", "urlretrieve"), []),
    ],
)
def test_a_download_is_one_cost_whatever_the_thread_does_in_it(trace, fetching, named):
    process = Sampled()
    for state in "socket", "running", "disk":
        process.does(SECOND, 3, fetching, (STANDARD + "ssl.py", "read"), state=state)
    document = report(process.start_cuda().launch().wait().write(trace))
    first = document["actions"][0]
    assert (first["title"], first["saving_seconds"]) == ("Fetch it ahead of time", pytest.approx(3, rel=0.03))
    assert [word for word in ("HF_HUB_OFFLINE", "TORCH_HOME", "root") if word in first["fix"]] == named
    assert document["verdict"].endswith("most where files are downloaded.")
    assert "warm" not in [note["topic"] for note in document["notes"]]


def test_a_context_manager_is_not_what_is_slow(trace):
    process = Sampled().start_cuda().launch().wait()
    for _ in range(20):
        decorator = PACKAGES + "torch/utils/_contextlib.py", "inference_mode"
        process.does(50 * MS, 3, decorator, (PACKAGES + "words/model.py", "encode")).launch().wait()
    assert report(process.write(trace))["actions"][0]["title"] == "Speed up encode (words)"
