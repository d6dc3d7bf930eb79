"""Joins extracted frames to the program that they came from."""

from collections.abc import Sequence
from itertools import accumulate, count, pairwise

from atlaslab.frames.extraction import BUFFER_TYPE, INTRINSICS, STORE_BUFFER, define, out_type
from atlaslab.frames.host import CALLER, SITE, STATE, Host, Move
from atlaslab.frames.straight import Live, StraightLine, point_of
from atlaslab.kernels.capture.rerun import bodies_of
from atlaslab.trace.flow import Exit
from atlaslab.trace.program import Program

_RUNTIME = """
declare ptr @atlas_frames_record(ptr)
declare i32 @atlas_frames_wanted(i32)
declare void @atlas_frames_count(i32, i32)
"""


def tally_rows(lines: Sequence[StraightLine]) -> list[int]:
    """Where each frame's counters start, and then where the last one's end. See runtime.c."""
    return [0, *accumulate(2 + len(line.guards) for line in lines)]


def link(program: Program, lines: Sequence[StraightLine]) -> str:
    """The program's module, in which each frame is tried wherever it could start."""
    module, hosts = program.module, _hosts(program, lines)
    codes = count(1)
    for index, line in enumerate(lines):
        _plan(line, f"atlas.try{index}", hosts, [next(codes) for _ in line.activations])
    rows = tally_rows(lines)
    parts = [module.rest, BUFFER_TYPE, STATE, _RUNTIME, STORE_BUFFER]
    parts += [text for name, text in INTRINSICS.items() if name not in module.declarations]
    for index, line in enumerate(lines):
        parts += [define(line, f"atlas.frame{index}"), _attempt(line, index, rows[index], hosts)]
    parts += [hosts[f.name].rewritten() if f.name in hosts else str(f) for f in module.functions]
    return "\n".join(parts)


def _hosts(program: Program, lines: Sequence[StraightLine]) -> dict[str, Host]:
    names = {activation.function for line in lines for activation in line.activations}
    if any(live.kind == "site" for line in lines for live in line.live_ins):
        # A return may pass through any function that made a tail call.
        names |= {piece.function.name for piece in program.pieces if piece.exit == Exit.TAIL}
    bodies = bodies_of(program)
    hosts = {name: Host(bodies[name], bodies.layout, {}) for name in sorted(names)}
    for block, piece in enumerate(program.pieces):
        if piece.function.name in hosts and piece.exit in (Exit.CALL, Exit.TAIL):
            tail = piece.exit == Exit.TAIL
            if piece.call.target != "asm" and not (piece.call.callee or "").startswith("llvm."):
                point = point_of(program.pieces, block, -2 if tail else -1)
                hosts[point.function].sites[point] = None if tail else block
    return hosts


def _plan(line: StraightLine, attempt: str, hosts: dict[str, Host], codes: list[int]) -> None:
    """Tell each function which values the frame shares with it, and how to catch up."""
    for live in (*line.live_ins, *line.live_outs):
        if live.kind == "value":
            hosts[live.function].values.add(live.name)
    moving = [each for each in line.activations if each.found]
    moving += [each for each in line.activations if each.left and not each.found]
    for index, activation in enumerate(moving):
        host, last = hosts[activation.function], index == len(moving) - 1
        fresh = last and line.visits[-1].exit != "stop"
        move = Move(codes[index], 0 if last else codes[index + 1], activation.left, fresh)
        if activation.found is None:
            host.at_entry.append(move)
        elif index:
            host.after_call[activation.found].append(move)
        else:
            host.attempts[activation.found].append(attempt)
            host.at_start[activation.found].append(move)


def _attempt(line: StraightLine, index: int, row: int, hosts: dict[str, Host]) -> str:
    """`i1 @atlas.tryN(ptr record)`: gather the live-ins, run the frame, scatter the live-outs."""
    out = out_type(line)
    allocas, body = [f"%out = alloca {out}"], []

    def address(name: str, live: Live, key: str) -> str:
        offset = SITE if live.kind == "site" else hosts[live.function].offsets[key]
        return f"{name} = getelementptr i8, ptr %record{live.activation}, i64 {offset}"

    # The records of callers. Each is read only if the one inside it returns there.
    for live in (each for each in line.live_ins if each.kind == "site"):
        name = live.value.text
        outer = next(n for n, a in enumerate(line.activations) if a.found and n > live.activation)
        body += [
            address(f"{name}.at", live, ""),
            f"{name} = load i32, ptr {name}.at",
            f"{name}.known = icmp eq i32 {name}, {live.site}",
            f"{name}.link = getelementptr i8, ptr %record{live.activation}, i64 {CALLER}",
            f"{name}.caller = load ptr, ptr {name}.link",
            f"%record{outer} = select i1 {name}.known, ptr {name}.caller, ptr %record0",
        ]
    # The records of the calls that the frame leaves open, where the host will put them.
    stack = [n for n, activation in enumerate(line.activations) if activation.left]
    stack.sort(key=lambda n: line.activations[n].found is None)
    for below, above in pairwise(stack):
        size = hosts[line.activations[below].function].offsets[""]
        body.append(f"%record{above} = getelementptr i8, ptr %record{below}, i64 {size}")
    for number, activation in enumerate(line.activations):
        if not activation.found and not activation.left:
            size = hosts[activation.function].offsets[""]
            allocas.append(f"%record{number} = alloca [{size} x i8], align 64")

    for live in line.live_ins:
        name, variables = live.value.text, hosts[live.function].variables
        if live.kind == "label":
            body.append(f"{name} = bitcast ptr blockaddress(@{live.function}, {live.name}) to ptr")
        elif live.name in variables or live.kind == "stack":
            body.append(
                address(name, live, live.name if live.name in variables else f"&{live.name}")
            )
        elif live.kind == "value":
            body.append(address(f"{name}.at", live, live.name))
            body.append(f"{name} = load {live.value.type}, ptr {name}.at, align 1")
    arguments = ", ".join([*(str(live.value) for live in line.live_ins), "ptr %out"])
    body += [
        f"%failed = call i32 @atlas.frame{index}({arguments})",
        f"call void @atlas_frames_count(i32 {row}, i32 %failed)",
        "%held = icmp eq i32 %failed, 0",
        "br i1 %held, label %commit, label %no",
        "commit:",
    ]
    for at, live in enumerate(line.live_outs):
        body += [
            f"%out{at}.from = getelementptr {out}, ptr %out, i32 0, i32 {at}",
            f"%out{at} = load {live.value.type}, ptr %out{at}.from",
            address(f"%out{at}.to", live, live.name),
            f"store {live.value.type} %out{at}, ptr %out{at}.to, align 1",
        ]
    return "\n".join(
        [
            f"define internal i1 @atlas.try{index}(ptr %record0){line.features} {{",
            *allocas,
            f"%wanted = call i32 @atlas_frames_wanted(i32 {row})",
            "%go = icmp ne i32 %wanted, 0",
            "br i1 %go, label %run, label %no",
            "run:",
            *body,
            "ret i1 true",
            "no:",
            "ret i1 false",
            "}",
        ]
    )
