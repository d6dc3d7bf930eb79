import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import get_worker

import atlaslab as al
from atlaslab.sweeps.journal import Journal
from atlaslab.sweeps.local import close_idle


def sweep(function, grid, **options):
    return al.sweep(function, grid, workers=1, **options)


def test_the_table_is_tidy_and_a_failed_point_is_a_row():
    def divide(a, b):
        return {"a": a, "b": -b, "whole": np.int64(a // b), "error": 0.5, "big": 2**70 + a}

    table = sweep(divide, {"a": np.array([6, 7]), "b": [0, 2]})
    assert list(table) == ["a", "b", "b_result", "whole", "error_result", "big", "error"]
    assert table[["a", "b"]].values.tolist() == [[6, 0], [6, 2], [7, 0], [7, 2]]
    assert table.error.notna().tolist() == [True, False, True, False]
    assert table.error[0].startswith("ZeroDivisionError")
    assert (table.whole[1], table.big[3]) == (3, 2**70 + 7)


def test_a_table_gives_several_rows_and_points_may_be_listed():
    table = sweep(lambda n: pd.DataFrame({"i": range(n)}), [{"n": 2}, {"n": 1}])
    assert table[["n", "i"]].values.tolist() == [[2, 0], [2, 1], [1, 0]]


def test_our_results_travel_and_give_what_a_loop_gives():
    program = al.load(al.examples.path("sieve"))
    run = program.run(9000)
    kernels = al.find_kernels(run)
    frames = al.mine_frames(kernels[0])

    def measure(hot, length):
        return {
            "coverage": al.find_kernels(run, "affinity", hot=hot).coverage,
            "frames": frames.replace(length=length).coverage,
            "same": kernels.run is run is frames.run and kernels[0] == frames.kernel,
            "output": program.run(hot).stdout,
        }

    table = sweep(measure, {"hot": [50, 5000], "length": [1, 3]})
    expected = [measure(hot, length) for hot in (50, 5000) for length in (1, 3)]
    assert table[list(expected[0])].to_dict("records") == expected


def test_an_interrupted_sweep_resumes(tmp_path):
    stop, log = tmp_path / "stop", tmp_path / "log"

    def square(x):
        if x == 3 and stop.exists():
            raise KeyboardInterrupt
        with log.open("a") as file:
            file.write(f"{x}")
        return x * x

    stop.touch()
    with pytest.raises(KeyboardInterrupt, match="3 of 5 points are stored"):
        sweep(square, {"x": range(5)})
    stop.unlink()
    assert sweep(square, {"x": range(5)}).value.tolist() == [0, 1, 4, 9, 16]
    assert log.read_text() == "01234"
    sweep(square, {"x": range(5)})
    assert log.read_text() == "0123401234", "a finished sweep starts afresh"


@pytest.mark.parametrize("edited", [None, "n.h", "data"])
def test_points_are_used_again_only_if_their_files_are_unchanged(tmp_path, edited):
    (tmp_path / "n.h").write_text("#define N 1\n")
    (tmp_path / "data").write_text("1")
    (tmp_path / "a.c").write_text('#include "n.h"\nint main(void) { return N; }\n')

    def measure(x):
        return x * al.load(tmp_path / "a.c").run().exit_code * int((tmp_path / "data").read_text())

    sweep(measure, {"x": [1]}, keep=True)
    if edited:
        (tmp_path / edited).write_text((tmp_path / edited).read_text().replace("1", "5"))
    table = sweep(measure, {"x": [1, 2]})
    assert table.value.tolist() == ([5, 10] if edited else [1, 2])
    assert table.attrs["sweep"]["resumed"] == (0 if edited else 1)


def test_a_point_that_kills_its_worker_costs_only_itself():
    table = sweep(lambda x: os._exit(1) if x == 0 else x, {"x": range(3)})
    assert table.error[0].startswith("WorkerDied")
    assert table.value[1:].tolist() == [1, 2]


def test_local_workers_are_kept_and_listen_on_loopback_only():
    first, second = (sweep(lambda x: os.getpid(), {"x": [0]}).value[0] for _ in range(2))
    assert first == second != os.getpid()
    for pid in (os.getpid(), int(first)):
        sockets = [each for each in psutil.Process(pid).net_connections() if not each.raddr]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert len(sockets) == 1, "a worker serves no HTTP"


@pytest.mark.parametrize(
    ("function", "grid", "options", "words"),
    [
        (lambda hot: 0, {"hott": [1]}, {}, "Did you mean 'hot'"),
        (lambda x: 0, {"x": []}, {}, "no values for x"),
        (lambda x: 0, [1, 2], {}, "not a point"),
        (lambda x, y: 0, {"x": range(2000), "y": range(2000)}, {}, "coarser"),
        (lambda error: 0, {"error": [1]}, {}, "column for failures"),
        (3, {"x": [1]}, {}, "not a function"),
        (lambda x: 0, {"x": [1]}, {"client": "here"}, "distributed.Client"),
        (lambda x: 0, {"x": [threading.Lock()]}, {}, "cannot be sent"),
    ],
)
def test_mistakes_are_refused(function, grid, options, words):
    with pytest.raises(al.AtlasError, match=words):
        al.sweep(function, grid, **options)


def test_a_journal_survives_a_cut_line_and_ignores_another_version(tmp_path):
    def reread():
        journal = Journal(tmp_path.name)
        journal.read()
        return journal

    journal = reread()
    journal.add([("a", "1")], {"p": [{"v": 1}]})
    journal.add([], {"q": [{"v": 2}]})
    journal.path.write_bytes(journal.path.read_bytes()[:-9])
    reread().add([], {"r": [{}]})
    assert (reread().points, reread().inputs) == ({"p": [{"v": 1}], "r": [{}]}, {("a", "1")})
    journal.path.write_text(journal.path.read_text().replace('"version": 1', '"version": 2'))
    assert not reread().points


def test_workers_leave_no_folder_behind():
    table = al.sweep(lambda n: get_worker().local_directory, {"n": [1]}, workers=1)
    close_idle()
    assert not Path(table["value"][0]).exists()
