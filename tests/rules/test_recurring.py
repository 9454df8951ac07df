"""Set-up that comes back, and what only looks like it."""

import pytest
from harness import findings, only, problems, report
from madeup import MS, US, Process


def conv(size, weights="64x3x3x3"):
    return f"conv fwd f32 x=8x3x{size}x{size} w={weights}"


def step(process, problem, build_ns=50 * MS):
    if build_ns:
        process.build(problem, build_ns)
    return process.execute(problem).launch()


def steady(process, steps=500):
    for _ in range(steps):
        process.launch().wait(MS)
    return process


def test_shape_churn_names_the_dimension_and_its_range(trace):
    process = Process(framework="torch").start_cuda()
    for size in range(100, 111):
        step(process, conv(size))
    finding = only(process, trace, "shape-churn")
    assert finding["saving_seconds"] == pytest.approx(0.5)
    assert "height and width from 100 to 110" in finding["evidence"]
    assert "not dying out" in finding["evidence"]
    assert "benchmark" not in finding["fix"]


def test_shape_churn_gives_the_sizes_of_the_first_layer(trace):
    process = Process(framework="torch").start_cuda()
    for size in range(100, 111):
        step(step(process, conv(size)), conv(size - 2, "64x64x3x3"), 90 * MS)
    assert "height and width from 100 to 110" in only(process, trace, "shape-churn")["evidence"]


@pytest.mark.parametrize(("sizes", "is_defended"), [([100], True), (range(100, 111), False)])
def test_the_search_is_said_to_be_worth_keeping_only_for_steady_shapes(trace, sizes, is_defended):
    process = Process(framework="torch").start_cuda()
    for size in sizes:
        process.build(conv(size), 10 * MS)
        for plan in 1, 2, 3:
            process.execute(conv(size), plan).wait(9 * MS, line=40)
            process.call("cudaEventElapsedTime", "event-time", US, line=40)
        process.execute(conv(size), 2).launch()
    fixes = [finding["fix"] for finding in findings(report(process.write(trace)), "cold-start")]
    assert any("before you turn it off" in fix for fix in fixes) == is_defended


def test_new_shapes_that_cost_too_little_to_be_churn_are_still_first_uses(trace):
    process = Process().start_cuda()
    for size in range(100, 111):
        step(process, conv(size)).launch().wait(2000 * MS)
    document = report(process.write(trace))
    first_uses = [row for row in findings(document, "cold-start") if row["id"] != "cold-start/cuda"]
    assert (problems(document), sum(row["cost_seconds"] for row in first_uses)) == ([], pytest.approx(0.55, rel=0.02))


def test_shapes_that_died_out(trace):
    process = Process().start_cuda()
    for size in range(100, 120):
        step(process, conv(size))
    assert "died out" in only(steady(process), trace, "shape-churn")["evidence"]


def test_attention_gets_its_own_advice(trace):
    process = Process(framework="torch").start_cuda()
    for length in range(130, 140):
        step(process, f"attention fwd bf16 q=4x8x{length}x64 k=4x8x{length}x64")
    finding = only(process, trace, "shape-churn")
    assert "sequence length from 130 to 139" in finding["evidence"]
    assert finding["fix"].startswith("Call torch.backends.cuda.enable_cudnn_sdp(False)")
    assert "not while generating" in finding["fix"]


@pytest.mark.parametrize(
    "first_step",
    [
        pytest.param([conv(224 - i, f"{64 + i}x3x3x3") for i in range(40)], id="many layers"),
        pytest.param([conv(256 >> i) for i in range(6)], id="one head on a pyramid"),
        pytest.param([f"gemm f32 m={64 + i} n=32 k={63 + i}" for i in range(12)], id="widening products"),
    ],
)
def test_the_many_shapes_of_a_first_step_are_no_churn(first_step, trace):
    process = Process().start_cuda()
    for problem in first_step:
        step(process, problem)
    assert problems(report(process.write(trace))) == []


def test_a_plan_built_again_on_one_thread(trace):
    process = Process(framework="torch", facts={"env.TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT": 1}).start_cuda()
    for _ in range(11):
        step(process, conv(96))
    finding = only(process, trace, "repeated-setup")
    assert finding["saving_seconds"] == pytest.approx(0.5)
    assert "LRU_CACHE_LIMIT, which is 1" in finding["fix"]


def test_many_builds_before_any_use_are_one_search(trace):
    process = Process().start_cuda()
    for _ in range(40):
        process.build(conv(96), 5 * MS)
    assert problems(report(step(process, conv(96), 0).write(trace))) == []


def test_a_handle_for_each_call_costs_its_destruction_too(trace):
    process = Process().start_cuda()
    for _ in range(201):
        process.call("cublasCreate", "handle", 300 * US, flags=["builds"], line=7).launch()
        process.call("cublasDestroy", "release", 200 * US)
    assert only(process, trace, "repeated-setup")["saving_seconds"] == pytest.approx(0.1)


@pytest.mark.parametrize(("threads_exit", "expected"), [(True, ["per-thread-setup"]), (False, [])])
def test_only_threads_that_come_and_go_repeat_their_setup(threads_exit, expected, trace):
    process = Process().start_cuda()
    for process.thread in range(1, 12):
        step(process, conv(96))
        if threads_exit:
            process.exit_thread()
    assert problems(report(process.write(trace))) == expected


def compile_and_run(process, number, name="fusion"):
    process.host(100 * MS).call("cuModuleLoadData", "module", US, "module from memory", hashed=number + 1, line=10)
    return process.launch(name)


def test_host_time_that_ends_in_a_load_is_a_recompile(trace):
    process = Process(framework="jax").start_cuda()
    for number in range(11):
        compile_and_run(process, number)
    finding = only(process, trace, "recompile")
    assert finding["saving_seconds"] == pytest.approx(1.0, rel=0.001)
    assert "jax.jit" in finding["fix"]


def test_an_autotuner_is_no_recompile(trace):
    process = Process().start_cuda()
    for number in range(11):
        compile_and_run(process, number)
        for _ in range(5):
            process.launch("fusion").call("cudaEventElapsedTime", "event-time", US)
    assert "recompile" not in problems(report(process.write(trace)))


def test_compiling_each_kernel_once_is_a_cold_start(trace):
    process = Process().start_cuda()
    for number in range(8):
        compile_and_run(process, number, f"kernel{number}")
    assert problems(report(steady(process).write(trace))) == []


@pytest.mark.parametrize(("cache", "words"), [("off", "is off"), ("unwritable", "is unwritable"), ("new", "is new")])
def test_ptx_jit_says_what_its_cache_does(cache, words, trace):
    process = Process(framework="torch", facts={"jit-cache": cache, "architecture": "sm_90"}).start_cuda()
    process.launch(ns=902 * MS, nested=[("__cuda_CallJitEntryPoint", "jit", 900 * MS)])
    finding = only(process, trace, "ptx-jit")
    assert finding["saving_seconds"] == 0.9
    assert words in finding["evidence"]
    assert "-arch=sm_90" in finding["fix"]
    assert sum(finding["saving_seconds"] for finding in findings(report(trace), "cold-start")) == pytest.approx(0.222)


@pytest.mark.parametrize(
    ("facts", "says"),
    [
        ({"architecture": "sm_90"}, "TORCH_CUDA_ARCH_LIST=9.0."),
        ({"architecture": "sm_121"}, "TORCH_CUDA_ARCH_LIST=12.1."),
        ({"env.CUDA_FORCE_JIT": "1"}, "Unset CUDA_FORCE_JIT,"),
        ({"env.CUDA_FORCE_JIT": "1", "env.CUDA_FORCE_PTX_JIT": "1"}, "Unset CUDA_FORCE_PTX_JIT,"),
        ({"env.CUDA_FORCE_JIT": "1", "env.CUDA_FORCE_PTX_JIT": "0"}, "nvcc -arch=native."),
        ({"env.CUDA_CACHE_MAXSIZE": "4096"}, "unset CUDA_CACHE_MAXSIZE"),
        ({"env.CUDA_CACHE_MAXSIZE": "4294967296"}, "CUDA_CACHE_PATH names"),
    ],
)
def test_ptx_jit_names_what_to_change(facts, says, trace):
    process = Process(framework="torch", facts={"jit-cache": "present"} | facts).start_cuda()
    process.launch(ns=902 * MS, nested=[("__cuda_CallJitEntryPoint", "jit", 900 * MS)])
    assert says in only(process, trace, "ptx-jit")["fix"]


def compile_attention(process, role):
    """One shape in five compiles for 400 ms. Each of the others finds the same source in the cache, in 45 ms."""
    for length in range(130, 145):
        problem, ns = f"attention fwd bf16 q=4x8x{length}x64 k=4x8x{length}x64", (445 if length % 5 == 4 else 45) * MS
        nested = [("nvrtcCompileProgram", role, ns)]
        process.call("cudnnBackendFinalize", "plan", ns + US, problem, flags=["builds"], line=40, nested=nested)
        steady(process.execute(problem), 20)
    return process


@pytest.mark.parametrize(
    ("cache", "role", "kept"),
    [("new", "compile", 1.2), ("present", "compile", 0), ("off", "compile", 0), ("present", "jit", 0)],
)
def test_a_full_cache_would_spare_new_shapes_what_nvrtc_takes_beyond_a_hit(cache, role, kept, trace):
    process = Process(framework="torch", facts={"jit-cache": cache}).start_cuda()
    document = report(compile_attention(process, role).write(trace))
    notes = {note["topic"]: note["saving_seconds"] for note in document["notes"]}
    assert notes.get("warm", 0) == pytest.approx(kept, abs=0.01)


def test_a_larger_warm_up_does_not_take_what_the_caches_would_really_spare(trace):
    process, nested = Process(facts={"jit-cache": "new"}).start_cuda(), [("nvrtcCompileProgram", "compile", 1045 * MS)]
    process.call("cudnnBackendFinalize", "plan", 3045 * MS, conv(100), flags=["builds"], line=40, nested=nested)
    actions = report(steady(process.execute(conv(100))).write(trace))["actions"]
    assert [(row["only_moves"], row["saving_seconds"]) for row in actions[:2]] == [
        (True, pytest.approx(2.045, abs=0.01)),
        (False, pytest.approx(1, abs=0.01)),
    ]


def test_where_keeping_wins_more_in_all_it_has_the_new_shapes_misses(trace):
    process = Process(framework="torch", facts={"jit-cache": "new"}).start_cuda()
    process.launch(ns=3002 * MS, nested=[("__cuda_CallJitEntryPoint", "jit", 3000 * MS)])
    document = report(compile_attention(process, "compile").write(trace))
    kept = [action for action in document["actions"] if "coldspot warm" in action["fix"]]
    assert findings(document, "shape-churn")[0]["id"] in kept[0]["findings"]


def test_eager_loading_is_turned_off_by_name(trace):
    """Before CUDA 12.2 it is the default, so unsetting the variable would do nothing."""
    process = Process(facts={"env.CUDA_MODULE_LOADING": "EAGER"}).start_cuda().launch()
    assert "set it to LAZY" in findings(report(process.write(trace)), "cold-start")[0]["fix"]


@pytest.mark.parametrize(("cache", "expected"), [("new", []), ("off", ["ptx-jit"])])
def test_a_librarys_own_ptx_is_a_cold_start_while_the_cache_works(cache, expected, trace):
    process = Process(facts={"jit-cache": cache}).start_cuda()
    process.call("cudnnCreate", "handle", 99 * MS, flags=["builds"], nested=[("jit", "jit", 88 * MS)]).launch()
    assert problems(report(process.write(trace))) == expected
