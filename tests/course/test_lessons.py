"""Each lesson, run by nbval from a user's copy with its exercises answered."""

import subprocess
import sys

import nbformat
import pytest

from atlaslab import lessons
from atlaslab.course import check
from atlaslab.course.exercise import EXERCISES
from atlaslab.errors import AtlasError

# For each exercise in turn, a right answer and a near miss, worked out from the lesson's program.
ANSWERS = {
    "welcome": [],
    "01_blocks": [("4", "2"), ("2001", "2000")],
    "02_optimisation": [("['gain', 'clamp']", "['clamp']"), ("3", "2")],
    "03_loops": [("'while.body'", "'if.then'"), ("2", "3"), ("1", "2")],
    "04_paths": [("8", "6"), ("6", "8")],
    "05_thresholds": [("5000", "1000"), ("0.75", "0.8")],
    "06_dependences": [
        ("['generate', 'average', 'square']", "['generate', 'average', 'square', 'total']"),
        ("8", "1"),
    ],
    "07_frames": [("0.9", "0.5"), ("6", "12")],
    "08_modulo_scheduling": [
        ("4", "3"),
        ("al.Cgra(3, 4)", "al.Cgra(3, 4, memory=[(0, 0)])"),
        ("5", "3"),
    ],
    "09_tuning": [("min(front.kernels[front.coverage >= 0.9])", "6"), ("'j'", "'k'")],
    "10_labels": [("'transpose'", "'FFT'"), ("([20], [20])", "([2, 3], [4, 5, 6])")],
    "11_arrays": [("len(set(zip(*places)))", "words * count"), ("3", "6")],
    "12_phases": [("4", "2"), ("'total'", "'rate'")],
    "13_planning": [
        ("300 * 300 * 4 * 6", "300 * 300 * 4"),
        ("prediction.seconds / (prediction.seconds - prediction.seconds_in(mix))", "100"),
    ],
}
BLANK = "answer = ..."


def solve(cell, right, wrong):
    """Have the cell print its verdicts on both answers, and expect a yes and a no."""
    before, _, call = cell.source.partition(BLANK)
    cell.source = f"{before}for answer in ({right}, {wrong}):\n    print(bool({call.strip()}))"
    cell.outputs = [nbformat.v4.new_output("stream", name="stdout", text="True\nFalse\n")]
    cell.metadata.tags = ["nbval-check-output"]


@pytest.mark.parametrize("lesson", lessons.catalog(), ids=lambda lesson: lesson.path.stem)
def test_a_lesson_gives_its_stored_outputs_and_judges_answers(lesson, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    lessons.copy_to(tmp_path)
    file = tmp_path / lesson.path.name
    notebook = nbformat.read(file, 4)
    assert notebook.cells[0].source.startswith(f"# {lesson.title}\n") and lesson.summary
    exercises = [cell for cell in notebook.cells if BLANK in cell.source]
    for cell, answers in zip(exercises, ANSWERS[lesson.path.stem], strict=True):
        solve(cell, *answers)
    for cell in notebook.cells:
        if cell.get("outputs"):
            cell.execution_count = 1  # nbval compares only with a cell that has been run
    nbformat.write(notebook, file)
    # Progress and notices of a second run go to stderr, and come or not as the cache has it.
    (tmp_path / "conftest.py").write_text(
        "def pytest_collectstart(collector):\n"
        "    if collector.path.suffix == '.ipynb':\n"
        "        collector.skip_compare += ('stderr', 'text/html', 'text/plain')\n"
    )
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", file.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_exercise_is_set_in_a_lesson():
    text = "".join(lesson.path.read_text() for lesson in lessons.catalog())
    assert [name for name in EXERCISES if f'check(\\"{name}\\"' not in text] == []


def test_a_blank_or_odd_answer_gets_advice_and_no_traceback():
    assert "three dots" in repr(check("inlined", ..., None, None))
    odd = check("saving", "<b>three</b>", None, None)
    assert not odd and "no quotes" in repr(odd) and "<b>three" not in odd._repr_html_()
    assert "a list of names" in repr(check("inlined", "gain, clamp", None, None))
    assert "one name in quotes" in repr(check("dominator", 4, None, "if.end"))
    assert "Hint: " in repr(check("lean_array", (3, 4), None))
    with pytest.raises(AtlasError, match="no exercise 'nothing'"):
        check("nothing", 1)


@pytest.mark.parametrize("name", EXERCISES)
def test_every_exercise_turns_down_nothing_as_an_answer(name):
    assert not check(name, None)
