"""Descriptions of configurations, read from the real libraries' descriptors."""

import re

import pytest
from harness import ROOT, coldspot, execute, record, report
from toolkit import CUDA, HERE, compiler, need, release


def build(directory, source, soname, library, *options, first=None):
    part = directory / soname
    compiler("-shared", "-fPIC", "-D_GNU_SOURCE", *options, HERE / "work_calls.c", f"-Wl,-soname,{soname}", "-o", part)
    program = directory / "program"
    compiler("-w", HERE / source, part, library, f"-Wl,-rpath,{directory}", "-o", program, first=first)
    return program


class Cudnn:
    def __init__(self, major, directory):
        need("cudnn.h")
        first = release(f"cudnn{major}") if major < 9 else None
        self.major = major
        self.env = {"LD_LIBRARY_PATH": first / "lib" if first else CUDA / "lib64"}
        library = f"-l:libcudnn.so.{major}"
        self.program = build(directory, "cudnn_descriptors.c", f"libcudnn_work.so.{major}", library, first=first)

    def record(self, case, trace):
        """cuDNN 9's last error, which the program prints, shows a getter that failed."""
        alone = execute(self.program, case, env=self.env)
        assert record(trace, self.program, case, env=self.env).stdout == alone.stdout
        return trace


@pytest.fixture(scope="module", params=[9, 8, 7])
def cudnn(request, tmp_path_factory):
    return Cudnn(request.param, tmp_path_factory.mktemp("cudnn"))


def configurations(trace):
    return {row["description"]: row["calls"] for row in report(trace)["configurations"]}


def test_convolutions(cudnn, trace):
    assert configurations(cudnn.record("convolutions", trace)).keys() >= {
        "conv fwd f16 channels-last x=2x8x9x9 w=4x2x3x3 pad=2x2 dilation=2x2 groups=4 math=tensor-op algo=GEMM",
        "conv bwd-data f32 x=2x2x9x9 w=4x2x3x3 pad=1x1 algo=FFT",
        "conv bwd-filter f32 x=2x2x9x9 pad=1x1 algo=ALGO_3 w=4x2x3x3",
        "conv fwd search f32 x=2x2x9x9 w=4x2x3x3 pad=1x1",
    }


def test_a_configuration_is_its_content_and_not_its_address(cudnn, trace):
    assert configurations(cudnn.record("identities", trace)).items() >= {
        ("conv fwd f32 x=10x128x28x28 w=256x128x1x1 stride=2x2 algo=GEMM", 3),
        ("conv fwd f32 x=11x128x28x28 w=256x128x1x1 stride=2x2 algo=GEMM", 1),
    }
    assert report(trace)["processes"][0]["versions"]["cuDNN"].startswith(f"{cudnn.major}.")


def test_layers(cudnn, trace):
    assert configurations(cudnn.record("layers", trace)).keys() >= {
        "pool fwd f32 x=2x3x8x8 max stride=2x2 pad=1x1 window=3x3",
        "activation fwd f32 x=2x3x8x8 tanh",
        "softmax fwd f32 x=2x3x8x8 algo=log mode=channel",
        "batchnorm fwd inference f32 x=2x3x8x8 mode=spatial",
    }


def test_rnn(cudnn, trace):
    if cudnn.major == 7:
        pytest.skip("cuDNN 7 needs a handle, and so a GPU, to describe an RNN")
    described = configurations(cudnn.record("rnn", trace))
    assert "rnn fwd f32 x=7x3x16 lstm hidden=32 layers=2 bidirectional mode=training" in described


def test_a_backend_graph(cudnn, trace):
    if cudnn.major == 7:
        pytest.skip("cuDNN 7 has no backend API")
    events = coldspot("dump", cudnn.record("backend", trace)).stdout
    assert "conv fwd f16 channels-last x=2x8x16x16 w=4x8x3x3 stride=2x2 pad=1x1 + relu" in events


def test_cublaslt(tmp_path, trace):
    need("cublasLt.h")
    major = re.findall(r"libcublasLt\.so\.(\d+)", execute("readelf", "-d", CUDA / "lib64/libcublasLt.so").stdout)[0]
    program = build(tmp_path, "cublaslt_descriptors.c", f"libcublasLt-0123abcd.so.{major}", "-lcublasLt", "-DCUBLASLT")
    record(trace, program, env={"LD_LIBRARY_PATH": None})
    assert configurations(trace) == {
        "matmul bf16 NN a=64x64 b=64x16 d=64x16": 2,
        "matmul bf16 TN fused a=5x64x64 b=5x64x16 d=5x64x16": 1,
    }


def test_the_rehearsal_makes_cublaslts_descriptors(tmp_path):
    need("cublasLt.h")
    sources = [HERE / "rehearsed_matmul.c", ROOT / "src/warm/preload/rehearsal/stage.c"]
    compiler("-D_GNU_SOURCE", *sources, "-ldl", "-o", tmp_path / "program")
    done = execute(tmp_path / "program", CUDA / "lib64/libcublasLt.so", status=None)
    assert (done.stdout, done.returncode) == ("", 0)
