import pytest

import atlaslab as al
from atlaslab.frames import compare_regions

# A loop whose every fourth turn takes the longer arm. Sizes: head 3, rare 4, common 2, latch 3.
DIAMOND = """
@cells = global [1000 x i32] zeroinitializer
define i32 @main() {
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %low = and i64 %i, 3
  %is = icmp eq i64 %low, 0
  br i1 %is, label %rare, label %common
rare:
  %at = getelementptr i32, ptr @cells, i64 %i
  %old = load i32, ptr %at
  store i32 %old, ptr @cells
  br label %latch
common:
  store i32 1, ptr @cells
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 1000
  br i1 %more, label %head, label %done
done:
  ret i32 0
}
"""


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    source = tmp_path_factory.mktemp("regions") / "diamond.ll"
    source.write_text(DIAMOND)
    return al.find_kernels(al.load(source).run())[0]


def test_baselines_match_a_count_on_paper(loop):
    table = compare_regions(al.mine_frames(loop, length=4))
    total = 750 * 8 + 250 * 10 + 1
    superblock, hyperblock = table.loc["superblock", 0], table.loc["hyperblock", 0]
    # The superblock is head, common and latch. A quarter of the turns leave after the head.
    done = 1000 * 3 + 750 * 5
    assert (superblock["size"], superblock.guards) == (8, 2)
    assert superblock.coverage == pytest.approx(done / total)
    assert superblock.idle == pytest.approx(1 - done / 8000)
    # The hyperblock holds both arms, and only the last turn leaves it early.
    assert (hyperblock["size"], hyperblock.guards) == (12, 1)
    assert hyperblock.idle == pytest.approx(1 - (total - 1) / 12_000)


def test_a_frame_has_no_idle_operations_and_more_parallelism(loop):
    table = compare_regions(al.mine_frames(loop, length=4))
    frame = table.loc["frame", 0]
    assert (frame["size"], frame.guards, frame.idle) == (34, 8, 0)
    # 30 operations are left without the jumps. The longest chain is four adds, a test and a guard.
    assert frame.ilp == 30 / 6 and frame.mlp == 5 / 2
    assert frame.ilp > 2 * table.ilp["superblock", 0]


def test_a_load_does_not_wait_for_a_store_in_the_other_arm(tmp_path):
    def parallelism(cell):
        text = DIAMOND.replace("store i32 1, ptr @cells", f"%v = load i32, ptr {cell}")
        (source := tmp_path / f"{len(cell)}.ll").write_text("@other_cell = global i32 0\n" + text)
        return compare_regions(al.mine_frames(al.load(source).run())).mlp["hyperblock", 0]

    assert parallelism("@cells") == parallelism("@other_cell")


def test_a_saved_run_has_everything_but_the_parallelism(loop, tmp_path):
    loop.run.save(tmp_path / "run.atlas")
    saved, live = (
        compare_regions(al.mine_frames(r)) for r in (al.open(tmp_path / "run.atlas"), loop.run)
    )
    assert saved.ilp.isna().all() and not live.ilp.isna().any()
    assert saved.drop(columns=["ilp", "mlp"]).equals(live.drop(columns=["ilp", "mlp"]))
