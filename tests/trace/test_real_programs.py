"""Duktape, stb_image and Eigen."""

import re
import subprocess

import llvmlite.binding as llvm
import pytest

import atlaslab as al
from atlaslab.toolchain.compiler import zig
from tests.programs.real import PROGRAMS
from tests.trace.oracles import block_counts, counted, native

pytestmark = pytest.mark.xdist_group("real programs")


@pytest.fixture(scope="module", params=PROGRAMS)
def traced(request):
    real = PROGRAMS[request.param]
    return real, al.load(real.sources, flags=real.flags).run(stdin=real.stdin)


def llvm_loops(program, folder):
    """The function and header of each loop that LLVM's own analysis finds."""
    (folder / "m.bc").write_bytes(llvm.parse_assembly(str(program.module)).as_bitcode())
    command = [
        zig(),
        "ld.lld",
        "-r",
        "--lto-newpm-passes=function(print<loops>)",
        "--lto-emit-llvm",
    ]
    command.append("--save-temps")  # which keeps the names of blocks
    result = subprocess.run([*command, "m.bc", "-o", "out.bc"], cwd=folder, capture_output=True)
    parts = re.split(r"Loop info for function '(.*)':", result.stderr.decode())
    return {
        (function, header)
        for function, text in zip(parts[1::2], parts[2::2], strict=True)
        for header in re.findall(r'%([-\w$.]+|"[^"]*")<header>', text)
    }


def test_output_is_the_untraced_programs(traced):
    real, run = traced
    assert (run.exit_code, run.stdout) == native(real.sources, (), [*real.flags, "-O0"], real.stdin)
    assert run.exit_code == 0 and run.stdout


def test_blocks_equal_plain_counters(traced):
    """Within one run, since Duktape seeds its hashes with an address."""
    run, counts, _ = counted(traced[1].program, traced[1].invocation, traced=True)
    assert block_counts(run) == counts and run.stdout == traced[1].stdout


@pytest.mark.parametrize("method", ["cycles", "affinity"])
def test_kernels_are_legal_and_cover_the_run(traced, method):
    kernels = al.find_kernels(traced[1], method)
    assert kernels.coverage >= 0.97
    for kernel in kernels:
        connected, nested, *_ = al.explain(kernels, kernel).checks
        assert connected.holds and nested.holds


def test_each_hot_loop_of_llvms_is_a_kernel_or_has_a_reason(traced, tmp_path):
    run = traced[1]
    headers, kernels = llvm_loops(run.program, tmp_path), al.find_kernels(run)
    hot = [
        node
        for node, data in run.cfg.nodes.items()
        if data["count"] >= 512
        and data["part"] == 0
        and (run.code.functions[run.code.blocks[data["block"]].function].symbol, data["label"])
        in headers
    ]
    others = [node for node in hot if node not in kernels.headers]
    assert len(others) < len(hot)
    for node in others:
        explanation = al.explain(kernels, node)
        assert explanation.kernel is None, (run.cfg.nodes[node], explanation)
        assert not all(check.holds for check in explanation.checks)
