"""Extraction, checked by calling the functions and by running programs with them."""

import ctypes

import llvmlite.binding as llvm
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.frames import extract, linking, run_with_frames
from tests.frames.runs import PROGRAMS, history, kernel_at
from tests.trace.programs import programs


@pytest.fixture(scope="module")
def awkward():
    return al.load(PROGRAMS / "awkward.c")


def test_the_function_commits_or_leaves_memory_alone(sieve):
    frame = al.mine_frames(kernel_at(sieve.run(1000), "multiple <= limit"), length=3)[0]
    extracted = extract(frame)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(extracted.llvm), machine)
    words = [ctypes.c_int64] * (len(extracted.live_ins) + 1)
    function = ctypes.CFUNCTYPE(ctypes.c_int32, *words)(engine.get_function_address("frame0"))

    def call(limit):
        composite, out = ctypes.create_string_buffer(30), ctypes.c_int64(-1)
        given = {"multiple": 9, "p": 3, "call": ctypes.addressof(composite), "conv": limit}
        names = (live.name[1:].split(".")[0].rstrip("0123456789") for live in extracted.live_ins)
        failed = function(*(given[name] for name in names), ctypes.addressof(out))
        return failed, [at for at, byte in enumerate(composite.raw) if byte], out.value

    assert call(limit=29) == (0, [9, 12, 15], 18)
    assert call(limit=14) == (2, [], -1)


@pytest.mark.parametrize(("opt", "length"), [(2, 1), (2, 2), (2, 6), (0, 1), (0, 5)])
@pytest.mark.parametrize("source", ["awkward.c", "throwing.cpp"])
def test_output_is_the_same_through_commits_and_rollbacks(source, opt, length):
    program = al.load(PROGRAMS / source, opt=opt)
    frames = al.mine_frames(program.run(1), length, top=80)
    trial = run_with_frames(frames, program.run(2))
    assert trial.matches, trial
    assert sum(trial.commits) > 500 and sum(trial.rollbacks) > 500
    for frame in trial.frames[:: len(trial.frames) // 8]:
        llvm.parse_assembly(extract(frame).llvm).verify()


@pytest.mark.parametrize("function", ["fibonacci", "even", "by_value", "threaded_code"])
def test_a_frame_commits_exactly_where_the_trace_has_it(awkward, function):
    run = awkward.run(3)
    frames = al.mine_frames(run, 4, top=1000)
    frame = next(f for f in frames if not f.effect and f.place.startswith(function))
    order, at, expected = history(run), 0, 0
    while at < len(order):
        found = tuple(order[at : at + 4]) == frame.paths
        at, expected = at + (4 if found else 1), expected + found
    trial = run_with_frames(frame)
    assert trial.matches and trial.commits == (expected,)


# Each example is built twice, so there are few, and a failure is not shrunk.
@settings(max_examples=max(6, settings().max_examples // 20), phases=[Phase.generate])
@given(programs(), st.integers(0, 3), st.integers(1, 7))
def test_generated_programs_are_unchanged_by_their_frames(tmp_path_factory, text, opt, length):
    source = tmp_path_factory.getbasetemp() / "generated.c"
    source.write_text(text)
    frames = al.mine_frames(al.load(source, opt=opt).run(), length, top=30)
    assume(not all(frame.effect for frame in frames))
    trial = run_with_frames(frames)
    assert trial.matches and sum(trial.commits) > 0


def test_a_store_buffer_that_loads_do_not_see_is_caught(awkward, monkeypatch):
    blind = linking.STORE_BUFFER.replace("br i1 %overlaps,", "br i1 false,")
    monkeypatch.setattr(linking, "STORE_BUFFER", blind)
    trial = run_with_frames(al.mine_frames(kernel_at(awkward.run(1), "i < 900")))
    assert "stdout" in trial.differences and "changed" in trial.verdict


def test_attempts_are_limited(sieve):
    trial = run_with_frames(al.mine_frames(sieve.run(9999))[0], attempts=100)
    assert trial.matches and trial.commits[0] + trial.rollbacks[0] == 100


def test_a_marked_frame_is_refused_with_its_reason(pattern):
    frame = al.mine_frames(pattern.run(10, 3, 1))[0]
    for action in (extract, run_with_frames):
        with pytest.raises(al.AtlasError, match="calls printf"):
            action(frame)


def test_a_saved_run_needs_its_own_program(sieve, pattern, tmp_path):
    sieve.run(1000).save(tmp_path / "run.atlas")
    frame = al.mine_frames(al.open(tmp_path / "run.atlas"))[0]
    with pytest.raises(al.AtlasError, match="program="):
        extract(frame)
    with pytest.raises(al.AtlasError, match="not the program"):
        extract(frame, pattern)
    assert run_with_frames(frame, program=sieve).matches
