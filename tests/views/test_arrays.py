import re

from playwright.sync_api import expect

CELL = """
import numpy as np, atlaslab as al

@al.optimize
def settle(x, a, steps):
    for step in range(steps):
        pull = np.exp(-a) * x
        x = np.maximum(x - 0.1 * pull, 0)
        assert x[0] >= 0, "<script>alert(1)</script> $x$"
    return x, sorted(x[:3])

settle.explain(np.ones(20_000), np.ones(20_000), 10)
"""


def test_a_function_in_a_cell_explains_itself(notebook):
    out = notebook.run(CELL)
    expect(out).to_contain_text("as fast as the plain function, measured")
    expect(out.locator("tr", has_text="hoist=True")).to_contain_text("1 expression computed once")
    expect(out).to_contain_text("Line 9 is left to Python: sorted() is not compiled.")
    expect(out.locator("details").nth(1)).to_contain_text(
        "fused(np.maximum(x - 0.1 * (h1 * x), 0))"
    )
    expect(out).to_contain_text("<script>alert(1)</script> $x$")
    assert not out.locator("script, mjx-container").count()
    notebook.screenshots("arrays", out)
    out = notebook.run("settle(np.ones(3), np.ones(4), 1)", fails=True)
    expect(out).to_contain_text(re.compile(r"Cell In\[\d+\], line 6: operands could not"))
