"""The real libraries under the shim, as far as they go without a GPU."""

import pytest
from harness import execute, findings, line_of, record, report
from toolkit import HERE, compiler, has_gpu, need

NO_FAKES = {"LD_LIBRARY_PATH": None}
RUNTIMES = {"shared": ["-lcudart"], "static": ["-lcudart_static", "-ldl", "-lrt", "-pthread"]}


def build(directory, runtime):
    need("cudnn.h", "cublas_v2.h", "nvrtc.h")
    compiler(HERE / "statuses.c", *RUNTIMES[runtime], "-lcudnn", "-lcublas", "-lnvrtc", "-o", directory / "statuses")
    return directory / "statuses"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_answers_are_the_same_with_the_shim(runtime, tmp_path, trace):
    program = build(tmp_path, runtime)
    alone, recorded = execute(program, env=NO_FAKES), record(trace, program, env=NO_FAKES)
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, alone.stderr)
    calls = {row["api"]: (row["calls"], row["failed"]) for row in report(trace)["calls"]}
    assert calls["cudnnConvolutionForward"] == (1, 1)
    assert calls["nvrtcCompileProgram"] == (1, 0)


def test_a_failed_start_is_reported_with_its_line(tmp_path, trace):
    if has_gpu():
        pytest.skip("CUDA starts on this machine")
    record(trace, build(tmp_path, "shared"), env=NO_FAKES)
    (finding,) = findings(report(trace), "no-gpu-work")
    assert "cudaGetDeviceCount" in finding["title"] + finding["evidence"]
    assert finding["site"]["line"] == line_of(HERE / "statuses.c", "cudaGetDeviceCount")
