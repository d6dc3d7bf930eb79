import io
import threading

import pytest
from playwright.sync_api import expect

from atlaslab import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.written.set()


def test_a_terminal_sees_only_slow_steps_and_is_left_clean(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 60)
    with progress.step("Quick"):
        pass
    assert terminal.getvalue() == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    with progress.step("Slow"):
        assert terminal.written.wait(30)
    assert terminal.getvalue().startswith("\rSlow (")
    assert terminal.getvalue().endswith("\r\x1b[K")


def test_a_listener_follows_the_innermost_step():
    seen, halfway = [], threading.Event()

    def listener(status):
        seen.append(status)
        if status and str(status).startswith("Inner 50%: b.c"):
            halfway.set()

    with progress.listen(listener), progress.step("Outer"), progress.step("Inner", 4) as step:
        step.advance(2)
        step.note("b.c")
        assert halfway.wait(30)
    assert (seen[0].title, seen[-1]) == ("Outer", None)


def test_cancelling_is_local_to_its_context():
    cancel = threading.Event()
    cancel.set()
    with progress.listen(print, cancel), pytest.raises(KeyboardInterrupt):
        progress.check()
    progress.check()


def test_parallel_keeps_order_and_stops_at_the_first_failure():
    assert progress.parallel("Squaring", lambda n: n * n, range(9)) == [n * n for n in range(9)]

    def fail_or_wait(n):
        if n == 0:
            raise ValueError("first")
        while not threading.Event().wait(0.01):
            progress.check()

    with pytest.raises(ValueError, match="first"):
        progress.parallel("Waiting", fail_or_wait, range(50))


def test_a_notebook_shows_a_slow_step_and_then_clears_it(notebook):
    notebook.page.evaluate(
        """() => { window.pondered = false; new MutationObserver((_, observer) => {
            if (!/Pondering \\(\\d+ s\\)/.test(document.body.textContent)) return;
            window.pondered = true; observer.disconnect();
        }).observe(document.body, { subtree: true, childList: true, characterData: true }) }"""
    )
    output = notebook.run(
        "import time\nfrom atlaslab import progress\n"
        "with progress.step('Pondering'):\n    time.sleep(progress.QUIET_SECONDS + 1.5)"
    )
    assert notebook.page.evaluate("window.pondered")
    expect(output).not_to_contain_text("Pondering")
