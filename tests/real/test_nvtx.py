from harness import FAKES, TESTS, execute, findings, line_of, record, report
from toolkit import HERE, compiler, need


def test_ranges_label_findings(tmp_path, trace):
    need("nvtx3/nvToolsExt.h")
    source, program = HERE / "ranges.c", tmp_path / "ranges"
    compiler(f"-I{TESTS}/fake", source, FAKES / "libcudart.so.13", FAKES / "libcudnn.so.9", "-ldl", "-o", program)
    assert record(trace, program).stdout == execute(program, env={"LD_LIBRARY_PATH": FAKES}).stdout
    ranges = {finding["site"]["line"]: finding["range"] for finding in findings(report(trace), "cold-start")}
    assert ranges[line_of(source, "cudaFree")] == "load the model"
    assert ranges[line_of(source, "cudnnConvolutionForward")] == "step #"
