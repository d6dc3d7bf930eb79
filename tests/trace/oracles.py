"""Independent sources of the truth: plain counters on the same IR, gcc's build, and gcov."""

import json
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import atlaslab as al
from atlaslab import ir, toolchain
from atlaslab.trace.launch import launch
from atlaslab.trace.probes import instrument
from atlaslab.trace.program import RUNTIME

ROOM = 1 << 20


def write(folder, text, name="program.c"):
    path = Path(folder) / name
    path.write_text(text)
    return path


def counted(program, invocation, traced):
    """Run the same IR with a call in every LLVM block: how it ended (or, if it is `traced` as
    well, its run), each block's count, and their order."""
    module = program.module
    names = [(f.name, block.label) for f in module.functions for block in f.blocks]
    numbers = iter(range(len(names)))

    def with_counter(block):
        code = list(block.instructions)
        at = sum(each.opcode in ("phi", "landingpad") for each in code)
        code.insert(at, ir.Instruction.parse(f"call void @count_block(i32 {next(numbers)})"))
        return ir.Block(block.label, tuple(code))

    functions = [replace(f, blocks=tuple(map(with_counter, f.blocks))) for f in module.functions]
    declared = "\ndeclare void @count_block(i32) #9999"
    declared += "\nattributes #9999 = { nocallback willreturn }"
    text = str(ir.Module(tuple(functions), module.rest + declared))
    counting = al.Program(replace(program.build, ir=text, key=f"counting {program.key}"))
    runtime = [Path(__file__).with_name("counters.c")]
    with tempfile.TemporaryFile() as file:
        file.truncate(8 * (1 + 2 * ROOM))
        share = {"COUNTS": file.fileno()}
        if traced:
            text = instrument(counting.module, counting.pieces, counting.numbering)
            runtime.append(RUNTIME)
        built = toolchain.build_executable(counting.build, str(traced), lambda: text, runtime)
        if traced:
            result = counting.record(built, invocation, 60, 1 << 30, share)
        else:
            result = launch(built, invocation, 60, share)
        words = np.fromfile(file, np.int64)
    counts = {name: int(count) for name, count in zip(names, words[1:], strict=False) if count}
    return result, counts, [names[block] for block in words[1 + ROOM :][: words[0]]]


def _name(run, node):
    block = run.code.blocks[run.graph.block[node]]
    return None if block.part else (run.code.functions[block.function].symbol, block.label)


def block_counts(run):
    counts = Counter()
    for node, count in run.cfg.nodes(data="count"):
        counts[_name(run, node)] += count
    del counts[None]
    return dict(counts)


def node_sequences(run):
    """For each thread, every node that it ran, in order."""
    sequences = {}
    for thread, steps, repeats in run.replay():
        nodes = run.steps.nodes.take(np.repeat(steps, repeats)).values
        sequences.setdefault(thread, []).extend(nodes.tolist())
    return list(sequences.values())


def assert_exact(run, ordered=True):
    """The run's blocks are those of plain counters, in the same order if it has one thread."""
    ending, counts, order = counted(run.program, run.invocation, traced=False)
    assert (ending.exit_code, ending.stdout) == (run.exit_code, run.ending.stdout)
    assert block_counts(run) == counts
    if ordered:
        names = [_name(run, node) for node in range(len(run.graph))]
        [nodes] = node_sequences(run)
        assert [names[node] for node in nodes if names[node]][:ROOM] == order


def native(sources, args=(), flags=(), stdin=b""):
    """The exit status and output of gcc's build."""
    sources = [sources] if isinstance(sources, Path) else sources
    compiler = "g++" if any(source.suffix == ".cpp" for source in sources) else "gcc"
    with tempfile.TemporaryDirectory() as folder:
        command = [compiler, "-O2", "-w", "-pthread", *sources, "-o", f"{folder}/a", *flags, "-lm"]
        subprocess.run(command, check=True)
        result = subprocess.run([f"{folder}/a", *args], capture_output=True, input=stdin)
    return result.returncode, result.stdout.decode()


def gcov(source, args=()):
    """gcov's count for each line of `source` that has code, and the program's output."""
    with tempfile.TemporaryDirectory() as folder:

        def call(*command):
            return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout

        call("gcc", "-O0", "-w", "--coverage", "-c", source, "-o", "a.o")
        call("gcc", "--coverage", "a.o", "-o", "a", "-lm")
        output = call("./a", *args)
        report = json.loads(call("gcov", "--json-format", "--stdout", "a.o"))
    [lines] = (file["lines"] for file in report["files"] if file["file"] == str(source))
    return {line["line_number"]: line["count"] for line in lines}, output.decode()


def assert_lines_equal_gcov(source, args=()):
    """gcc gives code to labels and closing braces where clang does not; those are not compared."""
    expected, output = gcov(source, args)
    run = al.load(source, opt=0).run(*args)
    assert run.stdout == output
    text = ["", *(line.strip() for line in source.read_text().splitlines())]
    ours = {line: run.line_counts.get((str(source), line), 0) for line in expected}
    compared = [line for line in expected if text[line] != "}" and not text[line].endswith(":")]
    assert not [(n, text[n], ours[n], expected[n]) for n in compared if ours[n] != expected[n]]
    return run, expected
