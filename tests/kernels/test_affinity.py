import threading
from collections import Counter

import pytest

import atlaslab as al
from atlaslab import progress
from atlaslab.kernels import windows
from tests.kernels.properties import assert_legal
from tests.trace.oracles import node_sequences, write

NEST = """volatile int sum;
int main(void) {
    for (int i = 0; i < 2000; i++)
        for (int j = 0; j < TRIPS; j++)
            sum++;
}"""


@pytest.mark.parametrize("room", [64, 1 << 18])
@pytest.mark.parametrize(("name", "opt"), [("sorts", 2), ("blur", 0), ("calculator", 2)])
def test_windows_equal_a_count_over_every_block(name, opt, room, monkeypatch):
    monkeypatch.setattr(windows, "_MAX_TRANSITIONS", room)
    run = al.load(al.examples.path(name), opt=opt).run(25)
    [nodes] = node_sequences(run)
    expected = Counter()
    for distance in range(1, 7):
        for a, b in zip(nodes, nodes[distance:], strict=False):
            expected.update(
                p for p in [(a, b, distance), (b, a, distance)] if run.graph.count[p[0]] >= 9
            )
    offsets, *columns = windows.count_windows(run, reach=6, floor=9)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    owners = (
        node for node in range(len(run.graph)) for _ in range(offsets[node + 1] - offsets[node])
    )
    assert {(a, b, d): n for a, (b, d, n) in zip(owners, rows, strict=True)} == expected


def test_a_cancelled_pass_stops_and_leaves_nothing_behind(monkeypatch):
    program = al.load(al.examples.path("sorts"))
    run, cancel, added = program.run(30_000), threading.Event(), []
    assert len(list(run.replay())) > 2
    threads, add = threading.active_count(), windows._Counter.add

    def add_and_cancel(*args):
        added.append(add(*args))
        cancel.set()

    with monkeypatch.context() as patched, progress.listen(lambda status: None, cancel):
        patched.setattr(windows._Counter, "add", add_and_cancel)
        with pytest.raises(KeyboardInterrupt):
            al.find_kernels(run, "affinity")
    assert len(added) == 1 and threading.active_count() <= threads
    again, fresh = (al.find_kernels(each, "affinity") for each in (run, program.run(30_000)))
    assert again.to_pandas().equals(fresh.to_pandas())


def test_a_short_inner_loop_fuses_with_its_parent_and_a_long_one_does_not(tmp_path):
    def found(trips, **thresholds):
        run = al.load(write(tmp_path, NEST), opt=0, flags=[f"-DTRIPS={trips}"]).run()
        return al.find_kernels(run, "affinity", **thresholds)

    assert [k.line for k in found(200)] == [3, 4]
    assert [k.line for k in found(2, affinity=0.6, radius=2)] == [3, 4]
    fused = found(2)
    assert [k.line for k in fused] == [3]
    inner = al.find_kernels(fused.run)[1]
    assert "gathered into one kernel" in al.explain(fused, inner).reason
    [missing] = (row for row in al.compare(inner.kernels, fused) if row.status != "both")
    assert (missing.line, missing.status) == (4, "only a")


@pytest.mark.parametrize("name", ["sorts", "calculator", "interpreter"])
def test_kernels_are_legal_at_any_thresholds(name):
    run = al.load(al.examples.path(name)).run(3000)
    for affinity, radius, hot in [(0.95, 5, 512), (0.5, 1, 1), (1, 14, 64), (0, 5, 10**9)]:
        kernels = al.find_kernels(run, "affinity", hot=hot, affinity=affinity, radius=radius)
        assert_legal(kernels)
        assert kernels.coverage >= 0.99 * kernels.hot_coverage
    assert al.find_kernels(run, "affinity").coverage > 0.97
