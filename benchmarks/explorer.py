"""How quickly the explorer answers, in real JupyterLab in Chromium.

    python benchmarks/explorer.py

Each time runs from an input event, or from the end of the analysis, to the frame after the one in
which the page changed. The first run also builds Duktape, which the build cache then keeps.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Locator, sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.browser.fixtures import CHROMIUM_FLAGS  # noqa: E402
from tests.browser.pages import Notebook  # noqa: E402
from tests.browser.server import serve  # noqa: E402
from tests.views.explorer.programs import generated  # noqa: E402

PROGRAMS = ROOT / "tests" / "programs"
DUKTAPE = (
    f"al.load([{str(PROGRAMS / 'duktape_main.c')!r}, '/usr/share/duktape/duktape.c'],"
    f" flags=['-I/usr/share/duktape']).run(10, stdin=Path({str(PROGRAMS / 'workload.js')!r}))"
)
GENERATED = "al.load(home / 'generated.c', opt=0).run()"
# A build is cached by the folder that it was made in, so that must be the same each time.
START = f"""import os, time
from pathlib import Path
import atlaslab as al
home = Path.cwd()
os.chdir({str(ROOT)!r})"""

HELPERS = """() => {
    window.frame = () => new Promise(requestAnimationFrame);
    window.painted = async (ready) => {
        while (!ready()) await frame();
        await new Promise((resolve) => setTimeout(resolve));
    };
    window.timed = async (act, ready) => {
        const start = performance.now();
        act();
        await frame();
        await painted(ready);
        return performance.now() - start;
    };
    window.rest = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
    window.move = (slider, stop) => {
        slider.value = stop;
        slider.dispatchEvent(new Event("input", { bubbles: true }));
    };
}"""

WATCH_FOR_PICTURE = """() => {
    const ready = () => document.querySelector(".al-item") && document.querySelector(".al-ran");
    window.pictured = painted(ready).then(Date.now);
}"""

# First the selected box, and then the biggest closed one, again and again. The first is Duktape's
# interpreter loop and the generated program's switch of 500 cases.
OPEN_BOXES = """async (view) => {
    const times = [];
    const share = (box) => parseFloat(box.querySelector(".al-figure").textContent);
    while (times.length < 15) {
        const closed = [...view.querySelectorAll(".al-item:not(.al-block, .al-open)")];
        closed.sort((a, b) => share(b) - share(a));
        const box = closed.find((each) => each.matches(".al-chosen")) ?? closed[0];
        if (!box) break;
        const click = new MouseEvent("click", { bubbles: true, detail: 1 });
        const toggle = box.querySelector(".al-toggle");
        times.push(await timed(() => toggle.dispatchEvent(click), () => box.matches(".al-open")));
        await rest(200);
    }
    return times;
}"""

SLIDE = """async (view) => {
    const times = [];
    const fresh = () => view.querySelector(".al-totals").ariaBusy === "false";
    for (const slider of view.querySelectorAll("[type=range]")) {
        const first = slider.valueAsNumber;
        const stops = [...Array(Number(slider.max)).keys()].filter((stop) => stop % 2 != first % 2);
        for (const stop of [...stops, first]) {
            times.push(await timed(() => move(slider, stop), fresh));
            await rest(40);
        }
    }
    return times;
}"""

DRAG = """async (view) => {
    const slider = view.querySelector("[type=range]");
    for (let step = 0; step < 60; step++, await frame()) move(slider, step % slider.max);
    const fresh = () => view.querySelector(".al-totals").ariaBusy === "false";
    return timed(() => move(slider, 9), fresh);
}"""

PAN_AND_ZOOM = """async (view) => {
    const pane = view.querySelector(".al-frame");
    const { x, y } = pane.getBoundingClientRect();
    const at = (step) => ({
        bubbles: true, cancelable: true, view: window,
        clientX: x + 200 + 150 * Math.sin(step / 9), clientY: y + 200 + 150 * Math.cos(step / 9),
    });
    const start = await frame();
    pane.dispatchEvent(new MouseEvent("mousedown", at(0)));
    for (let step = 0; step < 90; step++, await frame())
        pane.dispatchEvent(new MouseEvent("mousemove", at(step)));
    pane.dispatchEvent(new MouseEvent("mouseup", at(90)));
    for (let step = 0; step < 90; step++, await frame()) {
        const deltaY = step < 45 ? 2 : -2;
        pane.dispatchEvent(new WheelEvent("wheel", { ...at(0), ctrlKey: true, deltaY }));
    }
    return 181_000 / ((await frame()) - start);
}"""


# What shows once each tab has its content.
TABS = {
    "Overview": ".al-overview tbody tr",
    "Detectors": ".al-evidence .al-item",
    "Dataflow": ".al-dataflow-offer",
    "Frames": ".al-frames-panes .al-item",
    "CGRA": ".al-cgra-facts, .al-cgra-note:not([aria-busy=true])",
    "Tune": ".al-tune-hint",
    "Output": ".al-output pre",
}

OPEN_TAB = """async (view, [name, content]) => {
    const tab = [...view.querySelectorAll(".al-tabs button")].find((b) => b.textContent === name);
    const showing = () => view.querySelector(content)?.checkVisibility();
    const time = await timed(() => tab.click(), showing);
    // Whatever the tab goes on to do must not be timed as part of the next.
    do await rest(400); while (view.querySelector(".al-progress:not([hidden])"));
    return time;
}"""

SLIDE_FRAMES = """async (view) => {
    const times = [];
    const fresh = () => view.querySelector(".al-frames").ariaBusy === "false";
    for (const slider of view.querySelectorAll(".al-frames > .al-toolbar [type=range]")) {
        const first = slider.valueAsNumber;
        for (const stop of [1, 3, 4, 6, 8, first]) {
            times.push(await timed(() => move(slider, stop), fresh));
            await rest(40);
        }
    }
    return times;
}"""


def open_tabs(view: Locator) -> list[float]:
    return [view.evaluate(OPEN_TAB, tab) for tab in TABS.items()]


def measure_tabs(notebook: Notebook, view: Locator) -> list[str]:
    """For the first program, each tab's first time includes importing what it needs."""
    first = open_tabs(view)
    view.evaluate(OPEN_TAB, ("Frames", TABS["Frames"]))
    sliding, back = view.evaluate(SLIDE_FRAMES), open_tabs(view)
    second, _ = first_picture(notebook, "al.explore(run)")
    notebook.page.wait_for_timeout(1500)
    pairs = zip(first, open_tabs(second), strict=True)
    return [*(f"{a:.0f} / {b:.0f} ms" for a, b in pairs), spread(back), spread(sliding)]


def first_picture(notebook: Notebook, code: str) -> tuple[Locator, float]:
    notebook.clear()
    notebook.page.evaluate(WATCH_FOR_PICTURE)
    view = notebook.run(f"start = time.time()\n{code}").locator(".al-explorer")
    return view, notebook.page.evaluate("pictured") - 1000 * notebook.value("start")


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} / {max(times):.0f} ms"


def measure(notebook: Notebook, run: str, tabs: bool) -> list[str]:
    notebook.run(f"run = {run}\nkernels = al.find_kernels(run)")
    view, first = first_picture(notebook, "al.explore(run)")
    notebook.page.wait_for_timeout(2500)
    cycles, drag = view.evaluate(SLIDE), view.evaluate(DRAG)
    if (switch := view.get_by_role("row").filter(has_text="dispatch")).count():
        switch.click()
        view.locator(".al-loop.al-chosen").wait_for()
        notebook.page.wait_for_timeout(500)
    opening, rate = view.evaluate(OPEN_BOXES), view.evaluate(PAN_AND_ZOOM)
    view.get_by_role("button", name="affinity").click()
    view.locator(".al-totals[aria-busy=false]").wait_for()
    notebook.page.wait_for_timeout(2500)
    figures = [
        f"{notebook.value('len(run.graph)'):,}",
        f"{first:.0f} ms",
        f"{opening[0]:.0f} ms",
        spread(opening),
        spread(cycles),
        spread(view.evaluate(SLIDE)),
        f"{drag:.0f} ms",
        f"{rate:.0f} a second",
    ]
    if not tabs:
        return figures + [""] * (len(TABS) + 2)
    view, _ = first_picture(notebook, "al.explore(run)")
    notebook.page.wait_for_timeout(1500)
    return figures + measure_tabs(notebook, view)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        (server.root / "generated.c").write_text(generated(200, 48, 500))
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        notebook = Notebook(chromium, server)
        notebook.page.evaluate(HELPERS)
        notebook.run(START)
        small = "al.explore(al.examples.path('blur'))"
        new_kernel, *warm = (first_picture(notebook, small)[1] for _ in range(4))
        runs = small + ".run", DUKTAPE, GENERATED
        columns = [measure(notebook, run, tabs=run != GENERATED) for run in runs]
        notebook.check()

    rows = [
        ("Executed blocks, in their calling contexts", ""),
        ("Analysis to first picture", "1 s"),
        ("Opening the first box: in the big two, a huge switch", "200 ms"),
        ("Opening up to 15 boxes in turn, median / worst", "200 ms"),
        ("Slider to paint with cycles, median / worst", "100 ms"),
        ("Slider to paint with affinity, median / worst", "100 ms"),
        ("End of a fast drag to paint", "no queue"),
        ("Frames while panning and zooming", "60"),
        *((f"Opening the {name} tab, first / in a second explorer", "") for name in TABS),
        ("Going back to a tab, median / worst", "100 ms"),
        ("Frames sliders to paint, median / worst", "100 ms"),
    ]
    print("| | target | blur.c | Duktape | generated |\n|---|---|---|---|---|")
    for row, *figures in zip(rows, *columns, strict=True):
        print(f"| {' | '.join([*row, *figures])} |")
    print(f"| C file to first picture, warm | 2 s | {statistics.median(warm):.0f} ms | | |")
    print(f"| The same as a new Jupyter kernel's first cell | | {new_kernel:.0f} ms | | |")


if __name__ == "__main__":
    main()
