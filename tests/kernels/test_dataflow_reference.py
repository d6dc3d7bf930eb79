"""The memory tracer against a reference that keeps a record for every byte."""

from collections import Counter, defaultdict
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.trace.memory import tables

SOURCE = Path(__file__).with_name("programs") / "scripted_memory.c"
LOOP_AT = {n: text.split("// ")[-1] for n, text in enumerate(SOURCE.read_text().splitlines(), 1)}
MEMSET, MEMMOVE = 8, 9

_OFFSETS = st.integers(0, 30) | st.sampled_from([0, 8, 16, 24])
_ACTS = st.tuples(st.integers(0, MEMMOVE), _OFFSETS, _OFFSETS, st.integers(0, 24))


def _loop(name, *body):
    return st.tuples(st.just(name), st.lists(st.tuples(*body), min_size=1, max_size=5))


_SCRIPTS = st.tuples(
    _ACTS,
    _loop("outer", _loop("middle", _ACTS, _loop("inner", _ACTS)), _ACTS, _loop("sibling", _ACTS)),
    _loop("last", _ACTS),
)
_CROWDING = st.just(tables.CROWDING) | st.integers(0, 300)
_WITHIN_A_WORD = (
    (0, 0, 0, 0),
    ("outer", [(("middle", []), (7, 0, 0, 0), ("sibling", []))] * 2),
    ("last", [((MEMMOVE, 1, 0, 4),), ((3, 0, 0, 0),)]),
)


def unfold(script):
    """The program's input, and each act with its loops as (name, entry, iteration)."""
    stdin, acts, entries = [], [], count()

    def visit(body, around):
        for item in body:
            if isinstance(item[0], int):
                stdin.extend(item)
                acts.append((item, around))
                continue
            entry = next(entries)
            for iteration, inner in enumerate(item[1]):
                stdin.append(1)
                visit(inner, (*around, (item[0], entry, iteration)))
            stdin.append(0)

    visit(script, ())
    return bytes(stdin), acts


class Reference:
    def __init__(self, acts, kernels):
        self.kernels, self.values = kernels, defaultdict(self.value)
        self.bytes, self.copied, self.other = Counter(), Counter(), Counter()
        self.touched, self.distances = defaultdict(set), {}
        for (kind, at, source, size), around in acts:
            size = size if kind >= MEMSET else 1 << kind % 4
            if kind < 4:
                self.read(range(at, at + size), around)
                continue
            values = [self.value(writer=around, when=around) for _ in range(size)]
            if kind == MEMMOVE:
                old = self.read(range(source, source + size), around)
                values = [self.value(each["writer"], around, around) for each in old]
            self.touch(range(at, at + size), around)
            self.values.update(enumerate(values, at))

    @staticmethod
    def value(writer=(), when=(), copier=None):
        return {"writer": writer, "when": when, "copier": copier, "readers": set()}

    def kernel(self, around):
        return next((name for name, _, _ in reversed(around) if name in self.kernels), None)

    def touch(self, addresses, around):
        for name, _, _ in around:
            self.touched[name].update(addresses)

    def read(self, addresses, around):
        self.touch(addresses, around)
        values = [self.values[address] for address in addresses]
        for value in values:
            for (name, entry, now), (_, same, then) in zip(around, value["when"], strict=False):
                if entry == same and then < now:
                    self.distances[name] = min(now - then, self.distances.get(name, now))
            if (reader := self.kernel(around)) and reader not in value["readers"]:
                value["readers"].add(reader)
                self.count(value, reader, [name for name, _, _ in around])
        return values

    def count(self, value, reader, enclosing):
        writer, copier = self.kernel(value["writer"]), self.kernel(value["copier"] or ())
        if moved := copier not in (None, writer, *enclosing):
            self.bytes[copier, reader] += 1
        if writer is None:
            self.other[reader] += not moved
        elif writer != reader:
            self.bytes[writer, reader] += 1
            self.copied[writer, reader] += value["copier"] is not None


@cache
def program(opt):
    return al.load(SOURCE, opt=opt)


@pytest.mark.parametrize("opt", [0, 2])
@settings(max_examples=max(80, settings().max_examples))
@given(_SCRIPTS, st.sampled_from([1, 4, 12]), st.sampled_from([None, None, 0, 1]), _CROWDING)
@example(_WITHIN_A_WORD, 1, None, tables.CROWDING)
def test_flows_footprints_and_distances(opt, script, hot, depth, crowding):
    stdin, acts = unfold(script)
    with mock.patch.object(tables, "CROWDING", crowding):
        run = program(opt).run(stdin=stdin, memory=True)
    graph = al.dataflow(al.find_kernels(run, hot=hot, recur=0), depth)
    name = {kernel: LOOP_AT[kernel.line] for kernel in graph}
    expected = Reference(acts, set(name.values()))
    assert {(name[a], name[b]): facts for a, b, facts in graph.edges(data=True)} == {
        pair: {"bytes": size, "copied": expected.copied[pair]}
        for pair, size in expected.bytes.items()
    }
    for kernel, facts in graph.nodes(data=True):
        assert facts["footprint"] == len(expected.touched[name[kernel]])
        assert facts["other_bytes"] == expected.other[name[kernel]]
        assert facts["distance"] == expected.distances.get(name[kernel])
