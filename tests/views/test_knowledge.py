from playwright.sync_api import expect

from tests.tune.knowledge.test_plan import PIPELINE

HOSTILE = "<script>alert(1)</script> $1 or $2"


def test_the_models_the_plan_and_the_base(notebook, tmp_path):
    out = notebook.run(
        "import atlaslab as al\n"
        "from atlaslab.tune.knowledge import Gpu, Measurement\n"
        f"base = al.KnowledgeBase({str(tmp_path / 'k.db')!r})\n"
        f"run = al.load({str(PIPELINE)!r}).run(memory=True)\n"
        f"machine = al.Machine(name={HOSTILE!r}, ghz=0.1)\n"
        "gpu = Gpu(start_seconds=0)\n"
        "plan = al.plan(run, gpu=gpu, cgra=False, machine=machine, knowledge=base)\n"
        "display(plan, al.predict_time(run, machine), machine)"
    )
    plan, prediction, machine = out.locator(".jp-RenderedHTML").all()
    expect(plan.locator("tbody tr").nth(1)).to_contain_text("CUDA: threads over i, j")
    plan.locator("summary").click()
    expect(plan.get_by_text("none of its loops is parallel")).to_be_visible()
    expect(prediction).to_contain_text("Modelled cost of pipeline.c on <script>")
    expect(machine).to_contain_text(HOSTILE)
    assert not out.locator("script, mjx-container").count()
    notebook.screenshots("plan", out)

    out = notebook.run(
        "timings = [Measurement(sizes={'n': n}, seconds=1e-7 + n * n * (9 + n % 3) / 1e9)\n"
        "           for n in range(1, 200, 7)]\n"
        f"base.record('void f(int n) {{}}', {HOSTILE!r}, timings)\n"
        f"display(base, base.graph(), base.size_model({HOSTILE!r}))"
    )
    expect(out.locator("tbody td").first).to_have_text(HOSTILE)
    pictures = out.locator(".jp-RenderedHTML img")
    expect(pictures).to_have_count(2)
    for picture in pictures.all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    notebook.screenshots("knowledge", out)
