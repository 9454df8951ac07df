"""Advice about the driver's variables, each followed and timed. These want the GPU to themselves."""

import re
import sys

import pytest
from harness import TESTS, execute, findings

CASES = TESTS / "workloads/cuda_cases.cu"


def seconds(*command, **env):
    return float(re.search(r"seconds=(\S+)", execute(*command, env=env).stdout)[1])


@pytest.mark.parametrize(
    ("architecture", "setting"),
    [("native", {"CUDA_FORCE_JIT": 1}), ("native", {"CUDA_FORCE_PTX_JIT": 1}), ("ptx", {"CUDA_CACHE_MAXSIZE": 1000})],
)
def test_unsetting_a_variable_spares_the_drivers_compiler(architecture, setting, nvcc, profile, tmp_path):
    cubins = ["-gencode=arch=compute_75,code=compute_75", *["-arch=native"] * (architecture == "native")]
    command, cache = (nvcc(CASES, *cubins, "-lcublas"), "ptx_jit"), {"CUDA_CACHE_PATH": tmp_path / "cache"}
    (finding,) = findings(profile(*command, env=setting | cache)[1], "ptx-jit")
    assert f"nset {next(iter(setting))}" in finding["fix"]
    before = seconds(*command, **setting, CUDA_CACHE_PATH=tmp_path / ("cache" if architecture == "ptx" else "other"))
    after = min(seconds(*command, **cache) for _ in range(2))
    print(f"{setting}: {before} s to {after} s, {finding['saving_seconds']} s predicted")
    assert before - after == pytest.approx(finding["saving_seconds"], rel=0.35)


def test_lazy_loading_shortens_an_eager_start(profile):
    command = sys.executable, TESTS / "workloads/startup.py", "conv"
    output, document = profile(*command, env={"CUDA_MODULE_LOADING": "EAGER"})
    assert any("set it to LAZY" in finding["fix"] for finding in findings(document, "cold-start"))
    lazily = execute(*command, env={"CUDA_MODULE_LOADING": "LAZY"}).stdout
    before, after = (float(re.search(r"first=(\S+)", each)[1]) for each in (output, lazily))
    print(f"EAGER {before} s, LAZY {after} s")
    assert after < before / 2


def test_pytorch_takes_the_architecture_as_it_is_advised(nvcc, profile):
    library = nvcc(CASES, "-arch=compute_75", "-lcublas", "-shared", "-Xcompiler=-fPIC")
    call = f"import ctypes as c, torch; c.CDLL('{library}').main(2, (c.c_char_p * 2)(b'', b'ptx_jit'))"
    _, document = profile(
        sys.executable, "-c", f"import torch; torch.ones(1).cuda(); {call}", env={"CUDA_CACHE_DISABLE": 1}
    )
    (finding,) = findings(document, "ptx-jit")
    code, advised = re.search(r"-arch=(\w+),.*TORCH_CUDA_ARCH_LIST=([\d.]*\d)", finding["fix"]).groups()
    ask = "import torch.utils.cpp_extension as e; print(e._get_cuda_arch_flags())"
    assert f"code={code}" in execute(sys.executable, "-c", ask, env={"TORCH_CUDA_ARCH_LIST": advised}).stdout
