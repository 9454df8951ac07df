"""What the report says that `coldspot warm` would win."""

import pytest
from harness import TRACES, coldspot, report
from madeup import MS, SECOND
from madeup_samples import DYNAMO, IMPORTING, INDUCTOR, PACKAGES, STANDARD, Sampled
from madeup_trees import Member, app, importing

BYTECODE = (IMPORTING, ("<frozen importlib._bootstrap_external>", "source_to_code"))
CODEGEN = (DYNAMO, INDUCTOR, (INDUCTOR[0], "fx_codegen_and_compile"))
XLA = ((PACKAGES + "jax/_src/compiler.py", "backend_compile_and_load"),)
MISSES = {"PYTHONPYCACHEPREFIX": BYTECODE, "TORCHINDUCTOR_CACHE_DIR": CODEGEN, "JAX_COMPILATION_CACHE_DIR": XLA}


def started(*, imports=2 * SECOND, framework="torch", **facts):
    facts = {name.replace("_", "-"): value for name, value in facts.items()}
    return Sampled(framework=framework, facts=facts).does(imports, 3, IMPORTING)


def finished(process):
    process.start_cuda()
    for _ in range(100):
        process.launch().wait()
    return process


def predicted(trace, topic="warm"):
    return sum(note["saving_seconds"] for note in report(trace)["notes"] if note["topic"] == topic)


def near(seconds):
    return pytest.approx(seconds, rel=0.05)


@pytest.mark.parametrize("variable", MISSES)
def test_what_a_full_cache_would_skip_is_won(trace, variable):
    finished(started().does(SECOND, 4, *MISSES[variable])).write(trace)
    assert predicted(trace) == near(1)
    action = report(trace)["actions"][0]
    assert (action["title"], action["saving_seconds"]) == ("Keep what the start compiles and reads", near(1))
    assert variable in action["fix"]


def test_the_action_gives_each_reason_once(trace):
    shell = Member("sh job.sh")
    shell.awaits(shell.spawn("python prepare.py").does(2 * SECOND, 3, *BYTECODE))
    trainer = shell.spawn("python train.py", facts={"env.PYTHONDONTWRITEBYTECODE": 1})
    shell.awaits(finished(trainer.does(SECOND, 4, *BYTECODE)))
    fix = report(shell.write(trace))["actions"][0]["fix"]
    assert [fix.count(words) for words in ("If the next run", "compileall", "so unset it.")] == [1, 1, 1]


def test_every_process_that_the_run_waits_for_counts_and_no_other(trace):
    shell = Member("sh job.sh")
    shell.awaits(shell.spawn("python prepare.py").does(2 * SECOND, 3, *BYTECODE))
    shell.spawn("python monitor.py").does(5 * SECOND, 3, *BYTECODE)
    shell.awaits(finished(shell.spawn("python train.py").does(SECOND, 4, *CODEGEN)))
    assert predicted(shell.write(trace)) == near(3)


@pytest.mark.parametrize(("compiling", "first", "second"), [(4, 5, 1), (0, 2, 0)])
def test_the_first_action_has_all_that_it_would_win_by_itself(trace, compiling, first, second):
    """Forking would spare all of the child's 2 s of imports, and bytecode half of them."""
    parent = Member().does(SECOND, app("<module>"), *importing("torch"))
    child = parent.spawn("python -c from multiprocessing.spawn import spawn_main")
    spawned = ("<string>", "<module>"), (STANDARD + "multiprocessing/spawn.py", "spawn_main"), app("<module>")
    child.does(SECOND, *spawned, *importing("torch")).does(SECOND, *spawned, *importing("torch"), *BYTECODE)
    parent.awaits(finished(child.does(compiling * SECOND + MS, 4, *CODEGEN)))
    savings = [
        action["saving_seconds"] for action in report(parent.write(trace))["actions"] if not action["only_moves"]
    ]
    assert [*savings, 0][:2] == pytest.approx([first, second], abs=0.05)


def test_ranks_that_compile_side_by_side_win_it_once(trace):
    launcher = Member("python launch.py")
    ranks = [finished(launcher.spawn("python train.py").does(2 * SECOND, 4, *CODEGEN)) for _ in range(2)]
    assert predicted(launcher.awaits(*ranks).write(trace)) == near(2)


def test_what_is_compiled_once_after_the_start_is_won_too(trace):
    process = finished(started()).does(SECOND, 4, *CODEGEN).launch().wait()
    assert predicted(process.write(trace)) == near(1)


def test_tracing_is_done_again_whatever_the_cache_holds(trace):
    assert predicted(finished(started().does(3 * SECOND, 4, DYNAMO).does(SECOND, 4, *CODEGEN)).write(trace)) == near(1)


def test_the_wait_for_the_disk_is_won(trace):
    assert predicted(finished(started().does(2 * SECOND, 3, IMPORTING, state="disk")).write(trace)) == near(2)


@pytest.mark.parametrize(("state", "seconds"), [("filling", 1), ("kernel", 0)])
def test_the_kernels_work_of_filling_the_page_cache_is_won(trace, state, seconds):
    assert predicted(finished(started().does(2 * SECOND, 3, IMPORTING, state=state)).write(trace)) == near(seconds)


def test_writing_cannot_be_done_ahead(trace):
    saving = (PACKAGES + "torch/serialization.py", "save")
    assert not predicted(finished(started().does(2 * SECOND, 4, saving, state="disk")).write(trace))


def test_the_disk_inside_a_call_counts_too(trace):
    process = started().start_cuda().launch("first", SECOND, usage=(200 * MS, 900, 0))
    assert predicted(finished(process).write(trace)) == near(0.8)


def test_waiting_for_the_first_request_does_not_dilute_the_gain(trace):
    process = started().does(SECOND, 4, *CODEGEN).does(60 * SECOND, 5, state="socket")
    assert predicted(finished(process).write(trace)) == near(1)


def test_a_program_that_gives_the_gpu_no_work_has_no_start_up_to_shorten(trace):
    assert not predicted(started().does(SECOND, 4, *CODEGEN).start_cuda().write(trace))


def test_what_comes_after_the_start_is_not_counted(trace):
    process = finished(started())
    for _ in range(20):
        process.does(100 * MS, 8, state="disk").launch().wait()
    assert not predicted(process.write(trace))


@pytest.mark.parametrize(("imports", "seconds"), [(8 * SECOND, 1), (10 * SECOND, 0)])
def test_it_must_be_a_tenth_of_the_start(trace, imports, seconds):
    assert predicted(finished(started(imports=imports).does(SECOND, 4, *CODEGEN)).write(trace)) == near(seconds)


def test_a_trifle_is_not_worth_a_plan(trace):
    assert not predicted(finished(started(imports=MS).does(70 * MS, 4, *CODEGEN)).write(trace))


def test_a_warmed_start_is_not_told_to_warm(trace):
    assert not predicted(finished(started(set_at_start="COLDSPOT_WARM").does(SECOND, 4, *CODEGEN)).write(trace))


def test_nor_is_it_for_a_process_that_uses_no_cuda(trace):
    front = Member("python front.py").does(2 * SECOND, 3, IMPORTING, state="disk")
    front.awaits(finished(front.spawn("python engine.py", facts={"set-at-start": "COLDSPOT_WARM"})))
    assert "coldspot warm" not in coldspot("report", front.write(trace)).stdout


@pytest.mark.parametrize(("cache", "seconds"), [("new", 1), ("present", 0), ("off", 0)])
def test_nvrtc_is_spared_only_if_the_drivers_cache_was_lost(trace, cache, seconds):
    process = (
        started(framework=None, jit_cache=cache).start_cuda().call("nvrtcCompileProgram", "compile", SECOND, line=5)
    )
    assert predicted(finished(process).write(trace)) == near(seconds)


@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_a_framework_with_a_cache_compiles_only_what_that_lacks(trace, framework):
    process = started(framework=framework, jit_cache="present")
    process.start_cuda().call("nvrtcCompileProgram", "compile", SECOND, line=5)
    assert predicted(finished(process).write(trace)) == near(1)


@pytest.mark.parametrize(("cache", "seconds"), [("new", 1), ("present", 0)])
def test_what_cudnn_compiles_is_kept_by_the_driver_and_not_by_the_framework(trace, cache, seconds):
    problem, compiling = "attention fwd bf16 q=8x12x256x64", [("nvrtcCompileProgram", "compile", SECOND)]
    process = started(jit_cache=cache).start_cuda().build(problem, SECOND + MS, nested=compiling).execute(problem)
    assert predicted(finished(process).write(trace)) == near(seconds)
    assert all("PYTORCH_KERNEL" not in action["fix"] for action in report(trace)["actions"])


def test_no_cache_keeps_a_graph(trace):
    process = started(jit_cache="new").start_cuda().call("cudaGraphInstantiate", "graph-build", SECOND, line=5)
    assert not predicted(finished(process).write(trace))


def test_ptx_that_the_driver_compiled_is_kept(trace):
    process = started(jit_cache="present").start_cuda()
    process.call("cuModuleLoadData", "module", SECOND, flags=["ptx"], nested=[("jit", "jit", 990 * MS)])
    assert predicted(finished(process).write(trace)) == near(1)


def test_a_real_start_with_empty_caches():
    """Without coldspot, on an H100, it took 1.38 s with empty caches and 0.65 s with full ones."""
    assert predicted(TRACES / "cupy_fft") == pytest.approx(1.38 - 0.65, rel=0.25)


@pytest.mark.parametrize(("imports", "seconds"), [(SECOND, 0.22), (150 * MS, 0.15), (20 * MS, 0), (5 * SECOND, 0)])
def test_cuda_can_be_started_only_in_the_time_before_it_is_needed(trace, imports, seconds):
    assert predicted(finished(started(imports=imports)).write(trace), "warm-cuda") == near(seconds)


@pytest.mark.parametrize(("name", "alone", "rehearsed"), [("start_conv", 0.552, 0.029), ("start_resnet", 0.920, 0.309)])
def test_real_starts_against_their_rehearsals(name, alone, rehearsed):
    """From the first use of the GPU to the result: by the recorded run's own timer, and under `warm --cuda`."""
    assert predicted(TRACES / name, "warm-cuda") == pytest.approx(alone - rehearsed, rel=0.25)


@pytest.mark.parametrize(("name", "won", "with_cuda"), [("fresh_conv", 1.49, 1.78), ("fresh_cupy_fft", 1.58, 1.71)])
def test_real_fresh_starts_against_what_their_plans_won(name, won, with_cuda):
    """By the medians of five other starts a side, on the same H100."""
    assert predicted(TRACES / name) == pytest.approx(won, rel=0.2)
    assert predicted(TRACES / name) + predicted(TRACES / name, "warm-cuda") == pytest.approx(with_cuda, rel=0.2)


@pytest.mark.parametrize(("framework", "seconds"), [("jax", 1), ("torch", 0)])
def test_only_jax_keeps_what_was_planned(trace, framework, seconds):
    process = started(framework=framework).start_cuda().build("conv", SECOND).execute("conv")
    assert predicted(finished(process).write(trace)) == near(seconds)
