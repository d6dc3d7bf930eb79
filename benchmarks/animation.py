"""The frame rate of the CGRA animation in Chromium, with no GPU, and how soon a remap is ready.

usage: python benchmarks/animation.py
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import atlaslab as al

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.browser.fixtures import CHROMIUM_FLAGS

SECONDS = 3
COUNT_FRAMES = """seconds => new Promise((done) => {
    let frames = 0;
    const end = performance.now() + 1000 * seconds;
    const tick = (now) => (now < end ? (frames++, requestAnimationFrame(tick)) : done(frames));
    requestAnimationFrame(tick);
})"""


def measure(page: Page, mode: str, start: float) -> str:
    page.get_by_role("button", name=mode, exact=True).click()
    page.get_by_text("Placing" if mode == "Search" else "Cycle").first.wait_for()
    position = page.get_by_role("slider")
    position.fill(str(int(start * int(position.get_attribute("max") or 0))))
    page.get_by_role("button", name="Play").click()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    frames = page.evaluate(COUNT_FRAMES, SECONDS)
    metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
    tools.detach()
    return f"{frames / SECONDS:.0f} ({1000 * metrics['TaskDuration'] / frames:.1f} ms)"


def main() -> None:
    kernels = al.find_kernels(al.load(al.examples.path("blur")).run())
    loop = max((k for k in kernels if not k.children), key=lambda kernel: kernel.share)
    views = [
        al.animate(loop, al.Cgra(8, 8), unroll=4),
        al.animate(loop, al.Cgra(32, 32, memory="edges"), unroll=32),
        al.animate(al.mine_frames(loop, length=40)[0]),
    ]
    print("Frames a second, with the processor time that a frame takes.\n")
    print("| Array | Operations | Execution | Search |\n|---|---|---|---|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        for view in views:
            page = chromium.new_page(viewport={"width": 1400, "height": 800})
            page.goto(view.save(Path(folder, "page.html")).as_uri())
            rates = measure(page, "Execution", 0.4), measure(page, "Search", 0.7)
            print(f"| {view.cgra} | {len(view.mapping.places)} | {' | '.join(rates)} |", flush=True)
            page.close()

    view, times = al.animate(loop, simulate=False), []
    for tile in view.cgra.tiles:
        start = time.perf_counter()
        view.remap(al.Cgra().without(tile))
        view.scene()
        times.append(time.perf_counter() - start)
    middle, worst = sorted(times)[len(times) // 2], max(times)
    print(
        f"\nRemapping {len(view.mapping.places)} operations on 4×4 without one tile: "
        f"{1000 * middle:.0f} ms at the median, {1000 * worst:.0f} ms at worst."
    )


if __name__ == "__main__":
    main()
